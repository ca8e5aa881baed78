/* Writing the unsigned varints of Thrift, Parquet's encodings and Snappy. */
#pragma once

#include <stdint.h>

#define TARN_LONGEST_VARINT 10

/* Returns the end. */
static inline uint8_t *tarn_put_varint(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}
