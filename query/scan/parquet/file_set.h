/* The relation behind both Parquet paths and Delta snapshots: Parquet files, each with partition values. A
 * file is known by its place in the listing or the snapshot. */
#pragma once

#include "parquet/reader.h"
#include "scan/files.h"
#include "scan/relations.h"
#include "snapshot.h"

typedef struct {
    const uint32_t *items;
    size_t count;
} tarn_file_numbers;

/* A footer that planning has read, with what was worked out from it. The scan uses it too. */
typedef struct {
    uint32_t file;
    tarn_parquet_reader *reader;
    struct tarn_footer_column **columns; /* for each field of the schema; see estimate.c */
} tarn_known_footer;

/* What planning remembers. Only the statement's thread changes it. */
typedef struct {
    TARN_LIST(tarn_known_footer) footers;
    tarn_expr_list conditions; /* the last that were used for pruning, and the files that they left */
    tarn_file_numbers left;
} tarn_planning_memory;

typedef struct {
    tarn_relation relation;
    tarn_file_numbers files;
    const tarn_snapshot *snapshot; /* NULL for `listed` files */
    tarn_file_list listed;
    const tarn_type *stored_schema; /* the schema's fields, as the files name them */
    tarn_field_match match;
    tarn_batch partitions;
    const int32_t *partition_places; /* for each field of the schema, its column of `partitions` or -1 */
    tarn_planning_memory *memory;
} tarn_file_set;

extern const tarn_operator tarn_parquet_scan_operator;

static inline const tarn_file_set *tarn_file_set_of(const tarn_plan *scan) {
    assert(scan->scan.relation->scan == &tarn_parquet_scan_operator);
    return (const tarn_file_set *)scan->scan.relation;
}

static inline uint64_t tarn_file_set_size(const tarn_file_set *set, uint32_t file) {
    return set->snapshot ? set->snapshot->files[file]->size : set->listed.items[file].size;
}

/* The file's row of `partitions`. */
static inline uint32_t tarn_file_set_partition(const tarn_file_set *set, uint32_t file) {
    return set->snapshot ? set->snapshot->files[file]->partition : file;
}

/* The column of `partitions` that one of a scan's reads gives; NULL if it gives none. */
static inline const tarn_vector *tarn_partition_values(const tarn_file_set *set, const tarn_scan_read *read) {
    int32_t place = read->field < 0 ? -1 : set->partition_places[read->field];
    return place < 0 ? NULL : &set->partitions.columns[place];
}

static inline bool tarn_read_is_stored(const tarn_file_set *set, const tarn_scan_read *read) {
    return read->field >= 0 && set->partition_places[read->field] < 0;
}

/* The place of a column among a scan's reads, or -1. */
int tarn_scan_find_read(const tarn_plan *scan, tarn_column_id id);

/* The scan's reads as the input of a program. */
MUST_USE tarn_status tarn_scan_read_columns(const tarn_plan *scan, tarn_arena *arena, tarn_column_list *out,
                                            tarn_error *err);

/* What to ask a file for, to get a read that is stored. */
MUST_USE tarn_status tarn_file_set_wanted_field(const tarn_file_set *set, const tarn_scan_read *read,
                                                tarn_arena *arena, tarn_field *out, tarn_error *err);

void tarn_file_set_prefetch(const tarn_file_set *set, const tarn_env *env, uint32_t file);
MUST_USE tarn_status tarn_file_set_open(const tarn_file_set *set, const tarn_env *env, uint32_t file,
                                        tarn_file **out, tarn_error *err);

MUST_USE tarn_status tarn_file_set_read_footer(const tarn_file_set *set, const tarn_env *env, uint32_t file,
                                               tarn_parquet_reader **out, tarn_error *err);

tarn_known_footer *tarn_file_set_known_footer(const tarn_file_set *set, uint32_t file); /* or NULL */

/* Makes the footers of some files known, reading them in parallel. */
MUST_USE tarn_status tarn_file_set_learn_footers(tarn_query *q, const tarn_file_set *set,
                                                 tarn_file_numbers files);

tarn_status tarn_file_set_estimate(tarn_query *q, const tarn_plan *scan, tarn_scan_estimate *out);
