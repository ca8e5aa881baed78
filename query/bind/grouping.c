/* The GROUP BY clause: its keys, and the grouping sets that ROLLUP and CUBE stand for. */
#include "bind/select.h"

#define MAX_GROUPING_SETS 4096
#define MAX_GROUPING_KEYS 64

static tarn_status add_key(tarn_query *q, tarn_select *select, tarn_expr *key, size_t *place) {
    return tarn_expr_table_add(q, &select->keys, key,
                               key->kind == TARN_EXPR_COLUMN ? key->column.name : "key", place);
}

static bool is_generated(const tarn_expr *expr, void *context) {
    const tarn_select *select = context;
    for (size_t i = 0; expr->kind == TARN_EXPR_COLUMN && i < select->generators.count; i++)
        if (tarn_columns_find(&select->generators.items[i].made, expr->column.id) >= 0) return true;
    return false;
}

static tarn_status bind_key(tarn_scope *scope, const tarn_ast_expr *syntax, size_t *place) {
    tarn_query *q = scope->binder->q;
    int item;
    tarn_expr *key;
    TRY(tarn_select_ordinal(scope, syntax, &item));
    if (item >= 0)
        TRY(tarn_select_item_value(scope, (size_t)item, syntax->position, &key));
    else
        TRY(tarn_bind_value(scope, syntax, &key));
    if (tarn_expr_reads_any(key, &scope->select->aggregated))
        return tarn_query_fail(q, syntax->position,
                               item >= 0 ? "GROUP_BY_POS_AGGREGATE" : "GROUP_BY_AGGREGATE",
                               "GROUP BY names an item that holds an aggregate");
    if (tarn_expr_any(key, is_generated, scope->select))
        return tarn_query_fail(
            q, syntax->position, "UNSUPPORTED_GENERATOR.OUTSIDE_SELECT",
            "GROUP BY cannot name what a generator of the select list makes; use LATERAL VIEW");
    return add_key(q, scope->select, key, place);
}

tarn_status tarn_share_subquery(const tarn_scope *scope, const char *text, tarn_expr **subquery) {
    tarn_select *select = scope->select;
    if (scope->clause == TARN_IN_SELECT)
        APPEND(scope->binder->q, select->subqueries, (tarn_select_subquery){text, *subquery});
    for (size_t i = 0; scope->clause == TARN_IN_GROUP_BY && i < select->subqueries.count; i++) {
        const tarn_select_subquery *known = &select->subqueries.items[i];
        tarn_expr alike = **subquery;
        alike.subquery.plan = known->expr->subquery.plan;
        if (strcmp(known->text, text) == 0 && tarn_expr_equal(&alike, known->expr)) {
            *subquery = known->expr;
            break;
        }
    }
    return TARN_OK;
}

static tarn_status group_by_all(tarn_scope *scope, tarn_position position) {
    tarn_select *select = scope->select;
    select->groups_by_all = true;
    for (size_t i = 0; i < select->items.count; i++) {
        const tarn_expr *item = select->items.items[i].expr;
        if (tarn_expr_reads_any(item, &select->aggregated) || tarn_expr_reads_any(item, &select->windowed) ||
            tarn_expr_any(item, is_generated, select))
            continue;
        /* An item that reads only other items needs no key of its own. */
        if (item != select->items.items[i].inlined && !tarn_expr_reads_any(item, &scope->source->ids))
            continue;
        tarn_expr *key;
        size_t place;
        TRY(tarn_select_item_value(scope, i, position, &key));
        if (!tarn_expr_reads_any(key, &select->aggregated))
            TRY(add_key(scope->binder->q, select, key, &place));
    }
    return TARN_OK;
}

static tarn_status add_keys(tarn_query *q, tarn_grouping_set *to, const tarn_grouping_set *from) {
    for (size_t i = 0; i < from->count; i++) APPEND(q, *to, from->items[i]);
    return TARN_OK;
}

static tarn_status check_set_count(tarn_query *q, size_t count, tarn_position position) {
    if (count <= MAX_GROUPING_SETS) return TARN_OK;
    return tarn_query_fail(q, position, "GROUPING_SIZE_LIMIT_EXCEEDED",
                           "GROUP BY makes more than %d grouping sets", MAX_GROUPING_SETS);
}

