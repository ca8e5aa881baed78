/* A spool holds rows whose number grows with the input: in partitions, as chunks that stay in memory while it
 * lasts and move to a temporary file, compressed and checksummed, when it runs short.
 *
 * Threads append through a writer each. Once the writers are closed, any thread may read any chunk, any
 * number of times. A partition holds each writer's rows in the order given, and writers in the order
 * closed. */
#pragma once

#include "plan/plan.h"

typedef struct tarn_spool tarn_spool;
typedef struct tarn_spool_writer tarn_spool_writer;

/* Copies the array of types, and borrows the types and `q`. Spills are counted in the profile of `plan`,
 * which may be NULL. There may be no columns. */
MUST_USE tarn_status tarn_spool_new(const tarn_query *q, const tarn_plan *plan, const tarn_type *const *types,
                                    size_t column_count, size_t partition_count, tarn_spool **out,
                                    tarn_error *err);

/* The same, for the columns of a plan. */
MUST_USE tarn_status tarn_spool_for_columns(const tarn_query *q, const tarn_plan *plan,
                                            const tarn_column_list *columns, size_t partition_count,
                                            tarn_spool **out, tarn_error *err);

/* Frees the writers that are still open, too. Accepts NULL. */
void tarn_spool_free(tarn_spool *spool);

/* Forgets the query and the plan, so that the spool can outlive them. It takes no more rows. */
void tarn_spool_detach(tarn_spool *spool);

/* The memory that one thread of one operator may plan on using for work that cannot spill. */
size_t tarn_thread_share(const tarn_query *q);

/* How many bits of a hash to partition by. Fewer partitions are quicker to fill, and smaller ones to work
 * on. */
unsigned tarn_partition_bits(const tarn_query *q, double estimated_rows);

/* Writing. A writer belongs to the spool, and to one thread at a time. */

MUST_USE tarn_status tarn_spool_open(tarn_spool *spool, tarn_spool_writer **out, tarn_error *err);

/* Copies row i into partition `partitions[i]`. The batch may have any shape and length. Spills by itself when
 * memory is short or the settings force it. */
MUST_USE tarn_status tarn_spool_scatter(tarn_spool_writer *writer, const tarn_batch *batch,
                                        const uint32_t *partitions, tarn_error *err);

/* Likewise copies rows `picks[0..count)`, or the first `count` if `picks` is NULL, into one partition. */
MUST_USE tarn_status tarn_spool_append(tarn_spool_writer *writer, size_t partition, const tarn_batch *batch,
                                       const uint32_t *picks, size_t count, tarn_error *err);

/* The same for 1 to TARN_BATCH_ROWS rows that become exactly one chunk. */
MUST_USE tarn_status tarn_spool_append_chunk(tarn_spool_writer *writer, size_t partition,
                                             const tarn_batch *batch, const uint32_t *picks, size_t count,
                                             tarn_error *err);

/* Moves all that this writer holds to disk. */
MUST_USE tarn_status tarn_spool_writer_spill(tarn_spool_writer *writer, tarn_error *err);

/* Taking rows back from a writer that is still open. */

size_t tarn_spool_writer_bytes(const tarn_spool_writer *writer); /* of its chunks in memory */

/* Those chunks, of one partition. */
typedef struct {
    size_t bytes;
    tarn_spool_writer *writer;
    const uint32_t *next, *end;
} tarn_spool_chunks;

/* The next of them, or no rows. It leaves the spool, and lasts until `arena` is reset or the drainer
 * returns. */
MUST_USE tarn_status tarn_spool_chunks_take(tarn_spool_chunks *chunks, tarn_arena *arena, tarn_batch *out,
                                            tarn_error *err);

/* Calls `drainer` for those of `count` partitions that have chunks, from `first` on and around. */
typedef tarn_status (*tarn_spool_drainer)(void *context, size_t partition, tarn_spool_chunks *chunks,
                                          tarn_error *err);
MUST_USE tarn_status tarn_spool_drain(tarn_spool_writer *writer, size_t first, size_t count,
                                      tarn_spool_drainer drainer, void *context, tarn_error *err);

/* Adds the writer's rows to the partitions and frees it. Threads may close theirs at the same time. */
MUST_USE tarn_status tarn_spool_close(tarn_spool_writer *writer, tarn_error *err);

/* Reading what closed writers wrote, while no writer is being closed. */

typedef struct {
    uint64_t rows;
    size_t chunks;
    uint64_t bytes;      /* as rows in memory, wherever they are now */
    uint64_t held_bytes; /* the part of that which is in memory */
} tarn_spool_size;

size_t tarn_spool_partition_count(const tarn_spool *spool);
tarn_spool_size tarn_spool_partition_size(const tarn_spool *spool, size_t partition);
tarn_spool_size tarn_spool_total_size(const tarn_spool *spool);

/* One chunk: 1 to TARN_BATCH_ROWS rows in flat vectors. It lasts until `arena` is reset or the partition is
 * released or spilled. A chunk that is in memory is not copied. */
MUST_USE tarn_status tarn_spool_read(const tarn_spool *spool, size_t partition, size_t chunk,
                                     tarn_arena *arena, tarn_batch *out, tarn_error *err);

/* These need that nobody else is using the partition. Releasing leaves it empty. */
MUST_USE tarn_status tarn_spool_spill_partition(tarn_spool *spool, size_t partition, tarn_error *err);
void tarn_spool_release(tarn_spool *spool, size_t partition);

/* Spills every partition. Other threads may be writing and closing, but not reading. */
MUST_USE tarn_status tarn_spool_spill(tarn_spool *spool, tarn_error *err);
