#include "parquet/read/footer.h"

#include <stdlib.h>

#include "parquet/read/shapes.h"
#include "parquet/seal.h"

#define GROUPS_FOR_SHAPES 8
#define MAGIC_BYTES 4
#define TRAILER_BYTES 8        /* the footer's size, then the magic */
#define FIRST_READ_BYTES 16384 /* most footers come with the trailer */

static tarn_status refuse_encrypted(tarn_error *err) {
    return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                     "the file is encrypted, and Parquet encryption is not supported");
}

static tarn_status refuse_trailer(tarn_file *file, tarn_error *err) {
    uint8_t magic[MAGIC_BYTES] = {0};
    if (file->size >= MAGIC_BYTES) TRY(file->read(file, &(tarn_read){0, MAGIC_BYTES, magic}, 1, err));
    if (!memcmp(magic, TARN_PARQUET_MAGIC, MAGIC_BYTES))
        return tarn_fail_corrupt(err,
                                 "the Parquet file is truncated or still being written: it has no footer");
    return tarn_fail_corrupt(err, "not a Parquet file: %s",
                             file->size ? "it does not end with PAR1" : "it is empty");
}

static tarn_status read_footer(tarn_file *file, tarn_parquet_reader *reader, tarn_error *err) {
    if (file->size < MAGIC_BYTES + TRAILER_BYTES) return refuse_trailer(file, err);
    uint8_t tail[FIRST_READ_BYTES];
    size_t tail_size = MIN(file->size, sizeof tail);
    TRY(file->read(file, &(tarn_read){file->size - tail_size, tail_size, tail}, 1, err));
    const uint8_t *trailer = tail + tail_size - TRAILER_BYTES;
    if (!memcmp(trailer + 4, TARN_PARQUET_ENCRYPTED_MAGIC, MAGIC_BYTES)) return refuse_encrypted(err);
    if (memcmp(trailer + 4, TARN_PARQUET_MAGIC, MAGIC_BYTES) != 0) return refuse_trailer(file, err);

    size_t size = tarn_load_u32(trailer);
    if (size > file->size - MAGIC_BYTES - TRAILER_BYTES)
        return tarn_fail_corrupt(err, "the footer claims %zu bytes, more than the file has", size);
    if (size > TARN_PARQUET_MAX_FOOTER_BYTES)
        return tarn_fail(err, TARN_UNSUPPORTED, "LIMIT_EXCEEDED",
                         "the footer has %zu bytes; the limit is 1 GiB", size);
    reader->data_end = file->size - TRAILER_BYTES - size;
    TRY(tarn_buffer_alloc(reader->arena.budget, size, &reader->footer, err));
    size_t at_hand = MIN(size, tail_size - TRAILER_BYTES);
    memcpy(reader->footer.data + size - at_hand, trailer - at_hand, at_hand);
    if (at_hand == size) return TARN_OK;
    return file->read(file, &(tarn_read){reader->data_end, size - at_hand, reader->footer.data}, 1, err);
}

static size_t enter_struct_list(tarn_thrift_reader *r, tarn_thrift_type type) {
    tarn_thrift_type element;
    size_t count = tarn_thrift_list(r, type, &element);
    if (count) tarn_thrift_enter(r, element);
    return r->failed ? 0 : count;
}

/* Notes only where each chunk's metadata starts, and before those places their number. `shapes` may be
 * NULL. */
static tarn_status locate_chunks(tarn_thrift_reader *r, tarn_thrift_type type, tarn_parquet_reader *reader,
                                 tarn_chunk_shapes *shapes, uint32_t **out, tarn_error *err) {
    size_t count = enter_struct_list(r, type);
    uint32_t *starts;
    NEW_RAW(starts, count + 1, &reader->arena, err);
    *starts++ = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        starts[i] = (uint32_t)(r->at - reader->footer.data);
        if (shapes)
            TRY(tarn_skip_chunk(shapes, i, r, err));
        else
            tarn_thrift_skip(r, TARN_THRIFT_STRUCT);
    }
    *out = starts;
    return TARN_OK;
}

