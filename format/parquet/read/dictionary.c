#include "parquet/read/dictionary.h"

/* Text in the entries points into `page`, which `body` is. */
static tarn_status decode_entries(tarn_dictionary *dictionary, tarn_cursor body,
                                  const tarn_conversion *conversion, tarn_decode_scratch *scratch,
                                  tarn_error *err) {
    const tarn_parquet_leaf *leaf = conversion->leaf;
    size_t width = tarn_type_width(conversion->type);
    dictionary->values.size = 0;
    TRY(tarn_buffer_reserve(&dictionary->values, ((size_t)dictionary->count + 1) * width, err));
    uint8_t *out = dictionary->entries = dictionary->values.data;
    if (leaf->physical != TARN_PHYSICAL_BYTE_ARRAY && leaf->physical != TARN_PHYSICAL_BOOLEAN)
        return tarn_convert(conversion, body.at, dictionary->count, out, &dictionary->arena, err);

    tarn_value_decoder decoder = {0};
    TRY(tarn_values_start(&decoder, leaf, TARN_ENCODING_PLAIN, body, scratch->isa, err));
    tarn_string *raw = NULL;
    if (!conversion->is_identity)
        NEW_RAW(raw, MIN(dictionary->count, TARN_BATCH_ROWS), &dictionary->arena, err);
    for (size_t left = dictionary->count, step; left; left -= step, out += step * width) {
        step = MIN(left, TARN_BATCH_ROWS);
        TRY(tarn_values_read(&decoder, (tarn_selection){step, step}, raw ? (void *)raw : out, scratch, err));
        if (raw) TRY(tarn_convert(conversion, raw, step, out, &dictionary->arena, err));
    }
    return TARN_OK;
}

static size_t least_bits(const tarn_parquet_leaf *leaf) {
    return leaf->physical == TARN_PHYSICAL_BOOLEAN      ? 1
           : leaf->physical == TARN_PHYSICAL_BYTE_ARRAY ? 32
                                                        : 8 * tarn_raw_width(leaf);
}

tarn_status tarn_dictionary_load(tarn_dictionary *dictionary, tarn_page_stream *pages,
                                 const tarn_page_header *header, const tarn_conversion *conversion,
                                 tarn_decode_scratch *scratch, tarn_error *err) {
    if (header->encoding != TARN_ENCODING_PLAIN && header->encoding != TARN_ENCODING_PLAIN_DICTIONARY)
        return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "encoding %s is not supported for a dictionary",
                         tarn_encoding_name(header->encoding));
    tarn_cursor levels, body;
    TRY(tarn_pages_load(pages, header, &dictionary->page, &levels, &body, err));
    if (body.at != dictionary->page.data) { /* it must outlast the bytes that were read */
        dictionary->page.size = 0;
        TRY(tarn_buffer_append(&dictionary->page, body.at, body.left, err));
        body.at = dictionary->page.data;
    }
    if (header->values > body.left * 8 / least_bits(conversion->leaf))
        return tarn_fail_corrupt(err, "%zu bytes cannot hold %" PRIu32 " entries", body.left, header->values);

    tarn_arena_reset(&dictionary->arena);
    dictionary->count = header->values;
    dictionary->nulls = NULL;
    dictionary->id = tarn_new_dictionary_id();
    tarn_physical_type physical = conversion->leaf->physical;
    if (conversion->is_identity && physical != TARN_PHYSICAL_BYTE_ARRAY && physical != TARN_PHYSICAL_BOOLEAN)
        dictionary->entries = dictionary->page.data; /* the null entry may lie in the padding */
    else
        TRY(decode_entries(dictionary, body, conversion, scratch, err));
    size_t width = tarn_type_width(conversion->type);
    memset((uint8_t *)dictionary->entries + dictionary->count * width, 0, width);
    dictionary->is_loaded = true;
    return TARN_OK;
}

void tarn_dictionary_done(tarn_dictionary *dictionary) {
    tarn_buffer_done(&dictionary->page);
    tarn_buffer_done(&dictionary->values);
    tarn_arena_done(&dictionary->arena);
}

static ALWAYS_INLINE uint32_t greatest(const uint32_t *codes, size_t count) {
    uint32_t most = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) most = MAX(most, codes[i]);
    return most;
}

AVX2 static uint32_t greatest_avx2(const uint32_t *codes, size_t count) {
    return greatest(codes, count);
}

tarn_status tarn_dictionary_check_codes(const tarn_dictionary *dictionary, const uint32_t *codes,
                                        size_t count, tarn_isa isa, tarn_error *err) {
    if (!count) return TARN_OK;
    if (!dictionary->is_loaded) return tarn_fail_corrupt(err, "the dictionary is missing");
    uint32_t most = isa == TARN_ISA_AVX2 ? greatest_avx2(codes, count) : greatest(codes, count);
    if (most < dictionary->count) return TARN_OK;
    return tarn_fail_corrupt(err, "a value is entry %" PRIu32 " of a dictionary of %" PRIu32, most,
                             dictionary->count);
}

tarn_status tarn_dictionary_allow_null(tarn_dictionary *dictionary, tarn_error *err) {
    if (dictionary->nulls) return TARN_OK;
    NEW(dictionary->nulls, dictionary->count + 1, &dictionary->arena, err);
    dictionary->nulls[dictionary->count] = 1;
    dictionary->id = tarn_new_dictionary_id();
    return TARN_OK;
}
