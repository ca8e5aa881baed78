/* Groups in memory: a table of keys, and the states of every aggregate. */
#pragma once

#include "exec/aggregate/group_table.h"
#include "exec/aggregate/states.h"
#include "plan/plan.h"

/* One kind of input: batches of the keys, then the columns that some of the states read. */
typedef struct {
    TARN_LIST(const tarn_type *) types;
    bool collects; /* one of those states does */
} tarn_feed;

typedef struct {
    tarn_state_kind kind;
    size_t feed;
    uint32_t *inputs; /* columns of the feed */
    int32_t filter;   /* likewise, or -1 */
} tarn_fed_state;

/* What is being aggregated. Every feed's types start with the keys'. The first feed has no states of its own:
 * after the keys it has every state that does not collect, saved. */
typedef struct {
    const tarn_query *query;
    const tarn_plan *plan;
    size_t key_count;
    TARN_LIST(tarn_feed) feeds;
    TARN_LIST(tarn_fed_state) states;
} tarn_grouping_shape;

#define TARN_SAVED_FEED 0

typedef struct tarn_groups {
    const tarn_grouping_shape *shape;
    size_t count;
    size_t first;    /* those before it have moved elsewhere */
    bool is_segment; /* of an ascent: the table has keys, but cannot find them */
    tarn_group_table table;
    tarn_batch keys; /* once sealed */
    struct tarn_groups *next;
    tarn_states states[];
} tarn_groups;

MUST_USE tarn_status tarn_groups_new(const tarn_grouping_shape *shape, tarn_groups **out, tarn_error *err);
void tarn_groups_free(tarn_groups *groups); /* accepts NULL */
void tarn_groups_free_list(tarn_groups *first);
void tarn_groups_clear(tarn_groups *groups);
size_t tarn_groups_bytes(const tarn_groups *groups);

/* Reads a small table into the cache in order, which is far quicker than missing each line in turn. */
void tarn_groups_prefetch(const tarn_groups *groups);

/* Folds in a batch of a feed. `ids` has each row's group if the caller has asked the table, else is NULL. */
MUST_USE tarn_status tarn_groups_add(tarn_groups *groups, size_t feed, const tarn_batch *batch,
                                     const uint32_t *ids, tarn_arena *scratch, tarn_error *err);

/* Up to a batch of groups, from `first` on, for TARN_SAVED_FEED. */
MUST_USE tarn_status tarn_groups_save(tarn_groups *groups, size_t first, tarn_arena *arena, tarn_batch *out,
                                      tarn_error *err);

/* After the last batch. Without keys there is always one group. */
MUST_USE tarn_status tarn_groups_seal(tarn_groups *groups, tarn_error *err);
