/* The FileMetaData of parquet.thrift; the numbers are its field ids. */
#include "parquet/write/footer.h"

#include "parquet/seal.h"
#include "parquet/write/statistics.h"

typedef struct {
    tarn_thrift_writer thrift;
    const tarn_parquet_writer *writer;
    uint64_t column_indexes_offset, offset_indexes_offset;
} footer;

static void write_path(tarn_thrift_writer *w, const tarn_leaf_layout *leaf) {
    tarn_thrift_write_list(w, 3, TARN_THRIFT_BINARY, leaf->step_count + leaf->max_repetition);
    for (const tarn_leaf_step *step = leaf->steps; step < leaf->steps + leaf->step_count; step++) {
        tarn_thrift_write_text(w, TARN_THRIFT_BARE, step->name);
        if (step->repeats) tarn_thrift_write_text(w, TARN_THRIFT_BARE, step->repeated_name);
    }
}

static void write_page_count(tarn_thrift_writer *w, tarn_page_type type, int32_t encoding, uint32_t count) {
    tarn_thrift_begin_struct(w, TARN_THRIFT_BARE);
    tarn_thrift_write_i32(w, 1, type);
    tarn_thrift_write_i32(w, 2, encoding);
    tarn_thrift_write_i32(w, 3, (int32_t)count);
    tarn_thrift_end_struct(w);
}

static void write_encoding_stats(tarn_thrift_writer *w, const tarn_chunk_facts *facts,
                                 tarn_page_type data_page) {
    bool has_dictionary = facts->page_counts[TARN_ENCODING_RLE_DICTIONARY];
    size_t kinds = 0;
    for (int32_t encoding = 0; encoding < TARN_ENCODING_COUNT; encoding++)
        kinds += facts->page_counts[encoding] > 0;
    if (!kinds) return;
    tarn_thrift_write_list(w, 13, TARN_THRIFT_STRUCT, kinds + has_dictionary);
    if (has_dictionary) write_page_count(w, TARN_PAGE_DICTIONARY, TARN_ENCODING_PLAIN, 1);
    for (int32_t encoding = 0; encoding < TARN_ENCODING_COUNT; encoding++)
        if (facts->page_counts[encoding])
            write_page_count(w, data_page, encoding, facts->page_counts[encoding]);
}

/* An offset, and a length in the field after it. */
static void write_extent(tarn_thrift_writer *w, int32_t id, uint64_t base, tarn_placed placed) {
    if (!placed.size) return;
    tarn_thrift_write_i64(w, id, (int64_t)(base + placed.offset));
    tarn_thrift_write_i32(w, id + 1, (int32_t)placed.size);
}

static void write_chunk(footer *f, const tarn_leaf_layout *leaf, const tarn_chunk_record *chunk) {
    tarn_thrift_writer *w = &f->thrift;
    const tarn_chunk_facts *facts = &chunk->facts;
    tarn_thrift_begin_struct(w, TARN_THRIFT_BARE);
    tarn_thrift_write_i64(w, 2, 0);
    tarn_thrift_begin_struct(w, 3);
    tarn_thrift_write_i32(w, 1, leaf->physical);
    tarn_thrift_write_list(w, 2, TARN_THRIFT_I32, (size_t)__builtin_popcount(facts->encodings));
    for (int32_t encoding = 0; encoding < 32; encoding++)
        if (facts->encodings >> encoding & 1) tarn_thrift_write_i32(w, TARN_THRIFT_BARE, encoding);
    write_path(w, leaf);
    tarn_thrift_write_i32(w, 4, facts->codec);
    tarn_thrift_write_i64(w, 5, (int64_t)facts->bounds.rows);
    tarn_thrift_write_i64(w, 6, (int64_t)facts->uncompressed_bytes);
    tarn_thrift_write_i64(w, 7, (int64_t)chunk->pages.size);
    tarn_thrift_write_i64(w, 9, (int64_t)chunk->data_offset);
    if (chunk->data_offset > chunk->pages.offset) tarn_thrift_write_i64(w, 11, (int64_t)chunk->pages.offset);
    tarn_write_statistics(w, 12, leaf, &facts->bounds);
    write_encoding_stats(w, facts, f->writer->layout->options.pages_v2 ? TARN_PAGE_DATA_V2 : TARN_PAGE_DATA);
    write_extent(w, 14, 0, chunk->bloom_filter);
    tarn_thrift_end_struct(w);
    write_extent(w, 4, f->offset_indexes_offset, chunk->offset_index);
    write_extent(w, 6, f->column_indexes_offset, chunk->column_index);
    tarn_thrift_end_struct(w);
}

