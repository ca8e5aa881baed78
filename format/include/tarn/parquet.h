/* libtarn-format: reads and writes Apache Parquet.
 *
 * Ownership: arguments are borrowed for the call unless it says otherwise. What `open` makes, the caller
 * closes; every `close` accepts NULL. A failed call fills in `err` and leaves its other results untouched.
 * Options: a zeroed struct, or NULL, asks for the defaults.
 * Threads: many may use a reader at once. A scan, a stream or a writer is for one at a time. */
#ifndef TARN_PARQUET_H
#define TARN_PARQUET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tarn/arrow.h"
#include "tarn/error.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TARN_ALL_THREADS SIZE_MAX

/* What one reader, with its scans and streams, or one writer may use. */
typedef struct {
    size_t threads; /* the caller's own included; default 1 */
    size_t memory;  /* bytes, without the Arrow arrays already handed out; default 80% of the machine's */
    bool no_simd, no_uring;
} tarn_resources;

/* Columns, for programs without Arrow */

/* Each kind is listed with the C type of its values. */
typedef enum {
    TARN_KIND_NULL,      /* none: every row is null */
    TARN_KIND_BOOLEAN,   /* uint8_t, 0 or 1 */
    TARN_KIND_INT8,      /* int8_t */
    TARN_KIND_INT16,     /* int16_t */
    TARN_KIND_INT32,     /* int32_t */
    TARN_KIND_INT64,     /* int64_t */
    TARN_KIND_FLOAT,     /* float */
    TARN_KIND_DOUBLE,    /* double */
    TARN_KIND_DECIMAL,   /* unscaled: int64_t up to precision 18, else two of them, the low half first */
    TARN_KIND_STRING,    /* tarn_bytes, in UTF-8 */
    TARN_KIND_BINARY,    /* tarn_bytes */
    TARN_KIND_DATE,      /* int32_t days since 1970 */
    TARN_KIND_TIMESTAMP, /* int64_t microseconds since 1970 UTC, or nanoseconds */
    TARN_KIND_LOCAL_TIMESTAMP, /* the same on a wall clock */
    TARN_KIND_TIME,            /* int64_t nanoseconds since midnight */
    TARN_KIND_INTERVAL,        /* int32_t months, int32_t days, int64_t microseconds; read only */
    TARN_KIND_LIST,            /* tarn_span, into one child */
    TARN_KIND_MAP,             /* tarn_span, into two children: keys and values */
    TARN_KIND_STRUCT           /* none: a child for each field, of the same length */
} tarn_kind;

typedef struct {
    const char *data; /* no NUL follows */
    size_t length;
} tarn_bytes;

typedef struct {
    uint32_t offset, length;
} tarn_span;

typedef struct tarn_column_info {
    const char *name;
    tarn_kind kind;
    bool required;        /* it is never null */
    bool nanoseconds;     /* timestamps */
    int precision, scale; /* decimals */
    size_t child_count;
    const struct tarn_column_info *children;
} tarn_column_info;

typedef struct tarn_values {
    size_t length;
    const void *data;     /* a place for each row, null or not */
    const uint8_t *nulls; /* a byte for each row, 1 if it is null; NULL if none is */
    const struct tarn_values *children;
} tarn_values;

/* Reading */

typedef struct tarn_reader tarn_reader;

/* A file that the caller reads. `read` fills all `size` bytes and returns 0, or returns an errno value. With
 * more than one thread, it is called from several at once. */
typedef struct {
    const char *name; /* for messages; may be NULL */
    uint64_t size;
    int (*read)(void *context, uint64_t offset, void *into, size_t size);
    void *context;
} tarn_input;

/* These read the footer. `bytes` and `context` are borrowed until the reader, its scans and its streams are
 * all closed, which may happen in any order. */
TARN_API TARN_MUST_USE tarn_status tarn_reader_open(const char *path, const tarn_resources *resources,
                                                    tarn_reader **out, tarn_error *err);
TARN_API TARN_MUST_USE tarn_status tarn_reader_open_memory(const void *bytes, size_t size,
                                                           const tarn_resources *resources, tarn_reader **out,
                                                           tarn_error *err);
TARN_API TARN_MUST_USE tarn_status tarn_reader_open_input(const tarn_input *input,
                                                          const tarn_resources *resources, tarn_reader **out,
                                                          tarn_error *err);
TARN_API void tarn_reader_close(tarn_reader *reader);

/* What these return lasts as long as the reader. */
TARN_API uint64_t tarn_reader_rows(const tarn_reader *reader);
TARN_API const tarn_column_info *tarn_reader_columns(const tarn_reader *reader, size_t *count);
TARN_API const char *tarn_reader_metadata(const tarn_reader *reader, const char *key); /* NULL if absent */

/* Decodes the whole file and checks every checksum that it has. */
TARN_API TARN_MUST_USE tarn_status tarn_reader_verify(tarn_reader *reader, tarn_error *err);

typedef enum {
    TARN_EQUAL,
    TARN_NOT_EQUAL,
    TARN_LESS,
    TARN_LESS_OR_EQUAL,
    TARN_GREATER,
    TARN_GREATER_OR_EQUAL,
    TARN_STARTS_WITH,
    TARN_IS_NULL,
    TARN_IS_NOT_NULL
} tarn_filter_test;

