#include "parquet/read/pages.h"

#include "parquet/seal.h"
#include "parquet/snappy.h"

#define USUAL_HEADER_BYTES 256
#define FULL_DICTIONARY_BYTES 1000000
#define MAX_HEADER_BYTES ((size_t)64 << 20) /* statistics in it may hold whole values */

void tarn_pages_init(tarn_page_stream *pages, tarn_page_source *source, tarn_budget *budget) {
    *pages = (tarn_page_stream){.source = source, .input.budget = budget, .locations.budget = budget};
}

void tarn_pages_done(tarn_page_stream *pages) {
    tarn_buffer_done(&pages->input);
    tarn_buffer_done(&pages->locations);
}

tarn_status tarn_pages_start(tarn_page_stream *pages, size_t row_group, size_t leaf, tarn_error *err) {
    TRY(tarn_parquet_chunk_of(pages->source->reader, row_group, leaf, &pages->chunk, err));
    pages->rows = pages->source->reader->metadata.row_groups[row_group].rows;
    pages->offset = pages->input_offset = pages->chunk.pages.offset;
    pages->data_pages = pages->input.size = pages->locations.size = 0;
    return TARN_OK;
}

/* Makes `input` start at the next page and hold `size` bytes; describes the read of those that it lacks. */
static tarn_status plan_read(tarn_page_stream *pages, size_t size, tarn_read *out, tarn_error *err) {
    tarn_buffer *input = &pages->input;
    size_t start = pages->offset - pages->input_offset,
           kept = tarn_pages_next_is_at_hand(pages) ? input->size - start : 0;
    if (kept && start) memmove(input->data, input->data + start, kept);
    pages->input_offset = pages->offset;
    input->size = kept;
    TRY(tarn_buffer_reserve(input, size, err));
    input->size = size;
    *out = (tarn_read){pages->offset + kept, size - kept, input->data + kept};
    pages->source->counters.bytes_read += out->size;
    return TARN_OK;
}

tarn_status tarn_pages_plan_read(tarn_page_stream *pages, tarn_read *out, tarn_error *err) {
    return plan_read(pages, MIN(pages->chunk.pages.size, pages->source->read_ahead), out, err);
}

static tarn_cursor bytes_at_hand(const tarn_page_stream *pages) {
    if (!tarn_pages_next_is_at_hand(pages)) return (tarn_cursor){0};
    size_t start = pages->offset - pages->input_offset;
    return (tarn_cursor){pages->input.data + start, pages->input.size - start};
}

/* Old writers gave chunks too small a size, so only the footer is a firm limit. */
static tarn_status fetch(tarn_page_stream *pages, size_t size, size_t read_ahead, tarn_error *err) {
    if (bytes_at_hand(pages).left >= size) return TARN_OK;
    if (size > pages->source->reader->data_end - pages->offset)
        return tarn_fail_corrupt(err, "the page runs past the file's data");
    uint64_t in_chunk =
        tarn_pages_ended(pages) ? 0 : pages->chunk.pages.offset + pages->chunk.pages.size - pages->offset;
    size_t generous = MIN(MAX(size + USUAL_HEADER_BYTES, read_ahead), in_chunk);
    tarn_read read;
    TRY(plan_read(pages, MAX(size, generous), &read, err));
    return pages->source->file->read(pages->source->file, &read, 1, err);
}

/* Sizes and counts are never negative. */
static uint32_t parse_count(tarn_thrift_reader *r, tarn_thrift_type type) {
    int32_t count = tarn_thrift_i32(r, type);
    r->failed |= count < 0;
    return (uint32_t)count;
}

static void parse_page_details(tarn_thrift_reader *r, tarn_thrift_type type, tarn_page_type kind,
                               tarn_page_header *out) {
    bool is_v1 = kind == TARN_PAGE_DATA, is_v2 = kind == TARN_PAGE_DATA_V2;
    tarn_thrift_enter(r, type);
    for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f);) {
        if (f.id == 1)
            out->values = parse_count(r, f.type);
        else if (f.id == (is_v2 ? 4 : 2))
            out->encoding = tarn_thrift_i32(r, f.type);
        else if (is_v1 && f.id == 3)
            out->definition_encoding = tarn_thrift_i32(r, f.type);
        else if (is_v1 && f.id == 4)
            out->repetition_encoding = tarn_thrift_i32(r, f.type);
        else if (is_v2 && f.id == 5)
            out->definition_bytes = parse_count(r, f.type);
        else if (is_v2 && f.id == 6)
            out->repetition_bytes = parse_count(r, f.type);
        else if (is_v2 && f.id == 7)
            out->is_compressed = tarn_thrift_bool(r, f.type);
        else
            tarn_thrift_skip(r, f.type);
    }
}

