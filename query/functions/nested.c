#include "functions/nested.h"

tarn_status tarn_check_element_count(tarn_call *c, uint64_t count) {
    if (count <= INT32_MAX) return TARN_OK;
    return tarn_fail(c->err, TARN_INVALID, "COLLECTION_SIZE_LIMIT_EXCEEDED",
                     "the arrays or maps of one batch of rows cannot hold more than %d elements", INT32_MAX);
}

tarn_status tarn_elements_of(tarn_call *c, const tarn_vector *collections, size_t rows, tarn_elements *out) {
    const tarn_range *ranges = collections->data;
    size_t count = 0;
    bool in_place = true;
    NEW_RAW(out->ranges, rows, c->arena, c->err);
    for (size_t row = 0; row < rows; row++) {
        uint32_t length = collections->nulls && collections->nulls[row] ? 0 : ranges[row].length;
        in_place &= !length || ranges[row].offset == count;
        out->ranges[row] = (tarn_range){(uint32_t)count, length};
        count += length;
    }
    TRY(tarn_check_element_count(c, count));
    out->count = count;

    uint32_t *picks;
    NEW_RAW(out->rows, count, c->arena, c->err);
    NEW_RAW(picks, in_place ? 0 : count, c->arena, c->err);
    for (size_t row = 0, at = 0; row < rows; row++) {
        for (uint32_t i = 0; i < out->ranges[row].length; i++, at++) {
            out->rows[at] = (uint32_t)row;
            if (!in_place) picks[at] = ranges[row].offset + i;
        }
    }
    for (uint32_t i = 0; i < collections->type->field_count; i++) {
        const tarn_vector *child = &collections->children[i];
        TRY(in_place ? tarn_vector_slice(c->arena, child, 0, count, &out->children[i], c->err)
                     : tarn_vector_gather(c->arena, child, picks, count, &out->children[i], c->err));
    }
    return TARN_OK;
}

static tarn_status concatenate_children(tarn_call *c, const tarn_vector *parts, size_t count,
                                        tarn_vector *out) {
    const tarn_type *type = out->type;
    tarn_vector *children; /* by field, then by part */
    NEW_RAW(children, count * type->field_count, c->arena, c->err);
    tarn_range *ranges = out->data;
    size_t elements_before = 0;
    for (size_t part = 0; part < count; part++) {
        if (type->id == TARN_STRUCT) {
            for (uint32_t i = 0; i < type->field_count; i++)
                TRY(tarn_vector_slice(c->arena, &parts[part].children[i], 0, parts[part].entries,
                                      &children[i * count + part], c->err));
            continue;
        }
        tarn_elements elements;
        TRY(tarn_elements_of(c, &parts[part], parts[part].entries, &elements));
        for (uint32_t i = 0; i < type->field_count; i++) children[i * count + part] = elements.children[i];
        for (size_t row = 0; row < parts[part].entries; row++)
            *ranges++ = (tarn_range){elements.ranges[row].offset + (uint32_t)elements_before,
                                     elements.ranges[row].length};
        elements_before += elements.count;
    }
    for (uint32_t i = 0; i < type->field_count; i++)
        TRY(tarn_concatenate(c, type->fields[i].type, children + i * count, count, &out->children[i]));
    return TARN_OK;
}

tarn_status tarn_concatenate(tarn_call *c, const tarn_type *type, const tarn_vector *parts, size_t count,
                             tarn_vector *out) {
    size_t total = 0, width = tarn_type_width(type);
    for (size_t part = 0; part < count; part++) total += parts[part].entries;
    TRY(tarn_check_element_count(c, total));
    TRY(tarn_vector_alloc(c->arena, type, total, out, c->err));
    for (size_t part = 0, at = 0; part < count; at += parts[part++].entries) {
        size_t entries = parts[part].entries;
        if (!entries) continue;
        if (width) memcpy((char *)out->data + at * width, parts[part].data, entries * width);
        if (!parts[part].nulls) continue;
        TRY(tarn_vector_allow_nulls(c->arena, out, c->err));
        memcpy(out->nulls + at, parts[part].nulls, entries);
    }
    return tarn_type_is_nested(type) ? concatenate_children(c, parts, count, out) : TARN_OK;
}

tarn_status tarn_either_null(tarn_arena *arena, uint8_t *a, uint8_t *b, size_t rows, uint8_t **out,
                             tarn_error *err) {
    if (!a || !b || a == b) {
        *out = a ? a : b;
        return TARN_OK;
    }
    uint8_t *restrict either;
    NEW_RAW(either, rows, arena, err);
    for (size_t row = 0; row < rows; row++) either[row] = a[row] | b[row];
    *out = either;
    return TARN_OK;
}

tarn_status tarn_null_fields(tarn_call *c, tarn_vector *structs) {
    if (structs->type->id != TARN_STRUCT || !structs->nulls) return TARN_OK;
    size_t count = structs->type->field_count;
    TRY_ALLOC(structs->children = tarn_arena_copy(c->arena, structs->children, count, sizeof(tarn_vector)),
              c->err);
    for (tarn_vector *field = structs->children; field < structs->children + count; field++) {
        field->entries = structs->entries;
        TRY(tarn_either_null(c->arena, field->nulls, structs->nulls, structs->entries, &field->nulls,
                             c->err));
        TRY(tarn_null_fields(c, field));
    }
    return TARN_OK;
}

tarn_status tarn_gather_or_null(tarn_call *c, const tarn_vector *source, const uint32_t *picks, size_t count,
                                tarn_vector *out) {
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) missing += picks[i] == TARN_PICK_NULL;
    if (!missing) return tarn_vector_gather(c->arena, source, picks, count, out, c->err);
    if (missing == count) {
        TRY(tarn_vector_null(c->arena, source->type, out, c->err));
        return tarn_vector_flatten(c->arena, out, count, out, c->err);
    }
    uint32_t *present;
    uint8_t *nulls;
    NEW_RAW(present, count, c->arena, c->err);
    NEW_RAW(nulls, count, c->arena, c->err);
    for (size_t i = 0; i < count; i++) {
        nulls[i] = picks[i] == TARN_PICK_NULL;
        present[i] = nulls[i] ? 0 : picks[i];
    }
    TRY(tarn_vector_gather(c->arena, source, present, count, out, c->err));
    TRY(tarn_either_null(c->arena, out->nulls, nulls, count, &out->nulls, c->err));
    return tarn_null_fields(c, out);
}

tarn_status tarn_pick_range(tarn_call *c, size_t row, tarn_range range) {
    for (uint32_t i = 0; i < range.length; i++) TRY(tarn_pick(c, row, range.offset + i));
    return TARN_OK;
}

tarn_status tarn_return_picked(tarn_call *c, const tarn_vector *sources) {
    size_t count = c->elements.size / sizeof(uint32_t);
    TRY(tarn_check_element_count(c, count));
    if (!count) return TARN_OK;
    for (uint32_t i = 0; i < c->result->type->field_count; i++)
        TRY(tarn_gather_or_null(c, &sources[i], (const uint32_t *)c->elements.data, count,
                                &c->result->children[i]));
    return TARN_OK;
}
