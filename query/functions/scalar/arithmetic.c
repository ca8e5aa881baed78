/* The arithmetic operators. A kernel first computes every row without branching, and looks at single rows
 * only if something overflowed. Decimals have a file of their own. */
#include "functions/scalar/small_integers.h"
#include "functions/scalar/tables.h"

enum { ON_INTEGERS, ON_REALS, ON_DECIMALS };

/* In a call's option, beside the sign: integers wrap around instead of failing. */
enum { SIGN_MASK = 0xff, WRAPS = 0x100 };

tarn_status tarn_divided_by_zero(tarn_call *c, size_t row, char sign) {
    if (sign == '/' || sign == TARN_SIGN_DIV)
        return tarn_row_error(c, row, "DIVIDE_BY_ZERO", "division by zero; try_divide gives NULL instead");
    return tarn_row_error(c, row, "REMAINDER_BY_ZERO", "remainder by zero; try_mod gives NULL instead");
}

static bool fits_result(const tarn_call *c, tarn_i128 value) {
    tarn_i128 limit = (tarn_i128)1 << (8 * tarn_type_width(c->result->type) - 1);
    return value >= -limit && value < limit;
}

static tarn_status check_overflow(tarn_call *c, size_t row) {
    char sign = (char)(c->option & SIGN_MASK);
    tarn_i128 a = tarn_integer_at(&c->args[0], row), b = tarn_integer_at(&c->args[1], row);
    if (fits_result(c, sign == '+' ? a + b : sign == '-' ? a - b : a * b)) return TARN_OK;
    const tarn_type *type = c->result->type;
    return tarn_row_error(c, row, type->id < TARN_INT ? "BINARY_ARITHMETIC_OVERFLOW" : "ARITHMETIC_OVERFLOW",
                          "%" PRId64 " %c %" PRId64 " overflows %s; try_%s gives NULL instead", (int64_t)a,
                          sign, (int64_t)b, tarn_type_name(type).text,
                          sign == '+'   ? "add"
                          : sign == '-' ? "subtract"
                                        : "multiply");
}

/* Each returns whether any row overflowed. A sum does when its sign differs from that of both operands. */
#define DEFINE_WRAPPING(name, T, U) \
    static ALWAYS_INLINE bool name(const tarn_call *c, char sign) { \
        const T *a = TARN_ARG(T, c, 0), *b = TARN_ARG(T, c, 1); \
        T *restrict out = c->result->data, signs = 0; \
        size_t rows = c->rows; \
        bool overflowed = false; \
        if (sign == '+') { \
            for (size_t i = 0; i < rows; i++) { \
                out[i] = (T)((U)a[i] + (U)b[i]); \
                signs |= (a[i] ^ out[i]) & (b[i] ^ out[i]); \
            } \
        } else if (sign == '-') { \
            for (size_t i = 0; i < rows; i++) { \
                out[i] = (T)((U)a[i] - (U)b[i]); \
                signs |= (a[i] ^ out[i]) & (a[i] ^ b[i]); \
            } \
        } else { \
            for (size_t i = 0; i < rows; i++) overflowed |= __builtin_mul_overflow(a[i], b[i], &out[i]); \
        } \
        return overflowed || signs < 0; \
    }
DEFINE_WRAPPING(wrap_i8, int8_t, uint8_t)
DEFINE_WRAPPING(wrap_i16, int16_t, uint16_t)
DEFINE_WRAPPING(wrap_i32, int32_t, uint32_t)
DEFINE_WRAPPING(wrap_i64, int64_t, uint64_t)

static tarn_status divide_integers(tarn_call *c, size_t row) {
    char sign = (char)(c->option & SIGN_MASK);
    int64_t a = (int64_t)tarn_integer_at(&c->args[0], row), b = (int64_t)tarn_integer_at(&c->args[1], row);
    if (!b) return tarn_divided_by_zero(c, row, sign);
    if (sign != TARN_SIGN_DIV) {
        int64_t remainder = b == -1 ? 0 : a % b;
        return tarn_return_integer(
            c, row, sign == TARN_SIGN_PMOD && remainder < 0 && b > 0 ? remainder + b : remainder);
    }
    if (a != INT64_MIN || b != -1) return tarn_return(int64_t, c, row, a / b);
    if (c->option & WRAPS) return tarn_return(int64_t, c, row, a);
    return tarn_row_error(c, row, "ARITHMETIC_OVERFLOW", "%" PRId64 " div -1 overflows bigint", a);
}

