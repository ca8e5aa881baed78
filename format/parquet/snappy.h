/* Snappy for column data, whose elements are mostly a few bytes long. With AVX2 it is quicker on such pages
 * than the system's library, which it calls otherwise. */
#pragma once

#include "core/base.h"

/* False unless `in` is valid and holds exactly `out_size` bytes. It may read TARN_PADDING bytes past the end
 * of `in`, and write as many past the end of `out`. */
MUST_USE bool tarn_snappy_decompress(const uint8_t *in, size_t size, uint8_t *out, size_t out_size,
                                     tarn_isa isa);

/* What does not compress, as packed numbers do not, is stored as one long literal: its place in `in`, or
 * NULL. */
const uint8_t *tarn_snappy_stored_bytes(const uint8_t *in, size_t size, size_t out_size);

#define TARN_SNAPPY_INLINE_LITERAL 60 /* the longest whose length is in its tag */

/* Returns the size, or 0 without memory. `out` has room for `size + size / 6 + 32` bytes. */
size_t tarn_snappy_compress(const uint8_t *in, size_t size, uint8_t *out, tarn_isa isa);

/* The same as one literal, which `tarn_snappy_stored_bytes` finds. It takes at most this many bytes more. */
#define TARN_SNAPPY_STORED_EXTRA 10
size_t tarn_snappy_store(const uint8_t *in, size_t size, uint8_t *out);
