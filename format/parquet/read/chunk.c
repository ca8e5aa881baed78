/* Decodes the metadata of one column chunk. */
#include "parquet/read/footer.h"

static const tarn_parquet_statistics no_statistics = {
    .null_count = -1, .distinct_count = -1, .nan_count = -1};

static void parse_statistics(tarn_thrift_reader *r, tarn_thrift_type type, tarn_parquet_statistics *out) {
    tarn_cursor legacy_min = {0}, legacy_max = {0};
    tarn_thrift_enter(r, type);
    for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f);) {
        switch (f.id) {
        case 1: legacy_max = tarn_thrift_binary(r, f.type); break;
        case 2: legacy_min = tarn_thrift_binary(r, f.type); break;
        case 3: out->null_count = tarn_thrift_i64(r, f.type); break;
        case 4: out->distinct_count = tarn_thrift_i64(r, f.type); break;
        case 5: out->max = tarn_thrift_binary(r, f.type); break;
        case 6: out->min = tarn_thrift_binary(r, f.type); break;
        case 7: out->max_exact = tarn_thrift_bool(r, f.type), out->max_inexact = !out->max_exact; break;
        case 8: out->min_exact = tarn_thrift_bool(r, f.type), out->min_inexact = !out->min_exact; break;
        case 9: out->nan_count = tarn_thrift_i64(r, f.type); break;
        default: tarn_thrift_skip(r, f.type);
        }
    }
    if (out->min.at || out->max.at) return;
    out->min = legacy_min;
    out->max = legacy_max;
    out->is_legacy = true;
}

static uint32_t encoding_bit(int32_t encoding) {
    return UINT32_C(1) << MIN((uint32_t)encoding, 31);
}

#define DICTIONARY_ENCODINGS \
    (encoding_bit(TARN_ENCODING_PLAIN_DICTIONARY) | encoding_bit(TARN_ENCODING_RLE_DICTIONARY))

static uint32_t parse_encodings(tarn_thrift_reader *r, tarn_thrift_type type) {
    uint32_t encodings = 0;
    tarn_thrift_type element;
    for (size_t left = tarn_thrift_list(r, type, &element); left; left--)
        encodings |= encoding_bit(tarn_thrift_i32(r, element));
    return encodings;
}

/* The encodings of the data pages, from a list of PageEncodingStats. */
static uint32_t parse_page_encodings(tarn_thrift_reader *r, tarn_thrift_type type) {
    uint32_t encodings = 0;
    tarn_thrift_type element;
    for (size_t left = tarn_thrift_list(r, type, &element); left; left--) {
        int32_t page_type = TARN_PAGE_DATA, encoding = TARN_ENCODING_PLAIN;
        tarn_thrift_enter(r, element);
        for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f);) {
            if (f.id == 1)
                page_type = tarn_thrift_i32(r, f.type);
            else if (f.id == 2)
                encoding = tarn_thrift_i32(r, f.type);
            else
                tarn_thrift_skip(r, f.type);
        }
        if (page_type != TARN_PAGE_DICTIONARY) encodings |= encoding_bit(encoding);
    }
    return encodings;
}

