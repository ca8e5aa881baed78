/* Open addressing over 32-bit slots. A slot holds a group's number in the bits that index the table, and more
 * of its hash in the others. A batch first takes the slots at their word; then the keys, which are kept as
 * columns, are compared a column at a time, and the rare row that was misled is looked up again with care. */
#include "exec/aggregate/group_table.h"

#include "exec/spill/chunk.h"

#define MIN_SLOTS 64
#define SPARSE_SLOTS ((size_t)1 << 16) /* up to here the table is cheap, so it is kept emptier */
#define MAX_GROUPS ((size_t)1 << 30)
#define PREFETCH_DISTANCE 16
#define CACHED_KEYS 8192

tarn_status tarn_group_table_init(tarn_group_table *table, const tarn_type *const *types, size_t count,
                                  tarn_budget *budget, tarn_error *err) {
    *table = (tarn_group_table){.hashes.budget = budget, .slots.budget = budget};
    return tarn_rows_init(&table->keys, types, count, budget, err);
}

static size_t slots_for(size_t groups) {
    size_t slots = tarn_next_power_of_two(MAX(2 * groups, MIN_SLOTS));
    return slots < SPARSE_SLOTS ? 2 * slots : slots;
}

void tarn_group_table_clear(tarn_group_table *table) {
    /* The next use is likely to be as large as the last. */
    table->slots.size =
        MIN(table->slots.size, slots_for(table->keys.rows + TARN_BATCH_ROWS) * sizeof(uint32_t));
    if (table->slots.size) memset(table->slots.data, 0, table->slots.size);
    table->hashes.size = table->key_bytes = 0;
    tarn_rows_clear(&table->keys);
}

void tarn_group_table_done(tarn_group_table *table) {
    tarn_rows_done(&table->keys);
    tarn_buffer_done(&table->hashes);
    tarn_key_hasher_done(&table->hasher);
    tarn_buffer_done(&table->slots);
}

size_t tarn_group_table_bytes(const tarn_group_table *table) {
    return table->key_bytes + table->hashes.size + table->slots.size;
}

static uint32_t mask_of(const tarn_group_table *table) {
    return (uint32_t)(table->slots.size / sizeof(uint32_t) - 1);
}

static tarn_status make_room(tarn_group_table *table, size_t more, tarn_error *err) {
    size_t count = table->keys.rows, size = slots_for(count + more) * sizeof(uint32_t);
    if (count + more > MAX_GROUPS) return tarn_fail_memory(err);
    TRY(tarn_buffer_reserve(&table->hashes, (count + more) * sizeof(uint64_t), err));
    if (size <= table->slots.size) return TARN_OK;
    tarn_buffer_done(&table->slots);
    TRY(tarn_buffer_alloc_zeroed(table->slots.budget, size, &table->slots, err));
    uint32_t *slots = (uint32_t *)table->slots.data, mask = mask_of(table);
    const uint64_t *hashes = (const uint64_t *)table->hashes.data;
    for (uint32_t group = 0; group < count; group++) {
        if (group + PREFETCH_DISTANCE < count)
            __builtin_prefetch(&slots[hashes[group + PREFETCH_DISTANCE] & mask]);
        uint32_t hash = (uint32_t)hashes[group], at = hash & mask;
        while (slots[at]) at = (at + 1) & mask;
        slots[at] = (hash & ~mask) | (group + 1);
    }
    return TARN_OK;
}

/* Finds or claims a slot for each row by its hash alone. Lists the rows that claimed one. */
static size_t probe(tarn_group_table *table, const uint64_t *hashes, size_t rows, uint32_t *groups,
                    uint32_t *new_rows) {
    uint32_t *slots = (uint32_t *)table->slots.data, mask = mask_of(table),
             first_new = (uint32_t)table->keys.rows;
    size_t new_count = 0;
    for (uint32_t row = 0; row < rows; row++) {
        __builtin_prefetch(&slots[hashes[MIN(row + PREFETCH_DISTANCE, rows - 1)] & mask]);
        uint32_t hash = (uint32_t)hashes[row], at = hash & mask, slot = slots[at];
        while (UNLIKELY((slot ? slot ^ hash : 0) > mask)) slot = slots[at = (at + 1) & mask];
        /* Whether a key is new cannot be predicted, so there is no branch on it. */
        uint32_t is_new = !slot;
        slot |= -is_new & ((hash & ~mask) | (first_new + (uint32_t)new_count + 1));
        slots[at] = slot;
        groups[row] = (slot & mask) - 1;
        new_rows[new_count] = row;
        new_count += is_new;
    }
    return new_count;
}

