/* Builds a program: one node for each distinct subexpression, in time linear in the expressions' size. */
#include "core/name_map.h"
#include "functions/coerce.h"
#include "functions/evaluate/node.h"

typedef struct {
    tarn_program *program;
    tarn_error *err;
    tarn_arena arena;                       /* for what only building needs */
    tarn_name_map inputs;                   /* by column id: its place in the batch */
    tarn_name_map by_address, by_structure; /* indexes into `nodes` */
    TARN_LIST(tarn_node *) nodes;
} builder;

static void builder_done(builder *b) {
    tarn_arena_done(&b->arena);
}

static tarn_status add_node(builder *b, const tarn_node *model, tarn_node **out) {
    tarn_program *p = b->program;
    TRY_ALLOC(*out = tarn_arena_copy(&p->arena, model, 1, sizeof *model), b->err);
    (*out)->next = p->nodes;
    p->nodes = *out;
    return TARN_OK;
}

static bool is_range_test(const tarn_node *node) {
    return node->expr->kind == TARN_EXPR_COMPARE && node->range;
}

/* Turns a comparison of an integer with a constant into a range test of the first argument. */
static tarn_status find_range(builder *b, tarn_node *node) {
    static const tarn_comparison mirrored[] = {TARN_EQ, TARN_NE, TARN_GT, TARN_GE, TARN_LT, TARN_LE};
    size_t side = node->args[0]->expr->kind == TARN_EXPR_CONSTANT ? 0 : 1;
    const tarn_expr *constant = node->args[side]->expr;
    if (constant->kind != TARN_EXPR_CONSTANT || tarn_type_storage(constant->type) > TARN_I64 ||
        tarn_expr_is_null_constant(constant))
        return TARN_OK;
    tarn_comparison comparison = side ? node->expr->comparison : mirrored[node->expr->comparison];
    tarn_i128 value = tarn_vector_get(constant->constant, 0).integer;
    NEW(node->range, 1, &b->program->arena, b->err);
    *node->range = (tarn_range_test){value, value, comparison == TARN_NE};
    if (comparison == TARN_LT || comparison == TARN_LE)
        *node->range = (tarn_range_test){INT64_MIN, value - (comparison == TARN_LT)};
    if (comparison == TARN_GT || comparison == TARN_GE)
        *node->range = (tarn_range_test){value + (comparison == TARN_GT), INT64_MAX};
    node->args[0] = node->args[!side];
    node->arg_count = 1;
    return TARN_OK;
}

/* Merges the range tests of one value among terms that must all hold, as in BETWEEN. */
static tarn_status fuse_ranges(builder *b, tarn_node **terms, size_t *count) {
    enum { LOOK_BACK = 8 };
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        tarn_node *term = terms[i], **partner = NULL;
        for (size_t k = kept > LOOK_BACK ? kept - LOOK_BACK : 0; k < kept && is_range_test(term); k++)
            if (is_range_test(terms[k]) && terms[k]->args[0] == term->args[0] && !terms[k]->range->negated)
                partner = &terms[k];
        if (!partner || term->range->negated) {
            terms[kept++] = term;
            continue;
        }
        const tarn_range_test *other = (*partner)->range;
        TRY(add_node(b, term, partner));
        NEW((*partner)->range, 1, &b->program->arena, b->err);
        *(*partner)->range =
            (tarn_range_test){MAX(other->low, term->range->low), MIN(other->high, term->range->high)};
    }
    *count = kept;
    return TARN_OK;
}

static bool is_cheap_itself(const tarn_expr *expr) {
    enum { FEW_ITEMS = 8 };
    switch (expr->kind) {
    case TARN_EXPR_COLUMN:
    case TARN_EXPR_CONSTANT:
    case TARN_EXPR_AND:
    case TARN_EXPR_OR:
    case TARN_EXPR_NOT:
    case TARN_EXPR_IS_NULL:
    case TARN_EXPR_FIELD: return true;
    case TARN_EXPR_COMPARE:
    case TARN_EXPR_IN:
        return expr->arg_count <= FEW_ITEMS && tarn_type_storage(expr->args[0]->type) < TARN_VIEWS;
    default: return false;
    }
}

static bool is_volatile_call(const tarn_expr *expr) {
    return expr->kind == TARN_EXPR_CALL && expr->call.function->flags & TARN_FUNCTION_VOLATILE;
}

static tarn_status analyze(builder *b, tarn_node *node) {
    const tarn_expr *expr = node->expr;
    node->is_cheap = is_cheap_itself(expr);
    node->varies = is_volatile_call(expr);
    if (expr->kind == TARN_EXPR_COLUMN) {
        size_t *place =
            tarn_name_map_find(&b->inputs, (const char *)&expr->column.id, sizeof expr->column.id);
        node->input = place ? (int32_t)*place : -1;
        node->varies = !place;
        node->sole_column = node;
    }
    for (size_t i = 0; i < node->arg_count; i++) {
        const tarn_node *arg = node->args[i];
        node->is_cheap &= arg->is_cheap;
        node->varies |=
            arg->varies || (arg->sole_column && node->sole_column && arg->sole_column != node->sole_column);
        if (arg->sole_column) node->sole_column = arg->sole_column;
    }
    if (node->varies) node->sole_column = NULL;
    if (expr->kind == TARN_EXPR_COMPARE) return find_range(b, node);
    return expr->kind == TARN_EXPR_AND ? fuse_ranges(b, node->args, &node->arg_count) : TARN_OK;
}

