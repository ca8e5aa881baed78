/* Calls of functions and operators, with their lambdas. */
#include <fnmatch.h>
#include <strings.h>

#include "bind/select.h"
#include "functions/aggregate/within_group.h"

#define MAX_LAMBDA_PARAMETERS 3
#define LARGE_ARGUMENTS 8 /* nodes */

/* Spark's functions that Tarn lacks. Their callers should not be told that they mistyped. */
static bool is_unsupported(const char *name) {
    static const char *const patterns[] = {
        "*aes_??crypt",
        "approx_top_k*",
        "bitmap_*",
        "collat*",
        "count_min_sketch",
        "histogram_numeric",
        "hll_*",
        "input_file_block_*",
        "java_method",
        "kll_*",
        "*parse_json",
        "*reflect",
        "sentences",
        "st_*",
        "theta_*",
        "time_diff",
        "time_trunc",
        "*variant*",
        "window_time",
        "xpath*",
        "*_avro",
        "*_protobuf",
        "*_xml",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0) return true;
    return false;
}

tarn_status tarn_bind_find_function(tarn_query *q, const tarn_ast_expr *call, const tarn_function **out) {
    *out = tarn_function_find(call->name);
    if (*out) return TARN_OK;
    if (is_unsupported(call->name))
        return tarn_query_fail(q, call->position, "UNSUPPORTED_FEATURE", "the function `%s` is not supported",
                               call->name);
    tarn_suggestions nearest = {.wanted = call->name};
    const tarn_function *function;
    for (size_t i = 0; (function = tarn_function_at(i)); i++)
        tarn_suggestions_offer(&nearest, function->name);
    tarn_error_set(q->err, "UNRESOLVED_ROUTINE", "there is no function named `%s`", call->name);
    tarn_suggestions_append(&nearest, q->err);
    tarn_error_point_at(q->err, q->text, q->text_length, call->position);
    return TARN_INVALID;
}

static tarn_status bind_lambda(tarn_scope *scope, const tarn_ast_expr *syntax, tarn_expr *call,
                               size_t index) {
    tarn_query *q = scope->binder->q;
    size_t count = syntax->names.count;
    if (count > MAX_LAMBDA_PARAMETERS)
        return tarn_query_fail(q, syntax->position, "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
                               "no lambda takes %zu parameters", count);
    const tarn_type *types[MAX_LAMBDA_PARAMETERS];
    tarn_status status = call->call.function->lambda_types(q, call, index, count, types);
    if (status == TARN_INVALID) tarn_error_point_at(q->err, q->text, q->text_length, syntax->position);
    TRY(status);

    tarn_lambda_scope lambda = {.outer = scope->lambda};
    for (size_t i = 0; i < count; i++) {
        const char *name = syntax->names.items[i];
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcasecmp(name, syntax->names.items[earlier]) == 0)
                return tarn_query_fail(q, syntax->position,
                                       "INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES",
                                       "the lambda has two parameters named `%s`", name);
        APPEND(q, lambda.parameters, tarn_new_column(q, types[i], name));
    }
    tarn_scope inner = *scope;
    inner.lambda = &lambda;
    tarn_expr *body;
    TRY(tarn_bind_value(&inner, syntax->args.items[0], &body));

    tarn_expr_list parts = {0};
    TRY(tarn_columns_references(q, &lambda.parameters, &parts));
    APPEND(q, parts, body);
    call->args[index] = tarn_expr_new(q, TARN_EXPR_LAMBDA, body->type, parts.items, parts.count);
    TRY_ALLOC(call->args[index], q->err);
    call->args[index]->position = syntax->position;
    return TARN_OK;
}

