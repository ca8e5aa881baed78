/* While rows wait in the sorter, text that repeats is replaced by codes, which are smaller and quicker both
 * to move and to write. Each text column that is not a key has a second column there for its codes. In any
 * batch one of the two is absent: a thread gives the codes up once they stop paying. */
#pragma once

#include <pthread.h>

#include "exec/sort/order.h"
#include "parquet/write/dictionary.h"

typedef struct {
    uint32_t column;
    tarn_write_dictionary dictionary; /* a code is one more than its place here; 0 is null */
    bool has_nulls;
    tarn_vector entries; /* by code, once finished */
} tarn_coded_column;

/* Shared by the threads. Zeroed is safe to pass to `done`, here and below. */
typedef struct {
    tarn_arena arena;
    size_t plain_count;                 /* the columns of the caller's rows */
    TARN_LIST(const tarn_type *) types; /* of the sorter's: those, then the codes */
    TARN_LIST(tarn_coded_column) columns;
    size_t most_bytes; /* of one thread's dictionary for one column */
    pthread_mutex_t lock;
} tarn_text_codes;

/* One thread's own dictionary, so that only text that is new to it takes the lock. */
typedef struct {
    tarn_write_dictionary dictionary;
    tarn_buffer shared_codes; /* uint32_t, by its own */
    uint64_t rows;
    bool has_given_up;
} tarn_column_coder;

typedef struct {
    tarn_text_codes *shared;
    tarn_arena arena, scratch;
    size_t count;
    tarn_column_coder *columns;
} tarn_text_coder;

/* Each thread's dictionaries together may take about `thread_bytes`. */
MUST_USE tarn_status tarn_text_codes_init(tarn_text_codes *codes, tarn_budget *budget,
                                          const tarn_type *const *types, size_t count, tarn_ordering ordering,
                                          size_t thread_bytes, tarn_error *err);
void tarn_text_codes_done(tarn_text_codes *codes);

MUST_USE tarn_status tarn_text_coder_init(tarn_text_coder *coder, tarn_text_codes *shared, tarn_error *err);
void tarn_text_coder_done(tarn_text_coder *coder);

/* Makes rows for the sorter, which last until the next call. */
MUST_USE tarn_status tarn_text_coder_encode(tarn_text_coder *coder, const tarn_batch *in, tarn_batch *out,
                                            tarn_error *err);

/* Once, between the last encoding and the first decoding. */
MUST_USE tarn_status tarn_text_codes_finish(tarn_text_codes *codes, tarn_error *err);

/* Turns the sorter's rows back into the caller's, in place. Threads may do this at the same time. */
MUST_USE tarn_status tarn_text_codes_decode(const tarn_text_codes *codes, tarn_batch *rows,
                                            tarn_arena *scratch, tarn_error *err);
