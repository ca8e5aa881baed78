/* A plain compressor waits at each step, first for a chain of loads and then for a branch that it cannot
 * predict. This one cuts the input into lanes, whose steps are independent and have no branches, so that they
 * overlap. A round of steps only notes matches; their elements are written afterwards. */
#include <snappy-c.h>

#include "parquet/snappy.h"
#include "parquet/varint.h"

#define NEAR_OFFSETS 2048 /* a copy from nearer than this, of up to 11 bytes, has the short form */

static uint8_t *put_literal(uint8_t *out, const uint8_t *bytes, size_t length) {
    if (!length) return out;
    uint32_t less_one = (uint32_t)length - 1;
    size_t extra = length <= TARN_SNAPPY_INLINE_LITERAL ? 0 : 4 - (size_t)__builtin_clz(less_one) / 8;
    *out++ = (uint8_t)((extra ? TARN_SNAPPY_INLINE_LITERAL - 1 + extra : less_one) << 2);
    memcpy(out, &less_one, sizeof less_one);
    memcpy(out + extra, bytes, length);
    return out + extra + length;
}

size_t tarn_snappy_store(const uint8_t *in, size_t size, uint8_t *out) {
    return (size_t)(put_literal(tarn_put_varint(out, size), in, size) - out);
}

#ifdef __x86_64__
#include <immintrin.h>

#define LANES 6
#define SMALLEST_INPUT ((size_t)64 << 10) /* shorter lanes would have too little history */
#define HASH_BITS 12
#define ROUND_STEPS 128
#define SHORTEST_MATCH 4
#define LONGEST_STEP 64 /* also the longest copy that one element holds */
#define SHORT_LITERAL 16

typedef struct {
    uint32_t position;
    uint16_t offset, length;
} match;

typedef struct {
    size_t position, end;
    size_t written; /* the input before this is in the output */
    size_t stride;  /* after a miss; it grows where nothing matches */
    uint8_t *out_start, *out;
    size_t match_count;
    match matches[ROUND_STEPS];
    uint16_t seen[1 << HASH_BITS]; /* by hash, the low bits of a position already passed */
} lane;

AVX2 static ALWAYS_INLINE size_t equal_of_32(const uint8_t *a, const uint8_t *b) {
    __m256i equal =
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i_u *)a), _mm256_loadu_si256((const __m256i_u *)b));
    return _tzcnt_u32(~(uint32_t)_mm256_movemask_epi8(equal));
}

/* Notes a match at `*next`, and moves that on only if the match is good. Returns the next position. */
AVX2 static ALWAYS_INLINE size_t step(const uint8_t *in, size_t position, lane *l, match **next) {
    const uint8_t *at = in + position;
    uint16_t *seen = &l->seen[tarn_load_u32(at) * 0x9e3779b1u >> (32 - HASH_BITS)];
    size_t offset = (uint16_t)(position - *seen);
    *seen = (uint16_t)position;
    size_t length = equal_of_32(at, at - offset);
    /* With an offset of 0 the bytes were compared with themselves. */
    if (UNLIKELY(length == 32)) length = offset ? length + equal_of_32(at + 32, at + 32 - offset) : 0;
    **next = (match){(uint32_t)position, (uint16_t)offset, (uint16_t)length};
    /* Compilers would branch here. */
    __asm__("cmp %3, %0; cmovb %2, %0; cmovae %4, %1"
            : "+&r"(length), "+&r"(*next)
            : "m"(l->stride), "i"(SHORTEST_MATCH), "r"(*next + 1)
            : "cc");
    return position + length;
}

/* A copy's two or three bytes, with their number in the fourth. */
static ALWAYS_INLINE uint32_t copy_element(uint32_t offset, uint32_t length) {
    bool is_near = (offset < NEAR_OFFSETS) & (length < 12);
    uint32_t near = 2 << 24 | offset >> 8 << 5 | (length - 4) << 2 | 1, far = 3 << 24 | (length - 1) << 2 | 2;
    return offset << 8 | (is_near ? near : far);
}

AVX2 static ALWAYS_INLINE void write_matches(const uint8_t *in, lane *l) {
    uint32_t elements[ROUND_STEPS];
    size_t count = l->match_count, written = l->written;
    for (size_t i = 0; i < count; i++) {
        uint32_t both = tarn_load_u32(&l->matches[i].offset);
        elements[i] = copy_element(both & UINT16_MAX, both >> 16);
    }
    uint8_t *out = l->out;
    for (size_t i = 0; i < count; i++) {
        size_t position = l->matches[i].position, literal = position - written;
        if (UNLIKELY(literal > SHORT_LITERAL)) {
            out = put_literal(out, in + written, literal);
        } else {
            *out = (uint8_t)((literal - 1) << 2);
            memcpy(out + 1, in + written, SHORT_LITERAL);
            out += literal + (literal != 0);
        }
        written = position + l->matches[i].length;
        uint32_t element = elements[i];
        memcpy(out, &element, sizeof element);
        out += element >> 24;
    }
    l->out = out;
    l->written = written;
    l->stride = l->match_count > ROUND_STEPS / 64 ? 1 : MIN(2 * l->stride + 1, LONGEST_STEP - 1);
}

/* Goes on until one of the lanes is about at its end. */
AVX2 static ALWAYS_INLINE void run_lanes(const uint8_t *in, lane *lanes, size_t count) {
    for (;;) {
        size_t steps = ROUND_STEPS, positions[LANES];
        match *next[LANES];
        for (size_t i = 0; i < count; i++) {
            positions[i] = lanes[i].position;
            next[i] = lanes[i].matches;
            steps = MIN(steps, (lanes[i].end - positions[i]) / LONGEST_STEP);
        }
        if (!steps) return;
        for (size_t left = steps; left; left--)
#pragma GCC unroll 8
            for (size_t i = 0; i < count; i++) positions[i] = step(in, positions[i], &lanes[i], &next[i]);
        for (size_t i = 0; i < count; i++) {
            lanes[i].position = positions[i];
            lanes[i].match_count = (size_t)(next[i] - lanes[i].matches);
        }
        for (size_t i = 0; i < count; i++) write_matches(in, &lanes[i]);
    }
}

AVX2 static size_t compress_avx2(const uint8_t *in, size_t size, uint8_t *out) {
    lane lanes[LANES];
    uint8_t *end = tarn_put_varint(out, size);
    for (size_t i = 0; i < LANES; i++) {
        lane *l = &lanes[i];
        l->position = l->written = size * i / LANES;
        l->end = size * (i + 1) / LANES;
        l->stride = 1;
        l->out = l->out_start = end + l->position + l->position / 8;
        for (size_t hash = 0; hash < COUNT_OF(l->seen); hash++) l->seen[hash] = (uint16_t)l->position;
    }
    run_lanes(in, lanes, LANES);
    for (lane *l = lanes; l < lanes + LANES; l++) {
        run_lanes(in, l, 1);
        size_t made = (size_t)(put_literal(l->out, in + l->written, l->end - l->written) - l->out_start);
        end = (uint8_t *)memmove(end, l->out_start, made) + made;
    }
    return (size_t)(end - out);
}
#endif

size_t tarn_snappy_compress(const uint8_t *in, size_t size, uint8_t *out, UNUSED tarn_isa isa) {
#ifdef __x86_64__
    if (isa == TARN_ISA_AVX2 && size >= SMALLEST_INPUT) return compress_avx2(in, size, out);
#endif
    size_t made = snappy_max_compressed_length(size);
    return snappy_compress((const char *)in, size, (char *)out, &made) == SNAPPY_OK ? made : 0;
}
