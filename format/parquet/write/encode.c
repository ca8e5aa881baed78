#include "parquet/write/encode.h"

#include "parquet/varint.h"

#define PACK 8 /* values are packed eight at a time, into as many bytes as each has bits */
#define DELTA_BLOCK 256
#define DELTA_MINIBLOCKS 4
#define DELTA_MINIBLOCK (DELTA_BLOCK / DELTA_MINIBLOCKS)

static inline uint8_t *put_signed(uint8_t *out, int64_t value) {
    return tarn_put_varint(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

/* Stores whole words, so it writes up to 7 bytes too many. A constant `width` leaves only shifts. */
static ALWAYS_INLINE void pack_groups(const void *values, bool wide, size_t groups, unsigned width,
                                      uint8_t *out) {
    for (size_t group = 0; group < groups; group++, out += width) {
        uint8_t *at = out;
        uint64_t word = 0;
        unsigned filled = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < PACK; i++) {
            size_t index = group * PACK + i;
            uint64_t value = wide ? ((const uint64_t *)values)[index] : ((const uint32_t *)values)[index];
            word |= value << filled;
            filled += width;
            if (filled < 64) continue;
            memcpy(at, &word, sizeof word);
            at += sizeof word;
            filled -= 64;
            word = filled ? value >> (width - filled) : 0;
        }
        if (filled) memcpy(at, &word, sizeof word);
    }
}

#define PACK_CASE(bits) \
    case (bits): \
        pack_groups(values, false, groups, (bits), out); \
        break
#define PACK_CASES_FROM(bits) \
    PACK_CASE(bits); \
    PACK_CASE((bits) + 1); \
    PACK_CASE((bits) + 2); \
    PACK_CASE((bits) + 3)

static uint8_t *pack(const uint32_t *values, size_t groups, unsigned width, uint8_t *out) {
    switch (width) {
        PACK_CASES_FROM(1);
        PACK_CASES_FROM(5);
        PACK_CASES_FROM(9);
        PACK_CASES_FROM(13);
        PACK_CASES_FROM(17);
        PACK_CASES_FROM(21);
        PACK_CASES_FROM(25);
        PACK_CASES_FROM(29);
    default: break;
    }
    return out + groups * width;
}

static uint8_t *put_literals(const uint32_t *values, size_t count, unsigned width, uint8_t *out) {
    size_t groups = (count + PACK - 1) / PACK;
    return groups ? pack(values, groups, width, tarn_put_varint(out, groups << 1 | 1)) : out;
}

static ALWAYS_INLINE bool group_is_all(const uint32_t *values, uint32_t value) {
    uint64_t pair = value * UINT64_C(0x100000001), difference = 0;
    for (size_t i = 0; i < PACK; i += 2) difference |= tarn_load_u64(values + i) ^ pair;
    return !difference;
}

/* Runs begin only at a multiple of eight values into the literals, and short ones stay literal: they would
 * save little, and slow readers down. */
static ALWAYS_INLINE uint8_t *hybrid(const uint32_t *values, size_t count, unsigned width, uint8_t *out) {
    size_t shortest_run = width >= 8 ? 8 : width >= 4 ? 16 : 32, literals_start = 0;
    for (size_t at = 0; at + shortest_run <= count;) {
        uint32_t value = values[at];
        if (!(group_is_all(values + at, value) & group_is_all(values + at + shortest_run - PACK, value))) {
            at += PACK;
            continue;
        }
        size_t end = at + PACK;
        while (end + PACK <= count && group_is_all(values + end, value)) end += PACK;
        while (end < count && values[end] == value) end++;
        if (end - at < shortest_run) {
            at += PACK;
            continue;
        }
        out = put_literals(values + literals_start, at - literals_start, width, out);
        out = tarn_put_varint(out, (end - at) << 1);
        memcpy(out, &value, sizeof value);
        out += (width + 7) / 8;
        at = literals_start = end;
    }
    return put_literals(values + literals_start, count - literals_start, width, out);
}

static uint8_t *hybrid_portable(const uint32_t *values, size_t count, unsigned width, uint8_t *out) {
    return hybrid(values, count, width, out);
}

AVX2 static uint8_t *hybrid_avx2(const uint32_t *values, size_t count, unsigned width, uint8_t *out) {
    return hybrid(values, count, width, out);
}

tarn_status tarn_encode_hybrid(tarn_isa isa, uint32_t *values, size_t count, unsigned width, tarn_buffer *out,
                               tarn_error *err) {
    TRY(tarn_buffer_reserve(out, out->size + (count / PACK + 1) * (width + 1) + TARN_LONGEST_VARINT, err));
    memset(values + count, 0, (PACK - 1) * sizeof *values);
    uint8_t *end =
        (isa == TARN_ISA_AVX2 ? hybrid_avx2 : hybrid_portable)(values, count, width, out->data + out->size);
    out->size = (size_t)(end - out->data);
    return TARN_OK;
}

/* Encodes the `count` steps that follow `values[0]`. */
static ALWAYS_INLINE uint8_t *delta_block(const int64_t *values, size_t count, bool narrow, uint8_t *out) {
    int64_t steps[DELTA_BLOCK], least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t step = (uint64_t)values[i + 1] - (uint64_t)values[i];
        steps[i] = narrow ? (int32_t)step : (int64_t)step;
        least = MIN(least, steps[i]);
    }
    for (size_t i = count; i % DELTA_MINIBLOCK; i++) steps[i] = least;

    uint8_t *widths = put_signed(out, least);
    memset(widths, 0, DELTA_MINIBLOCKS);
    out = widths + DELTA_MINIBLOCKS;
    for (size_t first = 0; first < count; first += DELTA_MINIBLOCK) {
        uint64_t *excess = (uint64_t *)steps + first, all_bits = 0;
        uint32_t low_halves[DELTA_MINIBLOCK];
        for (size_t i = 0; i < DELTA_MINIBLOCK; i++) {
            excess[i] -= (uint64_t)least;
            all_bits |= excess[i];
            low_halves[i] = (uint32_t)excess[i];
        }
        unsigned width = tarn_bits_needed(all_bits);
        *widths++ = (uint8_t)width;
        if (width <= 32)
            pack(low_halves, DELTA_MINIBLOCK / PACK, width, out);
        else
            pack_groups(excess, true, DELTA_MINIBLOCK / PACK, width, out);
        out += DELTA_MINIBLOCK / PACK * width;
    }
    return out;
}

