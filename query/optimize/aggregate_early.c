/* Aggregates in two steps, the first below a join, where that spares the join and the grouping most of their
 * rows. It is done for two shapes:
 *
 * - The groups are about the rows of a large table, such as customers, and named by its text. The rest is
 *   summed by the key that joins it to that table, and the text is fetched once for each group.
 * - The right side of a left join is only aggregated, and has many rows for each key. */
#include "functions/coerce.h"
#include "functions/function.h"
#include "optimize/join_graph.h"
#include "optimize/rewrite.h"
#include "optimize/rules.h"

/* A join hands on a smaller table's text as a dictionary, which is quick to group. */
#define LARGE_TABLE_ROWS 32768
#define ROWS_PER_KEY 4

/* A partial sum has 38 digits: room for ten billion values of the first precision, or a million of the
 * second. That is enough only under ANSI, where an overflow fails; a null would be passed over. */
#define SAFE_PRECISION 28
#define CHECKED_PRECISION 32

static bool is_exact_arithmetic(const tarn_expr *call) {
    if (call->type->id != TARN_DECIMAL || call->type->precision == TARN_MAX_PRECISION) return false;
    if (!tarn_call_is_named(call, "/"))
        return tarn_call_is_named(call, "+") || tarn_call_is_named(call, "-") ||
               tarn_call_is_named(call, "*");
    const tarn_expr *divisor = call->args[1];
    return divisor->kind == TARN_EXPR_CONSTANT && !tarn_expr_is_null_constant(divisor) &&
           tarn_vector_get(divisor->constant, 0).integer != 0;
}

/* Whether it may be computed for rows that the join would have dropped. */
static bool is_harmless(const tarn_expr *expr) {
    if (tarn_expr_is_volatile(expr)) return false;
    if (!tarn_expr_may_fail(expr)) return true;
    if (expr->kind == TARN_EXPR_CAST && !tarn_cast_is_lossless(expr->args[0]->type, expr->type)) return false;
    if (expr->kind == TARN_EXPR_CALL && !is_exact_arithmetic(expr)) return false;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!is_harmless(expr->args[i])) return false;
    return true;
}

static bool can_split(const tarn_query *q, const tarn_expr *call) {
    if (call->call.distinct || call->call.has_filter || call->arg_count > 1) return false;
    if (call->arg_count && !is_harmless(call->args[0])) return false;
    if (!tarn_call_is_named(call, "sum"))
        return tarn_call_is_named(call, "count") || tarn_call_is_named(call, "min") ||
               tarn_call_is_named(call, "max");
    const tarn_type *type = call->args[0]->type;
    return tarn_type_is_numeric(type) &&
           (type->id != TARN_DECIMAL ||
            type->precision <= (q->settings->ansi ? CHECKED_PRECISION : SAFE_PRECISION));
}

/* ---- The two steps ---- */

static tarn_status split_call(tarn_query *q, tarn_plan *first, tarn_expr **call, const char *name) {
    tarn_expr *partial, *result;
    TRY_ALLOC(partial = tarn_expr_with_args(q, *call, (*call)->args, (*call)->arg_count), q->err);
    if (tarn_call_is_named(partial, "sum") && !tarn_type_is_floating(partial->type))
        partial->type = tarn_type_decimal(TARN_MAX_PRECISION, partial->type->scale);
    TRY(tarn_plan_add_expr(q, first, partial, name));
    TRY_ALLOC(result = tarn_plan_column_expr(q, first, first->columns.count - 1), q->err);
    if (!tarn_call_is_named(partial, "count")) {
        TRY_ALLOC(*call = tarn_expr_with_args(q, *call, &result, 1), q->err);
        return TARN_OK;
    }
    /* A left join pads with nulls. */
    tarn_expr *args[] = {result, tarn_expr_integer(q, TARN_BIGINT, 0)};
    TRY_ALLOC(result = tarn_expr_new(q, TARN_EXPR_COALESCE, result->type, args, 2), q->err);
    return tarn_call_function(q, "sum", &result, 1, partial->position, call);
}

