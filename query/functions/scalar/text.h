/* Walking and searching padded UTF-8 text. A character starts at each byte that does not continue one, so
 * malformed text is safe to walk. */
#pragma once

#include "functions/scalar/tables.h"

#define TARN_NOWHERE SIZE_MAX

static inline bool tarn_continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static inline tarn_text tarn_text_from(tarn_text text, size_t offset) {
    return (tarn_text){text.data + offset, text.length - offset};
}

static inline bool tarn_text_equal(tarn_text a, tarn_text b) {
    return a.length == b.length && (!a.length || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool tarn_text_is_ascii(tarn_text text) {
    uint64_t seen = 0;
    size_t at = 0;
    for (; at + 8 <= text.length; at += 8) seen |= tarn_load_u64(text.data + at);
    seen |= tarn_load_u64(text.data + at) & ~(UINT64_MAX << 8 * (text.length - at));
    return !(seen & 0x8080808080808080);
}

/* The offset of the character after the one at `at`. */
static inline size_t tarn_text_next(tarn_text text, size_t at) {
    do at++;
    while (at < text.length && tarn_continues_character(text.data[at]));
    return at;
}

/* The offset of the character that ends at `at`, which is not 0. */
static inline size_t tarn_text_previous(tarn_text text, size_t at) {
    do at--;
    while (at && tarn_continues_character(text.data[at]));
    return at;
}

static inline size_t tarn_text_characters(tarn_text text) {
    if (tarn_text_is_ascii(text)) return text.length;
    size_t count = 1;
    for (size_t at = 1; at < text.length; at++) count += !tarn_continues_character(text.data[at]);
    return count;
}

/* The offset that follows `count` characters, or the length if there are fewer. */
static inline size_t tarn_text_skip(tarn_text text, size_t count) {
    size_t at = MIN(count, text.length);
    if (at == text.length || tarn_text_is_ascii((tarn_text){text.data, at})) return at;
    for (at = 0; count && at < text.length; count--) at = tarn_text_next(text, at);
    return at;
}

/* Reads the character at `*at` and moves past it. A malformed one is U+FFFD. */
int32_t tarn_text_decode(tarn_text text, size_t *at);

MUST_USE tarn_status tarn_append_character(tarn_call *c, int32_t code_point); /* to `c->text` */

MUST_USE static inline tarn_status tarn_append(tarn_call *c, tarn_text text) {
    return tarn_buffer_append(&c->text, text.data, text.length, c->err);
}

static inline tarn_status tarn_return_part(tarn_call *c, size_t row, tarn_text text) {
    return tarn_return_view(c, row, text.data, text.length);
}

/* The first offset, `from` or later, at which `wanted` occurs; TARN_NOWHERE if none. Both texts are
 * padded. */
size_t tarn_text_find(const tarn_call *c, tarn_text text, size_t from, tarn_text wanted);

/* Whether `text` is `word` but for the case of ASCII letters. */
bool tarn_text_is_word(tarn_text text, const char *word);

/* Keeps a copy of the text that something was last compiled from, and tells whether `text` differs. A caller
 * that then fails to compile it clears `is_valid`. */
typedef struct {
    tarn_buffer text;
    bool is_valid;
} tarn_last_text;
MUST_USE tarn_status tarn_text_changed(tarn_call *c, tarn_last_text *last, tarn_text text, bool *changed);

/* 0 to 35 for a digit or an ASCII letter; else above that. */
static inline int tarn_digit_value(char digit) {
    if (digit >= '0' && digit <= '9') return digit - '0';
    return (digit | 0x20) >= 'a' && (digit | 0x20) <= 'z' ? (digit | 0x20) - 'a' + 10 : INT8_MAX;
}

MUST_USE tarn_status tarn_return_hex(tarn_call *c, size_t row, tarn_text bytes, const char digits[16]);
MUST_USE tarn_status tarn_append_repeated(tarn_call *c, char byte, size_t count);

/* Returns text as tarn_return_part does, with U+FFFD for each malformed sequence. `c->text` must be empty. */
MUST_USE tarn_status tarn_return_repaired(tarn_call *c, size_t row, tarn_text text);

/* Turns `c->text` into capitals from the offset `start` on. */
MUST_USE tarn_status tarn_capitalize_from(tarn_call *c, size_t start);