/* For a constant above 1. */
#define DEFINE_DIVIDE_BY_CONSTANT(name, T) \
    static void name(const tarn_call *c, char sign, int64_t divisor) { \
        tarn_divider divider = tarn_divider_for((uint64_t)divisor); \
        int64_t raise = sign == TARN_SIGN_PMOD ? divisor : 0; \
        const T *in = TARN_ARG(T, c, 0); \
        T *restrict out = c->result->data; \
        for (size_t i = 0, rows = c->rows; i < rows; i++) { \
            int64_t value = in[i]; \
            int64_t whole = (int64_t)tarn_divide(tarn_magnitude(value), divider); \
            int64_t quotient = value < 0 ? -whole : whole, remainder = value - quotient * divisor; \
            out[i] = (T)(sign == TARN_SIGN_DIV ? quotient : remainder + (remainder < 0 ? raise : 0)); \
        } \
    }
DEFINE_DIVIDE_BY_CONSTANT(divide_i32_by_constant, int32_t)
DEFINE_DIVIDE_BY_CONSTANT(divide_i64_by_constant, int64_t)

static tarn_status integer_division(tarn_call *c, char sign) {
    tarn_type_id id = c->result->type->id;
    tarn_value divisor;
    if (id < TARN_INT || !tarn_arg_constant_value(c, 1, &divisor) || divisor.integer < 2)
        return tarn_each_row(c, divide_integers);
    (id == TARN_INT ? divide_i32_by_constant : divide_i64_by_constant)(c, sign, (int64_t)divisor.integer);
    return TARN_OK;
}

static ALWAYS_INLINE tarn_status on_integers(tarn_call *c) {
    char sign = (char)(c->option & SIGN_MASK);
    if (sign != '+' && sign != '-' && sign != '*') return integer_division(c, sign);
    bool overflowed;
    switch (c->result->type->id) {
    case TARN_TINYINT: overflowed = wrap_i8(c, sign); break;
    case TARN_SMALLINT: overflowed = wrap_i16(c, sign); break;
    case TARN_INT: overflowed = wrap_i32(c, sign); break;
    default: overflowed = wrap_i64(c, sign); break;
    }
    return overflowed && !(c->option & WRAPS) ? tarn_each_row(c, check_overflow) : TARN_OK;
}
TARN_DEFINE_TWINS(on_integers)

static double real_modulo(double a, double b, char sign) {
    double remainder = fmod(a, b);
    return sign == TARN_SIGN_PMOD && remainder < 0 ? fmod(remainder + b, b) : remainder;
}

static tarn_status check_real_divisor(tarn_call *c, size_t row) {
    return tarn_vector_get(&c->args[1], row).real == 0
               ? tarn_divided_by_zero(c, row, (char)(c->option & SIGN_MASK))
               : TARN_OK;
}

#define DEFINE_REAL(name, T) \
    static ALWAYS_INLINE tarn_status name(tarn_call *c, char sign) { \
        const T *a = TARN_ARG(T, c, 0), *b = TARN_ARG(T, c, 1); \
        T *restrict out = c->result->data; \
        size_t rows = c->rows, zeros = 0; \
        switch (sign) { \
        case '+': \
            for (size_t i = 0; i < rows; i++) out[i] = a[i] + b[i]; \
            return TARN_OK; \
        case '-': \
            for (size_t i = 0; i < rows; i++) out[i] = a[i] - b[i]; \
            return TARN_OK; \
        case '*': \
            for (size_t i = 0; i < rows; i++) out[i] = a[i] * b[i]; \
            return TARN_OK; \
        case '/': \
            for (size_t i = 0; i < rows; i++) out[i] = a[i] / b[i]; \
            break; \
        default: \
            for (size_t i = 0; i < rows; i++) out[i] = (T)real_modulo(a[i], b[i], sign); \
        } \
        for (size_t i = 0; i < rows; i++) zeros += b[i] == 0; \
        return zeros ? tarn_each_row(c, check_real_divisor) : TARN_OK; \
    }
DEFINE_REAL(on_floats, float)
DEFINE_REAL(on_doubles, double)

static ALWAYS_INLINE tarn_status on_reals(tarn_call *c) {
    char sign = (char)(c->option & SIGN_MASK);
    return c->result->type->id == TARN_FLOAT ? on_floats(c, sign) : on_doubles(c, sign);
}
TARN_DEFINE_TWINS(on_reals)

static bool is_temporal(const tarn_expr *operand) {
    return operand->type->id >= TARN_DATE && operand->type->id <= TARN_INTERVAL;
}

static tarn_status fail_operands(tarn_query *q, const tarn_expr *call) {
    const tarn_type *a = call->args[0]->type, *b = call->args[1]->type;
    return tarn_query_fail(q, call->position,
                           a->id == b->id ? "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE"
                                          : "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES",
                           "`%s` does not take %s and %s", call->call.function->name, tarn_type_name(a).text,
                           tarn_type_name(b).text);
}