/* Puts the first step over `*input`, grouped by those of its columns that the aggregate's keys and the join's
 * conditions read, and has both read its results instead. */
static tarn_status aggregate_first(tarn_query *q, tarn_plan *aggregate, tarn_plan **input,
                                   tarn_expr_list *conditions) {
    tarn_column_set wanted = {0};
    tarn_column_map renamed = {0};
    tarn_plan *first;
    TRY_ALLOC(first = tarn_plan_over(q, TARN_PLAN_AGGREGATE, *input), q->err);
    for (size_t k = 0; k < aggregate->key_count; k++)
        TRY(tarn_column_set_add_used(q, &wanted, aggregate->exprs.items[k]));
    for (size_t i = 0; i < conditions->count; i++)
        TRY(tarn_column_set_add_used(q, &wanted, conditions->items[i]));
    for (size_t c = 0; c < (*input)->columns.count; c++) {
        const tarn_plan_column *column = &(*input)->columns.items[c];
        tarn_expr *key = tarn_column_map_get(&wanted, column->id);
        if (!key) continue;
        TRY(tarn_plan_add_expr(q, first, key, column->name));
        TRY_ALLOC(key = tarn_plan_column_expr(q, first, first->key_count++), q->err);
        TRY(tarn_column_map_put(q, &renamed, column->id, key));
    }
    for (size_t i = 0; i < conditions->count; i++)
        TRY(tarn_expr_substitute(q, &conditions->items[i], &renamed));
    for (size_t i = 0; i < aggregate->exprs.count; i++)
        TRY(i < aggregate->key_count
                ? tarn_expr_substitute(q, &aggregate->exprs.items[i], &renamed)
                : split_call(q, first, &aggregate->exprs.items[i], aggregate->columns.items[i].name));
    *input = first;
    return TARN_OK;
}

/* ---- Below a left join ---- */

static bool is_in(const tarn_expr *column, const tarn_plan *plan) {
    return column->kind == TARN_EXPR_COLUMN && tarn_columns_find(&plan->columns, column->column.id) >= 0;
}

static tarn_status try_left_join(tarn_query *q, tarn_plan *aggregate) {
    tarn_plan *join = aggregate->children[0], *left = join->children[0], *right = join->children[1];
    if (join->exprs.count != 1 || join->join.keys.count || right->hint) return TARN_OK;
    const tarn_expr *equality = join->exprs.items[0];
    if (!tarn_is_column_equality(equality) ||
        is_in(equality->args[0], right) == is_in(equality->args[1], right))
        return TARN_OK;
    for (size_t i = 0; i < aggregate->exprs.count; i++) {
        const tarn_expr *expr = aggregate->exprs.items[i];
        if (i < aggregate->key_count ? !is_in(expr, left) : !expr->arg_count || !is_in(expr->args[0], right))
            return TARN_OK;
    }
    tarn_estimator e = {q};
    TRY(tarn_estimate_tree(&e, left));
    TRY(tarn_estimate_tree(&e, right));
    const tarn_expr *key = equality->args[is_in(equality->args[1], right)];
    double keys = tarn_expr_facts(&e, key, right->estimated_rows).distinct;
    if (right->estimated_rows < ROWS_PER_KEY * keys || left->estimated_rows < keys / 2) return TARN_OK;
    tarn_expr_list conditions = {0};
    TRY(tarn_exprs_append(q, &conditions, &join->exprs));
    TRY(aggregate_first(q, aggregate, &join->children[1], &conditions));
    join->exprs = conditions;
    return tarn_plan_available(q, join, &join->columns);
}

/* ---- Below the join to a large table ---- */

typedef struct {
    TARN_LIST(tarn_plan *) inputs;
    tarn_expr_list conditions;
} inner_joins;

