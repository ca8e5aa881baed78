/* Finding the files of a path, and the partition columns in their folders' names. */
#pragma once

#include "core/column.h"
#include "io/store.h"
#include "plan/query.h"

typedef struct {
    const char *path;
    uint64_t size;
    int64_t modified_millis;
    size_t root_length; /* of the start of `path` that the user named; partition folders come after it */
} tarn_listed_file;

typedef TARN_LIST(tarn_listed_file) tarn_file_list;

/* Appends, in order of name, the file at `path`, the files at any depth below that folder, or those of each
 * match of that glob (`*`, `?`, `[a-z]`, `{a,b}`). Names that start with `.`, or with `_` and hold no `=`,
 * are passed over unless spelled out. PATH_NOT_FOUND if nothing is there; an empty folder adds nothing. */
MUST_USE tarn_status tarn_list_files(tarn_query *q, const char *path, tarn_file_list *out);

/* The `name=value` folders above some files. */
typedef struct {
    const tarn_type *schema; /* a struct, without fields if the files are not partitioned */
    tarn_batch values;       /* flat, with a row for each file */
} tarn_partitions;

/* A column has the type of its namesake in the struct `declared`, which may be NULL, or else the narrowest
 * that keeps all of its values. The result lasts as long as the statement. */
MUST_USE tarn_status tarn_discover_partitions(tarn_query *q, const tarn_file_list *files,
                                              const tarn_type *declared, tarn_partitions *out);
