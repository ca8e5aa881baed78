#include "exec/window/pages.h"

tarn_status tarn_page_load(tarn_page_cursor *cursor, int64_t row, tarn_error *err) {
    tarn_arena_reset(&cursor->arena);
    cursor->first = row - row % TARN_PAGE_ROWS;
    return tarn_spool_read(cursor->pages->spool, 0, (size_t)row / TARN_PAGE_ROWS, &cursor->arena,
                           &cursor->batch, err);
}

void tarn_page_cursor_done(tarn_page_cursor *cursor) {
    tarn_arena_done(&cursor->arena);
    cursor->batch.rows = 0;
}

static tarn_status clear_bits(tarn_row_bits *bits, int64_t rows, tarn_budget *budget, tarn_error *err) {
    tarn_buffer_done(bits);
    return tarn_buffer_alloc_zeroed(budget, ((size_t)rows / 64 + 1) * sizeof(uint64_t), bits, err);
}

/* `flags` is a page of zeros and ones, zeroed past `count`. */
static void store_bits(tarn_row_bits *bits, int64_t first, const uint8_t *flags, size_t count) {
    for (size_t i = 0; i < count; i += 8) /* the product gathers each byte's low bit in the top byte */
        bits->data[((size_t)first + i) / 8] = (uint8_t)(tarn_load_u64(flags + i) * 0x0102040810204080 >> 56);
}

static void set_bit(tarn_row_bits *bits, int64_t row) {
    bits->data[row / 8] |= (uint8_t)(1 << row % 8);
}

static int64_t next_bit(const tarn_row_bits *bits, int64_t from) {
    const uint64_t *words = (const uint64_t *)bits->data;
    size_t at = (size_t)from / 64;
    uint64_t word = words[at] & UINT64_MAX << from % 64;
    while (!word) word = words[++at];
    return (int64_t)at * 64 + __builtin_ctzll(word);
}

#define MARK_UNEQUAL(T, differ) \
    for (size_t i = 1; i < rows; i++) { \
        const T *a = (const T *)v->data + i - 1, *b = a + 1; \
        changes[i] |= (uint8_t)((differ) && !(nulls && nulls[i])); \
    }

static void mark_changes(const tarn_vector *v, size_t rows, uint8_t *restrict changes) {
    const uint8_t *nulls = v->nulls;
    for (size_t i = 1; nulls && i < rows; i++) changes[i] |= nulls[i - 1] ^ nulls[i];
    switch (tarn_type_storage(v->type)) {
    case TARN_I32: MARK_UNEQUAL(int32_t, *a != *b) break;
    case TARN_I64: MARK_UNEQUAL(int64_t, *a != *b) break;
    case TARN_F64: MARK_UNEQUAL(double, tarn_double_compare(*a, *b)) break;
    case TARN_VIEWS: MARK_UNEQUAL(tarn_string, !tarn_string_equal(a, b)) break;
    default:
        for (size_t i = 1; i < rows; i++) changes[i] |= tarn_vector_compare(v, i - 1, v, i) != 0;
    }
}

tarn_status tarn_pages_mark(tarn_pages *pages, const uint32_t *columns, size_t partition_key_count,
                            size_t key_count, const tarn_env *env, tarn_error *err) {
    pages->rows = (int64_t)tarn_spool_partition_size(pages->spool, 0).rows;
    TRY(clear_bits(&pages->partition_starts, pages->rows, env->budget, err));
    TRY(clear_bits(&pages->peer_starts, pages->rows, env->budget, err));
    SCOPED(tarn_page_cursor_done) tarn_page_cursor page = {pages, .arena.budget = env->budget};
    SCOPED(tarn_page_cursor_done) tarn_page_cursor previous = page;
    for (int64_t first = 0; key_count && first < pages->rows; first += TARN_PAGE_ROWS) {
        TRY(tarn_check_cancel(env, err));
        tarn_page_cursor spare = previous;
        previous = page;
        page = spare;
        TRY(tarn_page_load(&page, first, err));
        uint8_t changes[TARN_PAGE_ROWS] = {0};
        for (size_t k = 0; k < key_count; k++) {
            const tarn_vector *v = &page.batch.columns[columns[k]];
            if (first)
                changes[0] |=
                    !!tarn_vector_compare(&previous.batch.columns[columns[k]], TARN_PAGE_ROWS - 1, v, 0);
            mark_changes(v, page.batch.rows, changes);
            if (k + 1 == partition_key_count)
                store_bits(&pages->partition_starts, first, changes, page.batch.rows);
        }
        store_bits(&pages->peer_starts, first, changes, page.batch.rows);
    }
    set_bit(&pages->partition_starts, pages->rows);
    set_bit(&pages->peer_starts, pages->rows);
    return TARN_OK;
}

