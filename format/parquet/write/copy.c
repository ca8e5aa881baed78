#include "parquet/write/copy.h"

#include "parquet/read/pages.h"
#include "parquet/write/footer.h"

/* Unlike tarn_type_equal, this minds all that a file's schema records. */
static bool is_stored_alike(const tarn_type *a, const tarn_type *b) {
    if (!tarn_type_is_nested(a) || a->id != b->id) return tarn_type_equal(a, b);
    if (a->field_count != b->field_count) return false;
    for (size_t i = 0; i < a->field_count; i++) {
        const tarn_field *x = &a->fields[i], *y = &b->fields[i];
        bool is_key = a->id == TARN_MAP && i == 0;
        if (a->id == TARN_STRUCT && strcmp(x->name, y->name) != 0) return false;
        if (x->has_id != y->has_id || (x->has_id && x->id != y->id)) return false;
        if ((x->not_null != y->not_null && !is_key) || !is_stored_alike(x->type, y->type)) return false;
    }
    return true;
}

bool tarn_parquet_can_copy(const tarn_parquet_layout *layout, const tarn_parquet_reader *source,
                           size_t row_group) {
    const tarn_parquet_metadata *metadata = tarn_parquet_metadata_of(source);
    if (!metadata->is_sealed || !is_stored_alike(layout->schema, metadata->schema)) return false;
    tarn_cursor order = metadata->row_groups[row_group].sorting_columns;
    const tarn_buffer *wanted = &layout->sorting_columns;
    if (wanted->size && (order.left != wanted->size || memcmp(order.at, wanted->data, order.left) != 0))
        return false;
    for (size_t leaf = 0; leaf < layout->leaves.count; leaf++) {
        tarn_parquet_chunk chunk;
        tarn_error ignored;
        if (tarn_parquet_chunk_of(source, row_group, leaf, &chunk, &ignored) || chunk.codec != layout->codec)
            return false;
        if (layout->leaves.items[leaf].bloom && !chunk.bloom_filter.size) return false;
    }
    return true;
}

typedef struct {
    tarn_page_source source;
    tarn_page_stream pages;
    tarn_encoded_chunk chunk;
    tarn_arena arena;
} copier;

static void copier_done(copier *c) {
    tarn_pages_done(&c->pages);
    tarn_buffer_done(&c->chunk.dictionary_page);
    tarn_buffer_done(&c->chunk.data_pages);
    tarn_buffer_done(&c->chunk.column_index);
    tarn_buffer_done(&c->chunk.bloom_filter);
    tarn_arena_done(&c->arena);
}

static tarn_status load(const copier *c, tarn_extent extent, tarn_buffer *into, tarn_error *err) {
    into->size = 0;
    return extent.size ? tarn_parquet_read_extent(c->source.reader, c->source.file, extent, into, err)
                       : TARN_OK;
}

static tarn_status load_chunk(copier *c, size_t row_group, size_t leaf, tarn_error *err) {
    tarn_encoded_chunk *chunk = &c->chunk;
    const tarn_parquet_chunk *stored = &c->pages.chunk;
    const tarn_page_location *locations;
    size_t page_count;
    TRY(tarn_pages_start(&c->pages, row_group, leaf, err));
    TRY(tarn_pages_locations(&c->pages, &locations, &page_count, err));
    chunk->pages.count = 0;
    for (const tarn_page_location *page = locations; page_count--; page++)
        PUSH(chunk->pages, &c->arena, err,
             (tarn_page_record){page->offset - stored->data_offset, page->first_row, page->size});

    tarn_chunk_facts *facts = &chunk->facts;
    *facts = (tarn_chunk_facts){stored->codec, stored->encodings,
                                .uncompressed_bytes = stored->uncompressed_bytes};
    if (stored->only_dictionary)
        facts->page_counts[TARN_ENCODING_RLE_DICTIONARY] = (uint32_t)chunk->pages.count;
    TRY(tarn_parquet_bounds(c->source.reader, row_group, leaf, &facts->bounds, err));
    facts->bounds.rows = stored->values;
    facts->bounds.null_count = (uint64_t)MAX(stored->statistics.null_count, 0);
    facts->bounds.nan_count = (uint64_t)MAX(stored->statistics.nan_count, 0);

    uint64_t dictionary_bytes = stored->data_offset - stored->pages.offset;
    TRY(load(c, (tarn_extent){stored->pages.offset, dictionary_bytes}, &chunk->dictionary_page, err));
    TRY(load(c, (tarn_extent){stored->data_offset, stored->pages.size - dictionary_bytes}, &chunk->data_pages,
             err));
    return load(c, stored->column_index, &chunk->column_index, err);
}

tarn_status tarn_parquet_writer_copy_group(tarn_parquet_writer *writer, tarn_file *file,
                                           const tarn_parquet_reader *source, size_t row_group,
                                           tarn_error *err) {
    tarn_budget *budget = writer->arena.budget;
    SCOPED(copier_done) copier c = {{source, file}, .arena.budget = budget};
    c.chunk.dictionary_page.budget = c.chunk.data_pages.budget = c.chunk.column_index.budget =
        c.chunk.bloom_filter.budget = budget;
    tarn_pages_init(&c.pages, &c.source, budget);
    const tarn_parquet_metadata *metadata = tarn_parquet_metadata_of(source);
    tarn_chunk_record *records;
    TRY(tarn_writer_begin_group(writer, metadata->row_groups[row_group].rows, &records, err));

    /* The source's sketches cover all of its rows, so they overstate those of a part. */
    const tarn_parquet_property *sketches = tarn_parquet_find_property(source, TARN_SKETCH_KEY);
    for (size_t leaf = 0; leaf < metadata->leaf_count; leaf++) {
        TRY_IN(load_chunk(&c, row_group, leaf, err), err, "column `%s` of %s", metadata->leaves[leaf].path,
               file->path);
        if (!sketches || !tarn_sketch_read(sketches->value, sketches->value_length, leaf, &c.chunk.sketch))
            writer->sketches = NULL;
        TRY(tarn_writer_place_chunk(writer, leaf, &c.chunk, &records[leaf], err));
    }
    for (size_t leaf = 0; leaf < metadata->leaf_count; leaf++) {
        tarn_parquet_chunk stored;
        TRY(tarn_parquet_chunk_of(source, row_group, leaf, &stored, err));
        TRY(load(&c, stored.bloom_filter, &c.chunk.bloom_filter, err));
        TRY(tarn_writer_place_bloom_filter(writer, &c.chunk.bloom_filter, &records[leaf], err));
    }
    return TARN_OK;
}
