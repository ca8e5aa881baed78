#include "parquet/read/bloom_probe.h"

#include "parquet/bloom.h"
#include "parquet/seal.h"

#define HEADER_READ_BYTES 128

/* The algorithm, the hash and the compression are unions, of which only the first members are defined. */
static bool is_first_member(tarn_thrift_reader *r, tarn_thrift_type type) {
    bool is_first = false;
    tarn_thrift_enter(r, type);
    for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f); tarn_thrift_skip(r, f.type))
        is_first = f.id == 1;
    return is_first;
}

tarn_status tarn_bloom_load(const tarn_leaf_reader *leaf, tarn_buffer *bits, tarn_error *err) {
    const tarn_page_source *source = &leaf->context->source;
    uint64_t offset = leaf->pages.chunk.bloom_filter.offset, data_end = source->reader->data_end;
    bits->size = 0;
    if (!offset) return TARN_OK;
    SCOPED(tarn_buffer_done) tarn_buffer header = {.budget = bits->budget};
    TRY(tarn_parquet_read_extent(source->reader, source->file,
                                 (tarn_extent){offset, MIN(HEADER_READ_BYTES, data_end - offset)}, &header,
                                 err));
    tarn_thrift_reader r = {header.data, header.data + header.size};
    int32_t size = 0;
    bool is_known = true, is_sealed = source->reader->metadata.is_sealed;
    for (tarn_thrift_field f = {0}; tarn_thrift_next(&r, &f);) {
        if (f.id == 1)
            size = tarn_thrift_i32(&r, f.type);
        else if (f.id >= 2 && f.id <= 4)
            is_known &= is_first_member(&r, f.type);
        else
            tarn_thrift_skip(&r, f.type);
    }
    TRY(tarn_thrift_check(&r, err));
    if (!is_known && !is_sealed) return TARN_OK;
    if (size <= 0 || size % TARN_BLOOM_BLOCK_BYTES)
        return tarn_fail_corrupt(err, "a Bloom filter cannot have %" PRId32 " bytes", size);
    size_t header_size = (size_t)(r.at - header.data);
    TRY(tarn_parquet_read_extent(source->reader, source->file,
                                 (tarn_extent){offset + header_size, (uint64_t)size}, bits, err));
    return is_sealed ? tarn_seal_check(header.data, header_size, tarn_seal_hash(bits->data, bits->size), err)
                     : TARN_OK;
}

bool tarn_bloom_can_probe(const tarn_leaf_reader *leaf) {
    const tarn_conversion *conversion = &leaf->projected->conversion;
    const tarn_parquet_leaf *stored = leaf->stored;
    if (conversion->calendar || (conversion->widens && !tarn_type_is_integer(conversion->type))) return false;
    switch (stored->physical) {
    case TARN_PHYSICAL_BOOLEAN:
    case TARN_PHYSICAL_INT96: return false;
    case TARN_PHYSICAL_BYTE_ARRAY:
        return stored->logical != TARN_LOGICAL_DECIMAL; /* its length is the writer's choice */
    case TARN_PHYSICAL_FIXED:
        if (stored->logical == TARN_LOGICAL_DECIMAL) return stored->fixed_length <= 16;
        return tarn_type_storage(stored->type) == TARN_VIEWS && stored->logical != TARN_LOGICAL_UUID;
    default: return true;
    }
}

static bool has_bytes(const tarn_buffer *bits, const void *bytes, size_t size) {
    return tarn_bloom_may_contain(bits->data, bits->size, tarn_bloom_hash(bytes, size));
}

static bool has_real(const tarn_buffer *bits, tarn_physical_type physical, double real) {
    float narrow = (float)real;
    return physical == TARN_PHYSICAL_FLOAT ? has_bytes(bits, &narrow, sizeof narrow)
                                           : has_bytes(bits, &real, sizeof real);
}

/* How many of the vector's units make one of the file's. */
static int64_t stored_unit(const tarn_parquet_leaf *stored) {
    if (stored->type->id != TARN_TIME) return stored->unit == TARN_UNIT_MILLIS ? 1000 : 1;
    return stored->unit == TARN_UNIT_MILLIS ? 1000000 : stored->unit == TARN_UNIT_MICROS ? 1000 : 1;
}

bool tarn_bloom_probe(const tarn_leaf_reader *leaf, const tarn_buffer *bits, const tarn_value *value) {
    const tarn_parquet_leaf *stored = leaf->stored;
    if (tarn_type_storage(stored->type) == TARN_VIEWS)
        return has_bytes(bits, tarn_string_data(&value->text), value->text.length);
    if (tarn_type_is_floating(stored->type)) /* NaN has many forms, and zero has two */
        return isnan(value->real) || has_real(bits, stored->physical, value->real) ||
               (value->real == 0 && has_real(bits, stored->physical, -value->real));
    tarn_i128 number = value->integer / stored_unit(stored);
    size_t width = tarn_raw_width(stored);
    uint8_t bytes[16];
    for (size_t i = 0; i < width; i++)
        bytes[stored->physical == TARN_PHYSICAL_FIXED ? width - 1 - i : i] = (uint8_t)(number >> 8 * i);
    return has_bytes(bits, bytes, width);
}
