/* Common table expressions. Each reference starts as a CTE_SCAN. Once all are known, an unused CTE is
 * dropped, one that is used once takes its reference's place, and any other is computed once by a WITH. */
#include <strings.h>

#include "bind/binder.h"

/* How many CTEs may be in sight at once. */
#define MAX_CTES 2000

typedef struct {
    tarn_plan *scan;
    const tarn_cte *within; /* the CTE whose query holds it, if any */
} reference;

struct tarn_cte {
    const tarn_ast_cte *syntax;
    tarn_cte *previous, *within;
    uint32_t id;
    size_t count;    /* of the CTEs in sight, this one included */
    tarn_plan *plan; /* NULL while its query is being bound */
    tarn_column_list columns;
    TARN_LIST(reference) references;
    size_t height; /* the depth of its query with the CTEs that it reads written out */
    bool is_dropped;
    bool may_recurse;
    uint32_t round_id; /* of the RECURSIVE node, from when the anchor is bound */
    size_t own_references;
};

static tarn_status name_columns(tarn_query *q, tarn_cte *cte, const tarn_plan *plan) {
    const tarn_ast_names *names = &cte->syntax->columns;
    if (names->count && names->count != plan->columns.count)
        return tarn_query_fail(q, cte->syntax->position, "ASSIGNMENT_ARITY_MISMATCH",
                               "`%s` names %zu columns, but its query gives %zu", cte->syntax->name,
                               names->count, plan->columns.count);
    cte->columns = (tarn_column_list){0};
    TRY(tarn_columns_append(q, &cte->columns, &plan->columns));
    for (size_t i = 0; i < names->count; i++) tarn_column_rename(&cte->columns.items[i], names->items[i]);
    return TARN_OK;
}

static tarn_status bind_cte(tarn_binder *binder, tarn_scope *outer, const tarn_ast_cte *syntax,
                            bool may_recurse) {
    tarn_query *q = binder->q;
    tarn_cte *cte;
    NEW(cte, 1, &q->arena, q->err);
    *cte = (tarn_cte){.syntax = syntax,
                      .previous = binder->ctes,
                      .within = binder->defining,
                      .id = tarn_query_new_column(q),
                      .count = binder->ctes ? binder->ctes->count + 1 : 1,
                      .height = syntax->query->depth,
                      .may_recurse = may_recurse};
    if (cte->count > MAX_CTES)
        return tarn_query_fail(q, syntax->position, "STATEMENT_TOO_COMPLEX", "there are more than %d CTEs",
                               MAX_CTES);
    if (may_recurse) binder->ctes = cte;
    binder->defining = cte;
    tarn_plan *plan;
    TRY(tarn_bind_subquery(binder, outer, syntax->query, &plan));
    if (cte->height > TARN_MAX_STACKED_DEPTH)
        return tarn_query_fail(q, syntax->position, "STATEMENT_TOO_COMPLEX",
                               "with its CTEs written out, `%s` is more than %d levels deep", syntax->name,
                               TARN_MAX_STACKED_DEPTH);
    binder->defining = cte->within;
    binder->ctes = cte;
    cte->plan = plan;
    return name_columns(q, cte, plan);
}

tarn_status tarn_bind_ctes(tarn_binder *binder, tarn_scope *outer, const tarn_ast_query *query) {
    for (size_t i = 0; i < query->ctes.count; i++) {
        const tarn_ast_cte *syntax = &query->ctes.items[i];
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcasecmp(query->ctes.items[earlier].name, syntax->name) == 0)
                return tarn_query_fail(binder->q, syntax->position, "DUPLICATED_CTE_NAMES",
                                       "WITH defines `%s` twice", syntax->name);
        TRY(bind_cte(binder, outer, syntax, query->recursive));
    }
    return TARN_OK;
}

tarn_status tarn_bind_cte_reference(tarn_binder *binder, const char *name, tarn_position position,
                                    tarn_plan **out) {
    tarn_query *q = binder->q;
    tarn_cte *cte = binder->ctes;
    while (cte && strcasecmp(cte->syntax->name, name) != 0) cte = cte->previous;
    *out = NULL;
    if (!cte) return TARN_OK;
    if (!cte->plan && !cte->round_id)
        return tarn_query_fail(q, position, "INVALID_RECURSIVE_CTE",
                               "`%s` can read itself only after the first query of a UNION ALL", name);
    if (!cte->plan && cte->own_references++)
        return tarn_query_fail(q, position, "INVALID_RECURSIVE_REFERENCE.NUMBER",
                               "a recursive query can read `%s` only once", name);
    TRY_ALLOC(*out = tarn_build_cte_scan(q, cte->plan ? cte->id : cte->round_id, &cte->columns), q->err);
    if (!cte->plan) return TARN_OK;
    tarn_cte *reader = binder->defining;
    if (reader) reader->height = MAX(reader->height, reader->syntax->query->depth + cte->height);
    APPEND(q, cte->references, (reference){*out, reader});
    return TARN_OK;
}

