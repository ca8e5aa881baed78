/* Runs a program: remembers each node's value for its frame, and works on dictionaries entry by entry. */
#include "functions/evaluate/marks.h"
#include "functions/evaluate/node.h"

/* Larger dictionaries would take more memory than their results are worth. */
#define MAX_DICTIONARY_ENTRIES (1 << 18)

static tarn_status evaluate_not(tarn_program *p, tarn_node *node, const tarn_frame *frame, tarn_vector *out) {
    TRY(tarn_evaluate_flat(p, node->args[0], frame, out));
    const uint8_t *values = out->data;
    uint8_t *restrict negated;
    NEW_RAW(negated, frame->rows, &p->scratch, p->err);
    for (size_t row = 0, rows = frame->rows; row < rows; row++) negated[row] = !values[row];
    out->data = negated;
    return TARN_OK;
}

static tarn_status evaluate_is_null(tarn_program *p, tarn_node *node, const tarn_frame *frame,
                                    tarn_vector *out) {
    tarn_vector v;
    TRY(tarn_evaluate(p, node->args[0], frame, &v));
    if (!v.nulls) return tarn_vector_constant(&p->scratch, node->expr->type, &(tarn_value){0}, out, p->err);
    *out = (tarn_vector){
        .type = node->expr->type, .shape = v.shape, .entries = v.entries, .data = v.nulls, .codes = v.codes};
    return TARN_OK;
}

static tarn_status evaluate_field(tarn_program *p, tarn_node *node, const tarn_frame *frame,
                                  tarn_vector *out) {
    tarn_vector structs;
    TRY(tarn_evaluate(p, node->args[0], frame, &structs));
    *out = structs.children[node->expr->field];
    out->shape = structs.shape;
    out->entries = structs.entries;
    out->codes = structs.codes;
    out->dictionary_id = 0;
    return TARN_OK;
}

static tarn_status compute(tarn_program *p, tarn_node *node, const tarn_frame *frame, tarn_vector *out) {
    switch (node->expr->kind) {
    case TARN_EXPR_COMPARE:
    case TARN_EXPR_SAME: return tarn_evaluate_comparison(p, node, frame, out);
    case TARN_EXPR_AND:
    case TARN_EXPR_OR: return tarn_evaluate_junction(p, node, frame, out);
    case TARN_EXPR_NOT: return evaluate_not(p, node, frame, out);
    case TARN_EXPR_IS_NULL: return evaluate_is_null(p, node, frame, out);
    case TARN_EXPR_IN: return tarn_evaluate_in(p, node, frame, out);
    case TARN_EXPR_CASE: return tarn_evaluate_case(p, node, frame, out);
    case TARN_EXPR_COALESCE: return tarn_evaluate_coalesce(p, node, frame, out);
    case TARN_EXPR_FIELD: return evaluate_field(p, node, frame, out);
    case TARN_EXPR_CAST:
    case TARN_EXPR_CALL: return tarn_evaluate_call(p, node, frame, out);
    default:
        assert(node->expr->kind == TARN_EXPR_COLUMN);
        return tarn_fail(p->err, TARN_INVALID, "INTERNAL_ERROR", "the column `%s` is not among the inputs",
                         node->expr->column.name ? node->expr->column.name : "");
    }
}

static const tarn_frame *root_of(const tarn_frame *frame) {
    while (frame->parent) frame = frame->parent;
    return frame;
}

/* The dictionary that the node's only column holds; NULL if there is none. */
static const tarn_vector *sole_dictionary(const tarn_program *p, const tarn_node *node,
                                          const tarn_frame *frame) {
    if (!node->sole_column || root_of(frame)->entries) return NULL;
    const tarn_vector *column = &p->batch->columns[node->sole_column->input];
    return column->shape == TARN_DICTIONARY && column->entries <= MAX_DICTIONARY_ENTRIES ? column : NULL;
}

bool tarn_node_knows_entries(const tarn_program *p, const tarn_node *node, const tarn_frame *frame) {
    const tarn_vector *dictionary = sole_dictionary(p, node, frame);
    const tarn_entry_values *known = node->entry_values;
    return dictionary && known && known->value.type && known->source_id == dictionary->dictionary_id;
}

