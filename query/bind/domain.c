/* Decorrelates any plan. The left side is computed once, as a CTE; the domain is the distinct values of its
 * columns that the right side reads. The domain is joined in at the bottom of the right side and carried to
 * its top, and each node on the way treats the rows of each value apart. */
#include "bind/decorrelate.h"

typedef struct {
    tarn_correlation *correlation;
    tarn_query *q;
    uint32_t left_id;
    tarn_column_list outer;     /* the left side's columns that the right side reads */
    uint32_t *positions;        /* their places in the left side */
    tarn_column_map cte_widths; /* one more than each dependent CTE's number of columns without the domain */
} pusher;

/* Rewrites `*plan` to give its own columns, then one for each of `outer`. */
static tarn_status push(pusher *p, tarn_plan **plan);

static tarn_column_list domain_columns(const pusher *p, const tarn_plan *plan) {
    return (tarn_column_list){plan->columns.items + plan->columns.count - p->outer.count, p->outer.count};
}

static tarn_status new_domain(const pusher *p, tarn_plan **out) {
    TRY_ALLOC(*out = tarn_build_cte_scan(p->q, p->left_id, &p->outer), p->q->err);
    memcpy((*out)->cte.positions, p->positions, p->outer.count * sizeof *p->positions);
    return tarn_build_distinct(p->q, out);
}

static tarn_status add_new_columns(const pusher *p, tarn_plan *plan) {
    for (size_t i = 0; i < p->outer.count; i++)
        APPEND(p->q, plan->columns, tarn_new_column(p->q, p->outer.items[i].type, p->outer.items[i].name));
    return TARN_OK;
}

static tarn_status substitute_slot(tarn_query *q, tarn_expr **expr, void *map) {
    return tarn_expr_substitute(q, expr, map);
}

/* Makes the node read `domain` in place of the outer query. */
static tarn_status read_domain(const pusher *p, tarn_plan *node, const tarn_column_list *domain) {
    tarn_column_map map = {0};
    tarn_expr_list values = {0};
    TRY(tarn_columns_references(p->q, domain, &values));
    for (size_t i = 0; i < values.count; i++)
        TRY(tarn_column_map_put(p->q, &map, p->outer.items[i].id, values.items[i]));
    return tarn_plan_each_expr(p->q, node, substitute_slot, &map);
}

static tarn_status match_domains(tarn_query *q, const tarn_column_list *a, const tarn_column_list *b,
                                 tarn_expr_list *conditions) {
    for (size_t i = 0; i < a->count; i++) {
        tarn_expr *same =
            tarn_expr_same(q, tarn_column_reference(q, &a->items[i]), tarn_column_reference(q, &b->items[i]));
        TRY_ALLOC(same, q->err);
        APPEND(q, *conditions, same);
    }
    return TARN_OK;
}

static tarn_status finish_aggregate(pusher *p, tarn_plan **plan, const tarn_column_list *domain) {
    tarn_query *q = p->q;
    tarn_plan *node = *plan;
    size_t own_keys = node->key_count;
    tarn_column_list columns = {0};
    TRY(tarn_columns_append(q, &columns, &node->columns));
    tarn_expr_list keys = {0};
    TRY(tarn_columns_references(q, domain, &keys));
    for (size_t i = 0; i < keys.count; i++) TRY(tarn_add_key(q, node, keys.items[i], &keys.items[i]));
    tarn_column_list grouped = {node->columns.items + own_keys, domain->count};
    if (own_keys == 0) {
        /* A value of the domain that has no rows still gets its one row. */
        tarn_expr_list conditions = {0};
        TRY(new_domain(p, plan));
        TRY(match_domains(q, &(*plan)->columns, &grouped, &conditions));
        grouped = (*plan)->columns;
        TRY(tarn_join_totals(q, plan, node, &conditions));
    }
    TRY(tarn_columns_append(q, &columns, &grouped));
    return tarn_build_project(q, plan, &columns);
}

