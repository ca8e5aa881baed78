/* Pages of strings, binaries and wide decimals. They go into the dictionary as they arrive, until a sample
 * shows that it does not pay; from then on their bytes are staged end to end. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "parquet/bloom.h"
#include "parquet/write/chunk.h"
#include "parquet/write/encode.h"
#include "parquet/write/statistics.h"

#define SAMPLE_VALUES 4096
#define MOST_DISTINCT_SHARE 0.6

size_t tarn_strings_bytes(const tarn_shredded *in) {
    const tarn_string *strings = in->vector->data;
    size_t bytes = 0;
    if (in->entries)
        for (size_t i = 0; i < in->values; i++) bytes += strings[in->entries[i]].length;
    else
        for (size_t i = 0; i < in->values; i++) bytes += strings[in->first_entry + i].length;
    return bytes;
}

/* Stages `strings[picks[i]]`, or `strings[i]` if `picks` is NULL, of `bytes` in all. */
static tarn_status stage_bytes(tarn_chunk_encoder *chunk, const tarn_string *strings, const uint32_t *picks,
                               size_t count, size_t bytes, tarn_error *err) {
    TRY(tarn_buffer_reserve(&chunk->text, chunk->text.size + bytes, err));
    TRY(tarn_buffer_reserve(&chunk->numbers, chunk->numbers.size + count * sizeof(int64_t), err));
    uint8_t *out = chunk->text.data + chunk->text.size;
    int64_t *lengths = (int64_t *)(chunk->numbers.data + chunk->numbers.size);
    for (size_t i = 0; i < count; i++) {
        tarn_string s = strings[picks ? picks[i] : i];
        out = tarn_string_copy_padded(out, &s);
        lengths[i] = s.length;
    }
    chunk->text.size += bytes;
    chunk->numbers.size += count * sizeof *lengths;
    return TARN_OK;
}

/* Turns the staged codes back into bytes. */
static tarn_status leave_dictionary(tarn_chunk_encoder *chunk, tarn_error *err) {
    const tarn_string *entries = (const tarn_string *)chunk->dictionary.entries.data;
    const uint32_t *codes = (const uint32_t *)chunk->codes.data;
    size_t count = chunk->page.values, bytes = 0;
    for (size_t i = 0; i < count; i++) bytes += entries[codes[i]].length;
    TRY(stage_bytes(chunk, entries, codes, count, bytes, err));
    chunk->codes.size = 0;
    bool is_plain = chunk->leaf->width || chunk->layout->options.plain_encodings;
    tarn_chunk_drop_dictionary(chunk, is_plain ? TARN_ENCODING_PLAIN : TARN_ENCODING_DELTA_LENGTH_BYTE_ARRAY);
    return TARN_OK;
}

/* Codes are numbered as they appear, so the highest in the first half counts its distinct values. */
static bool sample_favours_dictionary(const tarn_chunk_encoder *chunk, double total) {
    const uint32_t *codes = (const uint32_t *)chunk->codes.data;
    size_t count = chunk->page.values, in_half = chunk->page.dictionary_count;
    for (size_t i = 0; i < count / 2; i++) in_half = MAX(in_half, (size_t)codes[i] + 1);
    size_t earlier = chunk->page.dictionary_count;
    double distinct =
        tarn_project_distinct(in_half - earlier, chunk->dictionary.count - earlier, count, total);
    return distinct <= total * MOST_DISTINCT_SHARE;
}

static tarn_status stage_codes(tarn_chunk_encoder *chunk, const tarn_shredded *in, tarn_error *err) {
    TRY(tarn_buffer_reserve(&chunk->codes, chunk->codes.size + in->values * sizeof(uint32_t), err));
    uint32_t *codes = (uint32_t *)(chunk->codes.data + chunk->codes.size);
    chunk->codes.size += in->values * sizeof *codes;
    return tarn_write_dictionary_vector(&chunk->dictionary, in->vector, in->entries, in->first_entry,
                                        in->values, codes, err);
}

/* Makes a flat vector of the bytes that store wide decimals, and notes their bounds while they are
 * numbers. */
static tarn_status decimals_as_strings(tarn_chunk_encoder *chunk, tarn_arena *scratch,
                                       const tarn_shredded *in, tarn_vector *out, tarn_error *err) {
    const tarn_i128 *decimals = in->vector->data;
    tarn_bounds *bounds = &chunk->page.bounds;
    tarn_string *strings;
    uint8_t(*stored)[sizeof *decimals];
    NEW_RAW(strings, in->values, scratch, err);
    NEW_RAW(stored, in->values, scratch, err);
    size_t width = chunk->leaf->width;
    for (size_t i = 0; i < in->values; i++) {
        tarn_i128 value = decimals[in->entries ? in->entries[i] : in->first_entry + i];
        bool is_first = !i && !chunk->page.values;
        if (is_first || value < bounds->min.integer) bounds->min.integer = value;
        if (is_first || value > bounds->max.integer) bounds->max.integer = value;
        strings[i] = tarn_string_of_padded(tarn_store_wide_decimal(value, width, stored[i]), width);
    }
    *out = (tarn_vector){.entries = (uint32_t)in->values, .data = strings};
    return TARN_OK;
}