static void write_group(footer *f, const tarn_group_record *group) {
    tarn_thrift_writer *w = &f->thrift;
    const tarn_parquet_layout *layout = f->writer->layout;
    uint64_t uncompressed_bytes = 0, stored_bytes = 0;
    tarn_thrift_begin_struct(w, TARN_THRIFT_BARE);
    tarn_thrift_write_list(w, 1, TARN_THRIFT_STRUCT, layout->leaves.count);
    for (size_t i = 0; i < layout->leaves.count; i++) {
        write_chunk(f, &layout->leaves.items[i], &group->chunks[i]);
        uncompressed_bytes += group->chunks[i].facts.uncompressed_bytes;
        stored_bytes += group->chunks[i].pages.size;
    }
    tarn_thrift_write_i64(w, 2, (int64_t)uncompressed_bytes);
    tarn_thrift_write_i64(w, 3, (int64_t)group->rows);
    if (layout->sorting_columns.size)
        tarn_thrift_write_encoded(w, 4, TARN_THRIFT_LIST, layout->sorting_columns.data,
                                  layout->sorting_columns.size);
    tarn_thrift_write_i64(w, 5, (int64_t)group->chunks[0].pages.offset);
    tarn_thrift_write_i64(w, 6, (int64_t)stored_bytes);
    tarn_thrift_end_struct(w);
}

static void write_properties(tarn_thrift_writer *w, const tarn_parquet_writer *writer) {
    if (writer->properties.count) tarn_thrift_write_list(w, 5, TARN_THRIFT_STRUCT, writer->properties.count);
    for (size_t i = 0; i < writer->properties.count; i++) {
        tarn_thrift_begin_struct(w, TARN_THRIFT_BARE);
        tarn_thrift_write_text(w, 1, writer->properties.items[i].key);
        tarn_thrift_write_text(w, 2, writer->properties.items[i].value);
        tarn_thrift_end_struct(w);
    }
}

/* Each column's bounds follow its type's own order. */
static void write_column_orders(tarn_thrift_writer *w, size_t leaves) {
    tarn_thrift_write_list(w, 7, TARN_THRIFT_STRUCT, leaves);
    for (size_t i = 0; i < leaves; i++) tarn_thrift_write_choice(w, TARN_THRIFT_BARE, 1);
}

tarn_status tarn_write_footer(const tarn_parquet_writer *writer, uint64_t indexes_offset, tarn_buffer *out,
                              tarn_error *err) {
    const tarn_parquet_layout *layout = writer->layout;
    footer f = {
        {.out = out, .err = err}, writer, indexes_offset, indexes_offset + writer->column_indexes.size};
    tarn_thrift_writer *w = &f.thrift;
    size_t start = out->size;
    tarn_thrift_begin_struct(w, TARN_THRIFT_BARE);
    tarn_thrift_write_i32(w, 1, 1);
    tarn_thrift_write_list(w, 2, TARN_THRIFT_STRUCT, layout->element_count);
    TRY(w->status);
    TRY(tarn_buffer_append(out, layout->elements.data, layout->elements.size, err));
    tarn_thrift_write_i64(w, 3, (int64_t)writer->rows);
    tarn_thrift_write_list(w, 4, TARN_THRIFT_STRUCT, writer->groups.count);
    for (size_t i = 0; i < writer->groups.count; i++) write_group(&f, &writer->groups.items[i]);
    write_properties(w, writer);
    tarn_thrift_write_text(w, 6, TARN_CREATED_BY_PREFIX TARN_VERSION " (build release)");
    write_column_orders(w, layout->leaves.count);
    tarn_thrift_end_struct(w);
    tarn_seal(w, start, 0);
    return w->status;
}