static tarn_status finish_expand(const pusher *p, tarn_plan *node, const tarn_column_list *domain) {
    tarn_expr_list cells = {0};
    for (size_t row = 0; row < node->row_count; row++) {
        for (size_t i = 0; i < node->columns.count; i++)
            APPEND(p->q, cells, node->exprs.items[row * node->columns.count + i]);
        TRY(tarn_columns_references(p->q, domain, &cells));
    }
    node->exprs = cells;
    return add_new_columns(p, node);
}

/* For a node with one child, which gives the domain already. */
static tarn_status finish_node(pusher *p, tarn_plan **plan) {
    tarn_plan *node = *plan;
    tarn_column_list domain = domain_columns(p, node->children[0]);
    TRY(read_domain(p, node, &domain));
    if (node->kind == TARN_PLAN_AGGREGATE) return finish_aggregate(p, plan, &domain);
    if (node->kind == TARN_PLAN_EXPAND) return finish_expand(p, node, &domain);
    if (node->kind == TARN_PLAN_WINDOW) TRY(tarn_columns_references(p->q, &domain, &node->exprs));
    for (size_t i = 0; i < domain.count; i++) TRY(tarn_build_pass(p->q, node, domain.items[i]));
    return TARN_OK;
}

/* Either side of a FULL join may be missing, so its domain is that of whichever is there. */
static tarn_status finish_full_join(const pusher *p, tarn_plan **plan, const tarn_column_list domains[2]) {
    tarn_query *q = p->q;
    tarn_plan *node = *plan;
    TRY(tarn_build_project(q, plan, NULL));
    for (size_t i = 0; i < p->outer.count; i++) {
        tarn_expr *either = tarn_build_coalesce(q, tarn_column_reference(q, &domains[0].items[i]),
                                                tarn_column_reference(q, &domains[1].items[i]));
        TRY(tarn_build_define(q, *plan, tarn_new_column(q, p->outer.items[i].type, p->outer.items[i].name),
                              either));
    }
    TRY(tarn_columns_append(q, &node->columns, &domains[0]));
    return tarn_columns_append(q, &node->columns, &domains[1]);
}

static tarn_status push_join(pusher *p, tarn_plan **plan) {
    tarn_plan *node = *plan;
    tarn_join_kind kind = node->join.kind;
    bool needs[2];
    for (size_t side = 0; side < 2; side++)
        needs[side] = tarn_is_correlated(p->correlation, node->children[side]);
    /* The side whose rows are kept without a match must have them for each value of the domain. */
    size_t carrier = kind == TARN_JOIN_RIGHT || (kind == TARN_JOIN_INNER && !needs[0] && needs[1]);
    needs[carrier] = true;
    needs[1] |= kind == TARN_JOIN_FULL;
    tarn_column_list domains[2] = {{0}, {0}};
    for (size_t side = 0; side < 2; side++) {
        if (!needs[side]) continue;
        TRY(push(p, &node->children[side]));
        domains[side] = domain_columns(p, node->children[side]);
    }
    TRY(read_domain(p, node, &domains[carrier]));
    if (needs[0] && needs[1]) TRY(match_domains(p->q, &domains[0], &domains[1], &node->exprs));
    if (kind == TARN_JOIN_FULL) return finish_full_join(p, plan, domains);
    return tarn_columns_append(p->q, &node->columns, &domains[carrier]);
}

static tarn_status push_cte_body(pusher *p, tarn_plan *node) {
    size_t width = node->children[0]->columns.count;
    TRY(push(p, &node->children[0]));
    TRY(tarn_column_set_add(p->q, &p->correlation->ctes, node->cte.id));
    return tarn_column_map_put(p->q, &p->cte_widths, node->cte.id, (void *)(uintptr_t)(width + 1));
}