static tarn_status add_keys(tarn_group_table *table, const tarn_batch *keys, const uint64_t *hashes,
                            const uint32_t *rows, size_t count, tarn_error *err) {
    uint64_t *kept = (uint64_t *)table->hashes.data + table->keys.rows;
    for (size_t i = 0; i < count; i++) kept[i] = hashes[rows[i]];
    table->hashes.size += count * sizeof *kept;
    table->key_bytes += tarn_batch_bytes(keys, rows, count);
    return tarn_rows_append(&table->keys, keys, rows, count, err);
}

static ALWAYS_INLINE uint64_t differences_in_16(const char *a, const char *b, size_t at) {
    return (tarn_load_u64(a + at) ^ tarn_load_u64(b + at)) |
           (tarn_load_u64(a + at + 8) ^ tarn_load_u64(b + at + 8));
}

/* Nearly all that get here are equal, so text of the usual lengths is compared whole, with no call or
 * branch. */
static ALWAYS_INLINE bool strings_equal(const tarn_string *a, const tarn_string *b) {
    size_t length = a->length;
    if (length < 16 || length > 48 || length != b->length) return tarn_string_equal(a, b);
    return !(differences_in_16(a->pointer, b->pointer, 0) |
             differences_in_16(a->pointer, b->pointer, (length - 16) / 2) |
             differences_in_16(a->pointer, b->pointer, length - 16));
}

static ALWAYS_INLINE bool entries_equal(tarn_storage storage, const void *a, size_t i, const void *b,
                                        size_t j) {
    switch (storage) {
    case TARN_I32: return ((const int32_t *)a)[i] == ((const int32_t *)b)[j];
    case TARN_I64: return ((const int64_t *)a)[i] == ((const int64_t *)b)[j];
    case TARN_I128: return ((const tarn_i128 *)a)[i] == ((const tarn_i128 *)b)[j];
    case TARN_F32: return tarn_double_rank(((const float *)a)[i]) == tarn_double_rank(((const float *)b)[j]);
    case TARN_F64:
        return tarn_double_rank(((const double *)a)[i]) == tarn_double_rank(((const double *)b)[j]);
    case TARN_I8: return ((const int8_t *)a)[i] == ((const int8_t *)b)[j];
    case TARN_I16: return ((const int16_t *)a)[i] == ((const int16_t *)b)[j];
    default: return strings_equal((const tarn_string *)a + i, (const tarn_string *)b + j);
    }
}

static ALWAYS_INLINE void mark_storage(tarn_storage storage, const tarn_vector *v, const tarn_vector *kept,
                                       const uint32_t *groups, size_t rows, uint8_t *restrict differs) {
    const void *data = v->data, *kept_data = kept->data;
    if (v->shape == TARN_FLAT && !v->nulls && !kept->nulls) {
        for (size_t row = 0; row < rows; row++)
            differs[row] |= !entries_equal(storage, data, row, kept_data, groups[row]);
        return;
    }
    const tarn_vector given = *v;
    const uint8_t *kept_nulls = kept->nulls;
    for (size_t row = 0; row < rows; row++) {
        size_t entry = tarn_vector_entry(&given, row);
        bool is_null = given.nulls && given.nulls[entry],
             kept_is_null = kept_nulls && kept_nulls[groups[row]];
        differs[row] |= is_null != kept_is_null ||
                        (!is_null && !entries_equal(storage, data, entry, kept_data, groups[row]));
    }
}

