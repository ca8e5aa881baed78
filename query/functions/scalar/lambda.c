/* The types and the table of the functions that take a lambda. */
#include "functions/scalar/collection.h"

static const tarn_type *part_type(const tarn_expr *collection, uint32_t part) {
    return part < collection->type->field_count ? collection->type->fields[part].type
                                                : tarn_type_of(TARN_NULL);
}

/* The overload's `parameters` say what the function takes: a letter for each argument, `a` for an array, `m`
 * for a map, `v` for any value and `L` for a lambda; then the lambda's parameters. Those are a digit for the
 * elements or values of that argument, `k` for the keys, `s` for the starting value, and `i` for an optional
 * index. */
static const char *shape_of(const tarn_expr *call) {
    return ((const tarn_overload *)call->call.function->implementation)->parameters;
}

static tarn_status check_argument(tarn_query *q, const tarn_expr *call, size_t index) {
    char wanted = shape_of(call)[index];
    const tarn_expr *arg = call->args[index];
    if ((wanted == 'L') != (arg->kind == TARN_EXPR_LAMBDA))
        return tarn_query_fail(q, call->position, "INVALID_LAMBDA_FUNCTION_CALL",
                               "argument %zu of `%s` must%s be a lambda", index + 1,
                               call->call.function->name, wanted == 'L' ? "" : " not");
    if (wanted == 'L' || wanted == 'v' || arg->type->id == TARN_NULL ||
        arg->type->id == (wanted == 'a' ? TARN_ARRAY : TARN_MAP))
        return TARN_OK;
    return tarn_arg_mismatch(q, call, index, wanted == 'a' ? "an array" : "a map");
}

static tarn_status key_type(tarn_query *q, const tarn_expr *call, const tarn_type **out) {
    *out = part_type(call->args[0], 0);
    if (shape_of(call)[1] == 'm') TRY(tarn_common_type(q, *out, part_type(call->args[1], 0), out));
    if (*out) return TARN_OK;
    return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.MAP_ZIP_WITH_DIFF_TYPES",
                           "the keys of the two maps have no common type");
}

static tarn_status lambda_types(tarn_query *q, const tarn_expr *call, size_t index, size_t count,
                                const tarn_type **out) {
    const char *shape = shape_of(call), *parameters = strchr(shape, ' ') + 1;
    if (index >= strcspn(shape, " ") || shape[index] != 'L')
        return tarn_query_fail(q, call->position, "INVALID_LAMBDA_FUNCTION_CALL",
                               "argument %zu of `%s` must not be a lambda", index + 1,
                               call->call.function->name);
    for (size_t i = 0; i < index; i++) TRY(check_argument(q, call, i));
    size_t most = shape[index - 1] == 'L' ? 1 : strlen(parameters);
    if (count != most && !(count + 1 == most && parameters[count] == 'i'))
        return tarn_query_fail(q, call->position, "INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
                               "this lambda of `%s` takes %zu parameters, not %zu", call->call.function->name,
                               most, count);
    for (size_t i = 0; i < count; i++) {
        switch (parameters[i]) {
        case 'i': out[i] = tarn_type_of(TARN_INT); break;
        case 's': out[i] = call->args[1]->type; break;
        case 'k': TRY(key_type(q, call, &out[i])); break;
        default: out[i] = part_type(call->args[parameters[i] - '0'], shape[0] == 'm'); break;
        }
    }
    return TARN_OK;
}

static tarn_status check_arguments(tarn_query *q, tarn_expr *call) {
    for (size_t i = 0; i < call->arg_count; i++) {
        char wanted = shape_of(call)[i];
        TRY(check_argument(q, call, i));
        if (wanted == 'a' || wanted == 'm') TRY(tarn_arg_expect(q, call, i, wanted == 'a' ? "array" : "map"));
    }
    return TARN_OK;
}

static const tarn_type *body_type(const tarn_expr *lambda) {
    return lambda->args[lambda->arg_count - 1]->type;
}

static const tarn_type *last_body_type(const tarn_expr *call) {
    return body_type(call->args[call->arg_count - 1]);
}

/* Checks that the lambda at `index` gives `type`, or NULL. */
static tarn_status expect_body(tarn_query *q, tarn_expr *call, size_t index, const tarn_type *type) {
    const tarn_type *given = body_type(call->args[index]);
    if (given->id != TARN_NULL && !(given->id == type->id && tarn_cast_is_lossless(given, type)))
        return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                               "the lambda of `%s` must give %s, not %s", call->call.function->name,
                               tarn_type_name(type).text, tarn_type_name(given).text);
    tarn_expr *lambda = call->args[index];
    TRY_ALLOC(lambda = call->args[index] =
                  tarn_expr_new(q, TARN_EXPR_LAMBDA, type, lambda->args, lambda->arg_count),
              q->err);
    return tarn_cast(q, &lambda->args[lambda->arg_count - 1], type, TARN_CAST_ANSI);
}

static tarn_status resolve_to_array(tarn_query *q, tarn_expr **call) {
    TRY(check_arguments(q, *call));
    return tarn_choose_array(q, *call, last_body_type(*call));
}

