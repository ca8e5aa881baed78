/* Fits arguments to parameters, and chooses among overloads. */
#include <limits.h>
#include <stdlib.h>

#include "functions/program.h"
#include "functions/scalar.h"
#include "plan/column_set.h"

/* A call's variant holds the overload's index, whether it is lenient, and above those its option. */
enum { VARIANT_INDEX = 0xff, VARIANT_LENIENT = 0x100, VARIANT_OPTION_UNIT = 0x10000 };

typedef struct {
    const char *kind;
    size_t length;
    const char *default_value;
    bool optional, repeats;
} parameter;

static bool is_kind(const parameter *p, const char *name) {
    return name[0] == p->kind[0] && strncmp(name, p->kind, p->length) == 0 && !name[p->length];
}

/* Reads one parameter of a list and moves past it, unless it repeats. */
static bool next_parameter(const char **list, parameter *out) {
    const char *at = *list;
    if (!*at) return false;
    *out = (parameter){.kind = at, .length = strcspn(at, ",=?.")};
    at += out->length;
    out->repeats = *at == '.';
    out->optional = *at && *at != ',';
    if (*at == '=') out->default_value = ++at;
    if (out->default_value && *at == '\'') at = strchr(at + 1, '\'');
    at += strcspn(at, ",");
    if (!out->repeats) *list = at + strspn(at, ", ");
    return true;
}

static const tarn_type *named_type(const parameter *p) {
    static const char *const names[] = {
        [TARN_NULL] = "void",         [TARN_BOOLEAN] = "boolean",
        [TARN_TINYINT] = "tinyint",   [TARN_SMALLINT] = "smallint",
        [TARN_INT] = "int",           [TARN_BIGINT] = "bigint",
        [TARN_FLOAT] = "float",       [TARN_DOUBLE] = "double",
        [TARN_STRING] = "string",     [TARN_BINARY] = "binary",
        [TARN_DATE] = "date",         [TARN_TIMESTAMP] = "timestamp",
        [TARN_TIME] = "time",         [TARN_TIMESTAMP_NTZ] = "timestamp_ntz",
        [TARN_DAY_TIME] = "day_time", [TARN_YEAR_MONTH] = "year_month",
        [TARN_INTERVAL] = "interval",
    };
    for (size_t id = 0; id < COUNT_OF(names); id++)
        if (names[id] && is_kind(p, names[id])) return tarn_type_of((tarn_type_id)id);
    return NULL;
}

static const tarn_type *array_of_strings(tarn_query *q) {
    return tarn_type_array(&q->arena, tarn_type_of(TARN_STRING));
}

bool tarn_type_contains(const tarn_type *type, tarn_type_id id) {
    for (uint32_t i = 0; i < type->field_count; i++)
        if (tarn_type_contains(type->fields[i].type, id)) return true;
    return type->id == id;
}

bool tarn_type_is_orderable(const tarn_type *type) {
    return !tarn_type_contains(type, TARN_MAP) && !tarn_type_contains(type, TARN_INTERVAL);
}

/* The member of a family that `type` would become; NULL if none. */
static const tarn_type *family_member(const parameter *p, const tarn_type *type) {
    static const tarn_type void_type = {.id = TARN_NULL};
    static const tarn_field voids[] = {{"element", &void_type}, {"key", &void_type}, {"value", &void_type}};
    static const tarn_type void_array = {.id = TARN_ARRAY, .field_count = 1, .fields = voids};
    static const tarn_type void_map = {.id = TARN_MAP, .field_count = 2, .fields = voids + 1};
    bool is_null = type->id == TARN_NULL;

    if (is_kind(p, "any")) return type;
    if (is_kind(p, "orderable")) return tarn_type_is_orderable(type) ? type : NULL;
    if (is_kind(p, "numeric")) return tarn_type_is_numeric(type) ? type : tarn_type_of(TARN_DOUBLE);
    if (is_kind(p, "integral")) {
        if (tarn_type_is_numeric(type)) return tarn_type_is_integer(type) ? type : NULL;
        return tarn_type_of(is_null ? TARN_INT : TARN_BIGINT);
    }
    if (is_kind(p, "decimal")) return tarn_decimal_holding(type);
    if (is_kind(p, "any_timestamp"))
        return tarn_type_of(tarn_type_is_timestamp(type) ? type->id : TARN_TIMESTAMP);
    if (is_kind(p, "array")) return type->id == TARN_ARRAY ? type : is_null ? &void_array : NULL;
    if (is_kind(p, "map")) return type->id == TARN_MAP ? type : is_null ? &void_map : NULL;
    assert(is_kind(p, "struct"));
    return type->id == TARN_STRUCT ? type : NULL;
}

