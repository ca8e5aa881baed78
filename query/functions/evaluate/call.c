/* Runs a scalar function or a cast, and gives its kernel the helpers of scalar.h. */
#include "functions/evaluate/node.h"
#include "functions/nested.h"
#include "functions/scalar/tables.h"

/* In `elements`, a string of this length is a null. */
#define NULL_TEXT_LENGTH UINT32_MAX

struct tarn_call_site {
    tarn_call call;
    const tarn_overload *overload;
    unsigned flags;
    bool prepared, builds;
    tarn_vector *args;
    tarn_column builder;
    tarn_program *program;
    tarn_node *node;
    const tarn_frame *frame;
};

void tarn_call_site_done(tarn_call_site *site) {
    if (site->overload->release) site->overload->release(site->call.state);
    tarn_buffer_done(&site->call.text);
    tarn_buffer_done(&site->call.elements);
    tarn_column_done(&site->builder);
}

static tarn_status open_site(tarn_program *p, tarn_node *node) {
    const tarn_expr *expr = node->expr;
    tarn_call_site *site;
    NEW(site, 1, &p->arena, p->err);
    NEW(site->args, node->arg_count, &p->arena, p->err);
    site->program = p;
    site->node = node;
    tarn_call *c = &site->call;
    *c = (tarn_call){.arg_count = node->arg_count,
                     .args = site->args,
                     .arena = &p->scratch,
                     .text = {.budget = p->arena.budget},
                     .elements = {.budget = p->arena.budget},
                     .expr = expr,
                     .query = p->query,
                     .site = site};
    if (expr->kind == TARN_EXPR_CAST) {
        site->overload = &tarn_cast_overload;
        site->flags = TARN_FUNCTION_STRICT;
        c->option = expr->cast_mode;
        c->lenient = expr->cast_mode == TARN_CAST_TRY || expr->cast_mode == TARN_CAST_LEGACY;
    } else {
        site->overload = tarn_call_overload(expr, &c->lenient, &c->option);
        site->flags = expr->call.function->flags;
    }
    TRY_ALLOC(c->state = tarn_arena_alloc(&p->arena, 1, site->overload->state_size), p->err);
    node->site = site;
    return TARN_OK;
}

/* Evaluates the arguments, and sets the number of rows: one, if all would give the same. */
static tarn_status gather_arguments(tarn_program *p, tarn_call_site *site, const tarn_frame *frame) {
    tarn_node *node = site->node;
    bool uniform = !(site->flags & TARN_FUNCTION_VOLATILE);
    for (size_t i = 0; i < node->arg_count; i++) {
        if (node->args[i]->expr->kind != TARN_EXPR_LAMBDA)
            TRY(tarn_evaluate(p, node->args[i], frame, &site->args[i]));
        uniform &= site->args[i].shape == TARN_CONSTANT;
    }
    for (size_t i = 0; i < node->arg_count; i++) {
        if (uniform)
            site->args[i] = tarn_vector_entries(&site->args[i]);
        else if (node->args[i]->expr->kind != TARN_EXPR_LAMBDA)
            TRY(tarn_evaluate_flat(p, node->args[i], frame, &site->args[i]));
    }
    site->call.rows = uniform ? 1 : frame->rows;
    return TARN_OK;
}

tarn_status tarn_result_begin(tarn_call *c, const tarn_type *type, bool strict) {
    tarn_vector *result = c->result;
    TRY(tarn_vector_alloc(c->arena, type, c->rows, result, c->err));
    for (size_t i = 0; strict && i < c->arg_count; i++)
        TRY(tarn_either_null(c->arena, result->nulls, c->args[i].nulls, c->rows, &result->nulls, c->err));
    c->owns_nulls = false;
    tarn_storage storage = tarn_type_storage(type);
    if (storage == TARN_RANGES || (storage == TARN_VIEWS && result->nulls))
        memset(result->data, 0, c->rows * tarn_type_width(type));
    return TARN_OK;
}

static tarn_status take_text_elements(tarn_call *c) {
    size_t count = c->elements.size / sizeof(tarn_string);
    tarn_vector *elements = c->result->children;
    TRY(tarn_check_element_count(c, count));
    TRY(tarn_vector_alloc(c->arena, elements->type, count, elements, c->err));
    tarn_string *texts = memcpy(elements->data, c->elements.data, c->elements.size);
    for (size_t i = 0; i < count; i++) {
        if (LIKELY(texts[i].length != NULL_TEXT_LENGTH)) continue;
        TRY(tarn_vector_allow_nulls(c->arena, elements, c->err));
        elements->nulls[i] = 1;
        texts[i].length = 0;
    }
    return TARN_OK;
}

