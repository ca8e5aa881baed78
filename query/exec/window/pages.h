/* Whole window partitions, sorted, in pages that may be on disk. Only a few bits for each row must stay in
 * memory, so one partition may be far larger than that. */
#pragma once

#include "core/column.h"
#include "exec/spill/spool.h"

#define TARN_PAGE_ROWS TARN_BATCH_ROWS

/* A bit for each row, and one for the place after the last. */
typedef tarn_buffer tarn_row_bits;

typedef struct {
    tarn_spool *spool; /* one partition, whose every chunk but the last is a full page */
    int64_t rows;
    tarn_row_bits partition_starts, peer_starts; /* peers are the rows of a partition that tie in its order */
} tarn_pages;

/* Reads a page at a time. `{.pages = p, .arena.budget = b}` is at no page. */
typedef struct {
    const tarn_pages *pages;
    int64_t first; /* the row that `batch` starts with */
    tarn_batch batch;
    tarn_arena arena;
} tarn_page_cursor;

MUST_USE tarn_status tarn_page_load(tarn_page_cursor *cursor, int64_t row, tarn_error *err);

/* Moves to the page that holds `row`. */
MUST_USE static inline tarn_status tarn_page_seek(tarn_page_cursor *cursor, int64_t row, tarn_error *err) {
    return LIKELY((uint64_t)(row - cursor->first) < cursor->batch.rows) ? TARN_OK
                                                                        : tarn_page_load(cursor, row, err);
}

void tarn_page_cursor_done(tarn_page_cursor *cursor); /* leaves it at no page */

/* Finds where partitions and peers start, once the spool is filled. `columns` lists the partition's keys,
 * then the order's. */
MUST_USE tarn_status tarn_pages_mark(tarn_pages *pages, const uint32_t *columns, size_t partition_key_count,
                                     size_t key_count, const tarn_env *env, tarn_error *err);

/* Where each row of a page stands. Ends are exclusive. Pages are visited in order. */
typedef struct {
    int64_t first;
    size_t count;
    int64_t partition_start[TARN_PAGE_ROWS], partition_end[TARN_PAGE_ROWS];
    int64_t peer_start[TARN_PAGE_ROWS], peer_end[TARN_PAGE_ROWS];
} tarn_page_places;

/* Moves on to the next page, or with a `count` of 0 to the first. */
void tarn_page_places_advance(tarn_page_places *places, const tarn_pages *pages);

/* Counts and finds the rows in which a column is not null. Zeroed is safe to pass to `done`. */
typedef struct {
    tarn_row_bits bits;
    tarn_buffer counts; /* an int64_t for each word of bits: those set before it */
    size_t last_word;
} tarn_valid_rows;

MUST_USE tarn_status tarn_valid_rows_init(tarn_valid_rows *valid, const tarn_pages *pages, uint32_t column,
                                          const tarn_env *env, tarn_error *err);
void tarn_valid_rows_done(tarn_valid_rows *valid);
int64_t tarn_valid_rows_before(const tarn_valid_rows *valid, int64_t row);

/* The valid row that has `rank` before it. Ranks must not fall from call to call. */
int64_t tarn_valid_row_at(tarn_valid_rows *valid, int64_t rank);
