#include "parquet/read/prune.h"

#include "parquet/read/bloom_probe.h"

/* Beyond these, the test costs about as much as the scan that it might save. */
#define MAX_DICTIONARY_BYTES 32768
#define MAX_BLOOM_PROBES 256

typedef struct {
    const tarn_parquet_projection *projection;
    tarn_leaf_reader *leaves;
    uint64_t rows;
    tarn_arena *arena;
    tarn_bounds **page_bounds; /* for each leaf, once loaded */
    tarn_status status;
    tarn_error *err;
} pruner;

static tarn_leaf_reader *leaf_of(const pruner *p, const tarn_predicate *test) {
    const tarn_projected_node *node = tarn_projected_test_node(p->projection, test);
    return node && node->stored ? &p->leaves[node->first_leaf] : NULL;
}

static bool asks_for_values(const tarn_predicate *test) {
    return test->kind == TARN_PREDICATE_IN ||
           (test->kind == TARN_PREDICATE_COMPARE && test->comparison == TARN_EQ);
}

static tarn_status check_bloom_filter(pruner *p, const tarn_leaf_reader *leaf, const tarn_predicate *test,
                                      bool *may_match) {
    size_t count = test->kind == TARN_PREDICATE_IN ? test->count : 1;
    if (!asks_for_values(test) || count > MAX_BLOOM_PROBES || !tarn_bloom_can_probe(leaf)) return TARN_OK;
    SCOPED(tarn_buffer_done) tarn_buffer bits = {.budget = p->arena->budget};
    TRY_IN(tarn_bloom_load(leaf, &bits, p->err), p->err, "the Bloom filter");
    *may_match = !bits.size;
    for (size_t i = 0; i < count && !*may_match; i++)
        *may_match = tarn_bloom_probe(leaf, &bits, &test->values[i]);
    return TARN_OK;
}

static tarn_status check_dictionary(pruner *p, tarn_leaf_reader *leaf, const tarn_predicate *test,
                                    bool *may_match) {
    const tarn_parquet_chunk *chunk = &leaf->pages.chunk;
    bool is_worth_it = asks_for_values(test) || test->kind == TARN_PREDICATE_STARTS_WITH;
    if (!is_worth_it || !chunk->only_dictionary ||
        chunk->data_offset - chunk->pages.offset > MAX_DICTIONARY_BYTES)
        return TARN_OK;
    TRY(tarn_leaf_begin(leaf, p->err));
    if (!leaf->dictionary.is_loaded) return TARN_OK;
    tarn_vector entries = {
        .type = test->type, .entries = leaf->dictionary.count, .data = leaf->dictionary.entries};
    *may_match = false;
    for (size_t i = 0; i < entries.entries && !*may_match; i++) {
        tarn_value value = tarn_vector_get(&entries, i);
        *may_match = tarn_value_matches(&value, test);
    }
    return TARN_OK;
}

static bool bounds_may_match(const tarn_leaf_reader *leaf, const tarn_predicate *test) {
    tarn_bounds bounds =
        tarn_parquet_chunk_bounds(leaf->context->source.reader, leaf->stored, test->type, &leaf->pages.chunk);
    return bounds.rows != leaf->pages.rows || tarn_bounds_may_match(&bounds, test);
}

static bool chunk_may_match(void *context, const tarn_predicate *test) {
    pruner *p = context;
    tarn_leaf_reader *leaf = leaf_of(p, test);
    if (!leaf || p->status) return true;
    bool may_match = bounds_may_match(leaf, test);
    if (may_match) p->status = check_bloom_filter(p, leaf, test, &may_match);
    if (may_match && !p->status) p->status = check_dictionary(p, leaf, test, &may_match);
    return tarn_leaf_error_place(leaf, p->status, p->err) || may_match;
}

typedef struct {
    tarn_parquet_statistics statistics;
    bool is_all_null;
} page_summary;