static bool is_inner(const tarn_plan *plan) {
    if (plan->hint) return false;
    if (plan->kind == TARN_PLAN_FILTER) return is_inner(plan->children[0]);
    return plan->kind == TARN_PLAN_JOIN && plan->join.kind == TARN_JOIN_INNER && !plan->join.keys.count;
}

static tarn_status take_apart(tarn_query *q, tarn_plan *plan, inner_joins *out) {
    if (!is_inner(plan)) {
        PUSH(out->inputs, &q->arena, q->err, plan);
        return TARN_OK;
    }
    for (size_t i = 0; i < plan->child_count; i++) TRY(take_apart(q, plan->children[i], out));
    return tarn_exprs_append(q, &out->conditions, &plan->exprs);
}

static bool is_column_in(const tarn_expr *expr, void *plan) {
    return is_in(expr, plan);
}

static tarn_input_set inputs_of(const inner_joins *joins, const tarn_expr *expr) {
    tarn_input_set found = 0;
    for (size_t i = 0; i < joins->inputs.count; i++)
        found |= (tarn_input_set)tarn_expr_any(expr, is_column_in, joins->inputs.items[i]) << i;
    return found;
}

/* A copy of the joins with only some of their inputs, and the conditions that read no others. */
static tarn_status keep_inputs(tarn_query *q, const inner_joins *joins, tarn_plan *plan, tarn_input_set kept,
                               size_t *next_input, tarn_plan **out) {
    if (!is_inner(plan)) {
        *out = kept >> (*next_input)++ & 1 ? plan : NULL;
        return TARN_OK;
    }
    tarn_plan *sides[2] = {0};
    tarn_expr_list conditions = {0};
    for (size_t i = 0; i < plan->child_count; i++)
        TRY(keep_inputs(q, joins, plan->children[i], kept, next_input, &sides[i]));
    for (size_t i = 0; i < plan->exprs.count; i++)
        if (!(inputs_of(joins, plan->exprs.items[i]) & ~kept))
            PUSH(conditions, &q->arena, q->err, plan->exprs.items[i]);
    *out = sides[0] ? sides[0] : sides[1];
    if (!sides[0] || !sides[1]) return *out ? tarn_add_filter(q, out, &conditions) : TARN_OK;
    TRY_ALLOC(*out = tarn_plan_join(q, TARN_JOIN_INNER, sides[0], sides[1], NULL), q->err);
    (*out)->exprs = conditions;
    return TARN_OK;
}

static size_t count_text_keys(const tarn_plan *aggregate, const tarn_plan *input) {
    size_t count = 0;
    for (size_t k = 0; k < aggregate->key_count; k++)
        count +=
            is_in(aggregate->exprs.items[k], input) && aggregate->exprs.items[k]->type->id == TARN_STRING;
    return count;
}

/* Whether a table is large, little filtered, and has a key that about tells its rows apart. */
static bool gives_the_groups(const tarn_estimator *e, const tarn_plan *aggregate, const tarn_plan *input) {
    for (size_t k = 0; input->estimated_rows > LARGE_TABLE_ROWS && k < aggregate->key_count; k++) {
        if (!is_in(aggregate->exprs.items[k], input)) continue;
        tarn_column_facts facts = tarn_expr_facts(e, aggregate->exprs.items[k], input->estimated_rows);
        if (facts.distinct >= facts.rows / 4 && input->estimated_rows >= facts.rows / 4) return true;
    }
    return false;
}

/* The inputs that conditions connect to `start` other than through `avoided`. */
static tarn_input_set reach(const inner_joins *joins, tarn_input_set start, tarn_input_set avoided) {
    for (tarn_input_set before = 0; before != start;) {
        before = start;
        for (size_t i = 0; i < joins->conditions.count; i++) {
            tarn_input_set inputs = inputs_of(joins, joins->conditions.items[i]);
            if (inputs & start && !(inputs & avoided)) start |= inputs;
        }
    }
    return start;
}

