/* The inside of an Arrow builder: export_values.c fills its buffers, and export_array.c owns them. */
#pragma once

#include "arrow/export.h"

/* Lies in the array's shared block until it outgrows its place there, or else in `own`. It may be written
 * TARN_PADDING bytes past its capacity. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
    tarn_buffer own;
} tarn_arrow_buffer;

enum { TARN_ARROW_VALIDITY, TARN_ARROW_VALUES, TARN_ARROW_TEXT, TARN_ARROW_BUFFERS };

/* One array of the tree. A map's only child is the struct of its entries, which has no `type`. */
typedef struct tarn_arrow_node {
    const tarn_type *type;
    size_t length, null_count;
    tarn_arrow_buffer buffers[TARN_ARROW_BUFFERS]; /* validity stays empty until the first null */
    size_t child_count;
    struct tarn_arrow_node *children;
} tarn_arrow_node;

MUST_USE tarn_status tarn_arrow_buffer_grow(tarn_arrow_buffer *buffer, size_t capacity, tarn_error *err);

/* Appends the first `rows` of `v`. */
MUST_USE tarn_status tarn_arrow_node_append(tarn_arrow_node *node, const tarn_vector *v, size_t rows,
                                            tarn_arena *scratch, tarn_error *err);