tarn_status tarn_strings_stage(tarn_chunk_encoder *chunk, tarn_write_lane *lane, const tarn_shredded *in,
                               size_t bytes, tarn_error *err) {
    tarn_vector stored;
    tarn_shredded converted = {.values = in->values, .vector = &stored};
    if (chunk->leaf->width) {
        TRY(decimals_as_strings(chunk, &lane->scratch, in, &stored, err));
        in = &converted;
    }
    chunk->page.values += in->values;
    if (chunk->encoding != TARN_ENCODING_RLE_DICTIONARY) {
        const tarn_string *strings = in->vector->data;
        return stage_bytes(chunk, in->entries ? strings : strings + in->first_entry, in->entries, in->values,
                           bytes, err);
    }

    TRY(stage_codes(chunk, in, err));
    bool keeps = !tarn_chunk_dictionary_is_spent(chunk);
    if (keeps && !chunk->decided && chunk->page.values >= SAMPLE_VALUES) {
        keeps = sample_favours_dictionary(chunk, MAX(tarn_chunk_expected_values(chunk), SAMPLE_VALUES));
        chunk->decided = true;
    }
    return keeps ? TARN_OK : leave_dictionary(chunk, err);
}

static ALWAYS_INLINE tarn_status observe(tarn_chunk_encoder *chunk, const void *bytes, size_t length,
                                         tarn_error *err) {
    tarn_sketch_add(&chunk->encoded.sketch, XXH3_64bits(bytes, length));
    if (!chunk->leaf->bloom) return TARN_OK;
    uint64_t hash = tarn_bloom_hash(bytes, length);
    return tarn_buffer_append(&chunk->bloom_hashes, &hash, sizeof hash, err);
}

static ALWAYS_INLINE void widen_bounds(tarn_bounds *bounds, const tarn_string *s) {
    if (tarn_string_compare(s, &bounds->min.text) < 0) bounds->min.text = *s;
    if (tarn_string_compare(s, &bounds->max.text) > 0) bounds->max.text = *s;
}

/* The first 8 bytes, as a number that sorts as they do. */
static ALWAYS_INLINE uint64_t head_of(const void *padded, size_t length) {
    uint64_t head = __builtin_bswap64(tarn_load_u64(padded));
    return length >= sizeof head ? head : head & ~(UINT64_MAX >> 8 * length);
}

/* Gives each entry of the dictionary the head of what follows the prefix that all of them share. */
static tarn_status update_heads(tarn_chunk_encoder *chunk, tarn_error *err) {
    const tarn_string *entries = (const tarn_string *)chunk->dictionary.entries.data;
    size_t known = chunk->heads.size / sizeof(uint64_t), count = chunk->dictionary.count;
    size_t shared = known ? chunk->shared_prefix : entries[0].length;
    const char *first = tarn_string_data(entries);
    for (size_t code = known; code < count && shared; code++) {
        shared = MIN(shared, entries[code].length);
        const char *text = tarn_string_data(&entries[code]);
        if (memcmp(text, first, shared) != 0)
            for (shared = 0; text[shared] == first[shared];) shared++;
    }
    TRY(tarn_buffer_reserve(&chunk->heads, count * sizeof(uint64_t), err));
    uint64_t *heads = (uint64_t *)chunk->heads.data;
    for (size_t code = shared == chunk->shared_prefix ? known : 0; code < count; code++)
        heads[code] = head_of(tarn_string_data(&entries[code]) + shared, entries[code].length - shared);
    chunk->heads.size = count * sizeof *heads;
    chunk->shared_prefix = shared;
    return TARN_OK;
}

