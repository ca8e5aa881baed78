/* Bitwise operators, and integers in other bases. */
#include <stdlib.h>

#include "functions/scalar/text.h"

/* These work byte by byte, whatever the width. */
static ALWAYS_INLINE tarn_status bitwise(tarn_call *c) {
    const uint8_t *a = c->args[0].data, *b = c->args[c->arg_count - 1].data;
    uint8_t *restrict out = c->result->data;
    size_t size = c->rows * tarn_type_width(c->result->type);
    switch (c->option) {
    case '&':
        for (size_t i = 0; i < size; i++) out[i] = a[i] & b[i];
        break;
    case '|':
        for (size_t i = 0; i < size; i++) out[i] = a[i] | b[i];
        break;
    case '^':
        for (size_t i = 0; i < size; i++) out[i] = a[i] ^ b[i];
        break;
    default:
        for (size_t i = 0; i < size; i++) out[i] = (uint8_t)~a[i];
        break;
    }
    return TARN_OK;
}
TARN_DEFINE_TWINS(bitwise)

static tarn_status resolve_bitwise(tarn_query *q, tarn_expr **call) {
    const tarn_type *type;
    for (size_t i = 0; i < (*call)->arg_count; i++) TRY(tarn_arg_expect(q, *call, i, "integral"));
    TRY(tarn_args_unify(q, *call, 0, 1, &type));
    tarn_call_choose(q, *call, 0, type);
    return TARN_OK;
}

enum { SHIFT_LEFT, SHIFT_RIGHT, SHIFT_RIGHT_UNSIGNED };

#define DEFINE_SHIFT(name, T, U) \
    static tarn_status name(tarn_call *c) { \
        const T *in = TARN_ARG(T, c, 0); \
        const int32_t *counts = TARN_ARG(int32_t, c, 1); \
        T *restrict out = c->result->data; \
        int64_t direction = c->option; \
        for (size_t i = 0, rows = c->rows; i < rows; i++) { \
            int count = counts[i] & (int)(8 * sizeof(T) - 1); \
            out[i] = direction == SHIFT_RIGHT \
                         ? in[i] >> count \
                         : (T)(direction == SHIFT_LEFT ? (U)in[i] << count : (U)in[i] >> count); \
        } \
        return TARN_OK; \
    }
DEFINE_SHIFT(shift_int, int32_t, uint32_t)
DEFINE_SHIFT(shift_bigint, int64_t, uint64_t)

static tarn_status bit_count(tarn_call *c, size_t row) {
    return tarn_return(int32_t, c, row, __builtin_popcountll((uint64_t)tarn_integer_at(c->args, row)));
}

static tarn_status bit_get(tarn_call *c, size_t row) {
    int32_t position = TARN_ARG(int32_t, c, 1)[row], bits = 8 * (int32_t)tarn_type_width(c->args[0].type);
    if (position < 0 || position >= bits)
        return tarn_row_error(c, row, "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE",
                              "the bit's position must be 0 to %d, not %d", bits - 1, position);
    return tarn_return(int8_t, c, row, (int8_t)(tarn_integer_at(c->args, row) >> position & 1));
}

#define MAX_BASE 36

static tarn_status return_in_base(tarn_call *c, size_t row, uint64_t value, unsigned base, bool negative) {
    char text[65], *end = text + sizeof text, *at = end;
    do *--at = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[value % base];
    while (value /= base);
    if (negative) *--at = '-';
    return tarn_return_copy(c, row, at, (size_t)(end - at));
}

static tarn_status integer_in_base(tarn_call *c, size_t row) {
    return return_in_base(c, row, TARN_ARG(uint64_t, c, 0)[row], (unsigned)c->option, false);
}

static tarn_status bytes_in_hex(tarn_call *c, size_t row) {
    return tarn_return_hex(c, row, tarn_arg_text(c, 0, row), "0123456789ABCDEF");
}

