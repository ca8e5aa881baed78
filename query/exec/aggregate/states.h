/* The states of one aggregate, for groups that are numbered from 0. */
#pragma once

#include "core/column.h"
#include "functions/aggregate/aggregate.h"

typedef struct {
    tarn_aggregation how;
    size_t input_count;            /* the arguments, and the extra one */
    const tarn_type **input_types; /* INT for the group comes after them */
    const tarn_type *saved_type;   /* of a vector that holds states; NULL if the function collects */
} tarn_state_kind;

MUST_USE tarn_status tarn_state_kind_init(tarn_state_kind *kind, const tarn_expr *call, tarn_arena *arena,
                                          tarn_error *err);

/* The group of each row of a batch. */
typedef struct {
    size_t rows;
    const uint32_t *groups;
    size_t few_groups; /* as in tarn_update */
    uint32_t sizes[TARN_FEW_GROUPS];
} tarn_group_ids;

void tarn_group_ids_init(tarn_group_ids *ids, const uint32_t *groups, size_t rows, size_t group_count);

/* 0, 1, 2, ... */
extern const uint32_t tarn_row_numbers[TARN_BATCH_ROWS];

typedef struct tarn_overflow tarn_overflow;

/* Zeroed is safe to pass to `done`. */
typedef struct {
    const tarn_state_kind *kind;
    const tarn_query *query;
    tarn_buffer data; /* the states; or, once collected rows are sealed, each group's tarn_range */
    tarn_arena held;
    size_t held_bytes;
    tarn_rows collected;
    tarn_overflow *overflow;
    tarn_batch sealed;
} tarn_states;

void tarn_states_init(tarn_states *states, const tarn_state_kind *kind, const tarn_query *q);
void tarn_states_clear(tarn_states *states); /* keeps the memory */
void tarn_states_done(tarn_states *states);  /* leaves it empty and usable */

static inline size_t tarn_states_bytes(const tarn_states *states) {
    return states->data.size + states->held_bytes;
}

static inline void *tarn_state_at(const tarn_states *states, size_t group) {
    return states->data.data + group * states->kind->how.state_size;
}

/* Adds empty groups until there are so many. */
MUST_USE tarn_status tarn_states_extend(tarn_states *states, size_t group_count, tarn_error *err);

/* `inputs` and `filter`, which may be NULL, have any shape. */
MUST_USE tarn_status tarn_states_update(tarn_states *states, const tarn_vector *inputs,
                                        const tarn_vector *filter, const tarn_group_ids *ids,
                                        tarn_arena *scratch, tarn_error *err);

/* Some states as a flat vector that borrows from them; and the folding of such a vector into other states. */
MUST_USE tarn_status tarn_states_save(const tarn_states *states, size_t first, size_t count,
                                      tarn_arena *arena, tarn_vector *out, tarn_error *err);
MUST_USE tarn_status tarn_states_merge(tarn_states *states, const tarn_vector *saved, const uint32_t *groups,
                                       size_t count, tarn_error *err);

MUST_USE tarn_status tarn_states_absorb_held(tarn_states *states, uint32_t group, const tarn_held *other,
                                             tarn_error *err);

/* Folds one state of the same kind, from anywhere, into a group's. */
MUST_USE static inline tarn_status tarn_states_absorb(tarn_states *states, size_t group, const void *other,
                                                      tarn_error *err) {
    const tarn_aggregation *how = &states->kind->how;
    if (how->holds_values) return tarn_states_absorb_held(states, (uint32_t)group, other, err);
    how->combine(how, tarn_state_at(states, group), other);
    return TARN_OK;
}

/* After the last update. From then on, threads may ask for results at the same time. */
MUST_USE tarn_status tarn_states_seal(tarn_states *states, size_t group_count, tarn_error *err);

/* The results of `call`, which has these states, for some groups. They may borrow from the states. */
MUST_USE tarn_status tarn_states_finish(const tarn_states *states, const tarn_expr *call, size_t first,
                                        size_t count, tarn_arena *arena, tarn_vector *out, tarn_error *err);
