#include "exec/aggregate/group_memo.h"

/* A larger dictionary of integers is read by value, which stays valid when the dictionary changes. */
#define SMALL_DICTIONARY 1024
#define FEW_ENTRIES 4 /* their codes may be the same by chance, in one batch and not the next */
#define CREDIT_PER_ROW 8

typedef struct {
    tarn_memo_domain domain; /* the least that this batch needs */
    tarn_vector vector;      /* flat, for a range */
} batch_key;

void tarn_group_memo_forget(tarn_group_memo *memo) {
    memo->slots.size = 0;
    memset(memo->domains, 0, sizeof memo->domains);
}

static tarn_memo_domain range_of(int64_t low, int64_t high) {
    uint64_t width = (uint64_t)high - (uint64_t)low;
    return (tarn_memo_domain){0, true, low, high, MIN(width, UINT32_MAX) + 2};
}

#define FOR_INTEGERS(v, body) \
    switch (tarn_type_storage((v)->type)) { \
    case TARN_I8: body(int8_t) break; \
    case TARN_I16: body(int16_t) break; \
    case TARN_I32: body(int32_t) break; \
    default: body(int64_t) break; \
    }

#define FIND_BOUNDS(T) \
    { \
        const T *values = v->data; \
        T least = values[valid], greatest = least, filler = least; \
        for (size_t i = 0; i < rows; i++) { \
            T value = nulls && nulls[i] ? filler : values[i]; \
            least = MIN(least, value); \
            greatest = MAX(greatest, value); \
        } \
        found = range_of(least, greatest); \
    }

static tarn_memo_domain find_bounds(const tarn_vector *v, size_t rows) {
    const uint8_t *nulls = v->nulls, *first_valid = nulls ? memchr(nulls, 0, rows) : NULL;
    if (nulls && !first_valid) return range_of(0, 0);
    size_t valid = nulls ? (size_t)(first_valid - nulls) : 0;
    tarn_memo_domain found;
    FOR_INTEGERS(v, FIND_BOUNDS)
    return found;
}

/* Leaves the size 0 if the key has no small domain. */
static tarn_status measure_key(tarn_group_memo *memo, size_t k, const tarn_vector *v, size_t rows,
                               tarn_arena *scratch, batch_key *key, tarn_error *err) {
    *key = (batch_key){.vector = *v};
    bool keeps_codes = v->shape == TARN_DICTIONARY && v->dictionary_id && v->entries <= SMALL_DICTIONARY;
    if (tarn_type_storage(v->type) <= TARN_I64 && !keeps_codes && !memo->is_wide[k]) {
        TRY(tarn_vector_flatten(scratch, v, rows, &key->vector, err));
        key->domain = find_bounds(&key->vector, rows);
        if (key->domain.size <= memo->slot_limit) return TARN_OK;
        memo->is_wide[k] = true;
        *key = (batch_key){.vector = *v};
    }
    if (v->shape == TARN_CONSTANT) key->domain.size = 1;
    if (v->shape == TARN_DICTIONARY) key->domain = (tarn_memo_domain){v->dictionary_id, .size = v->entries};
    return TARN_OK;
}

/* Columns that a join took from the same rows have the same codes, and so need room only once. */
static void follow_earlier_key(batch_key *keys, size_t k, size_t rows) {
    if (!keys[k].domain.dictionary_id) return;
    for (size_t earlier = 0; earlier < k && !keys[k].domain.follows; earlier++) {
        if (!keys[earlier].domain.dictionary_id || keys[earlier].domain.size != keys[k].domain.size ||
            keys[k].domain.size <= FEW_ENTRIES ||
            memcmp(keys[earlier].vector.codes, keys[k].vector.codes, rows * sizeof(uint32_t)) != 0)
            continue;
        keys[k].domain.follows = earlier + 1;
        keys[k].domain.size = 1;
    }
}

static bool covers(const tarn_memo_domain *held, const tarn_memo_domain *needed) {
    if (needed->is_range) return held->is_range && held->low <= needed->low && needed->high <= held->high;
    return needed->dictionary_id && needed->dictionary_id == held->dictionary_id &&
           needed->follows == held->follows;
}

/* Leaves room to grow, so that a range is not rebuilt for every new value. */
static tarn_memo_domain widened(const tarn_memo_domain *held, const tarn_memo_domain *needed) {
    if (covers(held, needed)) return *held;
    if (!needed->is_range) return *needed;
    tarn_memo_domain both =
        held->is_range ? range_of(MIN(held->low, needed->low), MAX(held->high, needed->high)) : *needed;
    int64_t low, high, margin = (int64_t)both.size / (held->is_range ? 2 : 16);
    if (__builtin_sub_overflow(both.low, margin, &low)) low = INT64_MIN;
    if (__builtin_add_overflow(both.high, margin, &high)) high = INT64_MAX;
    return range_of(low, high);
}

