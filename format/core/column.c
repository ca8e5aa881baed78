#include "core/column.h"

#include "core/gather.h"

/* Indexes are worked out on the stack, this many at a time. */
#define STRIDE 512

tarn_status tarn_column_init(tarn_column *column, const tarn_type *type, tarn_budget *budget,
                             tarn_error *err) {
    *column =
        (tarn_column){.type = type, .data.budget = budget, .nulls.budget = budget, .text.budget = budget};
    if (!tarn_type_is_nested(type)) return TARN_OK;
    TRY_ALLOC(column->children = tarn_object_alloc(budget, type->field_count * sizeof(tarn_column)), err);
    TRY_ALLOC(column->child_vectors = tarn_object_alloc(budget, type->field_count * sizeof(tarn_vector)),
              err);
    for (uint32_t c = 0; c < type->field_count; c++)
        TRY(tarn_column_init(&column->children[c], type->fields[c].type, budget, err));
    return TARN_OK;
}

static uint32_t child_count(const tarn_column *column) {
    return column->children ? column->type->field_count : 0;
}

void tarn_column_clear(tarn_column *column) {
    column->rows = column->data.size = column->nulls.size = 0;
    tarn_arena_reset(&column->text);
    for (uint32_t c = 0; c < child_count(column); c++) tarn_column_clear(&column->children[c]);
}

void tarn_column_done(tarn_column *column) {
    for (uint32_t c = 0; c < child_count(column); c++) tarn_column_done(&column->children[c]);
    tarn_object_free(column->children);
    tarn_object_free(column->child_vectors);
    tarn_buffer_done(&column->data);
    tarn_buffer_done(&column->nulls);
    tarn_arena_done(&column->text);
    *column = (tarn_column){0};
}

/* Adds `count` rows, none null, and gives a flat vector of them, without children, for the caller to fill. */
static tarn_status extend(tarn_column *column, size_t count, bool with_nulls, tarn_vector *added,
                          tarn_error *err) {
    size_t rows = column->rows + count, width = tarn_type_width(column->type);
    if (rows > UINT32_MAX)
        return tarn_fail(err, TARN_INVALID, "COLLECTION_SIZE_LIMIT_EXCEEDED",
                         "a column in memory holds over %u values", UINT32_MAX);
    TRY(tarn_buffer_reserve(&column->data, rows * width, err));
    *added = (tarn_vector){
        .type = column->type, .entries = (uint32_t)count, .data = column->data.data + column->data.size};
    if (with_nulls || column->nulls.size) {
        TRY(tarn_buffer_reserve(&column->nulls, rows, err));
        memset(column->nulls.data + column->nulls.size, 0, rows - column->nulls.size);
        column->nulls.size = rows;
        added->nulls = column->nulls.data + column->rows;
    }
    column->data.size = rows * width;
    column->rows = rows;
    return TARN_OK;
}

static tarn_status append_entries(tarn_column *column, const tarn_vector *v, const uint32_t *entries,
                                  size_t first, size_t count, tarn_error *err);

/* The ranges in `added` still point into `v`. Neighbouring ones are copied as one run. */
static tarn_status append_elements(tarn_column *column, const tarn_vector *v, const tarn_vector *added,
                                   tarn_error *err) {
    tarn_range *ranges = added->data;
    for (uint32_t i = 0; i < added->entries;) {
        size_t first = ranges[i].offset, length = 0, base = column->children[0].rows;
        for (; i < added->entries; i++) {
            if (added->nulls && added->nulls[i]) ranges[i].length = 0;
            if (ranges[i].length && ranges[i].offset != first + length) break;
            ranges[i].offset = (uint32_t)(base + length);
            length += ranges[i].length;
        }
        for (uint32_t c = 0; c < child_count(column); c++)
            TRY(append_entries(&column->children[c], &v->children[c], NULL, first, length, err));
    }
    return TARN_OK;
}

static tarn_status keep_text(tarn_column *column, tarn_string *strings, size_t count, tarn_error *err) {
    for (tarn_string *s = strings; s < strings + count; s++) {
        if (s->length <= TARN_INLINE_BYTES) continue;
        uint8_t *copy;
        TRY_ALLOC(copy = tarn_arena_bytes(&column->text, s->length), err);
        tarn_string_copy_padded(copy, s);
        s->pointer = (const char *)copy;
    }
    return TARN_OK;
}

