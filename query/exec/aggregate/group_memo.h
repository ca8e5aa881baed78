/* Spares a group table most of its work when every key is a dictionary's code or an integer in a narrow
 * range. Together they index an array that remembers the group, so a key is hashed only when it is first
 * seen. */
#pragma once

#include "exec/aggregate/group_table.h"

#define TARN_MEMO_KEYS 8

/* The values of one key that the array has room for. */
typedef struct {
    uint64_t dictionary_id; /* for codes */
    bool is_range;
    int64_t low, high; /* for a range, which has one more place for null */
    uint64_t size;
    size_t follows; /* one more than the earlier key whose codes these are, or 0 */
} tarn_memo_domain;

/* `{.slots.budget = b, .slot_limit = n}` is an empty one. */
typedef struct {
    tarn_buffer slots; /* uint32_t: one more than the group, or 0 */
    size_t slot_limit;
    size_t credit; /* slots that the rows so far have paid for clearing */
    tarn_memo_domain domains[TARN_MEMO_KEYS];
    bool is_wide[TARN_MEMO_KEYS];
    bool fits_keys; /* the last batch went through the array, or could have once it is paid for */
} tarn_group_memo;

/* Whenever the table is cleared. */
void tarn_group_memo_forget(tarn_group_memo *memo);

/* As tarn_group_table_find. */
MUST_USE tarn_status tarn_group_memo_find(tarn_group_memo *memo, tarn_group_table *table,
                                          const tarn_batch *keys, tarn_arena *scratch, uint32_t *groups,
                                          tarn_error *err);
