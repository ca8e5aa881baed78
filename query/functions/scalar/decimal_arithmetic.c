/* Arithmetic on decimals: Spark's rules for the result's type, and kernels that take each operand in its own
 * width and scale. */
#include "functions/decimal.h"
#include "functions/program.h"
#include "functions/scalar/small_integers.h"
#include "functions/scalar/tables.h"

#define MIN_ADJUSTED_SCALE 6

/* Past 38 digits, the fraction gives way, down to six digits. */
static const tarn_type *adjusted(int precision, int scale) {
    if (precision <= TARN_MAX_PRECISION) return tarn_type_decimal(precision, scale);
    int room = TARN_MAX_PRECISION - (precision - scale);
    return tarn_type_decimal(TARN_MAX_PRECISION, MAX(room, MIN(scale, MIN_ADJUSTED_SCALE)));
}

static const tarn_type *result_type(char sign, const tarn_type *a, const tarn_type *b) {
    int scale = MAX(a->scale, b->scale), a_whole = a->precision - a->scale, b_whole = b->precision - b->scale;
    switch (sign) {
    case '+':
    case '-': return adjusted(MAX(a_whole, b_whole) + scale + 1, scale);
    case '*': return adjusted(a->precision + b->precision + 1, a->scale + b->scale);
    case '/':
        scale = MAX(MIN_ADJUSTED_SCALE, a->scale + b->precision + 1);
        return adjusted(a_whole + b->scale + scale, scale);
    case TARN_SIGN_DIV: return tarn_type_of(TARN_BIGINT);
    default: return adjusted(MIN(a_whole, b_whole) + scale, scale);
    }
}

tarn_status tarn_resolve_decimal_operands(tarn_query *q, tarn_expr *call, char sign,
                                          const tarn_type **result) {
    const tarn_type *types[2];
    for (size_t i = 0; i < 2; i++)
        types[i] = tarn_decimal_operand(call->args[call->args[i]->type->id == TARN_NULL ? !i : i]);
    *result = result_type(sign, types[0], types[1]);
    for (size_t i = 0; i < 2; i++) {
        tarn_expr **operand = &call->args[i];
        bool is_constant = (*operand)->kind == TARN_EXPR_CONSTANT;
        /* A constant term is brought to the scale of the sum once, not in every row. */
        int raise = (*result)->scale - types[i]->scale;
        if (is_constant && (sign == '+' || sign == '-') && raise > 0 &&
            types[i]->precision + raise <= TARN_MAX_PRECISION)
            types[i] = tarn_type_decimal(types[i]->precision + raise, (*result)->scale);
        TRY(tarn_cast(q, operand, types[i], TARN_CAST_ANSI));
        if (is_constant) TRY(tarn_expr_evaluate(q, operand));
    }
    return TARN_OK;
}

static tarn_decimal operand_at(const tarn_call *c, size_t index, size_t row) {
    return (tarn_decimal){tarn_integer_at(&c->args[index], row), c->args[index].type->scale};
}

static tarn_status whole_quotient(tarn_call *c, size_t row, tarn_decimal a, tarn_decimal b) {
    tarn_i128 quotient;
    if (tarn_decimal_divide(a, b, 0, TARN_TRUNCATE, &quotient) &&
        (quotient == (int64_t)quotient || c->lenient))
        return tarn_return(int64_t, c, row, (int64_t)quotient);
    return tarn_row_error(c, row, "ARITHMETIC_OVERFLOW", "%s div %s overflows bigint",
                          tarn_label_value(c, &c->args[0], row).text,
                          tarn_label_value(c, &c->args[1], row).text);
}

