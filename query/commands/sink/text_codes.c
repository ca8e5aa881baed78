#include "commands/sink/text_codes.h"

#include "exec/spill/chunk.h"

#define LARGEST_DICTIONARY_BYTES ((size_t)8 << 20)
#define BYTES_PER_ENTRY 64 /* besides its text */
/* Codes are given up if, among so many rows, fewer than one in so many repeats another. */
#define SAMPLE_ROWS 4096
#define REPEATS_ONE_IN 32

static bool is_key(tarn_ordering ordering, size_t column) {
    for (size_t k = 0; k < ordering.count; k++)
        if (ordering.items[k].column == column) return true;
    return false;
}

tarn_status tarn_text_codes_init(tarn_text_codes *codes, tarn_budget *budget, const tarn_type *const *types,
                                 size_t count, tarn_ordering ordering, size_t thread_bytes, tarn_error *err) {
    *codes = (tarn_text_codes){{.budget = budget}, count, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < count; i++) PUSH(codes->types, &codes->arena, err, types[i]);
    for (uint32_t i = 0; i < count; i++) {
        if (tarn_type_storage(types[i]) != TARN_VIEWS || is_key(ordering, i)) continue;
        tarn_coded_column column = {i};
        tarn_write_dictionary_init(&column.dictionary, budget);
        PUSH(codes->columns, &codes->arena, err, column);
        PUSH(codes->types, &codes->arena, err, tarn_type_of(TARN_INT));
    }
    codes->most_bytes = MIN(thread_bytes / MAX(codes->columns.count, 1), LARGEST_DICTIONARY_BYTES);
    return TARN_OK;
}

void tarn_text_codes_done(tarn_text_codes *codes) {
    for (size_t i = 0; i < codes->columns.count; i++)
        tarn_write_dictionary_done(&codes->columns.items[i].dictionary);
    tarn_arena_done(&codes->arena);
}

tarn_status tarn_text_coder_init(tarn_text_coder *coder, tarn_text_codes *shared, tarn_error *err) {
    tarn_budget *budget = shared->arena.budget;
    *coder = (tarn_text_coder){shared, {.budget = budget}, {.budget = budget}};
    NEW(coder->columns, shared->columns.count, &coder->arena, err);
    for (; coder->count < shared->columns.count; coder->count++) {
        tarn_write_dictionary_init(&coder->columns[coder->count].dictionary, budget);
        coder->columns[coder->count].shared_codes.budget = budget;
    }
    return TARN_OK;
}

static void give_up(tarn_column_coder *own) {
    tarn_write_dictionary_done(&own->dictionary);
    tarn_buffer_done(&own->shared_codes);
    own->has_given_up = true;
}

void tarn_text_coder_done(tarn_text_coder *coder) {
    for (; coder->count; coder->count--) give_up(&coder->columns[coder->count - 1]);
    tarn_arena_done(&coder->scratch);
    tarn_arena_done(&coder->arena);
}

static tarn_status share_new_entries(tarn_text_coder *coder, size_t index, bool has_nulls, tarn_error *err) {
    tarn_column_coder *own = &coder->columns[index];
    tarn_coded_column *shared = &coder->shared->columns.items[index];
    size_t known = own->shared_codes.size / sizeof(uint32_t), count = own->dictionary.count;
    if (known == count && !has_nulls) return TARN_OK;
    TRY(tarn_buffer_reserve(&own->shared_codes, count * sizeof(uint32_t), err));
    own->shared_codes.size = count * sizeof(uint32_t);
    pthread_mutex_lock(&coder->shared->lock);
    shared->has_nulls |= has_nulls;
    tarn_status status = tarn_write_dictionary_strings(
        &shared->dictionary, (const tarn_string *)own->dictionary.entries.data + known, count - known,
        (uint32_t *)own->shared_codes.data + known, err);
    pthread_mutex_unlock(&coder->shared->lock);
    return status;
}

static bool pays(const tarn_column_coder *own, size_t most_bytes) {
    const tarn_write_dictionary *dictionary = &own->dictionary;
    return dictionary->text_bytes + dictionary->count * BYTES_PER_ENTRY <= most_bytes &&
           (own->rows < SAMPLE_ROWS || own->rows - dictionary->count >= own->rows / REPEATS_ONE_IN);
}

