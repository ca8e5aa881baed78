#include "functions/scalar/text.h"

#include <strings.h>
#include <utf8proc.h>

#include "core/value_text.h"

int32_t tarn_text_decode(tarn_text text, size_t *at) {
    size_t start = *at;
    *at = tarn_text_next(text, start);
    int32_t code_point;
    utf8proc_ssize_t length = (utf8proc_ssize_t)(*at - start);
    return utf8proc_iterate((const uint8_t *)text.data + start, length, &code_point) == length ? code_point
                                                                                               : 0xfffd;
}

tarn_status tarn_append_character(tarn_call *c, int32_t code_point) {
    char bytes[4];
    return tarn_buffer_append(&c->text, bytes, tarn_utf8_encode((uint32_t)code_point, bytes), c->err);
}

#ifdef __x86_64__
#include <immintrin.h>

/* Longer ones go to memmem, whose time is linear whatever the text. */
#define MAX_SCANNED_BYTES 32

/* A bit for each of 32 places that has the first and the last byte of what is wanted. */
AVX2 static inline uint64_t candidates_at(const char *at, tarn_text wanted) {
    size_t last = wanted.length - 1;
    __m256i starts =
        _mm256_cmpeq_epi8(_mm256_set1_epi8(wanted.data[0]), _mm256_loadu_si256((const void *)at));
    __m256i ends =
        _mm256_cmpeq_epi8(_mm256_set1_epi8(wanted.data[last]), _mm256_loadu_si256((const void *)(at + last)));
    return (uint32_t)_mm256_movemask_epi8(_mm256_and_si256(starts, ends));
}

AVX2 static size_t find_avx2(tarn_text text, size_t from, tarn_text wanted) {
    __m256i whole = _mm256_loadu_si256((const void *)wanted.data);
    size_t places = text.length - wanted.length + 1;
    for (size_t block = from; block < places; block += 64) {
        const char *at = text.data + block;
        uint64_t candidates = candidates_at(at, wanted) | candidates_at(at + 32, wanted) << 32;
        for (candidates = _bzhi_u64(candidates, MIN(places - block, 64)); candidates;
             candidates &= candidates - 1) {
            size_t place = (size_t)__builtin_ctzll(candidates);
            uint32_t equal = (uint32_t)_mm256_movemask_epi8(
                _mm256_cmpeq_epi8(whole, _mm256_loadu_si256((const void *)(at + place))));
            if (!_bzhi_u32(~equal, (uint32_t)wanted.length)) return block + place;
        }
    }
    return TARN_NOWHERE;
}
#endif

size_t tarn_text_find(UNUSED const tarn_call *c, tarn_text text, size_t from, tarn_text wanted) {
    if (from + wanted.length > text.length) return TARN_NOWHERE;
    if (!wanted.length) return from;
#ifdef __x86_64__
    if (c->query->env.isa == TARN_ISA_AVX2 && wanted.length <= MAX_SCANNED_BYTES)
        return find_avx2(text, from, wanted);
#endif
    const char *found = memmem(text.data + from, text.length - from, wanted.data, wanted.length);
    return found ? (size_t)(found - text.data) : TARN_NOWHERE;
}

bool tarn_text_is_word(tarn_text text, const char *word) {
    return strlen(word) == text.length && strncasecmp(text.data, word, text.length) == 0;
}

tarn_status tarn_text_changed(tarn_call *c, tarn_last_text *last, tarn_text text, bool *changed) {
    *changed = !last->is_valid ||
               !tarn_text_equal(text, (tarn_text){(const char *)last->text.data, last->text.size});
    if (!*changed) return TARN_OK;
    last->is_valid = false;
    last->text.budget = c->arena->budget;
    last->text.size = 0;
    TRY(tarn_buffer_append(&last->text, text.data, text.length, c->err));
    last->is_valid = true;
    return TARN_OK;
}

tarn_status tarn_return_hex(tarn_call *c, size_t row, tarn_text bytes, const char digits[16]) {
    char *out;
    TRY(tarn_result_room(c, 2 * bytes.length, &out));
    for (size_t i = 0; i < bytes.length; i++) {
        out[2 * i] = digits[(uint8_t)bytes.data[i] >> 4];
        out[2 * i + 1] = digits[bytes.data[i] & 15];
    }
    return tarn_return_view(c, row, out, 2 * bytes.length);
}

tarn_status tarn_append_repeated(tarn_call *c, char byte, size_t count) {
    TRY(tarn_buffer_reserve(&c->text, c->text.size + count, c->err));
    memset(c->text.data + c->text.size, byte, count);
    c->text.size += count;
    return TARN_OK;
}