static tarn_status bind_higher_order(tarn_scope *scope, const tarn_ast_expr *syntax,
                                     const tarn_function *function, tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    const tarn_ast_exprs *args = &syntax->args;
    tarn_expr *call = tarn_call_new(q, function, NULL, args->count, syntax->position);
    TRY_ALLOC(call, q->err);
    if (args->count < function->min_args || args->count > function->max_args)
        return tarn_query_fail(q, syntax->position, "WRONG_NUM_ARGS", "wrong number of arguments; use %s",
                               function->usage);
    for (size_t i = 0; i < args->count; i++)
        if (i == 0 || args->items[i]->kind != TARN_AST_LAMBDA)
            TRY(tarn_bind_value(scope, args->items[i], &call->args[i]));
    for (size_t i = 1; i < args->count; i++)
        if (args->items[i]->kind == TARN_AST_LAMBDA) TRY(bind_lambda(scope, args->items[i], call, i));
    *out = call;
    return tarn_call_resolve(q, out);
}

static const char *field_name(const tarn_ast_expr *syntax) {
    if (syntax->kind == TARN_AST_NAME || syntax->kind == TARN_AST_ALIAS)
        return syntax->names.items[syntax->names.count - 1];
    return syntax->kind == TARN_AST_FIELD ? syntax->name : NULL;
}

static tarn_status bind_arguments(tarn_scope *scope, const tarn_ast_expr *call, tarn_named_exprs *out) {
    tarn_binder *binder = scope->binder;
    size_t first_work = 0;
    for (size_t i = 0; i < call->args.count; i++) {
        const tarn_ast_expr *syntax = call->args.items[i];
        if (syntax->kind == TARN_AST_STAR) {
            TRY(tarn_bind_star(scope, syntax, out));
            continue;
        }
        size_t work_before = binder->work;
        tarn_expr *arg = scope->operand.expr;
        if (syntax == scope->operand.syntax)
            TRY(tarn_bind_add_work(binder, scope->operand.work, syntax->position));
        else
            TRY(tarn_bind_value(scope, syntax, &arg));
        if (i == 0) first_work = binder->work - work_before;
        APPEND(binder->q, *out, (tarn_named_expr){arg, field_name(syntax)});
    }
    if (call->call.is_operator && first_work) {
        scope->operand.syntax = call->args.items[0];
        scope->operand.expr = out->items[0].expr;
        scope->operand.work = first_work;
    }
    return TARN_OK;
}

/* How often `arg` stands in what a call was resolved to. */
static size_t count_uses(const tarn_expr *expr, const tarn_expr *arg, const tarn_named_exprs *args) {
    for (size_t i = 0; expr->arg_count && i < args->count; i++)
        if (expr == args->items[i].expr) return expr == arg;
    size_t uses = 0;
    for (size_t i = 0; i < expr->arg_count; i++) uses += count_uses(expr->args[i], arg, args);
    return uses;
}

static bool count_node(const tarn_expr *expr UNUSED, void *count) {
    ++*(size_t *)count;
    return false;
}

/* Resolving may repeat an argument, as nullif does, and nested calls then multiply its size. Of many
 * arguments it repeats only the first, as decode does. */
static tarn_status resolve(tarn_binder *binder, const tarn_named_exprs *args, size_t work, tarn_expr **call) {
    tarn_position position = (*call)->position;
    TRY(tarn_call_resolve(binder->q, call));
    for (size_t i = 0; work >= LARGE_ARGUMENTS && i < (args->count > 4 ? 1 : args->count); i++) {
        const tarn_expr *arg = args->items[i].expr;
        size_t size = 0, uses = arg->arg_count ? count_uses(*call, arg, args) : 1;
        if (uses < 2) continue;
        tarn_expr_any(arg, count_node, &size);
        TRY(tarn_bind_add_work(binder, (uses - 1) * size, position));
    }
    return TARN_OK;
}

tarn_status tarn_bind_struct(tarn_query *q, const tarn_named_exprs *fields, tarn_position position,
                             tarn_expr **out) {
    tarn_expr_list args = {0};
    for (size_t i = 0; i < fields->count; i++) {
        const char *name = fields->items[i].name;
        if (!name) TRY_ALLOC(name = tarn_arena_printf(&q->arena, "col%zu", i + 1), q->err);
        tarn_expr *label = tarn_expr_string(q, name, strlen(name));
        TRY_ALLOC(label, q->err);
        APPEND(q, args, label);
        APPEND(q, args, fields->items[i].expr);
    }
    return tarn_call_function(q, "named_struct", args.items, args.count, position, out);
}

