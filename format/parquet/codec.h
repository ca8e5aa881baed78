/* Block compression with every Parquet codec but LZO. */
#pragma once

#include "core/memory.h"
#include "parquet/format.h"

#define TARN_DEFAULT_LEVEL 0

/* The codec libraries' contexts, made on first use. Zeroed is ready. One thread at a time. */
typedef struct {
    void *zstd_compressor, *zstd_decompressor, *gzip_compressor, *gzip_decompressor;
    int gzip_level;
    tarn_isa isa; /* its owner may set it, for quicker Snappy */
} tarn_codecs;

void tarn_codecs_done(tarn_codecs *codecs); /* leaves it usable */

/* By Spark's names, in any case: none, uncompressed, snappy, gzip, brotli, lz4, lz4_raw, zstd. */
bool tarn_codec_from_name(const char *name, tarn_codec *out);

/* Appends to `out`. */
MUST_USE tarn_status tarn_compress(tarn_codecs *codecs, tarn_codec codec, int level, const void *in,
                                   size_t size, tarn_buffer *out, tarn_error *err);

/* Fails unless the result has exactly `out_size` bytes. TARN_PADDING bytes past the end of `in` may be read,
 * and as many past the end of `out` written. */
MUST_USE tarn_status tarn_decompress(tarn_codecs *codecs, tarn_codec codec, const void *in, size_t size,
                                     void *out, size_t out_size, tarn_error *err);

/* The CRC-32 of pages, as in gzip. Start with a `crc` of 0. */
uint32_t tarn_crc32(uint32_t crc, const void *bytes, size_t size);
