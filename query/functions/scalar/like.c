/* LIKE, and the prefix, suffix and substring tests that simple patterns become. */
#include "functions/program.h"
#include "functions/scalar/text.h"

/* The part of a pattern between two `%`. */
typedef struct {
    tarn_text text;  /* without escapes */
    const bool *any; /* for each byte, whether it is a `_`; NULL if none is */
    size_t characters;
} piece;

/* The first piece must start the text and the last must end it; either may be empty. */
typedef struct {
    piece *pieces;
    size_t count;
} pattern;

typedef struct {
    tarn_last_text source;
    tarn_arena arena;
    pattern pattern;
} like_state;

static tarn_status compile(tarn_arena *arena, tarn_text source, tarn_text escape, pattern *out,
                           tarn_error *err) {
    char *bytes;
    bool *any;
    size_t pieces = 1;
    for (size_t at = 0; at < source.length; at++) pieces += source.data[at] == '%';
    NEW(bytes, source.length, arena, err);
    NEW(any, source.length, arena, err);
    NEW(out->pieces, pieces, arena, err);
    piece *current = out->pieces;
    current->text.data = bytes;
    for (size_t at = 0, length = 0; at < source.length;) {
        tarn_text character = {source.data + at, tarn_text_next(source, at) - at};
        at += character.length;
        if (tarn_text_equal(character, escape)) {
            if (at == source.length)
                return tarn_fail(err, TARN_INVALID, "INVALID_FORMAT.ESC_AT_THE_END",
                                 "a LIKE pattern cannot end with its escape character");
            character = (tarn_text){source.data + at, tarn_text_next(source, at) - at};
            at += character.length;
            if (*character.data != '%' && *character.data != '_' && !tarn_text_equal(character, escape))
                return tarn_fail(err, TARN_INVALID, "INVALID_FORMAT.ESC_IN_THE_MIDDLE",
                                 "in a LIKE pattern, the escape character must come before `%%`, `_` or "
                                 "itself, not `%.*s`",
                                 (int)character.length, character.data);
        } else if (*character.data == '%') {
            (++current)->text.data = bytes + length;
            continue;
        } else if (*character.data == '_') {
            any[length] = true;
            current->any = any + (current->text.data - bytes);
        }
        memcpy(bytes + length, character.data, character.length);
        length += character.length;
        current->text.length += character.length;
        current->characters++;
    }
    out->count = (size_t)(current - out->pieces) + 1;
    return TARN_OK;
}

/* Where the piece ends if it matches at `at`; else TARN_NOWHERE. */
static ALWAYS_INLINE size_t match_at(const piece *p, tarn_text text, size_t at) {
    for (size_t i = 0; i < p->text.length; i++) {
        if (at == text.length) return TARN_NOWHERE;
        if (p->any && p->any[i])
            at = tarn_text_next(text, at);
        else if (text.data[at++] != p->text.data[i])
            return TARN_NOWHERE;
    }
    return at;
}

static ALWAYS_INLINE size_t match_from(const tarn_call *c, const piece *p, tarn_text text, size_t at) {
    if (!p->any) {
        at = tarn_text_find(c, text, at, p->text);
        return at == TARN_NOWHERE ? at : at + p->text.length;
    }
    for (; at < text.length; at = tarn_text_next(text, at)) {
        size_t end = match_at(p, text, at);
        if (end != TARN_NOWHERE) return end;
    }
    return TARN_NOWHERE;
}

/* The earliest match of each piece leaves the most room for the next, so nothing is tried twice. */
static ALWAYS_INLINE bool matches(const tarn_call *c, const pattern *p, tarn_text text) {
    size_t at = match_at(&p->pieces[0], text, 0);
    if (p->count == 1) return at == text.length;
    for (size_t i = 1; i + 1 < p->count && at != TARN_NOWHERE; i++)
        at = match_from(c, &p->pieces[i], text, at);
    if (at == TARN_NOWHERE) return false;
    const piece *last = &p->pieces[p->count - 1];
    size_t start = text.length;
    for (size_t i = 0; i < last->characters && start > at; i++) start = tarn_text_previous(text, start);
    return match_at(last, text, MAX(start, at)) == text.length;
}

static tarn_status use_pattern(tarn_call *c, size_t row) {
    like_state *state = c->state;
    bool changed;
    TRY(tarn_text_changed(c, &state->source, tarn_arg_text(c, 1, row), &changed));
    if (!changed) return TARN_OK;
    state->arena.budget = c->arena->budget;
    tarn_arena_reset(&state->arena);
    tarn_status status =
        compile(&state->arena, tarn_arg_text(c, 1, row), tarn_arg_text(c, 2, row), &state->pattern, c->err);
    state->source.is_valid = !status;
    return status;
}

static ALWAYS_INLINE tarn_status match_row(tarn_call *c, size_t row) {
    const like_state *state = c->state;
    return tarn_return(uint8_t, c, row, matches(c, &state->pattern, tarn_arg_text(c, 0, row)));
}

static tarn_status like_row(tarn_call *c, size_t row) {
    TRY(use_pattern(c, row));
    return match_row(c, row);
}

static tarn_status like_constant(tarn_call *c) {
    TRY(use_pattern(c, 0));
    return tarn_each_row(c, match_row);
}

static void release_like(void *state_pointer) {
    like_state *state = state_pointer;
    tarn_buffer_done(&state->source.text);
    tarn_arena_done(&state->arena);
}