static tarn_status parse_row_groups(tarn_thrift_reader *r, tarn_thrift_type type, tarn_parquet_reader *reader,
                                    tarn_error *err) {
    size_t count = enter_struct_list(r, type);
    tarn_parquet_row_group *groups;
    NEW(groups, count, &reader->arena, err);
    NEW(reader->chunk_starts, count, &reader->arena, err);
    SCOPED(tarn_chunk_shapes_done) tarn_chunk_shapes shapes = {.arena.budget = reader->arena.budget};
    int64_t total = 0; /* the footer's own total is wrong in some files */
    for (size_t i = 0; i < count; i++) {
        int64_t rows = -1;
        for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f);) {
            const uint8_t *start = r->at;
            if (f.id == 1)
                TRY(locate_chunks(r, f.type, reader, count >= GROUPS_FOR_SHAPES ? &shapes : NULL,
                                  &reader->chunk_starts[i], err));
            else if (f.id == 2)
                groups[i].uncompressed_bytes = (uint64_t)tarn_thrift_i64(r, f.type);
            else if (f.id == 3)
                rows = tarn_thrift_i64(r, f.type);
            else
                tarn_thrift_skip(r, f.type);
            if (f.id == 4) groups[i].sorting_columns = (tarn_cursor){start, (size_t)(r->at - start)};
        }
        TRY(tarn_thrift_check(r, err));
        groups[i].first_row = (uint64_t)total;
        groups[i].rows = (uint64_t)rows;
        if (rows < 0 || __builtin_add_overflow(total, rows, &total) || !reader->chunk_starts[i])
            return tarn_fail_corrupt(err, "row group %zu is damaged", i);
    }
    reader->metadata.rows = (uint64_t)total;
    reader->metadata.row_groups = groups;
    reader->metadata.row_group_count = count;
    return TARN_OK;
}

static const char *parse_text(tarn_thrift_reader *r, tarn_thrift_type type, tarn_arena *arena,
                              size_t *length) {
    tarn_cursor text = tarn_thrift_binary(r, type);
    *length = text.left;
    return tarn_arena_text(arena, (const char *)text.at, text.left);
}

static tarn_status parse_properties(tarn_thrift_reader *r, tarn_thrift_type type, tarn_parquet_reader *reader,
                                    tarn_error *err) {
    size_t count = enter_struct_list(r, type), key_length;
    tarn_parquet_property *properties;
    NEW(properties, count, &reader->arena, err);
    for (tarn_parquet_property *p = properties; p < properties + count; p++) {
        p->key = p->value = "";
        for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f);) {
            if (f.id == 1)
                TRY_ALLOC(p->key = parse_text(r, f.type, &reader->arena, &key_length), err);
            else if (f.id == 2)
                TRY_ALLOC(p->value = parse_text(r, f.type, &reader->arena, &p->value_length), err);
            else
                tarn_thrift_skip(r, f.type);
        }
    }
    reader->metadata.properties = properties;
    reader->metadata.property_count = count;
    return TARN_OK;
}

static void parse_column_orders(tarn_thrift_reader *r, tarn_thrift_type type, tarn_parquet_schema *schema) {
    enum { TYPE_ORDER = 1, IEEE_754_TOTAL_ORDER };
    size_t count = enter_struct_list(r, type);
    for (size_t i = 0; i < count; i++)
        for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f); tarn_thrift_skip(r, f.type))
            if (count == schema->leaves.count)
                schema->leaves.items[i].has_order = f.id == TYPE_ORDER || f.id == IEEE_754_TOTAL_ORDER;
}

static tarn_status parse_footer(tarn_parquet_reader *reader, tarn_error *err) {
    tarn_parquet_metadata *metadata = &reader->metadata;
    tarn_thrift_reader r = {reader->footer.data, reader->footer.data + reader->footer.size};
    size_t length;
    metadata->created_by = "";
    metadata->is_sealed = tarn_seal_is_present(reader->footer.data, reader->footer.size);
    if (metadata->is_sealed) TRY(tarn_seal_check(reader->footer.data, reader->footer.size, 0, err));
    for (tarn_thrift_field f = {0}; tarn_thrift_next(&r, &f);) {
        switch (f.id) {
        case 2: TRY(tarn_parquet_parse_schema(&r, f.type, &reader->arena, &reader->schema, err)); break;
        case 4: TRY(parse_row_groups(&r, f.type, reader, err)); break;
        case 5: TRY(parse_properties(&r, f.type, reader, err)); break;
        case 6: TRY_ALLOC(metadata->created_by = parse_text(&r, f.type, &reader->arena, &length), err); break;
        case 7: parse_column_orders(&r, f.type, &reader->schema); break;
        default: tarn_thrift_skip(&r, f.type);
        }
    }
    TRY(tarn_thrift_check(&r, err));
    if (!metadata->is_sealed &&
        !strncmp(metadata->created_by, TARN_CREATED_BY_PREFIX, strlen(TARN_CREATED_BY_PREFIX)))
        return tarn_fail_corrupt(err, "the checksum that Tarn wrote is missing");
    if (!reader->schema.root.type || !metadata->row_groups)
        return tarn_fail_corrupt(err, "the schema or the row groups are missing");
    metadata->schema = reader->schema.root.type;
    metadata->leaves = reader->schema.leaves.items;
    metadata->leaf_count = reader->schema.leaves.count;
    for (size_t i = 0; i < metadata->row_group_count; i++)
        if (reader->chunk_starts[i][-1] != metadata->leaf_count)
            return tarn_fail_corrupt(err, "row group %zu does not have the schema's %zu columns", i,
                                     metadata->leaf_count);
    return TARN_OK;
}

