/* Plans as text, for EXPLAIN. */
#include "exec/operator.h"
#include "plan/profile.h"
#include "plan/relation.h"

/* Longer lists are cut. */
#define SHOWN_ITEMS 24

#define PRINT(...) tarn_buffer_printf(out, q->err, __VA_ARGS__)

/* What goes before item `index` of `count`; false once the list is cut, which `*status` may fail to write. */
static bool next_item(tarn_query *q, tarn_buffer *out, const char *label, size_t index, size_t count,
                      tarn_status *status) {
    if (*status) return false;
    if (index < MIN(count, SHOWN_ITEMS)) {
        *status = index ? PRINT(", ") : PRINT(" %s[", label);
        return !*status;
    }
    if (count) *status = index < count ? PRINT(", ... %zu more]", count - index) : PRINT("]");
    return false;
}

static tarn_status write_exprs(tarn_query *q, tarn_buffer *out, const char *label, tarn_expr *const *exprs,
                               size_t count) {
    tarn_status status = TARN_OK;
    for (size_t i = 0; next_item(q, out, label, i, count, &status); i++)
        TRY(tarn_expr_write(q, exprs[i], out, q->err));
    return status;
}

static tarn_status write_columns(tarn_query *q, tarn_buffer *out, const tarn_column_list *columns) {
    tarn_status status = TARN_OK;
    for (size_t i = 0; next_item(q, out, "", i, columns->count, &status); i++) {
        const tarn_plan_column *column = &columns->items[i];
        TRY(PRINT("%s", column->name ? column->name : "?"));
        if (column->type->id == TARN_STRUCT) TRY(PRINT(" %s", tarn_type_name(column->type).text));
    }
    return status;
}

static tarn_status write_order(tarn_query *q, tarn_buffer *out, const tarn_sort_keys *order) {
    tarn_status status = TARN_OK;
    for (size_t i = 0; next_item(q, out, "order=", i, order->count, &status); i++) {
        const tarn_sort_key *key = &order->items[i];
        TRY(tarn_expr_write(q, key->expr, out, q->err));
        if (key->descending) TRY(PRINT(" DESC"));
        if (key->descending == key->nulls_first) TRY(PRINT(" NULLS %s", key->nulls_first ? "FIRST" : "LAST"));
    }
    return status;
}

static tarn_status write_scan(tarn_query *q, tarn_buffer *out, const tarn_plan *plan) {
    tarn_column_list reads;
    TRY(tarn_plan_available(q, plan, &reads));
    TRY(PRINT(" %s", plan->scan.relation->name));
    TRY(write_columns(q, out, &reads));
    TRY(write_exprs(q, out, "where=", plan->exprs.items, plan->exprs.count));
    tarn_status status = TARN_OK;
    for (size_t i = 0; next_item(q, out, "runtime filters=", i, plan->scan.runtime_filters.count, &status);
         i++) {
        int read = tarn_columns_find(&reads, plan->scan.runtime_filters.items[i].column);
        TRY(PRINT("%s", read < 0 ? "unused" : reads.items[read].name));
    }
    TRY(status);
    return plan->scan.relation->explain ? plan->scan.relation->explain(q, plan, out) : TARN_OK;
}

static tarn_status write_join(tarn_query *q, tarn_buffer *out, const tarn_plan *plan) {
    static const char *const kinds[] = {"inner", "left", "right", "full", "semi", "anti", "mark", "single"};
    static const char *const strategies[] = {"", " broadcast", " partitioned", " merge"};
    TRY(PRINT(" %s%s", kinds[plan->join.kind], strategies[plan->join.strategy]));
    tarn_status status = TARN_OK;
    for (size_t i = 0; next_item(q, out, "keys=", i, plan->join.keys.count, &status); i++) {
        const tarn_join_key *key = &plan->join.keys.items[i];
        TRY(tarn_expr_write(q, key->left, out, q->err));
        TRY(PRINT(" %s ", key->null_safe ? "<=>" : "="));
        TRY(tarn_expr_write(q, key->right, out, q->err));
    }
    TRY(status);
    TRY(write_exprs(q, out, "where=", plan->exprs.items, plan->exprs.count));
    TRY(write_exprs(q, out, "in=", &plan->join.membership, plan->join.membership != NULL));
    return plan->join.build_left ? PRINT(" build=left") : TARN_OK;
}

