#include "exec/aggregate/grouping.h"

#include <pthread.h>

#include "core/pool.h"
#include "exec/aggregate/ascent.h"
#include "exec/aggregate/group_memo.h"
#include "exec/aggregate/partitions.h"
#include "exec/operator.h"
#include "exec/spill/spool.h"

/* A thread's groups start within the nearest caches, and grow only while rows keep finding their group. Past
 * the last cache, partitioning is quicker than hashing, unless the keys are long or index the memo's
 * array. */
#define FIRST_GROUP_LIMIT ((size_t)64 << 10)
#define MAX_HASHED_BYTES ((size_t)16 << 20)
#define MAX_INPUT_BYTES ((size_t)128 << 20)
#define MAX_MEMO_SLOTS ((size_t)4 << 20)
#define FIRST_BYPASS_ROWS ((uint64_t)2 << 20)
#define MAX_BYPASS_ROWS ((uint64_t)32 << 20)
#define CLOSINGS_PER_MERGE 64
#define SERIAL_MERGE_GROUPS ((size_t)32 << 10)

struct tarn_grouping {
    const tarn_grouping_shape *shape;
    tarn_partitions *partitions;
    pthread_mutex_t lock;
    tarn_groups *closed, *segments; /* lists of what the inputs handed over */
    tarn_buffer slices;             /* the whole result, if it needed no partitions */
    atomic_size_t next;             /* slice */
    atomic_size_t closings;
};

struct tarn_grouping_input {
    tarn_grouping *grouping;
    tarn_groups *groups;
    tarn_ascent ascent;
    tarn_group_memo memo;
    size_t group_limit, byte_limit;
    uint64_t rows; /* that went into `groups` */
    uint64_t recent_rows,
        recent_hits; /* since the limit last changed; a hit finds an earlier batch's group */
    uint64_t rows_to_bypass, last_bypass;
    bool has_partitioned;
    tarn_partition_writer *writer;
};

struct tarn_grouping_reader {
    tarn_grouping *grouping;
    tarn_partition_reader *partitions;
    const tarn_groups *groups; /* of the current partition */
    size_t position;
};

static tarn_budget *budget_of(const tarn_grouping_shape *shape) {
    return shape->query->env.budget;
}

tarn_status tarn_grouping_new(const tarn_grouping_shape *shape, tarn_grouping **out, tarn_error *err) {
    tarn_grouping *grouping;
    TRY_ALLOC(grouping = tarn_object_alloc(budget_of(shape), sizeof *grouping), err);
    *grouping = (tarn_grouping){shape, .lock = PTHREAD_MUTEX_INITIALIZER, .slices.budget = budget_of(shape)};
    tarn_status status = tarn_partitions_new(shape, &grouping->partitions, err);
    if (status)
        tarn_grouping_free(grouping);
    else
        *out = grouping;
    return status;
}

void tarn_grouping_free(tarn_grouping *grouping) {
    if (!grouping) return;
    tarn_groups_free_list(grouping->closed);
    tarn_groups_free_list(grouping->segments);
    tarn_buffer_done(&grouping->slices);
    tarn_partitions_free(grouping->partitions);
    tarn_object_free(grouping);
}

/* ---- Input ---- */

tarn_status tarn_grouping_input_new(tarn_grouping *grouping, tarn_grouping_input **out, tarn_error *err) {
    const tarn_grouping_shape *shape = grouping->shape;
    size_t share = tarn_thread_share(shape->query);
    SCOPED(tarn_partition_writer_freep) tarn_partition_writer *writer = NULL;
    TRY(tarn_partition_writer_new(grouping->partitions, &writer, err));
    TRY_ALLOC(*out = tarn_object_alloc(budget_of(shape), sizeof **out), err);
    **out = (tarn_grouping_input){
        .grouping = grouping,
        .memo = {.slots.budget = budget_of(shape), .slot_limit = MIN(share / 32, MAX_MEMO_SLOTS)},
        .group_limit = FIRST_GROUP_LIMIT,
        .byte_limit = MIN(share / 2, MAX_INPUT_BYTES),
        .writer = TAKE(writer),
    };
    return TARN_OK;
}

void tarn_grouping_input_free(tarn_grouping_input *input) {
    if (!input) return;
    tarn_groups_free(input->groups);
    tarn_groups_free_list(input->ascent.segments);
    tarn_partition_writer_freep(&input->writer);
    tarn_buffer_done(&input->memo.slots);
    tarn_object_free(input);
}

