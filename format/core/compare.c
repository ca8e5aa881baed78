/* Spark's order of values. */
#include "core/vector.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define ORDER_AS(T) ORDER(((const T *)a->data)[i], ((const T *)b->data)[j])

int tarn_value_compare(const tarn_type *type, const tarn_value *a, const tarn_value *b) {
    if (a->is_null || b->is_null) return b->is_null - a->is_null;
    if (tarn_type_is_floating(type)) return tarn_double_compare(a->real, b->real);
    if (tarn_type_storage(type) == TARN_VIEWS) return tarn_string_compare(&a->text, &b->text);
    return ORDER(a->integer, b->integer);
}

static int compare_children(const tarn_vector *a, size_t i, const tarn_vector *b, size_t j) {
    int order = 0;
    for (uint32_t c = 0; !order && c < a->type->field_count; c++)
        order = tarn_vector_compare(&a->children[c], i, &b->children[c], j);
    return order;
}

static int compare_ranges(const tarn_vector *a, tarn_range left, const tarn_vector *b, tarn_range right) {
    int order = 0;
    for (uint32_t k = 0; !order && k < MIN(left.length, right.length); k++)
        order = compare_children(a, left.offset + k, b, right.offset + k);
    return order ? order : ORDER(left.length, right.length);
}

int tarn_vector_compare(const tarn_vector *a, size_t a_row, const tarn_vector *b, size_t b_row) {
    size_t i = tarn_vector_entry(a, a_row), j = tarn_vector_entry(b, b_row);
    bool a_null = a->nulls && a->nulls[i], b_null = b->nulls && b->nulls[j];
    if (a_null || b_null) return b_null - a_null;
    switch (tarn_type_storage(a->type)) {
    case TARN_I8: return ORDER_AS(int8_t);
    case TARN_I16: return ORDER_AS(int16_t);
    case TARN_I32: return ORDER_AS(int32_t);
    case TARN_I64: return ORDER_AS(int64_t);
    case TARN_I128: return ORDER_AS(tarn_i128);
    case TARN_F32: return tarn_double_compare(((const float *)a->data)[i], ((const float *)b->data)[j]);
    case TARN_F64: return tarn_double_compare(((const double *)a->data)[i], ((const double *)b->data)[j]);
    case TARN_VIEWS:
        return tarn_string_compare((const tarn_string *)a->data + i, (const tarn_string *)b->data + j);
    case TARN_RANGES:
        return compare_ranges(a, ((const tarn_range *)a->data)[i], b, ((const tarn_range *)b->data)[j]);
    default: return compare_children(a, i, b, j);
    }
}
