#include "exec/aggregate/grouping.h"

#include <pthread.h>

#include "core/pool.h"
#include "exec/aggregate/ascent.h"
#include "exec/aggregate/group_memo.h"
#include "exec/operator.h"
#include "exec/spill/spool.h"

/* A partition that outgrows memory is split by the next bits of the hash, until its high half is used up. */
#define SPLIT_BITS 4
#define MIN_SPLIT_ROWS 1024

/* A thread's groups start within the cache, and grow beyond only while rows keep finding their group. */
#define FIRST_GROUP_LIMIT ((size_t)64 << 10)
#define MAX_INPUT_BYTES ((size_t)128 << 20)
#define MAX_MEMO_SLOTS ((size_t)4 << 20)
#define FIRST_BYPASS_ROWS ((uint64_t)2 << 20)
#define MAX_BYPASS_ROWS ((uint64_t)32 << 20)
#define CLOSINGS_PER_MERGE 64
#define SERIAL_MERGE_GROUPS ((size_t)32 << 10)

struct tarn_grouping {
    const tarn_grouping_shape *shape;
    unsigned shift, bits; /* of the hash, for the partition */
    pthread_mutex_t lock;
    tarn_groups *closed, *segments; /* lists of what the inputs handed over */
    tarn_buffer slices;             /* the whole result, if it needed no partitions */
    atomic_size_t next;             /* partition or slice */
    atomic_size_t closings;
    tarn_spool *spools[];
};

struct tarn_grouping_input {
    tarn_grouping *grouping;
    tarn_groups *groups;
    tarn_ascent ascent;
    tarn_key_hasher hasher;
    tarn_group_memo memo;
    size_t group_limit, byte_limit;
    uint64_t rows; /* that went into `groups` */
    uint64_t recent_rows,
        recent_hits; /* since the limit last changed; a hit finds an earlier batch's group */
    uint64_t rows_to_bypass, last_bypass;
    bool has_partitioned;
    tarn_spool_writer *writers[];
};

struct tarn_grouping_reader {
    tarn_grouping *grouping;
    tarn_groups *groups;
    size_t position;
    tarn_arena scratch;
    tarn_grouping *split; /* of the current partition, if it was too large */
    tarn_grouping_reader *split_reader;
};

static tarn_budget *budget_of(const tarn_grouping_shape *shape) {
    return shape->query->env.budget;
}

/* `*out` is the caller's to free even after a failure. */
static tarn_status new_grouping(const tarn_grouping_shape *shape, unsigned shift, unsigned bits,
                                tarn_grouping **out, tarn_error *err) {
    TRY_ALLOC(*out = tarn_object_alloc(budget_of(shape),
                                       sizeof **out + shape->feeds.count * sizeof(tarn_spool *)),
              err);
    **out = (tarn_grouping){shape, shift, bits, PTHREAD_MUTEX_INITIALIZER, .slices.budget = budget_of(shape)};
    for (size_t f = 0; f < shape->feeds.count; f++) {
        const tarn_feed *feed = &shape->feeds.items[f];
        TRY(tarn_spool_new(shape->query, shape->plan, feed->types.items, feed->types.count, (size_t)1 << bits,
                           &(*out)->spools[f], err));
    }
    return TARN_OK;
}

tarn_status tarn_grouping_new(const tarn_grouping_shape *shape, tarn_grouping **out, tarn_error *err) {
    tarn_grouping *grouping = NULL;
    unsigned bits = tarn_partition_bits(shape->query, shape->plan->children[0]->estimated_rows);
    tarn_status status = new_grouping(shape, 64 - bits, shape->key_count ? bits : 0, &grouping, err);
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
    for (size_t f = 0; f < grouping->shape->feeds.count; f++) tarn_spool_free(grouping->spools[f]);
    tarn_object_free(grouping);
}

/* ---- Partitioning ---- */

static tarn_status hash_rows(const tarn_grouping *grouping, tarn_key_hasher *hasher, const tarn_batch *batch,
                             tarn_arena *scratch, uint64_t **out, tarn_error *err) {
    tarn_batch keys = {batch->rows, grouping->shape->key_count, batch->columns};
    return keys.column_count ? tarn_hash_keys(hasher, &keys, scratch, out, err) : TARN_OK;
}

/* Opens `*writer` if need be. */
static tarn_status scatter(const tarn_grouping *grouping, size_t feed, tarn_spool_writer **writer,
                           const tarn_batch *batch, const uint64_t *hashes, tarn_arena *scratch,
                           tarn_error *err) {
    if (!*writer) TRY(tarn_spool_open(grouping->spools[feed], writer, err));
    if (!grouping->bits) return tarn_spool_append(*writer, 0, batch, NULL, batch->rows, err);
    uint32_t *partitions, mask = (1u << grouping->bits) - 1, shift = grouping->shift;
    NEW_RAW(partitions, batch->rows, scratch, err);
    for (size_t i = 0, rows = batch->rows; i < rows; i++)
        partitions[i] = (uint32_t)(hashes[i] >> shift) & mask;
    return tarn_spool_scatter(*writer, batch, partitions, err);
}

