/* From JSON trees to evidence about their fields, and to columns. */
#pragma once

#include "core/column.h"
#include "text/field.h"
#include "text/json_tree.h"

typedef struct {
    tarn_cell_reader *cells;
    tarn_arena *arena;      /* of the fields */
    const tarn_type *known; /* NULL, or a struct with types for some of the root's fields */
    uint64_t clock;         /* rises through the input, to put new fields in order */
    tarn_error *err;
} tarn_json_observer;

MUST_USE tarn_status tarn_json_observe_row(tarn_json_observer *observer, tarn_text_field *root,
                                           const tarn_json *object);
MUST_USE tarn_status tarn_json_observe(tarn_json_observer *observer, tarn_text_field *field,
                                       const tarn_json *node);

/* A value that does not fit is appended as a null, and the first such is noted here. */
typedef struct {
    tarn_cell_reader *cells;
    tarn_error *err;
    bool contradicted; /* the fields would have been decided otherwise, had this been seen */
    tarn_cell_result problem;
    const tarn_text_field *field;
    const char *text;
    size_t length;
    const tarn_text_field *last_misfit;
} tarn_json_converter;

MUST_USE tarn_status tarn_json_convert(tarn_json_converter *converter, const tarn_text_field *field,
                                       const tarn_json *node, tarn_column *out);

/* Appends an object's members to `columns`, one for each child of `parent`, which all have `rows` rows. Those
 * that are not `wanted` are left alone; NULL wants all. */
MUST_USE tarn_status tarn_json_convert_members(tarn_json_converter *converter, const tarn_text_field *parent,
                                               const tarn_json *object, const bool *wanted, size_t rows,
                                               tarn_column *columns);

/* Appends a value without blanks between its tokens. With `as_doubles`, fractions are printed as Spark's
 * are. */
MUST_USE tarn_status tarn_json_write_compact(tarn_buffer *out, const tarn_json *node, bool as_doubles,
                                             tarn_error *err);