static size_t byte_limit_of(const tarn_grouping_input *input) {
    const tarn_groups *groups = input->groups;
    size_t key_count = groups->shape->key_count;
    bool has_long_keys = groups->table.key_bytes > groups->count * key_count * sizeof(tarn_string) * 2;
    bool is_cheap_to_partition = key_count && !has_long_keys && !input->memo.fits_keys;
    return is_cheap_to_partition ? MIN(input->byte_limit, MAX_HASHED_BYTES) : input->byte_limit;
}

/* Whether more groups would pay for their cache misses. If keys come at random, the share of rows that hit
 * says how many there are. */
static bool should_grow(const tarn_grouping_input *input, size_t bytes) {
    const tarn_grouping_shape *shape = input->grouping->shape;
    double hit_rate = (double)input->recent_hits / (double)input->recent_rows;
    if (hit_rate >= 0.25) return true;
    double growth = 0.6 / MAX(hit_rate, 1e-9);
    double rows =
        shape->plan->children[0]->estimated_rows / (double)tarn_pool_threads(shape->query->env.pool);
    return growth * (double)bytes <= (double)byte_limit_of(input) &&
           4 * growth * (double)input->groups->count <= rows;
}

static tarn_status start_over(tarn_grouping_input *input, bool frees_memory, tarn_error *err) {
    const tarn_grouping_shape *shape = input->grouping->shape;
    size_t count = input->groups->count;
    TRY(tarn_partition_groups(input->writer, input->groups, err));
    input->has_partitioned = true;
    if (shape->key_count && input->rows < count + count / 4) {
        if (!input->last_bypass)
            tarn_profile_note(shape->plan, "gave up pre-aggregating: %" PRIu64 " rows made %zu groups",
                              input->rows, count);
        input->last_bypass =
            input->last_bypass ? MIN(2 * input->last_bypass, MAX_BYPASS_ROWS) : FIRST_BYPASS_ROWS;
        input->rows_to_bypass = input->last_bypass;
        input->group_limit = FIRST_GROUP_LIMIT;
    }
    input->rows = input->recent_rows = input->recent_hits = 0;
    tarn_group_memo_forget(&input->memo);
    if (frees_memory || input->rows_to_bypass)
        tarn_groups_free(TAKE(input->groups));
    else
        tarn_groups_clear(input->groups);
    return TARN_OK;
}

static tarn_status find_groups(tarn_grouping_input *input, const tarn_batch *batch, tarn_arena *scratch,
                               uint32_t **ids, tarn_error *err) {
    tarn_batch keys = {batch->rows, input->grouping->shape->key_count, batch->columns};
    uint32_t known = (uint32_t)input->groups->count, hits = 0, *found;
    NEW_RAW(found, keys.rows, scratch, err);
    TRY(tarn_group_memo_find(&input->memo, &input->groups->table, &keys, scratch, found, err));
    *ids = found;
    if (known < input->group_limit / 8) return TARN_OK;
    for (size_t i = 0; i < keys.rows; i++) hits += found[i] < known;
    input->recent_rows += keys.rows;
    input->recent_hits += hits;
    return TARN_OK;
}

static tarn_status partition_segments(tarn_grouping_input *input, tarn_error *err) {
    input->ascent.has_ended = input->has_partitioned = true;
    for (tarn_groups *segment; (segment = input->ascent.segments);) {
        TRY(tarn_partition_groups(input->writer, segment, err));
        input->ascent.segments = segment->next;
        tarn_groups_free(segment);
    }
    return TARN_OK;
}

void tarn_grouping_mark_gap(tarn_grouping_input *input) {
    input->ascent.is_open = false;
}

bool tarn_grouping_is_bypassing(const tarn_grouping_input *input) {
    return input->rows_to_bypass > 0;
}

