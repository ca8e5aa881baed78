/* Plans grouping sets: each row is repeated for each set, with nulls for the keys that the set lacks, and
 * grouped by the keys and the set. Where the aggregates allow it, the rows are first grouped by all keys, so
 * that only those groups are repeated. */
#include "bind/select.h"

/* Beyond this, dividing a decimal sum keeps too few digits to round as avg does. */
#define MAX_SPLIT_AVERAGE_DIGITS 16

typedef struct {
    tarn_query *q;
    tarn_select *select;
    tarn_expr_list keys;      /* over the input of the EXPAND */
    tarn_expr_table totals;   /* the aggregates over the EXPAND */
    tarn_expr_list results;   /* for each aggregate of the query, its value from `totals` */
    tarn_expr_table partials; /* the aggregates by all keys */
} set_planner;

typedef TARN_LIST(int) place_list;

static bool can_split(const tarn_expr *aggregate) {
    if (tarn_call_is_named(aggregate, "min") || tarn_call_is_named(aggregate, "max")) return true;
    if (aggregate->call.distinct) return false;
    if (tarn_call_is_named(aggregate, "avg"))
        return aggregate->type->id == TARN_DOUBLE || (aggregate->type->id == TARN_DECIMAL &&
                                                      aggregate->type->precision <= MAX_SPLIT_AVERAGE_DIGITS);
    return tarn_call_is_named(aggregate, "sum") || tarn_call_is_named(aggregate, "count");
}

static tarn_status set_aside(tarn_query *q, tarn_expr_table *table, tarn_expr *aggregate, tarn_expr **out) {
    size_t place;
    TRY(tarn_expr_table_add(q, table, aggregate, aggregate->call.function->name, &place));
    TRY_ALLOC(*out = tarn_column_reference(q, &table->columns.items[place]), q->err);
    return TARN_OK;
}

/* Computes `aggregate` by all keys, and `combine` of those values for each set. */
static tarn_status in_two_steps(set_planner *planner, tarn_expr *aggregate, const char *combine,
                                tarn_expr **out) {
    tarn_query *q = planner->q;
    tarn_expr *partial, *total;
    TRY(set_aside(q, &planner->partials, aggregate, &partial));
    TRY(tarn_call_function(q, combine, &partial, 1, aggregate->position, &total));
    TRY(set_aside(q, &planner->totals, total, out));
    return tarn_cast(q, out, aggregate->type, tarn_default_cast_mode(q));
}

static tarn_status split_average(set_planner *planner, const tarn_expr *average, tarn_expr **out) {
    tarn_query *q = planner->q;
    tarn_expr *value = average->args[0], *parts[2];
    if (average->type->id == TARN_DOUBLE) TRY(tarn_cast(q, &value, average->type, TARN_CAST_ANSI));
    static const char *const names[] = {"sum", "count"};
    for (size_t i = 0; i < 2; i++) {
        TRY(tarn_call_function(q, names[i], &value, 1, average->position, &parts[i]));
        if (average->call.has_filter) TRY(tarn_filter_aggregates(q, &parts[i], average->args[1]));
        TRY(in_two_steps(planner, parts[i], "sum", &parts[i]));
    }
    TRY(tarn_call_function(q, "try_divide", parts, 2, average->position, out));
    return tarn_cast(q, out, average->type, tarn_default_cast_mode(q));
}

static tarn_status split_aggregate(set_planner *planner, tarn_expr *aggregate, tarn_expr **out) {
    if (tarn_call_is_named(aggregate, "avg")) return split_average(planner, aggregate, out);
    const char *combine = tarn_call_is_named(aggregate, "count") ? "sum" : aggregate->call.function->name;
    return in_two_steps(planner, aggregate, combine, out);
}

static tarn_status define_all(tarn_query *q, tarn_plan *plan, const tarn_expr_table *table) {
    for (size_t i = 0; i < table->exprs.count; i++)
        TRY(tarn_build_define(q, plan, table->columns.items[i], table->exprs.items[i]));
    return TARN_OK;
}

