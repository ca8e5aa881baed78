/* The parser's cursor, errors and names. */
#include "sql/syntax.h"

#include <stdarg.h>
#include <stdio.h>

#define SHOWN_TOKEN_BYTES 40

static void stop(tarn_parser *p, tarn_status status) {
    p->status = status;
    p->next = p->count - 1;
}

void tarn_syntax_fail(tarn_parser *p, const tarn_token *token, const char *error_class, const char *format,
                      ...) {
    if (p->status) return;
    char message[512];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    tarn_error_set(p->q->err, error_class, "%s", message);
    tarn_error_point_at(p->q->err, p->text, p->length, token->offset + 1);
    stop(p, TARN_INVALID);
}

void tarn_syntax_expected(tarn_parser *p, const char *what) {
    const tarn_token *token = peek(p, 0);
    const char *text = p->text + token->offset;
    if (token->kind == TARN_TOKEN_END) {
        tarn_syntax_fail(p, token, "PARSE_SYNTAX_ERROR", "expected %s, but the statement ends", what);
        return;
    }
    int shown = (int)MIN(token->length, SHOWN_TOKEN_BYTES);
    while (shown < (int)token->length && (text[shown] & 0xc0) == 0x80) shown--;
    bool typographic = token->kind == TARN_TOKEN_SYMBOL && (uint8_t)*text >= 0x80;
    tarn_syntax_fail(p, token, "PARSE_SYNTAX_ERROR", "expected %s, but found %.*s%s", what, shown, text,
                     typographic ? ", which is a typographic quote or dash; type a plain one" : "");
}

void tarn_syntax_unsupported(tarn_parser *p, const char *what) {
    if (p->status) return;
    tarn_syntax_fail(p, peek(p, 0), "UNSUPPORTED_FEATURE", "%s is not supported", what);
    p->status = TARN_UNSUPPORTED;
}

void tarn_syntax_no_memory(tarn_parser *p) {
    if (!p->status) stop(p, tarn_fail_memory(p->q->err));
}

static char upper(char c) {
    return c >= 'a' && c <= 'z' ? (char)(c - 'a' + 'A') : c;
}

size_t tarn_syntax_match(const tarn_parser *p, size_t ahead, const char *phrase) {
    for (size_t count = 1;; count++, phrase++) {
        const tarn_token *token = peek(p, ahead + count - 1);
        if (token->kind != TARN_TOKEN_WORD && token->kind != TARN_TOKEN_SYMBOL) return 0;
        for (uint32_t i = 0; i < token->length; i++, phrase++)
            if (!*phrase || upper(p->text[token->offset + i]) != *phrase) return 0;
        if (*phrase != ' ') return *phrase ? 0 : count;
    }
}

bool tarn_syntax_match_any(const tarn_parser *p, size_t ahead, const char *const *phrases) {
    while (*phrases && !tarn_syntax_match(p, ahead, *phrases)) phrases++;
    return *phrases != NULL;
}

void *tarn_syntax_alloc(tarn_parser *p, size_t size, void *spare) {
    void *node = tarn_arena_alloc(&p->q->arena, 1, size);
    if (!node) tarn_syntax_no_memory(p);
    return node ? node : spare;
}

bool tarn_syntax_make_room(tarn_parser *p, void *items, size_t count, size_t *capacity, size_t size) {
    if (!p->status && count >= *capacity && !tarn_list_grow(&p->q->arena, items, count, capacity, size))
        tarn_syntax_no_memory(p);
    return !p->status;
}

bool tarn_syntax_enter(tarn_parser *p) {
    if (p->nesting == TARN_MAX_NESTING)
        tarn_syntax_fail(p, peek(p, 0), "FAILED_TO_PARSE_TOO_COMPLEX", "nested more than %d levels deep",
                         TARN_MAX_NESTING);
    p->nesting += !p->status;
    return !p->status;
}