tarn_status tarn_grouping_add(tarn_grouping_input *input, size_t feed, const tarn_batch *batch,
                              tarn_arena *scratch, tarn_error *err) {
    const tarn_grouping_shape *shape = input->grouping->shape;
    if (input->ascent.segments && tarn_memory_is_short(shape->query)) TRY(partition_segments(input, err));
    if (input->rows_to_bypass || shape->feeds.items[feed].collects) {
        input->rows_to_bypass -= MIN(input->rows_to_bypass, batch->rows);
        input->has_partitioned = true;
        return tarn_partition_rows(input->writer, feed, batch, scratch, err);
    }
    if (!input->ascent.has_ended) {
        TRY(tarn_ascent_add(&input->ascent, shape, feed, batch, scratch, err));
        if (!input->ascent.has_ended) return TARN_OK;
    }
    uint32_t *ids = NULL;
    if (!input->groups) TRY(tarn_groups_new(shape, &input->groups, err));
    if (shape->key_count) TRY(find_groups(input, batch, scratch, &ids, err));
    TRY(tarn_groups_add(input->groups, feed, batch, ids, scratch, err));
    input->rows += batch->rows;

    size_t bytes = tarn_groups_bytes(input->groups);
    bool is_short = bytes > input->byte_limit / 8 && tarn_memory_is_short(shape->query);
    if (is_short || bytes > byte_limit_of(input)) return start_over(input, is_short, err);
    if (input->groups->count < input->group_limit) return TARN_OK;
    if (!should_grow(input, bytes)) return start_over(input, false, err);
    input->group_limit *= 2;
    input->recent_rows = input->recent_hits = 0;
    return TARN_OK;
}

static void append_list(tarn_groups **list, tarn_groups *more) {
    while (*list) list = &(*list)->next;
    *list = more;
}

static tarn_status merge_closed(tarn_grouping *grouping, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = budget_of(grouping->shape)};
    tarn_groups *whole = grouping->closed;
    if (!whole || whole->is_segment) {
        TRY(tarn_groups_new(grouping->shape, &whole, err));
        whole->next = grouping->closed;
        grouping->closed = whole;
    }
    for (tarn_groups *other; (other = whole->next);) {
        for (size_t first = 0; first < other->count; first += TARN_BATCH_ROWS) {
            tarn_batch saved;
            tarn_arena_reset(&scratch);
            TRY(tarn_check_cancel(&grouping->shape->query->env, err));
            TRY(tarn_groups_save(other, first, &scratch, &saved, err));
            TRY(tarn_groups_add(whole, TARN_SAVED_FEED, &saved, NULL, &scratch, err));
        }
        whole->next = other->next;
        tarn_groups_free(other);
    }
    return TARN_OK;
}

/* A union or a recursive query closes an input for each branch or round. Small ones must not pile up. */
static tarn_status merge_if_small(tarn_grouping *grouping, tarn_error *err) {
    size_t count = 0;
    for (const tarn_groups *groups = grouping->segments; groups; groups = groups->next)
        count += groups->count;
    for (const tarn_groups *groups = grouping->closed; groups && (groups = groups->next);)
        count += groups->count;
    if (!count || count > SERIAL_MERGE_GROUPS) return TARN_OK;
    append_list(&grouping->closed, TAKE(grouping->segments));
    return merge_closed(grouping, err);
}

tarn_status tarn_grouping_close(tarn_grouping_input *input, tarn_error *err) {
    tarn_grouping *grouping = input->grouping;
    tarn_buffer_done(&input->memo.slots);
    const tarn_query *q = grouping->shape->query;
    size_t closings = atomic_fetch_add(&grouping->closings, 1) + 1;
    /* Large ones must not pile up either: nothing can move them to disk until the last has come. */
    bool lacks_room =
        grouping->shape->key_count && closings > tarn_pool_threads(q->env.pool) && tarn_memory_is_short(q);
    if (input->has_partitioned || lacks_room || q->settings->force_spill) {
        if (input->groups) TRY(tarn_partition_groups(input->writer, input->groups, err));
        tarn_groups_free(TAKE(input->groups));
        TRY(partition_segments(input, err));
    }
    TRY(tarn_partition_writer_close(input->writer, err));
    pthread_mutex_lock(&grouping->lock);
    append_list(&grouping->closed, TAKE(input->groups));
    append_list(&grouping->segments, TAKE(input->ascent.segments));
    tarn_status status = closings % CLOSINGS_PER_MERGE ? TARN_OK : merge_if_small(grouping, err);
    pthread_mutex_unlock(&grouping->lock);
    return status;
}

/* ---- Finishing ---- */

static tarn_groups *take_closed(tarn_grouping *grouping) {
    pthread_mutex_lock(&grouping->lock);
    tarn_groups *groups = grouping->closed;
    if (groups) grouping->closed = groups->next;
    pthread_mutex_unlock(&grouping->lock);
    return groups;
}