/* Fills in the planner, and puts what computes the keys over `*plan`. */
static tarn_status plan_input(set_planner *planner, tarn_plan **plan) {
    tarn_query *q = planner->q;
    const tarn_expr_table *keys = &planner->select->keys, *aggregates = &planner->select->aggregates;
    bool splits = keys->exprs.count > 0 && planner->select->sets.count > 1;
    for (size_t i = 0; i < aggregates->exprs.count; i++) splits &= can_split(aggregates->exprs.items[i]);
    for (size_t i = 0; i < aggregates->exprs.count; i++) {
        tarn_expr *aggregate = aggregates->exprs.items[i], *result;
        TRY(splits ? split_aggregate(planner, aggregate, &result)
                   : set_aside(q, &planner->totals, aggregate, &result));
        APPEND(q, planner->results, result);
    }
    if (splits) {
        TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_AGGREGATE, *plan), q->err);
        (*plan)->key_count = keys->exprs.count;
    } else {
        TRY(tarn_build_project(q, plan, NULL));
    }
    for (size_t i = 0; i < keys->exprs.count; i++) {
        TRY(tarn_plan_add_expr(q, *plan, keys->exprs.items[i], keys->columns.items[i].name));
        APPEND(q, planner->keys, tarn_last_column(q, *plan));
        TRY_ALLOC(planner->keys.items[i], q->err);
    }
    return define_all(q, *plan, &planner->partials);
}

/* As grouping_id gives it: the first key is the highest bit, and a key that the set lacks is 1. */
static uint64_t absent_keys(const tarn_grouping_set *set, size_t key_count) {
    uint64_t absent = key_count ? UINT64_MAX >> (64 - key_count) : 0;
    for (size_t i = 0; i < set->count; i++) absent &= ~((uint64_t)1 << (key_count - 1 - set->items[i]));
    return absent;
}

static tarn_status add_cell(tarn_query *q, tarn_plan *expand, tarn_expr *value, const char *name) {
    TRY_ALLOC(value, q->err);
    APPEND(q, expand->exprs, value);
    if (expand->row_count == 0) APPEND(q, expand->columns, tarn_new_column(q, value->type, name));
    return TARN_OK;
}

/* The EXPAND gives the keys, the set's number, and last what the aggregates read. */
static tarn_status build_expand(set_planner *planner, const tarn_column_list *carried, tarn_plan **plan) {
    tarn_query *q = planner->q;
    const tarn_select *select = planner->select;
    tarn_plan *expand = tarn_plan_over(q, TARN_PLAN_EXPAND, *plan);
    TRY_ALLOC(expand, q->err);
    size_t key_count = planner->keys.count;
    for (size_t set = 0; set < select->sets.count; set++, expand->row_count++) {
        uint64_t absent = absent_keys(&select->sets.items[set], key_count);
        for (size_t i = 0; i < key_count; i++) {
            tarn_expr *key = planner->keys.items[i];
            bool is_absent = absent >> (key_count - 1 - i) & 1;
            TRY(add_cell(q, expand, is_absent ? tarn_expr_null(q, key->type) : key, key->column.name));
        }
        TRY(add_cell(q, expand, tarn_expr_integer(q, TARN_SMALLINT, (int64_t)set), "grouping_set"));
        for (size_t i = 0; i < carried->count; i++)
            TRY(add_cell(q, expand, tarn_column_reference(q, &carried->items[i]), carried->items[i].name));
    }
    *plan = expand;
    return TARN_OK;
}

/* Adds an aggregate's arguments to `inputs`, and notes for each its place there, or -1 for a constant. */
static tarn_status list_inputs(tarn_query *q, const tarn_expr *total, tarn_expr_table *inputs,
                               place_list *places) {
    for (size_t i = 0; i < total->arg_count; i++) {
        tarn_expr *arg = total->args[i];
        bool is_constant =
            !tarn_expr_reads_columns(arg) && !tarn_expr_is_volatile(arg) && !tarn_expr_has_subquery(arg);
        /* A row that the FILTER drops must not make the argument fail. */
        if (!is_constant && total->call.has_filter && i + 1 < total->arg_count && tarn_expr_may_fail(arg))
            TRY_ALLOC(
                arg = tarn_expr_if(q, total->args[total->arg_count - 1], arg, tarn_expr_null(q, arg->type)),
                q->err);
        size_t place = 0;
        if (!is_constant) TRY(tarn_expr_table_add(q, inputs, arg, "argument", &place));
        APPEND(q, *places, is_constant ? -1 : (int)place);
    }
    return TARN_OK;
}

