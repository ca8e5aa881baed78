/* What gathering evidence and converting must agree on. */
#pragma once

#include "core/value_text_scan.h"
#include "text/cell.h"
#include "text/spelling.h"

/* Without blanks or no-break spaces at either end. */
static inline tarn_scanner tarn_cell_trimmed(const char *text, size_t length) {
    tarn_scanner s = tarn_scanner_trimmed(text, length);
    while (tarn_scan_text(&s, "\u00a0")) tarn_scan_blanks(&s);
    while (tarn_scan_left(&s) >= 2 && memcmp(s.end - 2, "\u00a0", 2) == 0) s.end -= 2;
    return s;
}

static inline bool tarn_cell_is_boolean(const tarn_scanner *s) {
    return tarn_scan_rest_is(s, "true") || tarn_scan_rest_is(s, "false");
}

static inline bool tarn_cell_is_temporal(const tarn_type *type) {
    return type->id == TARN_DATE || tarn_type_is_timestamp(type);
}

/* 0 if the data is to decide. */
static inline char tarn_cell_fixed_decimal_mark(const tarn_text_options *options) {
    if (options->format != TARN_TEXT_CSV) return '.';
    return options->decimal_mark || options->detect ? options->decimal_mark : '.';
}

bool tarn_cell_special_number(const tarn_text_options *options, const char *text, size_t length, double *out);

/* By the options' patterns, that of `type` first, else by the usual spellings. `type` may be NULL. */
bool tarn_cell_date(const tarn_cell_reader *reader, const tarn_type *type, const char *text, size_t length,
                    tarn_date_text *out);
