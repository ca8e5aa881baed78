/* The only way to walk untrusted bytes. */
#pragma once

#include "core/error.h"

typedef struct {
    const uint8_t *at;
    size_t left;
} tarn_cursor;

/* `*out` may be unaligned: load with memcpy. */
MUST_USE static inline tarn_status tarn_cursor_take(tarn_cursor *c, size_t count, size_t width,
                                                    const uint8_t **out, tarn_error *err) {
    size_t size;
    if (__builtin_mul_overflow(count, width, &size) || size > c->left)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", "data ends early");
    *out = c->at;
    c->at += size;
    c->left -= size;
    return TARN_OK;
}

/* An unsigned LEB128 number. */
MUST_USE static inline tarn_status tarn_cursor_varint(tarn_cursor *c, uint64_t *out, tarn_error *err) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && c->left; shift += 7) {
        uint8_t byte = *c->at++;
        c->left--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *out = value;
            return TARN_OK;
        }
    }
    return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", "a number is too long or ends early");
}
