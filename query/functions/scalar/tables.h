/* The tables of the general scalar functions, and what their files share. */
#pragma once

#include "functions/scalar.h"

extern const tarn_function tarn_logic_functions[], tarn_arithmetic_functions[], tarn_cast_functions[],
    tarn_like_functions[], tarn_math_functions[], tarn_rounding_functions[], tarn_bit_functions[],
    tarn_string_functions[], tarn_string_search_functions[], tarn_letter_functions[],
    tarn_encoding_functions[], tarn_hash_functions[], tarn_url_functions[], tarn_regex_functions[],
    tarn_printf_functions[], tarn_number_format_functions[], tarn_array_functions[],
    tarn_array_search_functions[], tarn_sequence_functions[], tarn_map_functions[], tarn_access_functions[],
    tarn_lambda_functions[], tarn_random_functions[], tarn_session_functions[];

/* Defines the kernel `name##_rows`, into which the row function `name` is inlined. */
#define TARN_DEFINE_ROWS(name) \
    static tarn_status name##_rows(tarn_call *c) { \
        return tarn_each_row(c, name); \
    }

/* CAST: strict, with the tarn_cast_mode as its option. */
extern const tarn_overload tarn_cast_overload;

/* Appends the text that CAST gives for a value, not null, of any type. */
MUST_USE tarn_status tarn_write_as_text(tarn_call *c, const tarn_vector *flat, size_t row, tarn_buffer *out);

/* A value of a flat type for messages, cut if long. Strings are quoted. */
typedef struct {
    char text[136];
} tarn_value_label;
tarn_value_label tarn_label_value(const tarn_call *c, const tarn_vector *flat, size_t row);

MUST_USE tarn_status tarn_decimal_arithmetic(tarn_call *c);
MUST_USE tarn_status tarn_resolve_decimal_operands(tarn_query *q, tarn_expr *call, char sign,
                                                   const tarn_type **result);
MUST_USE tarn_status tarn_divided_by_zero(tarn_call *c, size_t row, char sign);

/* The signs of the operators that have none in SQL, as the option of an arithmetic kernel. */
enum { TARN_SIGN_DIV = 'd', TARN_SIGN_PMOD = 'p' };

/* What concat and reverse become for arrays. */
extern const tarn_function tarn_concat_arrays, tarn_reverse_array;
