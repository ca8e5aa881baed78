#include "text/byte_stream.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>
#include <zlib.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#include <zstd_errors.h>

#define PACKED_BLOCK_BYTES ((size_t)128 << 10)

typedef enum { PLAIN, GZIP, ZSTANDARD } packing;

struct tarn_byte_stream {
    tarn_file *file;
    uint64_t position;
    packing packing;
    tarn_buffer packed;
    size_t packed_used;
    bool inside_frame; /* packed files may hold several, one after another */
    z_stream gzip;
    ZSTD_DCtx *zstandard;
    const char *encoding; /* NULL unless `converter` is open */
    iconv_t converter;
    tarn_buffer unconverted;
};

static void *allocate_for_zlib(void *budget, unsigned count, unsigned size) {
    return tarn_object_alloc(budget, (size_t)count * size);
}

static void *allocate_for_zstd(void *budget, size_t size) {
    return tarn_object_alloc(budget, size);
}

static void release(UNUSED void *budget, void *object) {
    tarn_object_free(object);
}

static tarn_status start_unpacking(tarn_byte_stream *s, tarn_budget *budget, tarn_error *err) {
    uint8_t magic[4] = {0};
    if (s->file->size >= sizeof magic)
        TRY(s->file->read(s->file, &(tarn_read){0, sizeof magic, magic}, 1, err));
    uint32_t word = tarn_load_u32(magic);
    if (memcmp(magic, "\x1f\x8b\x08", 3) == 0) {
        s->gzip = (z_stream){.zalloc = allocate_for_zlib, .zfree = release, .opaque = budget};
        TRY_ALLOC(inflateInit2(&s->gzip, 16 + MAX_WBITS) == Z_OK, err);
        s->packing = GZIP;
    } else if (word == ZSTD_MAGICNUMBER || (word & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
        TRY_ALLOC(s->zstandard =
                      ZSTD_createDCtx_advanced((ZSTD_customMem){allocate_for_zstd, release, budget}),
                  err);
        ZSTD_DCtx_setParameter(s->zstandard, ZSTD_d_windowLogMax, ZSTD_WINDOWLOG_MAX);
        s->packing = ZSTANDARD;
    }
    return TARN_OK;
}

tarn_status tarn_byte_stream_open(tarn_budget *budget, tarn_file *file, const char *encoding,
                                  tarn_byte_stream **out, tarn_error *err) {
    SCOPED(tarn_byte_stream_closep) tarn_byte_stream *s = NULL;
    TRY_ALLOC(s = tarn_object_alloc(budget, sizeof *s), err);
    *s = (tarn_byte_stream){.file = file, .packed.budget = budget, .unconverted.budget = budget};
    TRY(start_unpacking(s, budget, err));
    if (encoding && strcasecmp(encoding, "UTF-8") != 0 && strcasecmp(encoding, "UTF8") != 0) {
        s->converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)s->converter == -1)
            return tarn_fail(err, TARN_INVALID, "INVALID_PARAMETER_VALUE.CHARSET",
                             "the encoding '%s' is unknown; `iconv -l` lists the names", encoding);
        s->encoding = encoding;
    }
    *out = TAKE(s);
    return TARN_OK;
}

void tarn_byte_stream_closep(tarn_byte_stream **stream) {
    tarn_byte_stream *s = TAKE(*stream);
    if (!s) return;
    if (s->packing == GZIP) inflateEnd(&s->gzip);
    ZSTD_freeDCtx(s->zstandard);
    if (s->encoding) iconv_close(s->converter);
    tarn_buffer_done(&s->packed);
    tarn_buffer_done(&s->unconverted);
    tarn_object_free(s);
}

bool tarn_byte_stream_is_packed(const tarn_byte_stream *stream) {
    return stream->packing != PLAIN;
}

uint64_t tarn_byte_stream_position(const tarn_byte_stream *stream) {
    return stream->position - (stream->packed.size - stream->packed_used);
}

static tarn_status read_stored(tarn_byte_stream *s, size_t size, tarn_buffer *out, tarn_error *err) {
    size = (size_t)MIN(size, s->file->size - s->position);
    TRY(tarn_buffer_reserve(out, out->size + size, err));
    if (size) TRY(s->file->read(s->file, &(tarn_read){s->position, size, out->data + out->size}, 1, err));
    s->position += size;
    out->size += size;
    return TARN_OK;
}

