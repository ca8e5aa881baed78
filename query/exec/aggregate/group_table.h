/* Gives each distinct key a number, counting from 0. Nulls are equal, and so are NaNs and the two zeros. */
#pragma once

#include "core/column.h"
#include "exec/aggregate/key_hasher.h"

/* Zeroed is safe to pass to `done`. */
typedef struct {
    tarn_rows keys;     /* row g is the key of group g */
    tarn_buffer hashes; /* a uint64_t for each group */
    tarn_buffer slots;
    size_t key_bytes;
    tarn_key_hasher hasher;
} tarn_group_table;

MUST_USE tarn_status tarn_group_table_init(tarn_group_table *table, const tarn_type *const *types,
                                           size_t count, tarn_budget *budget, tarn_error *err);
void tarn_group_table_clear(tarn_group_table *table); /* keeps the memory */
void tarn_group_table_done(tarn_group_table *table);
size_t tarn_group_table_bytes(const tarn_group_table *table);

/* Writes the group of each row of a batch of keys, adding those that are new. */
MUST_USE tarn_status tarn_group_table_find(tarn_group_table *table, const tarn_batch *keys,
                                           tarn_arena *scratch, uint32_t *groups, tarn_error *err);

/* All keys, with no negative zero, until the table changes. */
tarn_batch tarn_group_table_keys(tarn_group_table *table);
