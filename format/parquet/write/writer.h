/* Writes Parquet as a stream. Rows are encoded as they come, so memory is that of one compressed row group.
 *
 * One thread calls tarn_parquet_writer_write, and the pool's idle threads share the columns. Or many threads
 * each fill a tarn_parquet_group and add it to the file. After a failure, only freeing is allowed. */
#pragma once

#include "core/predicate.h"
#include "core/vector.h"
#include "io/store.h"

#define TARN_DEFAULT_GROUP_BYTES ((size_t)128 << 20) /* less where the memory budget is small */

typedef struct tarn_parquet_layout tarn_parquet_layout;
typedef struct tarn_parquet_group tarn_parquet_group;
typedef struct tarn_parquet_writer tarn_parquet_writer;

typedef struct {
    uint32_t column; /* a field of the schema, of a flat type */
    bool descending, nulls_first;
} tarn_parquet_sort_key;

/* Zeroed gives the defaults. */
typedef struct {
    const char *codec; /* snappy (NULL), zstd, gzip, brotli, lz4, none; in any case */
    int level;
    size_t group_rows, group_bytes; /* a row group ends at either; bytes are counted before compression */
    size_t page_rows, page_bytes;
    const char *const *bloom_columns; /* paths of leaves, joined by dots */
    size_t bloom_count;
    const tarn_parquet_sort_key *sorted_by; /* the caller's promise, recorded in each row group */
    size_t sorted_by_count;
    bool plain_encodings; /* only PLAIN and dictionaries, for readers older than the delta encodings */
    bool pages_v2;
} tarn_parquet_write_options;

/* A schema mapped to Parquet, with the options: all that files of one kind have in common. `schema` is a
 * struct; fields with `has_id` get field ids, and those with `not_null` are required and refuse nulls. It
 * copies its arguments (`options` may be NULL), and may be shared by threads. It must outlive the groups and
 * writers made from it, as must the budget, pool and cancel of `env`. */
MUST_USE tarn_status tarn_parquet_layout_new(const tarn_env *env, const tarn_type *schema,
                                             const tarn_parquet_write_options *options,
                                             tarn_parquet_layout **out, tarn_error *err);
void tarn_parquet_layout_free(tarn_parquet_layout *layout); /* accepts NULL, like every `free` here */

/* The options in force, defaults filled in, without the lists. */
const tarn_parquet_write_options *tarn_parquet_layout_options(const tarn_parquet_layout *layout);

/* One row group being encoded, by one thread at a time. With `use_pool`, idle threads help. */
MUST_USE tarn_status tarn_parquet_group_new(const tarn_parquet_layout *layout, bool use_pool,
                                            tarn_parquet_group **out, tarn_error *err);
void tarn_parquet_group_free(tarn_parquet_group *group);

/* Encodes a batch of any length and any shapes, borrowed for the call. */
MUST_USE tarn_status tarn_parquet_group_append(tarn_parquet_group *group, const tarn_batch *batch,
                                               tarn_error *err);

/* Gives rows `first` to `first + count` of a column, in `scratch`. Called from several threads at once. */
typedef tarn_status (*tarn_column_fetcher)(void *context, size_t column, size_t first, size_t count,
                                           tarn_arena *scratch, tarn_vector *out, tarn_error *err);

/* The same for rows that need converting: each column is fetched and encoded while it is in the cache. */
MUST_USE tarn_status tarn_parquet_group_fetch(tarn_parquet_group *group, size_t rows,
                                              tarn_column_fetcher fetch, void *context, tarn_error *err);

/* Does all the encoding that is left, so that adding the group is only I/O. Nothing may be appended after. */
MUST_USE tarn_status tarn_parquet_group_seal(tarn_parquet_group *group, tarn_error *err);

size_t tarn_parquet_group_rows(const tarn_parquet_group *group);
size_t tarn_parquet_group_bytes(const tarn_parquet_group *group); /* of its finished pages */
size_t
tarn_parquet_group_room(const tarn_parquet_group *group); /* the rows to append next; 0 if it is full */

/* A flat column, or a flat field inside structs alone, over the whole file. */
typedef struct {
    const uint32_t *path; /* the field's index at each level, from the schema down */
    uint32_t depth;       /* 1 for a top-level column */
    const tarn_type *type;
    tarn_bounds bounds; /* counts are always known. Long text is cut, its max raised, and `exact` false */
    double distinct;    /* estimated; 0 if unknown */
} tarn_parquet_leaf_summary;

typedef struct {
    uint64_t rows, bytes;
    uint64_t footer_hash; /* XXH3-64 of the footer, which holds the hashes of all else */
    size_t leaf_count;
    const tarn_parquet_leaf_summary *leaves; /* in the schema's order */
} tarn_parquet_summary;

/* Borrows `output`, which must be empty, and neither finishes nor closes it. One thread at a time. */
MUST_USE tarn_status tarn_parquet_writer_new(const tarn_parquet_layout *layout, tarn_output *output,
                                             tarn_parquet_writer **out, tarn_error *err);
void tarn_parquet_writer_free(tarn_parquet_writer *writer);

/* Appends a batch of any length, starting row groups as they fill. */
MUST_USE tarn_status tarn_parquet_writer_write(tarn_parquet_writer *writer, const tarn_batch *batch,
                                               tarn_error *err);

/* Seals the group if need be, writes it, and leaves it empty for reuse. An empty group writes nothing. */
MUST_USE tarn_status tarn_parquet_writer_add_group(tarn_parquet_writer *writer, tarn_parquet_group *group,
                                                   tarn_error *err);

/* Adds an entry to the footer's key-value metadata. Copies both. */
MUST_USE tarn_status tarn_parquet_writer_add_metadata(tarn_parquet_writer *writer, const char *key,
                                                      const char *value, tarn_error *err);

/* Writes what is left and the footer. `summary` may be NULL; what it points to belongs to the writer. */
MUST_USE tarn_status tarn_parquet_writer_finish(tarn_parquet_writer *writer, tarn_parquet_summary *summary,
                                                tarn_error *err);

static inline void tarn_parquet_layout_freep(tarn_parquet_layout **layout) {
    tarn_parquet_layout_free(TAKE(*layout));
}
static inline void tarn_parquet_group_freep(tarn_parquet_group **group) {
    tarn_parquet_group_free(TAKE(*group));
}
static inline void tarn_parquet_writer_freep(tarn_parquet_writer **writer) {
    tarn_parquet_writer_free(TAKE(*writer));
}