static tarn_status scatter_groups(const tarn_grouping *grouping, tarn_spool_writer **writer,
                                  tarn_groups *groups, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = budget_of(grouping->shape)};

    for (size_t first = 0; first < groups->count; first += TARN_BATCH_ROWS) {
        tarn_batch saved;
        tarn_arena_reset(&scratch);
        TRY(tarn_groups_save(groups, first, &scratch, &saved, err));
        uint64_t *hashes = groups->table.hashes.data ? (uint64_t *)groups->table.hashes.data + first : NULL;
        if (!hashes) TRY(hash_rows(grouping, &groups->table.hasher, &saved, &scratch, &hashes, err));
        TRY(scatter(grouping, TARN_SAVED_FEED, writer, &saved, hashes, &scratch, err));
    }
    tarn_profile_count(grouping->shape->plan, "groups partitioned", groups->count);
    return TARN_OK;
}

/* ---- Input ---- */

tarn_status tarn_grouping_input_new(tarn_grouping *grouping, tarn_grouping_input **out, tarn_error *err) {
    const tarn_grouping_shape *shape = grouping->shape;
    size_t share = tarn_thread_share(shape->query);
    TRY_ALLOC(*out = tarn_object_alloc(budget_of(shape),
                                       sizeof **out + shape->feeds.count * sizeof(tarn_spool_writer *)),
              err);
    **out = (tarn_grouping_input){
        .grouping = grouping,
        .memo = {.slots.budget = budget_of(shape), .slot_limit = MIN(share / 32, MAX_MEMO_SLOTS)},
        .group_limit = FIRST_GROUP_LIMIT,
        .byte_limit = MIN(share / 2, MAX_INPUT_BYTES),
    };
    return TARN_OK;
}

void tarn_grouping_input_free(tarn_grouping_input *input) {
    if (!input) return;
    tarn_groups_free(input->groups);
    tarn_groups_free_list(input->ascent.segments);
    tarn_key_hasher_done(&input->hasher);
    tarn_buffer_done(&input->memo.slots);
    tarn_object_free(input);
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
    return growth * (double)bytes <= (double)input->byte_limit &&
           4 * growth * (double)input->groups->count <= rows;
}

static tarn_status start_over(tarn_grouping_input *input, bool frees_memory, tarn_error *err) {
    const tarn_grouping_shape *shape = input->grouping->shape;
    size_t count = input->groups->count;
    TRY(scatter_groups(input->grouping, &input->writers[TARN_SAVED_FEED], input->groups, err));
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
        TRY(scatter_groups(input->grouping, &input->writers[TARN_SAVED_FEED], segment, err));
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
        uint64_t *hashes = NULL;
        TRY(hash_rows(input->grouping, &input->hasher, batch, scratch, &hashes, err));
        return scatter(input->grouping, feed, &input->writers[feed], batch, hashes, scratch, err);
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
    if (is_short || bytes > input->byte_limit) return start_over(input, is_short, err);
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
        if (input->groups)
            TRY(scatter_groups(grouping, &input->writers[TARN_SAVED_FEED], input->groups, err));
        tarn_groups_free(TAKE(input->groups));
        TRY(partition_segments(input, err));
    }
    for (size_t f = 0; f < grouping->shape->feeds.count; f++)
        if (input->writers[f]) TRY(tarn_spool_close(TAKE(input->writers[f]), err));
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
    tarn_spool_writer *writer = NULL;
    for (tarn_groups *groups; (groups = take_closed(context));) {
        tarn_status status = scatter_groups(context, &writer, groups, err);
        tarn_groups_free(groups);
        TRY(status);
    }
    return writer ? tarn_spool_close(writer, err) : TARN_OK;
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

static tarn_status note_partitions(const tarn_grouping *grouping, tarn_error *err) {
    size_t count = (size_t)1 << grouping->bits;
    uint64_t *rows;
    TRY_ALLOC(rows = tarn_object_alloc(budget_of(grouping->shape), count * sizeof *rows), err);
    for (size_t f = 0; f < grouping->shape->feeds.count; f++)
        for (size_t p = 0; p < count; p++) rows[p] += tarn_spool_partition_size(grouping->spools[f], p).rows;
    tarn_profile_tasks(grouping->shape->plan, rows, count);
    tarn_object_free(rows);
    return TARN_OK;
}

tarn_status tarn_grouping_finish(tarn_grouping *grouping, size_t *readers, tarn_error *err) {
    const tarn_query *q = grouping->shape->query;
    uint64_t partitioned = 0;
    size_t closed_count = 0, group_count = 0, threads = tarn_pool_threads(q->env.pool);
    for (size_t f = 0; f < grouping->shape->feeds.count; f++)
        partitioned += tarn_spool_total_size(grouping->spools[f]).rows;
    bool is_whole = false;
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
    for (size_t f = 0; f < grouping->shape->feeds.count; f++)
        if (tarn_memory_is_short(q)) TRY(tarn_spool_spill(grouping->spools[f], err));
    *readers = MIN((size_t)1 << grouping->bits, (partitioned + group_count) / TARN_BATCH_ROWS + 1);
    return note_partitions(grouping, err);
}

