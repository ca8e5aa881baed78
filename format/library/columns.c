#include "library/columns.h"

#include "core/value_text.h"

/* Strings are sliced by the width of their views. */
_Static_assert(sizeof(tarn_bytes) == sizeof(tarn_string), "needs a 64-bit target");

static const tarn_type_id type_ids[] = {
    [TARN_KIND_NULL] = TARN_NULL,           [TARN_KIND_BOOLEAN] = TARN_BOOLEAN,
    [TARN_KIND_INT8] = TARN_TINYINT,        [TARN_KIND_INT16] = TARN_SMALLINT,
    [TARN_KIND_INT32] = TARN_INT,           [TARN_KIND_INT64] = TARN_BIGINT,
    [TARN_KIND_FLOAT] = TARN_FLOAT,         [TARN_KIND_DOUBLE] = TARN_DOUBLE,
    [TARN_KIND_DECIMAL] = TARN_DECIMAL,     [TARN_KIND_STRING] = TARN_STRING,
    [TARN_KIND_BINARY] = TARN_BINARY,       [TARN_KIND_DATE] = TARN_DATE,
    [TARN_KIND_TIMESTAMP] = TARN_TIMESTAMP, [TARN_KIND_LOCAL_TIMESTAMP] = TARN_TIMESTAMP_NTZ,
    [TARN_KIND_TIME] = TARN_TIME,           [TARN_KIND_INTERVAL] = TARN_INTERVAL,
    [TARN_KIND_LIST] = TARN_ARRAY,          [TARN_KIND_MAP] = TARN_MAP,
    [TARN_KIND_STRUCT] = TARN_STRUCT,
};

/* Spark's two other intervals appear as the integers that hold them. */
static tarn_kind kind_of(const tarn_type *type) {
    for (size_t kind = 0; kind < COUNT_OF(type_ids); kind++)
        if (type_ids[kind] == type->id) return (tarn_kind)kind;
    return type->id == TARN_YEAR_MONTH ? TARN_KIND_INT32 : TARN_KIND_INT64;
}

tarn_status tarn_describe_fields(tarn_arena *arena, const tarn_type *type, const tarn_column_info **out,
                                 tarn_error *err) {
    tarn_column_info *columns;
    NEW(columns, type->field_count, arena, err);
    for (size_t i = 0; i < type->field_count; i++) {
        const tarn_field *field = &type->fields[i];
        columns[i] = (tarn_column_info){field->name,
                                        kind_of(field->type),
                                        field->not_null,
                                        field->type->nanos,
                                        field->type->precision,
                                        field->type->scale,
                                        field->type->field_count};
        if (field->type->field_count)
            TRY(tarn_describe_fields(arena, field->type, &columns[i].children, err));
    }
    *out = columns;
    return TARN_OK;
}

static const char *fault_of(const tarn_column_info *column, bool needs_name, int depth) {
    if (needs_name && !column->name) return "has no name";
    if ((size_t)column->kind >= COUNT_OF(type_ids)) return "is of no known kind";
    if (depth > TARN_MAX_TYPE_DEPTH) return "is nested too deeply";
    if (column->kind == TARN_KIND_LIST && column->child_count != 1) return "is a list, and needs one child";
    if (column->kind == TARN_KIND_MAP && column->child_count != 2) return "is a map, and needs two children";
    bool is_decimal = column->precision >= 1 && column->precision <= TARN_MAX_PRECISION &&
                      column->scale >= 0 && column->scale <= column->precision;
    return column->kind == TARN_KIND_DECIMAL && !is_decimal
               ? "needs a precision of 1 to 38, and a scale within it"
               : NULL;
}

static tarn_status nested_type(tarn_arena *arena, tarn_type_id id, const tarn_column_info *children,
                               size_t count, int depth, const tarn_type **out, tarn_error *err) {
    tarn_field *fields;
    NEW(fields, count, arena, err);
    for (size_t i = 0; i < count; i++) {
        const tarn_column_info *column = &children[i];
        tarn_field *field = &fields[i];
        *field = (tarn_field){column->name ? column->name : "", .not_null = column->required};
        const char *fault = fault_of(column, id == TARN_STRUCT, depth);
        if (fault)
            return tarn_fail(err, TARN_INVALID, "INVALID_SCHEMA", "column `%s` %s", field->name, fault);
        tarn_type_id child_id = type_ids[column->kind];
        if (child_id >= TARN_ARRAY)
            TRY(nested_type(arena, child_id, column->children, column->child_count, depth + 1, &field->type,
                            err));
        else if (child_id == TARN_DECIMAL)
            field->type = tarn_type_decimal(column->precision, column->scale);
        else
            field->type = tarn_type_of(child_id);
        if (column->nanoseconds && tarn_type_is_timestamp(field->type))
            field->type = tarn_type_nanos(child_id);
    }
    TRY_ALLOC(*out = tarn_type_nested(arena, id, fields, count), err);
    return TARN_OK;
}

tarn_status tarn_schema_of_columns(tarn_arena *arena, const tarn_column_info *columns, size_t count,
                                   const tarn_type **out, tarn_error *err) {
    return nested_type(arena, TARN_STRUCT, columns, count, 1, out, err);
}

