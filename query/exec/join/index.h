/* Finds the rows of a join's build side that have a given key. Rows of one key form a chain. A link is a
 * row's number plus one, and 0 ends the chain. */
#pragma once

#include "core/env.h"
#include "exec/join/keys.h"

typedef enum {
    TARN_INDEX_DIRECT, /* `heads` has a place for every code */
    TARN_INDEX_RANKED, /* a bit for every code; the bits before a code's give its place in `heads` */
    TARN_INDEX_HASHED, /* open addressing; a slot holds 32 bits of the hash and a link */
} tarn_index_kind;

typedef struct {
    tarn_index_kind kind;
    tarn_isa isa;
    const tarn_batch *rows;
    tarn_key_columns keys;
    tarn_key_packing packing;
    tarn_buffer codes, heads, ranks, slots, next;
    unsigned slot_shift;
    atomic_bool has_duplicates;
} tarn_join_index;

/* `*index` comes zeroed, and borrows `rows`, whose vectors are flat. `wanted`, if not NULL, has a byte for
 * each row that says whether to include it. */
MUST_USE tarn_status tarn_join_index_build(tarn_join_index *index, const tarn_env *env,
                                           const tarn_batch *rows, tarn_key_columns keys,
                                           const uint8_t *wanted, tarn_arena *arena, tarn_error *err);
void tarn_join_index_done(tarn_join_index *index);

/* Writes the first link of each row's chain. */
void tarn_join_index_find(const tarn_join_index *index, const tarn_batch *probe, tarn_key_columns keys,
                          uint32_t *links);