/* The type in which the operator computes; `*out` is NULL if there is none. */
static tarn_status operand_type(tarn_query *q, const tarn_expr *call, char sign, const tarn_type **out) {
    const tarn_type *a = call->args[0]->type, *b = call->args[1]->type, *real = tarn_type_of(TARN_DOUBLE);
    if (!q->settings->ansi && a->id == TARN_STRING) a = real;
    if (!q->settings->ansi && b->id == TARN_STRING) b = real;
    if (sign == '/' && a->id == TARN_NULL) a = real;
    TRY(tarn_common_type(q, a, b, out));
    if (*out && (*out)->id == TARN_NULL)
        *out = tarn_type_of(sign == TARN_SIGN_DIV ? TARN_BIGINT : TARN_DOUBLE);
    if (*out && !tarn_type_is_numeric(*out)) *out = NULL;
    if (!*out || (*out)->id == TARN_DECIMAL) return TARN_OK;
    if (sign == '/') *out = real;
    if (sign == TARN_SIGN_DIV) *out = tarn_type_is_integer(*out) ? tarn_type_of(TARN_BIGINT) : NULL;
    return TARN_OK;
}

static tarn_status resolve_binary(tarn_query *q, tarn_expr **call_pointer) {
    tarn_expr *call = *call_pointer;
    const tarn_overload *model = call->call.function->implementation;
    char sign = (char)model->option;
    bool is_try = model->errors == TARN_ERRORS_GIVE_NULL;
    if (strchr("+-*/", sign) && (is_temporal(call->args[0]) || is_temporal(call->args[1])))
        return tarn_resolve_temporal_arithmetic(q, sign, is_try, call_pointer);
    if (sign == TARN_SIGN_DIV && call->args[0]->type->id == call->args[1]->type->id &&
        (call->args[0]->type->id == TARN_YEAR_MONTH || call->args[0]->type->id == TARN_DAY_TIME)) {
        bool months = call->args[0]->type->id == TARN_YEAR_MONTH;
        for (size_t i = 0; i < 2; i++) {
            TRY(tarn_cast(q, &call->args[i], tarn_type_of(call->args[i]->type->id), TARN_CAST_ANSI));
            TRY(tarn_cast(q, &call->args[i], tarn_type_decimal(19, months ? 0 : 6), TARN_CAST_ANSI));
        }
    }

    const tarn_type *type;
    TRY(operand_type(q, call, sign, &type));
    if (!type) return fail_operands(q, call);
    if (type->id == TARN_DECIMAL) {
        TRY(tarn_resolve_decimal_operands(q, call, sign, &type));
        tarn_call_choose(q, call, ON_DECIMALS, type);
        return TARN_OK;
    }
    for (size_t i = 0; i < 2; i++)
        TRY(tarn_cast(q, &call->args[i], type, is_try ? TARN_CAST_TRY : tarn_default_cast_mode(q)));
    tarn_call_choose(q, call, tarn_type_is_integer(type) ? ON_INTEGERS : ON_REALS, type);
    if (!is_try && !q->settings->ansi) tarn_call_set_option(call, sign | WRAPS);
    return TARN_OK;
}

enum { NEGATE, ABSOLUTE };

static tarn_status check_negation(tarn_call *c, size_t row) {
    if (fits_result(c, -tarn_integer_at(&c->args[0], row))) return TARN_OK;
    return tarn_row_error(c, row, "ARITHMETIC_OVERFLOW", "negating %s overflows %s",
                          tarn_label_value(c, &c->args[0], row).text, tarn_type_name(c->result->type).text);
}

/* Only the lowest value is still negative when negated. */
#define NEGATE_LOOP(T, U) \
    for (size_t i = 0; i < rows; i++) { \
        T value = ((const T *)in)[i], negated = (T)(0 - (U)value); \
        overflowed |= (value & negated) < 0; \
        ((T *)out)[i] = absolute && value >= 0 ? value : negated; \
    }
#define NEGATE_REAL_LOOP(T, absolute_of) \
    for (size_t i = 0; i < rows; i++) \
    ((T *)out)[i] = absolute ? absolute_of(((const T *)in)[i]) : -((const T *)in)[i]

static tarn_status negate_interval(tarn_call *c, size_t row) {
    tarn_interval in = TARN_ARG(tarn_interval, c, 0)[row], *out = &TARN_RESULT(tarn_interval, c)[row];
    if (__builtin_sub_overflow(0, in.months, &out->months) ||
        __builtin_sub_overflow(0, in.days, &out->days) || __builtin_sub_overflow(0, in.micros, &out->micros))
        return tarn_row_error(c, row, "ARITHMETIC_OVERFLOW", "negating the interval overflows");
    return TARN_OK;
}

