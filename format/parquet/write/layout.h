/* How a schema is stored: its leaves, and the way down to each. */
#pragma once

#include "parquet/format.h"
#include "parquet/thrift.h"
#include "parquet/write/writer.h"

/* One field on the way from the schema's root to a leaf. */
typedef struct {
    uint32_t field;            /* its index in its parent */
    bool optional;             /* it may be null, and adds a definition level */
    bool repeats;              /* it is an array or a map */
    const char *name;          /* in the file */
    const char *repeated_name; /* of the group that Parquet puts inside an array or a map */
} tarn_leaf_step;

typedef struct {
    const tarn_type *type;
    const char *path; /* joined by dots */
    const tarn_leaf_step *steps;
    uint32_t step_count;
    tarn_physical_type physical;
    uint8_t width; /* of a stored value; 0 for a byte array */
    uint8_t max_definition, max_repetition;
    bool bloom;
} tarn_leaf_layout;

struct tarn_parquet_layout {
    tarn_env env;
    tarn_arena arena;
    const tarn_type *schema;
    tarn_parquet_write_options options; /* with the defaults filled in, and without the lists */
    tarn_codec codec;
    TARN_LIST(tarn_leaf_layout) leaves;
    size_t element_count;
    tarn_buffer elements;        /* the footer's SchemaElements, encoded, one after another */
    tarn_buffer sorting_columns; /* the encoded list, or empty */
};

/* Whether the leaf's values are encoded as bytes: text, and decimals too wide for 64 bits. */
static inline bool tarn_leaf_holds_bytes(const tarn_leaf_layout *leaf) {
    return leaf->physical == TARN_PHYSICAL_BYTE_ARRAY || leaf->physical == TARN_PHYSICAL_FIXED;
}

/* A union whose chosen member is an empty struct. */
static inline void tarn_thrift_write_choice(tarn_thrift_writer *w, int32_t id, int32_t member) {
    tarn_thrift_begin_struct(w, id);
    tarn_thrift_begin_struct(w, member);
    tarn_thrift_end_struct(w);
    tarn_thrift_end_struct(w);
}
