/* Strings in vectors: 16 bytes that hold short text whole, and long text's first bytes and address. */
#pragma once

#include "core/arena.h"

#define TARN_INLINE_BYTES 12
#define TARN_MAX_STRING_BYTES INT32_MAX

/* Unused inline bytes are zero, so equal short strings have equal `words`. */
typedef union {
    struct {
        uint32_t length;
        char inlined[TARN_INLINE_BYTES];
    };
    struct {
        uint32_t length_again, prefix;
        const char *pointer;
    };
    uint64_t words[2];
} tarn_string;

/* For short text this points into `*s` itself. */
static inline const char *tarn_string_data(const tarn_string *s) {
    return s->length <= TARN_INLINE_BYTES ? (const char *)s + 4 : s->pointer;
}

/* Long text is borrowed, not copied. */
static inline tarn_string tarn_string_of(const void *text, size_t length) {
    tarn_string s = {.words = {0, 0}};
    s.length = (uint32_t)length;
    if (length > TARN_INLINE_BYTES) {
        s.prefix = tarn_load_u32(text);
        s.pointer = text;
    } else if (length) {
        memcpy(s.inlined, text, length);
    }
    return s;
}

/* The same without branches, where 12 bytes may be read at `text` whatever its length (see TARN_PADDING). */
static inline tarn_string tarn_string_of_padded(const void *text, size_t length) {
    static const uint8_t ones_then_zeros[24] = {255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
    uint64_t is_long = (uint64_t)((int64_t)(TARN_INLINE_BYTES - length) >> 63);
    const uint8_t *mask = ones_then_zeros + ((TARN_INLINE_BYTES - length) & ~is_long);
    uint64_t head = tarn_load_u32(text) & tarn_load_u32(mask);
    uint64_t tail = tarn_load_u64((const char *)text + 4) & tarn_load_u64(mask + 4);
    return (tarn_string){.words = {length | head << 32, tail ^ ((tail ^ (uintptr_t)text) & is_long)}};
}

/* Copies the text and returns its end; 12 bytes may be written whatever its length. Most strings are short,
 * and a few overlapping moves beat a call. */
static ALWAYS_INLINE uint8_t *tarn_string_copy_padded(uint8_t *out, const tarn_string *s) {
    size_t length = s->length;
    if (length <= TARN_INLINE_BYTES) {
        memcpy(out, s->inlined, TARN_INLINE_BYTES);
    } else if (length <= 16) {
        memcpy(out, s->pointer, 8);
        memcpy(out + length - 8, s->pointer + length - 8, 8);
    } else if (length <= 48) {
        size_t middle = (length - 16) / 2;
        memcpy(out, s->pointer, 16);
        memcpy(out + middle, s->pointer + middle, 16);
        memcpy(out + length - 16, s->pointer + length - 16, 16);
    } else {
        memcpy(out, s->pointer, length);
    }
    return out + length;
}

/* Moves the text of a long string into `arena`; false if memory is refused. */
MUST_USE static inline bool tarn_string_keep(tarn_string *s, tarn_arena *arena) {
    if (s->length <= TARN_INLINE_BYTES) return true;
    char *copy = tarn_arena_bytes(arena, s->length);
    if (!copy) return false;
    s->pointer = memcpy(copy, s->pointer, s->length);
    return true;
}

static inline bool tarn_string_equal(const tarn_string *a, const tarn_string *b) {
    if (a->words[0] != b->words[0]) return false;
    if (a->words[1] == b->words[1]) return true;
    return a->length > TARN_INLINE_BYTES && memcmp(a->pointer, b->pointer, a->length) == 0;
}

/* By unsigned bytes, as Spark and Parquet order text. */
static inline int tarn_string_compare(const tarn_string *a, const tarn_string *b) {
    if (a->prefix != b->prefix) return __builtin_bswap32(a->prefix) < __builtin_bswap32(b->prefix) ? -1 : 1;
    int order = memcmp(tarn_string_data(a), tarn_string_data(b), MIN(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}