static void parse_column_index(tarn_thrift_reader *r, page_summary *pages, size_t count) {
    enum { NULL_PAGES = 1, MINIMA, MAXIMA, NULL_COUNTS = 5, NAN_COUNTS = 8 };
    for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f);) {
        if (f.id < NULL_PAGES || (f.id > MAXIMA && f.id != NULL_COUNTS && f.id != NAN_COUNTS)) {
            tarn_thrift_skip(r, f.type);
            continue;
        }
        tarn_thrift_type element;
        size_t length = tarn_thrift_list(r, f.type, &element);
        r->failed |= length != count;
        for (page_summary *page = pages; page < pages + count && !r->failed; page++) {
            if (f.id == NULL_PAGES)
                page->is_all_null = tarn_thrift_i32(r, TARN_THRIFT_BYTE) == TARN_THRIFT_TRUE;
            else if (f.id == MINIMA)
                page->statistics.min = tarn_thrift_binary(r, element);
            else if (f.id == MAXIMA)
                page->statistics.max = tarn_thrift_binary(r, element);
            else if (f.id == NULL_COUNTS)
                page->statistics.null_count = tarn_thrift_i64(r, element);
            else
                page->statistics.nan_count = tarn_thrift_i64(r, element);
        }
    }
}

static uint64_t page_end(const tarn_page_location *locations, size_t count, size_t page, uint64_t rows) {
    return page + 1 < count ? locations[page + 1].first_row : rows;
}

static tarn_status load_page_bounds(const tarn_leaf_reader *leaf, const tarn_page_location *locations,
                                    size_t count, tarn_arena *arena, tarn_bounds **out, tarn_error *err) {
    const tarn_page_source *source = &leaf->context->source;
    SCOPED(tarn_buffer_done) tarn_buffer index = {.budget = arena->budget};
    TRY(tarn_parquet_read_index(source->reader, source->file, leaf->pages.chunk.column_index, &index, err));
    const uint8_t *kept = tarn_arena_copy(arena, index.data, index.size, 1); /* long bounds point into it */
    TRY_ALLOC(kept, err);
    page_summary *pages;
    NEW(pages, count, arena, err);
    for (size_t i = 0; i < count; i++) pages[i].statistics.null_count = pages[i].statistics.nan_count = -1;
    tarn_thrift_reader r = {kept, kept + index.size};
    parse_column_index(&r, pages, count);
    TRY(tarn_thrift_check(&r, err));

    NEW_RAW(*out, count, arena, err);
    for (size_t i = 0; i < count; i++) {
        uint64_t rows = page_end(locations, count, i, leaf->pages.rows) - locations[i].first_row;
        int64_t null_count = pages[i].statistics.null_count;
        tarn_bounds bounds = {0};
        /* Some writers mark a page that has no statistics as all null, and give it a count that says
         * otherwise. */
        if (!pages[i].is_all_null)
            bounds = tarn_parquet_decode_statistics(source->reader, leaf->stored,
                                                    leaf->projected->conversion.type, &pages[i].statistics);
        else if (leaf->stored->max_definition && null_count == (int64_t)rows)
            bounds = (tarn_bounds){.has_null_count = true, .null_count = rows};
        bounds.has_rows = true;
        bounds.rows = rows;
        (*out)[i] = bounds;
    }
    return TARN_OK;
}

static tarn_status add_range(pruner *p, tarn_row_ranges *ranges, uint64_t first, uint64_t end) {
    if (first >= end) return TARN_OK;
    tarn_row_range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
    if (last && last->end >= first)
        last->end = MAX(last->end, end);
    else
        PUSH(*ranges, p->arena, p->err, (tarn_row_range){first, end});
    return TARN_OK;
}

