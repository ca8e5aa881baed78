/* How many rows each kind of node gives. */
#include "optimize/estimate.h"

#include "plan/relation.h"

#define ELEMENTS_PER_ROW 4
#define RECURSION_ROUNDS 10

static tarn_status record(tarn_estimator *e, tarn_column_id id, tarn_column_facts facts) {
    tarn_query *q = e->query;
    tarn_column_facts *kept;
    facts.distinct = MAX(MIN(facts.distinct, facts.rows), 1);
    TRY_ALLOC(kept = tarn_arena_copy(&q->arena, &facts, 1, sizeof facts), q->err);
    return tarn_column_map_put(q, &e->facts, id, kept);
}

static tarn_column_facts column_facts(const tarn_estimator *e, const tarn_plan *plan, size_t index) {
    const tarn_column_facts *known = tarn_column_map_get(&e->facts, plan->columns.items[index].id);
    return known ? *known
                 : (tarn_column_facts){.distinct = plan->estimated_rows, .rows = plan->estimated_rows};
}

static tarn_column_facts facts_from(const tarn_type *type, const tarn_column_estimate *known, double rows) {
    const tarn_bounds *bounds = &known->bounds;
    tarn_column_facts facts = {.distinct = known->distinct > 0 ? known->distinct : rows, .rows = rows};
    if (bounds->has_null_count && rows > 0) facts.null_share = MIN((double)bounds->null_count / rows, 1);
    if (!bounds->has_min || !bounds->has_max || tarn_type_storage(type) > TARN_F64) return facts;
    facts.min = tarn_value_number(type, &bounds->min);
    facts.max = tarn_value_number(type, &bounds->max);
    facts.has_range = isfinite(facts.max - facts.min);
    if (!tarn_type_is_floating(type))
        facts.distinct = MIN(facts.distinct, (double)bounds->max.integer - (double)bounds->min.integer + 1);
    return facts;
}

static tarn_status estimate_scan(tarn_estimator *e, const tarn_plan *scan, double *rows) {
    tarn_query *q = e->query;
    tarn_scan_estimate known = {0};
    NEW(known.columns, scan->scan.reads.count, &q->arena, q->err);
    TRY(scan->scan.relation->estimate(q, scan, &known));
    for (size_t i = 0; i < scan->scan.reads.count; i++) {
        const tarn_plan_column *column = &scan->scan.reads.items[i].column;
        TRY(record(e, column->id, facts_from(column->type, &known.columns[i], known.rows)));
    }
    *rows = known.rows * (known.exact ? 1 : tarn_selectivity(e, scan->exprs.items, scan->exprs.count));
    return TARN_OK;
}

static tarn_status define_columns(tarn_estimator *e, const tarn_plan *plan, size_t count) {
    for (size_t i = 0; i < count; i++)
        TRY(record(e, plan->columns.items[i].id,
                   tarn_expr_facts(e, plan->exprs.items[i], plan->children[0]->estimated_rows)));
    return TARN_OK;
}

static double count_groups(const tarn_estimator *e, const tarn_plan *aggregate) {
    double input = aggregate->children[0]->estimated_rows, groups = 1, most = 1;
    for (size_t k = 0; k < aggregate->key_count; k++) {
        tarn_column_facts facts = tarn_expr_facts(e, aggregate->exprs.items[k], input);
        groups = MIN(groups * facts.distinct, input);
        most = MAX(most, facts.distinct);
    }
    /* Keys are usually correlated, and people group what repeats. */
    return MIN(sqrt(groups * MIN(most, input)), MAX(input / 2, 1));
}

static tarn_status estimate_union(tarn_estimator *e, const tarn_plan *plan, double *rows) {
    *rows = 0;
    for (size_t i = 0; i < plan->child_count; i++) *rows += plan->children[i]->estimated_rows;
    for (size_t c = 0; c < plan->columns.count; c++) {
        tarn_column_facts all = column_facts(e, plan->children[0], c);
        double distinct_sum = all.distinct;
        for (size_t i = 1; i < plan->child_count; i++) {
            tarn_column_facts more = column_facts(e, plan->children[i], c);
            distinct_sum += more.distinct;
            all = (tarn_column_facts){
                MAX(all.distinct, more.distinct), all.rows + more.rows,   all.null_share,
                all.has_range && more.has_range,  MIN(all.min, more.min), MAX(all.max, more.max)};
        }
        if (all.distinct == 1) all.distinct = distinct_sum;
        TRY(record(e, plan->columns.items[c].id, all));
    }
    return TARN_OK;
}

static tarn_status estimate_cte_scan(tarn_estimator *e, const tarn_plan *scan, double *rows) {
    const tarn_plan *definition = tarn_column_map_get(&e->ctes, scan->cte.id);
    *rows = definition ? definition->estimated_rows : scan->estimated_rows;
    for (size_t i = 0; definition && i < scan->columns.count; i++)
        TRY(record(e, scan->columns.items[i].id, column_facts(e, definition, scan->cte.positions[i])));
    return TARN_OK;
}

typedef struct {
    double product, greatest;
    double left_rows, right_rows; /* before filters */
    double right_values;          /* the distinct keys that the right side still has */
} key_domains;

static void add_key(const tarn_estimator *e, const tarn_plan *join, const tarn_expr *left,
                    const tarn_expr *right, key_domains *keys) {
    double left_rows = join->children[0]->estimated_rows, right_rows = join->children[1]->estimated_rows;
    tarn_column_facts a = tarn_expr_facts(e, left, left_rows), b = tarn_expr_facts(e, right, right_rows);
    double domain = tarn_key_domain(&a, left_rows, &b, right_rows);
    *keys = (key_domains){keys->product * domain, MAX(keys->greatest, domain), MAX(keys->left_rows, a.rows),
                          MAX(keys->right_rows, b.rows), MIN(keys->right_values * b.distinct, right_rows)};
}

