#include "exec/aggregate/ascent.h"

#include <stdlib.h>

#define MAX_SEGMENT_GROUPS ((size_t)256 << 10)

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
    if (first < last) return TARN_OK;
    size_t opens = !ascent->is_open; /* a new segment's first row starts its first group */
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
    }
    TRY(tarn_rows_append(&segment->table.keys, &(tarn_batch){rows, 1, &keys}, heads, count + opens, err));
    ascent->has_ended = false;
    ascent->is_open = segment->table.keys.rows < MAX_SEGMENT_GROUPS;
    return tarn_groups_add(segment, feed, batch, groups, scratch, err);
}

static int compare_segments(const void *a, const void *b) {
    const tarn_groups *x = *(tarn_groups *const *)a, *y = *(tarn_groups *const *)b;
    if (key_of(x, 0) != key_of(y, 0)) return key_of(x, 0) < key_of(y, 0) ? -1 : 1;
    return (x->count > y->count) - (x->count < y->count);
}

static tarn_status move_first_group(tarn_groups *from, tarn_groups *to, tarn_error *err) {
    for (size_t s = 0; s < from->shape->states.count; s++)
        if (from->states[s].kind->saved_type)
            TRY(tarn_states_absorb(&to->states[s], to->count - 1, tarn_state_at(&from->states[s], 0), err));
    from->first = 1;
    return TARN_OK;
}

tarn_status tarn_segments_join(tarn_groups *segments, bool *joined, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer list = {.budget = segments->shape->query->env.budget};
    for (tarn_groups *segment = segments; segment; segment = segment->next)
        TRY(tarn_buffer_append(&list, &segment, sizeof segment, err));
    tarn_groups **sorted = (tarn_groups **)list.data;
    size_t count = list.size / sizeof *sorted;
    qsort(sorted, count, sizeof *sorted, compare_segments);
    *joined = true;
    for (size_t i = 1; i < count; i++)
        *joined &= key_of(sorted[i - 1], sorted[i - 1]->count - 1) <= key_of(sorted[i], 0);
    for (size_t i = 1, owner = 0; *joined && i < count; i++) {
        if (key_of(sorted[owner], sorted[owner]->count - 1) == key_of(sorted[i], 0))
            TRY(move_first_group(sorted[i], sorted[owner], err));
        if (sorted[i]->first < sorted[i]->count) owner = i;
    }
    return TARN_OK;
}
