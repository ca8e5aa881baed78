/* A stream is a length and then elements: literals, and copies of earlier output. The low two bits of an
 * element's first byte, its tag, give its kind (Snappy's format_description.txt). */
#include "parquet/snappy.h"

#include <snappy-c.h>

#include "core/cursor.h"

#ifdef __x86_64__
#include <immintrin.h>

enum { LITERAL, COPY_1, COPY_2, COPY_4 }; /* by the bytes of offset that follow the tag */

#define MOVE_BYTES 16 /* a short element is moved with one load and one store */

typedef struct {
    const uint8_t *in, *in_end;
    uint8_t *out, *out_start, *out_end;
} stream;

static ALWAYS_INLINE void move(uint8_t *to, const uint8_t *from) {
    uint8_t bytes[MOVE_BYTES];
    memcpy(bytes, from, sizeof bytes);
    memcpy(to, bytes, sizeof bytes);
}

/* Where a copy overlaps itself it repeats a pattern, so the distance may double with each step. */
static ALWAYS_INLINE void copy_back(uint8_t *out, size_t offset, size_t length) {
    const uint8_t *from = out - offset, *end = out + length;
    for (; out - from < MOVE_BYTES && out < end; out += out - from) move(out, from);
    for (; out < end; out += MOVE_BYTES, from += MOVE_BYTES) move(out, from);
}

/* Any one element, with every check. */
static ALWAYS_INLINE bool decode_element(stream *s) {
    size_t tag = *s->in, kind = tag & 3, length = (tag >> 2) + 1, left = (size_t)(s->in_end - s->in) - 1;
    size_t extra = kind == COPY_4                        ? 4
                   : kind != LITERAL                     ? kind
                   : length > TARN_SNAPPY_INLINE_LITERAL ? length - TARN_SNAPPY_INLINE_LITERAL
                                                         : 0;
    if (extra > left) return false;
    size_t number = tarn_load_u32(s->in + 1) & ((UINT64_C(1) << 8 * extra) - 1);
    s->in += 1 + extra;
    if (kind == LITERAL && extra) length = number + 1;
    if (kind == COPY_1) length = (tag >> 2 & 7) + 4, number |= tag >> 5 << 8;
    if (length > (size_t)(s->out_end - s->out)) return false;
    if (kind == LITERAL) {
        if (length > left - extra) return false;
        if (length <= MOVE_BYTES)
            move(s->out, s->in);
        else
            memcpy(s->out, s->in, length);
        s->in += length;
    } else {
        if (number - 1 >= (size_t)(s->out - s->out_start)) return false;
        copy_back(s->out, number, length);
    }
    s->out += length;
    return true;
}

/* Ascending 64-bit numbers compress to a literal of the bytes that changed and a copy of the rest from the
 * number before. Moving those through memory waits for each store, so they are kept in a register. */
static ALWAYS_INLINE bool decode_ascending_numbers(stream *s) {
    size_t changed = (size_t)(*s->in >> 2) + 1;
    if (changed > 4 || s->out - s->out_start < 8) return false;
    uint64_t low = (UINT64_C(1) << 8 * changed) - 1, fixed = UINT64_C(0xffff) << 8 * (changed + 1) | 0xff;
    uint64_t expected = (uint64_t)(8 << 8 | (4 - changed) << 2 | COPY_1) << 8 * (changed + 1) | (changed - 1)
                                                                                                    << 2;
    if ((tarn_load_u64(s->in) & fixed) != expected) return false;
    const uint8_t *in = s->in;
    uint8_t *out = s->out;
    uint64_t high = tarn_load_u64(out - 8) & ~low;
    for (; s->in_end - in >= 8 && s->out_end - out >= 8 && (tarn_load_u64(in) & fixed) == expected;
         in += changed + 3, out += 8) {
        uint64_t number = high | (tarn_load_u64(in + 1) & low);
        memcpy(out, &number, sizeof number);
    }
    bool moved = in != s->in;
    s->in = in;
    s->out = out;
    return moved;
}

/* Goes on for as long as such runs follow one another closely. */
static bool decode_runs(stream *s) {
    for (int patience = 2; patience && s->in < s->in_end; patience--) {
        if (decode_ascending_numbers(s))
            patience = 8;
        else if (!decode_element(s))
            return false;
    }
    return true;
}