static bool parse_header(tarn_cursor bytes, tarn_page_header *out) {
    if (!bytes.left) return false;
    tarn_thrift_reader r = {bytes.at, bytes.at + bytes.left};
    *out = (tarn_page_header){.is_compressed = true};
    tarn_page_type described = TARN_PAGE_INDEX;
    for (tarn_thrift_field f = {0}; tarn_thrift_next(&r, &f);) {
        switch (f.id) {
        case 1: out->type = tarn_thrift_i32(&r, f.type); break;
        case 2: out->plain_bytes = parse_count(&r, f.type); break;
        case 3: out->stored_bytes = parse_count(&r, f.type); break;
        case 4: out->crc = (uint32_t)tarn_thrift_i32(&r, f.type), out->has_crc = true; break;
        case 5: parse_page_details(&r, f.type, described = TARN_PAGE_DATA, out); break;
        case 7: parse_page_details(&r, f.type, described = TARN_PAGE_DICTIONARY, out); break;
        case 8: parse_page_details(&r, f.type, described = TARN_PAGE_DATA_V2, out); break;
        default: tarn_thrift_skip(&r, f.type);
        }
    }
    out->header_bytes = (uint32_t)(r.at - bytes.at);
    return !r.failed && out->type == described;
}

tarn_status tarn_pages_peek(tarn_page_stream *pages, tarn_page_header *out, tarn_error *err) {
    uint64_t data_end = pages->source->reader->data_end;
    if (pages->offset >= data_end) return tarn_fail_corrupt(err, "the page lies past the file's data");
    size_t most = MIN(data_end - pages->offset, MAX_HEADER_BYTES);
    while (!parse_header(bytes_at_hand(pages), out)) {
        size_t have = bytes_at_hand(pages).left;
        if (have >= most) return tarn_fail_corrupt(err, "the page's header is damaged");
        TRY(fetch(pages, MIN(have + MAX(have, USUAL_HEADER_BYTES), most), pages->source->read_ahead, err));
    }
    if (pages->source->reader->metadata.is_sealed)
        TRY_IN(tarn_seal_check(bytes_at_hand(pages).at, out->header_bytes, 0, err), err, "the header");
    return TARN_OK;
}

static void move_past(tarn_page_stream *pages, const tarn_page_header *header) {
    pages->offset += (uint64_t)header->header_bytes + header->stored_bytes;
    pages->data_pages += tarn_page_holds_data(header);
}

void tarn_pages_skip(tarn_page_stream *pages, const tarn_page_header *header) {
    pages->source->counters.pages_skipped += tarn_page_holds_data(header);
    move_past(pages, header);
}

/* No codec makes more of a byte than this, so a larger claim is refused before memory is taken for it. */
static bool is_plausible_size(tarn_codec codec, size_t stored, size_t plain) {
    if (codec == TARN_CODEC_BROTLI) return true;
    return plain <= stored * (codec == TARN_CODEC_SNAPPY ? 32 : codec == TARN_CODEC_ZSTD ? 65536 : 2048);
}

static tarn_status decompress(tarn_page_stream *pages, size_t size, tarn_buffer *plain, tarn_cursor *body,
                              tarn_error *err) {
    tarn_codec codec = pages->chunk.codec;
    if (!is_plausible_size(codec, body->left, size))
        return tarn_fail_corrupt(err, "%zu compressed bytes cannot hold %zu", body->left, size);
    const uint8_t *bytes =
        codec == TARN_CODEC_SNAPPY ? tarn_snappy_stored_bytes(body->at, body->left, size) : NULL;
    if (!bytes) {
        TRY(tarn_buffer_reserve(plain, size, err));
        if (size)
            TRY(tarn_decompress(&pages->source->codecs, codec, body->at, body->left, plain->data, size, err));
        bytes = plain->data;
    }
    *body = (tarn_cursor){bytes, size};
    return TARN_OK;
}

tarn_status tarn_pages_load(tarn_page_stream *pages, const tarn_page_header *header, tarn_buffer *plain,
                            tarn_cursor *levels, tarn_cursor *body, tarn_error *err) {
    TRY(fetch(pages, (size_t)header->header_bytes + header->stored_bytes, pages->source->read_ahead, err));
    const uint8_t *stored = bytes_at_hand(pages).at + header->header_bytes;
    if (header->has_crc && tarn_crc32(0, stored, header->stored_bytes) != header->crc)
        return tarn_fail_corrupt(err, "the checksum does not match");
    size_t level_bytes = (size_t)header->definition_bytes + header->repetition_bytes;
    if (level_bytes > header->stored_bytes || level_bytes > header->plain_bytes)
        return tarn_fail_corrupt(err, "the levels are larger than the page");
    *levels = (tarn_cursor){stored, level_bytes};
    *body = (tarn_cursor){stored + level_bytes, header->stored_bytes - level_bytes};
    if (pages->chunk.codec != TARN_CODEC_NONE && header->is_compressed && body->left)
        TRY(decompress(pages, header->plain_bytes - level_bytes, plain, body, err));
    pages->source->counters.pages_read += tarn_page_holds_data(header);
    move_past(pages, header);
    return TARN_OK;
}

