/* UTF-8 and base64. */
#include "core/value_text.h"
#include "core/value_text_scan.h"

#define HIGH_BITS UINT64_C(0x8080808080808080)

/* The length of the well-formed sequence of several bytes at `at`, or 0 (Unicode, table 3-7). */
static size_t sequence_length(const uint8_t *at, size_t left) {
    uint8_t lead = at[0];
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || left < length) return 0;
    uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (at[1] < lowest || at[1] > highest) return 0;
    for (size_t i = 2; i < length; i++)
        if ((at[i] & 0xc0) != 0x80) return 0;
    return length;
}

size_t tarn_utf8_valid_prefix(const void *text, size_t length) {
    const uint8_t *bytes = text;
    size_t at = 0;
    while (at < length) {
        if (bytes[at] >= 0x80) {
            size_t step = sequence_length(bytes + at, length - at);
            if (!step) break;
            at += step;
        } else if (length - at >= 16) {
            uint64_t first = tarn_load_u64(bytes + at) & HIGH_BITS,
                     second = tarn_load_u64(bytes + at + 8) & HIGH_BITS;
            at += first    ? (size_t)__builtin_ctzll(first) / 8
                  : second ? 8 + (size_t)__builtin_ctzll(second) / 8
                           : 16;
        } else {
            at++;
        }
    }
    return at;
}

size_t tarn_utf8_encode(uint32_t code_point, char *out) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t extra = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    for (size_t i = extra; i > 0; i--, code_point >>= 6) out[i] = (char)(0x80 | (code_point & 0x3f));
    out[0] = (char)(leads[extra] | code_point);
    return extra + 1;
}

size_t tarn_base64_encode(const void *bytes, size_t size, char *out) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *in = bytes;
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++) group |= (uint32_t)in[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++) *out++ = i <= count ? alphabet[group >> (18 - 6 * i) & 63] : '=';
    }
    return tarn_base64_length(size);
}

static int base64_digit(char c) {
    if (tarn_is_letter(c)) return c < 'a' ? c - 'A' : c - 'a' + 26;
    if (tarn_is_digit(c)) return c - '0' + 52;
    return c == '+' ? 62 : c == '/' ? 63 : -1;
}

bool tarn_base64_decode(const char *text, size_t length, uint8_t *out, size_t *size) {
    uint32_t pending = 0;
    size_t bits = 0, padding = 0;
    *size = 0;
    for (size_t i = 0; i < length; i++) {
        if (tarn_is_blank(text[i])) continue;
        if (text[i] == '=') {
            padding++;
            continue;
        }
        int digit = base64_digit(text[i]);
        if (digit < 0 || padding) return false;
        pending = pending << 6 | (uint32_t)digit;
        bits += 6;
        if (bits >= 8) out[(*size)++] = (uint8_t)(pending >> (bits -= 8));
    }
    return bits != 6 && (!padding || padding == bits / 2);
}