/* The type that an argument of `type` takes for the parameter; `*out` is NULL if it does not fit. */
static tarn_status fit(tarn_query *q, const parameter *p, const tarn_type *type, const tarn_type **out) {
    const tarn_type *target = named_type(p);
    if (target && target->id == type->id && !type->nanos) target = type;
    if (is_kind(p, "array<string>")) TRY_ALLOC(target = array_of_strings(q), q->err);
    if (!target) target = family_member(p, type);
    *out = target && tarn_cast_is_implicit(type, target) ? target : NULL;
    return TARN_OK;
}

static int cast_cost(const tarn_type *from, const tarn_type *to) {
    if (from == to) return 0;
    if (from->id == TARN_NULL || from->id == to->id) return 1;
    if (to->id == TARN_STRING) return 40;
    if (from->id == TARN_STRING) return to->id == TARN_DOUBLE ? 20 : 21;
    if (to->id == TARN_DECIMAL) return 12;
    if (to->id == TARN_DOUBLE) return 10;
    if (tarn_cast_is_lossless(from, to)) return 2 + abs((int)to->id - (int)from->id);
    return tarn_type_is_timestamp(to) ? 8 : 30;
}

static tarn_status mismatch(tarn_query *q, const tarn_expr *call, size_t index, const char *wanted,
                            size_t length) {
    return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
                           "argument %zu of `%s` must be %.*s, not %s", index + 1, call->call.function->name,
                           (int)length, wanted, tarn_type_name(call->args[index]->type).text);
}

tarn_status tarn_arg_mismatch(tarn_query *q, const tarn_expr *call, size_t index, const char *wanted) {
    return mismatch(q, call, index, wanted, strlen(wanted));
}

tarn_status tarn_arg_cast(tarn_query *q, tarn_expr *call, size_t index, const tarn_type *type) {
    if (!tarn_cast_is_implicit(call->args[index]->type, type))
        return tarn_arg_mismatch(q, call, index, tarn_type_name(type).text);
    return tarn_cast(q, &call->args[index], type, tarn_default_cast_mode(q));
}

static tarn_status expect(tarn_query *q, tarn_expr *call, size_t index, const parameter *p) {
    const tarn_type *target;
    TRY(fit(q, p, call->args[index]->type, &target));
    if (!target) return mismatch(q, call, index, p->kind, p->length);
    return tarn_cast(q, &call->args[index], target, tarn_default_cast_mode(q));
}

tarn_status tarn_arg_expect(tarn_query *q, tarn_expr *call, size_t index, const char *kind) {
    return expect(q, call, index, &(parameter){.kind = kind, .length = strlen(kind)});
}

tarn_status tarn_arg_fold(tarn_query *q, tarn_expr *call, size_t index, const char *kind, tarn_value *out) {
    TRY(tarn_arg_expect(q, call, index, kind));
    tarn_expr **arg = &call->args[index];
    if (tarn_expr_reads_columns(*arg) || tarn_expr_is_volatile(*arg))
        return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT",
                               "argument %zu of `%s` must be a constant", index + 1,
                               call->call.function->name);
    TRY(tarn_expr_evaluate(q, arg));
    if (out) *out = tarn_vector_get((*arg)->constant, 0);
    return TARN_OK;
}

tarn_status tarn_args_unify(tarn_query *q, tarn_expr *call, size_t first, size_t step,
                            const tarn_type **out) {
    const tarn_type *common = tarn_type_of(TARN_NULL);
    for (size_t i = first; i < call->arg_count; i += step) {
        const tarn_type *so_far = common;
        TRY(tarn_common_type(q, so_far, call->args[i]->type, &common));
        if (!common)
            return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.DATA_DIFF_TYPES",
                                   "the values of `%s` need a common type, but are %s and %s",
                                   call->call.function->name, tarn_type_name(so_far).text,
                                   tarn_type_name(call->args[i]->type).text);
    }
    for (size_t i = first; i < call->arg_count; i += step)
        TRY(tarn_cast(q, &call->args[i], common, tarn_default_cast_mode(q)));
    *out = common;
    return TARN_OK;
}

/* Lower is better. An argument that does not fit costs more than any casts, so that the overload that comes
 * nearest reports the mismatch. INT_MAX if the number of arguments is wrong. */
