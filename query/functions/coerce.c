/* Which casts Spark allows, and which type two others widen to. */
#include <strings.h>

#include "functions/coerce.h"
#include "plan/special_time.h"

static bool is_datetime(const tarn_type *type) {
    return type->id == TARN_DATE || tarn_type_is_timestamp(type);
}

static bool is_ansi_interval(const tarn_type *type) {
    return type->id == TARN_YEAR_MONTH || type->id == TARN_DAY_TIME;
}

static bool is_exact(const tarn_type *type) {
    return tarn_type_is_integer(type) || type->id == TARN_DECIMAL;
}

static bool is_numeric_or_boolean(const tarn_type *type) {
    return tarn_type_is_numeric(type) || type->id == TARN_BOOLEAN;
}

static bool can_store(const tarn_type *from, const tarn_type *to) {
    if (from->id == to->id) return true;
    if (to->id == TARN_STRING) return !tarn_type_is_nested(from);
    return (tarn_type_is_numeric(from) && tarn_type_is_numeric(to)) || (is_datetime(from) && is_datetime(to));
}

static bool can_convert(const tarn_type *from, const tarn_type *to) {
    if (from->id == TARN_STRING) return !tarn_type_is_nested(to) && to->id != TARN_NULL;
    if (to->id == TARN_STRING || can_store(from, to)) return true;
    if (is_numeric_or_boolean(from) && is_numeric_or_boolean(to)) return true;
    if (from->id == TARN_TIMESTAMP) return tarn_type_is_numeric(to);
    if (to->id == TARN_TIMESTAMP) return tarn_type_is_numeric(from);
    if (is_ansi_interval(from) || from->id == TARN_TIME) return is_exact(to);
    return is_ansi_interval(to) && is_exact(from);
}

static bool can_convert_legacy(const tarn_type *from, const tarn_type *to) {
    if (from->id == TARN_DATE && is_numeric_or_boolean(to)) return true;
    if (from->id == TARN_BOOLEAN && to->id == TARN_TIMESTAMP) return true;
    if (from->id == TARN_TIMESTAMP && to->id == TARN_BOOLEAN) return true;
    return (tarn_type_is_integer(from) && to->id == TARN_BINARY) || can_convert(from, to);
}

static bool can_coerce(const tarn_type *from, const tarn_type *to) {
    return from->id == TARN_STRING ? can_convert(from, to) : can_store(from, to);
}

/* Applies a rule for flat types to each pair of leaves. */
static bool allowed(const tarn_type *from, const tarn_type *to,
                    bool (*rule)(const tarn_type *, const tarn_type *)) {
    if (from->id == TARN_NULL) return true;
    if (from->id != to->id || !tarn_type_is_nested(from)) return rule(from, to);
    if (from->field_count != to->field_count) return false;
    for (uint32_t i = 0; i < from->field_count; i++)
        if (!allowed(from->fields[i].type, to->fields[i].type, rule)) return false;
    return true;
}

bool tarn_cast_is_implicit(const tarn_type *from, const tarn_type *to) {
    return allowed(from, to, can_coerce);
}

static tarn_status check_cast(tarn_query *q, const tarn_expr *expr, const tarn_type *to,
                              tarn_cast_mode mode) {
    const tarn_type *from = expr->type;
    if (mode == TARN_CAST_STORE) {
        if (allowed(from, to, can_store)) return TARN_OK;
        return tarn_query_fail(q, expr->position, "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
                               "cannot store %s in a column of type %s; write a CAST if you mean it",
                               tarn_type_name(from).text, tarn_type_name(to).text);
    }
    if (allowed(from, to, mode == TARN_CAST_LEGACY ? can_convert_legacy : can_convert)) return TARN_OK;
    if (allowed(from, to, can_convert_legacy))
        return tarn_query_fail(q, expr->position, "DATATYPE_MISMATCH.CAST_WITH_CONF_SUGGESTION",
                               "cannot cast %s to %s in ANSI mode", tarn_type_name(from).text,
                               tarn_type_name(to).text);
    return tarn_query_fail(q, expr->position, "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
                           "cannot cast %s to %s", tarn_type_name(from).text, tarn_type_name(to).text);
}