static tarn_status convert_base(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    int64_t from = TARN_ARG(int32_t, c, 1)[row], to = TARN_ARG(int32_t, c, 2)[row];
    while (text.length && *text.data == ' ') text = tarn_text_from(text, 1);
    if (!text.length || from < 2 || from > MAX_BASE || labs(to) < 2 || labs(to) > MAX_BASE)
        return tarn_return_null(c, row);
    bool negative = *text.data == '-';
    uint64_t value = 0;
    for (size_t at = negative; at < text.length && tarn_digit_value(text.data[at]) < from; at++) {
        if (!__builtin_mul_overflow(value, (uint64_t)from, &value) &&
            !__builtin_add_overflow(value, (uint64_t)tarn_digit_value(text.data[at]), &value))
            continue;
        if (!c->lenient)
            return tarn_row_error(c, row, "ARITHMETIC_OVERFLOW", "%s does not fit 64 bits",
                                  tarn_label_value(c, c->args, row).text);
        value = UINT64_MAX;
        break;
    }
    bool top_bit = value >> 63;
    if (to > 0)
        return return_in_base(c, row, !negative ? value : top_bit ? UINT64_MAX : -value, (unsigned)to, false);
    return return_in_base(c, row, top_bit ? -value : value, (unsigned)-to, negative || top_bit);
}

#define BITWISE(name, count, sign, usage, summary) \
    TARN_RESOLVED(name, count, count, TARN_PURE, resolve_bitwise, usage, summary, \
                  {.kernels = TARN_TWINS(bitwise), .option = sign})
#define SHIFT(name, direction, summary) \
    TARN_FUNCTION(name, TARN_PURE, name "(x, count)", summary, \
                  {"int, int", "int", .kernels = {shift_int}, .option = direction}, \
                  {"bigint, int", "bigint", .kernels = {shift_bigint}, .option = direction})

const tarn_function tarn_bit_functions[] = {
    BITWISE("&", 2, '&', "a & b", "The bits set in both."),
    BITWISE("|", 2, '|', "a | b", "The bits set in either."),
    BITWISE("^", 2, '^', "a ^ b", "The bits set in exactly one."),
    BITWISE("~", 1, '~', "~a", "The opposite bits."),
    SHIFT("shiftleft", SHIFT_LEFT, "Shifts the bits left."),
    SHIFT("shiftright", SHIFT_RIGHT, "Shifts the bits right, keeping the sign."),
    SHIFT("shiftrightunsigned", SHIFT_RIGHT_UNSIGNED, "Shifts the bits right, bringing in zeroes."),
    TARN_ALIAS("<<", "shiftleft"),
    TARN_ALIAS(">>", "shiftright"),
    TARN_ALIAS(">>>", "shiftrightunsigned"),
    TARN_FUNCTION("bit_count", TARN_PURE, "bit_count(x)", "How many of its 64 bits are set.",
                  {"integral", "int", bit_count}, {"boolean", "int", bit_count}),
    TARN_FUNCTION("bit_get", TARN_STRICT, "bit_get(x, position)", "One bit, counted from the lowest at 0.",
                  {"integral, int", "tinyint", bit_get}),
    TARN_ALIAS("getbit", "bit_get"),
    TARN_FUNCTION("bin", TARN_PURE, "bin(x)", "A bigint in binary digits.",
                  {"bigint", "string", integer_in_base, .option = 2}),
    TARN_FUNCTION("hex", TARN_PURE, "hex(x)", "A bigint, or the bytes of a text, in hexadecimal digits.",
                  {"bigint", "string", integer_in_base, .option = 16}, {"binary", "string", bytes_in_hex},
                  {"string", "string", bytes_in_hex}),
    TARN_FUNCTION("conv", TARN_STRICT, "conv(digits, from, to)",
                  "Converts between bases 2 to 36; a negative `to` keeps the sign.",
                  {"string, int, int", "string", convert_base, .errors = TARN_ERRORS_FAIL_IF_ANSI}),
    {0},
};
