/* Reading Parquet. A reader holds a file's footer, a projection says which columns to make of it, and a
 * cursor decodes them. Readers and projections never change, so threads share them; a cursor is one
 * thread's. */
#pragma once

#include "core/cursor.h"
#include "core/predicate.h"
#include "core/vector.h"
#include "io/store.h"
#include "parquet/format.h"

typedef struct tarn_parquet_reader tarn_parquet_reader;
typedef struct tarn_parquet_projection tarn_parquet_projection;
typedef struct tarn_parquet_cursor tarn_parquet_cursor;

/* A column as the file stores it. */
typedef struct {
    const char *path;      /* the names from the root, joined by dots */
    const tarn_type *type; /* what it is read as */
    tarn_physical_type physical;
    int32_t fixed_length;
    tarn_logical_type logical; /* from the converted type if the file has only that */
    tarn_time_unit unit;       /* TIME and TIMESTAMP */
    bool is_unsigned;          /* INTEGER */
    bool has_order;            /* the footer says how `min_value` and `max_value` were chosen */
    bool has_unknown_type;     /* it is read as its physical type, whatever its annotation means */
    uint16_t max_definition, max_repetition;
} tarn_parquet_leaf;

typedef struct {
    uint64_t first_row, rows;
    uint64_t uncompressed_bytes;
    tarn_cursor sorting_columns; /* the encoded Thrift list; empty if there is none */
} tarn_parquet_row_group;

typedef struct {
    const char *key, *value; /* both end in a NUL; a missing value is empty */
    size_t value_length;
} tarn_parquet_property;

typedef struct {
    const tarn_type *schema; /* a struct, whose flat fields are the leaves, in order */
    uint64_t rows;
    const char *created_by; /* empty if not given */
    bool is_sealed;         /* Tarn wrote it, with checksums on everything */
    size_t leaf_count, row_group_count, property_count;
    const tarn_parquet_leaf *leaves;
    const tarn_parquet_row_group *row_groups;
    const tarn_parquet_property *properties;
} tarn_parquet_metadata;

/* Bytes of the file; a `size` of 0 means none, or for a Bloom filter with an offset, an unknown size. */
typedef struct {
    uint64_t offset, size;
} tarn_extent;

/* As stored. A bound that is absent has a NULL `at`, and a count that is absent is -1. */
typedef struct {
    tarn_cursor min, max;
    bool is_legacy; /* the bounds are the old fields, which were compared as signed */
    bool min_inexact, max_inexact, min_exact, max_exact; /* what the file says, if anything */
    int64_t null_count, distinct_count, nan_count;
} tarn_parquet_statistics;

/* The cursors point into the reader's footer. */
typedef struct {
    tarn_codec codec;
    uint32_t encodings;   /* a bit for each tarn_encoding */
    bool only_dictionary; /* every data page is known to use the dictionary */
    uint64_t values;      /* nulls included */
    tarn_extent pages;    /* all of them, the dictionary first */
    uint64_t data_offset; /* of the first data page */
    uint64_t uncompressed_bytes;
    tarn_extent column_index, offset_index, bloom_filter;
    tarn_parquet_statistics statistics;
    tarn_cursor properties; /* the encoded list of KeyValue; empty if there is none */
    tarn_cursor encoded;    /* the whole ColumnChunk struct */
} tarn_parquet_chunk;

/* Reads the footer; the chunks' metadata is decoded when asked for. `file` is borrowed for the call, and
 * later calls that read are given it, or the same file opened again. `budget` must outlive the reader. */
MUST_USE tarn_status tarn_parquet_open(tarn_file *file, tarn_budget *budget, tarn_parquet_reader **out,
                                       tarn_error *err);
void tarn_parquet_free(tarn_parquet_reader *reader); /* accepts NULL */

static inline void tarn_parquet_freep(tarn_parquet_reader **reader) {
    tarn_parquet_free(TAKE(*reader));
}

/* These last as long as the reader. */
const tarn_parquet_metadata *tarn_parquet_metadata_of(const tarn_parquet_reader *reader);
const tarn_parquet_property *tarn_parquet_find_property(const tarn_parquet_reader *reader, const char *key);

MUST_USE tarn_status tarn_parquet_chunk_of(const tarn_parquet_reader *reader, size_t row_group, size_t leaf,
                                           tarn_parquet_chunk *out, tarn_error *err);

/* The statistics that can be trusted, in the leaf's type. Long text points into the footer. */
MUST_USE tarn_status tarn_parquet_bounds(const tarn_parquet_reader *reader, size_t row_group, size_t leaf,
                                         tarn_bounds *out, tarn_error *err);

/* Roughly how many distinct values a chunk has, by its statistics or its dictionary's header; 0 if
 * unknown. */
MUST_USE tarn_status tarn_parquet_chunk_distinct(const tarn_parquet_reader *reader, tarn_file *file,
                                                 size_t row_group, size_t leaf, uint64_t *out,
                                                 tarn_error *err);

/* Whether a column stored as the flat type `from` can be read as `to`. A value that then does not fit, as an
 * INT read as TINYINT, is an error; nanoseconds read as microseconds are cut. */
bool tarn_parquet_can_widen(const tarn_type *from, const tarn_type *to);

