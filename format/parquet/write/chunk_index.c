/* What lets readers skip parts of a chunk: the column index and the Bloom filter. */
#include "parquet/bloom.h"
#include "parquet/seal.h"
#include "parquet/write/chunk.h"
#include "parquet/write/statistics.h"

#define BLOOM_FALSE_POSITIVES 0.01

static bool is_all_null(const tarn_bounds *bounds) {
    return bounds->null_count == bounds->rows;
}

static tarn_boundary_order boundary_order(const tarn_chunk_encoder *chunk) {
    bool rises = false, falls = false;
    const tarn_bounds *last = NULL;
    for (size_t i = 0; i < chunk->encoded.pages.count; i++) {
        const tarn_bounds *bounds = &chunk->encoded.pages.items[i].bounds;
        if (is_all_null(bounds)) continue;
        if (last) {
            int min_order = tarn_value_compare(chunk->leaf->type, &bounds->min, &last->min);
            int max_order = tarn_value_compare(chunk->leaf->type, &bounds->max, &last->max);
            rises |= min_order > 0 || max_order > 0;
            falls |= min_order < 0 || max_order < 0;
        }
        last = bounds;
    }
    return !falls ? TARN_ASCENDING : !rises ? TARN_DESCENDING : TARN_UNORDERED;
}

static void write_page_bounds(tarn_thrift_writer *w, int32_t id, const tarn_chunk_encoder *chunk,
                              bool is_max) {
    tarn_thrift_write_list(w, id, TARN_THRIFT_BINARY, chunk->encoded.pages.count);
    for (size_t i = 0; i < chunk->encoded.pages.count; i++) {
        const tarn_bounds *bounds = &chunk->encoded.pages.items[i].bounds;
        if (is_all_null(bounds))
            tarn_thrift_write_text(w, TARN_THRIFT_BARE, "");
        else
            tarn_write_bound(w, TARN_THRIFT_BARE, chunk->leaf, is_max ? &bounds->max : &bounds->min, is_max);
    }
}

tarn_status tarn_chunk_write_column_index(tarn_chunk_encoder *chunk, tarn_error *err) {
    const tarn_page_record *pages = chunk->encoded.pages.items;
    size_t count = chunk->encoded.pages.count;
    for (size_t i = 0; i < count; i++)
        if (!is_all_null(&pages[i].bounds) && !tarn_bounds_are_storable(&pages[i].bounds)) return TARN_OK;

    tarn_thrift_writer w = {.out = &chunk->encoded.column_index, .err = err};
    tarn_thrift_begin_struct(&w, TARN_THRIFT_BARE);
    tarn_thrift_write_list(&w, 1, TARN_THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++)
        tarn_thrift_write_bool(&w, TARN_THRIFT_BARE, is_all_null(&pages[i].bounds));
    write_page_bounds(&w, 2, chunk, false);
    write_page_bounds(&w, 3, chunk, true);
    tarn_thrift_write_i32(&w, 4, boundary_order(chunk));
    tarn_thrift_write_list(&w, 5, TARN_THRIFT_I64, count);
    for (size_t i = 0; i < count; i++)
        tarn_thrift_write_i64(&w, TARN_THRIFT_BARE, (int64_t)pages[i].bounds.null_count);
    if (tarn_type_is_floating(chunk->leaf->type)) {
        tarn_thrift_write_list(&w, 8, TARN_THRIFT_I64, count);
        for (size_t i = 0; i < count; i++) tarn_thrift_write_i64(&w, TARN_THRIFT_BARE, 0);
    }
    tarn_thrift_end_struct(&w);
    tarn_seal(&w, 0, 0);
    return w.status;
}

tarn_status tarn_chunk_write_bloom_filter(tarn_chunk_encoder *chunk, tarn_write_lane *lane, tarn_error *err) {
    size_t size =
        tarn_bloom_size((uint64_t)tarn_sketch_estimate(&chunk->encoded.sketch) + 1, BLOOM_FALSE_POSITIVES);
    TRY(tarn_buffer_reserve(&lane->spare, size, err));
    uint8_t *bits = memset(lane->spare.data, 0, size);
    const uint64_t *hashes = (const uint64_t *)chunk->bloom_hashes.data;
    for (size_t i = 0; i < chunk->bloom_hashes.size / sizeof *hashes; i++)
        tarn_bloom_insert(bits, size, hashes[i]);

    tarn_thrift_writer w = {.out = &chunk->encoded.bloom_filter, .err = err};
    tarn_thrift_begin_struct(&w, TARN_THRIFT_BARE);
    tarn_thrift_write_i32(&w, 1, (int32_t)size);
    /* Three unions, each with its only choice: split blocks, xxHash, no compression. */
    for (int32_t id = 2; id <= 4; id++) tarn_thrift_write_choice(&w, id, 1);
    tarn_thrift_end_struct(&w);
    tarn_seal(&w, 0, tarn_seal_hash(bits, size));
    TRY(w.status);
    return tarn_buffer_append(w.out, bits, size, err);
}