/* Appends the listed entries of `v`, or with NULL for `entries` those from `first` on. */
static tarn_status append_entries(tarn_column *column, const tarn_vector *v, const uint32_t *entries,
                                  size_t first, size_t count, tarn_error *err) {
    if (!count) return TARN_OK;
    tarn_vector added;
    size_t width = tarn_type_width(column->type);
    TRY(extend(column, count, v->nulls && (entries || memchr(v->nulls + first, 1, count)), &added, err));
    if (entries) {
        tarn_gather_items(added.data, v->data, width, entries, count);
        if (v->nulls) tarn_gather_items(added.nulls, v->nulls, 1, entries, count);
    } else {
        if (width) memcpy(added.data, (const uint8_t *)v->data + first * width, count * width);
        if (v->nulls && added.nulls) memcpy(added.nulls, v->nulls + first, count);
    }
    tarn_storage storage = tarn_type_storage(column->type);
    if (storage == TARN_RANGES) return append_elements(column, v, &added, err);
    if (storage == TARN_VIEWS) TRY(keep_text(column, added.data, count, err));
    for (uint32_t c = 0; c < child_count(column); c++)
        TRY(append_entries(&column->children[c], &v->children[c], entries, first, count, err));
    return TARN_OK;
}

tarn_status tarn_column_append(tarn_column *column, const tarn_vector *v, const uint32_t *picks, size_t count,
                               tarn_error *err) {
    if (v->shape == TARN_FLAT) return append_entries(column, v, picks, 0, count, err);
    if (v->shape == TARN_DICTIONARY && !picks) return append_entries(column, v, v->codes, 0, count, err);
    for (size_t at = 0; at < count; at += STRIDE) {
        uint32_t entries[STRIDE];
        size_t part = MIN(count - at, STRIDE);
        if (v->shape == TARN_CONSTANT)
            memset(entries, 0, part * sizeof *entries);
        else
            tarn_gather_items(entries, v->codes, sizeof *entries, picks + at, part);
        TRY(append_entries(column, v, entries, 0, part, err));
    }
    return TARN_OK;
}

tarn_status tarn_column_append_row(tarn_column *column, const tarn_vector *v, size_t row, tarn_error *err) {
    return append_entries(column, v, NULL, tarn_vector_entry(v, row), 1, err);
}

tarn_status tarn_column_append_value(tarn_column *column, const tarn_value *value, tarn_error *err) {
    if (value->is_null) return tarn_column_append_nulls(column, 1, err);
    tarn_vector added;
    TRY(extend(column, 1, false, &added, err));
    tarn_vector_set(&added, 0, value);
    if (tarn_type_storage(column->type) == TARN_VIEWS)
        TRY_ALLOC(tarn_string_keep(added.data, &column->text), err);
    return TARN_OK;
}

tarn_status tarn_column_append_nulls(tarn_column *column, size_t count, tarn_error *err) {
    if (!count) return TARN_OK;
    tarn_vector added;
    TRY(extend(column, count, true, &added, err));
    memset(added.nulls, 1, count);
    memset(added.data, 0, count * tarn_type_width(column->type));
    if (column->type->id == TARN_STRUCT) {
        for (uint32_t c = 0; c < child_count(column); c++)
            TRY(tarn_column_append_nulls(&column->children[c], count, err));
    } else if (column->children) {
        /* tarn_column_end_nested starts where the last range ends. */
        for (size_t i = 0; i < count; i++)
            ((tarn_range *)added.data)[i].offset = (uint32_t)column->children[0].rows;
    }
    return TARN_OK;
}

tarn_status tarn_column_absorb(tarn_column *column, tarn_column *from, tarn_error *err) {
    if (tarn_type_storage(column->type) == TARN_VIEWS && from->rows) {
        tarn_vector added;
        TRY(extend(column, from->rows, from->nulls.size, &added, err));
        memcpy(added.data, from->data.data, from->data.size);
        if (from->nulls.size) memcpy(added.nulls, from->nulls.data, from->rows);
        tarn_arena_adopt(&column->text, &from->text);
    } else {
        tarn_vector all = tarn_column_vector(from);
        TRY(append_entries(column, &all, NULL, 0, from->rows, err));
    }
    tarn_column_done(from);
    return TARN_OK;
}