typedef enum {
    TARN_MATCH_BY_NAME, /* exactly, or else ignoring case */
    TARN_MATCH_BY_ID,   /* by field id, for the wanted fields that have one */
} tarn_field_match;

/* Plans to read `wanted`, in that order and with exactly those types. Only the leaves that they name are
 * read. A field that the file lacks is null, at any depth. A narrower stored type is widened, and any other
 * difference is an error. The projection lives in `arena`, and borrows the reader and `wanted`. */
MUST_USE tarn_status tarn_parquet_project(const tarn_parquet_reader *reader, const tarn_field *wanted,
                                          size_t count, tarn_field_match match, tarn_arena *arena,
                                          const tarn_parquet_projection **out, tarn_error *err);

/* The leaf behind a flat column, or behind a flat field `depth` structs inside one; -1 if there is none. */
int tarn_parquet_projected_leaf(const tarn_parquet_projection *projection, size_t column,
                                const uint32_t *fields, size_t depth);

/* Like tarn_parquet_bounds, in a projected column's own type. Nothing is known of a nested column. */
MUST_USE tarn_status tarn_parquet_column_bounds(const tarn_parquet_projection *projection, size_t row_group,
                                                size_t column, tarn_bounds *out, tarn_error *err);

/* By the footer alone. The predicate's columns are the projection's; NULL matches. */
bool tarn_parquet_may_match(const tarn_parquet_projection *projection, size_t row_group,
                            const tarn_predicate *predicate);

/* Rows of a row group, numbered from the file's start. */
typedef struct {
    uint64_t first_row;
    size_t rows; /* at most TARN_BATCH_ROWS; 0 at the row group's end */
} tarn_parquet_window;

/* Totals since the cursor was made. */
typedef struct {
    uint64_t row_groups_read, row_groups_pruned;
    uint64_t pages_read, pages_skipped; /* skipped ones count only where the cursor came to know of them */
    uint64_t bytes_read;
} tarn_parquet_counters;

/* A cursor keeps its buffers from one row group or file to the next. `env` is copied. */
MUST_USE tarn_status tarn_parquet_cursor_new(const tarn_env *env, tarn_parquet_cursor **out, tarn_error *err);
void tarn_parquet_cursor_free(tarn_parquet_cursor *cursor); /* accepts NULL */

static inline void tarn_parquet_cursor_freep(tarn_parquet_cursor **cursor) {
    tarn_parquet_cursor_free(TAKE(*cursor));
}

/* Moves to a row group, and leaves out the parts of it that bounds, Bloom filters, dictionaries and the page
 * index show not to match `predicate`, which may be NULL. The other rows are not filtered. Borrows `file` and
 * `projection` until the next start, and the predicate for the call. Also valid after a failure. */
MUST_USE tarn_status tarn_parquet_cursor_start(tarn_parquet_cursor *cursor, tarn_file *file,
                                               const tarn_parquet_projection *projection, size_t row_group,
                                               const tarn_predicate *predicate, tarn_error *err);

/* Right after `start`: leaves out the rows outside a range, numbered from the file's start. */
void tarn_parquet_cursor_limit(tarn_parquet_cursor *cursor, uint64_t first_row, uint64_t end_row);

/* Moves to the next rows, and ends the life of the vectors read so far. Decodes nothing. */
MUST_USE tarn_status tarn_parquet_cursor_next(tarn_parquet_cursor *cursor, tarn_parquet_window *out,
                                              tarn_error *err);

/* Decodes one column, at most once in a window: its rows `picks[0..count)`, which ascend from the window's
 * start, or all if `picks` is NULL. Pages that no call needs are not decompressed. `out` has any shape. */
MUST_USE tarn_status tarn_parquet_cursor_read(tarn_parquet_cursor *cursor, size_t column,
                                              const uint32_t *picks, size_t count, tarn_vector *out,
                                              tarn_error *err);

/* The same, but numbers too stay a TARN_DICTIONARY if the stored dictionary is small beside the row group:
 * for callers that work once for each entry. */
MUST_USE tarn_status tarn_parquet_cursor_read_codes(tarn_parquet_cursor *cursor, size_t column,
                                                    const uint32_t *picks, size_t count, tarn_vector *out,
                                                    tarn_error *err);

/* `next`, then `read` of every column. `out` has no rows at the row group's end. */
MUST_USE tarn_status tarn_parquet_cursor_batch(tarn_parquet_cursor *cursor, tarn_batch *out, tarn_error *err);

const tarn_parquet_counters *tarn_parquet_cursor_counters(const tarn_parquet_cursor *cursor);

/* `batch` is borrowed for the call. */
typedef tarn_status (*tarn_batch_visitor)(void *context, const tarn_batch *batch, tarn_error *err);

/* Gives all rows of the file, in order and on the calling thread. The batches' columns are the fields of the
 * struct `wanted`, matched by name, or the file's own if it is NULL. */
MUST_USE tarn_status tarn_parquet_read_all(const tarn_env *env, tarn_file *file, const tarn_type *wanted,
                                           tarn_batch_visitor visit, void *context, tarn_error *err);

/* Decodes every page and index, and checks every checksum. */
MUST_USE tarn_status tarn_parquet_verify(const tarn_env *env, tarn_file *file, tarn_error *err);
