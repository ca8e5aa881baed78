/* Functions that look at what each character is: letter case, by Unicode's full mappings, and the like. */
#include <utf8proc.h>

#include "functions/scalar/text.h"

enum { CAPITAL_I_WITH_DOT = 0x130, COMBINING_DOT = 0x307, CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2 };
typedef enum { LOWER, UPPER, TITLE } letter_case;

static bool is_case_ignorable(int32_t character) {
    utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK || character == '\'' || character == '.' || character == ':';
}

/* Whether the next character that counts, before or after `at`, is a letter that has case. */
static bool is_beside_cased_letter(tarn_text text, size_t at, bool before) {
    while (before ? at > 0 : at < text.length) {
        size_t start = before ? (at = tarn_text_previous(text, at)) : at;
        int32_t character = tarn_text_decode(text, before ? &start : &at);
        utf8proc_category_t category = utf8proc_category(character);
        if (!is_case_ignorable(character))
            return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
    }
    return false;
}

/* A letter whose capital is several letters, as ß is SS, has the same letters as its case folding. */
static tarn_status append_capital(tarn_call *c, int32_t character, letter_case wanted) {
    int32_t folded[4];
    utf8proc_ssize_t count =
        utf8proc_decompose_char(character, folded, COUNT_OF(folded), UTF8PROC_CASEFOLD, NULL);
    if (count <= 1 || count > (utf8proc_ssize_t)COUNT_OF(folded) ||
        utf8proc_category(character) == UTF8PROC_CATEGORY_LU)
        folded[0] = character, count = 1;
    for (utf8proc_ssize_t i = 0; i < count; i++)
        TRY(tarn_append_character(c, wanted == UPPER ? utf8proc_toupper(folded[i])
                                     : i             ? folded[i]
                                                     : utf8proc_totitle(folded[i])));
    return TARN_OK;
}

tarn_status tarn_capitalize_from(tarn_call *c, size_t start) {
    tarn_text text = {.length = c->text.size - start};
    TRY_ALLOC(text.data = tarn_arena_copy(c->arena, c->text.data + start, text.length, 1), c->err);
    c->text.size = start;
    for (size_t at = 0; at < text.length;) TRY(append_capital(c, tarn_text_decode(text, &at), UPPER));
    return TARN_OK;
}

static tarn_status change_case(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    for (size_t at = 0; at < text.length;) {
        size_t start = at;
        letter_case wanted =
            c->option == TITLE && at && text.data[at - 1] != ' ' ? LOWER : (letter_case)c->option;
        int32_t character = tarn_text_decode(text, &at);
        if (wanted != LOWER) {
            TRY(append_capital(c, character, wanted));
            continue;
        }
        bool ends_word = character == CAPITAL_SIGMA && is_beside_cased_letter(text, start, true) &&
                         !is_beside_cased_letter(text, at, false);
        TRY(tarn_append_character(c, ends_word ? FINAL_SIGMA : utf8proc_tolower(character)));
        if (character == CAPITAL_I_WITH_DOT) TRY(tarn_append_character(c, COMBINING_DOT));
    }
    return tarn_return_buffer(c, row);
}

/* Flips the case of the 26 letters from `first`, among eight ASCII bytes. */
static inline uint64_t flip_letters(uint64_t bytes, uint8_t first) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t in_range = (bytes + (0x80 - first) * ones) & ~(bytes + (0x80 - first - 26) * ones);
    return bytes ^ (in_range & 0x80 * ones) >> 2;
}

static ALWAYS_INLINE tarn_status upper_or_lower(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    if (!tarn_text_is_ascii(text)) return change_case(c, row);
    uint8_t first = c->option == UPPER ? 'a' : 'A';
    char *out;
    TRY(tarn_result_room(c, tarn_round_up(text.length, 8), &out));
    for (size_t at = 0; at < text.length; at += 8) {
        uint64_t changed = flip_letters(tarn_load_u64(text.data + at), first);
        memcpy(out + at, &changed, sizeof changed);
    }
    return tarn_return_view(c, row, out, text.length);
}
TARN_DEFINE_ROWS(upper_or_lower)

static tarn_status ascii(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    return tarn_return(int32_t, c, row, text.length ? tarn_text_decode(text, &(size_t){0}) : 0);
}

static tarn_status chr(tarn_call *c, size_t row) {
    int64_t code = TARN_ARG(int64_t, c, 0)[row];
    if (code >= 0) TRY(tarn_append_character(c, code & 0xff));
    return tarn_return_buffer(c, row);
}

/* 0 to 25 for an ASCII letter; else -1. */
static int letter_index(char byte) {
    int value = tarn_digit_value(byte) - 10;
    return value >= 0 && value < 26 ? value : -1;
}

