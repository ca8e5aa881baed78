/* Lays a file out: each row group's chunks and then its Bloom filters, all the indexes, the footer. */
#include "parquet/seal.h"
#include "parquet/write/footer.h"
#include "parquet/write/statistics.h"

#define GATHERED_BYTES ((size_t)256 << 10)
/* In smaller files the sketches would be a noticeable part of the footer. */
#define FEWEST_SKETCHED_ROWS 10000

static tarn_status flush_pending(tarn_parquet_writer *writer, tarn_error *err) {
    size_t size = writer->pending.size;
    writer->pending.size = 0;
    return size ? writer->output->write(writer->output, writer->pending.data, size, err) : TARN_OK;
}

static tarn_status put(tarn_parquet_writer *writer, const void *bytes, size_t size, tarn_error *err) {
    writer->position += size;
    if (writer->pending.size + size > GATHERED_BYTES) TRY(flush_pending(writer, err));
    if (size > GATHERED_BYTES / 2) {
        TRY(flush_pending(writer, err));
        return writer->output->write(writer->output, bytes, size, err);
    }
    return tarn_buffer_append(&writer->pending, bytes, size, err);
}

static tarn_status put_buffer(tarn_parquet_writer *writer, const tarn_buffer *buffer, tarn_error *err) {
    return put(writer, buffer->data, buffer->size, err);
}

tarn_status tarn_parquet_writer_new(const tarn_parquet_layout *layout, tarn_output *output,
                                    tarn_parquet_writer **out, tarn_error *err) {
    tarn_budget *budget = layout->env.budget;
    SCOPED(tarn_parquet_writer_freep) tarn_parquet_writer *writer = tarn_object_alloc(budget, sizeof *writer);
    TRY_ALLOC(writer, err);
    *writer = (tarn_parquet_writer){.layout = layout, .output = output, .arena.budget = budget};
    writer->pending.budget = writer->column_indexes.budget = writer->offset_indexes.budget = budget;
    NEW(writer->sketches, layout->leaves.count, &writer->arena, err);
    TRY(put(writer, TARN_PARQUET_MAGIC, strlen(TARN_PARQUET_MAGIC), err));
    *out = TAKE(writer);
    return TARN_OK;
}

void tarn_parquet_writer_free(tarn_parquet_writer *writer) {
    if (!writer) return;
    tarn_parquet_group_free(writer->open_group);
    tarn_arena_done(&writer->arena);
    tarn_buffer_done(&writer->pending);
    tarn_buffer_done(&writer->column_indexes);
    tarn_buffer_done(&writer->offset_indexes);
    tarn_object_free(writer);
}

static tarn_status keep_offset_index(tarn_parquet_writer *writer, const tarn_encoded_chunk *chunk,
                                     tarn_chunk_record *record, tarn_error *err) {
    size_t start = writer->offset_indexes.size;
    tarn_thrift_writer w = {.out = &writer->offset_indexes, .err = err};
    tarn_thrift_begin_struct(&w, TARN_THRIFT_BARE);
    tarn_thrift_write_list(&w, 1, TARN_THRIFT_STRUCT, chunk->pages.count);
    for (size_t i = 0; i < chunk->pages.count; i++) {
        const tarn_page_record *page = &chunk->pages.items[i];
        tarn_thrift_begin_struct(&w, TARN_THRIFT_BARE);
        tarn_thrift_write_i64(&w, 1, (int64_t)(record->data_offset + page->offset));
        tarn_thrift_write_i32(&w, 2, (int32_t)page->size);
        tarn_thrift_write_i64(&w, 3, (int64_t)page->first_row);
        tarn_thrift_end_struct(&w);
    }
    tarn_thrift_end_struct(&w);
    tarn_seal(&w, start, 0);
    record->offset_index = (tarn_placed){start, writer->offset_indexes.size - start};
    return w.status;
}

