/* Sorts any number of rows within the memory budget. Threads add rows through an input each; the result is a
 * sequence of pieces that threads can read at the same time. Equal rows keep their order. */
#pragma once

#include "exec/sort/order.h"
#include "plan/plan.h"

typedef struct tarn_sorter tarn_sorter;
typedef struct tarn_sorter_input tarn_sorter_input;
typedef struct tarn_sorter_reader tarn_sorter_reader;

/* Copies the arrays, and borrows the types and `q`. Spills are counted in the profile of `plan`, which may be
 * NULL. */
MUST_USE tarn_status tarn_sorter_new(const tarn_query *q, const tarn_plan *plan,
                                     const tarn_type *const *types, size_t column_count,
                                     tarn_ordering ordering, tarn_sorter **out, tarn_error *err);

/* Frees the inputs that are still open, too. Accepts NULL. */
void tarn_sorter_free(tarn_sorter *sorter);

/* An input belongs to the sorter, and to one thread at a time. */
MUST_USE tarn_status tarn_sorter_open(tarn_sorter *sorter, tarn_sorter_input **out, tarn_error *err);

/* Copies a batch of any shape, and spills by itself when memory is short. Equal rows are ordered by `morsel`,
 * which for one input never falls, and then as they came; pass 0 if there is one input. A column that is not
 * a key may be absent (see chunk.h); it is read as absent, or among other rows as nulls with zeroed
 * values. */
MUST_USE tarn_status tarn_sorter_add(tarn_sorter_input *input, const tarn_batch *batch, uint64_t morsel,
                                     tarn_error *err);

/* Moves all that this input holds to disk. */
MUST_USE tarn_status tarn_sorter_spill(tarn_sorter_input *input, tarn_error *err);

/* Hands the input's rows to the sorter and frees it. Threads may close theirs at the same time. */
MUST_USE tarn_status tarn_sorter_close(tarn_sorter_input *input, tarn_error *err);

/* The mean size of the closed inputs' rows; at least 1. */
size_t tarn_sorter_row_bytes(const tarn_sorter *sorter);
/* Moves the closed inputs' rows to disk, unless so many bytes are free for whatever will take them. */
MUST_USE tarn_status tarn_sorter_make_room(tarn_sorter *sorter, size_t bytes, tarn_error *err);

/* Once, after every input is closed. May use the pool. */
MUST_USE tarn_status tarn_sorter_finish(tarn_sorter *sorter, tarn_error *err);
size_t tarn_sorter_piece_count(const tarn_sorter *sorter);

/* Each reader takes the next piece that no reader has taken, so a lone one gets all rows in order. Free it
 * before the sorter. */
MUST_USE tarn_status tarn_sorter_reader_new(tarn_sorter *sorter, tarn_sorter_reader **out, tarn_error *err);
void tarn_sorter_reader_free(tarn_sorter_reader *reader); /* accepts NULL */

/* Makes a reader that is new or at its end read just these pieces, one at least, whatever others have
 * taken. */
void tarn_sorter_reader_set_range(tarn_sorter_reader *reader, size_t first_piece, size_t end_piece);

/* Up to TARN_BATCH_ROWS flat rows, valid until the next call; none at the end. `*piece`, unless NULL, gets
 * the number of the piece that they are from. */
MUST_USE tarn_status tarn_sorter_read(tarn_sorter_reader *reader, tarn_batch *out, uint64_t *piece,
                                      tarn_error *err);
