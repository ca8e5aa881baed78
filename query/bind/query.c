/* A whole query: WITH, its body, LIMIT and OFFSET. */
#include "bind/select.h"

static bool has_clauses(const tarn_ast_query *query) {
    return query->ctes.count || query->order_by.count || query->sort_by.count || query->distribute_by.count ||
           query->limit || query->offset;
}

static tarn_status bind_body(tarn_binder *binder, tarn_scope *outer, const tarn_ast_query *query,
                             tarn_plan **out) {
    switch (query->kind) {
    case TARN_AST_SELECT: return tarn_bind_select(binder, outer, query->select, query, out);
    case TARN_AST_VALUES: TRY(tarn_bind_values(binder, outer, query, out)); break;
    case TARN_AST_NESTED: {
        const tarn_ast_query *inner = query->inputs.items[0];
        if (inner->kind == TARN_AST_SELECT && !has_clauses(inner))
            return tarn_bind_select(binder, outer, inner->select, query, out);
        TRY(tarn_bind_subquery(binder, outer, inner, out));
        break;
    }
    default: TRY(tarn_bind_set_operation(binder, outer, query, out));
    }
    return tarn_bind_ordering(binder, outer, query, out);
}

static tarn_status bind_limit(tarn_binder *binder, const tarn_ast_query *query, tarn_plan **plan) {
    static const char error_class[] = "INVALID_LIMIT_LIKE_EXPRESSION";
    if (!query->limit && !query->offset) return TARN_OK;
    TRY_ALLOC(*plan = tarn_plan_over(binder->q, TARN_PLAN_LIMIT, *plan), binder->q->err);
    int64_t *count = &(*plan)->limit.count, *offset = &(*plan)->limit.offset;
    if (query->limit) TRY(tarn_bind_count(binder, query->limit, error_class, "LIMIT", count));
    if (query->offset) TRY(tarn_bind_count(binder, query->offset, error_class, "OFFSET", offset));
    if (*count > INT64_MAX - *offset) *count = -1;
    return TARN_OK;
}

tarn_status tarn_bind_subquery(tarn_binder *binder, tarn_scope *outer, const tarn_ast_query *query,
                               tarn_plan **out) {
    TRY(tarn_check_cancel(&binder->q->env, binder->q->err));
    const tarn_cte *mark = binder->ctes;
    TRY(tarn_bind_ctes(binder, outer, query));
    TRY(bind_body(binder, outer, query, out));
    TRY(bind_limit(binder, query, out));

    return tarn_finish_ctes(binder, mark, out);
}
