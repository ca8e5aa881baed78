#include "core/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define NULL_HASH 0x6a09e667f3bcc909

/* A dictionary up to this size has its entries hashed rather than its rows. */
#define SMALL_DICTIONARY 256

static inline uint64_t mix_16_bytes(const uint8_t *bytes, uint64_t low_key, uint64_t high_key) {
    uint64_t low = tarn_load_u64(bytes), high = tarn_load_u64(bytes + 8);
    tarn_u128 product = (tarn_u128)(low ^ low_key) * (high ^ high_key);
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) + low + high;
}

/* Names, keys and addresses mostly have 16 to 48 bytes. Three overlapping parts cover those without the
 * branches on their length that XXH3 would mispredict. */
uint64_t tarn_hash_bytes(const void *bytes, size_t size) {
    if (size < 16 || size > 48) return XXH3_64bits(bytes, size);
    const uint8_t *at = bytes;
    return tarn_hash_u64(size + mix_16_bytes(at, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b) +
                         mix_16_bytes(at + (size - 16) / 2, 0xa54ff53a5f1d36f1, 0x510e527fade682d1) +
                         mix_16_bytes(at + size - 16, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b));
}

static inline uint64_t hash_double(double value) {
    value = isnan(value) ? NAN : value + 0.0; /* the sum turns -0.0 into 0.0 */
    return tarn_hash_u64(tarn_load_u64(&value));
}

static uint64_t hash_children(const tarn_vector *v, size_t first, size_t count) {
    uint64_t hash = count;
    for (size_t i = first; i < first + count; i++)
        for (uint32_t c = 0; c < v->type->field_count; c++)
            hash = tarn_hash_combine(hash, tarn_hash_row(&v->children[c], i));
    return tarn_hash_u64(hash);
}

static ALWAYS_INLINE uint64_t hash_entry(const tarn_vector *v, const void *data, tarn_storage storage,
                                         size_t i) {
    const uint64_t *words = data;
    const tarn_range *ranges = data;
    switch (storage) {
    case TARN_I8: return tarn_hash_u64((uint64_t)((const int8_t *)data)[i]);
    case TARN_I16: return tarn_hash_u64((uint64_t)((const int16_t *)data)[i]);
    case TARN_I32: return tarn_hash_u64((uint64_t)((const int32_t *)data)[i]);
    case TARN_I64: return tarn_hash_u64(words[i]);
    case TARN_I128: return tarn_hash_u64(words[2 * i] + words[2 * i + 1] * 0xbf58476d1ce4e5b9);
    case TARN_F32: return hash_double(((const float *)data)[i]);
    case TARN_F64: return hash_double(((const double *)data)[i]);
    case TARN_VIEWS: return tarn_hash_string((const tarn_string *)data + i);
    case TARN_RANGES: return hash_children(v, ranges[i].offset, ranges[i].length);
    default: return hash_children(v, i, 1);
    }
}

uint64_t tarn_hash_row(const tarn_vector *v, size_t row) {
    size_t i = tarn_vector_entry(v, row);
    return v->nulls && v->nulls[i] ? NULL_HASH : hash_entry(v, v->data, tarn_type_storage(v->type), i);
}

static ALWAYS_INLINE void hash_rows(const tarn_vector *v, tarn_storage storage, size_t rows, bool combine,
                                    uint64_t *restrict hashes) {
    const uint32_t *codes = v->shape == TARN_DICTIONARY ? v->codes : NULL;
    const uint8_t *nulls = v->nulls;
    const void *data = v->data;
    for (size_t row = 0; row < rows; row++) {
        size_t i = codes ? codes[row] : row;
        uint64_t hash = hash_entry(v, data, storage, i);
        if (nulls && nulls[i]) hash = NULL_HASH;
        hashes[row] = combine ? tarn_hash_combine(hashes[row], hash) : hash;
    }
}

void tarn_hash_vector(const tarn_vector *v, size_t rows, bool combine, uint64_t *hashes) {
    if (v->shape == TARN_CONSTANT) {
        uint64_t hash = tarn_hash_row(v, 0);
        for (size_t row = 0; row < rows; row++)
            hashes[row] = combine ? tarn_hash_combine(hashes[row], hash) : hash;
        return;
    }
    if (v->shape == TARN_DICTIONARY && v->entries <= MIN(rows, SMALL_DICTIONARY)) {
        uint64_t of_entries[SMALL_DICTIONARY];
        tarn_vector entries = tarn_vector_entries(v);
        tarn_hash_vector(&entries, v->entries, false, of_entries);
        for (size_t row = 0; row < rows; row++) {
            uint64_t hash = of_entries[v->codes[row]];
            hashes[row] = combine ? tarn_hash_combine(hashes[row], hash) : hash;
        }
        return;
    }
    tarn_storage storage = tarn_type_storage(v->type);
    switch (storage) {
    case TARN_I32: hash_rows(v, TARN_I32, rows, combine, hashes); break;
    case TARN_I64: hash_rows(v, TARN_I64, rows, combine, hashes); break;
    case TARN_VIEWS: hash_rows(v, TARN_VIEWS, rows, combine, hashes); break;
    default: hash_rows(v, storage, rows, combine, hashes); break;
    }
}