/* ---- Reading ---- */

tarn_status tarn_grouping_reader_new(tarn_grouping *grouping, tarn_grouping_reader **out, tarn_error *err) {
    TRY_ALLOC(*out = tarn_object_alloc(budget_of(grouping->shape), sizeof **out), err);
    **out = (tarn_grouping_reader){grouping, .scratch.budget = budget_of(grouping->shape)};
    return TARN_OK;
}

void tarn_grouping_reader_free(tarn_grouping_reader *reader) {
    if (!reader) return;
    tarn_grouping_reader_free(reader->split_reader);
    tarn_grouping_free(reader->split);
    tarn_groups_free(reader->groups);
    tarn_arena_done(&reader->scratch);
    tarn_object_free(reader);
}

static tarn_status read_chunk(tarn_grouping_reader *reader, size_t feed, size_t partition, size_t chunk,
                              tarn_batch *out, tarn_error *err) {
    if (chunk % 64 == 0) TRY(tarn_check_cancel(&reader->grouping->shape->query->env, err));
    tarn_arena_reset(&reader->scratch);
    return tarn_spool_read(reader->grouping->spools[feed], partition, chunk, &reader->scratch, out, err);
}

static tarn_status split_partition(tarn_grouping_reader *reader, size_t partition, tarn_error *err) {
    const tarn_grouping *grouping = reader->grouping;
    SCOPED(tarn_key_hasher_done) tarn_key_hasher hasher = {0};
    tarn_groups_free(TAKE(reader->groups));
    TRY(new_grouping(grouping->shape, grouping->shift - SPLIT_BITS, SPLIT_BITS, &reader->split, err));
    for (size_t f = 0; f < grouping->shape->feeds.count; f++) {
        tarn_spool_writer *writer = NULL;
        for (size_t c = 0; c < tarn_spool_partition_size(grouping->spools[f], partition).chunks; c++) {
            tarn_batch batch;
            TRY(read_chunk(reader, f, partition, c, &batch, err));
            uint64_t *hashes = NULL;
            TRY(hash_rows(grouping, &hasher, &batch, &reader->scratch, &hashes, err));
            TRY(scatter(reader->split, f, &writer, &batch, hashes, &reader->scratch, err));
        }
        if (writer) TRY(tarn_spool_close(writer, err));
    }
    tarn_profile_count(grouping->shape->plan, "partitions split", 1);
    return tarn_grouping_reader_new(reader->split, &reader->split_reader, err);
}

static tarn_status aggregate_partition(tarn_grouping_reader *reader, size_t partition, tarn_error *err) {
    const tarn_grouping *grouping = reader->grouping;
    const tarn_grouping_shape *shape = grouping->shape;
    if (!reader->groups) TRY(tarn_groups_new(shape, &reader->groups, err));
    if (reader->groups->count) tarn_groups_clear(reader->groups);
    reader->position = 0;
    size_t byte_limit = grouping->shift >= 32 + SPLIT_BITS ? tarn_thread_share(shape->query) : SIZE_MAX,
           rows = 0;
    for (size_t f = 0; f < shape->feeds.count; f++) {
        for (size_t c = 0; c < tarn_spool_partition_size(grouping->spools[f], partition).chunks; c++) {
            if (rows > MIN_SPLIT_ROWS && reader->groups->count > 1 &&
                tarn_groups_bytes(reader->groups) > byte_limit)
                return split_partition(reader, partition, err);
            tarn_batch batch;
            TRY(read_chunk(reader, f, partition, c, &batch, err));
            TRY(tarn_groups_add(reader->groups, f, &batch, NULL, &reader->scratch, err));
            rows += batch.rows;
        }
    }
    return rows || !shape->key_count ? tarn_groups_seal(reader->groups, err) : TARN_OK;
}

tarn_status tarn_grouping_read(tarn_grouping_reader *reader, tarn_group_slice *out, tarn_error *err) {
    tarn_grouping *grouping = reader->grouping;
    if (grouping->closed) {
        size_t offset = atomic_fetch_add(&grouping->next, 1) * sizeof *out;
        *out = offset < grouping->slices.size ? *(tarn_group_slice *)(grouping->slices.data + offset)
                                              : (tarn_group_slice){0};
        return TARN_OK;
    }
    for (;;) {
        *out = reader->groups ? slice_from(reader->groups, reader->position) : (tarn_group_slice){0};
        reader->position += out->count;
        if (reader->split_reader) TRY(tarn_grouping_read(reader->split_reader, out, err));
        if (out->count) return TARN_OK;
        tarn_grouping_reader_free(TAKE(reader->split_reader));
        tarn_grouping_free(TAKE(reader->split));

        size_t partition = atomic_fetch_add(&grouping->next, 1);
        if (partition >> grouping->bits) return TARN_OK;
        TRY(aggregate_partition(reader, partition, err));
        for (size_t f = 0; f < grouping->shape->feeds.count; f++)
            tarn_spool_release(grouping->spools[f], partition);
    }
}