/* A null passes only TARN_IS_NULL. NaN equals NaN and is above all other numbers. */
typedef struct {
    const char *column; /* of a flat kind; "a.b" is a field of a struct */
    tarn_filter_test test;
    const char *value; /* as text: "42", "19.99", "2026-01-31", "2026-01-31T08:00:00Z" */
    size_t length;     /* of `value`; 0 if a NUL ends it */
} tarn_filter;

typedef struct {
    const char *const
        *columns; /* default: all. Of "a.b" only that field is read, in a struct `a` of its own */
    size_t column_count;
    const tarn_filter *filters; /* exactly the rows that pass all of them are given */
    size_t filter_count;
} tarn_read_options;

/* The rows as an Arrow stream of struct arrays, in order, decoded ahead on the reader's threads. The caller
 * releases the stream and each array; arrays may outlive everything else. */
TARN_API TARN_MUST_USE tarn_status tarn_reader_stream(tarn_reader *reader, const tarn_read_options *options,
                                                      struct ArrowArrayStream *out, tarn_error *err);

/* The rows a column at a time, on the calling thread. */
typedef struct tarn_scan tarn_scan;

TARN_API TARN_MUST_USE tarn_status tarn_scan_open(tarn_reader *reader, const tarn_read_options *options,
                                                  tarn_scan **out, tarn_error *err);
TARN_API void tarn_scan_close(tarn_scan *scan);

/* Moves to the next rows, at most 2,048; `*rows` is 0 at the end. After a failure, only close. */
TARN_API TARN_MUST_USE tarn_status tarn_scan_next(tarn_scan *scan, size_t *rows, tarn_error *err);

/* One of the scan's columns in those rows, valid until the scan moves. Columns not asked for are not
 * decoded. */
TARN_API TARN_MUST_USE tarn_status tarn_scan_column(tarn_scan *scan, size_t column, tarn_values *out,
                                                    tarn_error *err);

/* Writing */

typedef struct tarn_writer tarn_writer;

/* Where a file goes: to `path`, or else to `write`, which takes all `size` bytes and returns 0, or returns an
 * errno value. It is called from any of the writer's threads, one at a time. */
typedef struct {
    const char *path;
    int (*write)(void *context, const void *bytes, size_t size);
    void *context;
} tarn_target;

typedef struct {
    const char *column;
    bool descending, nulls_first;
} tarn_sorted_by;

typedef struct {
    tarn_resources resources;
    const char *codec; /* "snappy" (the default), "zstd", "gzip", "brotli", "lz4" or "none" */
    int level;
    size_t row_group_rows, row_group_bytes; /* default: 262,144 and 128 MB before compression */
    size_t page_rows, page_bytes;           /* default: 16,384 and 1 MB */
    const char *const *bloom_columns;       /* "id", "a.b", "tags.list.element" */
    size_t bloom_column_count;
    const tarn_sorted_by *sorted_by; /* an order that the caller's rows have, to be recorded */
    size_t sorted_by_count;
    bool plain_encodings; /* no delta encodings, for old readers */
    bool pages_v2;
} tarn_write_options;

/* A file at a path appears whole and synced when the writer finishes, in place of any other. */
TARN_API TARN_MUST_USE tarn_status tarn_writer_open(const tarn_target *target,
                                                    const tarn_column_info *columns, size_t column_count,
                                                    const tarn_write_options *options, tarn_writer **out,
                                                    tarn_error *err);

/* The same, with the columns of an Arrow struct. */
TARN_API TARN_MUST_USE tarn_status tarn_writer_open_arrow(const tarn_target *target,
                                                          const struct ArrowSchema *schema,
                                                          const tarn_write_options *options,
                                                          tarn_writer **out, tarn_error *err);

/* These append rows: one `tarn_values` for each column, all of one length; an Arrow struct array; or all that
 * is left of a stream, which is read from any of the writer's threads, one at a time. They release nothing of
 * the caller's. After a failure the writer refuses all but closing. */
TARN_API TARN_MUST_USE tarn_status tarn_writer_write(tarn_writer *writer, const tarn_values *columns,
                                                     tarn_error *err);
TARN_API TARN_MUST_USE tarn_status tarn_writer_write_arrow(tarn_writer *writer,
                                                           const struct ArrowSchema *schema,
                                                           const struct ArrowArray *array, tarn_error *err);
TARN_API TARN_MUST_USE tarn_status tarn_writer_write_stream(tarn_writer *writer,
                                                            struct ArrowArrayStream *stream, tarn_error *err);

TARN_API TARN_MUST_USE tarn_status tarn_writer_add_metadata(tarn_writer *writer, const char *key,
                                                            const char *value, tarn_error *err);
TARN_API TARN_MUST_USE tarn_status tarn_writer_finish(tarn_writer *writer, tarn_error *err);

/* Without a successful finish, this leaves no file at the path, or the one that was there. */
TARN_API void tarn_writer_close(tarn_writer *writer);

#ifdef __cplusplus
}
#endif

#endif