/* Goes on from the last of `previous_count` rows. */
static void find_spans(const tarn_row_bits *bits, const tarn_page_places *places, size_t previous_count,
                       int64_t *starts, int64_t *ends) {
    int64_t start = previous_count ? starts[previous_count - 1] : 0,
            end = previous_count ? ends[previous_count - 1] : 0;
    int64_t row = places->first;
    for (size_t i = 0, count = places->count; i < count; i++, row++) {
        if (row == end) {
            start = row;
            end = next_bit(bits, row + 1);
        }
        starts[i] = start;
        ends[i] = end;
    }
}

void tarn_page_places_advance(tarn_page_places *places, const tarn_pages *pages) {
    size_t previous_count = places->count;
    places->first = previous_count ? places->first + TARN_PAGE_ROWS : 0;
    places->count = (size_t)MIN(pages->rows - places->first, TARN_PAGE_ROWS);
    find_spans(&pages->partition_starts, places, previous_count, places->partition_start,
               places->partition_end);
    find_spans(&pages->peer_starts, places, previous_count, places->peer_start, places->peer_end);
}

tarn_status tarn_valid_rows_init(tarn_valid_rows *valid, const tarn_pages *pages, uint32_t column,
                                 const tarn_env *env, tarn_error *err) {
    SCOPED(tarn_page_cursor_done) tarn_page_cursor page = {pages, .arena.budget = env->budget};
    tarn_valid_rows_done(valid);
    TRY(clear_bits(&valid->bits, pages->rows, env->budget, err));
    for (int64_t first = 0; first < pages->rows; first += TARN_PAGE_ROWS) {
        TRY(tarn_check_cancel(env, err));
        TRY(tarn_page_load(&page, first, err));
        const uint8_t *nulls = page.batch.columns[column].nulls;
        uint8_t flags[TARN_PAGE_ROWS] = {0};
        for (size_t i = 0; i < page.batch.rows; i++) flags[i] = !(nulls && nulls[i]);
        store_bits(&valid->bits, first, flags, page.batch.rows);
    }
    size_t word_count = valid->bits.size / sizeof(uint64_t);
    TRY(tarn_buffer_alloc_zeroed(env->budget, (word_count + 1) * sizeof(int64_t), &valid->counts, err));
    int64_t *counts = (int64_t *)valid->counts.data;
    for (size_t w = 0; w < word_count; w++)
        counts[w + 1] = counts[w] + __builtin_popcountll(((const uint64_t *)valid->bits.data)[w]);
    return TARN_OK;
}

void tarn_valid_rows_done(tarn_valid_rows *valid) {
    tarn_buffer_done(&valid->bits);
    tarn_buffer_done(&valid->counts);
    valid->last_word = 0;
}

int64_t tarn_valid_rows_before(const tarn_valid_rows *valid, int64_t row) {
    uint64_t earlier = ((const uint64_t *)valid->bits.data)[row / 64] & ~(UINT64_MAX << row % 64);
    return ((const int64_t *)valid->counts.data)[row / 64] + __builtin_popcountll(earlier);
}

int64_t tarn_valid_row_at(tarn_valid_rows *valid, int64_t rank) {
    const int64_t *counts = (const int64_t *)valid->counts.data;
    while (counts[valid->last_word + 1] <= rank) valid->last_word++;
    uint64_t word = ((const uint64_t *)valid->bits.data)[valid->last_word];
    for (int64_t skipped = counts[valid->last_word]; skipped < rank; skipped++) word &= word - 1;
    return (int64_t)valid->last_word * 64 + __builtin_ctzll(word);
}