static tarn_status build_totals(set_planner *planner, tarn_plan **plan) {
    tarn_query *q = planner->q;
    const tarn_expr_table *totals = &planner->totals;
    /* The arguments are computed once, before the rows are repeated. */
    tarn_expr_table inputs = {0};
    place_list places = {0};
    for (size_t i = 0; i < totals->exprs.count; i++)
        TRY(list_inputs(q, totals->exprs.items[i], &inputs, &places));
    TRY(tarn_build_project(q, plan, NULL));
    TRY(define_all(q, *plan, &inputs));
    TRY(build_expand(planner, &inputs.columns, plan));

    const tarn_plan *expand = *plan;
    const tarn_column_list *keys = &planner->select->keys.columns;
    TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_AGGREGATE, *plan), q->err);
    (*plan)->key_count = keys->count + 1;
    for (size_t i = 0; i <= keys->count; i++) {
        const tarn_plan_column *key = &expand->columns.items[i];
        TRY(tarn_build_define(q, *plan,
                              i < keys->count ? keys->items[i] : tarn_new_column(q, key->type, key->name),
                              tarn_column_reference(q, key)));
    }
    for (size_t i = 0, next = 0; i < totals->exprs.count; i++) {
        const tarn_expr *total = totals->exprs.items[i];
        tarn_expr *moved = tarn_expr_with_args(q, total, total->args, total->arg_count);
        TRY_ALLOC(moved, q->err);
        for (size_t arg = 0; arg < total->arg_count; arg++) {
            int place = places.items[next++];
            if (place >= 0)
                TRY_ALLOC(moved->args[arg] =
                              tarn_plan_column_expr(q, expand, keys->count + 1 + (size_t)place),
                          q->err);
        }
        TRY(tarn_build_define(q, *plan, totals->columns.items[i], moved));
    }
    return TARN_OK;
}

/* The bits of `absent` that a call of grouping or grouping_id asks for. */
static tarn_status grouping_value(tarn_query *q, const tarn_select *select, const tarn_grouping_call *call,
                                  uint64_t absent, uint64_t *out) {
    size_t key_count = select->keys.exprs.count;
    *out = call->args.count ? 0 : absent;
    for (size_t i = 0; i < call->args.count; i++) {
        int key = tarn_expr_table_find(&select->keys, call->args.items[i]);
        if (key < 0)
            return tarn_query_fail(q, call->position,
                                   call->is_id ? "GROUPING_ID_COLUMN_MISMATCH" : "GROUPING_COLUMN_MISMATCH",
                                   "the argument of %s must be a key of GROUP BY", call->column.name);
        *out = *out << 1 | (absent >> (key_count - 1 - (size_t)key) & 1);
    }
    return TARN_OK;
}

/* Looks the call's value up by the set's number, in a constant array. */
static tarn_status grouping_lookup(tarn_query *q, const tarn_select *select, const tarn_grouping_call *call,
                                   tarn_expr *set_number, tarn_expr **out) {
    tarn_expr_list values = {0};
    for (size_t i = 0; i < select->sets.count; i++) {
        uint64_t value;
        TRY(grouping_value(q, select, call, absent_keys(&select->sets.items[i], select->keys.exprs.count),
                           &value));
        APPEND(q, values, tarn_expr_integer(q, call->column.type->id, (int64_t)value));
        TRY_ALLOC(values.items[i], q->err);
    }
    tarn_expr *args[2] = {NULL, set_number};
    TRY(tarn_call_function(q, "array", values.items, values.count, call->position, &args[0]));
    return tarn_call_function(q, "[]", args, 2, call->position, out);
}

tarn_status tarn_build_grouping_sets(tarn_query *q, tarn_select *select, tarn_plan **plan,
                                     tarn_lifter *lifter) {
    set_planner planner = {.q = q, .select = select};
    TRY(plan_input(&planner, plan));
    TRY(build_totals(&planner, plan));
    tarn_expr *set_number = tarn_plan_column_expr(q, *plan, select->keys.exprs.count);
    TRY_ALLOC(set_number, q->err);
    for (size_t i = 0; i < select->groupings.count; i++) {
        tarn_expr *value;
        TRY(grouping_lookup(q, select, &select->groupings.items[i], set_number, &value));
        TRY(tarn_column_map_put(q, &lifter->replacements, select->groupings.items[i].column.id, value));
    }
    for (size_t i = 0; i < planner.results.count; i++)
        TRY(tarn_column_map_put(q, &lifter->replacements, select->aggregates.columns.items[i].id,
                                planner.results.items[i]));
    return TARN_OK;
}