static uint8_t *delta_block_portable(const int64_t *values, size_t count, bool narrow, uint8_t *out) {
    return delta_block(values, count, narrow, out);
}

AVX2 static uint8_t *delta_block_avx2(const int64_t *values, size_t count, bool narrow, uint8_t *out) {
    return delta_block(values, count, narrow, out);
}

tarn_status tarn_encode_delta(tarn_isa isa, const int64_t *values, size_t count, size_t width,
                              tarn_buffer *out, tarn_error *err) {
    size_t largest_block = DELTA_BLOCK * width + DELTA_MINIBLOCKS + TARN_LONGEST_VARINT;
    TRY(tarn_buffer_reserve(
        out, out->size + (count / DELTA_BLOCK + 1) * largest_block + 4 * TARN_LONGEST_VARINT, err));
    uint8_t *at = tarn_put_varint(out->data + out->size, DELTA_BLOCK);
    at = tarn_put_varint(at, DELTA_MINIBLOCKS);
    at = tarn_put_varint(at, count);
    at = put_signed(at, count ? values[0] : 0);
    __auto_type encode_block = isa == TARN_ISA_AVX2 ? delta_block_avx2 : delta_block_portable;
    for (size_t first = 0; first + 1 < count; first += DELTA_BLOCK)
        at = encode_block(values + first, MIN(count - first - 1, DELTA_BLOCK), width == sizeof(int32_t), at);
    out->size = (size_t)(at - out->data);
    return TARN_OK;
}

tarn_status tarn_encode_plain(const int64_t *values, size_t count, size_t width, tarn_buffer *out,
                              tarn_error *err) {
    if (width == sizeof *values) return tarn_buffer_append(out, values, count * width, err);
    size_t size = width == 1 ? (count + 7) / 8 : count * width;
    TRY(tarn_buffer_reserve(out, out->size + size, err));
    uint8_t *at = out->data + out->size;
    out->size += size;
    if (width == 1) {
        pack_groups(values, true, count / PACK, 1, at);
        at[count / PACK] = 0;
        for (size_t i = count / PACK * PACK; i < count; i++) at[i / PACK] |= (uint8_t)(values[i] << i % PACK);
    } else {
        for (size_t i = 0; i < count; i++)
            memcpy(at + i * sizeof(int32_t), &(int32_t){(int32_t)values[i]}, sizeof(int32_t));
    }
    return TARN_OK;
}

tarn_status tarn_encode_run(uint8_t value, size_t count, tarn_buffer *out, tarn_error *err) {
    uint8_t run[TARN_LONGEST_VARINT + 1], *end = tarn_put_varint(run, count << 1);
    *end++ = value;
    return tarn_buffer_append(out, run, (size_t)(end - run), err);
}