static tarn_status inline_cte(tarn_query *q, const tarn_cte *cte, tarn_plan *scan) {
    tarn_plan *project = tarn_plan_over(q, TARN_PLAN_PROJECT, cte->plan);
    TRY_ALLOC(project, q->err);
    TRY(tarn_columns_references(q, &cte->plan->columns, &project->exprs));
    project->columns = scan->columns;
    project->hint = scan->hint;
    *scan = *project;
    return TARN_OK;
}

static tarn_status finish_cte(tarn_query *q, tarn_cte *cte, tarn_plan **plan) {
    size_t uses = 0;
    tarn_plan *scan = NULL;
    for (size_t i = 0; i < cte->references.count; i++) {
        bool is_dropped = false, is_repeated = false;
        const tarn_cte *user = cte->references.items[i].within;
        for (; user && user != cte->within; user = user->within) {
            is_dropped |= user->is_dropped;
            is_repeated |= user->round_id != 0;
        }
        if (is_dropped) continue;
        uses += is_repeated ? 2 : 1;
        scan = cte->references.items[i].scan;
    }
    cte->is_dropped = uses == 0;
    if (uses < 2) return scan ? inline_cte(q, cte, scan) : TARN_OK;
    const tarn_plan *body = *plan;
    TRY_ALLOC(*plan = tarn_plan_new(q, TARN_PLAN_WITH, (tarn_plan *[]){cte->plan, *plan}, 2), q->err);
    (*plan)->cte.id = cte->id;
    return tarn_build_set_columns(q, *plan, &body->columns);
}

tarn_status tarn_finish_ctes(tarn_binder *binder, const tarn_cte *mark, tarn_plan **plan) {
    for (; binder->ctes != mark; binder->ctes = binder->ctes->previous)
        TRY(finish_cte(binder->q, binder->ctes, plan));
    return TARN_OK;
}

/* Each round must give the very types of the anchor, as they are what it reads. */
static tarn_status build_recursion(tarn_query *q, const tarn_cte *cte, tarn_plan *anchor, tarn_plan *step,
                                   tarn_plan **out) {
    tarn_plan_list parts = {(tarn_plan *[]){anchor, step}, 2};
    TRY(tarn_bind_union_all(q, parts, cte->syntax->position, out));
    for (size_t i = 0; i < cte->columns.count; i++) {
        const tarn_plan_column *first = &cte->columns.items[i];
        const tarn_type *type = (*out)->columns.items[i].type;
        if (!tarn_type_equal(first->type, type))
            return tarn_query_fail(q, cte->syntax->position, "CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE",
                                   "`%s` starts as %s, but later rounds need %s; cast it in the first query",
                                   first->name, tarn_type_name(first->type).text, tarn_type_name(type).text);
    }
    (*out)->kind = TARN_PLAN_RECURSIVE;
    (*out)->cte.id = cte->round_id;
    (*out)->cte.max_rounds = cte->syntax->max_recursion;
    return TARN_OK;
}

static bool is_body_of(const tarn_ast_query *query, const tarn_cte *cte) {
    const tarn_ast_query *body = cte->syntax->query;
    while (body->kind == TARN_AST_NESTED) body = body->inputs.items[0];
    return body == query;
}

tarn_status tarn_bind_recursive_union(tarn_binder *binder, tarn_scope *outer, const tarn_ast_query *query,
                                      tarn_plan **out) {
    tarn_query *q = binder->q;
    tarn_cte *cte = binder->defining;
    *out = NULL;
    if (!cte || !cte->may_recurse || query->kind != TARN_AST_UNION || !is_body_of(query, cte)) return TARN_OK;

    tarn_plan_list anchors = {0}, steps = {0};
    tarn_plan *anchor = NULL, *step;
    for (size_t i = 0; i < query->inputs.count; i++) {
        tarn_plan *input;
        cte->own_references = 0;
        TRY(tarn_bind_subquery(binder, outer, query->inputs.items[i], &input));
        tarn_plan_list *part = cte->own_references ? &steps : &anchors;
        APPEND(q, *part, input);
        if (i > 0) continue;
        TRY(name_columns(q, cte, input));
        cte->round_id = tarn_query_new_column(q);
    }
    TRY(tarn_bind_union_all(q, anchors, query->position, &anchor));
    if (!steps.count) {
        cte->round_id = 0;
        *out = anchor;
        return TARN_OK;
    }
    if (!query->all)
        return tarn_query_fail(q, query->position, "UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE",
                               "a recursive CTE needs UNION ALL, not UNION");
    TRY(tarn_bind_union_all(q, steps, query->position, &step));
    return build_recursion(q, cte, anchor, step, out);
}