/* Makes one of the two vectors absent. */
static tarn_status encode_column(tarn_text_coder *coder, size_t index, size_t rows, tarn_vector *text,
                                 tarn_vector *out, tarn_error *err) {
    tarn_column_coder *own = &coder->columns[index];
    *out = tarn_absent_vector();
    if (own->has_given_up) return TARN_OK;
    uint32_t *codes;
    const uint32_t *entries = text->shape == TARN_DICTIONARY ? text->codes : NULL;
    if (text->shape == TARN_CONSTANT) NEW(entries, rows, &coder->scratch, err);
    NEW_RAW(codes, rows, &coder->scratch, err);
    TRY(tarn_write_dictionary_vector(&own->dictionary, text, entries, 0, rows, codes, err));
    own->rows += rows;
    if (!pays(own, coder->shared->most_bytes)) {
        give_up(own);
        return TARN_OK;
    }

    TRY(share_new_entries(coder, index, text->nulls != NULL, err));
    const uint32_t *shared_codes = (const uint32_t *)own->shared_codes.data;
    for (size_t i = 0; i < rows; i++) codes[i] = shared_codes[codes[i]] + 1;
    for (size_t i = 0; text->nulls && i < rows; i++) codes[i] *= !text->nulls[entries ? entries[i] : i];
    *out = (tarn_vector){tarn_type_of(TARN_INT), TARN_FLAT, (uint32_t)rows, codes};
    *text = tarn_absent_vector();
    return TARN_OK;
}

tarn_status tarn_text_coder_encode(tarn_text_coder *coder, const tarn_batch *in, tarn_batch *out,
                                   tarn_error *err) {
    const tarn_text_codes *shared = coder->shared;
    tarn_arena_reset(&coder->scratch);
    *out = (tarn_batch){in->rows, shared->types.count};
    NEW_RAW(out->columns, out->column_count, &coder->scratch, err);
    memcpy(out->columns, in->columns, shared->plain_count * sizeof *out->columns);
    for (size_t i = 0; i < coder->count; i++)
        TRY(encode_column(coder, i, in->rows, &out->columns[shared->columns.items[i].column],
                          &out->columns[shared->plain_count + i], err));
    return TARN_OK;
}

tarn_status tarn_text_codes_finish(tarn_text_codes *codes, tarn_error *err) {
    for (size_t i = 0; i < codes->columns.count; i++) {
        tarn_coded_column *column = &codes->columns.items[i];
        size_t count = column->dictionary.count;
        tarn_string *strings;
        NEW(strings, count + 1, &codes->arena, err);
        if (count) memcpy(strings + 1, column->dictionary.entries.data, count * sizeof *strings);
        column->entries =
            (tarn_vector){codes->types.items[column->column], TARN_DICTIONARY, (uint32_t)count + 1, strings,
                          .dictionary_id = tarn_new_dictionary_id()};
        if (!column->has_nulls) continue;
        TRY(tarn_vector_allow_nulls(&codes->arena, &column->entries, err));
        column->entries.nulls[0] = 1;
    }
    return TARN_OK;
}

/* The sorter gives nulls, with zeroes for values, for rows in which a column was absent. */
static tarn_status fill_in_text(const tarn_vector *entries, const uint32_t *codes, size_t rows,
                                tarn_arena *scratch, tarn_vector *text, tarn_error *err) {
    tarn_vector mixed;
    TRY(tarn_vector_alloc(scratch, text->type, rows, &mixed, err));
    TRY(tarn_vector_allow_nulls(scratch, &mixed, err));
    const tarn_string *coded = entries->data, *plain = text->data;
    for (size_t i = 0; i < rows; i++) {
        ((tarn_string *)mixed.data)[i] = codes[i] ? coded[codes[i]] : plain[i];
        mixed.nulls[i] = !codes[i] && tarn_vector_is_null(text, i);
    }
    *text = mixed;
    return TARN_OK;
}

tarn_status tarn_text_codes_decode(const tarn_text_codes *codes, tarn_batch *rows, tarn_arena *scratch,
                                   tarn_error *err) {
    for (size_t i = 0; i < codes->columns.count; i++) {
        const tarn_coded_column *column = &codes->columns.items[i];
        const tarn_vector *coded = &rows->columns[codes->plain_count + i];
        tarn_vector *text = &rows->columns[column->column];
        if (tarn_vector_is_absent(text)) {
            *text = column->entries;
            text->codes = coded->data;
        } else if (!tarn_vector_is_absent(coded)) {
            TRY(fill_in_text(&column->entries, coded->data, rows->rows, scratch, text, err));
        }
    }
    rows->column_count = codes->plain_count;
    return TARN_OK;
}
