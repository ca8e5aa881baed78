#include "parquet/write/chunk.h"

#include "parquet/seal.h"
#include "parquet/snappy.h"
#include "parquet/write/encode.h"
#include "parquet/write/statistics.h"

#define LARGEST_DICTIONARY_BYTES ((size_t)4 << 20)
#define SMALLEST_TRIAL_BYTES 1024
#define UNTRIED_PAGES 7
/* A page's sizes, and its size with the header, are signed 32-bit numbers. */
#define LARGEST_PAGE_BYTES ((size_t)INT32_MAX - 1024)

/* What a page header says. */
typedef struct {
    tarn_page_type type;
    size_t values;
    tarn_encoding encoding;
    size_t repetition_bytes, definition_bytes; /* version 2 leaves these uncompressed */
} page_description;

void tarn_write_lane_init(tarn_write_lane *lane, const tarn_env *env) {
    tarn_budget *budget = env->budget;
    *lane = (tarn_write_lane){.codecs.isa = env->isa, .scratch.budget = budget, .fetched.budget = budget};
    lane->page.budget = lane->compressed.budget = lane->codes.budget = lane->spare.budget = budget;
}

void tarn_write_lane_done(tarn_write_lane *lane) {
    tarn_codecs_done(&lane->codecs);
    tarn_arena_done(&lane->scratch);
    tarn_arena_done(&lane->fetched);
    tarn_buffer *buffers[] = {&lane->page, &lane->compressed, &lane->codes, &lane->spare};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) tarn_buffer_done(buffers[i]);
}

#define BUFFERS_OF(chunk) \
    { \
        &(chunk)->encoded.dictionary_page, &(chunk)->encoded.data_pages, &(chunk)->encoded.column_index, \
            &(chunk)->encoded.bloom_filter, &(chunk)->definitions, &(chunk)->repetitions, &(chunk)->numbers, \
            &(chunk)->text, &(chunk)->codes, &(chunk)->bloom_hashes, &(chunk)->heads \
    }

static void start_page(tarn_chunk_encoder *chunk) {
    chunk->page =
        (tarn_staged_page){.dictionary_count = chunk->dictionary.count, .bounds = tarn_bounds_of_no_rows()};
    chunk->definitions.size = chunk->repetitions.size = 0;
    chunk->numbers.size = chunk->text.size = chunk->codes.size = 0;
}

void tarn_chunk_init(tarn_chunk_encoder *chunk, const tarn_parquet_layout *layout,
                     const tarn_leaf_layout *leaf) {
    tarn_budget *budget = layout->env.budget;
    *chunk = (tarn_chunk_encoder){.layout = layout, .leaf = leaf, .arena.budget = budget};
    tarn_buffer *buffers[] = BUFFERS_OF(chunk);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buffers[i]->budget = budget;
    tarn_write_dictionary_init(&chunk->dictionary, budget);
    tarn_chunk_reset(chunk);
}

void tarn_chunk_reset(tarn_chunk_encoder *chunk) {
    tarn_buffer *buffers[] = BUFFERS_OF(chunk);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buffers[i]->size = 0;
    tarn_arena_reset(&chunk->arena);
    tarn_write_dictionary_clear(&chunk->dictionary);

    tarn_encoded_chunk *encoded = &chunk->encoded;
    encoded->facts =
        (tarn_chunk_facts){chunk->layout->codec, 1 << TARN_ENCODING_RLE, .bounds = tarn_bounds_of_no_rows()};
    encoded->pages.count = encoded->pages.capacity = 0;
    encoded->sketch = (tarn_sketch){0};
    chunk->rows = chunk->values = chunk->untried_pages = 0;
    chunk->decided = chunk->leaf->physical == TARN_PHYSICAL_BOOLEAN || chunk->leaf->type->id == TARN_NULL;
    chunk->encoding = chunk->decided ? TARN_ENCODING_PLAIN : TARN_ENCODING_RLE_DICTIONARY;
    start_page(chunk);
}

void tarn_chunk_done(tarn_chunk_encoder *chunk) {
    tarn_buffer *buffers[] = BUFFERS_OF(chunk);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) tarn_buffer_done(buffers[i]);
    tarn_arena_done(&chunk->arena);
    tarn_write_dictionary_done(&chunk->dictionary);
}

static size_t dictionary_bytes(const tarn_chunk_encoder *chunk) {
    return chunk->dictionary.text_bytes + chunk->dictionary.count * sizeof(int64_t);
}