static bool same_field_names(const tarn_type *a, const tarn_type *b) {
    for (uint32_t i = 0; i < a->field_count; i++) {
        if (a->id == TARN_STRUCT && strcmp(a->fields[i].name, b->fields[i].name) != 0) return false;
        if (!same_field_names(a->fields[i].type, b->fields[i].type)) return false;
    }
    return true;
}

bool tarn_type_identical(const tarn_type *a, const tarn_type *b) {
    return a == b || (tarn_type_equal(a, b) && same_field_names(a, b));
}

static bool is_special_time(const tarn_query *q, const tarn_expr *expr, const tarn_type *type,
                            tarn_value *out) {
    if (expr->kind != TARN_EXPR_CONSTANT || expr->type->id != TARN_STRING) return false;
    tarn_value word = tarn_vector_get(expr->constant, 0);
    return tarn_parse_special_time(q, type->id, tarn_string_data(&word.text), word.text.length, out);
}

tarn_status tarn_cast(tarn_query *q, tarn_expr **expr, const tarn_type *type, tarn_cast_mode mode) {
    if (tarn_type_identical((*expr)->type, type)) return TARN_OK;
    TRY(check_cast(q, *expr, type, mode));
    tarn_expr *cast;
    tarn_value time;
    if (tarn_expr_is_null_constant(*expr)) {
        TRY_ALLOC(cast = tarn_expr_null(q, type), q->err);
    } else if (is_special_time(q, *expr, type, &time)) {
        TRY_ALLOC(cast = tarn_expr_value(q, type, &time), q->err);
    } else {
        TRY_ALLOC(cast = tarn_expr_new(q, TARN_EXPR_CAST, type, expr, 1), q->err);
        cast->cast_mode = mode;
    }
    cast->position = (*expr)->position;
    *expr = cast;
    return TARN_OK;
}

const tarn_type *tarn_decimal_holding(const tarn_type *type) {
    switch (type->id) {
    case TARN_DECIMAL: return type;
    case TARN_TINYINT: return tarn_type_decimal(3, 0);
    case TARN_SMALLINT: return tarn_type_decimal(5, 0);
    case TARN_INT: return tarn_type_decimal(10, 0);
    case TARN_BIGINT: return tarn_type_decimal(20, 0);
    case TARN_FLOAT: return tarn_type_decimal(14, 7);
    case TARN_DOUBLE: return tarn_type_decimal(30, 15);
    default: return tarn_type_decimal(38, 18);
    }
}

const tarn_type *tarn_decimal_operand(const tarn_expr *operand) {
    const tarn_type *type = operand->type;
    if (operand->kind != TARN_EXPR_CONSTANT || !tarn_type_is_integer(type) || type->id == TARN_TINYINT ||
        tarn_expr_is_null_constant(operand))
        return tarn_decimal_holding(type);
    tarn_i128 value = tarn_vector_get(operand->constant, 0).integer;
    int digits = 1;
    while (value >= tarn_powers_of_ten[digits] || -value >= tarn_powers_of_ten[digits]) digits++;
    return tarn_type_decimal(digits, 0);
}

/* Past 38 digits, the fraction gives way. */
static const tarn_type *common_decimal(const tarn_type *a, const tarn_type *b) {
    int whole = MAX(a->precision - a->scale, b->precision - b->scale);
    int scale = MIN(MAX(a->scale, b->scale), TARN_MAX_PRECISION - whole);
    return tarn_type_decimal(whole + scale, scale);
}