static void mark_differences(const tarn_vector *v, const tarn_vector *kept, const uint32_t *groups,
                             size_t rows, uint8_t *differs) {
    if (v->shape == TARN_CONSTANT && tarn_vector_is_null(v, 0)) { /* as grouping sets give */
        const uint8_t *nulls = kept->nulls;
        for (size_t row = 0; row < rows; row++) differs[row] |= !nulls || !nulls[groups[row]];
        return;
    }
    tarn_storage storage = tarn_type_storage(v->type);
    switch (storage) {
    case TARN_I32: mark_storage(TARN_I32, v, kept, groups, rows, differs); break;
    case TARN_I64: mark_storage(TARN_I64, v, kept, groups, rows, differs); break;
    case TARN_VIEWS:
        /* Comparing branches on what it loads, so by itself it would wait for one cache miss at a time. */
        for (size_t row = 0; kept->entries > CACHED_KEYS && row < rows; row++)
            __builtin_prefetch(
                (const void *)(uintptr_t)((const tarn_string *)kept->data)[groups[row]].words[1]);
        mark_storage(TARN_VIEWS, v, kept, groups, rows, differs);
        break;
    case TARN_RANGES:
    case TARN_FIELDS:
        for (size_t row = 0; row < rows; row++)
            differs[row] |= tarn_vector_compare(v, row, kept, groups[row]) != 0;
        break;
    default: mark_storage(storage, v, kept, groups, rows, differs); break;
    }
}

static tarn_status find_with_care(tarn_group_table *table, const tarn_batch *keys, const uint64_t *hashes,
                                  uint32_t row, uint32_t *group, tarn_error *err) {
    uint32_t *slots = (uint32_t *)table->slots.data, mask = mask_of(table), at = (uint32_t)hashes[row] & mask;
    tarn_batch kept = tarn_rows_batch(&table->keys);
    for (; slots[at]; at = (at + 1) & mask) {
        *group = (slots[at] & mask) - 1;
        bool is_equal = ((const uint64_t *)table->hashes.data)[*group] == hashes[row];
        for (size_t k = 0; is_equal && k < keys->column_count; k++)
            is_equal = tarn_vector_compare(&keys->columns[k], row, &kept.columns[k], *group) == 0;
        if (is_equal) return TARN_OK;
    }
    *group = (uint32_t)table->keys.rows;
    slots[at] = ((uint32_t)hashes[row] & ~mask) | (*group + 1);
    return add_keys(table, keys, hashes, &row, 1, err);
}

tarn_status tarn_group_table_find(tarn_group_table *table, const tarn_batch *keys, tarn_arena *scratch,
                                  uint32_t *groups, tarn_error *err) {
    size_t rows = keys->rows;
    uint64_t *hashes;
    uint32_t *new_rows;
    uint8_t *differs;

    NEW_RAW(new_rows, rows + 1, scratch, err);
    NEW(differs, rows, scratch, err);
    TRY(tarn_hash_keys(&table->hasher, keys, scratch, &hashes, err));
    TRY(make_room(table, rows, err));
    size_t new_count = probe(table, hashes, rows, groups, new_rows);
    if (new_count) TRY(add_keys(table, keys, hashes, new_rows, new_count, err));
    if (new_count == rows) return TARN_OK;

    tarn_batch kept = tarn_rows_batch(&table->keys);
    for (size_t k = 0; k < keys->column_count; k++)
        mark_differences(&keys->columns[k], &kept.columns[k], groups, rows, differs);
    for (const uint8_t *at = differs; (at = memchr(at, 1, rows - (size_t)(at - differs))); at++)
        TRY(find_with_care(table, keys, hashes, (uint32_t)(at - differs), &groups[at - differs], err));
    return TARN_OK;
}

static void drop_zero_signs(const tarn_vector *v) {
    for (size_t i = 0; v->type->id == TARN_FLOAT && i < v->entries; i++) ((float *)v->data)[i] += 0.0f;
    for (size_t i = 0; v->type->id == TARN_DOUBLE && i < v->entries; i++) ((double *)v->data)[i] += 0.0;
    for (size_t f = 0; f < v->type->field_count; f++) drop_zero_signs(&v->children[f]);
}

tarn_batch tarn_group_table_keys(tarn_group_table *table) {
    tarn_batch keys = tarn_rows_batch(&table->keys);
    for (size_t k = 0; k < keys.column_count; k++) drop_zero_signs(&keys.columns[k]);
    return keys;
}
