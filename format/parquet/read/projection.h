/* The wanted columns, matched with a file's schema. */
#pragma once

#include "parquet/read/footer.h"

/* A leaf to read. Its vector has an entry for each level from `slot_definition` up: lower ones stand for null
 * or empty lists above it. */
typedef struct {
    uint32_t index; /* among the file's leaves */
    uint8_t slot_definition;
    bool keeps_levels; /* a nested value takes its shape from them */
    tarn_conversion conversion;
} tarn_projected_leaf;

typedef struct tarn_projected_node {
    const tarn_type *type;
    const tarn_stored_node *stored; /* NULL if it reads as null */
    uint8_t slot_definition;
    uint32_t first_leaf, end_leaf; /* the projected leaves below; the first gives a nested value's shape */
    bool has_lists;
    const struct tarn_projected_node *children;
} tarn_projected_node;

struct tarn_parquet_projection {
    const tarn_parquet_reader *reader;
    size_t column_count;
    const tarn_projected_node *columns;
    TARN_LIST(tarn_projected_leaf) leaves;
};

/* The node that a test names; NULL if the test cannot be judged here. */
const tarn_projected_node *tarn_projected_test_node(const tarn_parquet_projection *projection,
                                                    const tarn_predicate *test);
