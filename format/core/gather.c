#include "core/gather.h"

static ALWAYS_INLINE void gather(uint8_t *restrict out, const uint8_t *restrict in, size_t width,
                                 const uint32_t *restrict picks, size_t count) {
    /* Two picks to a load, and fixed offsets: the loop is bound by its count of instructions. */
    for (; count >= 8; count -= 8, picks += 8, out += 8 * width) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 8; i += 2) {
            uint64_t pair = tarn_load_u64(picks + i);
            memcpy(out + i * width, in + (uint32_t)pair * width, width);
            memcpy(out + (i + 1) * width, in + (pair >> 32) * width, width);
        }
    }
    for (size_t i = 0; i < count; i++) memcpy(out + i * width, in + picks[i] * width, width);
}

void tarn_gather_items(void *out, const void *in, size_t width, const uint32_t *picks, size_t count) {
    switch (width) {
    case 1: gather(out, in, 1, picks, count); break;
    case 2: gather(out, in, 2, picks, count); break;
    case 4: gather(out, in, 4, picks, count); break;
    case 8: gather(out, in, 8, picks, count); break;
    case 16: gather(out, in, 16, picks, count); break;
    default:
        if (width) gather(out, in, width, picks, count);
    }
}

static ALWAYS_INLINE void fill(uint8_t *restrict out, const void *restrict item, size_t width, size_t count) {
    for (size_t i = 0; i < count; i++) memcpy(out + i * width, item, width);
}

void tarn_fill_items(void *out, const void *item, size_t width, size_t count) {
    switch (width) {
    case 1: fill(out, item, 1, count); break;
    case 2: fill(out, item, 2, count); break;
    case 4: fill(out, item, 4, count); break;
    case 8: fill(out, item, 8, count); break;
    case 16: fill(out, item, 16, count); break;
    default: break;
    }
}