/* `out` has no type if an entry fails: it may belong to no row, so the rows must decide. */
static tarn_status compute_entries(tarn_program *p, tarn_node *node, const tarn_vector *dictionary,
                                   tarn_vector *out) {
    tarn_vector entries = tarn_vector_entries(dictionary);
    tarn_frame frame = {.serial = ++p->last_serial, .rows = entries.entries, .entries = &entries};
    tarn_status status = tarn_evaluate_flat(p, node, &frame, out);
    if (status == TARN_INVALID) *out = (tarn_vector){0};
    return status == TARN_INVALID ? TARN_OK : status;
}

/* The values for a dictionary that lasts, once enough rows have come to repay computing them all. */
static tarn_status lasting_entries(tarn_program *p, tarn_node *node, const tarn_vector *dictionary,
                                   size_t rows, tarn_vector *out) {
    if (!node->entry_values) {
        NEW(node->entry_values, 1, &p->arena, p->err);
        node->entry_values->arena.budget = p->arena.budget;
    }
    tarn_entry_values *known = node->entry_values;
    if (known->source_id != dictionary->dictionary_id) {
        tarn_arena_reset(&known->arena);
        *known = (tarn_entry_values){.source_id = dictionary->dictionary_id, .arena = known->arena};
    }
    known->rows_seen += rows;
    if (!known->value.type && !known->failed && known->rows_seen * 2 >= dictionary->entries) {
        tarn_vector value;
        TRY(compute_entries(p, node, dictionary, &value));
        known->failed = !value.type;
        if (value.type) TRY(tarn_vector_copy(&known->arena, &value, dictionary->entries, &value, p->err));
        known->value = value;
        known->value.dictionary_id = tarn_new_dictionary_id();
    }
    *out = known->value;
    return TARN_OK;
}

static tarn_status compute_by_entry_or_row(tarn_program *p, tarn_node *node, const tarn_frame *frame,
                                           tarn_vector *out) {
    const tarn_vector *dictionary = sole_dictionary(p, node, frame);
    *out = (tarn_vector){0};
    if (dictionary && dictionary->dictionary_id)
        TRY(lasting_entries(p, node, dictionary, frame->rows, out));
    else if (dictionary && dictionary->entries * 2 <= frame->rows)
        TRY(compute_entries(p, node, dictionary, out));
    if (!out->type) return compute(p, node, frame, out);

    tarn_vector column;
    TRY(tarn_evaluate(p, node->sole_column, frame, &column));
    out->shape = TARN_DICTIONARY;
    out->codes = column.codes;
    return TARN_OK;
}

/* Takes a value of the frame `origin` down to the rows of `frame`. */
static tarn_status narrow(tarn_program *p, const tarn_frame *origin, const tarn_frame *frame,
                          tarn_vector *value) {
    if (frame == origin) return TARN_OK;
    TRY(narrow(p, origin, frame->parent, value));
    return tarn_vector_select(&p->scratch, value, frame->picks, frame->rows, value, p->err);
}

tarn_status tarn_evaluate(tarn_program *p, tarn_node *node, const tarn_frame *frame, tarn_vector *out) {
    if (node->expr->kind == TARN_EXPR_CONSTANT) {
        *out = *node->expr->constant;
        return TARN_OK;
    }
    if (!frame->rows) return tarn_vector_alloc(&p->scratch, node->expr->type, 0, out, p->err);
    if (node->narrowed.serial == frame->serial) {
        *out = node->narrowed.value;
        return TARN_OK;
    }
    const tarn_frame *origin = frame;
    if (node->input >= 0) {
        origin = root_of(frame);
        *out = origin->entries ? *origin->entries : p->batch->columns[node->input];
    } else {
        while (origin && origin->serial != node->computed.serial) origin = origin->parent;
        if (!origin) {
            TRY(compute_by_entry_or_row(p, node, frame, out));
            node->computed = (tarn_known_value){frame->serial, *out};
            return TARN_OK;
        }
        *out = node->computed.value;
    }
    TRY(narrow(p, origin, frame, out));
    node->narrowed = (tarn_known_value){frame->serial, *out};
    return TARN_OK;
}