tarn_status tarn_column_end_nested(tarn_column *column, tarn_error *err) {
    tarn_vector added;
    TRY(extend(column, 1, false, &added, err));
    if (column->type->id == TARN_STRUCT) return TARN_OK;
    tarn_range *range = added.data;
    range->offset = column->rows > 1 ? range[-1].offset + range[-1].length : 0;
    range->length = (uint32_t)column->children[0].rows - range->offset;
    return TARN_OK;
}

tarn_vector tarn_column_vector(const tarn_column *column) {
    /* An empty column has no buffer yet, but a vector's data may always be read past its end. */
    static _Alignas(16) const uint8_t nothing[TARN_PADDING];
    for (uint32_t c = 0; c < child_count(column); c++)
        column->child_vectors[c] = tarn_column_vector(&column->children[c]);
    return (tarn_vector){
        .type = column->type,
        .entries = (uint32_t)column->rows,
        .data = column->data.data ? column->data.data : (void *)nothing,
        .nulls = column->nulls.size ? column->nulls.data : NULL,
        .children = column->child_vectors,
    };
}

size_t tarn_column_bytes(const tarn_column *column) {
    size_t bytes = column->data.capacity + column->nulls.capacity + column->text.held;
    for (uint32_t c = 0; c < child_count(column); c++) bytes += tarn_column_bytes(&column->children[c]);
    return bytes;
}

static tarn_status rows_alloc(tarn_rows *rows, size_t count, tarn_budget *budget, tarn_error *err) {
    *rows = (tarn_rows){0};
    TRY_ALLOC(rows->columns = tarn_object_alloc(budget, count * sizeof(tarn_column)), err);
    TRY_ALLOC(rows->vectors = tarn_object_alloc(budget, count * sizeof(tarn_vector)), err);
    rows->column_count = count;
    return TARN_OK;
}

tarn_status tarn_rows_init(tarn_rows *rows, const tarn_type *const *types, size_t count, tarn_budget *budget,
                           tarn_error *err) {
    TRY(rows_alloc(rows, count, budget, err));
    for (size_t c = 0; c < count; c++) TRY(tarn_column_init(&rows->columns[c], types[c], budget, err));
    return TARN_OK;
}

tarn_status tarn_rows_init_schema(tarn_rows *rows, const tarn_type *schema, tarn_budget *budget,
                                  tarn_error *err) {
    TRY(rows_alloc(rows, schema->field_count, budget, err));
    for (size_t c = 0; c < schema->field_count; c++)
        TRY(tarn_column_init(&rows->columns[c], schema->fields[c].type, budget, err));
    return TARN_OK;
}

void tarn_rows_clear(tarn_rows *rows) {
    rows->rows = 0;
    for (size_t c = 0; c < rows->column_count; c++) tarn_column_clear(&rows->columns[c]);
}

void tarn_rows_done(tarn_rows *rows) {
    for (size_t c = 0; c < rows->column_count; c++) tarn_column_done(&rows->columns[c]);
    tarn_object_free(rows->columns);
    tarn_object_free(rows->vectors);
    *rows = (tarn_rows){0};
}

tarn_status tarn_rows_append(tarn_rows *rows, const tarn_batch *batch, const uint32_t *picks, size_t count,
                             tarn_error *err) {
    for (size_t c = 0; c < rows->column_count; c++)
        TRY(tarn_column_append(&rows->columns[c], &batch->columns[c], picks, count, err));
    rows->rows += count;
    return TARN_OK;
}

tarn_batch tarn_rows_batch(const tarn_rows *rows) {
    for (size_t c = 0; c < rows->column_count; c++) rows->vectors[c] = tarn_column_vector(&rows->columns[c]);
    return (tarn_batch){rows->rows, rows->column_count, rows->vectors};
}

size_t tarn_rows_bytes(const tarn_rows *rows) {
    size_t bytes = 0;
    for (size_t c = 0; c < rows->column_count; c++) bytes += tarn_column_bytes(&rows->columns[c]);
    return bytes;
}
