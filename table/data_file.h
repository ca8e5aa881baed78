/* One file of a table, as the log describes it. */
#pragma once

#include "properties.h"

/* Where a file's deleted rows are listed (§Deletion Vector Descriptor Schema). */
typedef struct {
    char storage;     /* 'u': in a file of the table; 'p': at an absolute path; 'i': inline */
    const char *text; /* pathOrInlineDv */
    int32_t offset;   /* -1 for none */
    int32_t size;
    int64_t cardinality;
} tarn_deletion_descriptor;

/* What few files have. */
typedef struct {
    const char *uri;                           /* the log's spelling, if Tarn would escape `path` otherwise */
    const tarn_deletion_descriptor *deletions; /* may be NULL */
    tarn_properties tags;
    int64_t base_row_id, row_commit_version; /* -1 for none */
    const char *clustering_provider;
} tarn_file_extras;

typedef struct {
    const char *path; /* decoded; within the table's folder unless absolute */
    uint64_t size;
    int64_t modified_millis;        /* of a removed file: when it was removed */
    int64_t rows;                   /* deleted ones included; -1 if unknown */
    const tarn_file_extras *extras; /* may be NULL */
    uint32_t partition;             /* a row of the snapshot's `partitions` */
    int32_t bucket;                 /* under the table's present bucketing; -1: it may hold any key */
    uint32_t stats_block, stats_offset, stats_length; /* for stats.h */
    uint32_t spelling; /* for file_set.h: the partition values as the log has them */
    bool removed;
} tarn_data_file;

static inline const tarn_deletion_descriptor *tarn_data_file_deletions(const tarn_data_file *file) {
    return file->extras ? file->extras->deletions : NULL;
}

/* The rows that a scan gives; -1 if unknown. */
static inline int64_t tarn_data_file_live_rows(const tarn_data_file *file) {
    const tarn_deletion_descriptor *deletions = tarn_data_file_deletions(file);
    return file->rows >= 0 && deletions ? file->rows - deletions->cardinality : file->rows;
}

/* The whole path, for the store, of a path within the table at `root`. NULL if memory is refused. */
char *tarn_table_path(tarn_arena *arena, const char *root, const char *path);