static tarn_status overload_cost(tarn_query *q, const tarn_expr *call, const char *list, int *out) {
    enum { MISFIT_COST = 1 << 20 };
    int64_t cost = 0;
    parameter p;
    *out = INT_MAX;
    for (size_t i = 0; i < call->arg_count; i++) {
        if (!next_parameter(&list, &p)) return TARN_OK;
        const tarn_type *target;
        TRY(fit(q, &p, call->args[i]->type, &target));
        cost += target ? cast_cost(call->args[i]->type, target) : MISFIT_COST;
    }
    if (!next_parameter(&list, &p) || p.optional) *out = (int)MIN(cost, INT_MAX - 1);
    return TARN_OK;
}

static tarn_status append_default(tarn_query *q, tarn_expr *call, const parameter *p) {
    const char *text = p->default_value;
    tarn_expr **args, *value;
    if (text[0] == '\'')
        value = tarn_expr_string(q, text + 1, strcspn(text + 1, "'"));
    else if (is_kind(p, "boolean"))
        value = tarn_expr_integer(q, TARN_BOOLEAN, text[0] == 't' || text[0] == '1');
    else
        value = tarn_expr_integer(q, TARN_BIGINT, strtoll(text, NULL, 10));
    TRY_ALLOC(value, q->err);
    NEW(args, call->arg_count + 1, &q->arena, q->err);
    for (size_t i = 0; i < call->arg_count; i++) args[i] = call->args[i];
    call->args = args;
    args[call->arg_count++] = value;
    TRY(expect(q, call, call->arg_count - 1, p));
    return tarn_expr_evaluate(q, &args[call->arg_count - 1]);
}

static const tarn_type *result_type(tarn_query *q, const tarn_expr *call, const char *result) {
    parameter p = {.kind = result, .length = strlen(result)};
    if (result[0] == '$') return call->args[result[1] - '1']->type;
    if (is_kind(&p, "array<string>")) return array_of_strings(q);
    if (strncmp(result, "decimal(", 8) != 0) return named_type(&p);
    char *comma;
    long precision = strtol(result + 8, &comma, 10);
    return tarn_type_decimal((int)precision, (int)strtol(comma + 1, NULL, 10));
}

tarn_status tarn_resolve_overloads(tarn_query *q, tarn_expr **call_pointer) {
    tarn_expr *call = *call_pointer;
    const tarn_overload *overloads = call->call.function->implementation, *best = NULL;
    int best_cost = INT_MAX;
    for (const tarn_overload *overload = overloads; overload->row || overload->kernels[0]; overload++) {
        int cost = INT_MAX;
        if (overload->parameters) TRY(overload_cost(q, call, overload->parameters, &cost));
        if (cost < best_cost) best = overload, best_cost = cost;
    }
    if (!best) return tarn_call_wrong_count(q, call);

    const char *list = best->parameters;
    parameter p;
    for (size_t i = 0; i < call->arg_count && next_parameter(&list, &p); i++) TRY(expect(q, call, i, &p));
    while (next_parameter(&list, &p) && p.default_value) TRY(append_default(q, call, &p));

    const tarn_type *type = call->type;
    if (best->result) TRY_ALLOC(type = result_type(q, call, best->result), q->err);
    tarn_call_choose(q, call, (size_t)(best - overloads), type);
    return TARN_OK;
}

void tarn_call_choose(const tarn_query *q, tarn_expr *call, size_t index, const tarn_type *type) {
    const tarn_overload *overload = (const tarn_overload *)call->call.function->implementation + index;
    call->type = type;
    call->call.variant = (int64_t)index;
    tarn_call_set_option(call, overload->option);
    if (overload->errors == TARN_ERRORS_GIVE_NULL ||
        (overload->errors == TARN_ERRORS_FAIL_IF_ANSI && !q->settings->ansi))
        tarn_call_set_lenient(call);
}

void tarn_call_set_option(tarn_expr *call, int64_t option) {
    call->call.variant = (call->call.variant & (VARIANT_OPTION_UNIT - 1)) + option * VARIANT_OPTION_UNIT;
}

void tarn_call_set_lenient(tarn_expr *call) {
    call->call.variant |= VARIANT_LENIENT;
}

const tarn_overload *tarn_call_overload(const tarn_expr *call, bool *lenient, int64_t *option) {
    int64_t variant = call->call.variant;
    *lenient = variant & VARIANT_LENIENT;
    *option = (variant - (variant & (VARIANT_OPTION_UNIT - 1))) / VARIANT_OPTION_UNIT;
    return (const tarn_overload *)call->call.function->implementation + (variant & VARIANT_INDEX);
}
