/* What a table is, apart from its files: schema, partitioning, buckets and configuration. */
#pragma once

#include "schema.h"

#define TARN_COLUMN_MAPPING_MODE "delta.columnMapping.mode"
#define TARN_CONSTRAINT_PREFIX "delta.constraints." /* then a CHECK constraint's name, in lower case */
#define TARN_BUCKET_COLUMNS "tarn.bucketBy"
#define TARN_BUCKET_COUNT "tarn.buckets"
#define TARN_ROW_GROUP_ROWS "tarn.rowGroupRows"
#define TARN_SORT_COLUMNS "tarn.sortBy"
#define TARN_PHYSICAL_NAME "delta.columnMapping.physicalName" /* of a field, like the next */
#define TARN_MAPPING_FIELD_ID "delta.columnMapping.id"
#define TARN_MAX_MAPPING_ID "delta.columnMapping.maxColumnId"
/* What ANALYZE TABLE counted, as estimates for the optimizer. */
#define TARN_ANALYZED_ROWS "tarn.analyzed.rows"
#define TARN_ANALYZED_DISTINCT "tarn.analyzed.distinct." /* then a column's physical name */
#define TARN_MAX_BUCKETS 100000

typedef enum { TARN_MAPPING_NONE, TARN_MAPPING_NAME, TARN_MAPPING_ID } tarn_column_mapping;

typedef TARN_LIST(const char *) tarn_names;
typedef TARN_LIST(uint32_t) tarn_indexes; /* of fields of the schema */

/* The layout that writers aim for. A file has it only if its name bears the fingerprint (see file_name.h). */
typedef struct {
    uint32_t count; /* 0: no buckets */
    tarn_indexes columns;
    uint64_t fingerprint;
    tarn_indexes sort_columns; /* ascending, nulls first; possible without buckets too */
    uint64_t sort_fingerprint; /* 0 without sort columns */
} tarn_bucketing;

typedef struct {
    const char *name; /* NULL for an invariant */
    const char *sql;
} tarn_constraint;

/* All of it lives in one arena. Edit the first group in a copy; tarn_metadata_resolve derives the second. */
typedef struct {
    const char *id, *name, *description; /* the last two may be NULL */
    int64_t created_millis;
    tarn_schema_node root;
    tarn_names partition_names;
    tarn_properties properties;

    tarn_column_mapping mapping;
    const tarn_type *schema; /* what users see */
    /* The same fields under the names that files, statistics and partition values use, with field ids under
     * column mapping. Readers match by id under TARN_MAPPING_ID, else by name. */
    const tarn_type *physical;
    const tarn_type *file_schema; /* `physical` without the partition columns: what a data file holds */
    tarn_indexes partition_columns, file_columns;
    tarn_bucketing bucketing;
    TARN_LIST(tarn_constraint) constraints; /* CHECK constraints and invariants: each row must satisfy them */
    bool append_only, change_feed, deletion_vectors, auto_compact;
    uint64_t target_file_bytes;
} tarn_metadata;

/* The metadata of a new table with these columns, resolved, with a new id. */
MUST_USE tarn_status tarn_metadata_new(tarn_arena *arena, const tarn_type *schema, tarn_metadata **out,
                                       tarn_error *err);
MUST_USE tarn_status tarn_metadata_copy(tarn_arena *arena, const tarn_metadata *from, tarn_metadata **out,
                                        tarn_error *err);
MUST_USE tarn_status tarn_metadata_resolve(tarn_arena *arena, tarn_metadata *metadata, tarn_error *err);

/* Records the layout in the properties. A count of 0 and no sort columns remove it. */
MUST_USE tarn_status tarn_metadata_set_bucketing(tarn_arena *arena, tarn_metadata *metadata,
                                                 const tarn_names *columns, int64_t count,
                                                 const tarn_names *sort_columns, tarn_error *err);

/* Renames a top-level column, in the partitioning and the bucketing too. `metadata` must be resolved. */
MUST_USE tarn_status tarn_metadata_rename_column(tarn_arena *arena, tarn_metadata *metadata, uint32_t column,
                                                 const char *name, tarn_error *err);

/* Reads a list of column names: commas between them, and backticks around any. */
MUST_USE tarn_status tarn_names_parse(tarn_arena *arena, const char *text, tarn_names *out, tarn_error *err);

/* The column's place among the partition columns, or -1. */
int tarn_metadata_partition_place(const tarn_metadata *metadata, uint32_t column);
bool tarn_metadata_same_partitioning(const tarn_metadata *a, const tarn_metadata *b); /* by physical names */

/* What statistics and file names record of an order by these columns. Never 0. */
uint64_t tarn_metadata_order_fingerprint(const tarn_metadata *metadata, const tarn_indexes *columns,
                                         bool z_order);

/* How long removed files, and log entries, are kept. Fails if the table's property is no duration. */
MUST_USE tarn_status tarn_metadata_file_retention(const tarn_metadata *metadata, int64_t *millis,
                                                  tarn_error *err);
MUST_USE tarn_status tarn_metadata_log_retention(const tarn_metadata *metadata, int64_t *millis,
                                                 tarn_error *err);

/* Readies edited metadata for a commit: checks names, types and properties, gives new fields their column
 * mapping, and resolves. `before` is the table's present metadata, or NULL for a new table. */
MUST_USE tarn_status tarn_metadata_prepare(tarn_arena *arena, tarn_metadata *metadata,
                                           const tarn_metadata *before, bool keeps_files, tarn_error *err);
