#include "parquet/read/values.h"

#include "core/gather.h"

#define LENGTH_BYTES 4
/* Unpacking everything is quicker than finding each value once one in this many is wanted. */
#define DENSE_ONE_IN 12

static tarn_status fail_short(tarn_error *err) {
    return tarn_fail_corrupt(err, "the values end early");
}

static void gather_selected(void *out, const void *items, size_t width, tarn_selection s) {
    /* Where item 0 would lie; only those from `base` on are touched. */
    const void *origin = (const void *)((uintptr_t)items - s.base * width);
    tarn_gather_items(out, origin, width, s.picks, s.count);
}

static bool suits(tarn_encoding encoding, tarn_physical_type physical) {
    switch (encoding) {
    case TARN_ENCODING_PLAIN:
    case TARN_ENCODING_RLE_DICTIONARY: return true;
    case TARN_ENCODING_RLE: return physical == TARN_PHYSICAL_BOOLEAN;
    case TARN_ENCODING_DELTA_BINARY_PACKED:
        return physical == TARN_PHYSICAL_INT32 || physical == TARN_PHYSICAL_INT64;
    case TARN_ENCODING_DELTA_LENGTH_BYTE_ARRAY: return physical == TARN_PHYSICAL_BYTE_ARRAY;
    case TARN_ENCODING_DELTA_BYTE_ARRAY: return physical >= TARN_PHYSICAL_BYTE_ARRAY;
    case TARN_ENCODING_BYTE_STREAM_SPLIT:
        return physical != TARN_PHYSICAL_BOOLEAN && physical != TARN_PHYSICAL_BYTE_ARRAY;
    default: return false;
    }
}

static tarn_status start_lengths(tarn_delta *lengths, tarn_cursor *data, tarn_isa isa, tarn_error *err) {
    TRY(tarn_delta_start(lengths, *data, isa, err));
    return tarn_delta_find_end(lengths, data, err);
}

tarn_status tarn_values_start(tarn_value_decoder *decoder, const tarn_parquet_leaf *leaf,
                              tarn_encoding encoding, tarn_cursor data, tarn_isa isa, tarn_error *err) {
    if (encoding == TARN_ENCODING_PLAIN_DICTIONARY) encoding = TARN_ENCODING_RLE_DICTIONARY;
    if (!suits(encoding, leaf->physical))
        return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "encoding %s (%d) is not supported for %s values", tarn_encoding_name(encoding),
                         (int)encoding, tarn_physical_type_name(leaf->physical));
    decoder->encoding = encoding;
    decoder->physical = leaf->physical;
    decoder->width = tarn_raw_width(leaf);
    decoder->data = data;
    decoder->runs = tarn_rle_of_bits(data, isa);
    const uint8_t *header;
    if (encoding == TARN_ENCODING_RLE_DICTIONARY && data.left) {
        TRY(tarn_cursor_take(&data, 1, 1, &header, err));
        if (*header > 32) return tarn_fail_corrupt(err, "dictionary codes cannot have %d bits", *header);
        decoder->runs = tarn_rle_of(data, *header, isa);
    } else if (encoding == TARN_ENCODING_RLE && data.left) {
        TRY(tarn_cursor_take(&data, 1, LENGTH_BYTES, &header, err));
        if (tarn_load_u32(header) > data.left) return fail_short(err);
        decoder->runs = tarn_rle_of((tarn_cursor){data.at, tarn_load_u32(header)}, 1, isa);
    } else if (encoding == TARN_ENCODING_DELTA_BINARY_PACKED) {
        TRY(tarn_delta_start(&decoder->deltas, data, isa, err));
    } else if (encoding == TARN_ENCODING_DELTA_LENGTH_BYTE_ARRAY) {
        TRY(start_lengths(&decoder->deltas, &decoder->data, isa, err));
    } else if (encoding == TARN_ENCODING_DELTA_BYTE_ARRAY) {
        TRY(start_lengths(&decoder->prefixes, &decoder->data, isa, err));
        TRY(start_lengths(&decoder->deltas, &decoder->data, isa, err));
    } else if (encoding == TARN_ENCODING_BYTE_STREAM_SPLIT) {
        if (data.left % decoder->width) return tarn_fail_corrupt(err, "the byte streams differ in length");
        decoder->stream_bytes = decoder->data.left = data.left / decoder->width;
    }
    return TARN_OK;
}

