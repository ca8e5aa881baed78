#include "exec/aggregate/ascent.h"

#include <stdlib.h>

#include "exec/spill/spool.h"

#define MAX_SEGMENT_GROUPS ((size_t)256 << 10)
#define MIN_GROUPS_TO_RESTART 256
#define MAX_BITS_PER_GROUP 512

static int64_t key_of(const tarn_groups *segment, size_t group) {
    const tarn_column *keys = segment->table.keys.columns;
    return tarn_type_width(keys->type) == 4 ? ((const int32_t *)keys->data.data)[group]
                                            : ((const int64_t *)keys->data.data)[group];
}

/* Goes on from a group with the key `last`. Lists the rows that start a group, and returns their number; or
 * SIZE_MAX if a key falls. */
static ALWAYS_INLINE size_t number_runs(const void *keys, size_t width, size_t rows, int64_t last,
                                        uint32_t last_group, uint32_t *restrict groups,
                                        uint32_t *restrict heads) {
    uint32_t count = 0, falls = 0;
    for (uint32_t row = 0; row < rows; row++) {
        int64_t key = width == 4 ? ((const int32_t *)keys)[row] : ((const int64_t *)keys)[row];
        heads[count] = row;
        count += key != last;
        falls |= key < last;
        groups[row] = last_group + count;
        last = key;
    }
    return falls ? SIZE_MAX : count;
}

/* Whether a new segment may start lower than the last one ended, as the next bucket's file does. Not if the
 * segments seem to repeat each other's keys. */
static bool may_restart(const tarn_ascent *ascent, const tarn_grouping_shape *shape) {
    return ascent->group_count >= MIN_GROUPS_TO_RESTART * ascent->segment_count &&
           (double)ascent->group_count < shape->plan->estimated_rows;
}

tarn_status tarn_ascent_add(tarn_ascent *ascent, const tarn_grouping_shape *shape, size_t feed,
                            const tarn_batch *batch, tarn_arena *scratch, tarn_error *err) {
    ascent->has_ended = true;
    tarn_storage storage = shape->key_count == 1 ? tarn_type_storage(batch->columns->type) : TARN_FIELDS;
    if (storage != TARN_I32 && storage != TARN_I64) return TARN_OK;
    tarn_vector keys;
    uint32_t *groups, *heads;
    size_t rows = batch->rows;
    TRY(tarn_vector_flatten(scratch, batch->columns, rows, &keys, err));
    if (keys.nulls && memchr(keys.nulls, 1, rows)) return TARN_OK;
    NEW_RAW(groups, rows, scratch, err);
    NEW_RAW(heads, rows + 2, scratch, err);

    tarn_groups *segment = ascent->segments;
    int64_t first = (int64_t)tarn_vector_get(&keys, 0).integer,
            last = segment ? key_of(segment, segment->count - 1) : first;
    if (first < last && !may_restart(ascent, shape)) return TARN_OK;
    size_t opens = !ascent->is_open || first < last; /* a new segment's first row starts its first group */
    uint32_t last_group = opens ? 0 : (uint32_t)segment->count - 1;
    heads[0] = 0;
    if (opens) last = first;
    size_t count = storage == TARN_I32
                       ? number_runs(keys.data, 4, rows, last, last_group, groups, heads + opens)
                       : number_runs(keys.data, 8, rows, last, last_group, groups, heads + opens);
    if (count == SIZE_MAX) return TARN_OK;

    if (opens) {
        TRY(tarn_groups_new(shape, &segment, err));
        segment->next = ascent->segments;
        segment->is_segment = true;
        ascent->segments = segment;
        ascent->segment_count++;
    }
    TRY(tarn_rows_append(&segment->table.keys, &(tarn_batch){rows, 1, &keys}, heads, count + opens, err));
    ascent->has_ended = false;
    ascent->group_count += count + opens;
    ascent->is_open = segment->table.keys.rows < MAX_SEGMENT_GROUPS;
    return tarn_groups_add(segment, feed, batch, groups, scratch, err);
}