/* Finding an element takes decoding the one before, and that chain of loads sets a plain decoder's pace. So
 * every byte of a block is first decoded as if it were a tag, 32 at a time, along with the distance to the
 * tag after the next. The walk then costs one load for two elements. */
#define BLOCK_BYTES 1024 /* of input */
#define BLOCK_ROOM (BLOCK_BYTES + 64)
#define NOT_SHORT 0x80
#define PAIR_BYTES (2 * (MOVE_BYTES + 1)) /* the most input that two short elements take */
#define MOST_GROWTH 6                     /* bytes that short elements make of one */

typedef struct {

    uint8_t step[BLOCK_ROOM];      /* to the next tag; with NOT_SHORT unless one move does */
    uint8_t two_steps[BLOCK_ROOM]; /* the same for this element and the next */
    uint8_t length[BLOCK_ROOM];
    uint16_t offset[BLOCK_ROOM]; /* 0 for a literal */
} block;

#define LOAD(at) _mm256_loadu_si256((const __m256i_u *)(at))
#define STORE(at, bytes) _mm256_storeu_si256((__m256i_u *)(at), bytes)
#define EACH(byte) _mm256_set1_epi8((char)(byte))
#define BY_KIND(literal, copy_1, copy_2, copy_4) \
    _mm256_set1_epi32((int)((literal) | (copy_1) << 8 | (copy_2) << 16 | (uint32_t)(copy_4) << 24))

AVX2 static ALWAYS_INLINE void decode_tags(const uint8_t *in, size_t i, block *b) {
    __m256i tag = LOAD(in + i), next = LOAD(in + i + 1), kind = _mm256_and_si256(tag, EACH(3));
    __m256i is_literal = _mm256_cmpeq_epi8(kind, EACH(LITERAL)),
            is_near = _mm256_cmpeq_epi8(kind, EACH(COPY_1));
    __m256i length =
        _mm256_and_si256(_mm256_srli_epi16(tag, 2), _mm256_shuffle_epi8(BY_KIND(63, 7, 63, 0), kind));
    length = _mm256_add_epi8(length, _mm256_shuffle_epi8(BY_KIND(1, 4, 1, 127), kind));
    __m256i high =
        _mm256_blendv_epi8(LOAD(in + i + 2), _mm256_and_si256(_mm256_srli_epi16(tag, 5), EACH(7)), is_near);
    __m256i is_apart = _mm256_or_si256(_mm256_cmpeq_epi8(_mm256_max_epu8(next, length), next), is_literal);
    __m256i overlaps = _mm256_andnot_si256(is_apart, _mm256_cmpeq_epi8(high, EACH(0)));
    __m256i step = _mm256_add_epi8(_mm256_and_si256(length, is_literal), _mm256_add_epi8(kind, EACH(1)));
    /* A longer step than 16 would leave the two vectors that `join_steps` looks in. */
    __m256i is_long = _mm256_cmpgt_epi8(_mm256_max_epu8(length, step), EACH(MOVE_BYTES));

    STORE(b->step + i, _mm256_or_si256(step, _mm256_or_si256(is_long, overlaps)));
    STORE(b->length + i, length);
    __builtin_prefetch(in + i + BLOCK_BYTES);
    next = _mm256_andnot_si256(is_literal, next);
    high = _mm256_andnot_si256(is_literal, high);
    __m256i first = _mm256_unpacklo_epi8(next, high), second = _mm256_unpackhi_epi8(next, high);
    STORE(b->offset + i, _mm256_permute2x128_si256(first, second, 0x20));
    STORE(b->offset + i + 16, _mm256_permute2x128_si256(first, second, 0x31));
}

AVX2 static ALWAYS_INLINE void join_steps(size_t i, block *b) {
    __m256i places =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    __m256i step = LOAD(b->step + i), target = _mm256_add_epi8(step, places);
    /* A shuffle gives zero where an index has its top bit. */
    __m256i near = _mm256_shuffle_epi8(step, _mm256_add_epi8(target, EACH(0x70)));
    __m256i far = _mm256_shuffle_epi8(LOAD(b->step + i + 16), _mm256_sub_epi8(target, EACH(16)));
    STORE(b->two_steps + i, _mm256_adds_epu8(step, _mm256_or_si256(near, far)));
}