size_t tarn_chunk_raw_bytes(const tarn_chunk_encoder *chunk) {
    return chunk->encoded.facts.uncompressed_bytes + dictionary_bytes(chunk) + chunk->definitions.size +
           chunk->repetitions.size + chunk->numbers.size + chunk->text.size + chunk->codes.size +
           chunk->bloom_hashes.size;
}

double tarn_chunk_expected_values(const tarn_chunk_encoder *chunk) {
    return (double)chunk->page.values * (double)chunk->layout->options.group_rows / (double)chunk->page.rows;
}

bool tarn_chunk_dictionary_is_spent(const tarn_chunk_encoder *chunk) {
    uint64_t values = chunk->values + chunk->page.values;
    bool is_mostly_unique = values >= (1 << 17) && chunk->dictionary.count > values * 6 / 10;
    return is_mostly_unique || dictionary_bytes(chunk) > LARGEST_DICTIONARY_BYTES;
}

void tarn_chunk_drop_dictionary(tarn_chunk_encoder *chunk, tarn_encoding encoding) {
    chunk->dictionary.count = chunk->page.dictionary_count;
    chunk->encoding = encoding;
    chunk->decided = true;
}

tarn_status tarn_chunk_encode_codes(const tarn_chunk_encoder *chunk, uint32_t *codes, tarn_buffer *out,
                                    tarn_error *err) {
    uint8_t width = (uint8_t)tarn_bits_needed(MAX(chunk->dictionary.count, 2) - 1);
    TRY(tarn_buffer_append(out, &width, 1, err));
    if (!chunk->page.values) return TARN_OK;
    return tarn_encode_hybrid(chunk->layout->env.isa, codes, chunk->page.values, width, out, err);
}

static void write_page_kind(tarn_thrift_writer *w, const page_description *page,
                            const tarn_staged_page *staged) {
    tarn_thrift_begin_struct(w, page->type == TARN_PAGE_DATA         ? 5
                                : page->type == TARN_PAGE_DICTIONARY ? 7
                                                                     : 8);
    tarn_thrift_write_i32(w, 1, (int32_t)page->values);
    if (page->type == TARN_PAGE_DATA_V2) {
        tarn_thrift_write_i32(w, 2, (int32_t)(staged->slots - staged->values));
        tarn_thrift_write_i32(w, 3, (int32_t)staged->rows);
        tarn_thrift_write_i32(w, 4, page->encoding);
        tarn_thrift_write_i32(w, 5, (int32_t)page->definition_bytes);
        tarn_thrift_write_i32(w, 6, (int32_t)page->repetition_bytes);
    } else {
        tarn_thrift_write_i32(w, 2, page->encoding);
    }
    if (page->type == TARN_PAGE_DATA) {
        tarn_thrift_write_i32(w, 3, TARN_ENCODING_RLE);
        tarn_thrift_write_i32(w, 4, TARN_ENCODING_RLE);
    }
    tarn_thrift_end_struct(w);
}

/* What Snappy only stores is read in place. Packed numbers unpack several times as fast as they would
 * decompress, so for them it has to save more; and after a page where it did not, it is seldom tried. */
static tarn_status compress_page(tarn_chunk_encoder *chunk, tarn_write_lane *lane, tarn_encoding encoding,
                                 const uint8_t *bytes, size_t size, tarn_error *err) {
    const tarn_parquet_layout *layout = chunk->layout;
    tarn_buffer *out = &lane->compressed;
    bool is_packed =
        encoding == TARN_ENCODING_RLE_DICTIONARY || encoding == TARN_ENCODING_DELTA_BINARY_PACKED;
    size_t start = out->size;
    if (is_packed && chunk->untried_pages) {
        chunk->untried_pages--;
    } else {
        TRY(tarn_compress(&lane->codecs, layout->codec, layout->options.level, bytes, size, out, err));
        if (layout->codec != TARN_CODEC_SNAPPY || out->size - start <= size - size / (is_packed ? 2 : 8))
            return TARN_OK;
        chunk->untried_pages = is_packed && size >= SMALLEST_TRIAL_BYTES ? UNTRIED_PAGES : 0;
    }
    TRY(tarn_buffer_reserve(out, start + size + TARN_SNAPPY_STORED_EXTRA, err));
    out->size = start + tarn_snappy_store(bytes, size, out->data + start);
    return TARN_OK;
}

