/* The items of a FROM clause, but for joins and pivots. */
#include "bind/bind.h"
#include "bind/binder.h"
#include "session/names.h"

#define MAX_VIEW_DEPTH 100

/* Makes `plan` the source, under the item's aliases or else under `database` and `name`. */
static tarn_status name_source(tarn_binder *binder, const tarn_ast_from *from, tarn_plan *plan,
                               const char *database, const char *name, tarn_source *out) {
    tarn_query *q = binder->q;
    const tarn_ast_names *aliases = &from->column_aliases;
    if (aliases->count && aliases->count != plan->columns.count)
        return tarn_query_fail(q, from->position, "ASSIGNMENT_ARITY_MISMATCH",
                               "`%s` names %zu columns, but there are %zu",
                               from->alias ? from->alias : "the alias", aliases->count, plan->columns.count);
    out->plan = plan;
    for (size_t i = 0; i < plan->columns.count; i++) {
        tarn_source_column column = {plan->columns.items[i], from->alias ? NULL : database,
                                     from->alias ? from->alias : name};
        if (aliases->count) tarn_column_rename(&column.column, aliases->items[i]);
        TRY(tarn_source_add(q, out, column));
    }
    tarn_apply_join_hints(binder, from->alias ? from->alias : name, plan);
    return TARN_OK;
}

static tarn_status bind_view(tarn_binder *binder, const tarn_named *view, tarn_position position,
                             tarn_plan **out) {
    tarn_query *q = binder->q;
    if (binder->view_depth >= MAX_VIEW_DEPTH)
        return tarn_query_fail(q, position, "VIEW_EXCEED_MAX_NESTED_DEPTH",
                               "views are nested more than %d deep, or one reads itself", MAX_VIEW_DEPTH);
    tarn_binder inner = {.q = q,
                         .database = view->view_database,
                         .view_depth = binder->view_depth + 1,
                         .view_height = binder->view_height + view->view->depth,
                         .work = binder->work};
    if (inner.view_height > TARN_MAX_STACKED_DEPTH)
        return tarn_query_fail(q, position, "STATEMENT_TOO_COMPLEX",
                               "with its views written out, the statement is more than %d levels deep",
                               TARN_MAX_STACKED_DEPTH);
    TRY(tarn_bind_subquery(&inner, NULL, view->view, out));
    binder->work = inner.work;
    binder->has_subqueries |= inner.has_subqueries;

    const tarn_ast_names *names = &view->view_columns;
    if (!names->count) return TARN_OK;
    if (names->count != (*out)->columns.count)
        return tarn_query_fail(q, position, "INCOMPATIBLE_VIEW_SCHEMA_CHANGE",
                               "the view has %zu columns, but its query now gives %zu; create it again",
                               names->count, (*out)->columns.count);
    TRY(tarn_build_project(q, out, NULL));
    for (size_t i = 0; i < names->count; i++) tarn_column_rename(&(*out)->columns.items[i], names->items[i]);
    return TARN_OK;
}

static tarn_status bind_table(tarn_binder *binder, const tarn_ast_from *from, tarn_source *out) {
    tarn_query *q = binder->q;
    const tarn_ast_table *table = &from->table;
    tarn_plan *plan = NULL;
    if (table->parts.count == 1)
        TRY(tarn_bind_cte_reference(binder, table->parts.items[0], table->position, &plan));
    if (plan && (table->version || table->timestamp))
        return tarn_query_fail(q, table->position, "UNSUPPORTED_FEATURE.TIME_TRAVEL",
                               "a CTE has no versions");
    if (plan) return name_source(binder, from, plan, NULL, table->parts.items[0], out);

    tarn_named named = {0};
    TRY(tarn_resolve_table(q, table, binder->database, &named));
    if (named.view)
        TRY(bind_view(binder, &named, table->position, &plan));
    else
        TRY_ALLOC(plan = tarn_plan_scan(q, named.relation), q->err);
    return name_source(binder, from, plan, named.database, named.name, out);
}

static tarn_status bind_range(tarn_query *q, const tarn_ast_expr *call, tarn_plan **out) {
    size_t count = call->args.count;
    if (count < 1 || count > 4)
        return tarn_query_fail(q, call->position, "WRONG_NUM_ARGS",
                               "use range([start, ]end[, step[, partitions]])");
    int64_t values[4] = {0, 0, 1, 0};
    for (size_t i = 0; i < count; i++) {
        tarn_ast_expr *arg = call->args.items[i];
        tarn_ast_expr cast = {.kind = TARN_AST_CAST,
                              .position = arg->position,
                              .args = {&arg, 1},
                              .type = tarn_type_of(TARN_BIGINT)};
        tarn_expr *value;
        TRY(tarn_bind_constant(q, &cast, &value));
        if (tarn_expr_is_null_constant(value))
            return tarn_query_fail(q, arg->position, "UNEXPECTED_INPUT_TYPE", "range does not take null");
        values[count == 1 ? 1 : i] = (int64_t)tarn_vector_get(value->constant, 0).integer;
    }
    if (values[2] == 0)
        return tarn_query_fail(q, call->position, "FAILED_FUNCTION_CALL", "the step of range cannot be 0");
    TRY_ALLOC(*out = tarn_plan_new(q, TARN_PLAN_RANGE, NULL, 0), q->err);
    (*out)->range.start = values[0];
    (*out)->range.end = values[1];
    (*out)->range.step = values[2];
    APPEND(q, (*out)->columns, tarn_new_column(q, tarn_type_of(TARN_BIGINT), "id"));
    return TARN_OK;
}

