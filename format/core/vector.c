#include "core/vector.h"

#include "core/gather.h"

uint64_t tarn_new_dictionary_id(void) {
    static atomic_uint_fast64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

/* Everything but the children's contents. */
static tarn_status alloc_level(tarn_arena *arena, const tarn_type *type, size_t rows, tarn_vector *out,
                               tarn_error *err) {
    if (rows > UINT32_MAX)
        return tarn_fail(err, TARN_INVALID, "COLLECTION_SIZE_LIMIT_EXCEEDED",
                         "a batch holds over %u elements", UINT32_MAX);
    *out = (tarn_vector){.type = type, .entries = (uint32_t)rows};
    TRY_ALLOC(out->data = tarn_arena_raw(arena, rows, tarn_type_width(type)), err);
    if (tarn_type_is_nested(type)) NEW(out->children, type->field_count, arena, err);
    return TARN_OK;
}

tarn_status tarn_vector_alloc(tarn_arena *arena, const tarn_type *type, size_t rows, tarn_vector *out,
                              tarn_error *err) {
    TRY(alloc_level(arena, type, rows, out, err));
    for (uint32_t c = 0; c < type->field_count; c++)
        TRY(tarn_vector_alloc(arena, type->fields[c].type, type->id == TARN_STRUCT ? rows : 0,
                              &out->children[c], err));
    return TARN_OK;
}

tarn_status tarn_vector_allow_nulls(tarn_arena *arena, tarn_vector *v, tarn_error *err) {
    if (!v->nulls) NEW(v->nulls, v->entries, arena, err);
    return TARN_OK;
}

static tarn_status make_first_null(tarn_arena *arena, tarn_vector *v, tarn_error *err) {
    TRY(tarn_vector_allow_nulls(arena, v, err));
    v->nulls[0] = 1;
    memset(v->data, 0, tarn_type_width(v->type));
    for (uint32_t c = 0; v->type->id == TARN_STRUCT && c < v->type->field_count; c++)
        TRY(make_first_null(arena, &v->children[c], err));
    return TARN_OK;
}

tarn_status tarn_vector_null(tarn_arena *arena, const tarn_type *type, tarn_vector *out, tarn_error *err) {
    TRY(tarn_vector_alloc(arena, type, 1, out, err));
    out->shape = TARN_CONSTANT;
    return make_first_null(arena, out, err);
}

tarn_status tarn_vector_constant(tarn_arena *arena, const tarn_type *type, const tarn_value *value,
                                 tarn_vector *out, tarn_error *err) {
    if (value->is_null) return tarn_vector_null(arena, type, out, err);
    TRY(tarn_vector_alloc(arena, type, 1, out, err));
    tarn_vector_set(out, 0, value);
    out->shape = TARN_CONSTANT;
    if (tarn_type_storage(type) == TARN_VIEWS) TRY_ALLOC(tarn_string_keep(out->data, arena), err);
    return TARN_OK;
}

tarn_value tarn_vector_get(const tarn_vector *v, size_t row) {
    size_t i = tarn_vector_entry(v, row);
    tarn_value value = {.is_null = v->nulls && v->nulls[i]};
    if (value.is_null) return value;
    switch (tarn_type_storage(v->type)) {
    case TARN_I8: value.integer = ((const int8_t *)v->data)[i]; break;
    case TARN_I16: value.integer = ((const int16_t *)v->data)[i]; break;
    case TARN_I32: value.integer = ((const int32_t *)v->data)[i]; break;
    case TARN_I64: value.integer = ((const int64_t *)v->data)[i]; break;
    case TARN_I128: value.integer = ((const tarn_i128 *)v->data)[i]; break;
    case TARN_F32: value.real = ((const float *)v->data)[i]; break;
    case TARN_F64: value.real = ((const double *)v->data)[i]; break;
    case TARN_VIEWS: value.text = ((const tarn_string *)v->data)[i]; break;
    default: break;
    }
    return value;
}

void tarn_vector_set(tarn_vector *v, size_t row, const tarn_value *value) {
    static const tarn_value zero;
    assert(v->nulls || !value->is_null);
    if (v->nulls) v->nulls[row] = value->is_null;
    if (value->is_null) value = &zero;
    switch (tarn_type_storage(v->type)) {
    case TARN_I8: ((int8_t *)v->data)[row] = (int8_t)value->integer; break;
    case TARN_I16: ((int16_t *)v->data)[row] = (int16_t)value->integer; break;
    case TARN_I32: ((int32_t *)v->data)[row] = (int32_t)value->integer; break;
    case TARN_I64: ((int64_t *)v->data)[row] = (int64_t)value->integer; break;
    case TARN_I128: ((tarn_i128 *)v->data)[row] = value->integer; break;
    case TARN_F32: ((float *)v->data)[row] = (float)value->real; break;
    case TARN_F64: ((double *)v->data)[row] = value->real; break;
    case TARN_VIEWS: ((tarn_string *)v->data)[row] = value->text; break;
    default: break;
    }
}

/* A flat vector of the given entries of `v`; with NULL for `entries`, of entry 0 again and again. */
static tarn_status gather_entries(tarn_arena *arena, const tarn_vector *v, const uint32_t *entries,
                                  size_t count, tarn_vector *out, tarn_error *err) {
    tarn_vector flat;
    size_t width = tarn_type_width(v->type);
    TRY(alloc_level(arena, v->type, count, &flat, err));
    if (entries)
        tarn_gather_items(flat.data, v->data, width, entries, count);
    else
        tarn_fill_items(flat.data, v->data, width, count);
    if (v->nulls && (entries || v->nulls[0])) {
        NEW_RAW(flat.nulls, count, arena, err);
        if (entries)
            tarn_gather_items(flat.nulls, v->nulls, 1, entries, count);
        else
            memset(flat.nulls, 1, count);
    }
    if (v->type->id != TARN_STRUCT) flat.children = v->children;
    for (uint32_t c = 0; v->type->id == TARN_STRUCT && c < v->type->field_count; c++)
        TRY(gather_entries(arena, &v->children[c], entries, count, &flat.children[c], err));
    *out = flat;
    return TARN_OK;
}

tarn_status tarn_vector_flatten(tarn_arena *arena, const tarn_vector *v, size_t rows, tarn_vector *out,
                                tarn_error *err) {
    if (v->shape != TARN_FLAT)
        return gather_entries(arena, v, v->shape == TARN_DICTIONARY ? v->codes : NULL, rows, out, err);
    *out = *v;
    return TARN_OK;
}

tarn_status tarn_vector_select(tarn_arena *arena, const tarn_vector *v, const uint32_t *picks, size_t count,
                               tarn_vector *out, tarn_error *err) {
    if (v->shape == TARN_FLAT) return gather_entries(arena, v, picks, count, out, err);
    uint32_t *codes = NULL;
    if (v->shape == TARN_DICTIONARY) {
        NEW_RAW(codes, count, arena, err);
        tarn_gather_items(codes, v->codes, sizeof *codes, picks, count);
    }
    *out = *v;
    out->codes = codes;
    return TARN_OK;
}

tarn_status tarn_vector_gather(tarn_arena *arena, const tarn_vector *v, const uint32_t *picks, size_t count,
                               tarn_vector *out, tarn_error *err) {
    TRY(tarn_vector_select(arena, v, picks, count, out, err));
    return tarn_vector_flatten(arena, out, count, out, err);
}

tarn_status tarn_vector_slice(tarn_arena *arena, const tarn_vector *v, size_t first, size_t count,
                              tarn_vector *out, tarn_error *err) {
    tarn_vector slice = *v;
    if (v->shape == TARN_DICTIONARY) slice.codes += first;
    if (v->shape == TARN_FLAT) {
        slice.entries = (uint32_t)count;
        if (v->data) slice.data = (uint8_t *)v->data + first * tarn_type_width(v->type);
        if (v->nulls) slice.nulls += first;
    }
    if (v->shape == TARN_FLAT && v->type->id == TARN_STRUCT) {
        NEW_RAW(slice.children, v->type->field_count, arena, err);
        for (uint32_t c = 0; c < v->type->field_count; c++)
            TRY(tarn_vector_slice(arena, &v->children[c], first, count, &slice.children[c], err));
    }
    *out = slice;
    return TARN_OK;
}

static tarn_status own_contents(tarn_arena *arena, tarn_vector *v, tarn_error *err);

/* Copies just the elements that the ranges cover, and closes the gaps. */
static tarn_status own_elements(tarn_arena *arena, tarn_vector *v, tarn_error *err) {
    tarn_range *ranges = v->data;
    size_t total = 0, at = 0;
    for (uint32_t i = 0; i < v->entries; i++) {
        if (v->nulls && v->nulls[i]) ranges[i].length = 0;
        total += ranges[i].length;
    }
    uint32_t *elements;
    NEW_RAW(elements, total, arena, err);
    for (uint32_t i = 0; i < v->entries; i++) {
        for (uint32_t k = 0; k < ranges[i].length; k++) elements[at + k] = ranges[i].offset + k;
        ranges[i].offset = (uint32_t)at;
        at += ranges[i].length;
    }
    const tarn_vector *borrowed = v->children;
    NEW_RAW(v->children, v->type->field_count, arena, err);
    for (uint32_t c = 0; c < v->type->field_count; c++) {
        TRY(gather_entries(arena, &borrowed[c], elements, total, &v->children[c], err));
        TRY(own_contents(arena, &v->children[c], err));
    }
    return TARN_OK;
}

/* For a vector fresh from gather_entries: copies what it still borrows. */
static tarn_status own_contents(tarn_arena *arena, tarn_vector *v, tarn_error *err) {
    tarn_storage storage = tarn_type_storage(v->type);
    if (storage == TARN_RANGES) return own_elements(arena, v, err);
    for (uint32_t i = 0; storage == TARN_VIEWS && i < v->entries; i++)
        TRY_ALLOC(tarn_string_keep((tarn_string *)v->data + i, arena), err);
    for (uint32_t c = 0; c < v->type->field_count; c++) TRY(own_contents(arena, &v->children[c], err));
    return TARN_OK;
}

/* What gather_entries gives for the first rows of a flat vector. */
static tarn_status copy_level(tarn_arena *arena, const tarn_vector *v, size_t rows, tarn_vector *out,
                              tarn_error *err) {
    tarn_vector copy = {.type = v->type, .entries = (uint32_t)rows, .children = v->children};
    TRY_ALLOC(copy.data = tarn_arena_copy(arena, v->data, rows, tarn_type_width(v->type)), err);
    if (v->nulls) TRY_ALLOC(copy.nulls = tarn_arena_copy(arena, v->nulls, rows, 1), err);
    if (v->type->id == TARN_STRUCT) {
        NEW_RAW(copy.children, v->type->field_count, arena, err);
        for (uint32_t c = 0; c < v->type->field_count; c++)
            TRY(copy_level(arena, &v->children[c], rows, &copy.children[c], err));
    }
    *out = copy;
    return TARN_OK;
}

tarn_status tarn_vector_copy(tarn_arena *arena, const tarn_vector *v, size_t rows, tarn_vector *out,
                             tarn_error *err) {
    TRY(v->shape == TARN_FLAT ? copy_level(arena, v, rows, out, err)
                              : tarn_vector_flatten(arena, v, rows, out, err));
    return own_contents(arena, out, err);
}

tarn_status tarn_batch_select(tarn_arena *arena, const tarn_batch *in, const uint32_t *picks, size_t count,
                              tarn_batch *out, tarn_error *err) {
    tarn_batch batch = {.rows = count, .column_count = in->column_count};
    NEW_RAW(batch.columns, in->column_count, arena, err);
    for (size_t c = 0; c < in->column_count; c++)
        TRY(tarn_vector_select(arena, &in->columns[c], picks, count, &batch.columns[c], err));
    *out = batch;
    return TARN_OK;
}

tarn_status tarn_batch_slice(tarn_arena *arena, const tarn_batch *in, size_t first, size_t count,
                             tarn_batch *out, tarn_error *err) {
    tarn_batch batch = {.rows = count, .column_count = in->column_count};
    NEW_RAW(batch.columns, in->column_count, arena, err);
    for (size_t c = 0; c < in->column_count; c++)
        TRY(tarn_vector_slice(arena, &in->columns[c], first, count, &batch.columns[c], err));
    *out = batch;
    return TARN_OK;
}

tarn_status tarn_batch_copy(tarn_arena *arena, const tarn_batch *in, tarn_batch *out, tarn_error *err) {
    tarn_batch batch = {.rows = in->rows, .column_count = in->column_count};
    NEW_RAW(batch.columns, in->column_count, arena, err);
    for (size_t c = 0; c < in->column_count; c++)
        TRY(tarn_vector_copy(arena, &in->columns[c], in->rows, &batch.columns[c], err));
    *out = batch;
    return TARN_OK;
}