/* Follows Spark's DataSourceUtils. */
static tarn_status detect_calendar(tarn_parquet_reader *reader, tarn_error *err) {
    const tarn_parquet_property *version = tarn_parquet_find_property(reader, "org.apache.spark.version");
    if (!version) return TARN_OK;
    char *after;
    long major = strtol(version->value, &after, 10), minor = *after == '.' ? strtol(after + 1, NULL, 10) : 0;
    tarn_legacy_calendar *calendar = &reader->calendar;
    calendar->dates = major < 3 || tarn_parquet_find_property(reader, "org.apache.spark.legacyDateTime");
    calendar->int96 = major < 3 || (major == 3 && minor < 1) ||
                      tarn_parquet_find_property(reader, "org.apache.spark.legacyINT96");
    const tarn_parquet_property *zone = tarn_parquet_find_property(reader, "org.apache.spark.timeZone");
    if (!zone || !(calendar->dates || calendar->int96)) return TARN_OK;
    tarn_status status =
        tarn_time_zone_load(&reader->arena, zone->value, zone->value_length, &calendar->zone, err);
    if (status == TARN_NO_MEMORY) return status;
    if (status) calendar->unknown_zone = zone->value; /* it matters only if an old timestamp is read */
    return TARN_OK;
}

tarn_status tarn_parquet_open(tarn_file *file, tarn_budget *budget, tarn_parquet_reader **out,
                              tarn_error *err) {
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = tarn_object_alloc(budget, sizeof *reader);
    TRY_ALLOC(reader, err);
    reader->arena.budget = budget;
    TRY_ALLOC(reader->path = tarn_arena_strdup(&reader->arena, file->path), err);
    TRY_IN(read_footer(file, reader, err), err, "%s", file->path);
    TRY_IN(parse_footer(reader, err), err, "the footer of %s", file->path);
    TRY(detect_calendar(reader, err));
    *out = TAKE(reader);
    return TARN_OK;
}

void tarn_parquet_free(tarn_parquet_reader *reader) {
    if (!reader) return;
    tarn_buffer_done(&reader->footer);
    tarn_arena_done(&reader->arena);
    tarn_object_free(reader);
}

const tarn_parquet_metadata *tarn_parquet_metadata_of(const tarn_parquet_reader *reader) {
    return &reader->metadata;
}

const tarn_parquet_property *tarn_parquet_find_property(const tarn_parquet_reader *reader, const char *key) {
    for (size_t i = 0; i < reader->metadata.property_count; i++)
        if (!strcmp(reader->metadata.properties[i].key, key)) return &reader->metadata.properties[i];
    return NULL;
}

tarn_status tarn_parquet_read_extent(const tarn_parquet_reader *reader, tarn_file *file, tarn_extent extent,
                                     tarn_buffer *into, tarn_error *err) {
    if (extent.offset > reader->data_end || extent.size > reader->data_end - extent.offset)
        return tarn_fail_corrupt(err, "%" PRIu64 " bytes at offset %" PRIu64 " lie outside the file's data",
                                 extent.size, extent.offset);
    into->size = 0;
    TRY(tarn_buffer_reserve(into, extent.size, err));
    into->size = extent.size;
    return file->read(file, &(tarn_read){extent.offset, extent.size, into->data}, 1, err);
}

tarn_status tarn_parquet_read_index(const tarn_parquet_reader *reader, tarn_file *file, tarn_extent extent,
                                    tarn_buffer *into, tarn_error *err) {
    TRY(tarn_parquet_read_extent(reader, file, extent, into, err));
    return reader->metadata.is_sealed ? tarn_seal_check(into->data, into->size, 0, err) : TARN_OK;
}