/* Any operation, exactly. */
static tarn_status compute_row(tarn_call *c, size_t row) {
    char sign = (char)c->option;
    tarn_decimal a = operand_at(c, 0, row), b = operand_at(c, 1, row);
    const tarn_type *type = c->result->type;
    if (sign != '+' && sign != '-' && sign != '*' && !b.unscaled) return tarn_divided_by_zero(c, row, sign);
    tarn_i128 result;
    bool fits;
    switch (sign) {
    case '+': fits = tarn_decimal_add(a, b, type->scale, &result); break;
    case '-': fits = tarn_decimal_add(a, (tarn_decimal){-b.unscaled, b.scale}, type->scale, &result); break;
    case '*': fits = tarn_decimal_multiply(a, b, type->scale, &result); break;
    case '/': fits = tarn_decimal_divide(a, b, type->scale, TARN_HALF_UP, &result); break;
    case TARN_SIGN_DIV: return whole_quotient(c, row, a, b);
    default:
        a = tarn_decimal_remainder(a, b);
        if (sign != TARN_SIGN_PMOD || a.unscaled >= 0 || b.unscaled < 0) b.unscaled = 0;
        fits = tarn_decimal_add(a, b, type->scale, &result);
    }
    if (fits && tarn_decimal_fits(result, type->precision)) return tarn_return_integer(c, row, result);
    return tarn_row_error(c, row, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "%s %c %s does not fit %s",
                          tarn_label_value(c, &c->args[0], row).text, sign == TARN_SIGN_PMOD ? '%' : sign,
                          tarn_label_value(c, &c->args[1], row).text, tarn_type_name(type).text);
}

/* The operands of one run. Unsigned arithmetic keeps the numbers in null rows harmless. */
typedef struct {
    const void *a, *b;
    void *out;
    size_t rows, first; /* the rows before `first` are done */
} operands;

static ALWAYS_INLINE tarn_i128 load(const void *values, bool is_wide, size_t row) {
    return is_wide ? ((const tarn_i128 *)values)[row] : ((const int64_t *)values)[row];
}

static ALWAYS_INLINE uint64_t beyond_64_bits(tarn_i128 value) {
    return (uint64_t)(value >> 64) ^ (uint64_t)((int64_t)value >> 63);
}

/* a * a_factor + b * b_factor, or a * b, from the low 64 bits of each. That is exact, and within 38 digits,
 * if the operands fit 64 bits; returns whether they all did. */
static ALWAYS_INLINE bool into_wide(operands o, bool a_wide, bool b_wide, bool multiply, int64_t a_factor,
                                    int64_t b_factor) {
    tarn_i128 *restrict out = o.out;
    uint64_t beyond = 0;
    for (size_t i = o.first; i < o.rows; i++) {
        tarn_i128 a = load(o.a, a_wide, i), b = load(o.b, b_wide, i);
        if (a_wide) beyond |= beyond_64_bits(a);
        if (b_wide) beyond |= beyond_64_bits(b);
        out[i] = multiply ? (tarn_i128)(int64_t)a * (int64_t)b
                          : (tarn_i128)(int64_t)a * a_factor + (tarn_i128)(int64_t)b * b_factor;
    }
    return !beyond;
}

static ALWAYS_INLINE bool into_wide_from_any(const tarn_call *c, operands o, bool multiply, int64_t a_factor,
                                             int64_t b_factor) {
    bool a_wide = tarn_type_storage(c->args[0].type) == TARN_I128,
         b_wide = tarn_type_storage(c->args[1].type) == TARN_I128;
    if (a_wide && b_wide) return into_wide(o, true, true, multiply, a_factor, b_factor);
    if (a_wide) return into_wide(o, true, false, multiply, a_factor, b_factor);
    if (b_wide) return into_wide(o, false, true, multiply, a_factor, b_factor);
    return into_wide(o, false, false, multiply, a_factor, b_factor);
}

/* The same where the result's precision proves that everything fits 64 bits. */
static ALWAYS_INLINE void into_narrow(operands o, bool multiply, int64_t a_factor, int64_t b_factor) {
    const uint64_t *a = o.a, *b = o.b;
    uint64_t *restrict out = o.out;
    if (multiply)
        for (size_t i = 0; i < o.rows; i++) out[i] = a[i] * b[i];
    else if (a_factor == 1 && b_factor == 1)
        for (size_t i = 0; i < o.rows; i++) out[i] = a[i] + b[i];
    else if (a_factor == 1 && b_factor == -1)
        for (size_t i = 0; i < o.rows; i++) out[i] = a[i] - b[i];
    else
        for (size_t i = 0; i < o.rows; i++) out[i] = a[i] * (uint64_t)a_factor + b[i] * (uint64_t)b_factor;
}

AVX2 static void into_narrow_avx2(operands o, bool multiply, int64_t a_factor, int64_t b_factor) {
    into_narrow(o, multiply, a_factor, b_factor);
}