static tarn_status soundex(tarn_call *c, size_t row) {
    static const char sounds[] = "0123012-02245501262301-202"; /* H and W do not part equal sounds */
    tarn_text text = tarn_arg_text(c, 0, row);
    int first = text.length ? letter_index(text.data[0]) : -1;
    if (first < 0) return tarn_return_part(c, row, text);
    char code[4] = {(char)('A' + first), '0', '0', '0'}, last = sounds[first];
    for (size_t at = 1, count = 1; at < text.length && count < sizeof code; at++) {
        int letter = letter_index(text.data[at]);
        char sound = letter < 0 ? '0' : sounds[letter];
        if (sound == '-') continue;
        if (sound != '0' && sound != last) code[count++] = sound;
        last = sound;
    }
    return tarn_return_copy(c, row, code, sizeof code);
}

static tarn_status mask(tarn_call *c, size_t row) {
    if (tarn_arg_is_null(c, 0, row)) return tarn_return_null(c, row);
    tarn_text text = tarn_arg_text(c, 0, row);
    for (size_t at = 0; at < text.length;) {
        size_t start = at;
        utf8proc_category_t category = utf8proc_category(tarn_text_decode(text, &at));
        size_t kind = category == UTF8PROC_CATEGORY_LU   ? 1
                      : category == UTF8PROC_CATEGORY_LL ? 2
                      : category == UTF8PROC_CATEGORY_ND ? 3
                                                         : 4;
        bool kept = kind >= c->arg_count || tarn_arg_is_null(c, kind, row);
        TRY(tarn_append(c, kept ? (tarn_text){text.data + start, at - start} : tarn_arg_text(c, kind, row)));
    }
    return tarn_return_buffer(c, row);
}

static tarn_status resolve_mask(tarn_query *q, tarn_expr **call) {
    for (size_t i = 1; i < (*call)->arg_count; i++) {
        tarn_value value;
        TRY(tarn_arg_fold(q, *call, i, "string", &value));
        if (!value.is_null && tarn_text_characters(tarn_text_of((*call)->args[i]->constant->data)) != 1)
            return tarn_query_fail(q, (*call)->position, "DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE",
                                   "argument %zu of `mask` must be one character", i + 1);
    }
    return tarn_resolve_overloads(q, call);
}

static tarn_status luhn_check(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    uint64_t sum = 0;
    for (size_t i = 0; i < text.length; i++) {
        int digit = tarn_digit_value(text.data[text.length - 1 - i]);
        if (digit > 9) return tarn_return(uint8_t, c, row, false);
        sum += (uint64_t)(i % 2 ? digit * 2 % 10 + digit / 5 : digit);
    }
    return tarn_return(uint8_t, c, row, text.length && sum % 10 == 0);
}

static tarn_status quote(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row);
    TRY(tarn_append_character(c, '\''));
    for (size_t at = 0; at < text.length; at++) {
        if (text.data[at] == '\'') TRY(tarn_append_character(c, '\\'));
        TRY(tarn_append(c, (tarn_text){text.data + at, 1}));
    }
    TRY(tarn_append_character(c, '\''));
    return tarn_return_buffer(c, row);
}

const tarn_function tarn_letter_functions[] = {
    TARN_FUNCTION("upper", TARN_PURE, "upper(text)", "The text in capitals.",
                  {"string", "string", .kernels = {upper_or_lower_rows}, .option = UPPER}),
    TARN_ALIAS("ucase", "upper"),
    TARN_FUNCTION("lower", TARN_PURE, "lower(text)", "The text in small letters.",
                  {"string", "string", .kernels = {upper_or_lower_rows}, .option = LOWER}),
    TARN_ALIAS("lcase", "lower"),
    TARN_FUNCTION("initcap", TARN_PURE, "initcap(text)",
                  "A capital at the start and after each space, and small letters elsewhere.",
                  {"string", "string", change_case, .option = TITLE}),
    TARN_FUNCTION("ascii", TARN_PURE, "ascii(text)", "The code point of the first character.",
                  {"string", "int", ascii}),
    TARN_FUNCTION("chr", TARN_PURE, "chr(code)", "The character whose code point is `code` % 256.",
                  {"bigint", "string", chr}),
    TARN_ALIAS("char", "chr"),
    TARN_FUNCTION("soundex", TARN_PURE, "soundex(text)", "The American Soundex code.",
                  {"string", "string", soundex}),
    TARN_RESOLVED(
        "mask", 1, 5, TARN_FUNCTION_INFALLIBLE, resolve_mask,
        "mask(text[, upper[, lower[, digit[, other]]]])",
        "Hides letters and digits behind X, x and n, or the given characters; NULL keeps that kind.",
        {"string, string='X', string='x', string='n', string?", "string", mask}),
    TARN_FUNCTION("luhn_check", TARN_PURE, "luhn_check(digits)", "Whether the digits pass the Luhn check.",
                  {"string", "boolean", luhn_check}),
    TARN_FUNCTION("quote", TARN_PURE, "quote(text)",
                  "The text in single quotes, with a backslash before each that it holds.",
                  {"string", "string", quote}),
    {0},
};