/* Where nearly all are wanted, eight picks mostly lie within two vectors. Returns how many it took. */
AVX2 static size_t take_close_numbers(const uint32_t *numbers, tarn_selection s, uint32_t *out) {
    size_t i = 0;
#ifdef __x86_64__
    for (; i + 8 <= s.count && s.picks[i + 7] - s.picks[i] < 16; i += 8) {
        const __m256i_u *from = (const __m256i_u *)(numbers + (s.picks[i] - s.base));
        __m256i places = _mm256_sub_epi32(_mm256_loadu_si256((const __m256i_u *)(s.picks + i)),
                                          _mm256_set1_epi32((int)s.picks[i]));
        __m256i low = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(from), places);
        __m256i high = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(from + 1), places);
        _mm256_storeu_si256((__m256i_u *)(out + i),
                            _mm256_blendv_epi8(low, high, _mm256_cmpgt_epi32(places, _mm256_set1_epi32(7))));
    }
#endif
    return i;
}

static void take_numbers(const uint32_t *numbers, tarn_selection s, tarn_isa isa, uint32_t *out) {
    bool is_close = isa == TARN_ISA_AVX2 && s.count * 8 > s.span * 7;
    while (s.count) {
        size_t done = is_close ? take_close_numbers(numbers, s, out) : 0,
               rest = is_close ? MIN(s.count - done, 8) : s.count;
        gather_selected(out + done, numbers, sizeof *out,
                        (tarn_selection){.count = rest, .picks = s.picks + done, .base = s.base});
        s.picks += done + rest, s.count -= done + rest, out += done + rest;
    }
}

static bool read_numbers(tarn_rle *runs, tarn_selection s, uint32_t *out, uint32_t *spare) {
    if (s.count == s.span) return tarn_rle_read(runs, s.span, out);
    if (s.count * DENSE_ONE_IN < s.span) return tarn_rle_pick(runs, s.span, s.picks, s.base, s.count, out);
    if (!tarn_rle_read(runs, s.span, spare)) return false;
    take_numbers(spare, s, runs->isa, out);
    return true;
}

static tarn_status read_booleans(tarn_rle *runs, tarn_selection s, uint8_t *restrict out,
                                 tarn_decode_scratch *scratch, tarn_error *err) {
    if (!read_numbers(runs, s, scratch->numbers[0], scratch->numbers[1])) return fail_short(err);
    for (size_t i = 0; i < s.count; i++) out[i] = scratch->numbers[0][i] != 0;
    return TARN_OK;
}

static tarn_status read_plain(tarn_value_decoder *decoder, tarn_selection s, void *out, tarn_error *err) {
    const uint8_t *items;
    TRY(tarn_cursor_take(&decoder->data, s.span, decoder->width, &items, err));
    if (s.count == s.span)
        memcpy(out, items, s.span * decoder->width);
    else
        gather_selected(out, items, decoder->width, s);
    return TARN_OK;
}

/* A length may be loaded from the padding, but then fails the check. */
static tarn_status read_plain_strings(tarn_cursor *data, tarn_selection s, tarn_string *restrict out,
                                      uint32_t *restrict starts, tarn_error *err) {
    const uint8_t *bytes = data->at;
    size_t at = 0, size = data->left;
    if (s.count == s.span) {
        for (size_t i = 0; i < s.span; i++) {
            size_t length = tarn_load_u32(bytes + at);
            out[i] = tarn_string_of_padded(bytes + at + LENGTH_BYTES, length);
            at += LENGTH_BYTES + length;
            if (UNLIKELY(at > size)) return fail_short(err);
        }
    } else {
        for (size_t i = 0; i < s.span; i++) {
            starts[i] = (uint32_t)at;
            at += (size_t)LENGTH_BYTES + tarn_load_u32(bytes + at);
            if (UNLIKELY(at > size)) return fail_short(err);
        }
        for (size_t i = 0; i < s.count; i++) {
            const uint8_t *start = bytes + starts[s.picks[i] - s.base];
            out[i] = tarn_string_of_padded(start + LENGTH_BYTES, tarn_load_u32(start));
        }
    }
    *data = (tarn_cursor){bytes + at, size - at};
    return TARN_OK;
}

static inline size_t picked(tarn_selection s, size_t i) {
    return s.count == s.span ? i : s.picks[i] - s.base;
}

static tarn_status read_deltas(tarn_value_decoder *decoder, tarn_selection s, void *out,
                               tarn_decode_scratch *scratch, tarn_error *err) {
    if (s.count == s.span) return tarn_delta_read(&decoder->deltas, s.span, decoder->width, out, err);
    TRY(tarn_delta_read(&decoder->deltas, s.span, decoder->width, scratch->wide, err));
    gather_selected(out, scratch->wide, decoder->width, s);
    return TARN_OK;
}

