/* Decides which stored statistics can be trusted, and decodes them. */
#include "parquet/read/footer.h"

static bool is_order_known(const tarn_parquet_leaf *leaf, const tarn_parquet_statistics *statistics) {
    if (leaf->physical == TARN_PHYSICAL_INT96 || leaf->has_unknown_type || leaf->type->id == TARN_INTERVAL ||
        leaf->type->id == TARN_NULL)
        return false;
    bool is_signed_number = leaf->physical < TARN_PHYSICAL_BYTE_ARRAY && !leaf->is_unsigned;
    return statistics->is_legacy ? is_signed_number : leaf->has_order;
}

static bool decode_bound(const tarn_conversion *conversion, tarn_cursor bytes, tarn_value *out) {
    const tarn_parquet_leaf *leaf = conversion->leaf;
    if (!bytes.at) return false;
    if (tarn_type_storage(leaf->type) == TARN_VIEWS) {
        *out = (tarn_value){.text = tarn_string_of(bytes.at, bytes.left)};
        return leaf->logical != TARN_LOGICAL_UUID;
    }
    tarn_string view = tarn_string_of(bytes.at, bytes.left);
    uint64_t aligned[4] = {0};
    const void *raw = &view;
    if (leaf->physical != TARN_PHYSICAL_BYTE_ARRAY) {
        if (bytes.left != tarn_raw_width(leaf) || bytes.left > sizeof aligned) return false;
        raw = memcpy(aligned, bytes.at, bytes.left);
    }
    return tarn_convert_bound(conversion, raw, out);
}

static bool is_nan(const tarn_type *type, const tarn_value *value) {
    return tarn_type_is_floating(type) && isnan(value->real);
}

tarn_bounds tarn_parquet_decode_statistics(const tarn_parquet_reader *reader, const tarn_parquet_leaf *leaf,
                                           const tarn_type *type, const tarn_parquet_statistics *statistics) {
    tarn_bounds bounds = {0};
    if (statistics->null_count >= 0 || !leaf->max_definition) {
        bounds.has_null_count = true;
        bounds.null_count = leaf->max_definition ? (uint64_t)statistics->null_count : 0;
    }
    if (statistics->nan_count >= 0 || !tarn_type_is_floating(leaf->type)) {
        bounds.has_nan_count = true;
        bounds.nan_count = tarn_type_is_floating(leaf->type) ? (uint64_t)statistics->nan_count : 0;
    }
    if (!is_order_known(leaf, statistics)) return bounds;

    tarn_conversion conversion = tarn_conversion_of(leaf, type, &reader->calendar);
    bounds.has_min = decode_bound(&conversion, statistics->min, &bounds.min);
    bounds.has_max = decode_bound(&conversion, statistics->max, &bounds.max);
    bool has_both = bounds.has_min && bounds.has_max;
    /* Old writers that met a NaN first stopped updating either bound. */
    if ((bounds.has_min && is_nan(type, &bounds.min)) || (bounds.has_max && is_nan(type, &bounds.max)) ||
        (has_both && tarn_value_compare(type, &bounds.min, &bounds.max) > 0)) {
        bounds.has_min = bounds.has_max = false;
        return bounds;
    }
    /* Writers shorten only text, and give a zero bound the sign that suits them. */
    bool may_be_shortened = tarn_type_storage(type) == TARN_VIEWS;
    bool has_zero = has_both && tarn_type_is_floating(type) && (bounds.min.real == 0 || bounds.max.real == 0);
    bounds.exact = has_both && !has_zero && !statistics->min_inexact && !statistics->max_inexact &&
                   (!may_be_shortened || (statistics->min_exact && statistics->max_exact));
    return bounds;
}

tarn_bounds tarn_parquet_chunk_bounds(const tarn_parquet_reader *reader, const tarn_parquet_leaf *leaf,
                                      const tarn_type *type, const tarn_parquet_chunk *chunk) {
    tarn_bounds bounds = tarn_parquet_decode_statistics(reader, leaf, type, &chunk->statistics);
    bounds.has_rows = true;
    bounds.rows = chunk->values;
    if (leaf->type->id == TARN_NULL) {
        bounds.has_null_count = true;
        bounds.null_count = bounds.rows;
    }
    if (bounds.null_count > bounds.rows) bounds.has_null_count = false;
    return bounds;
}

tarn_status tarn_parquet_bounds(const tarn_parquet_reader *reader, size_t row_group, size_t leaf,
                                tarn_bounds *out, tarn_error *err) {
    tarn_parquet_chunk chunk;
    TRY(tarn_parquet_chunk_of(reader, row_group, leaf, &chunk, err));
    *out = tarn_parquet_chunk_bounds(reader, &reader->metadata.leaves[leaf],
                                     reader->metadata.leaves[leaf].type, &chunk);
    return TARN_OK;
}