/* Makes the array cover a batch, if that is worth it. */
static tarn_status prepare(tarn_group_memo *memo, const batch_key *keys, size_t count, bool *is_ready,
                           tarn_error *err) {
    *is_ready = true;
    for (size_t k = 0; k < count; k++) *is_ready &= covers(&memo->domains[k], &keys[k].domain);
    memo->fits_keys = *is_ready;
    for (int attempt = 0; attempt < 2 && !*is_ready; attempt++) {
        tarn_memo_domain domains[TARN_MEMO_KEYS];
        uint64_t size = 1;
        for (size_t k = 0; k < count && size <= memo->slot_limit; k++) {
            domains[k] = attempt ? keys[k].domain : widened(&memo->domains[k], &keys[k].domain);
            size *= domains[k].size;
        }
        if (size > memo->slot_limit) continue;
        memo->fits_keys = true;
        if (size > memo->credit) break;
        TRY(tarn_buffer_reserve(&memo->slots, size * sizeof(uint32_t), err));
        memset(memo->slots.data, 0, memo->slots.size = size * sizeof(uint32_t));
        memcpy(memo->domains, domains, count * sizeof *domains);
        memo->credit -= size;
        *is_ready = true;
    }
    return TARN_OK;
}

#define ADD_OFFSETS(T) \
    { \
        const T *values = v->data; \
        for (size_t i = 0; i < rows; i++) \
            places[i] += stride * (nulls && nulls[i] ? null_place : (uint32_t)values[i] - low); \
    }

static void add_places(const tarn_vector *v, const tarn_memo_domain *domain, uint32_t stride, size_t rows,
                       uint32_t *restrict places) {
    const uint8_t *nulls = v->nulls;
    const uint32_t *codes = v->codes;
    uint32_t low = (uint32_t)domain->low, null_place = (uint32_t)domain->size - 1;
    if (domain->is_range) {
        FOR_INTEGERS(v, ADD_OFFSETS)
    } else if (v->shape == TARN_DICTIONARY && !domain->follows) {
        for (size_t i = 0; i < rows; i++) places[i] += stride * codes[i];
    }
}

/* Returns whether every place had a group. */
static bool recall(const uint32_t *slots, const uint32_t *places, size_t rows, uint32_t *restrict groups) {
    uint32_t all = 0;
    for (size_t i = 0; i < rows; i++) all |= groups[i] = slots[places[i]] - 1;
    return all != UINT32_MAX;
}

/* Asks the table about one row of each empty place. */
static tarn_status learn(uint32_t *slots, const uint32_t *places, tarn_group_table *table,
                         const tarn_batch *keys, tarn_arena *scratch, uint32_t *groups, tarn_error *err) {
    uint32_t *picks;
    NEW_RAW(picks, keys->rows + 1, scratch, err);
    size_t count = 0;
    for (uint32_t row = 0, rows = (uint32_t)keys->rows; row < rows; row++) {
        uint32_t slot = slots[places[row]];
        slots[places[row]] = slot + !slot;
        picks[count] = row;
        count += !slot;
    }
    tarn_batch unknown;
    TRY(tarn_batch_select(scratch, keys, picks, count, &unknown, err));
    TRY(tarn_group_table_find(table, &unknown, scratch, groups, err));
    for (size_t i = 0; i < count; i++) slots[places[picks[i]]] = groups[i] + 1;
    recall(slots, places, keys->rows, groups);
    return TARN_OK;
}

tarn_status tarn_group_memo_find(tarn_group_memo *memo, tarn_group_table *table, const tarn_batch *keys,
                                 tarn_arena *scratch, uint32_t *groups, tarn_error *err) {
    size_t rows = keys->rows, count = keys->column_count;
    memo->credit = MIN(memo->credit + rows * CREDIT_PER_ROW, 2 * memo->slot_limit);
    batch_key measured[TARN_MEMO_KEYS];
    bool is_ready = count <= TARN_MEMO_KEYS;
    for (size_t k = 0; is_ready && k < count; k++) {
        const tarn_vector *v = &keys->columns[k];
        is_ready = v->shape != TARN_FLAT || (tarn_type_storage(v->type) <= TARN_I64 && !memo->is_wide[k]);
    }
    for (size_t k = 0; is_ready && k < count; k++) {
        TRY(measure_key(memo, k, &keys->columns[k], rows, scratch, &measured[k], err));
        follow_earlier_key(measured, k, rows);
        is_ready = measured[k].domain.size > 0;
    }
    memo->fits_keys = false;
    if (is_ready) TRY(prepare(memo, measured, count, &is_ready, err));
    if (!is_ready) return tarn_group_table_find(table, keys, scratch, groups, err);

    uint32_t *places, *slots = (uint32_t *)memo->slots.data, stride = 1;
    NEW(places, rows, scratch, err);
    for (size_t k = 0; k < count; stride *= (uint32_t)memo->domains[k++].size)
        add_places(&measured[k].vector, &memo->domains[k], stride, rows, places);
    return recall(slots, places, rows, groups) ? TARN_OK
                                               : learn(slots, places, table, keys, scratch, groups, err);
}
