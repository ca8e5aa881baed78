#include "sql/lexer.h"

#include <strings.h>

#include "tarn/tarn.h"

static char peek(const tarn_lexer *lexer, size_t ahead) {
    return lexer->offset + ahead < lexer->length ? lexer->text[lexer->offset + ahead] : '\0';
}

static bool starts_with(const tarn_lexer *lexer, const char *text) {
    size_t i = 0;
    while (text[i] && peek(lexer, i) == text[i]) i++;
    return !text[i];
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Beyond ASCII: the no-break and typographic spaces that pasted text brings, and the byte order mark. */
static size_t space_length(const tarn_lexer *lexer) {
    uint8_t c = (uint8_t)peek(lexer, 0);
    if (c < 0x80) return c == ' ' || (c >= '\t' && c <= '\r');
    if (starts_with(lexer, "\u00a0")) return 2;
    if (starts_with(lexer, "\xe2\x80") && (uint8_t)peek(lexer, 2) <= 0x8b) return 3;
    return starts_with(lexer, "\ufeff") || starts_with(lexer, "\u3000") || starts_with(lexer, "\u202f") ? 3
                                                                                                        : 0;
}

/* U+2000 to U+203F, with the curly quotes and dashes of word processors. */
static bool at_punctuation(const tarn_lexer *lexer) {
    return starts_with(lexer, "\xe2\x80") && peek(lexer, 2);
}

static bool at_word_byte(const tarn_lexer *lexer) {
    char c = peek(lexer, 0);
    if ((uint8_t)c >= 0x80) return !space_length(lexer) && !at_punctuation(lexer);
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static void skip_word(tarn_lexer *lexer) {
    while (at_word_byte(lexer)) lexer->offset++;
}

/* Comments nest. Returns false, and stays put, if this one never ends. */
static bool skip_block_comment(tarn_lexer *lexer) {
    size_t start = lexer->offset, depth = 0;
    while (lexer->offset < lexer->length) {
        bool opens = starts_with(lexer, "/*"), closes = starts_with(lexer, "*/");
        lexer->offset += opens || closes ? 2 : 1;
        depth += opens;
        if (closes && --depth == 0) return true;
    }
    lexer->offset = start;
    return false;
}

static bool skip_space(tarn_lexer *lexer) {
    for (;;) {
        size_t space = space_length(lexer);
        if (space) {
            lexer->offset += space;
        } else if (starts_with(lexer, "--")) {
            while (lexer->offset < lexer->length && peek(lexer, 0) != '\n' && peek(lexer, 0) != '\r')
                lexer->offset++;
        } else if (starts_with(lexer, "/*") && !(lexer->hint_allowed && peek(lexer, 2) == '+')) {
            if (!skip_block_comment(lexer)) return false;
        } else {
            return true;
        }
    }
}

static tarn_token_kind scan_quoted(tarn_lexer *lexer, tarn_token_kind kind, bool raw) {
    char quote = lexer->text[lexer->offset++];
    while (lexer->offset < lexer->length) {
        char c = lexer->text[lexer->offset++];
        bool escapes = !raw && (c == quote ? peek(lexer, 0) == quote : c == '\\' && quote != '`');
        if (escapes && lexer->offset < lexer->length) lexer->offset++;
        if (c == quote && !escapes) return kind;
    }
    return TARN_TOKEN_UNCLOSED;
}

static void skip_digits(tarn_lexer *lexer) {
    while (is_digit(peek(lexer, 0))) lexer->offset++;
}

/* A name may start with digits, as in 2026_sales. */
static tarn_token_kind scan_number(tarn_lexer *lexer) {
    size_t start = lexer->offset;
    skip_digits(lexer);
    if (peek(lexer, 0) == '.') {
        lexer->offset++;
        skip_digits(lexer);
    }
    size_t sign = peek(lexer, 1) == '+' || peek(lexer, 1) == '-';
    if ((peek(lexer, 0) | 0x20) == 'e' && is_digit(peek(lexer, 1 + sign))) {
        lexer->offset += 1 + sign;
        skip_digits(lexer);
    }
    const char *suffix = lexer->text + lexer->offset;
    skip_word(lexer);
    size_t length = (size_t)(lexer->text + lexer->offset - suffix);
    if (!length || (length == 1 && strchr("lsyfdLSYFD", *suffix)) ||
        (length == 2 && strncasecmp(suffix, "bd", 2) == 0))
        return TARN_TOKEN_NUMBER;
    lexer->offset = start + 1;
    if (lexer->text[start] == '.') return TARN_TOKEN_SYMBOL;
    skip_word(lexer);
    return TARN_TOKEN_WORD;
}

static size_t symbol_length(tarn_lexer *lexer) {
    static const char *const long_symbols[] = {"<=>", ">>>", "<=", ">=", "<>", "!=", "==", "!<",
                                               "!>",  "||",  "->", "=>", "::", "<<", ">>", "|>"};
    if (starts_with(lexer, lexer->in_hint ? "*/" : "/*+")) {
        lexer->in_hint = !lexer->in_hint;
        return lexer->in_hint ? 3 : 2;
    }
    if (at_punctuation(lexer)) return 3;
    if (peek(lexer, 1) && strchr("=<>|:", peek(lexer, 1)))
        for (size_t i = 0; i < COUNT_OF(long_symbols); i++)
            if (starts_with(lexer, long_symbols[i])) return strlen(long_symbols[i]);
    return 1;
}

static tarn_token_kind scan(tarn_lexer *lexer) {
    char c = peek(lexer, 0), next = peek(lexer, 1);
    if (lexer->offset == lexer->length) return TARN_TOKEN_END;
    if (c == '`') return scan_quoted(lexer, TARN_TOKEN_QUOTED_NAME, false);
    if (c == '\'' || c == '"') return scan_quoted(lexer, TARN_TOKEN_STRING, false);
    if ((c == 'r' || c == 'R') && (next == '\'' || next == '"')) {
        lexer->offset++;
        return scan_quoted(lexer, TARN_TOKEN_STRING, true);
    }
    if (is_digit(c) || (c == '.' && is_digit(next))) return scan_number(lexer);
    if (at_word_byte(lexer)) {
        skip_word(lexer);
        return TARN_TOKEN_WORD;
    }
    lexer->offset += symbol_length(lexer);
    return TARN_TOKEN_SYMBOL;
}

tarn_token tarn_lexer_next(tarn_lexer *lexer) {
    bool closed = skip_space(lexer), was_in_hint = lexer->in_hint;
    tarn_token token = {.kind = TARN_TOKEN_UNCLOSED, .offset = (uint32_t)lexer->offset};
    if (closed)
        token.kind = scan(lexer);
    else
        lexer->offset = lexer->length;
    token.length = (uint32_t)lexer->offset - token.offset;
    /* Anywhere but after SELECT or another hint, a hint is only a comment. */
    lexer->hint_allowed = (was_in_hint && !lexer->in_hint) ||
                          (token.length == 6 && strncasecmp(lexer->text + token.offset, "select", 6) == 0);
    return token;
}

bool tarn_sql_is_complete(const char *text, size_t length) {
    tarn_lexer lexer = {text, length};
    bool complete = true;
    for (tarn_token token; (token = tarn_lexer_next(&lexer)).kind != TARN_TOKEN_END;)
        complete = token.kind == TARN_TOKEN_SYMBOL && text[token.offset] == ';';
    return complete;
}
