#include "parquet/codec.h"

#include <brotli/decode.h>
#include <brotli/encode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <strings.h>
#include <zstd.h>

#include "parquet/snappy.h"

#define DEFAULT_ZSTD_LEVEL 1
#define DEFAULT_GZIP_LEVEL 6
#define MAX_GZIP_LEVEL 12
#define DEFAULT_BROTLI_LEVEL 4
#define HADOOP_HEADER_BYTES 8 /* two big-endian sizes: before and after compression */

void tarn_codecs_done(tarn_codecs *codecs) {
    ZSTD_freeCCtx(codecs->zstd_compressor);
    ZSTD_freeDCtx(codecs->zstd_decompressor);
    if (codecs->gzip_compressor) libdeflate_free_compressor(codecs->gzip_compressor);
    if (codecs->gzip_decompressor) libdeflate_free_decompressor(codecs->gzip_decompressor);
    *codecs = (tarn_codecs){.isa = codecs->isa};
}

bool tarn_codec_from_name(const char *name, tarn_codec *out) {
    static const struct {
        const char *name;
        tarn_codec codec;
    } known[] = {
        {"none", TARN_CODEC_NONE},
        {"uncompressed", TARN_CODEC_NONE},
        {"snappy", TARN_CODEC_SNAPPY},
        {"gzip", TARN_CODEC_GZIP},
        {"brotli", TARN_CODEC_BROTLI},
        {"zstd", TARN_CODEC_ZSTD},
        /* The format deprecates Hadoop's framing, and not every reader has it. */
        {"lz4", TARN_CODEC_LZ4_RAW},
        {"lz4_raw", TARN_CODEC_LZ4_RAW},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcasecmp(name, known[i].name) != 0) continue;
        *out = known[i].codec;
        return true;
    }
    return false;
}

uint32_t tarn_crc32(uint32_t crc, const void *bytes, size_t size) {
    return size ? libdeflate_crc32(crc, bytes, size) : crc;
}

static tarn_status refuse_codec(tarn_codec codec, tarn_error *err) {
    return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                     "compression codec %s (%d) is not supported", tarn_codec_name(codec), (int)codec);
}

/* Given enough room, compressors fail only for lack of memory. These return 0 then. */
static size_t compress_zstd(tarn_codecs *codecs, int level, const void *in, size_t size, void *out,
                            size_t room) {
    if (!codecs->zstd_compressor && !(codecs->zstd_compressor = ZSTD_createCCtx())) return 0;
    size_t made =
        ZSTD_compressCCtx(codecs->zstd_compressor, out, room, in, size, level ? level : DEFAULT_ZSTD_LEVEL);
    return ZSTD_isError(made) ? 0 : made;
}

static size_t compress_gzip(tarn_codecs *codecs, int level, const void *in, size_t size, void *out,
                            size_t room) {
    level = level > 0 ? MIN(level, MAX_GZIP_LEVEL) : DEFAULT_GZIP_LEVEL;
    if (codecs->gzip_compressor && codecs->gzip_level != level)
        libdeflate_free_compressor(TAKE(codecs->gzip_compressor));
    if (!codecs->gzip_compressor && !(codecs->gzip_compressor = libdeflate_alloc_compressor(level))) return 0;
    codecs->gzip_level = level;
    return libdeflate_gzip_compress(codecs->gzip_compressor, in, size, out, room);
}

static size_t compress_brotli(int level, const void *in, size_t size, void *out, size_t room) {
    level = level > 0 ? MIN(level, BROTLI_MAX_QUALITY) : DEFAULT_BROTLI_LEVEL;
    return BrotliEncoderCompress(level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, size, in, &room, out)
               ? room
               : 0;
}

static size_t compress_hadoop_lz4(const void *in, size_t size, uint8_t *out, size_t room) {
    int made = LZ4_compress_default(in, (char *)out + HADOOP_HEADER_BYTES, (int)size,
                                    (int)(room - HADOOP_HEADER_BYTES));
    uint32_t sizes[2] = {__builtin_bswap32((uint32_t)size), __builtin_bswap32((uint32_t)made)};
    memcpy(out, sizes, sizeof sizes);
    return made ? (size_t)made + HADOOP_HEADER_BYTES : 0;
}