static tarn_status bind_function(tarn_binder *binder, tarn_scope *outer, const tarn_ast_expr *call,
                                 tarn_plan **out) {
    tarn_query *q = binder->q;
    if (strcmp(call->name, "range") == 0) return bind_range(q, call, out);
    if (tarn_is_generator_call(call)) {
        tarn_scope scope = {.binder = binder, .outer = outer, .source = &(tarn_source){0}};
        tarn_generator_call generator;
        TRY(tarn_bind_generator(&scope, call, &(tarn_ast_names){0}, &generator));
        *out = tarn_build_one_row(q);
        return tarn_build_generate(q, out, &generator);
    }
    TRY(tarn_resolve_table_function(q, call, out));
    if (*out) return TARN_OK;
    return tarn_query_fail(q, call->position, "UNRESOLVABLE_TABLE_VALUED_FUNCTION",
                           "`%s` gives no table; range, read_files, table_changes and generators do",
                           call->name);
}

static tarn_status bind_lateral_view(tarn_scope *scope, const tarn_ast_from *from) {
    tarn_query *q = scope->binder->q;
    tarn_generator_call generator;
    TRY(tarn_bind_generator(scope, from->function, &from->column_aliases, &generator));
    generator.outer |= from->outer;
    TRY(tarn_build_generate(q, &scope->source->plan, &generator));
    return tarn_source_add_all(q, scope->source, &generator.made, NULL, from->alias);
}

static tarn_status bind_sample(tarn_binder *binder, const tarn_ast_from *from, tarn_plan **plan) {
    tarn_query *q = binder->q;
    if (from->sample.rows) {
        TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_LIMIT, *plan), q->err);
        return tarn_bind_count(binder, from->sample.rows, "INVALID_LIMIT_LIKE_EXPRESSION",
                               "the number of rows", &(*plan)->limit.count);
    }
    tarn_expr *seed = tarn_expr_integer(q, TARN_BIGINT, from->sample.seed), *draw;
    TRY_ALLOC(seed, q->err);
    TRY(tarn_call_function(q, "rand", &seed, from->sample.has_seed, from->position, &draw));
    tarn_expr *fraction = tarn_expr_value(q, draw->type, &(tarn_value){.real = from->sample.fraction});
    return tarn_build_filter(q, plan, tarn_expr_compare(q, TARN_LT, draw, fraction));
}

/* The kinds that change the item to their left. */
static tarn_status bind_suffix(tarn_binder *binder, tarn_scope *outer, const tarn_ast_from *from,
                               tarn_source *out) {
    TRY(tarn_bind_source(binder, outer, from->left, out));
    tarn_scope scope = {.binder = binder, .outer = outer, .source = out};
    if (from->kind == TARN_AST_FROM_LATERAL_VIEW) return bind_lateral_view(&scope, from);
    if (from->kind == TARN_AST_FROM_SAMPLE) return bind_sample(binder, from, &out->plan);
    tarn_plan *plan;
    TRY(from->kind == TARN_AST_FROM_PIVOT ? tarn_bind_pivot(&scope, from, &plan)
                                          : tarn_bind_unpivot(&scope, from, &plan));
    /* The columns that pass through keep their table's name, unless the result has an alias. */
    tarn_source input = *out;
    *out = (tarn_source){0};
    TRY(name_source(binder, from, plan, NULL, NULL, out));
    for (size_t i = 0; !from->alias && i < out->columns.count; i++) {
        const tarn_source_column *kept = tarn_source_named(&input, out->columns.items[i].column.name);
        if (kept) out->columns.items[i].table = kept->table;
    }
    return TARN_OK;
}

tarn_status tarn_bind_source(tarn_binder *binder, tarn_scope *outer, const tarn_ast_from *from,
                             tarn_source *out) {
    tarn_plan *plan;
    switch (from->kind) {
    case TARN_AST_FROM_TABLE: return bind_table(binder, from, out);
    case TARN_AST_FROM_JOIN: return tarn_bind_join(binder, outer, from, out);
    case TARN_AST_FROM_QUERY: TRY(tarn_bind_subquery(binder, outer, from->query, &plan)); break;
    case TARN_AST_FROM_FUNCTION: TRY(bind_function(binder, outer, from->function, &plan)); break;
    default: return bind_suffix(binder, outer, from, out);
    }
    return name_source(binder, from, plan, NULL, NULL, out);
}