tarn_status tarn_values_of_vector(tarn_arena *arena, const tarn_vector *v, size_t rows, tarn_values *out,
                                  tarn_error *err) {
    tarn_vector flat;
    TRY(tarn_vector_flatten(arena, v, rows, &flat, err));
    tarn_values values = {rows, flat.data, flat.nulls}, *children;
    if (tarn_type_storage(v->type) == TARN_VIEWS) {
        const tarn_string *strings = flat.data;
        tarn_bytes *bytes;
        NEW_RAW(bytes, rows, arena, err);
        for (size_t i = 0; i < rows; i++)
            bytes[i] = (tarn_bytes){tarn_string_data(&strings[i]), strings[i].length};
        values.data = bytes;
    } else if (v->type->field_count) {
        NEW(children, v->type->field_count, arena, err);
        for (size_t i = 0; i < v->type->field_count; i++) {
            const tarn_vector *child = &flat.children[i];
            TRY(tarn_values_of_vector(arena, child, v->type->id == TARN_STRUCT ? rows : child->entries,
                                      &children[i], err));
        }
        values.children = children;
    }
    *out = values;
    return TARN_OK;
}

static tarn_status refuse_values(const char *fault, tarn_error *err) {
    return tarn_fail(err, TARN_INVALID, "INVALID_VALUES", "%s", fault);
}

/* Any nonzero byte is taken for 1. */
static tarn_status normalize_flags(tarn_arena *arena, const uint8_t *flags, size_t count, uint8_t **out,
                                   tarn_error *err) {
    NEW_RAW(*out, count, arena, err);
    for (size_t i = 0; i < count; i++) (*out)[i] = flags[i] != 0;
    return TARN_OK;
}

static tarn_status view_bytes(tarn_arena *arena, tarn_vector *v, tarn_error *err) {
    const tarn_bytes *bytes = v->data;
    tarn_string *strings;
    NEW(strings, v->entries, arena, err);
    for (size_t i = 0; i < v->entries; i++) {
        if (tarn_vector_is_null(v, i) || !bytes[i].length) continue;
        if (bytes[i].length > TARN_MAX_STRING_BYTES) return refuse_values("a value is longer than 2 GB", err);
        if (v->type->id == TARN_STRING && !tarn_utf8_is_valid(bytes[i].data, bytes[i].length))
            return refuse_values("a string is not UTF-8; other bytes need TARN_KIND_BINARY", err);
        strings[i] = tarn_string_of(bytes[i].data, bytes[i].length);
    }
    v->data = strings;
    return TARN_OK;
}

static tarn_status check_decimals(const tarn_vector *v, tarn_error *err) {
    tarn_i128 limit = tarn_powers_of_ten[v->type->precision];
    for (size_t i = 0; i < v->entries; i++) {
        tarn_value value = tarn_vector_get(v, i);
        if (!value.is_null && (value.integer >= limit || value.integer <= -limit))
            return refuse_values("a decimal has more digits than its precision", err);
    }
    return TARN_OK;
}

/* Narrows the children to the part that the rows use. */
static tarn_status rebase_spans(tarn_arena *arena, tarn_vector *v, size_t *first, size_t *count,
                                tarn_error *err) {
    const tarn_span *spans = v->data;
    size_t start = SIZE_MAX, end = 0;
    tarn_range *ranges;
    NEW(ranges, v->entries, arena, err);
    for (size_t i = 0; i < v->entries; i++) {
        if (tarn_vector_is_null(v, i) || !spans[i].length) continue;
        ranges[i] = (tarn_range){spans[i].offset, spans[i].length};
        start = MIN(start, spans[i].offset);
        end = MAX(end, (size_t)spans[i].offset + spans[i].length);
    }
    if (end > UINT32_MAX) return refuse_values("a span passes the end of its child", err);
    *first = MIN(start, end);
    *count = end - *first;
    for (size_t i = 0; i < v->entries; i++) ranges[i].offset -= ranges[i].length ? (uint32_t)start : 0;
    v->data = ranges;
    return TARN_OK;
}

static tarn_status convert_values(tarn_arena *arena, const tarn_values *values, size_t first,
                                  const uint8_t *parent_nulls, tarn_vector *v, tarn_error *err) {
    const tarn_type *type = v->type;
    size_t count = v->entries;
    if (!count) return tarn_vector_alloc(arena, type, 0, v, err);
    if (first + count > values->length) return refuse_values("a column or a child has too few values", err);
    if (type->id == TARN_NULL) {
        TRY(tarn_vector_null(arena, type, v, err));
        return tarn_vector_flatten(arena, v, count, v, err);
    }
    if ((!values->data && type->id != TARN_STRUCT) || (!values->children && type->field_count))
        return refuse_values("the data or the children are missing", err);
    v->nulls = (uint8_t *)parent_nulls;
    if (values->nulls) TRY(normalize_flags(arena, values->nulls + first, count, &v->nulls, err));
    for (size_t i = 0; values->nulls && parent_nulls && i < count; i++) v->nulls[i] |= parent_nulls[i];
    if (type->id != TARN_STRUCT) v->data = (uint8_t *)values->data + first * tarn_type_width(type);

    if (type->id == TARN_BOOLEAN) return normalize_flags(arena, v->data, count, (uint8_t **)&v->data, err);
    if (type->id == TARN_DECIMAL) return check_decimals(v, err);
    if (tarn_type_storage(type) == TARN_VIEWS) return view_bytes(arena, v, err);
    if (tarn_type_storage(type) == TARN_RANGES) TRY(rebase_spans(arena, v, &first, &count, err));
    NEW(v->children, type->field_count, arena, err);
    for (size_t i = 0; i < type->field_count; i++) {
        v->children[i] = (tarn_vector){type->fields[i].type, TARN_FLAT, (uint32_t)count};
        TRY(convert_values(arena, &values->children[i], first, type->id == TARN_STRUCT ? v->nulls : NULL,
                           &v->children[i], err));
    }
    return TARN_OK;
}

tarn_status tarn_vector_of_values(tarn_arena *arena, const tarn_type *type, const tarn_values *values,
                                  size_t first, size_t count, tarn_vector *out, tarn_error *err) {
    *out = (tarn_vector){type, TARN_FLAT, (uint32_t)count};
    return convert_values(arena, values, first, NULL, out, err);
}
