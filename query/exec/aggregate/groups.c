#include "exec/aggregate/groups.h"

#define CACHE_LINE 64
#define MAX_PREFETCHED_BYTES ((size_t)4 << 20)

tarn_status tarn_groups_new(const tarn_grouping_shape *shape, tarn_groups **out, tarn_error *err) {
    const tarn_env *env = &shape->query->env;
    tarn_groups *groups;
    TRY_ALLOC(groups =
                  tarn_object_alloc(env->budget, sizeof *groups + shape->states.count * sizeof(tarn_states)),
              err);
    groups->shape = shape;
    for (size_t s = 0; s < shape->states.count; s++)
        tarn_states_init(&groups->states[s], &shape->states.items[s].kind, shape->query);
    tarn_status status = tarn_group_table_init(
        &groups->table, shape->feeds.items[TARN_SAVED_FEED].types.items, shape->key_count, env->budget, err);
    if (status)
        tarn_groups_free(groups);
    else
        *out = groups;
    return status;
}

void tarn_groups_free(tarn_groups *groups) {
    if (!groups) return;
    for (size_t s = 0; s < groups->shape->states.count; s++) tarn_states_done(&groups->states[s]);
    tarn_group_table_done(&groups->table);
    tarn_object_free(groups);
}

void tarn_groups_free_list(tarn_groups *first) {
    for (tarn_groups *next; first; first = next) {
        next = first->next;
        tarn_groups_free(first);
    }
}

void tarn_groups_clear(tarn_groups *groups) {
    for (size_t s = 0; s < groups->shape->states.count; s++) tarn_states_clear(&groups->states[s]);
    tarn_group_table_clear(&groups->table);
    groups->count = 0;
}

size_t tarn_groups_bytes(const tarn_groups *groups) {
    size_t bytes = tarn_group_table_bytes(&groups->table);
    for (size_t s = 0; s < groups->shape->states.count; s++) bytes += tarn_states_bytes(&groups->states[s]);
    return bytes;
}

static void prefetch(const tarn_buffer *buffer) {
    for (size_t at = 0; at < buffer->size; at += CACHE_LINE) (void)((volatile uint8_t *)buffer->data)[at];
}

static void prefetch_keys(const tarn_column *keys) {
    prefetch(&keys->data);
    const tarn_string *strings = (const tarn_string *)keys->data.data;
    for (size_t i = 0; tarn_type_storage(keys->type) == TARN_VIEWS && i < keys->rows; i++)
        __builtin_prefetch(tarn_string_data(&strings[i]));
}

void tarn_groups_prefetch(const tarn_groups *groups) {
    if (tarn_groups_bytes(groups) > MAX_PREFETCHED_BYTES) return;
    for (size_t s = 0; s < groups->shape->states.count; s++) prefetch(&groups->states[s].data);
    for (size_t k = 0; k < groups->shape->key_count; k++) prefetch_keys(&groups->table.keys.columns[k]);
    prefetch(&groups->table.slots);
}

static tarn_status update_state(tarn_states *states, const tarn_fed_state *fed, const tarn_batch *batch,
                                const tarn_group_ids *ids, tarn_arena *scratch, tarn_error *err) {
    tarn_vector *inputs;
    NEW_RAW(inputs, fed->kind.input_count + 1, scratch, err);
    for (size_t a = 0; a < fed->kind.input_count; a++) inputs[a] = batch->columns[fed->inputs[a]];
    return tarn_states_update(states, inputs, fed->filter < 0 ? NULL : &batch->columns[fed->filter], ids,
                              scratch, err);
}

tarn_status tarn_groups_add(tarn_groups *groups, size_t feed, const tarn_batch *batch, const uint32_t *ids,
                            tarn_arena *scratch, tarn_error *err) {
    static const uint32_t all_in_first[TARN_BATCH_ROWS];
    const tarn_grouping_shape *shape = groups->shape;
    if (!shape->key_count) ids = all_in_first;
    if (!ids) {
        uint32_t *found;
        NEW_RAW(found, batch->rows, scratch, err);
        tarn_batch keys = {batch->rows, shape->key_count, batch->columns};
        TRY(tarn_group_table_find(&groups->table, &keys, scratch, found, err));
        ids = found;
    }
    groups->count = shape->key_count ? groups->table.keys.rows : 1;
    if (!shape->states.count) return TARN_OK;

    tarn_group_ids counted;
    tarn_group_ids_init(&counted, ids, batch->rows, groups->count);
    size_t saved_column = shape->key_count;
    for (size_t s = 0; s < shape->states.count; s++) {
        const tarn_fed_state *fed = &shape->states.items[s];
        TRY(tarn_states_extend(&groups->states[s], groups->count, err));
        if (fed->feed == feed) TRY(update_state(&groups->states[s], fed, batch, &counted, scratch, err));
        if (feed == TARN_SAVED_FEED && fed->kind.saved_type)
            TRY(tarn_states_merge(&groups->states[s], &batch->columns[saved_column++], ids, batch->rows,
                                  err));
    }
    return TARN_OK;
}

tarn_status tarn_groups_save(tarn_groups *groups, size_t first, tarn_arena *arena, tarn_batch *out,
                             tarn_error *err) {
    const tarn_grouping_shape *shape = groups->shape;
    *out = (tarn_batch){MIN(groups->count - first, TARN_BATCH_ROWS)};
    NEW_RAW(out->columns, shape->key_count + shape->states.count + 1, arena, err);
    tarn_batch keys = tarn_rows_batch(&groups->table.keys);
    for (size_t k = 0; k < shape->key_count; k++)
        TRY(tarn_vector_slice(arena, &keys.columns[k], first, out->rows, &out->columns[out->column_count++],
                              err));
    for (size_t s = 0; s < shape->states.count; s++)
        if (shape->states.items[s].kind.saved_type)
            TRY(tarn_states_save(&groups->states[s], first, out->rows, arena,
                                 &out->columns[out->column_count++], err));
    return TARN_OK;
}

tarn_status tarn_groups_seal(tarn_groups *groups, tarn_error *err) {
    if (!groups->shape->key_count) groups->count = 1;
    groups->keys = tarn_group_table_keys(&groups->table);
    for (size_t s = 0; s < groups->shape->states.count; s++)
        TRY(tarn_states_seal(&groups->states[s], groups->count, err));
    return TARN_OK;
}