/* Compresses the lane's page and appends it, with its header, to `out`. */
static tarn_status frame_page(tarn_chunk_encoder *chunk, tarn_write_lane *lane, const page_description *page,
                              tarn_buffer *out, tarn_error *err) {
    const tarn_parquet_layout *layout = chunk->layout;
    const tarn_buffer *raw = &lane->page, *stored = raw;
    TRY(tarn_buffer_reserve(&lane->page, raw->size, err));
    if (layout->codec != TARN_CODEC_NONE && raw->size <= LARGEST_PAGE_BYTES) {
        size_t levels = page->type == TARN_PAGE_DATA_V2 ? page->repetition_bytes + page->definition_bytes : 0;
        lane->compressed.size = 0;
        TRY(tarn_buffer_append(&lane->compressed, raw->data, levels, err));
        TRY(compress_page(chunk, lane, page->encoding, raw->data + levels, raw->size - levels, err));
        stored = &lane->compressed;
    }
    if (stored->size > LARGEST_PAGE_BYTES || page->values > INT32_MAX)
        return tarn_fail(err, TARN_INVALID, "EXCEED_LIMIT_LENGTH",
                         "a row does not fit a Parquet page of 2 GB");

    size_t start = out->size;
    tarn_thrift_writer w = {.out = out, .err = err};
    tarn_thrift_begin_struct(&w, TARN_THRIFT_BARE);
    tarn_thrift_write_i32(&w, 1, page->type);
    tarn_thrift_write_i32(&w, 2, (int32_t)raw->size);
    tarn_thrift_write_i32(&w, 3, (int32_t)stored->size);
    tarn_thrift_write_i32(&w, 4, (int32_t)tarn_crc32(0, stored->data, stored->size));
    write_page_kind(&w, page, &chunk->page);
    tarn_thrift_end_struct(&w);
    tarn_seal(&w, start, 0);
    TRY(w.status);
    chunk->encoded.facts.uncompressed_bytes += out->size - start + raw->size;
    chunk->encoded.facts.encodings |= 1U << page->encoding;
    return tarn_buffer_append(out, stored->data, stored->size, err);
}

/* Appends levels to the lane's page. Empty `levels` stand for `highest` in every slot. */
static tarn_status encode_levels(const tarn_chunk_encoder *chunk, tarn_write_lane *lane,
                                 const tarn_buffer *levels, uint8_t highest, size_t *size, tarn_error *err) {
    if (!highest) return TARN_OK;
    tarn_buffer *out = &lane->page;
    size_t slots = chunk->page.slots, length_bytes = chunk->layout->options.pages_v2 ? 0 : sizeof(uint32_t);
    TRY(tarn_buffer_reserve(out, out->size + length_bytes, err));
    size_t start = out->size += length_bytes;
    if (levels->size) {
        TRY(tarn_buffer_reserve(&lane->codes, slots * sizeof(uint32_t), err));
        uint32_t *widened = (uint32_t *)lane->codes.data;
        const uint8_t *narrow = levels->data;
        for (size_t i = 0; i < slots; i++) widened[i] = narrow[i];
        TRY(tarn_encode_hybrid(chunk->layout->env.isa, widened, slots, tarn_bits_needed(highest), out, err));
    } else {
        TRY(tarn_encode_run(highest, slots, out, err));
    }
    *size = out->size - start;
    memcpy(out->data + start - length_bytes, &(uint32_t){(uint32_t)*size}, length_bytes);
    return TARN_OK;
}

static tarn_status finish_page(tarn_chunk_encoder *chunk, tarn_write_lane *lane, bool is_last,
                               tarn_error *err) {
    const tarn_leaf_layout *leaf = chunk->leaf;
    tarn_encoded_chunk *encoded = &chunk->encoded;
    tarn_staged_page *staged = &chunk->page;
    page_description page = {chunk->layout->options.pages_v2 ? TARN_PAGE_DATA_V2 : TARN_PAGE_DATA,
                             staged->slots};
    lane->page.size = 0;
    TRY(encode_levels(chunk, lane, &chunk->repetitions, leaf->max_repetition, &page.repetition_bytes, err));
    TRY(encode_levels(chunk, lane, &chunk->definitions, leaf->max_definition, &page.definition_bytes, err));
    if (is_last && !staged->values && !encoded->pages.count)
        tarn_chunk_drop_dictionary(chunk, TARN_ENCODING_PLAIN);
    TRY((tarn_leaf_holds_bytes(leaf) ? tarn_strings_encode : tarn_numbers_encode)(chunk, lane, is_last, err));
    page.encoding = chunk->encoding;

    tarn_page_record record = {encoded->data_pages.size, chunk->rows, .bounds = staged->bounds};
    TRY(frame_page(chunk, lane, &page, &encoded->data_pages, err));
    record.size = (uint32_t)(encoded->data_pages.size - record.offset);
    record.bounds.rows = staged->slots;
    record.bounds.null_count = staged->slots - staged->values;
    record.bounds.has_min = record.bounds.has_max = record.bounds.exact =
        staged->values > record.bounds.nan_count;
    TRY(tarn_bounds_keep(&record.bounds, leaf->type, &chunk->arena, err));
    PUSH(encoded->pages, &chunk->arena, err, record);
    tarn_bounds_merge(&encoded->facts.bounds, &record.bounds, leaf->type);
    encoded->facts.page_counts[page.encoding]++;
    chunk->rows += staged->rows;
    chunk->values += staged->values;
    start_page(chunk);
    return TARN_OK;
}

