#include "parquet/write/dictionary.h"

#include "core/gather.h"
#include "core/hash.h"

#define FIRST_SLOT_COUNT 256
#define CACHED_ENTRIES 2048 /* a larger dictionary of strings is fetched ahead of its use */
#define STRIDE 256          /* values that are worked on together, on the stack */
#define UNKNOWN_CODE UINT32_MAX

void tarn_write_dictionary_init(tarn_write_dictionary *dictionary, tarn_budget *budget) {
    *dictionary = (tarn_write_dictionary){.entries.budget = budget,
                                          .slots.budget = budget,
                                          .text.budget = budget,
                                          .translation.budget = budget};
}

void tarn_write_dictionary_clear(tarn_write_dictionary *dictionary) {
    dictionary->count = dictionary->text_bytes = dictionary->slot_count = 0;
    dictionary->translated_id = 0;
    tarn_arena_reset(&dictionary->text);
}

void tarn_write_dictionary_done(tarn_write_dictionary *dictionary) {
    tarn_buffer_done(&dictionary->entries);
    tarn_buffer_done(&dictionary->slots);
    tarn_buffer_done(&dictionary->translation);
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

static ALWAYS_INLINE uint64_t mix_16_bytes(uint64_t hash, const char *text) {
    hash = tarn_hash_combine(hash, tarn_load_u64(text));
    return tarn_hash_u64(hash) + tarn_load_u64(text + 8);
}

static ALWAYS_INLINE uint64_t hash_long(const tarn_string *s) {
    if (s->length > 64) return tarn_hash_bytes(s->pointer, s->length);
    uint64_t hash = s->length;
    for (size_t at = 0; at + 16 < s->length; at += 16) hash = mix_16_bytes(hash, s->pointer + at);
    return tarn_hash_u64(mix_16_bytes(hash, s->pointer + s->length - 16));
}

/* Only the high bits are well mixed. */
static ALWAYS_INLINE uint64_t hash_at(const void *values, size_t i, value_kind kind) {
    summary words = summary_at(values, i, kind);
    if (kind == NUMBERS) return tarn_hash_u64(words.head);
    const tarn_string *s = (const tarn_string *)values + i;
    if (kind == ANY_STRINGS && UNLIKELY(s->length > SUMMARIZED_BYTES)) return hash_long(s);
    uint64_t mixed = words.head + words.middle * 0xbf58476d1ce4e5b9 + words.tail * 0x94d049bb133111ea;
    return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
}

static ALWAYS_INLINE bool equal_at(const void *a, size_t i, const void *b, size_t j, value_kind kind) {
    summary x = summary_at(a, i, kind), y = summary_at(b, j, kind);
    if ((x.head ^ y.head) | (x.middle ^ y.middle) | (x.tail ^ y.tail)) return false;
    if (kind != ANY_STRINGS) return true;
    const tarn_string *left = (const tarn_string *)a + i, *right = (const tarn_string *)b + j;
    if (LIKELY(left->length <= SUMMARIZED_BYTES)) return true;
    if (left->length > SUMMARIZED_BYTES + 16) return tarn_string_equal(left, right);
    size_t rest = MIN(left->length - 16, TARN_INLINE_BYTES); /* what the summary lacks */
    return memcmp(left->pointer + rest, right->pointer + rest, 16) == 0;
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

/* `hashes` may be NULL. */
static ALWAYS_INLINE tarn_status find_codes(tarn_write_dictionary *dictionary, const void *values,
                                            const uint64_t *hashes, size_t count, uint32_t *codes,
                                            value_kind kind, tarn_error *err) {
    bool strings = kind != NUMBERS;
    for (size_t i = 0; i < count;) {
        if (is_crowded(dictionary)) TRY(grow(dictionary, strings, err));
        uint32_t *slots = (uint32_t *)dictionary->slots.data;
        void *entries = dictionary->entries.data;
        size_t mask = dictionary->slot_count - 1;
        unsigned shift = shift_for(dictionary->slot_count);
        for (bool has_room = true; has_room && i < count; i++) {
            size_t slot = (hashes ? hashes[i] : hash_at(values, i, kind)) >> shift;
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
    return find_codes(dictionary, values, NULL, count, codes, NUMBERS, err);
}

/* A lookup is a chain of cache misses: the slot, the entry and its text. Loops without branches take them
 * for all the values first, so that they overlap. */
static tarn_status find_uncached(tarn_write_dictionary *dictionary, const tarn_string *values, size_t count,
                                 uint32_t *codes, tarn_error *err) {
    const uint32_t *slots = (const uint32_t *)dictionary->slots.data;
    const tarn_string *entries = (const tarn_string *)dictionary->entries.data;
    unsigned shift = shift_for(dictionary->slot_count);
    uint64_t hashes[STRIDE];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_at(values, i, ANY_STRINGS);
        __builtin_prefetch(&slots[hashes[i] >> shift]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t found = slots[hashes[i] >> shift];
        codes[i] = found - (found != 0);
    }
    /* Real loads: so many prefetches at once would be dropped. */
    for (size_t i = 0; i < count; i++) {
        summary words = summarize(&entries[codes[i]]);
        __asm__ volatile("" : : "r"(words.middle), "r"(words.tail));
    }
    return find_codes(dictionary, values, hashes, count, codes, ANY_STRINGS, err);
}

/* Stops at the first value that is new or long: the words of a long one hold an address, and so match no
 * other text. */
static size_t find_known_inlined(const tarn_write_dictionary *dictionary, const tarn_string *values,
                                 size_t count, uint32_t *restrict codes) {
    if (!dictionary->count) return 0;
    const uint32_t *slots = (const uint32_t *)dictionary->slots.data;
    const void *entries = dictionary->entries.data;
    unsigned shift = shift_for(dictionary->slot_count);
    for (size_t i = 0; i < count; i++) {
        size_t slot = hash_at(values, i, INLINED_STRINGS) >> shift;
        for (;; slot = (slot + 1) & (dictionary->slot_count - 1)) {
            size_t found = slots[slot];
            if (UNLIKELY(!found)) return i;
            codes[i] = (uint32_t)found - 1;
            if (LIKELY(equal_at(entries, found - 1, values, i, INLINED_STRINGS))) break;
        }
    }
    return count;
}

tarn_status tarn_write_dictionary_strings(tarn_write_dictionary *dictionary, const tarn_string *values,
                                          size_t count, uint32_t *codes, tarn_error *err) {
    if (dictionary->count > CACHED_ENTRIES) {
        for (size_t first = 0; first < count; first += STRIDE)
            TRY(find_uncached(dictionary, values + first, MIN(count - first, STRIDE), codes + first, err));
        return TARN_OK;
    }
    size_t known = find_known_inlined(dictionary, values, count, codes);
    return find_codes(dictionary, values + known, NULL, count - known, codes + known, ANY_STRINGS, err);
}

/* Whether to look up each entry of the input's dictionary once. That needs the entries to be few, or the
 * dictionary to last for more than one batch. */
static tarn_status prepare_translation(tarn_write_dictionary *dictionary, const tarn_vector *v, size_t count,
                                       bool *translates, tarn_error *err) {
    uint64_t id = v->shape == TARN_DICTIONARY ? v->dictionary_id : 0;
    bool lasts = id && id == dictionary->seen_id;
    dictionary->seen_id = id;
    *translates = v->shape != TARN_FLAT && (lasts || v->entries <= (id ? 16 : 1) * count);
    if (!*translates || (id && id == dictionary->translated_id)) return TARN_OK;
    size_t size = MAX(v->entries, 1) * sizeof(uint32_t);
    TRY(tarn_buffer_reserve(&dictionary->translation, size, err));
    memset(dictionary->translation.data, 0xff, size);
    dictionary->translated_id = id;
    return TARN_OK;
}

static tarn_status find_entries(tarn_write_dictionary *dictionary, const tarn_string *strings,
                                const uint32_t *entries, size_t count, uint32_t *codes, tarn_error *err) {
    tarn_string gathered[STRIDE];
    tarn_gather_items(gathered, strings, sizeof *strings, entries, count);
    return tarn_write_dictionary_strings(dictionary, gathered, count, codes, err);
}

static tarn_status translate(tarn_write_dictionary *dictionary, const tarn_string *strings,
                             const uint32_t *entries, size_t count, uint32_t *codes, tarn_error *err) {
    uint32_t *translation = (uint32_t *)dictionary->translation.data, all_bits = 0;
    tarn_gather_items(codes, translation, sizeof *codes, entries, count);
    for (size_t i = 0; i < count; i++) all_bits |= codes[i];
    if (all_bits != UNKNOWN_CODE) return TARN_OK;

    uint32_t unknown[STRIDE];
    size_t unknown_count = 0;
    for (size_t i = 0; i < count; i++) {
        unknown[unknown_count] = entries[i];
        unknown_count += codes[i] == UNKNOWN_CODE;
    }
    TRY(find_entries(dictionary, strings, unknown, unknown_count, codes, err));
    for (size_t i = 0; i < unknown_count; i++) translation[unknown[i]] = codes[i];
    tarn_gather_items(codes, translation, sizeof *codes, entries, count);
    return TARN_OK;
}

tarn_status tarn_write_dictionary_vector(tarn_write_dictionary *dictionary, const tarn_vector *v,
                                         const uint32_t *entries, size_t first, size_t count, uint32_t *codes,
                                         tarn_error *err) {
    const tarn_string *strings = v->data;
    if (!entries) return tarn_write_dictionary_strings(dictionary, strings + first, count, codes, err);
    bool translates;
    TRY(prepare_translation(dictionary, v, count, &translates, err));
    for (size_t done = 0; done < count; done += STRIDE)
        TRY((translates ? translate : find_entries)(dictionary, strings, entries + done,
                                                    MIN(count - done, STRIDE), codes + done, err));
    return TARN_OK;
}

/* Among evenly drawn values, each further half-sample brings a fixed fraction of the new values that the last
 * one brought, so the total is a geometric series. */
double tarn_project_distinct(size_t in_half, size_t in_all, size_t sampled, double total) {
    if (total <= (double)sampled || !in_half) return (double)in_all;
    double fraction = (double)(in_all - in_half) / (double)in_half, halves = 2 * total / (double)sampled;
    if (fraction >= 1) return (double)in_all * halves / 2;
    return (double)in_half * (1 - pow(fraction, halves)) / (1 - fraction);
}
