#include "exec/aggregate/key_hasher.h"

#include "core/hash.h"

/* The hash of each entry of key `k`, or NULL if its rows are to be hashed. */
static tarn_status hash_entries(tarn_key_hasher *hasher, size_t k, const tarn_vector *v, size_t rows,
                                tarn_budget *budget, const uint64_t **out, tarn_error *err) {
    *out = NULL;
    if (k >= TARN_HASHED_DICTIONARIES || v->shape != TARN_DICTIONARY || !v->dictionary_id ||
        tarn_type_storage(v->type) < TARN_VIEWS)
        return TARN_OK;
    __auto_type known = &hasher->dictionaries[k];
    if (known->id != v->dictionary_id) known->rows_seen = known->hashes.size = 0;
    known->id = v->dictionary_id;
    known->rows_seen += rows;
    if (known->rows_seen < v->entries) return TARN_OK;
    if (!known->hashes.size) {
        known->hashes.budget = budget;
        TRY(tarn_buffer_reserve(&known->hashes, v->entries * sizeof **out, err));
        known->hashes.size = v->entries * sizeof **out;
        tarn_vector entries = tarn_vector_entries(v);
        tarn_hash_vector(&entries, v->entries, false, (uint64_t *)known->hashes.data);
    }
    *out = (const uint64_t *)known->hashes.data;
    return TARN_OK;
}

tarn_status tarn_hash_keys(tarn_key_hasher *hasher, const tarn_batch *keys, tarn_arena *scratch,
                           uint64_t **out, tarn_error *err) {
    size_t rows = keys->rows;
    uint64_t *hashes;
    NEW_RAW(hashes, rows, scratch, err);
    for (size_t k = 0; k < keys->column_count; k++) {
        const uint32_t *codes = keys->columns[k].codes;
        const uint64_t *of_entries;
        TRY(hash_entries(hasher, k, &keys->columns[k], rows, scratch->budget, &of_entries, err));
        if (!of_entries) tarn_hash_vector(&keys->columns[k], rows, k > 0, hashes);
        for (size_t i = 0; of_entries && i < rows; i++)
            hashes[i] = k ? tarn_hash_combine(hashes[i], of_entries[codes[i]]) : of_entries[codes[i]];
    }
    /* Products leave the low bits weak. */
    for (size_t i = 0; i < rows; i++) hashes[i] ^= hashes[i] >> 32;
    *out = hashes;
    return TARN_OK;
}

void tarn_key_hasher_done(tarn_key_hasher *hasher) {
    for (size_t k = 0; k < TARN_HASHED_DICTIONARIES; k++) tarn_buffer_done(&hasher->dictionaries[k].hashes);
}