static tarn_status parse_locations(tarn_page_stream *pages, tarn_thrift_reader *r, tarn_thrift_type type,
                                   tarn_error *err) {
    tarn_thrift_type element;
    tarn_page_location last = {0};
    for (size_t i = 0, count = tarn_thrift_list(r, type, &element); i < count; i++) {
        tarn_page_location page = {0};
        tarn_thrift_enter(r, element);
        for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f);) {
            if (f.id == 1)
                page.offset = (uint64_t)tarn_thrift_i64(r, f.type);
            else if (f.id == 2)
                page.size = parse_count(r, f.type);
            else if (f.id == 3)
                page.first_row = (uint64_t)tarn_thrift_i64(r, f.type);
            else
                tarn_thrift_skip(r, f.type);
        }
        bool follows = i ? page.offset > last.offset && page.first_row >= last.first_row : !page.first_row;
        if (r->failed || !follows || page.first_row > pages->rows ||
            page.offset - pages->chunk.pages.offset >= pages->chunk.pages.size)
            return tarn_fail_corrupt(err, "the place of page %zu is damaged", i);
        TRY(tarn_buffer_append(&pages->locations, &page, sizeof page, err));
        last = page;
    }
    return TARN_OK;
}

static tarn_status load_locations(tarn_page_stream *pages, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer index = {.budget = pages->input.budget};
    TRY(tarn_parquet_read_index(pages->source->reader, pages->source->file, pages->chunk.offset_index, &index,
                                err));
    tarn_thrift_reader r = {index.data, index.data + index.size};
    for (tarn_thrift_field f = {0}; tarn_thrift_next(&r, &f);) {
        if (f.id == 1 && !pages->locations.size)
            TRY(parse_locations(pages, &r, f.type, err));
        else
            tarn_thrift_skip(&r, f.type);
    }
    return tarn_thrift_check(&r, err);
}

tarn_status tarn_pages_locations(tarn_page_stream *pages, const tarn_page_location **out, size_t *count,
                                 tarn_error *err) {
    if (!pages->locations.size && pages->chunk.offset_index.size)
        TRY_IN(load_locations(pages, err), err, "the offset index");
    *out = (const tarn_page_location *)pages->locations.data;
    *count = pages->locations.size / sizeof **out;
    return TARN_OK;
}

tarn_status tarn_pages_jump(tarn_page_stream *pages, uint64_t row, uint64_t *first_row, bool *jumped,
                            tarn_error *err) {
    const tarn_page_location *locations;
    size_t count, target = pages->data_pages;
    TRY(tarn_pages_locations(pages, &locations, &count, err));
    while (target + 1 < count && locations[target + 1].first_row <= row) target++;
    *jumped = target > pages->data_pages;
    if (!*jumped) return TARN_OK;
    pages->source->counters.pages_skipped += target - pages->data_pages;
    pages->data_pages = target;
    pages->offset = locations[target].offset;
    *first_row = locations[target].first_row;
    return fetch(pages, locations[target].size, 0, err); /* the pages after it may be skipped too */
}

tarn_status tarn_parquet_chunk_distinct(const tarn_parquet_reader *reader, tarn_file *file, size_t row_group,
                                        size_t leaf, uint64_t *out, tarn_error *err) {
    tarn_page_source source = {.reader = reader, .file = file};
    SCOPED(tarn_pages_done) tarn_page_stream pages;
    tarn_pages_init(&pages, &source, reader->arena.budget);
    TRY(tarn_pages_start(&pages, row_group, leaf, err));
    *out = (uint64_t)MAX(pages.chunk.statistics.distinct_count, 0);
    if (*out || tarn_pages_ended(&pages)) return TARN_OK;
    tarn_page_header header;
    TRY(tarn_pages_peek(&pages, &header, err));
    if (header.type != TARN_PAGE_DICTIONARY) return TARN_OK;
    /* Writers give up a dictionary when it has grown large, which is a sign of few repeats. */
    bool was_given_up = !pages.chunk.only_dictionary && header.plain_bytes >= FULL_DICTIONARY_BYTES;
    *out = was_given_up ? pages.chunk.values : header.values;
    return TARN_OK;
}
