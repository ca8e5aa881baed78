/* Relations over Parquet files and Delta snapshots. They last as long as the statement. */
#pragma once

#include "plan/relation.h"
#include "snapshot.h"

typedef struct {
    const char *const *paths; /* files, folders or globs */
    size_t path_count;
    bool merge_schemas;      /* the columns of all files; else those of the first, as in Spark */
    const tarn_type *schema; /* a struct to read the files as; may be NULL */
    bool needs_all_columns;  /* a column or field that `schema` lacks is an error */
} tarn_parquet_source;

/* The files' columns, then the partition columns of their folders. */
MUST_USE tarn_status tarn_parquet_relation(tarn_query *q, const tarn_parquet_source *source,
                                           const tarn_relation **out);

/* Borrows the snapshot, whose files must be loaded, until the statement ends. */
MUST_USE tarn_status tarn_delta_relation(tarn_query *q, const tarn_snapshot *snapshot,
                                         const tarn_relation **out);

/* The same over only `files[0..count)`, in that order. They are places in the snapshot's list, and so is
 * TARN_SCAN_FILE_INDEX. */
MUST_USE tarn_status tarn_delta_relation_of_files(tarn_query *q, const tarn_snapshot *snapshot,
                                                  const uint32_t *files, size_t count,
                                                  const tarn_relation **out);

/* The files, numbered as by TARN_SCAN_FILE_INDEX, that may hold a row for which all `conditions` are true.
 * These are over the `reads` of `scan`, a scan of one of the relations above; any that read other columns, or
 * are volatile, are ignored. Conditions on partition columns alone are decided exactly. Reads no data
 * file. */
MUST_USE tarn_status tarn_scan_matching_files(tarn_query *q, const tarn_plan *scan,
                                              tarn_expr *const *conditions, size_t condition_count,
                                              const uint32_t **files, size_t *count);