tarn_status tarn_writer_place_chunk(tarn_parquet_writer *writer, size_t leaf, const tarn_encoded_chunk *chunk,
                                    tarn_chunk_record *record, tarn_error *err) {
    *record = (tarn_chunk_record){
        .facts = chunk->facts,
        .pages = {writer->position, chunk->dictionary_page.size + chunk->data_pages.size},
        .data_offset = writer->position + chunk->dictionary_page.size,
        .column_index = {writer->column_indexes.size, chunk->column_index.size},
    };
    TRY(tarn_bounds_keep(&record->facts.bounds, writer->layout->leaves.items[leaf].type, &writer->arena,
                         err));
    TRY(put_buffer(writer, &chunk->dictionary_page, err));
    TRY(put_buffer(writer, &chunk->data_pages, err));
    if (writer->sketches) tarn_sketch_merge(&writer->sketches[leaf], &chunk->sketch);
    TRY(tarn_buffer_append(&writer->column_indexes, chunk->column_index.data, chunk->column_index.size, err));
    return keep_offset_index(writer, chunk, record, err);
}

tarn_status tarn_writer_place_bloom_filter(tarn_parquet_writer *writer, const tarn_buffer *filter,
                                           tarn_chunk_record *record, tarn_error *err) {
    record->bloom_filter = (tarn_placed){writer->position, filter->size};
    return put_buffer(writer, filter, err);
}

static tarn_status record_group(tarn_parquet_writer *writer, uint64_t rows, tarn_chunk_record **out,
                                tarn_error *err) {
    TRY(tarn_check_cancel(&writer->layout->env, err));
    NEW(*out, writer->layout->leaves.count, &writer->arena, err);
    PUSH(writer->groups, &writer->arena, err, (tarn_group_record){rows, *out});
    writer->rows += rows;
    return TARN_OK;
}

static tarn_status place_group(tarn_parquet_writer *writer, tarn_parquet_group *group, tarn_error *err) {
    if (!group || !group->rows) return TARN_OK;
    TRY(tarn_parquet_group_seal(group, err));
    size_t leaves = writer->layout->leaves.count;
    tarn_chunk_record *records;
    TRY(record_group(writer, group->rows, &records, err));
    for (size_t i = 0; i < leaves; i++)
        TRY(tarn_writer_place_chunk(writer, i, &group->chunks[i].encoded, &records[i], err));
    for (size_t i = 0; i < leaves; i++)
        TRY(tarn_writer_place_bloom_filter(writer, &group->chunks[i].encoded.bloom_filter, &records[i], err));
    tarn_parquet_group_reset(group);
    return TARN_OK;
}

tarn_status tarn_writer_begin_group(tarn_parquet_writer *writer, uint64_t rows, tarn_chunk_record **out,
                                    tarn_error *err) {
    TRY(place_group(writer, writer->open_group, err));
    return record_group(writer, rows, out, err);
}

tarn_status tarn_parquet_writer_add_group(tarn_parquet_writer *writer, tarn_parquet_group *group,
                                          tarn_error *err) {
    assert(group->layout == writer->layout);
    TRY(place_group(writer, writer->open_group, err));
    TRY(place_group(writer, group, err));
    /* Thousands of files may be waiting for their next group. */
    TRY(flush_pending(writer, err));
    tarn_buffer_done(&writer->pending);
    return TARN_OK;
}

tarn_status tarn_parquet_writer_write(tarn_parquet_writer *writer, const tarn_batch *batch, tarn_error *err) {
    if (!writer->open_group) TRY(tarn_parquet_group_new(writer->layout, true, &writer->open_group, err));
    tarn_parquet_group *group = writer->open_group;
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = writer->arena.budget};
    for (size_t first = 0; first < batch->rows;) {
        size_t room = tarn_parquet_group_room(group);
        if (!room) {
            TRY(place_group(writer, group, err));
            continue;
        }
        tarn_batch slice = *batch;
        size_t count = MIN(room, batch->rows - first);
        tarn_arena_reset(&scratch);
        if (count < batch->rows) TRY(tarn_batch_slice(&scratch, batch, first, count, &slice, err));
        TRY(tarn_parquet_group_append(group, &slice, err));
        first += count;
    }
    return TARN_OK;
}

