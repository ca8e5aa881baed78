#include "parquet/write/dictionary.h"

#include "core/hash.h"

#define FIRST_SLOT_COUNT 64

void tarn_write_dictionary_init(tarn_write_dictionary *dictionary, tarn_budget *budget) {
    *dictionary =
        (tarn_write_dictionary){.entries.budget = budget, .slots.budget = budget, .text.budget = budget};
}

void tarn_write_dictionary_clear(tarn_write_dictionary *dictionary) {
    dictionary->count = dictionary->text_bytes = dictionary->slot_count = 0;
    tarn_arena_reset(&dictionary->text);
}

void tarn_write_dictionary_done(tarn_write_dictionary *dictionary) {
    tarn_buffer_done(&dictionary->entries);
    tarn_buffer_done(&dictionary->slots);
    tarn_arena_done(&dictionary->text);
}

static ALWAYS_INLINE uint64_t hash_at(const void *values, size_t i, bool strings) {
    if (strings) return tarn_hash_string((const tarn_string *)values + i);
    return tarn_hash_u64(((const uint64_t *)values)[i]);
}

static ALWAYS_INLINE bool equal_at(const void *a, size_t i, const void *b, size_t j, bool strings) {
    if (strings) return tarn_string_equal((const tarn_string *)a + i, (const tarn_string *)b + j);
    return ((const int64_t *)a)[i] == ((const int64_t *)b)[j];
}

/* The table stays under a quarter full, because a second probe is a mispredicted branch. */
static bool is_crowded(const tarn_write_dictionary *dictionary) {
    return dictionary->count >= dictionary->slot_count / 4;
}

static tarn_status grow(tarn_write_dictionary *dictionary, bool strings, tarn_error *err) {
    size_t growth = dictionary->slot_count < (1 << 16) ? 4 : 2;
    size_t slot_count = MAX(dictionary->slot_count * growth, FIRST_SLOT_COUNT);
    size_t entry_size = strings ? sizeof(tarn_string) : sizeof(int64_t);
    dictionary->entries.size = dictionary->count * entry_size;
    TRY(tarn_buffer_reserve(&dictionary->entries, slot_count / 4 * entry_size, err));
    TRY(tarn_buffer_reserve(&dictionary->slots, slot_count * sizeof(uint32_t), err));
    uint32_t *slots = memset(dictionary->slots.data, 0, slot_count * sizeof *slots);
    dictionary->slot_count = slot_count;
    for (size_t code = 0; code < dictionary->count; code++) {
        size_t slot = hash_at(dictionary->entries.data, code, strings) >> 32 & (slot_count - 1);
        while (slots[slot]) slot = (slot + 1) & (slot_count - 1);
        slots[slot] = (uint32_t)code + 1;
    }
    return TARN_OK;
}

static ALWAYS_INLINE tarn_status find_codes(tarn_write_dictionary *dictionary, const void *values,
                                            size_t count, uint32_t *codes, bool strings, tarn_error *err) {
    for (size_t i = 0; i < count;) {
        if (is_crowded(dictionary)) TRY(grow(dictionary, strings, err));
        uint32_t *slots = (uint32_t *)dictionary->slots.data;
        void *entries = dictionary->entries.data;
        size_t mask = dictionary->slot_count - 1;
        for (bool has_room = true; has_room && i < count; i++) {
            size_t slot = hash_at(values, i, strings) >> 32 & mask;
            uint32_t found;
            while ((found = slots[slot]) && !equal_at(entries, found - 1, values, i, strings))
                slot = (slot + 1) & mask;
            if (UNLIKELY(!found)) {
                if (strings) {
                    tarn_string *entry = (tarn_string *)entries + dictionary->count;
                    *entry = ((const tarn_string *)values)[i];
                    TRY_ALLOC(tarn_string_keep(entry, &dictionary->text), err);
                    dictionary->text_bytes += entry->length;
                } else {
                    ((int64_t *)entries)[dictionary->count] = ((const int64_t *)values)[i];
                }
                found = slots[slot] = (uint32_t)++dictionary->count;
                has_room = !is_crowded(dictionary);
            }
            codes[i] = found - 1;
        }
    }
    return TARN_OK;
}

tarn_status tarn_write_dictionary_numbers(tarn_write_dictionary *dictionary, const int64_t *values,
                                          size_t count, uint32_t *codes, tarn_error *err) {
    return find_codes(dictionary, values, count, codes, false, err);
}

tarn_status tarn_write_dictionary_strings(tarn_write_dictionary *dictionary, const tarn_string *values,
                                          size_t count, uint32_t *codes, tarn_error *err) {
    return find_codes(dictionary, values, count, codes, true, err);
}

/* Among evenly drawn values, each further half-sample brings a fixed fraction of the new values that the last
 * one brought, so the total is a geometric series. */
double tarn_project_distinct(size_t in_half, size_t in_all, size_t sampled, double total) {
    if (total <= (double)sampled || !in_half) return (double)in_all;
    double fraction = (double)(in_all - in_half) / (double)in_half, halves = 2 * total / (double)sampled;
    if (fraction >= 1) return (double)in_all * halves / 2;
    return (double)in_half * (1 - pow(fraction, halves)) / (1 - fraction);
}