static tarn_status write_window(tarn_query *q, tarn_buffer *out, const tarn_plan *plan) {
    tarn_status status = TARN_OK;
    for (size_t i = 0; next_item(q, out, "", i, plan->windows.count, &status); i++)
        TRY(tarn_expr_write(q, plan->windows.items[i].function, out, q->err));
    TRY(status);
    return write_exprs(q, out, "partition=", plan->exprs.items, plan->exprs.count);
}

static tarn_status write_details(tarn_query *q, tarn_buffer *out, const tarn_plan *plan) {
    tarn_expr *const *exprs = plan->exprs.items;
    switch (plan->kind) {
    case TARN_PLAN_SCAN: return write_scan(q, out, plan);
    case TARN_PLAN_JOIN: return write_join(q, out, plan);
    case TARN_PLAN_WINDOW: return write_window(q, out, plan);
    case TARN_PLAN_VALUES:
    case TARN_PLAN_EXPAND:
        TRY(PRINT(" of %zu", plan->row_count));
        return write_columns(q, out, &plan->columns);
    case TARN_PLAN_RANGE:
        return PRINT(" from %" PRId64 " to %" PRId64 " by %" PRId64, plan->range.start, plan->range.end,
                     plan->range.step);
    case TARN_PLAN_AGGREGATE:
        TRY(write_exprs(q, out, "keys=", exprs, plan->key_count));
        if (plan->exprs.count == plan->key_count) return TARN_OK;
        return write_exprs(q, out, "", exprs + plan->key_count, plan->exprs.count - plan->key_count);
    case TARN_PLAN_SORT:
    case TARN_PLAN_LIMIT:
        if (plan->limit.count >= 0) TRY(PRINT(" limit=%" PRId64, plan->limit.count));
        return plan->limit.offset ? PRINT(" offset=%" PRId64, plan->limit.offset) : TARN_OK;
    case TARN_PLAN_WITH:
    case TARN_PLAN_RECURSIVE:
    case TARN_PLAN_CTE_SCAN: return PRINT(" #%u", plan->cte.id);
    default: return write_exprs(q, out, "", exprs, plan->exprs.count);
    }
}

const char *tarn_plan_name(const tarn_plan *plan) {
    static const char *const names[] = {"Scan",      "Values", "Range",     "Filter",  "Project",    "Join",
                                        "Aggregate", "Sort",   "Limit",     "Window",  "Union",      "Expand",
                                        "Generate",  "With",   "Recursive", "CteScan", "Repartition"};
    if (plan->kind == TARN_PLAN_SORT && plan->limit.count >= 0) return "TopN";
    return plan->kind == TARN_PLAN_CUSTOM ? plan->custom.op->name : names[plan->kind];
}

tarn_status tarn_plan_write_node(tarn_query *q, const tarn_plan *plan, tarn_buffer *out) {
    TRY(PRINT("%s", tarn_plan_name(plan)));
    TRY(write_details(q, out, plan));
    return write_order(q, out, &plan->order);
}

static tarn_status write_profile(tarn_query *q, tarn_buffer *out, const tarn_profile *profile, int indent) {
    if (!profile->ran) return PRINT(" (not run)\n");
    TRY(PRINT(" (rows=%llu, %.1f ms", atomic_load(&profile->rows),
              (double)atomic_load(&profile->nanos) / 1e6));
    for (size_t i = 0; i < profile->counter_count; i++)
        TRY(PRINT(", %s=%" PRIu64, profile->counters[i].name, profile->counters[i].amount));
    TRY(PRINT(")\n"));
    for (const char *note = profile->notes, *end; (end = strchr(note, '\n')); note = end + 1)
        TRY(PRINT("%*s  * %.*s\n", indent, "", (int)(end - note), note));
    return TARN_OK;
}

static tarn_status write_tree(tarn_query *q, tarn_buffer *out, const tarn_plan *plan, int indent) {
    TRY(PRINT("%*s", indent, ""));
    TRY(tarn_plan_write_node(q, plan, out));
    if (plan->estimated_rows > 0) TRY(PRINT(" (estimate=%.0f)", plan->estimated_rows));
    TRY(plan->profile ? write_profile(q, out, plan->profile, indent) : PRINT("\n"));
    for (size_t i = 0; i < plan->child_count; i++) TRY(write_tree(q, out, plan->children[i], indent + 2));
    return TARN_OK;
}

tarn_status tarn_plan_write(tarn_query *q, const tarn_plan *plan, tarn_buffer *out) {
    return write_tree(q, out, plan, 0);
}