tarn_status tarn_estimate_matches(tarn_estimator *e, const tarn_plan *join, tarn_join_estimate *out) {
    tarn_column_set right = {0};
    TRY(tarn_column_set_add_list(e->query, &right, &join->children[1]->columns));
    key_domains keys = {1, 1, 1, 1, 1};
    double share = 1;
    for (size_t k = 0; k < join->join.keys.count; k++)
        add_key(e, join, join->join.keys.items[k].left, join->join.keys.items[k].right, &keys);
    for (size_t i = 0; i < join->exprs.count; i++) {
        tarn_expr *test = join->exprs.items[i];
        if (test->kind == TARN_EXPR_SAME ||
            (test->kind == TARN_EXPR_COMPARE && test->comparison == TARN_EQ)) {
            bool starts_right = tarn_expr_reads_any(test->args[0], &right);
            add_key(e, join, test->args[starts_right], test->args[!starts_right], &keys);
        } else {
            share *= tarn_selectivity(e, &test, 1);
        }
    }
    double domain = tarn_composite_domain(keys.product, keys.greatest, keys.left_rows, keys.right_rows);
    out->fanout = join->children[1]->estimated_rows * share / domain;
    out->matched_share = MIN(MIN(out->fanout, keys.right_values / domain), 1);
    return TARN_OK;
}

double tarn_join_growth(tarn_join_kind kind, tarn_join_estimate matches) {
    switch (kind) {
    case TARN_JOIN_INNER:
    case TARN_JOIN_RIGHT: return matches.fanout;
    case TARN_JOIN_LEFT:
    case TARN_JOIN_FULL: return MAX(matches.fanout, 1);
    case TARN_JOIN_SEMI: return matches.matched_share;
    case TARN_JOIN_ANTI: return MAX(1 - matches.matched_share, 0.25);
    default: return 1;
    }
}

static tarn_status estimate_join(tarn_estimator *e, const tarn_plan *join, double *rows) {
    tarn_join_estimate matches;
    TRY(tarn_estimate_matches(e, join, &matches));
    *rows *= tarn_join_growth(join->join.kind, matches);
    if (join->join.kind == TARN_JOIN_RIGHT || join->join.kind == TARN_JOIN_FULL)
        *rows = MAX(*rows, join->children[1]->estimated_rows);
    return TARN_OK;
}

tarn_status tarn_estimate_node(tarn_estimator *e, tarn_plan *plan) {
    double rows = plan->child_count ? plan->children[0]->estimated_rows : 0;
    switch (plan->kind) {
    case TARN_PLAN_SCAN: TRY(estimate_scan(e, plan, &rows)); break;
    case TARN_PLAN_JOIN: TRY(estimate_join(e, plan, &rows)); break;
    case TARN_PLAN_UNION: TRY(estimate_union(e, plan, &rows)); break;
    case TARN_PLAN_CTE_SCAN: TRY(estimate_cte_scan(e, plan, &rows)); break;
    case TARN_PLAN_PROJECT: TRY(define_columns(e, plan, plan->columns.count)); break;
    case TARN_PLAN_VALUES: rows = (double)plan->row_count; break;
    case TARN_PLAN_RANGE: rows = (double)tarn_range_rows(plan); break;
    case TARN_PLAN_FILTER: rows *= tarn_selectivity(e, plan->exprs.items, plan->exprs.count); break;
    case TARN_PLAN_GENERATE: rows *= ELEMENTS_PER_ROW; break;
    case TARN_PLAN_RECURSIVE: rows += plan->children[1]->estimated_rows * RECURSION_ROUNDS; break;
    case TARN_PLAN_WITH: rows = plan->children[1]->estimated_rows; break;
    case TARN_PLAN_EXPAND:
        TRY(define_columns(e, plan, plan->row_count ? plan->columns.count : 0));
        rows *= (double)plan->row_count;
        break;
    case TARN_PLAN_AGGREGATE:
        TRY(define_columns(e, plan, plan->key_count));
        rows = count_groups(e, plan);
        break;
    case TARN_PLAN_SORT:
    case TARN_PLAN_LIMIT:
        if (plan->limit.count >= 0) rows = MIN(rows, (double)plan->limit.count);
        break;
    default: break;
    }
    if (plan->kind == TARN_PLAN_RANGE && plan->columns.count) {
        double start = (double)plan->range.start, end = (double)plan->range.end;
        TRY(record(e, plan->columns.items[0].id,
                   (tarn_column_facts){rows, rows, 0, true, MIN(start, end), MAX(start, end)}));
    }
    plan->estimated_rows = plan->measured_rows > 0 ? plan->measured_rows : MIN(MAX(rows, 1), 1e30);
    return TARN_OK;
}

tarn_status tarn_estimate_cte(tarn_estimator *e, const tarn_plan *plan) {
    if (plan->kind != TARN_PLAN_WITH && plan->kind != TARN_PLAN_RECURSIVE) return TARN_OK;
    return tarn_column_map_put(e->query, &e->ctes, plan->cte.id, plan->children[0]);
}

tarn_status tarn_estimate_tree(tarn_estimator *e, tarn_plan *plan) {
    for (size_t i = 0; i < plan->child_count; i++) {
        if (i == 1) TRY(tarn_estimate_cte(e, plan));
        TRY(tarn_estimate_tree(e, plan->children[i]));
    }
    /* Ordering joins estimates them better, with the whole graph in view. */
    return plan->kind == TARN_PLAN_JOIN && plan->estimated_rows > 0 ? TARN_OK : tarn_estimate_node(e, plan);
}