tarn_status tarn_parquet_writer_add_metadata(tarn_parquet_writer *writer, const char *key, const char *value,
                                             tarn_error *err) {
    tarn_footer_property property;
    TRY_ALLOC(property.key = tarn_arena_strdup(&writer->arena, key), err);
    TRY_ALLOC(property.value = tarn_arena_strdup(&writer->arena, value), err);
    /* Sketches that a caller carries over from another file would describe other rows. */
    if (strcmp(key, TARN_SKETCH_KEY) != 0) PUSH(writer->properties, &writer->arena, err, property);
    return TARN_OK;
}

static tarn_status add_sketches(tarn_parquet_writer *writer, tarn_error *err) {
    if (!writer->sketches || writer->rows < FEWEST_SKETCHED_ROWS) return TARN_OK;
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = writer->arena.budget};
    for (size_t i = 0; i < writer->layout->leaves.count; i++)
        TRY(tarn_sketch_write(&writer->sketches[i], &text, err));
    const char *value;
    TRY_ALLOC(value = tarn_arena_text(&writer->arena, (const char *)text.data, text.size), err);
    PUSH(writer->properties, &writer->arena, err, (tarn_footer_property){TARN_SKETCH_KEY, value});
    return TARN_OK;
}

static tarn_status summarize(tarn_parquet_writer *writer, tarn_parquet_summary *out, tarn_error *err) {
    tarn_parquet_leaf_summary *leaves;
    NEW(leaves, writer->layout->leaves.count, &writer->arena, err);
    *out = (tarn_parquet_summary){.rows = writer->rows, .leaves = leaves};
    for (size_t i = 0; i < writer->layout->leaves.count; i++) {
        const tarn_leaf_layout *leaf = &writer->layout->leaves.items[i];
        if (leaf->max_repetition) continue;
        uint32_t *path;
        NEW(path, leaf->step_count, &writer->arena, err);
        for (size_t depth = 0; depth < leaf->step_count; depth++) path[depth] = leaf->steps[depth].field;
        tarn_parquet_leaf_summary *summary = &leaves[out->leaf_count++];
        *summary =
            (tarn_parquet_leaf_summary){path, leaf->step_count, leaf->type, tarn_bounds_of_no_rows(),
                                        writer->sketches ? tarn_sketch_estimate(&writer->sketches[i]) : 0};
        for (size_t group = 0; group < writer->groups.count; group++)
            tarn_bounds_merge(&summary->bounds, &writer->groups.items[group].chunks[i].facts.bounds,
                              leaf->type);
    }
    return TARN_OK;
}

tarn_status tarn_parquet_writer_finish(tarn_parquet_writer *writer, tarn_parquet_summary *summary,
                                       tarn_error *err) {
    TRY(place_group(writer, writer->open_group, err));
    tarn_parquet_group_freep(&writer->open_group);
    TRY(add_sketches(writer, err));
    SCOPED(tarn_buffer_done) tarn_buffer footer = {.budget = writer->arena.budget};
    TRY(tarn_write_footer(writer, writer->position, &footer, err));
    if (footer.size > INT32_MAX)
        return tarn_fail(err, TARN_INVALID, "EXCEED_LIMIT_LENGTH", "the footer of %s would pass 2 GB",
                         writer->output->path);
    if (summary) TRY(summarize(writer, summary, err));

    TRY(put_buffer(writer, &writer->column_indexes, err));
    TRY(put_buffer(writer, &writer->offset_indexes, err));
    TRY(put_buffer(writer, &footer, err));
    TRY(put(writer, &(uint32_t){(uint32_t)footer.size}, sizeof(uint32_t), err));
    TRY(put(writer, TARN_PARQUET_MAGIC, strlen(TARN_PARQUET_MAGIC), err));
    if (summary) {
        summary->bytes = writer->position;
        summary->footer_hash = tarn_seal_hash(footer.data, footer.size);
    }
    return flush_pending(writer, err);
}
