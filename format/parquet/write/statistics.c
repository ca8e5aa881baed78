#include "parquet/write/statistics.h"

static bool continues_character(uint8_t byte) {
    return (byte & 0xc0) == 0x80;
}

/* The length of a prefix that fits a bound and, for text, ends between characters. */
static size_t prefix_length(const uint8_t *bytes, size_t length, bool is_text) {
    while (is_text && length && continues_character(bytes[length])) length--;
    return length;
}

/* Makes the prefix sort above all that starts with it, keeping valid UTF-8 valid. 0 if nothing can. */
static size_t raise_prefix(uint8_t *bytes, size_t length, bool is_text) {
    for (; length; length = prefix_length(bytes, length - 1, is_text)) {
        uint8_t *last = &bytes[length - 1];
        uint8_t highest = !is_text ? 0xff : *last < 0x80 ? 0x7f : 0xbf;
        if (*last >= highest) continue;
        ++*last;
        break;
    }
    return length;
}

static tarn_status keep_text(tarn_bounds *bounds, bool is_max, bool is_text, tarn_arena *arena,
                             tarn_error *err) {
    tarn_string *bound = is_max ? &bounds->max.text : &bounds->min.text;
    uint8_t prefix[TARN_LONGEST_BOUND + 1];
    if (bound->length > TARN_LONGEST_BOUND) {
        memcpy(prefix, tarn_string_data(bound), sizeof prefix);
        size_t length = prefix_length(prefix, TARN_LONGEST_BOUND, is_text);
        if (is_max) length = raise_prefix(prefix, length, is_text);
        if (is_max) bounds->has_max = length > 0;
        bounds->exact = false;
        *bound = tarn_string_of(prefix, length);
    }
    TRY_ALLOC(tarn_string_keep(bound, arena), err);
    return TARN_OK;
}

tarn_status tarn_bounds_keep(tarn_bounds *bounds, const tarn_type *type, tarn_arena *arena, tarn_error *err) {
    if (tarn_type_storage(type) != TARN_VIEWS) return TARN_OK;
    if (bounds->has_min) TRY(keep_text(bounds, false, type->id == TARN_STRING, arena, err));
    if (bounds->has_max) TRY(keep_text(bounds, true, type->id == TARN_STRING, arena, err));
    return TARN_OK;
}

static bool has_values(const tarn_bounds *bounds) {
    return bounds->rows > bounds->null_count + bounds->nan_count;
}

void tarn_bounds_merge(tarn_bounds *bounds, const tarn_bounds *other, const tarn_type *type) {
    if (has_values(other)) {
        bool is_first = !has_values(bounds);
        bounds->has_min = other->has_min && (is_first || bounds->has_min);
        bounds->has_max = other->has_max && (is_first || bounds->has_max);
        bounds->exact = other->exact && (is_first || bounds->exact);
        if (bounds->has_min && (is_first || tarn_value_compare(type, &other->min, &bounds->min) < 0))
            bounds->min = other->min;
        if (bounds->has_max && (is_first || tarn_value_compare(type, &other->max, &bounds->max) > 0))
            bounds->max = other->max;
    }
    bounds->rows += other->rows;
    bounds->null_count += other->null_count;
    bounds->nan_count += other->nan_count;
}

/* A zero bound covers both zeros (parquet.thrift, ColumnOrder). */
static double real_bound(double value, bool is_max) {
    return value != 0 ? value : is_max ? 0.0 : -0.0;
}

void tarn_write_bound(tarn_thrift_writer *w, int32_t id, const tarn_leaf_layout *leaf,
                      const tarn_value *value, bool is_max) {
    uint8_t space[sizeof(tarn_i128)];
    const void *bytes = &value->integer;
    switch (leaf->physical) {
    case TARN_PHYSICAL_BYTE_ARRAY: bytes = tarn_string_data(&value->text); break;
    case TARN_PHYSICAL_FIXED: bytes = tarn_store_wide_decimal(value->integer, leaf->width, space); break;
    case TARN_PHYSICAL_FLOAT:
        bytes = memcpy(space, &(float){(float)real_bound(value->real, is_max)}, sizeof(float));
        break;
    case TARN_PHYSICAL_DOUBLE:
        bytes = memcpy(space, &(double){real_bound(value->real, is_max)}, sizeof(double));
        break;
    default: break;
    }
    tarn_thrift_write_binary(w, id, bytes, leaf->width ? leaf->width : value->text.length);
}

void tarn_write_statistics(tarn_thrift_writer *w, int32_t id, const tarn_leaf_layout *leaf,
                           const tarn_bounds *bounds) {
    tarn_thrift_begin_struct(w, id);
    tarn_thrift_write_i64(w, 3, (int64_t)bounds->null_count);
    if (tarn_bounds_are_storable(bounds)) {
        tarn_write_bound(w, 5, leaf, &bounds->max, true);
        tarn_write_bound(w, 6, leaf, &bounds->min, false);
        tarn_thrift_write_bool(w, 7, bounds->exact);
        tarn_thrift_write_bool(w, 8, bounds->exact);
    }
    if (tarn_type_is_floating(leaf->type)) tarn_thrift_write_i64(w, 9, (int64_t)bounds->nan_count);
    tarn_thrift_end_struct(w);
}
