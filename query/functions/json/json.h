/* What the JSON and CSV functions share. */
#pragma once

#include "functions/scalar/text.h"
#include "text/csv_tokens.h"
#include "text/json_values.h"

/* One thread's means to parse, convert and print. */
typedef struct {
    tarn_arena arena, scratch; /* the latter is for one row */
    tarn_json_parser *parser;
    tarn_buffer mended;
    tarn_text_options options;
    tarn_cell_reader cells;
    tarn_text_field *root;
    tarn_csv_dialect dialect;
    tarn_csv_tokens tokens;
} tarn_format_state;

/* If the last argument is a map other than the first, it is a constant with the options. */
MUST_USE tarn_status tarn_format_state_init(tarn_format_state *state, const tarn_query *q,
                                            const tarn_expr *call, tarn_text_format format, bool for_writing,
                                            tarn_error *err);
void tarn_format_state_done(tarn_format_state *state);

/* Folds the options, if argument `index` is there. */
MUST_USE tarn_status tarn_fold_options(tarn_query *q, tarn_expr *call, size_t index);

/* For overloads, whose option is a tarn_text_format. */
tarn_status tarn_format_prepare(tarn_call *c);
void tarn_format_release(void *state);
#define TARN_FORMAT_STATE(format, prepare_) \
    .option = format, .state_size = sizeof(tarn_format_state), .prepare = prepare_, \
    .release = tarn_format_release

/* Parses padded text as Spark does, which allows single quotes and ignores what follows the value. `*out` is
 * NULL if it is not JSON. */
MUST_USE tarn_status tarn_parse_spark_json(tarn_format_state *state, tarn_text text, const tarn_json **out,
                                           tarn_error *err);
