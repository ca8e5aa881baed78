/* Anything that can be scanned: a table's snapshot, files, a stream. It lasts as long as the statement. */
#pragma once

#include "plan/plan.h"

typedef struct {
    tarn_bounds bounds;
    double distinct; /* 0 if unknown */
} tarn_column_estimate;

typedef struct {
    double rows; /* before the scan's conditions, less what they prune without reading */
    bool exact;  /* `rows` and any exact bounds describe just the rows that the scan gives, conditions
                  * applied */
    tarn_column_estimate *columns; /* zeroed by the caller; one for each of the scan's `reads` */
} tarn_scan_estimate;

/* A relation whose files each hold one bucket: the rows with one remainder of Spark's hash of some fields. */
typedef struct {
    uint32_t count; /* 0: no buckets */
    size_t field_count;
    const uint32_t *fields;
    uint64_t bytes, stray_bytes; /* in all files, and in those that may hold any key */

    /* The relation with just the files that may hold buckets whose remainder by `modulus`, a divisor of
     * `count`, is at least `first` and below `end`. */
    tarn_status (*narrow)(tarn_query *q, const tarn_relation *relation, uint32_t modulus, uint32_t first,
                          uint32_t end, const tarn_relation **out);
} tarn_relation_buckets;

/* The first member of each kind of relation. */
struct tarn_relation {
    const char *name;        /* for plans */
    const tarn_type *schema; /* a struct */
    const tarn_operator *scan;
    bool filters;       /* the scan applies its plan's `exprs` and runtime filters */
    bool prunes_fields; /* the scan can leave out fields of structs */
    bool has_files;     /* the scan can give the TARN_SCAN_ columns */
    tarn_relation_buckets buckets;

    /* Cheap, and may be called more than once. Bounds must be true ones or absent. */
    tarn_status (*estimate)(tarn_query *q, const tarn_plan *scan, tarn_scan_estimate *out);

    /* Optional: appends to the scan's line in EXPLAIN, such as how many files are pruned. */
    tarn_status (*explain)(tarn_query *q, const tarn_plan *scan, tarn_buffer *out);
};