tarn_status tarn_compress(tarn_codecs *codecs, tarn_codec codec, int level, const void *in, size_t size,
                          tarn_buffer *out, tarn_error *err) {
    if (codec == TARN_CODEC_NONE) return tarn_buffer_append(out, in, size, err);
    size_t room = size + size / 6 + 256; /* snappy's worst case is the largest */
    if (room > INT32_MAX)
        return tarn_fail(err, TARN_INVALID, "LIMIT_EXCEEDED", "a block of %zu bytes is too large to compress",
                         size);
    TRY(tarn_buffer_reserve(out, out->size + room, err));
    void *to = out->data + out->size;
    if (!size) in = "";
    size_t made;
    switch (codec) {
    case TARN_CODEC_SNAPPY: made = tarn_snappy_compress(in, size, to, codecs->isa); break;
    case TARN_CODEC_ZSTD: made = compress_zstd(codecs, level, in, size, to, room); break;
    case TARN_CODEC_GZIP: made = compress_gzip(codecs, level, in, size, to, room); break;
    case TARN_CODEC_BROTLI: made = compress_brotli(level, in, size, to, room); break;
    case TARN_CODEC_LZ4_RAW: made = (size_t)LZ4_compress_default(in, to, (int)size, (int)room); break;
    case TARN_CODEC_LZ4_HADOOP: made = compress_hadoop_lz4(in, size, to, room); break;
    default: return refuse_codec(codec, err);
    }
    TRY_ALLOC(made, err);
    out->size += made;
    return TARN_OK;
}

/* A page may hold several gzip members. */
static bool decompress_gzip(void *decompressor, const uint8_t *in, size_t size, uint8_t *out,
                            size_t out_size) {
    while (out_size) {
        size_t used, made;
        if (libdeflate_gzip_decompress_ex(decompressor, in, size, out, out_size, &used, &made)) return false;
        in += used, size -= used;
        out += made, out_size -= made;
    }
    return true;
}

static bool decompress_lz4(const void *in, size_t size, void *out, size_t out_size) {
    return LZ4_decompress_safe(in, out, (int)size, (int)out_size) == (int)out_size;
}

/* Frames, each a size and then the blocks that add up to it, each of those after its own size. */
static bool decompress_hadoop_lz4(const uint8_t *in, size_t size, uint8_t *out, size_t out_size) {
    while (size >= 4) {
        size_t frame = __builtin_bswap32(tarn_load_u32(in));
        in += 4, size -= 4;
        if (frame > out_size) return false;
        while (frame) {
            if (size < 4) return false;
            size_t block = __builtin_bswap32(tarn_load_u32(in));
            if (block > size - 4) return false;
            int made = LZ4_decompress_safe((const char *)in + 4, (char *)out, (int)block, (int)frame);
            if (made <= 0) return false;
            in += 4 + block, size -= 4 + block;
            out += made, out_size -= (size_t)made, frame -= (size_t)made;
        }
    }
    return !size && !out_size;
}

tarn_status tarn_decompress(tarn_codecs *codecs, tarn_codec codec, const void *in, size_t size, void *out,
                            size_t out_size, tarn_error *err) {
    size_t made = out_size;
    bool ok;
    switch (codec) {
    case TARN_CODEC_NONE:
        ok = size == out_size;
        if (ok && size) memcpy(out, in, size);
        break;
    case TARN_CODEC_SNAPPY: ok = tarn_snappy_decompress(in, size, out, out_size, codecs->isa); break;
    case TARN_CODEC_ZSTD:
        if (!codecs->zstd_decompressor) TRY_ALLOC(codecs->zstd_decompressor = ZSTD_createDCtx(), err);
        made = ZSTD_decompressDCtx(codecs->zstd_decompressor, out, out_size, in, size);
        ok = !ZSTD_isError(made);
        break;
    case TARN_CODEC_GZIP:
        if (!codecs->gzip_decompressor)
            TRY_ALLOC(codecs->gzip_decompressor = libdeflate_alloc_decompressor(), err);
        ok = decompress_gzip(codecs->gzip_decompressor, in, size, out, out_size);
        break;
    case TARN_CODEC_BROTLI:
        ok = BrotliDecoderDecompress(size, in, &made, out) == BROTLI_DECODER_RESULT_SUCCESS;
        break;
    case TARN_CODEC_LZ4_RAW: ok = decompress_lz4(in, size, out, out_size); break;
    case TARN_CODEC_LZ4_HADOOP: /* older Arrow wrote bare blocks under this id */
        ok = decompress_hadoop_lz4(in, size, out, out_size) || decompress_lz4(in, size, out, out_size);
        break;
    default: return refuse_codec(codec, err);
    }
    if (ok && made == out_size) return TARN_OK;
    return tarn_fail_corrupt(err, "%s data does not decompress to its stated %zu bytes",
                             tarn_codec_name(codec), out_size);
}