enum { KEY_HEAD_WORDS = 4 };

/* Writes what sets an expression apart from others of the same arguments, but for what `same_node` checks. */
static void describe(const tarn_expr *expr, uint64_t *key) {
    key[0] = expr->kind;
    key[1] = expr->type && !tarn_type_is_nested(expr->type) ? (uintptr_t)expr->type : 0;
    switch (expr->kind) {
    case TARN_EXPR_COLUMN: key[1] = expr->column.id; break;
    case TARN_EXPR_CONSTANT: key[2] = tarn_expr_hash(expr); break;
    case TARN_EXPR_CAST: key[2] = expr->cast_mode; break;
    case TARN_EXPR_COMPARE: key[2] = expr->comparison; break;
    case TARN_EXPR_FIELD: key[2] = expr->field; break;
    case TARN_EXPR_CALL:
        key[2] = is_volatile_call(expr) ? (uintptr_t)expr : (uintptr_t)expr->call.function;
        key[3] = (uint64_t)expr->call.variant;
        break;
    default: break;
    }
}

static bool same_node(const tarn_expr *a, const tarn_expr *b) {
    if (a->kind == TARN_EXPR_CONSTANT) return tarn_expr_equal(a, b);
    return a->kind == TARN_EXPR_COLUMN || a->kind == TARN_EXPR_LAMBDA ||
           tarn_type_identical(a->type, b->type);
}

static tarn_status compile(builder *b, const tarn_expr *expr, tarn_node **out) {
    size_t *index = tarn_name_map_find(&b->by_address, (const char *)&expr, sizeof expr);
    if (index) {
        *out = b->nodes.items[*index];
        return TARN_OK;
    }
    if (expr->kind == TARN_EXPR_AGGREGATE || expr->kind == TARN_EXPR_SUBQUERY ||
        (expr->kind == TARN_EXPR_CALL && expr->call.function->kind != TARN_SCALAR))
        return tarn_fail(b->err, TARN_INVALID, "UNSUPPORTED_EXPR_FOR_OPERATOR",
                         "a subquery, an aggregate or a generator cannot be used here");

    tarn_node **args;
    uint64_t *key;
    size_t key_words = KEY_HEAD_WORDS + expr->arg_count;
    NEW(args, expr->arg_count, &b->program->arena, b->err);
    NEW(key, key_words, &b->arena, b->err);
    describe(expr, key);
    for (size_t i = 0; i < expr->arg_count; i++) {
        TRY(compile(b, expr->args[i], &args[i]));
        key[KEY_HEAD_WORDS + i] = (uintptr_t)args[i];
    }

    size_t found = b->nodes.count;
    TRY_ALLOC(index =
                  tarn_name_map_put(&b->by_structure, &b->arena, (char *)key, key_words * sizeof *key, found),
              b->err);
    if (*index != found && same_node(b->nodes.items[*index]->expr, expr)) {
        found = *index;
    } else {
        TRY(add_node(b, &(tarn_node){.expr = expr, .args = args, .arg_count = expr->arg_count, .input = -1},
                     out));
        TRY(analyze(b, *out));
        PUSH(b->nodes, &b->arena, b->err, *out);
    }
    *out = b->nodes.items[found];
    if (!expr->arg_count) return TARN_OK;
    const char *address;
    TRY_ALLOC(address = tarn_arena_copy(&b->arena, &expr, 1, sizeof expr), b->err);
    TRY_ALLOC(tarn_name_map_put(&b->by_address, &b->arena, address, sizeof expr, found), b->err);
    return TARN_OK;
}

static tarn_status build(tarn_program *p, const tarn_column_list *input, tarn_expr *const *exprs,
                         size_t count, tarn_error *err) {
    SCOPED(builder_done) builder b = {.program = p, .err = err, .arena = {.budget = p->arena.budget}};
    for (size_t i = 0; input && i < input->count; i++) {
        const tarn_column_id *id = &input->items[i].id;
        TRY_ALLOC(tarn_name_map_put(&b.inputs, &b.arena, (const char *)id, sizeof *id, i), err);
    }
    NEW(p->outputs, count, &p->arena, err);
    NEW(p->conditions, count, &p->arena, err);
    for (size_t i = 0; i < count; i++) {
        TRY(compile(&b, exprs[i], &p->outputs[i]));
        p->conditions[i] = p->outputs[i];
    }
    p->output_count = p->condition_count = count;
    return fuse_ranges(&b, p->conditions, &p->condition_count);
}

tarn_status tarn_program_new(const tarn_query *q, const tarn_column_list *input, tarn_expr *const *exprs,
                             size_t count, tarn_program **out, tarn_error *err) {
    tarn_program *p;
    TRY_ALLOC(p = tarn_object_alloc(q->env.budget, sizeof *p), err);
    p->query = q;
    p->arena.budget = p->scratch.budget = q->env.budget;
    tarn_status status = build(p, input, exprs, count, err);
    if (status)
        tarn_program_free(p);
    else
        *out = p;
    return status;
}

void tarn_program_free(tarn_program *program) {
    if (!program) return;
    for (tarn_node *node = program->nodes; node; node = node->next) {
        if (node->site) tarn_call_site_done(node->site);
        if (node->entry_values) tarn_arena_done(&node->entry_values->arena);
    }
    tarn_arena_done(&program->arena);
    tarn_arena_done(&program->scratch);
    tarn_object_free(program);
}