static tarn_status negate(tarn_call *c) {
    const void *in = c->args[0].data;
    void *restrict out = c->result->data;
    size_t rows = c->rows;
    bool absolute = c->option == ABSOLUTE;
    unsigned overflowed = 0;
    switch (tarn_type_storage(c->result->type)) {
    case TARN_I8: NEGATE_LOOP(int8_t, uint8_t); break;
    case TARN_I16: NEGATE_LOOP(int16_t, uint16_t); break;
    case TARN_I32: NEGATE_LOOP(int32_t, uint32_t); break;
    case TARN_I64: NEGATE_LOOP(int64_t, uint64_t); break;
    case TARN_I128: NEGATE_LOOP(tarn_i128, tarn_u128); return TARN_OK;
    case TARN_F32: NEGATE_REAL_LOOP(float, fabsf); break;
    default: NEGATE_REAL_LOOP(double, fabs); break;
    }
    bool wraps = !c->query->settings->ansi && tarn_type_is_integer(c->result->type);
    return overflowed && !wraps ? tarn_each_row(c, check_negation) : TARN_OK;
}

static tarn_status resolve_positive(tarn_query *q, tarn_expr **call) {
    tarn_type_id id = (*call)->args[0]->type->id;
    if (id < TARN_YEAR_MONTH || id > TARN_INTERVAL) TRY(tarn_arg_expect(q, *call, 0, "numeric"));
    *call = (*call)->args[0];
    return TARN_OK;
}

static tarn_status resolve_minus(tarn_query *q, tarn_expr **call) {
    if ((*call)->arg_count == 2) return resolve_binary(q, call);
    return tarn_call_rewrite(q, call, "negative", (*call)->args, 1);
}

static tarn_status resolve_plus(tarn_query *q, tarn_expr **call) {
    return (*call)->arg_count == 2 ? resolve_binary(q, call) : resolve_positive(q, call);
}

#define OPERATOR(name, min, resolve, sign, policy, usage, summary) \
    TARN_RESOLVED(name, min, 2, TARN_STRICT, resolve, usage, summary, \
                  {.kernels = TARN_TWINS(on_integers), .errors = policy, .option = sign}, \
                  {.kernels = TARN_TWINS(on_reals), .errors = policy, .option = sign}, \
                  {.kernels = {tarn_decimal_arithmetic}, .errors = policy, .option = sign})
#define BINARY(name, sign, usage, summary) \
    OPERATOR(name, 2, resolve_binary, sign, TARN_ERRORS_FAIL_IF_ANSI, usage, summary)
#define TRYING(name, sign, summary) \
    OPERATOR(name, 2, resolve_binary, sign, TARN_ERRORS_GIVE_NULL, name "(a, b)", summary)
#define SIGNED_OVERLOADS(operation) \
    {"numeric", "$1", .kernels = {negate}, .option = operation}, \
        {"year_month", "$1", .kernels = {negate}, .option = operation}, { \
        "day_time", "$1", .kernels = {negate}, .option = operation \
    }

const tarn_function tarn_arithmetic_functions[] = {
    OPERATOR("+", 1, resolve_plus, '+', TARN_ERRORS_FAIL_IF_ANSI, "a + b", "The sum."),
    OPERATOR("-", 1, resolve_minus, '-', TARN_ERRORS_FAIL_IF_ANSI, "a - b", "The difference."),
    BINARY("*", '*', "a * b", "The product."),
    BINARY("/", '/', "a / b", "The quotient, as a double or a decimal."),
    BINARY("%", '%', "a % b", "The remainder, with the sign of `a`."),
    BINARY("div", TARN_SIGN_DIV, "a div b", "The whole part of the quotient, as a bigint."),
    BINARY("pmod", TARN_SIGN_PMOD, "pmod(a, b)", "The remainder, not negative if `b` is positive."),
    TARN_ALIAS("mod", "%"),
    TRYING("try_add", '+', "The sum, or NULL if it overflows."),
    TRYING("try_subtract", '-', "The difference, or NULL if it overflows."),
    TRYING("try_multiply", '*', "The product, or NULL if it overflows."),
    TRYING("try_divide", '/', "The quotient, or NULL if `b` is 0 or it overflows."),
    TRYING("try_mod", '%', "The remainder, or NULL if `b` is 0."),
    TARN_FUNCTION("negative", TARN_STRICT, "negative(x)", "The same as `-x`.", SIGNED_OVERLOADS(NEGATE),
                  {"interval", "$1", negate_interval}),
    TARN_FUNCTION("abs", TARN_STRICT, "abs(x)", "The absolute value of a number or an interval.",
                  SIGNED_OVERLOADS(ABSOLUTE)),
    TARN_REWRITTEN("positive", 1, 1, resolve_positive, "positive(x)", "The same as `+x`."),
    {0},
};
