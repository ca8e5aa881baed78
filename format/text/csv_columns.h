/* Converts the plainly written cells of a CSV column in tight loops. */
#pragma once

#include "core/vector.h"
#include "text/cell.h"
#include "text/csv_tokens.h"

typedef struct {
    const char *text;
    const uint32_t *ends;   /* of the tokens, moved on by the column's position in its record */
    const uint32_t *firsts; /* for each row, the index of its first field among the tokens */
    uint32_t gap;           /* from the end of the field before to this one's start */
    char quote;
    bool plain_quotes; /* a cell that starts with a quote is the text up to its last byte */
    const tarn_cell_format *format;
    const tarn_text_options *options;
    tarn_vector *out; /* flat, with zeroed nulls */
    bool has_nulls;
} tarn_csv_column;

/* Fills rows from `row` on, and returns the first that needs the general rules, or `end`. */
typedef size_t (*tarn_csv_column_loop)(tarn_csv_column *column, size_t row, size_t end);

/* NULL if every cell needs the general rules. */
tarn_csv_column_loop tarn_csv_column_loop_for(const tarn_cell_format *format,
                                              const tarn_text_options *options, tarn_isa isa);

/* Starts the work of the AVX2 loops: fills rows for as long as whole groups of cells are very plain. */
size_t tarn_csv_groups_avx2(const tarn_csv_column *column, size_t row, size_t end);
