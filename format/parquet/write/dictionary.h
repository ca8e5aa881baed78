/* The distinct values of one column chunk, numbered as they first appear. */
#pragma once

#include "core/vector.h"

/* Holds numbers or strings, never both. */
typedef struct {
    size_t count;
    size_t text_bytes;
    tarn_buffer entries; /* int64_t or tarn_string, by code */
    tarn_buffer slots;   /* a hash table of one more than each code */
    size_t slot_count;
    tarn_arena text;
    /* The input's dictionary that `translation` maps to these codes, and the last one seen. */
    uint64_t translated_id, seen_id;
    tarn_buffer translation;
} tarn_write_dictionary;

void tarn_write_dictionary_init(tarn_write_dictionary *dictionary, tarn_budget *budget);
void tarn_write_dictionary_clear(tarn_write_dictionary *dictionary); /* keeps the memory */
void tarn_write_dictionary_done(tarn_write_dictionary *dictionary);

/* These write each value's code, and add the values that are new. */
MUST_USE tarn_status tarn_write_dictionary_numbers(tarn_write_dictionary *dictionary, const int64_t *values,
                                                   size_t count, uint32_t *codes, tarn_error *err);
MUST_USE tarn_status tarn_write_dictionary_strings(tarn_write_dictionary *dictionary,
                                                   const tarn_string *values, size_t count, uint32_t *codes,
                                                   tarn_error *err);

/* The same for the listed entries of a vector of strings, or without a list for those from `first` on. Nulls
 * are not told from their strings. */
MUST_USE tarn_status tarn_write_dictionary_vector(tarn_write_dictionary *dictionary, const tarn_vector *v,
                                                  const uint32_t *entries, size_t first, size_t count,
                                                  uint32_t *codes, tarn_error *err);

/* How many distinct values to expect among `total`, if the first `sampled` held `in_all`, and the first half
 * of those `in_half`. */
double tarn_project_distinct(size_t in_half, size_t in_all, size_t sampled, double total);
