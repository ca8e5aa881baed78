#include "exec/join/keys.h"

#include "core/hash.h"

static ALWAYS_INLINE int64_t integer_at(const void *data, size_t width, size_t i) {
    switch (width) {
    case 1: return ((const int8_t *)data)[i];
    case 2: return ((const int16_t *)data)[i];
    case 4: return ((const int32_t *)data)[i];
    default: return ((const int64_t *)data)[i];
    }
}

static ALWAYS_INLINE void bounds_of_width(const tarn_vector *v, size_t width, size_t rows, int64_t *min,
                                          int64_t *max) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    const uint8_t *nulls = v->nulls;
    const void *data = v->data;
    for (size_t i = 0; i < rows; i++) {
        int64_t value = integer_at(data, width, i);
        if (nulls && nulls[i]) continue;
        low = MIN(low, value);
        high = MAX(high, value);
    }
    *min = low;
    *max = high;
}

static ALWAYS_INLINE void bounds(const tarn_vector *v, size_t rows, int64_t *min, int64_t *max) {
    size_t width = tarn_type_width(v->type);
    if (width == 8)
        bounds_of_width(v, 8, rows, min, max);
    else if (width == 4)
        bounds_of_width(v, 4, rows, min, max);
    else
        bounds_of_width(v, width, rows, min, max);
}

AVX2 static void bounds_avx2(const tarn_vector *v, size_t rows, int64_t *min, int64_t *max) {
    bounds(v, rows, min, max);
}

bool tarn_integer_bounds(const tarn_vector *v, size_t rows, tarn_isa isa, int64_t *min, int64_t *max) {
    if (isa == TARN_ISA_AVX2)
        bounds_avx2(v, rows, min, max);
    else
        bounds(v, rows, min, max);
    return *min <= *max;
}

static ALWAYS_INLINE void offsets(const tarn_vector *v, size_t first, size_t rows, uint64_t min,
                                  uint64_t *restrict out) {
    size_t width = tarn_type_width(v->type);
    const void *data = v->data;
    if (v->shape == TARN_FLAT && width == 8)
        for (size_t i = 0; i < rows; i++) out[i] = (uint64_t)integer_at(data, 8, first + i) - min;
    else if (v->shape == TARN_FLAT && width == 4)
        for (size_t i = 0; i < rows; i++) out[i] = (uint64_t)integer_at(data, 4, first + i) - min;
    else
        for (size_t i = 0; i < rows; i++)
            out[i] = (uint64_t)integer_at(data, width, tarn_vector_entry(v, first + i)) - min;
}

AVX2 static void offsets_avx2(const tarn_vector *v, size_t first, size_t rows, uint64_t min, uint64_t *out) {
    offsets(v, first, rows, min, out);
}

void tarn_integer_offsets(const tarn_vector *v, size_t first, size_t rows, int64_t min, tarn_isa isa,
                          uint64_t *out) {
    if (isa == TARN_ISA_AVX2)
        offsets_avx2(v, first, rows, (uint64_t)min, out);
    else
        offsets(v, first, rows, (uint64_t)min, out);
}

tarn_status tarn_key_packing_choose(tarn_key_packing *packing, const tarn_batch *rows, tarn_key_columns keys,
                                    tarn_isa isa, tarn_arena *arena, tarn_error *err) {
    *packing = (tarn_key_packing){0};
    for (size_t k = 0; k < keys.count; k++)
        if (!tarn_is_packable(rows->columns[keys.places[k]].type)) return TARN_OK;
    tarn_key_range *ranges;
    NEW(ranges, keys.count, arena, err);
    tarn_u128 code_count = 1;
    for (size_t k = 0; k < keys.count; k++) {
        int64_t min, max;
        if (!tarn_integer_bounds(&rows->columns[keys.places[k]], rows->rows, isa, &min, &max)) min = max = 0;
        tarn_u128 span = (tarn_u128)((tarn_i128)max - min) + 1;
        ranges[k] = (tarn_key_range){min, (uint64_t)span, (uint64_t)code_count};
        code_count *= span + keys.null_safe[k];
        if (code_count >= TARN_NO_CODE) return TARN_OK;
    }
    *packing = (tarn_key_packing){ranges, (uint64_t)code_count};
    return TARN_OK;
}

static void mark_nulls(const tarn_vector *v, size_t first, size_t count, uint64_t mark, uint64_t *codes) {
    for (size_t i = 0; v->nulls && i < count; i++)
        codes[i] = v->nulls[tarn_vector_entry(v, first + i)] ? mark : codes[i];
}

static ALWAYS_INLINE void pack(const tarn_key_range *ranges, const tarn_batch *rows, tarn_key_columns keys,
                               size_t first, size_t count, uint64_t *restrict codes) {
    if (!keys.count) memset(codes, 0, count * sizeof *codes);
    for (size_t k = 0; k < keys.count; k++) {
        const tarn_vector *v = &rows->columns[keys.places[k]];
        uint64_t later[TARN_BATCH_ROWS], *part = k ? later : codes, span = ranges[k].span,
                                         stride = ranges[k].stride;
        offsets(v, first, count, (uint64_t)ranges[k].min, part);
        for (size_t i = 0; i < count; i++) part[i] = part[i] < span ? part[i] : TARN_NO_CODE;
        mark_nulls(v, first, count, keys.null_safe[k] ? span : TARN_NO_CODE, part);
        for (size_t i = 0; k && i < count; i++)
            codes[i] = (codes[i] == TARN_NO_CODE) | (later[i] == TARN_NO_CODE) ? TARN_NO_CODE
                                                                               : codes[i] + later[i] * stride;
    }
}

AVX2 static void pack_avx2(const tarn_key_range *ranges, const tarn_batch *rows, tarn_key_columns keys,
                           size_t first, size_t count, uint64_t *codes) {
    pack(ranges, rows, keys, first, count, codes);
}

void tarn_key_hashes(const tarn_batch *rows, tarn_key_columns keys, size_t first, size_t count,
                     uint64_t *hashes) {
    if (!keys.count) memset(hashes, 0, count * sizeof *hashes);
    for (size_t k = 0; k < keys.count; k++) {
        const tarn_vector *v = &rows->columns[keys.places[k]];
        if (first == 0) {
            tarn_hash_vector(v, count, k > 0, hashes);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            uint64_t hash = tarn_hash_row(v, first + i);
            hashes[i] = k ? tarn_hash_combine(hashes[i], hash) : hash;
        }
    }
}

void tarn_key_codes(const tarn_key_packing *packing, const tarn_batch *rows, tarn_key_columns keys,
                    size_t first, size_t count, tarn_isa isa, uint64_t *codes) {
    if (packing->ranges && isa == TARN_ISA_AVX2) {
        pack_avx2(packing->ranges, rows, keys, first, count, codes);
    } else if (packing->ranges) {
        pack(packing->ranges, rows, keys, first, count, codes);
    } else {
        tarn_key_hashes(rows, keys, first, count, codes);
        for (size_t i = 0; i < count; i++) codes[i] >>= 1; /* never TARN_NO_CODE */
        for (size_t k = 0; k < keys.count; k++)
            if (!keys.null_safe[k])
                mark_nulls(&rows->columns[keys.places[k]], first, count, TARN_NO_CODE, codes);
    }
}