static tarn_status match_pages(pruner *p, tarn_leaf_reader *leaf, const tarn_predicate *test,
                               tarn_row_ranges *out) {
    const tarn_page_location *locations;
    size_t count = 0;
    if (leaf->pages.chunk.column_index.size)
        TRY(tarn_pages_locations(&leaf->pages, &locations, &count, p->err));
    if (count < 2) return add_range(p, out, 0, bounds_may_match(leaf, test) ? p->rows : 0);
    tarn_bounds **bounds = &p->page_bounds[leaf - p->leaves];
    if (!*bounds)
        TRY_IN(load_page_bounds(leaf, locations, count, p->arena, bounds, p->err), p->err,
               "the column index");
    for (size_t i = 0; i < count; i++)
        if (tarn_bounds_may_match(&(*bounds)[i], test))
            TRY(add_range(p, out, locations[i].first_row, page_end(locations, count, i, p->rows)));
    return TARN_OK;
}

static tarn_status combine(pruner *p, bool intersect, tarn_row_ranges a, tarn_row_ranges b,
                           tarn_row_ranges *out) {
    *out = (tarn_row_ranges){0};
    for (size_t i = 0, j = 0; intersect ? i < a.count && j < b.count : i < a.count || j < b.count;) {
        tarn_row_range next;
        if (intersect) {
            next = (tarn_row_range){MAX(a.items[i].first, b.items[j].first),
                                    MIN(a.items[i].end, b.items[j].end)};
            if (a.items[i].end < b.items[j].end)
                i++;
            else
                j++;
        } else {
            next = j == b.count || (i < a.count && a.items[i].first < b.items[j].first) ? a.items[i++]
                                                                                        : b.items[j++];
        }
        TRY(add_range(p, out, next.first, next.end));
    }
    return TARN_OK;
}

static tarn_status match_ranges(pruner *p, const tarn_predicate *predicate, tarn_row_ranges *out) {
    *out = (tarn_row_ranges){0};
    bool is_and = predicate->kind == TARN_PREDICATE_AND;
    if (!is_and && predicate->kind != TARN_PREDICATE_OR) {
        tarn_leaf_reader *leaf = leaf_of(p, predicate);
        return leaf ? tarn_leaf_error_place(leaf, match_pages(p, leaf, predicate, out), p->err)
                    : add_range(p, out, 0, p->rows);
    }
    if (is_and) TRY(add_range(p, out, 0, p->rows));
    for (size_t i = 0; i < predicate->count; i++) {
        bool is_all = out->count == 1 && out->items[0].end - out->items[0].first == p->rows;
        if (is_and ? !out->count : is_all) break;
        tarn_row_ranges child;
        TRY(match_ranges(p, &predicate->children[i], &child));
        TRY(combine(p, is_and, *out, child, out));
    }
    return TARN_OK;
}

tarn_status tarn_prune_row_group(const tarn_parquet_projection *projection, tarn_leaf_reader *leaves,
                                 uint64_t rows, const tarn_predicate *predicate, tarn_arena *arena,
                                 tarn_row_ranges *out, tarn_error *err) {
    pruner p = {.projection = projection, .leaves = leaves, .rows = rows, .arena = arena, .err = err};
    *out = (tarn_row_ranges){0};
    if (!predicate) return add_range(&p, out, 0, rows);
    bool may_match = tarn_predicate_may_match(predicate, chunk_may_match, &p);
    if (p.status || !may_match) return p.status;
    NEW(p.page_bounds, projection->leaves.count, arena, err);
    return match_ranges(&p, predicate, out);
}

static tarn_status verify_indexes(tarn_leaf_reader *leaf, tarn_arena *arena, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer bits = {.budget = arena->budget};
    TRY_IN(tarn_bloom_load(leaf, &bits, err), err, "the Bloom filter");
    const tarn_page_location *locations;
    size_t count;
    tarn_bounds *bounds;
    TRY(tarn_pages_locations(&leaf->pages, &locations, &count, err));
    if (count && leaf->pages.chunk.column_index.size)
        TRY_IN(load_page_bounds(leaf, locations, count, arena, &bounds, err), err, "the column index");
    return TARN_OK;
}

tarn_status tarn_verify_indexes(tarn_leaf_reader *leaf, tarn_arena *arena, tarn_error *err) {
    return tarn_leaf_error_place(leaf, verify_indexes(leaf, arena, err), err);
}