static tarn_status resolve_new_keys(tarn_query *q, tarn_expr **call) {
    TRY(check_arguments(q, *call));
    return tarn_choose_map(q, *call, last_body_type(*call), part_type((*call)->args[0], 1));
}

static tarn_status resolve_new_values(tarn_query *q, tarn_expr **call) {
    const tarn_type *key, *map;
    TRY(check_arguments(q, *call));
    TRY(key_type(q, *call, &key));
    for (size_t i = 0; i + 1 < (*call)->arg_count; i++) {
        TRY_ALLOC(map = tarn_type_map(&q->arena, key, part_type((*call)->args[i], 1)), q->err);
        TRY(tarn_arg_cast(q, *call, i, map));
    }
    return tarn_choose_map(q, *call, key, last_body_type(*call));
}

static tarn_status resolve_filter(tarn_query *q, tarn_expr **call) {
    TRY(check_arguments(q, *call));
    tarn_call_choose(q, *call, 0, (*call)->args[0]->type);
    return expect_body(q, *call, 1, tarn_type_of(TARN_BOOLEAN));
}

static tarn_status resolve_quantifier(tarn_query *q, tarn_expr **call) {
    TRY(resolve_filter(q, call));
    (*call)->type = tarn_type_of(TARN_BOOLEAN);
    return TARN_OK;
}

static tarn_status resolve_aggregate(tarn_query *q, tarn_expr **call) {
    TRY(check_arguments(q, *call));
    TRY(expect_body(q, *call, 2, (*call)->args[1]->type));
    tarn_call_choose(q, *call, 0, last_body_type(*call));
    return TARN_OK;
}

static tarn_status resolve_sort(tarn_query *q, tarn_expr **call) {
    if ((*call)->arg_count == 1) return tarn_call_replace(q, call, &tarn_sort_nulls_last, (*call)->args, 1);
    TRY(check_arguments(q, *call));
    tarn_call_choose(q, *call, 0, (*call)->args[0]->type);
    return expect_body(q, *call, 1, tarn_type_of(TARN_INT));
}

#define WITH_LAMBDA(name_, min, max, flags_, resolve_, shape, kernel, option_, usage_, summary_) \
    { \
        .name = name_, .min_args = min, .max_args = max, .flags = flags_, .usage = usage_, \
        .summary = summary_, .resolve = resolve_, .lambda_types = lambda_types, \
        .implementation = (const tarn_overload[]) { \
            {shape, .kernels = {kernel}, .option = option_}, { \
                0 \
            } \
        } \
    }

const tarn_function tarn_lambda_functions[] = {
    WITH_LAMBDA("transform", 2, 2, TARN_PURE, resolve_to_array, "aL 0i", tarn_transform_elements, 0,
                "transform(array, (x[, index]) -> value)", "The lambda's value for each element."),
    WITH_LAMBDA("transform_keys", 2, 2, TARN_STRICT, resolve_new_keys, "mL k0", tarn_transform_elements, 0,
                "transform_keys(map, (key, value) -> key)", "The map with new keys."),
    WITH_LAMBDA("transform_values", 2, 2, TARN_PURE, resolve_new_values, "mL k0", tarn_transform_elements, 1,
                "transform_values(map, (key, value) -> value)", "The map with new values."),
    WITH_LAMBDA("filter", 2, 2, TARN_PURE, resolve_filter, "aL 0i", tarn_filter_elements, 0,
                "filter(array, (x[, index]) -> test)", "The elements that pass the test."),
    WITH_LAMBDA("map_filter", 2, 2, TARN_PURE, resolve_filter, "mL k0", tarn_filter_elements, 0,
                "map_filter(map, (key, value) -> test)", "The entries that pass the test."),
    WITH_LAMBDA("exists", 2, 2, TARN_PURE, resolve_quantifier, "aL 0", tarn_quantify_elements, true,
                "exists(array, x -> test)", "Whether any element passes the test."),
    WITH_LAMBDA("forall", 2, 2, TARN_PURE, resolve_quantifier, "aL 0", tarn_quantify_elements, false,
                "forall(array, x -> test)", "Whether every element passes the test."),
    WITH_LAMBDA("aggregate", 3, 4, TARN_FUNCTION_INFALLIBLE, resolve_aggregate, "avLL s0", tarn_fold_elements,
                0, "aggregate(array, start, (total, x) -> total[, total -> result])",
                "Folds the elements into one value."),
    TARN_ALIAS("reduce", "aggregate"),
    WITH_LAMBDA("zip_with", 3, 3, TARN_PURE, resolve_to_array, "aaL 01", tarn_zip_elements, 0,
                "zip_with(a, b, (x, y) -> value)",
                "Combines two arrays position by position; NULLs pad the shorter."),
    WITH_LAMBDA("map_zip_with", 3, 3, TARN_PURE, resolve_new_values, "mmL k01", tarn_zip_entries, 0,
                "map_zip_with(a, b, (key, x, y) -> value)", "Combines two maps key by key."),
    WITH_LAMBDA("array_sort", 1, 2, TARN_STRICT, resolve_sort, "aL 00", tarn_sort_elements, 0,
                "array_sort(array[, (a, b) -> order])",
                "The sorted elements, NULLs last; or by a lambda that is negative when `a` comes first."),
    {0},
};
