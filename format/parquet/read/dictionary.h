/* A chunk's dictionary, in the type that the column is read as. */
#pragma once

#include "parquet/read/pages.h"
#include "parquet/read/values.h"

/* Set the budgets of the buffers and the arena. */
typedef struct {
    bool is_loaded;
    uint32_t count;
    void *entries;  /* `count` of them, then a zeroed one that stands for null */
    uint8_t *nulls; /* NULL until a row has needed the null entry */
    uint64_t id;
    tarn_buffer page, values;
    tarn_arena arena;
} tarn_dictionary;

MUST_USE tarn_status tarn_dictionary_load(tarn_dictionary *dictionary, tarn_page_stream *pages,
                                          const tarn_page_header *header, const tarn_conversion *conversion,
                                          tarn_decode_scratch *scratch, tarn_error *err);
void tarn_dictionary_done(tarn_dictionary *dictionary);

MUST_USE tarn_status tarn_dictionary_check_codes(const tarn_dictionary *dictionary, const uint32_t *codes,
                                                 size_t count, tarn_isa isa, tarn_error *err);

/* From now on vectors have the null entry, under a new id. */
MUST_USE tarn_status tarn_dictionary_allow_null(tarn_dictionary *dictionary, tarn_error *err);

static inline tarn_vector tarn_dictionary_vector(const tarn_dictionary *dictionary, const tarn_type *type,
                                                 const uint32_t *codes) {
    return (tarn_vector){.type = type,
                         .shape = TARN_DICTIONARY,
                         .entries = dictionary->count + (dictionary->nulls != NULL),
                         .data = dictionary->entries,
                         .nulls = dictionary->nulls,
                         .codes = codes,
                         .dictionary_id = dictionary->id};
}