/* Aggregates the inputs in `early`, if one equality joins them to the rest. */
static tarn_status regroup(tarn_query *q, tarn_plan *aggregate, const inner_joins *joins,
                           tarn_input_set early) {
    tarn_expr_list crossing = {0};
    for (size_t i = 0; i < joins->conditions.count; i++) {
        tarn_expr *condition = joins->conditions.items[i];
        tarn_input_set inputs = inputs_of(joins, condition);
        if (!inputs || !is_harmless(condition)) return TARN_OK;
        if (inputs & early && inputs & ~early) PUSH(crossing, &q->arena, q->err, condition);
    }
    for (size_t i = aggregate->key_count; i < aggregate->exprs.count; i++)
        if (inputs_of(joins, aggregate->exprs.items[i]) & ~early) return TARN_OK;
    if (crossing.count != 1 || !tarn_is_column_equality(crossing.items[0])) return TARN_OK;
    tarn_plan *first, *rest;
    TRY(keep_inputs(q, joins, aggregate->children[0], early, &(size_t){0}, &first));
    TRY(keep_inputs(q, joins, aggregate->children[0], ~early, &(size_t){0}, &rest));
    TRY(aggregate_first(q, aggregate, &first, &crossing));
    TRY_ALLOC(aggregate->children[0] = tarn_plan_join(q, TARN_JOIN_INNER, rest, first, crossing.items[0]),
              q->err);
    return TARN_OK;
}

static tarn_status try_inner_joins(tarn_query *q, tarn_plan *aggregate) {
    inner_joins joins = {0};
    if (!count_text_keys(aggregate, aggregate->children[0])) return TARN_OK;
    TRY(take_apart(q, aggregate->children[0], &joins));
    if (joins.inputs.count > TARN_MOST_JOIN_INPUTS) return TARN_OK;
    tarn_plan **inputs = joins.inputs.items;
    tarn_estimator e = {q};
    size_t largest = 0;
    for (size_t i = 0; i < joins.inputs.count; i++) {
        TRY(tarn_estimate_tree(&e, inputs[i]));
        if (inputs[i]->estimated_rows > inputs[largest]->estimated_rows) largest = i;
    }
    for (size_t i = 0; i < joins.inputs.count; i++) {
        size_t text_keys = count_text_keys(aggregate, inputs[i]);
        /* With several keys of text, fetching them late pays even if no rows are merged. */
        bool pays =
            text_keys > 1 || inputs[largest]->estimated_rows > ROWS_PER_KEY * inputs[i]->estimated_rows;
        if (i != largest && text_keys && pays && gives_the_groups(&e, aggregate, inputs[i]))
            return regroup(q, aggregate, &joins,
                           reach(&joins, (tarn_input_set)1 << largest, (tarn_input_set)1 << i));
    }
    return TARN_OK;
}

static tarn_status rewrite(tarn_query *q, tarn_plan **slot, void *context UNUSED) {
    tarn_plan *plan = *slot;
    if (plan->kind != TARN_PLAN_AGGREGATE || !plan->key_count) return TARN_OK;
    for (size_t i = 0; i < plan->exprs.count; i++) {
        const tarn_expr *expr = plan->exprs.items[i];
        if (i < plan->key_count ? expr->kind != TARN_EXPR_COLUMN : !can_split(q, expr)) return TARN_OK;
    }
    const tarn_plan *child = plan->children[0];
    if (child->kind == TARN_PLAN_JOIN && child->join.kind == TARN_JOIN_LEFT) return try_left_join(q, plan);
    return is_inner(child) ? try_inner_joins(q, plan) : TARN_OK;
}

tarn_status tarn_aggregate_early(tarn_query *q, tarn_plan **plan) {
    return tarn_plan_rewrite(q, plan, rewrite, NULL);
}