/* A segment's first or last group, whose key may go on in another. */
typedef struct {
    int64_t key;
    tarn_groups *segment;
    size_t group;
} edge;

static int compare_edges(const void *a, const void *b) {
    const edge *x = a, *y = b;
    return (x->key > y->key) - (x->key < y->key);
}

/* Whether no edge lies strictly between the two of another segment, nor do two segments span the same
 * keys. */
static bool lie_apart(const edge *edges, size_t count) {
    for (size_t i = 0, end, spanning = 0; i < count; i = end) {
        size_t ending = 0, starting = 0;
        for (end = i; end < count && edges[end].key == edges[i].key; end++) {
            ending += edges[end].group > 0;
            starting += !edges[end].group && edges[end].segment->count > 1;
        }
        if (spanning != ending || starting > 1) return false;
        spanning = starting;
    }
    return true;
}

/* Whether each key that is not on an edge is in one segment only, if a bitmap can tell. */
static tarn_status share_only_edges(const tarn_groups *segments, const edge *edges, size_t count, bool *out,
                                    tarn_error *err) {
    uint64_t low = (uint64_t)edges[0].key, span = (uint64_t)edges[count - 1].key - low, groups = 0,
             repeats = 0;
    for (const tarn_groups *segment = segments; segment; segment = segment->next) groups += segment->count;
    if (span / MAX_BITS_PER_GROUP > groups) return TARN_OK;
    SCOPED(tarn_buffer_done) tarn_buffer bitmap = {0};
    const tarn_query *q = segments->shape->query;
    if (span / 8 > tarn_thread_share(q)) return TARN_OK;
    TRY(tarn_buffer_alloc_zeroed(q->env.budget, (span / 64 + 1) * sizeof(uint64_t), &bitmap, err));
    uint64_t *words = (uint64_t *)bitmap.data;
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = (uint64_t)edges[i].key - low;
        words[bit / 64] |= (uint64_t)1 << bit % 64;
    }
    for (const tarn_groups *segment = segments; segment && !repeats; segment = segment->next) {
        for (size_t group = 1; group + 1 < segment->count; group++) {
            uint64_t bit = (uint64_t)key_of(segment, group) - low, mask = (uint64_t)1 << bit % 64;
            repeats |= words[bit / 64] & mask;
            words[bit / 64] |= mask;
        }
    }
    *out = !repeats;
    return TARN_OK;
}

static tarn_status move_edge(const edge *from, const edge *to, tarn_error *err) {
    tarn_groups *segment = from->segment;
    for (size_t s = 0; s < segment->shape->states.count; s++)
        if (segment->states[s].kind->saved_type)
            TRY(tarn_states_absorb(&to->segment->states[s], to->group,
                                   tarn_state_at(&segment->states[s], from->group), err));
    if (from->group)
        segment->count--;
    else
        segment->first = 1;
    return TARN_OK;
}

tarn_status tarn_segments_join(tarn_groups *segments, bool *joined, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer list = {.budget = segments->shape->query->env.budget};
    for (tarn_groups *segment = segments; segment; segment = segment->next) {
        size_t last = segment->count - 1;
        edge both[] = {{key_of(segment, 0), segment, 0}, {key_of(segment, last), segment, last}};
        TRY(tarn_buffer_append(&list, both, (last ? 2 : 1) * sizeof *both, err));
    }
    edge *edges = (edge *)list.data;
    size_t count = list.size / sizeof *edges;
    qsort(edges, count, sizeof *edges, compare_edges);
    *joined = lie_apart(edges, count);
    if (!*joined) TRY(share_only_edges(segments, edges, count, joined, err));
    for (size_t i = 1, owner = 0; *joined && i < count; i++) {
        if (edges[i].key == edges[owner].key)
            TRY(move_edge(&edges[i], &edges[owner], err));
        else
            owner = i;
    }
    return TARN_OK;
}