static bool is_count_star(const tarn_ast_expr *call) {
    if (strcmp(call->name, "count") != 0 || call->call.distinct || call->args.count != 1) return false;
    const tarn_ast_expr *arg = call->args.items[0];
    return arg->kind == TARN_AST_STAR && !arg->names.count && !arg->args.count;
}

tarn_status tarn_bind_plain_call(tarn_scope *scope, const tarn_ast_expr *call, const tarn_function *function,
                                 tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    if (function->lambda_types) return bind_higher_order(scope, call, function, out);
    tarn_named_exprs args = {0};
    size_t work_before = scope->binder->work;
    if (!is_count_star(call)) TRY(bind_arguments(scope, call, &args));
    if (strcmp(call->name, "struct") == 0) return tarn_bind_struct(q, &args, call->position, out);

    TRY_ALLOC(*out = tarn_call_new(q, function, NULL, args.count, call->position), q->err);
    for (size_t i = 0; i < args.count; i++) (*out)->args[i] = args.items[i].expr;
    (*out)->call.distinct = call->call.distinct;
    (*out)->call.ignore_nulls = call->call.ignore_nulls;
    if (!call->call.within_group.count)
        return resolve(scope->binder, &args, scope->binder->work - work_before, out);
    tarn_sort_keys keys = {0};
    for (size_t i = 0; i < call->call.within_group.count; i++) {
        const tarn_ast_order *order = &call->call.within_group.items[i];
        tarn_expr *key;
        TRY(tarn_bind_value(scope, order->expr, &key));
        TRY(tarn_bind_sort_key(q, order, key, &keys));
    }
    return tarn_call_within_group(q, out, keys.items, keys.count);
}

static tarn_status check_modifiers(tarn_query *q, const tarn_ast_expr *call, const tarn_function *function) {
    bool is_aggregate = function->kind == TARN_AGGREGATE;
    const char *refused = NULL;
    if (call->call.distinct && !is_aggregate) refused = "DISTINCT";
    if (call->call.filter && !is_aggregate) refused = "FILTER";
    if (call->call.within_group.count && !is_aggregate) refused = "WITHIN GROUP";
    if (call->call.ignore_nulls && !is_aggregate && function->kind != TARN_WINDOW) refused = "IGNORE NULLS";
    if (!refused) return TARN_OK;
    return tarn_query_fail(q, call->position, "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
                           "%s does not take %s", call->name, refused);
}

tarn_status tarn_bind_call(tarn_scope *scope, const tarn_ast_expr *call, tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    if (strcmp(call->name, "grouping") == 0 || strcmp(call->name, "grouping_id") == 0)
        return tarn_bind_grouping_call(scope, call, out);
    if (strcmp(call->name, "input_file_name") == 0 && !call->args.count)
        return tarn_bind_file_name(scope, call->position, out);
    if (tarn_is_time_window(call)) return tarn_bind_time_window(scope, call, out);
    if (tarn_is_generator_call(call))
        return tarn_query_fail(q, call->position,
                               scope->clause == TARN_IN_SELECT ? "UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS"
                                                               : "UNSUPPORTED_GENERATOR.OUTSIDE_SELECT",
                               "%s gives rows, so it must stand alone in a select list or in FROM",
                               call->name);
    const tarn_function *function;
    TRY(tarn_bind_find_function(q, call, &function));
    TRY(check_modifiers(q, call, function));
    if (call->call.over) return tarn_bind_window(scope, call, function, out);
    if (function->kind == TARN_AGGREGATE) return tarn_bind_aggregate(scope, call, function, out);
    if (function->kind == TARN_WINDOW)
        return tarn_query_fail(q, call->position, "WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE",
                               "%s needs an OVER clause", call->name);
    return tarn_bind_plain_call(scope, call, function, out);
}