static void parse_column_metadata(tarn_thrift_reader *r, tarn_thrift_type type, tarn_parquet_chunk *out) {
    uint64_t dictionary_offset = 0;
    uint32_t page_encodings = 0;
    tarn_thrift_enter(r, type);
    for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f);) {
        const uint8_t *start = r->at;
        /* A vendor's writer used these ids for something else before the format gave them a meaning. */
        bool is_foreign =
            (f.id == 14 && f.type != TARN_THRIFT_I64) || (f.id == 15 && f.type != TARN_THRIFT_I32);
        switch (is_foreign ? 0 : f.id) {
        case 2: out->encodings = parse_encodings(r, f.type); break;
        case 4: out->codec = tarn_thrift_i32(r, f.type); break;
        case 5: out->values = (uint64_t)tarn_thrift_i64(r, f.type); break;
        case 6: out->uncompressed_bytes = (uint64_t)tarn_thrift_i64(r, f.type); break;
        case 7: out->pages.size = (uint64_t)tarn_thrift_i64(r, f.type); break;
        case 9: out->data_offset = (uint64_t)tarn_thrift_i64(r, f.type); break;
        case 11: dictionary_offset = (uint64_t)tarn_thrift_i64(r, f.type); break;
        case 12: parse_statistics(r, f.type, &out->statistics); break;
        case 13: page_encodings = parse_page_encodings(r, f.type); break;
        case 14: out->bloom_filter.offset = (uint64_t)tarn_thrift_i64(r, f.type); break;
        case 15: out->bloom_filter.size = (uint32_t)tarn_thrift_i32(r, f.type); break;
        default: tarn_thrift_skip(r, f.type);
        }
        if (f.id == 8) out->properties = (tarn_cursor){start, (size_t)(r->at - start)};
    }
    bool starts_with_dictionary =
        dictionary_offset && (dictionary_offset < out->data_offset || !out->data_offset);
    out->pages.offset = starts_with_dictionary ? dictionary_offset : out->data_offset;
    /* Without counts by page, PLAIN among the chunk's encodings may be the dictionary's or a data page's. */
    if (!page_encodings)
        page_encodings =
            out->encodings & ~(encoding_bit(TARN_ENCODING_RLE) | encoding_bit(TARN_ENCODING_BIT_PACKED));
    out->only_dictionary = page_encodings && !(page_encodings & ~DICTIONARY_ENCODINGS);
}

static tarn_status parse_chunk(const tarn_parquet_reader *reader, uint32_t start, tarn_parquet_chunk *out,
                               tarn_error *err) {
    tarn_thrift_reader r = {reader->footer.data + start, reader->footer.data + reader->footer.size};
    *out = (tarn_parquet_chunk){.statistics = no_statistics, .encoded.at = r.at};
    bool has_metadata = false, is_elsewhere = false, is_encrypted = false;
    for (tarn_thrift_field f = {0}; tarn_thrift_next(&r, &f);) {
        switch (f.id) {
        case 1: is_elsewhere = tarn_thrift_binary(&r, f.type).left > 0; break;
        case 3: parse_column_metadata(&r, f.type, out), has_metadata = true; break;
        case 4: out->offset_index.offset = (uint64_t)tarn_thrift_i64(&r, f.type); break;
        case 5: out->offset_index.size = (uint32_t)tarn_thrift_i32(&r, f.type); break;
        case 6: out->column_index.offset = (uint64_t)tarn_thrift_i64(&r, f.type); break;
        case 7: out->column_index.size = (uint32_t)tarn_thrift_i32(&r, f.type); break;
        default: is_encrypted |= f.id == 8 || f.id == 9, tarn_thrift_skip(&r, f.type);
        }
    }
    TRY(tarn_thrift_check(&r, err));
    out->encoded.left = (size_t)(r.at - out->encoded.at);
    if (is_encrypted || is_elsewhere)
        return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "the column is %s, which is not supported",
                         is_encrypted ? "encrypted" : "stored in another file");
    if (!has_metadata || out->values > INT64_MAX || out->uncompressed_bytes > INT64_MAX)
        return tarn_fail_corrupt(err, "the column's metadata is damaged");
    if (out->pages.offset > reader->data_end || out->pages.size > reader->data_end - out->pages.offset)
        return tarn_fail_corrupt(err, "the column's pages lie outside the file's data");
    return TARN_OK;
}

tarn_status tarn_parquet_chunk_of(const tarn_parquet_reader *reader, size_t row_group, size_t leaf,
                                  tarn_parquet_chunk *out, tarn_error *err) {
    assert(row_group < reader->metadata.row_group_count && leaf < reader->metadata.leaf_count);
    TRY_IN(parse_chunk(reader, reader->chunk_starts[row_group][leaf], out, err), err,
           "column `%s`, row group %zu of %s", reader->metadata.leaves[leaf].path, row_group, reader->path);
    return TARN_OK;
}
