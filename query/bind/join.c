/* Joins, with ON, USING and NATURAL. */
#include "bind/binder.h"

static const tarn_join_kind join_kinds[] = {
    [TARN_AST_JOIN_INNER] = TARN_JOIN_INNER, [TARN_AST_JOIN_CROSS] = TARN_JOIN_INNER,
    [TARN_AST_JOIN_LEFT] = TARN_JOIN_LEFT,   [TARN_AST_JOIN_RIGHT] = TARN_JOIN_RIGHT,
    [TARN_AST_JOIN_FULL] = TARN_JOIN_FULL,   [TARN_AST_JOIN_SEMI] = TARN_JOIN_SEMI,
    [TARN_AST_JOIN_ANTI] = TARN_JOIN_ANTI,
};

typedef struct {
    const tarn_source_column *left, *right;
} shared_column;

typedef TARN_LIST(shared_column) shared_columns;

static bool keeps_right(tarn_join_kind kind) {
    return kind != TARN_JOIN_SEMI && kind != TARN_JOIN_ANTI;
}

static bool is_lateral(const tarn_ast_from *from) {
    if (from->kind == TARN_AST_FROM_SAMPLE) return is_lateral(from->left);
    return from->lateral;
}

static tarn_status add_columns(tarn_query *q, tarn_source *to, const tarn_source *from,
                               const tarn_column_set *except) {
    for (size_t i = 0; i < from->columns.count; i++) {
        const tarn_source_column *column = &from->columns.items[i];
        if (!except || column->hidden || !tarn_column_set_has(except, column->column.id))
            TRY(tarn_source_add(q, to, *column));
    }
    return TARN_OK;
}

static tarn_status find_shared(tarn_query *q, const tarn_source *source, const char *name,
                               tarn_position position, const tarn_source_column **out) {
    size_t used;
    return tarn_source_find(q, source, &(tarn_ast_names){&name, 1}, position, out, &used);
}

static tarn_status list_shared(tarn_query *q, const tarn_ast_from *from, const tarn_source *left,
                               const tarn_source *right, shared_columns *out) {
    bool natural = from->join.natural;
    for (size_t i = 0; i < (natural ? left->columns.count : from->join.using.count); i++) {
        if (natural && left->columns.items[i].hidden) continue;
        const char *name = natural ? left->columns.items[i].column.name : from->join.using.items[i];
        shared_column shared;
        TRY(find_shared(q, right, name, from->position, &shared.right));
        if (natural && !shared.right) continue;
        TRY(find_shared(q, left, name, from->position, &shared.left));
        if (!shared.left || !shared.right)
            return tarn_query_fail(q, from->position, "UNRESOLVED_USING_COLUMN_FOR_JOIN",
                                   "the %s side of the join has no column `%s`",
                                   shared.left ? "right" : "left", name);
        APPEND(q, *out, shared);
    }
    return TARN_OK;
}

static tarn_status call_on_pair(tarn_query *q, const char *function, const shared_column *shared,
                                tarn_position position, tarn_expr **out) {
    tarn_expr *args[] = {tarn_column_reference(q, &shared->left->column),
                         tarn_column_reference(q, &shared->right->column)};
    TRY_ALLOC(args[0] && args[1], q->err);
    return tarn_call_function(q, function, args, 2, position, out);
}

