#include "parquet/write/dictionary.h"

#include "core/hash.h"

#define FIRST_SLOT_COUNT 256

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

/* Three words that hold all of a string of up to 20 bytes. They are found without a branch, since a column's
 * strings are often of both kinds, inlined and not. */
#define SUMMARIZED_BYTES 20

typedef struct {
    uint64_t head, middle, tail;
} summary;

static ALWAYS_INLINE summary summarize(const tarn_string *s) {
    uintptr_t is_long = -(uintptr_t)(s->length > TARN_INLINE_BYTES), inlined = (uintptr_t)s->inlined;
    const char *text = (const char *)(inlined ^ ((inlined ^ s->words[1]) & is_long));
    size_t end = TARN_INLINE_BYTES + ((s->length - TARN_INLINE_BYTES) & is_long);
    return (summary){s->words[0], tarn_load_u64(text + 4), tarn_load_u64(text + end - 8)};
}

/* A constant argument of the loops. All kinds of strings share one dictionary. */
typedef enum { NUMBERS, INLINED_STRINGS, ANY_STRINGS } value_kind;

static ALWAYS_INLINE summary summary_at(const void *values, size_t i, value_kind kind) {
    if (kind == NUMBERS) return (summary){((const uint64_t *)values)[i]};
    const tarn_string *s = (const tarn_string *)values + i;
    return kind == INLINED_STRINGS ? (summary){s->words[0], s->words[1], s->words[1]} : summarize(s);
}

/* Only the high bits are well mixed. */
static ALWAYS_INLINE uint64_t hash_at(const void *values, size_t i, value_kind kind) {
    summary words = summary_at(values, i, kind);
    if (kind == NUMBERS) return tarn_hash_u64(words.head);
    const tarn_string *s = (const tarn_string *)values + i;
    if (kind == ANY_STRINGS && UNLIKELY(s->length > SUMMARIZED_BYTES))
        return tarn_hash_bytes(s->pointer, s->length);
    uint64_t mixed =
        words.head * 0x9e3779b97f4a7c15 + words.middle * 0xbf58476d1ce4e5b9 + words.tail * 0x94d049bb133111ea;
    return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
}

static ALWAYS_INLINE bool equal_at(const void *a, size_t i, const void *b, size_t j, value_kind kind) {
    summary x = summary_at(a, i, kind), y = summary_at(b, j, kind);
    if ((x.head ^ y.head) | (x.middle ^ y.middle) | (x.tail ^ y.tail)) return false;
    if (kind != ANY_STRINGS) return true;
    const tarn_string *left = (const tarn_string *)a + i, *right = (const tarn_string *)b + j;
    return LIKELY(left->length <= SUMMARIZED_BYTES) || tarn_string_equal(left, right);
}

static unsigned shift_for(size_t slot_count) {
    return 1 + (unsigned)__builtin_clzll(slot_count);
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
        size_t slot =
            hash_at(dictionary->entries.data, code, strings ? ANY_STRINGS : NUMBERS) >> shift_for(slot_count);
        while (slots[slot]) slot = (slot + 1) & (slot_count - 1);
        slots[slot] = (uint32_t)code + 1;
    }
    return TARN_OK;
}

static ALWAYS_INLINE tarn_status find_codes(tarn_write_dictionary *dictionary, const void *values,
                                            size_t count, uint32_t *codes, value_kind kind, tarn_error *err) {
    bool strings = kind != NUMBERS;
    for (size_t i = 0; i < count;) {
        if (is_crowded(dictionary)) TRY(grow(dictionary, strings, err));
        uint32_t *slots = (uint32_t *)dictionary->slots.data;
        void *entries = dictionary->entries.data;
        size_t mask = dictionary->slot_count - 1;
        unsigned shift = shift_for(dictionary->slot_count);
        for (bool has_room = true; has_room && i < count; i++) {
            size_t slot = hash_at(values, i, kind) >> shift;
            uint32_t found;
            while ((found = slots[slot]) && !equal_at(entries, found - 1, values, i, kind))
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
    return find_codes(dictionary, values, count, codes, NUMBERS, err);
}

tarn_status tarn_write_dictionary_strings(tarn_write_dictionary *dictionary, const tarn_string *values,
                                          size_t count, uint32_t *codes, tarn_error *err) {
    size_t inlined = 0;
    while (inlined < count && values[inlined].length <= TARN_INLINE_BYTES) inlined++;
    TRY(find_codes(dictionary, values, inlined, codes, INLINED_STRINGS, err));
    return find_codes(dictionary, values + inlined, count - inlined, codes + inlined, ANY_STRINGS, err);
}

/* Among evenly drawn values, each further half-sample brings a fixed fraction of the new values that the last
 * one brought, so the total is a geometric series. */
double tarn_project_distinct(size_t in_half, size_t in_all, size_t sampled, double total) {
    if (total <= (double)sampled || !in_half) return (double)in_all;
    double fraction = (double)(in_all - in_half) / (double)in_half, halves = 2 * total / (double)sampled;
    if (fraction >= 1) return (double)in_all * halves / 2;
    return (double)in_half * (1 - pow(fraction, halves)) / (1 - fraction);
}