static tarn_status damaged(const tarn_byte_stream *s, const char *problem, tarn_error *err) {
    return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", "the %s data of %s is damaged: %s",
                     s->packing == GZIP ? "gzip" : "Zstandard", s->file->path, problem);
}

static tarn_status step_gzip(tarn_byte_stream *s, tarn_buffer *out, size_t end, tarn_error *err) {
    if (!s->inside_frame) inflateReset(&s->gzip);
    s->gzip.next_in = s->packed.data + s->packed_used;
    s->gzip.avail_in = (unsigned)(s->packed.size - s->packed_used);
    s->gzip.next_out = out->data + out->size;
    s->gzip.avail_out = (unsigned)(end - out->size);
    int code = inflate(&s->gzip, Z_NO_FLUSH);
    if (code == Z_MEM_ERROR) return tarn_fail_memory(err);
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
        return damaged(s, s->gzip.msg ? s->gzip.msg : "it cannot be unpacked", err);
    s->packed_used = s->packed.size - s->gzip.avail_in;
    out->size = end - s->gzip.avail_out;
    s->inside_frame = code != Z_STREAM_END;
    return TARN_OK;
}

static tarn_status step_zstandard(tarn_byte_stream *s, tarn_buffer *out, size_t end, tarn_error *err) {
    ZSTD_inBuffer from = {s->packed.data, s->packed.size, s->packed_used};
    ZSTD_outBuffer to = {out->data, end, out->size};
    size_t code = ZSTD_decompressStream(s->zstandard, &to, &from);
    if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation) return tarn_fail_memory(err);
    if (ZSTD_isError(code)) return damaged(s, ZSTD_getErrorName(code), err);
    s->packed_used = from.pos;
    out->size = to.pos;
    s->inside_frame = code != 0;
    return TARN_OK;
}

static tarn_status read_unpacked(tarn_byte_stream *s, size_t size, tarn_buffer *out, bool *ended,
                                 tarn_error *err) {
    if (s->packing == PLAIN) {
        *ended = size >= s->file->size - s->position;
        return read_stored(s, size, out, err);
    }
    size_t end = out->size + size;
    TRY(tarn_buffer_reserve(out, end, err));
    *ended = false;
    while (out->size < end) {
        if (s->packed_used == s->packed.size) {
            s->packed.size = s->packed_used = 0;
            TRY(read_stored(s, PACKED_BLOCK_BYTES, &s->packed, err));
        }
        *ended = !s->packed.size && !s->inside_frame;
        if (*ended) break;
        size_t before = out->size;
        TRY(s->packing == GZIP ? step_gzip(s, out, end, err) : step_zstandard(s, out, end, err));
        if (!s->packed.size && s->inside_frame && out->size == before)
            return damaged(s, "it ends early", err);
    }
    return TARN_OK;
}

tarn_status tarn_byte_stream_read(tarn_byte_stream *s, size_t size, tarn_buffer *out, bool *ended,
                                  tarn_error *err) {
    if (!s->encoding) return read_unpacked(s, size, out, ended, err);
    TRY(read_unpacked(s, size, &s->unconverted, ended, err));
    char *from = (char *)s->unconverted.data;
    size_t left = s->unconverted.size;
    int problem;
    do {
        TRY(tarn_buffer_reserve(out, out->size + 2 * left + 64, err));
        char *to = (char *)out->data + out->size;
        size_t room = out->capacity - out->size;
        problem = iconv(s->converter, &from, &left, &to, &room) == (size_t)-1 ? errno : 0;
        /* A converter may hold back a letter that an accent could follow. */
        if (!problem && *ended && iconv(s->converter, NULL, NULL, &to, &room) == (size_t)-1) problem = errno;
        out->size = out->capacity - room;
    } while (problem == E2BIG);
    if (problem == EILSEQ || (left && *ended))
        return tarn_fail(err, TARN_INVALID, "MALFORMED_CHARACTER_CODING",
                         "%s is not in the encoding %s: the byte 0x%02X has no place there", s->file->path,
                         s->encoding, (uint8_t)*from);
    memmove(s->unconverted.data, from, left);
    s->unconverted.size = left;
    return TARN_OK;
}