/* Each shared column comes first and once. Its two sides can still be named through their tables. */
static tarn_status merge_shared(tarn_query *q, const tarn_ast_from *from, const shared_columns *shared,
                                tarn_source *out, tarn_column_set *merged) {
    tarn_join_kind kind = join_kinds[from->join.kind];
    if (kind == TARN_JOIN_FULL) TRY(tarn_build_project(q, &out->plan, NULL));
    for (size_t i = 0; i < shared->count; i++) {
        const shared_column *pair = &shared->items[i];
        tarn_plan_column column = kind == TARN_JOIN_RIGHT ? pair->right->column : pair->left->column;
        if (kind == TARN_JOIN_FULL) {
            tarn_expr *either;
            TRY(call_on_pair(q, "coalesce", pair, from->position, &either));
            column = tarn_new_column(q, either->type, column.name);
            TRY(tarn_build_define(q, out->plan, column, either));
        }
        TRY(tarn_source_add(q, out, (tarn_source_column){column}));
        for (size_t side = 0; side < (keeps_right(kind) ? 2 : 1); side++) {
            tarn_source_column original = side ? *pair->right : *pair->left;
            original.hidden = true;
            TRY(tarn_source_add(q, out, original));
            TRY(tarn_column_set_add(q, merged, original.column.id));
        }
    }
    return TARN_OK;
}

static tarn_status build_join(tarn_binder *binder, const tarn_ast_from *from, tarn_plan **left,
                              tarn_plan *right, const tarn_expr_list *conditions) {
    TRY(tarn_build_join(binder->q, join_kinds[from->join.kind], left, right, conditions));
    (*left)->join.lateral = is_lateral(from->right);
    binder->has_subqueries |= (*left)->join.lateral;
    return TARN_OK;
}

static tarn_status join_by_names(tarn_binder *binder, const tarn_ast_from *from, tarn_source *left,
                                 const tarn_source *right) {
    tarn_query *q = binder->q;
    shared_columns shared = {0};
    TRY(list_shared(q, from, left, right, &shared));
    tarn_expr_list conditions = {0};
    for (size_t i = 0; i < shared.count; i++) {
        tarn_expr *equal;
        TRY(call_on_pair(q, "=", &shared.items[i], from->position, &equal));
        APPEND(q, conditions, equal);
    }
    tarn_source joined = {.plan = left->plan};
    tarn_column_set merged = {0};
    TRY(build_join(binder, from, &joined.plan, right->plan, &conditions));
    TRY(merge_shared(q, from, &shared, &joined, &merged));
    TRY(add_columns(q, &joined, left, &merged));
    if (keeps_right(join_kinds[from->join.kind])) TRY(add_columns(q, &joined, right, &merged));
    *left = joined;
    return TARN_OK;
}

static tarn_status join_on(tarn_binder *binder, tarn_scope *outer, const tarn_ast_from *from,
                           tarn_source *left, const tarn_source *right) {
    tarn_query *q = binder->q;
    tarn_source both = {0};
    tarn_scope scope = {.binder = binder, .outer = outer, .source = left};
    if (!keeps_right(join_kinds[from->join.kind])) {
        TRY(add_columns(q, &both, left, NULL));
        scope.source = &both;
    }
    TRY(add_columns(q, scope.source, right, NULL));
    tarn_expr *condition = NULL;
    if (from->join.on)
        TRY(tarn_bind_predicate(&scope, from->join.on, "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", &condition));
    bool has_condition = condition && !tarn_expr_is_boolean(condition, true);
    return build_join(binder, from, &left->plan, right->plan, &(tarn_expr_list){&condition, has_condition});
}

tarn_status tarn_bind_join(tarn_binder *binder, tarn_scope *outer, const tarn_ast_from *from,
                           tarn_source *out) {
    tarn_join_kind kind = join_kinds[from->join.kind];
    bool lateral = is_lateral(from->right);
    if (lateral && (kind == TARN_JOIN_RIGHT || kind == TARN_JOIN_FULL))
        return tarn_query_fail(binder->q, from->position, "INVALID_LATERAL_JOIN_TYPE",
                               "a RIGHT or FULL join cannot be LATERAL");
    TRY(tarn_bind_source(binder, outer, from->left, out));
    tarn_scope left = {.binder = binder, .outer = outer, .source = out};
    tarn_source right = {0};
    TRY(tarn_bind_source(binder, lateral ? &left : outer, from->right, &right));
    if (from->join.natural || from->join.using.count) return join_by_names(binder, from, out, &right);
    return join_on(binder, outer, from, out, &right);
}