#ifdef __x86_64__
#include <immintrin.h>

/* Loads four values, in the order 0, 2, 1, 3, and sets bits in `*beyond` if one does not fit 32 bits. */
AVX2 static ALWAYS_INLINE __m256i load_four(const void *values, bool is_wide, size_t row, __m256i *beyond) {
    const __m256i *at = (const __m256i *)((const int64_t *)values + (is_wide ? 2 * row : row));
    __m256i low = _mm256_permute4x64_epi64(_mm256_loadu_si256(at), _MM_SHUFFLE(3, 1, 2, 0));
    if (is_wide) {
        low = _mm256_unpacklo_epi64(_mm256_loadu_si256(at), _mm256_loadu_si256(at + 1));
        __m256i high = _mm256_unpackhi_epi64(_mm256_loadu_si256(at), _mm256_loadu_si256(at + 1));
        *beyond |= high ^ _mm256_cmpgt_epi64(_mm256_setzero_si256(), low);
    }
    *beyond |= _mm256_srli_epi64(_mm256_add_epi64(low, _mm256_set1_epi64x(INT64_C(1) << 31)), 32);
    return low;
}

/* Multiplies four rows at a time while the operands fit 32 bits, as prices and rates do. Returns how many. */
AVX2 static size_t multiply_short_avx2(operands o, bool a_wide, bool b_wide) {
    size_t row = 0;
    for (; row + 4 <= o.rows; row += 4) {
        __m256i beyond = _mm256_setzero_si256(), *out = (__m256i *)((tarn_i128 *)o.out + row);
        __m256i low =
            _mm256_mul_epi32(load_four(o.a, a_wide, row, &beyond), load_four(o.b, b_wide, row, &beyond));
        if (!_mm256_testz_si256(beyond, beyond)) break;
        __m256i high = _mm256_cmpgt_epi64(_mm256_setzero_si256(), low);
        _mm256_storeu_si256(out, _mm256_unpacklo_epi64(low, high));
        _mm256_storeu_si256(out + 1, _mm256_unpackhi_epi64(low, high));
    }
    return row;
}
#endif

static bool multiply_into_wide(const tarn_call *c, operands o) {
#ifdef __x86_64__
    if (c->query->env.isa == TARN_ISA_AVX2)
        o.first = multiply_short_avx2(o, tarn_type_storage(c->args[0].type) == TARN_I128,
                                      tarn_type_storage(c->args[1].type) == TARN_I128);
#endif
    return into_wide_from_any(c, o, true, 1, 1);
}

/* Whether the quick kernels, which never round, computed every row. */
static bool compute_quickly(const tarn_call *c, char sign) {
    const tarn_type *a = c->args[0].type, *b = c->args[1].type, *type = c->result->type;
    operands o = {c->args[0].data, c->args[1].data, c->result->data, c->rows};
    bool multiply = sign == '*';
    int64_t a_factor = 1, b_factor = 1;
    if (multiply && type->scale != a->scale + b->scale) return false;
    if (!multiply) {
        if (type->scale != MAX(a->scale, b->scale) ||
            type->scale - MIN(a->scale, b->scale) > TARN_MAX_PRECISION_64)
            return false;
        a_factor = (int64_t)tarn_powers_of_ten[type->scale - a->scale];
        b_factor = (int64_t)tarn_powers_of_ten[type->scale - b->scale] * (sign == '-' ? -1 : 1);
    }
    if (tarn_type_storage(type) == TARN_I128)
        return multiply ? multiply_into_wide(c, o) : into_wide_from_any(c, o, false, a_factor, b_factor);
    if (c->query->env.isa == TARN_ISA_AVX2)
        into_narrow_avx2(o, multiply, a_factor, b_factor);
    else
        into_narrow(o, multiply, a_factor, b_factor);
    return true;
}

tarn_status tarn_decimal_arithmetic(tarn_call *c) {
    char sign = (char)c->option;
    bool done = (sign == '+' || sign == '-' || sign == '*') && compute_quickly(c, sign);
    if (sign == '/') TRY(tarn_divide_quickly(c, &done));
    return done ? TARN_OK : tarn_each_row(c, compute_row);
}
