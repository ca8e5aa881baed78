/* What import_schema.c finds out for import_array.c. */
#pragma once

#include "arrow/import.h"

typedef enum {
    TARN_ARROW_NULLS,
    TARN_ARROW_BITS,
    TARN_ARROW_AS_IS,
    TARN_ARROW_SIGNED, /* integers of `width` bytes, times `factor` or divided by minus it */
    TARN_ARROW_UNSIGNED,
    TARN_ARROW_HALF_FLOATS,
    TARN_ARROW_DECIMALS,
    TARN_ARROW_OFFSETS, /* strings or lists, by offsets of `width` bytes */
    TARN_ARROW_SIZED,   /* strings or lists, of `width` bytes or elements each */
    TARN_ARROW_VIEWS,   /* strings, or lists by offsets and sizes of `width` bytes */
    TARN_ARROW_FIELDS,
} tarn_arrow_layout;

struct tarn_arrow_form {
    const tarn_type *type;
    tarn_arrow_layout layout;
    size_t width;
    int64_t factor;
    size_t child_count;
    tarn_arrow_form *children;
    tarn_arrow_form *dictionary; /* if set, the layout is that of the indexes */
};
