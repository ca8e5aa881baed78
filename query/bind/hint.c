/* Hints. As in Spark, one that is unknown or names no table is passed over. */
#include <strings.h>

#include "bind/binder.h"

static tarn_join_strategy strategy_of(const char *hint) {
    static const struct {
        const char *name;
        tarn_join_strategy strategy;
    } hints[] = {
        {"broadcast", TARN_JOIN_BROADCAST},      {"broadcastjoin", TARN_JOIN_BROADCAST},
        {"mapjoin", TARN_JOIN_BROADCAST},        {"merge", TARN_JOIN_MERGE},
        {"mergejoin", TARN_JOIN_MERGE},          {"shuffle_merge", TARN_JOIN_MERGE},
        {"shuffle_hash", TARN_JOIN_PARTITIONED},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (strcmp(hint, hints[i].name) == 0) return hints[i].strategy;
    return TARN_JOIN_AUTO;
}

void tarn_apply_join_hints(const tarn_binder *binder, const char *name, tarn_plan *plan) {
    if (!binder->hints || !name) return;
    for (size_t i = binder->hints->count; i-- > 0;) {
        const tarn_ast_expr *hint = binder->hints->items[i];
        tarn_join_strategy strategy = strategy_of(hint->name);
        for (size_t arg = 0; strategy && arg < hint->args.count; arg++) {
            const tarn_ast_expr *table = hint->args.items[arg];
            if (table->kind == TARN_AST_NAME &&
                strcasecmp(table->names.items[table->names.count - 1], name) == 0)
                plan->hint = strategy;
        }
    }
}

static tarn_status bind_layout(tarn_scope *scope, const tarn_ast_expr *hint, tarn_layout *out) {
    *out = (tarn_layout){.is_given = true, .by_range = strcmp(hint->name, "repartition_by_range") == 0};
    for (size_t i = 0; i < hint->args.count; i++) {
        const tarn_ast_expr *arg = hint->args.items[i];
        if (i == 0 && arg->kind != TARN_AST_NAME) {
            TRY(tarn_bind_count(scope->binder, arg, "INVALID_HINT_PARAMETER", "the number of partitions",
                                &out->count));
            continue;
        }
        tarn_expr *key;
        TRY(tarn_bind_value(scope, arg, &key));
        APPEND(scope->binder->q, out->keys, key);
    }
    return TARN_OK;
}

tarn_status tarn_bind_layout_hint(tarn_scope *scope, const tarn_ast_exprs *hints, tarn_layout *out) {
    static const char *const layouts[] = {"coalesce", "repartition", "repartition_by_range", "rebalance"};
    for (size_t i = 0; i < hints->count; i++)
        for (size_t layout = 0; layout < COUNT_OF(layouts); layout++)
            if (strcmp(hints->items[i]->name, layouts[layout]) == 0)
                return bind_layout(scope, hints->items[i], out);
    return TARN_OK;
}

tarn_status tarn_build_layout(tarn_query *q, const tarn_layout *layout, tarn_plan **plan) {
    TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_REPARTITION, *plan), q->err);
    (*plan)->partition_count = (size_t)layout->count;
    if (!layout->by_range) (*plan)->exprs = layout->keys;
    for (size_t i = 0; layout->by_range && i < layout->keys.count; i++)
        APPEND(q, (*plan)->order, (tarn_sort_key){layout->keys.items[i], .nulls_first = true});
    return TARN_OK;
}