/* Looks at each entry that the page uses once. */
static tarn_status find_bounds_of_codes(tarn_chunk_encoder *chunk, tarn_write_lane *lane, tarn_error *err) {
    const tarn_string *entries = (const tarn_string *)chunk->dictionary.entries.data;
    const uint32_t *codes = (const uint32_t *)chunk->codes.data;
    size_t entry_count = chunk->dictionary.count, count = chunk->page.values;
    TRY(update_heads(chunk, err));
    TRY(tarn_buffer_reserve(&lane->spare, entry_count, err));
    uint8_t *used = memset(lane->spare.data, 0, entry_count);
    /* A page soon uses all of a small dictionary. */
    for (size_t i = 0; i < count && memchr(used, 0, entry_count);)
        for (size_t end = MIN(count, 2 * i + 16 * entry_count); i < end; i++) used[codes[i]] = 1;

    const uint64_t *heads = (const uint64_t *)chunk->heads.data;
    uint64_t min_head = heads[codes[0]], max_head = min_head;
    tarn_bounds *bounds = &chunk->page.bounds;
    bounds->min.text = bounds->max.text = entries[codes[0]];
    for (size_t code = 0; code < entry_count; code++) {
        if (LIKELY(!(used[code] & ((heads[code] <= min_head) | (heads[code] >= max_head))))) continue;
        widen_bounds(bounds, &entries[code]);
        min_head = MIN(min_head, heads[code]);
        max_head = MAX(max_head, heads[code]);
    }
    return TARN_OK;
}

/* Finds the bounds of the staged bytes, and adds them to the sketch and the Bloom filter. */
static tarn_status inspect_bytes(tarn_chunk_encoder *chunk, tarn_error *err) {
    const int64_t *lengths = (const int64_t *)chunk->numbers.data;
    const uint8_t *at = chunk->text.data;
    tarn_bounds found = {.min.text = tarn_string_of(at, (size_t)lengths[0])};
    found.max = found.min;
    uint64_t min_head = head_of(at, (size_t)lengths[0]), max_head = min_head;
    for (size_t i = 0, count = chunk->page.values; i < count; at += lengths[i++]) {
        size_t length = (size_t)lengths[i];
        TRY(observe(chunk, at, length, err));
        uint64_t head = head_of(at, length);
        if (LIKELY(head > min_head && head < max_head)) continue;
        tarn_string s = tarn_string_of_padded(at, length);
        widen_bounds(&found, &s);
        min_head = MIN(min_head, head);
        max_head = MAX(max_head, head);
    }
    if (chunk->leaf->width) return TARN_OK;
    chunk->page.bounds.min = found.min;
    chunk->page.bounds.max = found.max;
    return TARN_OK;
}

static tarn_status append_plain(const tarn_leaf_layout *leaf, const void *bytes, uint32_t length,
                                tarn_buffer *out, tarn_error *err) {
    if (!leaf->width) TRY(tarn_buffer_append(out, &length, sizeof length, err));
    return tarn_buffer_append(out, bytes, length, err);
}

tarn_status tarn_strings_encode(tarn_chunk_encoder *chunk, tarn_write_lane *lane, bool is_last,
                                tarn_error *err) {
    size_t count = chunk->page.values;
    /* Long strings fill a page before they fill a sample. */
    bool is_whole_sample =
        (is_last && !chunk->rows) || chunk->page.bytes >= chunk->layout->options.page_bytes;
    if (!chunk->decided && count && is_whole_sample) {
        if (!sample_favours_dictionary(chunk, (double)count)) TRY(leave_dictionary(chunk, err));
        chunk->decided = true;
    }
    if (chunk->encoding == TARN_ENCODING_RLE_DICTIONARY) {
        if (count && !chunk->leaf->width) TRY(find_bounds_of_codes(chunk, lane, err));
        return tarn_chunk_encode_codes(chunk, (uint32_t *)chunk->codes.data, &lane->page, err);
    }

    if (count) TRY(inspect_bytes(chunk, err));
    const int64_t *lengths = (const int64_t *)chunk->numbers.data;
    if (chunk->encoding == TARN_ENCODING_DELTA_LENGTH_BYTE_ARRAY) {
        TRY(tarn_encode_delta(chunk->layout->env.isa, lengths, count, sizeof(int32_t), &lane->page, err));
        return tarn_buffer_append(&lane->page, chunk->text.data, chunk->text.size, err);
    }
    const uint8_t *at = chunk->text.data;
    for (size_t i = 0; i < count; at += lengths[i++])
        TRY(append_plain(chunk->leaf, at, (uint32_t)lengths[i], &lane->page, err));
    return TARN_OK;
}

tarn_status tarn_strings_encode_dictionary(tarn_chunk_encoder *chunk, tarn_write_lane *lane,
                                           tarn_error *err) {
    const tarn_string *entries = (const tarn_string *)chunk->dictionary.entries.data;
    for (size_t code = 0; code < chunk->dictionary.count; code++) {
        const char *bytes = tarn_string_data(&entries[code]);
        TRY(observe(chunk, bytes, entries[code].length, err));
        TRY(append_plain(chunk->leaf, bytes, entries[code].length, &lane->page, err));
    }
    return TARN_OK;
}
