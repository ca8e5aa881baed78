/* A file's schema: Parquet's tree of groups, mapped to Tarn's types. */
#pragma once

#include "parquet/reader.h"
#include "parquet/thrift.h"

/* Groups within groups, the root's included. It lets a level fit one byte. */
#define TARN_PARQUET_MAX_DEPTH 250

/* Where a value of the mapped schema shows in the levels of the leaves below it. */
typedef struct tarn_stored_node {
    const tarn_type *type;
    uint8_t definition; /* from this level on it is not null; a list or map has an element from the next */
    uint8_t repetition; /* how many lists and maps it is inside */
    uint32_t first_leaf;
    const struct tarn_stored_node *children; /* one for each field of the type */
} tarn_stored_node;

typedef struct {
    tarn_stored_node root;
    TARN_LIST(tarn_parquet_leaf) leaves;
} tarn_parquet_schema;

/* Reads the footer's list of SchemaElement. The result lives in `arena`. */
MUST_USE tarn_status tarn_parquet_parse_schema(tarn_thrift_reader *r, tarn_thrift_type type,
                                               tarn_arena *arena, tarn_parquet_schema *out, tarn_error *err);