/* Appends the grouping sets that one element stands for. */
static tarn_status bind_sets(tarn_scope *scope, const tarn_ast_group *group, tarn_grouping_sets *out) {
    tarn_query *q = scope->binder->q;
    if (group->kind == TARN_AST_GROUP_EXPR) {
        tarn_grouping_set set = {0};
        for (size_t i = 0; i < group->exprs.count; i++) {
            size_t place;
            TRY(bind_key(scope, group->exprs.items[i], &place));
            APPEND(q, set, place);
        }
        APPEND(q, *out, set);
        return TARN_OK;
    }
    tarn_grouping_sets parts = {0};
    for (size_t i = 0; i < group->children.count; i++)
        TRY(bind_sets(scope, &group->children.items[i],
                      group->kind == TARN_AST_GROUPING_SETS ? out : &parts));
    if (group->kind == TARN_AST_GROUPING_SETS) return check_set_count(q, out->count, group->position);

    bool is_cube = group->kind == TARN_AST_CUBE;
    size_t count = is_cube ? (size_t)1 << MIN(parts.count, 32) : parts.count + 1;
    TRY(check_set_count(q, out->count + count, group->position));
    for (size_t choice = 0; choice < count; choice++) {
        tarn_grouping_set set = {0};
        for (size_t i = 0; i < parts.count; i++)
            if (is_cube ? !(choice >> i & 1) : i < parts.count - choice)
                TRY(add_keys(q, &set, &parts.items[i]));
        APPEND(q, *out, set);
    }
    return TARN_OK;
}

/* Replaces `*sets` by each of them joined with each of `more`. */
static tarn_status multiply_sets(tarn_query *q, tarn_grouping_sets *sets, const tarn_grouping_sets *more,
                                 tarn_position position) {
    TRY(check_set_count(q, sets->count * more->count, position));
    tarn_grouping_sets product = {0};
    for (size_t i = 0; i < sets->count; i++) {
        for (size_t j = 0; j < more->count; j++) {
            tarn_grouping_set set = {0};
            TRY(add_keys(q, &set, &sets->items[i]));
            TRY(add_keys(q, &set, &more->items[j]));
            APPEND(q, product, set);
        }
    }
    *sets = product;
    return TARN_OK;
}

static tarn_status bind_grouping_sets(tarn_scope *scope) {
    tarn_query *q = scope->binder->q;
    tarn_select *select = scope->select;
    const tarn_ast_select *syntax = select->syntax;
    for (size_t i = 0; i < syntax->listed_keys.count; i++) {
        size_t place;
        TRY(bind_key(scope, syntax->listed_keys.items[i], &place));
    }
    APPEND(q, select->sets, (tarn_grouping_set){0});
    for (size_t i = 0; i < syntax->group_by.count; i++) {
        const tarn_ast_group *group = &syntax->group_by.items[i];
        tarn_grouping_sets sets = {0};
        TRY(bind_sets(scope, group, &sets));
        if (select->keys.exprs.count > MAX_GROUPING_KEYS)
            return tarn_query_fail(q, group->position, "GROUPING_SIZE_LIMIT_EXCEEDED",
                                   "grouping sets can have at most %d keys", MAX_GROUPING_KEYS);
        TRY(multiply_sets(q, &select->sets, &sets, group->position));
    }
    return TARN_OK;
}

tarn_status tarn_bind_group_by(tarn_scope *scope) {
    const tarn_ast_select *syntax = scope->select->syntax;
    if (!syntax->group_by.count) return TARN_OK;
    scope->select->is_grouped = true;
    for (size_t i = 0; i < syntax->group_by.count; i++)
        if (syntax->group_by.items[i].kind != TARN_AST_GROUP_EXPR) return bind_grouping_sets(scope);

    for (size_t i = 0; i < syntax->group_by.count; i++) {
        const tarn_ast_exprs *keys = &syntax->group_by.items[i].exprs;
        for (size_t key = 0; key < keys->count; key++) {
            if (syntax->group_by.count == 1 && tarn_select_is_all(scope, keys->items[key]))
                return group_by_all(scope, keys->items[key]->position);
            size_t place;
            TRY(bind_key(scope, keys->items[key], &place));
        }
    }
    return TARN_OK;
}

tarn_status tarn_bind_grouping_call(tarn_scope *scope, const tarn_ast_expr *call, tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    if (!scope->select || scope->in_aggregate || scope->clause == TARN_IN_GROUP_BY)
        return tarn_query_fail(q, call->position, "UNSUPPORTED_GROUPING_EXPRESSION", "%s is not allowed here",
                               call->name);
    tarn_grouping_call grouping = {.is_id = strcmp(call->name, "grouping_id") == 0,
                                   .position = call->position};
    if (!grouping.is_id && call->args.count != 1)
        return tarn_query_fail(q, call->position, "WRONG_NUM_ARGS", "grouping takes one key, not %zu",
                               call->args.count);
    tarn_scope inner = *scope;
    inner.in_aggregate = inner.inlines_aliases = true;
    for (size_t i = 0; i < call->args.count; i++) {
        tarn_expr *key;
        TRY(tarn_bind_value(&inner, call->args.items[i], &key));
        APPEND(q, grouping.args, key);
    }
    grouping.column =
        tarn_new_column(q, tarn_type_of(grouping.is_id ? TARN_BIGINT : TARN_TINYINT), call->name);
    APPEND(q, scope->select->groupings, grouping);
    TRY_ALLOC(*out = tarn_column_reference(q, &grouping.column), q->err);
    return tarn_column_set_add(q, &scope->select->aggregated, grouping.column.id);
}