/* A pattern that is known to be valid cannot fail, which lets the optimizer move the test. */
static const tarn_function like_valid_pattern =
    TARN_FUNCTION("like", TARN_PURE, NULL, NULL,
                  {"string, string, string", "boolean", .kernels = {like_constant},
                   .state_size = sizeof(like_state), .release = release_like});

static tarn_status simplify(tarn_query *q, tarn_expr **call, const pattern *p) {
    const piece *pieces = p->pieces, *only = NULL;
    const char *name = NULL;
    if (p->count == 1)
        name = "=", only = &pieces[0];
    else if (p->count == 2 && !pieces[1].characters)
        name = "startswith", only = &pieces[0];
    else if (p->count == 2 && !pieces[0].characters)
        name = "endswith", only = &pieces[1];
    else if (p->count == 3 && !pieces[0].characters && !pieces[2].characters)
        name = "contains", only = &pieces[1];
    if (!only || only->any) return tarn_call_replace(q, call, &like_valid_pattern, (*call)->args, 3);
    return tarn_call_rewrite(
        q, call, name, TARN_ARGS((*call)->args[0], tarn_expr_string(q, only->text.data, only->text.length)));
}

static tarn_status resolve_like(tarn_query *q, tarn_expr **call) {
    TRY(tarn_resolve_overloads(q, call));
    TRY(tarn_arg_fold(q, *call, 2, "string", NULL));
    tarn_expr **args = (*call)->args;
    tarn_text escape = tarn_text_of(args[2]->constant->data);
    if (tarn_text_characters(escape) != 1)
        return tarn_query_fail(q, (*call)->position, "INVALID_ESCAPE_CHAR",
                               "the escape of LIKE must be one character");
    if (args[1]->kind != TARN_EXPR_CONSTANT || tarn_expr_is_null_constant(args[1])) return TARN_OK;
    pattern p;
    TRY(compile(&q->arena, tarn_text_of(args[1]->constant->data), escape, &p, q->err));
    return simplify(q, call, &p);
}

static tarn_status resolve_ilike(tarn_query *q, tarn_expr **call) {
    tarn_expr **args = (*call)->args;
    for (size_t i = 0; i < 2; i++) {
        bool is_constant = args[i]->kind == TARN_EXPR_CONSTANT;
        TRY(tarn_call_function(q, "lower", &args[i], 1, (*call)->position, &args[i]));
        if (is_constant) TRY(tarn_expr_evaluate(q, &args[i]));
    }
    return tarn_call_rewrite(q, call, "like", args, (*call)->arg_count);
}

/* Most rows are decided by the four bytes that a view holds, without following its pointer. */
static tarn_status starts_with(tarn_call *c) {
    const tarn_string *texts = TARN_ARG(tarn_string, c, 0), *prefixes = TARN_ARG(tarn_string, c, 1);
    uint8_t *restrict out = c->result->data;
    for (size_t row = 0, rows = c->rows; row < rows; row++) {
        uint32_t length = prefixes[row].length, mask = (uint32_t) ~(UINT64_MAX << 8 * MIN(length, 4));
        out[row] = (texts[row].length >= length) & !((texts[row].prefix ^ prefixes[row].prefix) & mask);
        if (length > 4 && out[row])
            out[row] = memcmp(tarn_string_data(&texts[row]), tarn_string_data(&prefixes[row]), length) == 0;
    }
    return TARN_OK;
}

static ALWAYS_INLINE tarn_status ends_with(tarn_call *c, size_t row) {
    tarn_text text = tarn_arg_text(c, 0, row), suffix = tarn_arg_text(c, 1, row);
    return tarn_return(uint8_t, c, row,
                       text.length >= suffix.length &&
                           tarn_text_equal(tarn_text_from(text, text.length - suffix.length), suffix));
}
TARN_DEFINE_ROWS(ends_with)

static ALWAYS_INLINE tarn_status contains(tarn_call *c, size_t row) {
    return tarn_return(uint8_t, c, row,
                       tarn_text_find(c, tarn_arg_text(c, 0, row), 0, tarn_arg_text(c, 1, row)) !=
                           TARN_NOWHERE);
}
TARN_DEFINE_ROWS(contains)

#define TEXT_TEST(name, kernel, summary) \
    TARN_FUNCTION(name, TARN_PURE, name "(text, part)", summary, \
                  {"string, string", "boolean", .kernels = {kernel}}, \
                  {"binary, binary", "boolean", .kernels = {kernel}})

const tarn_function tarn_like_functions[] = {
    TARN_RESOLVED("like", 2, 3, TARN_STRICT, resolve_like, "text LIKE pattern [ESCAPE character]",
                  "Whether the text matches, where `%` stands for any characters and `_` for one.",
                  {"string, string, string='\\'", "boolean", like_row, .state_size = sizeof(like_state),
                   .release = release_like}),
    TARN_REWRITTEN("ilike", 2, 3, resolve_ilike, "text ILIKE pattern [ESCAPE character]",
                   "LIKE, ignoring letter case."),
    TEXT_TEST("startswith", starts_with, "Whether the text starts with `part`."),
    TEXT_TEST("endswith", ends_with_rows, "Whether the text ends with `part`."),
    TEXT_TEST("contains", contains_rows, "Whether `part` occurs in the text."),
    {0},
};