static tarn_status run(tarn_call_site *site) {
    tarn_call *c = &site->call;
    const tarn_overload *overload = site->overload;
    c->text.size = c->elements.size = 0;
    c->has_text_elements = site->builds = false;
    TRY(tarn_result_begin(c, c->expr->type, site->flags & TARN_FUNCTION_STRICT));
    if (!site->prepared && overload->prepare) TRY(overload->prepare(c));
    site->prepared = true;

    tarn_kernel kernel = overload->kernels[c->query->env.isa];
    if (!kernel) kernel = overload->kernels[0];
    TRY(kernel ? kernel(c) : tarn_each_row(c, overload->row));

    if (site->builds) {
        tarn_vector built = tarn_column_vector(&site->builder);
        return tarn_vector_copy(c->arena, &built, c->rows, c->result, c->err);
    }
    return c->has_text_elements ? take_text_elements(c) : tarn_null_fields(c, c->result);
}

tarn_status tarn_evaluate_call(tarn_program *p, tarn_node *node, const tarn_frame *frame, tarn_vector *out) {
    if (!node->site) TRY(open_site(p, node));
    tarn_call_site *site = node->site;
    TRY(gather_arguments(p, site, frame));
    site->frame = frame;
    site->call.result = out;
    site->call.err = p->err;
    tarn_status status = run(site);
    if (status == TARN_INVALID) {
        /* A cache that `prepare` left half built starts again if the rows are tried after the entries. */
        if (!site->prepared && site->overload->release) site->overload->release(site->call.state);
        if (!site->prepared) memset(site->call.state, 0, site->overload->state_size);
        tarn_error_point_at(p->err, p->query->text, p->query->text_length, node->expr->position);
    }
    TRY(status);
    out->type = node->expr->type;
    if (site->call.rows == frame->rows) return TARN_OK;
    TRY(tarn_vector_flatten(&p->scratch, out, 1, out, p->err));
    out->shape = TARN_CONSTANT;
    out->entries = 1;
    return TARN_OK;
}

tarn_status tarn_call_lambda(tarn_call *c, size_t index, const tarn_vector *parameters,
                             const uint32_t *outer_rows, size_t count, tarn_vector *out) {
    tarn_call_site *site = c->site;
    const tarn_node *lambda = site->node->args[index];
    TRY(tarn_check_cancel(&c->query->env, c->err));
    tarn_frame frame = tarn_frame_within(site->program, site->frame, outer_rows, count);
    for (size_t i = 0; i + 1 < lambda->arg_count; i++)
        lambda->args[i]->computed = (tarn_known_value){frame.serial, parameters[i]};
    return tarn_evaluate_flat(site->program, lambda->args[lambda->arg_count - 1], &frame, out);
}

bool tarn_arg_constant_value(const tarn_call *c, size_t index, tarn_value *out) {
    if (index >= c->arg_count || !tarn_arg_is_constant(c, index)) return false;
    *out = tarn_vector_get(c->expr->args[index]->constant, 0);
    return !out->is_null;
}

tarn_status tarn_return_null(tarn_call *c, size_t row) {
    tarn_vector *result = c->result;
    if (!c->owns_nulls) {
        TRY_ALLOC(result->nulls = result->nulls ? tarn_arena_copy(c->arena, result->nulls, c->rows, 1)
                                                : tarn_arena_alloc(c->arena, c->rows, 1),
                  c->err);
        c->owns_nulls = true;
    }
    result->nulls[row] = 1;
    size_t width = tarn_type_width(result->type);
    if (width) memset((char *)result->data + row * width, 0, width);
    return TARN_OK;
}

static tarn_status copy_text(tarn_call *c, const void *text, size_t length, tarn_string *out) {
    char *copy;
    if (length > TARN_INLINE_BYTES) {
        TRY(tarn_result_room(c, length, &copy));
        text = memcpy(copy, text, length);
    }
    *out = tarn_string_of(text, length);
    return TARN_OK;
}

tarn_status tarn_return_copy(tarn_call *c, size_t row, const void *text, size_t length) {
    return copy_text(c, text, length, &TARN_RESULT(tarn_string, c)[row]);
}

tarn_status tarn_return_element(tarn_call *c, size_t row, const char *text, size_t length) {
    tarn_string element = {.words = {NULL_TEXT_LENGTH, 0}};
    if (text) TRY(copy_text(c, text, length, &element));
    return tarn_return_element_view(c, row, element);
}

tarn_status tarn_result_builder(tarn_call *c, tarn_column **out) {
    tarn_call_site *site = c->site;
    if (site->builder.type)
        tarn_column_clear(&site->builder);
    else
        TRY(tarn_column_init(&site->builder, c->expr->type, c->arena->budget, c->err));
    site->builds = true;
    *out = &site->builder;
    return TARN_OK;
}