/* Here and below, `a` has the lower id. */
static const tarn_type *common_number(const tarn_type *a, const tarn_type *b, bool ansi) {
    if (b->id != TARN_DECIMAL)
        return ansi && b->id == TARN_FLOAT && a->id != b->id ? tarn_type_of(TARN_DOUBLE) : b;
    return tarn_type_is_floating(a) ? tarn_type_of(TARN_DOUBLE) : common_decimal(tarn_decimal_holding(a), b);
}

static const tarn_type *common_with_string(const tarn_type *other, bool ansi) {
    if (!ansi)
        return other->id == TARN_BOOLEAN || other->id == TARN_BINARY ? NULL : tarn_type_of(TARN_STRING);
    if (tarn_type_is_numeric(other))
        return tarn_type_of(tarn_type_is_integer(other) ? TARN_BIGINT : TARN_DOUBLE);
    return is_ansi_interval(other) || other->id == TARN_INTERVAL ? NULL : other;
}

static const tarn_type *common_flat(const tarn_type *a, const tarn_type *b, bool ansi) {
    if (tarn_type_is_numeric(a) && tarn_type_is_numeric(b)) return common_number(a, b, ansi);
    if (is_datetime(a) && is_datetime(b)) {
        tarn_type_id id = a->id == TARN_TIMESTAMP ? a->id : b->id;
        return a->nanos || b->nanos ? tarn_type_nanos(id) : tarn_type_of(id);
    }
    if (a->id == b->id && is_ansi_interval(a))
        return tarn_type_interval(MIN(a->first_unit, b->first_unit), MAX(a->last_unit, b->last_unit));
    if (a->id == b->id) return a;
    if (a->id == TARN_STRING || b->id == TARN_STRING)
        return common_with_string(a->id == TARN_STRING ? b : a, ansi);
    return NULL;
}

tarn_status tarn_common_type(tarn_query *q, const tarn_type *a, const tarn_type *b, const tarn_type **out) {
    *out = NULL;
    if (a->id > b->id) return tarn_common_type(q, b, a, out);
    if (a == b || a->id == TARN_NULL) {
        *out = b;
    } else if (!tarn_type_is_nested(b)) {
        *out = common_flat(a, b, q->settings->ansi);
    } else if (a->id == b->id && a->field_count == b->field_count) {
        tarn_field *fields;
        NEW(fields, a->field_count, &q->arena, q->err);
        for (uint32_t i = 0; i < a->field_count; i++) {
            if (a->id == TARN_STRUCT && strcasecmp(a->fields[i].name, b->fields[i].name) != 0) return TARN_OK;
            fields[i].name = a->fields[i].name;
            fields[i].not_null = a->fields[i].not_null && b->fields[i].not_null;
            TRY(tarn_common_type(q, a->fields[i].type, b->fields[i].type, &fields[i].type));
            if (!fields[i].type) return TARN_OK;
        }
        TRY_ALLOC(*out = tarn_type_nested(&q->arena, a->id, fields, a->field_count), q->err);
    }
    return TARN_OK;
}

static bool is_lossless(const tarn_type *from, const tarn_type *to) {
    if (is_exact(from) && to->id == TARN_DECIMAL) {
        const tarn_type *held =
            from->id == TARN_BIGINT ? tarn_type_decimal(19, 0) : tarn_decimal_holding(from);
        return to->scale >= held->scale && to->precision - to->scale >= held->precision - held->scale;
    }
    if (from->id == to->id) return from->nanos == to->nanos && from->last_unit <= to->last_unit;
    if (tarn_type_is_integer(from) && tarn_type_is_integer(to)) return from->id < to->id;
    if (to->id == TARN_FLOAT) return from->id == TARN_TINYINT || from->id == TARN_SMALLINT;
    if (to->id == TARN_DOUBLE)
        return tarn_type_is_numeric(from) && (from->id <= TARN_INT || from->id == TARN_FLOAT);
    return from->id == TARN_STRING && to->id == TARN_BINARY;
}

bool tarn_cast_is_lossless(const tarn_type *from, const tarn_type *to) {
    return allowed(from, to, is_lossless);
}