static tarn_status read_delta_length_strings(tarn_value_decoder *decoder, tarn_selection s,
                                             tarn_string *restrict out, tarn_decode_scratch *scratch,
                                             tarn_error *err) {
    uint32_t *restrict lengths = scratch->numbers[0], *restrict starts = scratch->numbers[1];
    TRY(tarn_delta_read(&decoder->deltas, s.span, sizeof *lengths, lengths, err));
    size_t total = 0;
    for (size_t i = 0; i < s.span; i++) {
        starts[i] = (uint32_t)total;
        total += lengths[i];
    }
    const uint8_t *bytes;
    TRY(tarn_cursor_take(&decoder->data, total, 1, &bytes, err));
    for (size_t i = 0; i < s.count; i++)
        out[i] = tarn_string_of_padded(bytes + starts[picked(s, i)], lengths[picked(s, i)]);
    return TARN_OK;
}

static tarn_status read_prefixed_strings(tarn_value_decoder *decoder, tarn_selection s, void *out,
                                         tarn_decode_scratch *scratch, tarn_error *err) {
    uint32_t *prefixes = scratch->numbers[0], *suffixes = scratch->numbers[1];
    TRY(tarn_delta_read(&decoder->prefixes, s.span, sizeof *prefixes, prefixes, err));
    TRY(tarn_delta_read(&decoder->deltas, s.span, sizeof *suffixes, suffixes, err));
    tarn_buffer *value = &decoder->previous;
    for (size_t i = 0, done = 0; i < s.span; i++) {
        if (prefixes[i] > value->size || (size_t)prefixes[i] + suffixes[i] > TARN_MAX_STRING_BYTES)
            return tarn_fail_corrupt(err, "a value's prefix is longer than the value before it");
        const uint8_t *suffix;
        TRY(tarn_cursor_take(&decoder->data, suffixes[i], 1, &suffix, err));
        value->size = prefixes[i];
        TRY(tarn_buffer_append(value, suffix, suffixes[i], err));
        if (done == s.count || picked(s, done) != i) continue;
        if (decoder->physical == TARN_PHYSICAL_FIXED) {
            if (value->size != decoder->width)
                return tarn_fail_corrupt(err, "a value does not have the column's length");
            memcpy((uint8_t *)out + done++ * decoder->width, value->data, value->size);
        } else {
            tarn_string *string = (tarn_string *)out + done++;
            *string = tarn_string_of_padded(value->data, value->size);
            TRY_ALLOC(tarn_string_keep(string, &scratch->arena), err);
        }
    }
    return TARN_OK;
}

static ALWAYS_INLINE void join_streams(const uint8_t *in, size_t stream_bytes, size_t width, tarn_selection s,
                                       uint8_t *restrict out) {
    for (size_t i = 0; i < s.count; i++)
        for (size_t byte = 0; byte < width; byte++)
            out[i * width + byte] = in[byte * stream_bytes + picked(s, i)];
}

static tarn_status read_split_streams(tarn_value_decoder *decoder, tarn_selection s, void *out,
                                      tarn_error *err) {
    const uint8_t *first;
    TRY(tarn_cursor_take(&decoder->data, s.span, 1, &first, err));
    if (decoder->width == 4)
        join_streams(first, decoder->stream_bytes, 4, s, out);
    else if (decoder->width == 8)
        join_streams(first, decoder->stream_bytes, 8, s, out);
    else
        join_streams(first, decoder->stream_bytes, decoder->width, s, out);
    return TARN_OK;
}

tarn_status tarn_values_read(tarn_value_decoder *decoder, tarn_selection s, void *out,
                             tarn_decode_scratch *scratch, tarn_error *err) {
    assert(s.count <= s.span && s.span <= TARN_BATCH_ROWS);
    if (!s.span) return TARN_OK;
    switch (decoder->encoding) {
    case TARN_ENCODING_RLE_DICTIONARY:
        return read_numbers(&decoder->runs, s, out, scratch->numbers[0]) ? TARN_OK : fail_short(err);
    case TARN_ENCODING_DELTA_BINARY_PACKED: return read_deltas(decoder, s, out, scratch, err);
    case TARN_ENCODING_DELTA_LENGTH_BYTE_ARRAY:
        return read_delta_length_strings(decoder, s, out, scratch, err);
    case TARN_ENCODING_DELTA_BYTE_ARRAY: return read_prefixed_strings(decoder, s, out, scratch, err);
    case TARN_ENCODING_BYTE_STREAM_SPLIT: return read_split_streams(decoder, s, out, err);
    default:
        if (decoder->physical == TARN_PHYSICAL_BOOLEAN)
            return read_booleans(&decoder->runs, s, out, scratch, err);
        if (decoder->physical == TARN_PHYSICAL_BYTE_ARRAY)
            return read_plain_strings(&decoder->data, s, out, scratch->numbers[0], err);
        return read_plain(decoder, s, out, err);
    }
}
