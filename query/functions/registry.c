/* Finds functions by name, and turns a name with arguments into a resolved expression. */
#include <strings.h>

#include "functions/scalar/tables.h"

static const struct {
    const char *area;
    const tarn_function *functions;
} tables[] = {
    {"Comparisons and conditions", tarn_logic_functions},
    {"Arithmetic", tarn_arithmetic_functions},
    {"Conversions", tarn_cast_functions},
    {"Mathematics", tarn_math_functions},
    {"Mathematics", tarn_rounding_functions},
    {"Bits and bases", tarn_bit_functions},
    {"Text", tarn_string_functions},
    {"Text", tarn_string_search_functions},
    {"Text", tarn_letter_functions},
    {"Patterns", tarn_like_functions},
    {"Patterns", tarn_regex_functions},
    {"Formatting numbers", tarn_printf_functions},
    {"Formatting numbers", tarn_number_format_functions},
    {"Encodings and URLs", tarn_encoding_functions},
    {"Encodings and URLs", tarn_url_functions},
    {"Hashes", tarn_hash_functions},
    {"Dates and times", tarn_datetime_functions},
    {"Dates and times", tarn_datetime_making_functions},
    {"Dates and times", tarn_datetime_arithmetic_functions},
    {"Dates and times", tarn_datetime_pattern_functions},
    {"JSON and CSV", tarn_json_functions},
    {"JSON and CSV", tarn_text_parsing_functions},
    {"JSON and CSV", tarn_text_printing_functions},
    {"Structs and subscripts", tarn_access_functions},
    {"Arrays", tarn_array_functions},
    {"Arrays", tarn_array_search_functions},
    {"Arrays", tarn_sequence_functions},
    {"Maps", tarn_map_functions},
    {"Lambdas", tarn_lambda_functions},
    {"Random values", tarn_random_functions},
    {"The session", tarn_session_functions},
    {"Aggregates", tarn_aggregate_functions},
    {"Windows", tarn_window_functions},
    {"Generators", tarn_generator_functions},
};

static const tarn_function *find_entry(const char *name) {
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (const tarn_function *function = tables[table].functions; function->name; function++)
            if ((function->name[0] | 0x20) == (name[0] | 0x20) && strcasecmp(function->name, name) == 0)
                return function;
    return NULL;
}

const tarn_function *tarn_function_find(const char *name) {
    const tarn_function *function = find_entry(name);
    return function && !function->resolve ? find_entry(function->implementation) : function;
}

const tarn_function *tarn_function_in_area(size_t index, const char **area) {
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        *area = tables[table].area;
        for (const tarn_function *function = tables[table].functions; function->name; function++)
            if (index-- == 0) return function;
    }
    return NULL;
}

const tarn_function *tarn_function_at(size_t index) {
    const char *area;
    return tarn_function_in_area(index, &area);
}

tarn_expr *tarn_call_new(tarn_query *q, const tarn_function *function, tarn_expr *const *args, size_t count,
                         tarn_position position) {
    bool aggregates = function->kind == TARN_AGGREGATE || function->kind == TARN_WINDOW;
    tarn_expr *call = tarn_expr_new(q, aggregates ? TARN_EXPR_AGGREGATE : TARN_EXPR_CALL,
                                    tarn_type_of(TARN_NULL), args, count);
    if (!call) return NULL;
    call->position = position;
    call->call.function = function;
    return call;
}

tarn_status tarn_call_wrong_count(tarn_query *q, const tarn_expr *call) {
    const tarn_function *function = call->call.function;
    return tarn_query_fail(q, call->position, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
                           "`%s` does not take %zu argument%s; write %s", function->name, call->arg_count,
                           call->arg_count == 1 ? "" : "s",
                           function->usage ? function->usage : "it otherwise");
}

tarn_status tarn_call_resolve(tarn_query *q, tarn_expr **call) {
    const tarn_function *function = (*call)->call.function;
    size_t count = (*call)->arg_count;
    if (count < function->min_args || (function->max_args != TARN_ANY_COUNT && count > function->max_args))
        return tarn_call_wrong_count(q, *call);
    tarn_position position = (*call)->position;
    tarn_status status = function->resolve(q, call);
    if (status == TARN_INVALID) tarn_error_point_at(q->err, q->text, q->text_length, position);
    return status;
}

static tarn_status build_call(tarn_query *q, const tarn_function *function, tarn_expr *const *args,
                              size_t count, tarn_position position, tarn_expr **out) {
    tarn_expr *call;
    TRY_ALLOC(call = tarn_call_new(q, function, args, count, position), q->err);
    TRY(tarn_call_resolve(q, &call));
    *out = call;
    return TARN_OK;
}

tarn_status tarn_call_function(tarn_query *q, const char *name, tarn_expr *const *args, size_t count,
                               tarn_position position, tarn_expr **out) {
    const tarn_function *function = tarn_function_find(name);
    if (function) return build_call(q, function, args, count, position, out);

    tarn_suggestions suggestions = {.wanted = name};
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (function = tables[table].functions; function->name; function++)
            tarn_suggestions_offer(&suggestions, function->name);
    tarn_error_set(q->err, "UNRESOLVED_ROUTINE", "there is no function `%s`", name);
    tarn_suggestions_append(&suggestions, q->err);
    tarn_error_point_at(q->err, q->text, q->text_length, position);
    return TARN_INVALID;
}

tarn_status tarn_call_rewrite(tarn_query *q, tarn_expr **call, const char *name, tarn_expr *const *args,
                              size_t count) {
    return tarn_call_function(q, name, args, count, (*call)->position, call);
}

tarn_status tarn_call_replace(tarn_query *q, tarn_expr **call, const tarn_function *function,
                              tarn_expr *const *args, size_t count) {
    return build_call(q, function, args, count, (*call)->position, call);
}
