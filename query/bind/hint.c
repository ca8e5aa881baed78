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

static tarn_status apply_layout(tarn_scope *scope, const tarn_ast_expr *hint, tarn_plan **plan) {
    tarn_query *q = scope->binder->q;
    TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_REPARTITION, *plan), q->err);
    for (size_t i = 0; i < hint->args.count; i++) {
        const tarn_ast_expr *arg = hint->args.items[i];
        if (i == 0 && (arg->kind == TARN_AST_LITERAL || arg->kind == TARN_AST_PARAMETER) &&
            !(arg->type && arg->type->id == TARN_STRING)) {
            int64_t count;
            TRY(tarn_bind_count(scope->binder, arg, "INVALID_HINT_PARAMETER", "the number of partitions",
                                &count));
            (*plan)->partition_count = (size_t)count;
            continue;
        }
        if (arg->kind != TARN_AST_NAME)
            return tarn_query_fail(q, arg->position, "INVALID_HINT_PARAMETER",
                                   "the hint %s takes a number of partitions, then columns", hint->name);
        /* The hint sees the select list, where `t.a` has become `a`. */
        tarn_ast_expr name = *arg;
        if (name.names.count == 2 && !tarn_source_named(scope->source, name.names.items[0]))
            name.names = (tarn_ast_names){name.names.items + 1, 1};
        tarn_expr *key;
        TRY(tarn_bind_value(scope, &name, &key));
        if (strcmp(hint->name, "repartition_by_range") == 0)
            TRY(tarn_bind_sort_key(q, &(tarn_ast_order){&name, .nulls_first = true}, key, &(*plan)->order));
        else
            APPEND(q, (*plan)->exprs, key);
    }
    return TARN_OK;
}

tarn_status tarn_apply_layout_hints(tarn_scope *scope, const tarn_ast_exprs *hints, tarn_plan **plan) {
    static const char *const layouts[] = {"coalesce", "repartition", "repartition_by_range", "rebalance"};
    /* The leftmost is applied last, so it decides. */
    for (size_t i = hints->count; i-- > 0;)
        for (size_t layout = 0; layout < COUNT_OF(layouts); layout++)
            if (strcmp(hints->items[i]->name, layouts[layout]) == 0)
                TRY(apply_layout(scope, hints->items[i], plan));
    return TARN_OK;
}