static tarn_status push_cte_scan(const pusher *p, tarn_plan *scan) {
    uint32_t width = (uint32_t)(uintptr_t)tarn_column_map_get(&p->cte_widths, scan->cte.id) - 1, *positions;
    size_t count = scan->columns.count;
    NEW(positions, count + p->outer.count, &p->q->arena, p->q->err);
    for (size_t i = 0; i < count + p->outer.count; i++)
        positions[i] = i < count ? scan->cte.positions[i] : width + (uint32_t)(i - count);
    scan->cte.positions = positions;
    return add_new_columns(p, scan);
}

static tarn_status push(pusher *p, tarn_plan **plan) {
    tarn_query *q = p->q;
    tarn_plan *node = *plan, *domain;
    if (!tarn_is_correlated(p->correlation, node)) {
        TRY(new_domain(p, &domain));
        return tarn_build_join(q, TARN_JOIN_INNER, plan, domain, NULL);
    }
    switch (node->kind) {
    case TARN_PLAN_JOIN: return push_join(p, plan);
    case TARN_PLAN_CTE_SCAN: return push_cte_scan(p, node);
    case TARN_PLAN_LIMIT: TRY(tarn_limit_as_window(q, plan)); return push(p, plan);
    case TARN_PLAN_VALUES:
        TRY(new_domain(p, &domain));
        TRY(tarn_values_over(q, node, domain));
        return finish_node(p, plan);
    case TARN_PLAN_UNION:
        for (size_t i = 0; i < node->child_count; i++) TRY(push(p, &node->children[i]));
        return add_new_columns(p, node);
    case TARN_PLAN_RECURSIVE:
        TRY(push_cte_body(p, node));
        TRY(push(p, &node->children[1]));
        return add_new_columns(p, node);
    case TARN_PLAN_WITH: {
        if (tarn_is_correlated(p->correlation, node->children[0])) TRY(push_cte_body(p, node));
        TRY(push(p, &node->children[1]));
        tarn_column_list added = domain_columns(p, node->children[1]);
        return tarn_columns_append(q, &node->columns, &added);
    }
    default: TRY(push(p, &node->children[0])); return finish_node(p, plan);
    }
}

static tarn_status note_used_slot(tarn_query *q, tarn_expr **expr, void *used) {
    return tarn_column_set_add_used(q, used, *expr);
}

static tarn_status note_used(tarn_query *q, tarn_plan **plan, void *used) {
    return tarn_plan_each_expr(q, *plan, note_used_slot, used);
}

tarn_status tarn_join_by_domain(tarn_correlation *correlation, tarn_plan **left, tarn_dependent_join *join) {
    tarn_query *q = correlation->q;
    const tarn_column_list *columns = &(*left)->columns;
    pusher p = {.correlation = correlation, .q = q, .left_id = tarn_query_new_column(q)};
    tarn_column_set used = {0};
    TRY(tarn_plan_rewrite(q, &join->right, note_used, &used));
    NEW(p.positions, columns->count, &q->arena, q->err);
    for (size_t i = 0; i < columns->count; i++) {
        if (!tarn_column_set_has(&used, columns->items[i].id)) continue;
        p.positions[p.outer.count] = (uint32_t)i;
        APPEND(q, p.outer, columns->items[i]);
    }
    TRY(push(&p, &join->right));
    tarn_column_list domain = domain_columns(&p, join->right);
    TRY(match_domains(q, &p.outer, &domain, &join->conditions));

    /* The scan takes over the left side's column ids, which what lies above the join reads. */
    tarn_plan *parts[] = {tarn_plan_copy(q, *left), tarn_build_cte_scan(q, p.left_id, columns)};
    TRY_ALLOC(parts[0] && parts[1], q->err);
    TRY(tarn_build_set_columns(q, parts[1], columns));
    TRY(tarn_finish_join(q, &parts[1], join));
    TRY_ALLOC(*left = tarn_plan_new(q, TARN_PLAN_WITH, parts, 2), q->err);
    (*left)->cte.id = p.left_id;
    return tarn_build_set_columns(q, *left, &parts[1]->columns);
}