static tarn_status partition_closed(void *context, UNUSED size_t index, tarn_error *err) {
    tarn_grouping *grouping = context;
    SCOPED(tarn_partition_writer_freep) tarn_partition_writer *writer = NULL;
    TRY(tarn_partition_writer_new(grouping->partitions, &writer, err));
    for (tarn_groups *groups; (groups = take_closed(grouping));) {
        tarn_status status = tarn_partition_groups(writer, groups, err);
        tarn_groups_free(groups);
        TRY(status);
    }
    return tarn_partition_writer_close(writer, err);
}

static tarn_group_slice slice_from(const tarn_groups *groups, size_t first) {
    return (tarn_group_slice){groups, first, MIN(groups->count - first, TARN_BATCH_ROWS)};
}

/* The closed groups are the result. */
static tarn_status slice_closed(tarn_grouping *grouping, size_t *readers, tarn_error *err) {
    for (tarn_groups *groups = grouping->closed; groups; groups = groups->next) {
        TRY(tarn_groups_seal(groups, err));
        for (size_t first = groups->first; first < groups->count; first += TARN_BATCH_ROWS) {
            tarn_group_slice slice = slice_from(groups, first);
            TRY(tarn_buffer_append(&grouping->slices, &slice, sizeof slice, err));
        }
    }
    *readers = grouping->slices.size / sizeof(tarn_group_slice) / 4 + 1;
    return TARN_OK;
}

tarn_status tarn_grouping_finish(tarn_grouping *grouping, size_t *readers, tarn_error *err) {
    const tarn_query *q = grouping->shape->query;
    size_t closed_count = 0, group_count = 0, threads = tarn_pool_threads(q->env.pool);
    bool partitioned = !tarn_partitions_are_empty(grouping->partitions), is_whole = false;
    if (!partitioned && !grouping->closed && grouping->segments)
        TRY(tarn_segments_join(grouping->segments, &is_whole, err));
    append_list(&grouping->closed, TAKE(grouping->segments));
    for (const tarn_groups *groups = grouping->closed; groups; groups = groups->next, closed_count++)
        group_count += groups->count;
    if (is_whole) {
        if (group_count > TARN_BATCH_ROWS)
            tarn_profile_note(grouping->shape->plan, "hashed nothing: the keys came in order");
        return slice_closed(grouping, readers, err);
    }
    /* Merging on one thread does a third of the work that partitioning does. */
    bool is_cheap = group_count <= SERIAL_MERGE_GROUPS || (closed_count <= 3 && !tarn_memory_is_short(q));
    if (!partitioned && is_cheap) {
        TRY(merge_closed(grouping, err));
        return slice_closed(grouping, readers, err);
    }
    TRY(tarn_pool_run(q->env.pool, MIN(closed_count, threads), partition_closed, grouping, err));
    return tarn_partitions_finish(grouping->partitions, readers, err);
}

/* ---- Reading ---- */

tarn_status tarn_grouping_reader_new(tarn_grouping *grouping, tarn_grouping_reader **out, tarn_error *err) {
    TRY_ALLOC(*out = tarn_object_alloc(budget_of(grouping->shape), sizeof **out), err);
    (*out)->grouping = grouping;
    return TARN_OK;
}

void tarn_grouping_reader_free(tarn_grouping_reader *reader) {
    if (reader) tarn_partition_reader_free(reader->partitions);
    tarn_object_free(reader);
}

tarn_status tarn_grouping_read(tarn_grouping_reader *reader, tarn_group_slice *out, tarn_error *err) {
    tarn_grouping *grouping = reader->grouping;
    *out = (tarn_group_slice){0};
    if (grouping->closed) {
        size_t offset = atomic_fetch_add(&grouping->next, 1) * sizeof *out;
        if (offset < grouping->slices.size) *out = *(tarn_group_slice *)(grouping->slices.data + offset);
        return TARN_OK;
    }
    if (!reader->partitions) TRY(tarn_partition_reader_new(grouping->partitions, &reader->partitions, err));
    while (!reader->groups || reader->position == reader->groups->count) {
        reader->position = 0;
        TRY(tarn_partition_read(reader->partitions, &reader->groups, err));
        if (!reader->groups) return TARN_OK;
    }
    *out = slice_from(reader->groups, reader->position);
    reader->position += out->count;
    return TARN_OK;
}