void tarn_syntax_deepen(tarn_parser *p, uint32_t *depth, uint32_t child_depth) {
    *depth = MAX(*depth, child_depth + 1);
    p->deepest = MAX(p->deepest, *depth);
    if (*depth > TARN_MAX_TREE_DEPTH)
        tarn_syntax_fail(p, peek(p, 0), "FAILED_TO_PARSE_TOO_COMPLEX",
                         "more than %d operators or joins apply one to the result of another",
                         TARN_MAX_TREE_DEPTH);
}

char *tarn_syntax_copy(tarn_parser *p, const char *text, size_t length) {
    char *copy = p->status ? NULL : tarn_arena_text(&p->q->arena, text, length);
    if (!copy) tarn_syntax_no_memory(p);
    return copy;
}

const char *tarn_syntax_lower(tarn_parser *p, const char *text) {
    char *copy = tarn_syntax_copy(p, text, strlen(text));
    if (!copy) return "";
    for (char *c = copy; *c; c++)
        if (*c >= 'A' && *c <= 'Z') *c += 'a' - 'A';
    return copy;
}

const char *tarn_syntax_text_since(tarn_parser *p, const tarn_token *first) {
    if (p->status || peek(p, 0) == first) return "";
    const tarn_token *last = peek(p, 0) - 1;
    const char *copy =
        tarn_syntax_copy(p, p->text + first->offset, last->offset + last->length - first->offset);
    return copy ? copy : "";
}

const char *tarn_syntax_name(tarn_parser *p) {
    if (!is_name(peek(p, 0))) tarn_syntax_expected(p, "a name");
    const tarn_token *token = advance(p);
    char *name = tarn_syntax_copy(p, p->text + token->offset, token->length);
    if (!name) return "";
    if (token->kind == TARN_TOKEN_WORD) return name;
    if (strlen(name) < token->length)
        tarn_syntax_fail(p, token, "INVALID_IDENTIFIER", "a name holds a NUL byte");
    size_t length = 0;
    for (size_t i = 1; i + 1 < token->length; i++) {
        name[length++] = name[i];
        i += name[i] == '`';
    }
    name[length] = '\0';
    return name;
}

tarn_ast_names tarn_syntax_dotted_name(tarn_parser *p) {
    tarn_ast_names names = {0};
    do ADD(p, names, tarn_syntax_name(p));
    while (is_name(peek(p, 1)) && take(p, "."));
    return names;
}

tarn_ast_names tarn_syntax_name_list(tarn_parser *p) {
    tarn_ast_names names = {0};
    expect(p, "(");
    do ADD(p, names, tarn_syntax_name(p));
    while (take(p, ","));
    expect(p, ")");
    return names;
}

bool tarn_syntax_at_alias(const tarn_parser *p) {
    static const char *const never[] = {"FROM",  "WHERE",  "HAVING", "UNION",    "INTERSECT", "EXCEPT",
                                        "MINUS", "JOIN",   "INNER",  "CROSS",    "LEFT",      "RIGHT",
                                        "FULL",  "SEMI",   "ANTI",   "NATURAL",  "LATERAL",   "ON",
                                        "USING", "SELECT", "LIMIT",  "GROUP BY", "ORDER BY",  NULL};
    /* These start a clause too, but are names where nothing could follow them as keywords. */
    static const char *const clauses[] = {"GROUP",  "ORDER",  "SORT",        "CLUSTER", "DISTRIBUTE",
                                          "WINDOW", "OFFSET", "QUALIFY",     "PIVOT",   "UNPIVOT",
                                          "SET",    "WHEN",   "TABLESAMPLE", "FOR",     NULL};
    if (!is_name(peek(p, 0)) || tarn_syntax_match_any(p, 0, never)) return false;
    if (!tarn_syntax_match_any(p, 0, clauses)) return true;
    return tarn_syntax_match(p, 1, ",") || tarn_syntax_match(p, 1, ")") || tarn_syntax_match_any(p, 1, never);
}