AVX2 static ALWAYS_INLINE uint8_t *move_element(const block *b, const uint8_t *in, size_t at, uint8_t *out) {
    size_t offset = b->offset[at];
    const uint8_t *from = out - offset;
    /* Compilers would branch here, and the kinds of elements cannot be predicted. */
    __asm__("test %1, %1; cmovz %2, %0" : "+r"(from) : "r"(offset), "r"(in + at + 1) : "cc");
    move(out, from);
    return out + b->length[at];
}

/* Stops at a pair that is not short, or whose offsets may reach before the output's start. */
AVX2 static ALWAYS_INLINE size_t walk_block(const block *b, const uint8_t *in, size_t at, size_t end,
                                            bool near_start, stream *s) {
    uint8_t *out = s->out, *start = s->out_start;
    while (at < end) {
        size_t two_steps = b->two_steps[at], second = at + b->step[at];
        if (UNLIKELY(two_steps >= NOT_SHORT)) break;
        if (near_start && UNLIKELY(MAX(b->offset[at], b->offset[second]) > out - start)) break;
        out = move_element(b, in, second, move_element(b, in, at, out));
        at += two_steps;
    }
    s->out = out;
    return at;
}

/* How much input may go through `walk_block` without passing either end. */
static ptrdiff_t safe_input(const stream *s) {
    return MIN(s->in_end - s->in, (s->out_end - s->out) / MOST_GROWTH) - PAIR_BYTES;
}

AVX2 static bool decode_avx2(stream *s) {
    _Alignas(32) block b;
    while (safe_input(s) > BLOCK_BYTES / 16) {
        if (!decode_runs(s)) return false;
        const uint8_t *in = s->in;
        ptrdiff_t size = MIN(safe_input(s), BLOCK_BYTES), end = size;
        for (ptrdiff_t i = 0; i < size + 32; i += 32) decode_tags(in, (size_t)i, &b);
        for (ptrdiff_t i = 0; i < size; i += 32) join_steps((size_t)i, &b);
        for (ptrdiff_t at = 0; at < end; at = s->in - in, end = MIN(end, at + safe_input(s))) {
            bool near_start = s->out - s->out_start < UINT16_MAX;
            s->in = in + (near_start ? walk_block(&b, in, (size_t)at, (size_t)end, true, s)
                                     : walk_block(&b, in, (size_t)at, (size_t)end, false, s));
            if (s->in < in + end && !decode_element(s)) return false;
        }
    }
    while (s->in < s->in_end)
        if (!decode_element(s)) return false;
    return s->out == s->out_end;
}
#endif

bool tarn_snappy_decompress(const uint8_t *in, size_t size, uint8_t *out, size_t out_size,
                            UNUSED tarn_isa isa) {
    tarn_cursor elements = {in, size};
    tarn_error ignored;
    uint64_t stated;
    if (tarn_cursor_varint(&elements, &stated, &ignored) || stated != out_size) return false;
#ifdef __x86_64__
    if (isa == TARN_ISA_AVX2) return decode_avx2(&(stream){elements.at, in + size, out, out, out + out_size});
#endif
    return snappy_uncompress((const char *)in, size, (char *)out, &out_size) == SNAPPY_OK;
}

const uint8_t *tarn_snappy_stored_bytes(const uint8_t *in, size_t size, size_t out_size) {
    tarn_cursor elements = {in, size};
    tarn_error ignored;
    uint64_t stated;
    if (tarn_cursor_varint(&elements, &stated, &ignored) || stated != out_size || elements.left <= out_size)
        return NULL;
    size_t extra = elements.left - out_size - 1; /* the bytes of a long literal's length */
    if (extra < 1 || extra > 3 || *elements.at != (TARN_SNAPPY_INLINE_LITERAL - 1 + extra) << 2) return NULL;
    return (tarn_load_u32(elements.at + 1) & ((UINT32_C(1) << 8 * extra) - 1)) + 1 == out_size
               ? elements.at + 1 + extra
               : NULL;
}
