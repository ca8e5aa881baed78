/* The ways in which people and spreadsheets write numbers, dates and missing values. Text comes trimmed. */
#pragma once

#include "core/value_text.h"

#define TARN_MAX_NUMBER_BYTES 120

typedef struct {
    char text[TARN_MAX_NUMBER_BYTES + 8]; /* as a program would write it: -1234.5e3 */
    size_t length;
    int32_t digits;              /* significant ones, without trailing zeros */
    int32_t whole_digits, scale; /* on either side of the point, once the exponent is applied */
    bool is_integer;             /* it has neither a decimal mark nor an exponent */
    bool is_code;                /* it may be no quantity at all: 007, +44, (1), 10.100.200.250 */
    char mark;                   /* the last '.' or ',' in it, or 0 */
    bool is_ambiguous;           /* 1.234 or 1,234: with the other decimal mark it is another number */
} tarn_number_text;

/* With `loose`, also takes thousands marks, wide digits, and the minus signs of typesetters and
 * accountants. */
bool tarn_spelling_number(const char *text, size_t length, char decimal_mark, bool loose,
                          tarn_number_text *out);

/* Whether a DOUBLE gives back the same digits. */
bool tarn_number_survives_double(const tarn_number_text *number);

typedef struct {
    bool valid[2]; /* read month first, and day first */
    int32_t days[2];
    tarn_timestamp_parts parts; /* all but the days */
} tarn_date_text;

/* A date with a year of four digits, then maybe a time and an offset. Without `loose`, only ISO 8601's
 * order. */
bool tarn_spelling_date(const char *text, size_t length, bool loose, tarn_date_text *out);

bool tarn_spelling_is_null(const char *text, size_t length);                     /* NA, NULL and the like */
bool tarn_spelling_special_number(const char *text, size_t length, double *out); /* NaN and the infinities */