static tarn_status repeat_constant(tarn_program *p, tarn_node *node, size_t rows, tarn_vector *out) {
    if (!node->repeated) NEW(node->repeated, 1, &p->arena, p->err);
    if (node->repeated->entries < rows) {
        TRY(tarn_vector_flatten(&p->arena, node->expr->constant, tarn_next_power_of_two(rows), out, p->err));
        *node->repeated = *out;
    }
    *out = *node->repeated;
    out->entries = (uint32_t)rows;
    return TARN_OK;
}

static tarn_status look_up(tarn_program *p, const tarn_vector *dictionary, const uint8_t *table, size_t rows,
                           uint8_t **out) {
    NEW_RAW(*out, rows, &p->scratch, p->err);
    tarn_marks_look_up(p->query->env.isa, table, dictionary->entries, dictionary->codes, rows, *out);
    return TARN_OK;
}

static tarn_status flatten(tarn_program *p, const tarn_vector *v, size_t rows, tarn_vector *out) {
    if (v->shape != TARN_DICTIONARY || v->type->id != TARN_BOOLEAN)
        return tarn_vector_flatten(&p->scratch, v, rows, out, p->err);
    uint8_t *values, *nulls = NULL;
    TRY(look_up(p, v, v->data, rows, &values));
    if (v->nulls) TRY(look_up(p, v, v->nulls, rows, &nulls));
    *out = (tarn_vector){.type = v->type, .entries = (uint32_t)rows, .data = values, .nulls = nulls};
    return TARN_OK;
}

tarn_status tarn_evaluate_flat(tarn_program *p, tarn_node *node, const tarn_frame *frame, tarn_vector *out) {
    size_t rows = frame->rows;
    if (node->expr->kind == TARN_EXPR_CONSTANT && rows > 1 && rows <= TARN_BATCH_ROWS &&
        !tarn_type_is_nested(node->expr->type))
        return repeat_constant(p, node, rows, out);
    if (node->flattened.serial != frame->serial) {
        TRY(tarn_evaluate(p, node, frame, out));
        if (out->shape != TARN_FLAT) TRY(flatten(p, out, rows, out));
        out->entries = (uint32_t)rows;
        out->dictionary_id = 0;
        node->flattened = (tarn_known_value){frame->serial, *out};
    }
    *out = node->flattened.value;
    return TARN_OK;
}

static tarn_frame begin_run(tarn_program *p, const tarn_batch *in, tarn_error *err) {
    tarn_arena_reset(&p->scratch);
    p->batch = in;
    p->err = err;
    return (tarn_frame){.serial = ++p->last_serial, .rows = in->rows};
}

tarn_status tarn_program_run(tarn_program *program, const tarn_batch *in, tarn_vector *out, tarn_error *err) {
    tarn_frame frame = begin_run(program, in, err);
    for (size_t i = 0; i < program->output_count; i++)
        TRY(tarn_evaluate(program, program->outputs[i], &frame, &out[i]));
    return TARN_OK;
}

tarn_status tarn_program_filter(tarn_program *program, const tarn_batch *in, uint32_t *picks, size_t *count,
                                tarn_error *err) {
    tarn_frame frame = begin_run(program, in, err);
    return tarn_select_rows(program, program->conditions, program->condition_count, &frame, picks, count);
}

static tarn_status run_once(tarn_query *q, tarn_program *program, tarn_expr **expr) {
    tarn_vector value;
    TRY(tarn_program_run(program, &(tarn_batch){.rows = 1}, &value, q->err));
    value.type = (*expr)->type;
    tarn_expr *constant;
    TRY_ALLOC(constant = tarn_expr_constant(q, &value, 0), q->err);
    constant->position = (*expr)->position;
    *expr = constant;
    return TARN_OK;
}

tarn_status tarn_expr_evaluate(tarn_query *q, tarn_expr **expr) {
    if ((*expr)->kind == TARN_EXPR_CONSTANT) return TARN_OK;
    tarn_program *program;
    TRY(tarn_program_new(q, NULL, expr, 1, &program, q->err));
    tarn_status status = run_once(q, program, expr);
    tarn_program_free(program);
    return status;
}