static tarn_status append_repeated(tarn_buffer *buffer, uint8_t byte, size_t count, tarn_error *err) {
    TRY(tarn_buffer_reserve(buffer, buffer->size + count, err));
    memset(buffer->data + buffer->size, byte, count);
    buffer->size += count;
    return TARN_OK;
}

/* Definition levels are staged only from the page's first null on. */
static tarn_status stage_levels(tarn_chunk_encoder *chunk, const tarn_shredded *in, tarn_error *err) {
    tarn_buffer *definitions = &chunk->definitions;
    uint8_t highest = chunk->leaf->max_definition;
    if (in->repetitions) TRY(tarn_buffer_append(&chunk->repetitions, in->repetitions, in->slots, err));
    if (in->values == in->slots)
        return definitions->size ? append_repeated(definitions, highest, in->slots, err) : TARN_OK;
    TRY(append_repeated(definitions, highest, chunk->page.slots - definitions->size, err));
    return tarn_buffer_append(definitions, in->definitions, in->slots, err);
}

tarn_status tarn_chunk_append(tarn_chunk_encoder *chunk, tarn_write_lane *lane, const tarn_vector *column,
                              size_t rows, tarn_error *err) {
    const tarn_parquet_write_options *options = &chunk->layout->options;
    const tarn_leaf_layout *leaf = chunk->leaf;
    tarn_staged_page *page = &chunk->page;
    for (size_t first = 0, step = TARN_BATCH_ROWS; first < rows;) {
        size_t count = MIN(MIN(step, rows - first), options->page_rows - page->rows);
        tarn_shredded in;
        tarn_arena_reset(&lane->scratch);
        TRY(tarn_shred(leaf, column, first, count, &lane->scratch, &in, err));

        size_t value_bytes = leaf->width ? in.values * leaf->width : tarn_strings_bytes(&in);
        size_t bytes = value_bytes + in.slots;
        if (bytes > options->page_bytes && count > 1) {
            step = MAX(count * options->page_bytes / bytes / 2, 1);
            continue;
        }
        TRY(stage_levels(chunk, &in, err));
        page->rows += count;
        if (in.values && tarn_leaf_holds_bytes(leaf))
            TRY(tarn_strings_stage(chunk, lane, &in, value_bytes, err));
        if (in.values && !tarn_leaf_holds_bytes(leaf)) TRY(tarn_numbers_stage(chunk, &in, err));
        page->slots += in.slots;
        page->bytes += bytes;
        first += count;
        if (page->rows >= options->page_rows || page->bytes >= options->page_bytes)
            TRY(finish_page(chunk, lane, false, err));
        if (bytes < options->page_bytes / 4) step = MIN(2 * step, TARN_BATCH_ROWS);
    }
    return TARN_OK;
}

tarn_status tarn_chunk_seal(tarn_chunk_encoder *chunk, tarn_write_lane *lane, tarn_error *err) {
    if (chunk->page.rows) TRY(finish_page(chunk, lane, true, err));
    if (chunk->encoded.facts.page_counts[TARN_ENCODING_RLE_DICTIONARY]) {
        bool holds_bytes = tarn_leaf_holds_bytes(chunk->leaf);
        lane->page.size = 0;
        TRY((holds_bytes ? tarn_strings_encode_dictionary : tarn_numbers_encode_dictionary)(chunk, lane,
                                                                                            err));
        page_description page = {TARN_PAGE_DICTIONARY, chunk->dictionary.count, TARN_ENCODING_PLAIN};
        TRY(frame_page(chunk, lane, &page, &chunk->encoded.dictionary_page, err));
    }
    if (chunk->leaf->bloom) TRY(tarn_chunk_write_bloom_filter(chunk, lane, err));
    return tarn_chunk_write_column_index(chunk, err);
}
