#include "commands/inspect_file.h"

#include "commands/command.h"
#include "core/value_text.h"
#include "parquet/reader.h"

#define CHUNK_COLUMNS \
    "row_group INT, rows BIGINT, `column` STRING, type STRING, stored_as STRING, codec STRING, encodings " \
    "STRING, " \
    "bytes BIGINT, uncompressed_bytes BIGINT, nulls BIGINT, min STRING, max STRING, page_index BOOLEAN, " \
    "bloom_filter BOOLEAN"

enum {
    ROW_GROUP,
    ROWS,
    COLUMN,
    TYPE,
    STORED_AS,
    CODEC,
    ENCODINGS,
    BYTES,
    UNCOMPRESSED_BYTES,
    NULLS,
    MIN_VALUE,
    MAX_VALUE,
    PAGE_INDEX,
    BLOOM_FILTER,
    CHUNK_COLUMN_COUNT
};

static tarn_status open_parquet(tarn_query *q, const char *path, tarn_file **file,
                                tarn_parquet_reader **reader) {
    TRY(q->env.store->ops->open(q->env.store, path, file, q->err));
    return tarn_parquet_open(*file, q->env.budget, reader, q->err);
}

static tarn_status keep_text(tarn_arena *arena, tarn_buffer *text, tarn_value *out, tarn_error *err) {
    *out = (tarn_value){.text = tarn_string_of(text->data, text->size)};
    text->size = 0;
    TRY_ALLOC(tarn_string_keep(&out->text, arena), err);
    return TARN_OK;
}

/* Other writers cut long text in the middle of a character. */
static tarn_status describe_bound(const tarn_type *type, const tarn_value *bound, tarn_arena *arena,
                                  tarn_buffer *text, tarn_value *out, tarn_error *err) {
    TRY(tarn_value_write(type, bound, TARN_TEXT_EXCHANGE, NULL, text, err));
    if (text->size) text->size = tarn_utf8_valid_prefix(text->data, text->size);
    return keep_text(arena, text, out, err);
}

static tarn_status describe_chunk(const tarn_parquet_reader *reader, size_t group, size_t leaf,
                                  tarn_arena *arena, tarn_value *row, tarn_error *err) {
    const tarn_parquet_metadata *metadata = tarn_parquet_metadata_of(reader);
    tarn_parquet_chunk chunk;
    tarn_bounds bounds = {0};
    TRY(tarn_parquet_chunk_of(reader, group, leaf, &chunk, err));
    TRY(tarn_parquet_bounds(reader, group, leaf, &bounds, err));
    row[ROW_GROUP] = tarn_integer_value((int64_t)group);
    row[ROWS] = tarn_integer_value((int64_t)metadata->row_groups[group].rows);
    row[CODEC] = tarn_text_value(tarn_codec_name(chunk.codec));
    row[BYTES] = tarn_integer_value((int64_t)chunk.pages.size);
    row[UNCOMPRESSED_BYTES] = tarn_integer_value((int64_t)chunk.uncompressed_bytes);
    if (chunk.statistics.null_count >= 0) row[NULLS] = tarn_integer_value(chunk.statistics.null_count);
    row[PAGE_INDEX] = tarn_integer_value(chunk.column_index.size > 0);
    row[BLOOM_FILTER] = tarn_integer_value(chunk.bloom_filter.offset > 0);

    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = arena->budget};
    for (unsigned encoding = 0; encoding < 32; encoding++)
        if (chunk.encodings >> encoding & 1)
            TRY(tarn_buffer_printf(&text, err, "%s%s", text.size ? " " : "", tarn_encoding_name(encoding)));
    TRY(keep_text(arena, &text, &row[ENCODINGS], err));
    const tarn_type *type = metadata->leaves[leaf].type;
    if (bounds.has_min) TRY(describe_bound(type, &bounds.min, arena, &text, &row[MIN_VALUE], err));
    if (bounds.has_max) TRY(describe_bound(type, &bounds.max, arena, &text, &row[MAX_VALUE], err));
    return TARN_OK;
}

tarn_status tarn_inspect_file(tarn_query *q, const char *path) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = NULL;
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = q->env.budget};
    TRY(open_parquet(q, path, &file, &reader));
    const tarn_parquet_metadata *metadata = tarn_parquet_metadata_of(reader);
    tarn_report *report;
    TRY(tarn_report_new(q, CHUNK_COLUMNS, &report));
    for (size_t group = 0; group < MAX(metadata->row_group_count, 1); group++) {
        for (size_t leaf = 0; leaf < metadata->leaf_count; leaf++) {
            tarn_type_label type = tarn_type_name(metadata->leaves[leaf].type);
            tarn_value row[CHUNK_COLUMN_COUNT];
            for (size_t i = 0; i < COUNT_OF(row); i++) row[i] = (tarn_value){.is_null = true};
            row[COLUMN] = tarn_text_value(metadata->leaves[leaf].path);
            row[TYPE] = tarn_text_value(type.text);
            row[STORED_AS] = tarn_text_value(tarn_physical_type_name(metadata->leaves[leaf].physical));
            tarn_arena_reset(&scratch);
            if (metadata->row_group_count) TRY(describe_chunk(reader, group, leaf, &scratch, row, q->err));
            TRY(tarn_report_add(report, row));
        }
    }
    return tarn_report_give(report);
}

tarn_status tarn_verify_file(tarn_query *q, const char *path) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = NULL;
    TRY(open_parquet(q, path, &file, &reader));
    TRY(tarn_parquet_verify(&q->env, file, q->err));
    const tarn_parquet_metadata *metadata = tarn_parquet_metadata_of(reader);
    tarn_report *report;
    TRY(tarn_report_new(
        q, "file STRING, status STRING, rows BIGINT, row_groups INT, bytes BIGINT, checksums STRING",
        &report));
    TRY(TARN_REPORT_ROW(
        report, tarn_text_value(path), tarn_text_value("ok"), tarn_integer_value((int64_t)metadata->rows),
        tarn_integer_value((int64_t)metadata->row_group_count), tarn_integer_value((int64_t)file->size),
        tarn_text_value(metadata->is_sealed ? "pages and metadata" : "pages that have one")));
    return tarn_report_give(report);
}
