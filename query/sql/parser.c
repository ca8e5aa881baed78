/* The parser's entry points. */
#include "core/value_text.h"
#include "sql/syntax.h"

#define MAX_TEXT_BYTES ((size_t)1 << 30)

static tarn_status refuse_unclosed(tarn_parser *p, const tarn_token *token) {
    char first = p->text[token->offset];
    tarn_error_set(p->q->err, first == '/' ? "UNCLOSED_BRACKETED_COMMENT" : "PARSE_SYNTAX_ERROR",
                   "this %s is never closed", first == '/' ? "comment" : "quote");
    tarn_error_point_at(p->q->err, p->text, p->length, token->offset + 1);
    return TARN_INVALID;
}

static tarn_status check_encoding(tarn_parser *p, size_t start, size_t end) {
    size_t valid = tarn_utf8_valid_prefix(p->text + start, end - start);
    if (valid == end - start) return TARN_OK;
    size_t line = 1;
    for (size_t i = 0; i < start + valid; i++) line += p->text[i] == '\n';
    return tarn_fail(p->q->err, TARN_INVALID, "INVALID_UTF8_STRING",
                     "line %zu of the SQL is not UTF-8 text; save it in that encoding", line);
}

/* Pairs the parentheses, so that looking past them takes one step, and numbers the question marks. */
static void link_tokens(tarn_parser *p) {
    uint32_t open = UINT32_MAX, parameters = 0; /* the open parentheses are chained through `partner` */
    for (uint32_t i = 0; i < p->count; i++) {
        tarn_token *token = &p->tokens[i];
        char symbol = token->kind == TARN_TOKEN_SYMBOL ? p->text[token->offset] : '\0';
        if (symbol == '?') token->partner = ++parameters;
        if (symbol == '(') {
            token->partner = open;
            open = i;
        }
        while (open != UINT32_MAX && (symbol == ')' || token->kind == TARN_TOKEN_END)) {
            uint32_t outer = p->tokens[open].partner;
            p->tokens[open].partner = i;
            open = outer;
            symbol = '\0';
        }
    }
}

/* Reads the tokens of one statement, or all of a foreign text, into `buffer`. */
static tarn_status read_tokens(tarn_parser *p, size_t *offset, tarn_buffer *buffer) {
    if (p->length > MAX_TEXT_BYTES)
        return tarn_fail(p->q->err, TARN_INVALID, "FAILED_TO_PARSE_TOO_COMPLEX",
                         "the SQL is longer than 1 GB");
    tarn_lexer lexer = {p->text, p->length, *offset};
    uint32_t end = (uint32_t)*offset;
    for (;;) {
        tarn_token token = tarn_lexer_next(&lexer);
        if (token.kind == TARN_TOKEN_UNCLOSED) return refuse_unclosed(p, &token);
        bool semicolon = !p->foreign && token.kind == TARN_TOKEN_SYMBOL && p->text[token.offset] == ';';
        if (semicolon && !buffer->size) continue;
        if (semicolon || token.kind == TARN_TOKEN_END) break;
        if (!buffer->size) *offset = token.offset;
        TRY(tarn_buffer_append(buffer, &token, sizeof token, p->q->err));
        end = token.offset + token.length;
    }
    TRY(check_encoding(p, *offset, end));
    TRY(tarn_buffer_append(buffer, &(tarn_token){TARN_TOKEN_END, end}, sizeof(tarn_token), p->q->err));
    *offset = lexer.offset;
    p->tokens = (tarn_token *)buffer->data;
    p->count = buffer->size / sizeof(tarn_token);
    link_tokens(p);
    return TARN_OK;
}

static tarn_status finish(tarn_parser *p) {
    if (at(p, "|>")) tarn_syntax_unsupported(p, "the pipe syntax |>");
    if (!at_kind(p, TARN_TOKEN_END))
        tarn_syntax_expected(p, p->foreign ? "no more" : "the end of the statement");
    return p->status;
}

tarn_status tarn_parse_statement(tarn_query *q, size_t *offset, tarn_statement **out) {
    SCOPED(tarn_buffer_done) tarn_buffer tokens = {.budget = q->env.budget};
    tarn_parser p = {.q = q, .text = q->text, .length = q->text_length};
    *out = NULL;
    TRY(read_tokens(&p, offset, &tokens));
    if (p.count == 1) return TARN_OK;
    tarn_statement *statement = tarn_syntax_statement(&p);
    TRY(finish(&p));
    *out = statement;
    return TARN_OK;
}

/* `rule` stores what it parses through `out`, which means nothing after a failure. */
static tarn_status parse_text(tarn_query *q, const char *text, tarn_position position,
                              void (*rule)(tarn_parser *, void *out), void *out) {
    SCOPED(tarn_buffer_done) tarn_buffer tokens = {.budget = q->env.budget};
    tarn_parser p = {.q = q, .text = text, .length = strlen(text), .foreign = true, .position = position};
    size_t offset = 0;
    TRY(read_tokens(&p, &offset, &tokens));
    rule(&p, out);
    return finish(&p);
}

static void query_rule(tarn_parser *p, void *out) {
    *(tarn_ast_query **)out = tarn_syntax_query(p);
}

tarn_status tarn_parse_query(tarn_query *q, const char *text, tarn_position position, tarn_ast_query **out) {
    return parse_text(q, text, position, query_rule, out);
}

static void expression_rule(tarn_parser *p, void *out) {
    *(tarn_ast_expr **)out = tarn_syntax_expr(p);
}

tarn_status tarn_parse_expression(tarn_query *q, const char *text, tarn_position position,
                                  tarn_ast_expr **out) {
    return parse_text(q, text, position, expression_rule, out);
}

static void name_rule(tarn_parser *p, void *out) {
    *(tarn_ast_names *)out = tarn_syntax_dotted_name(p);
}

tarn_status tarn_parse_name(tarn_query *q, const char *text, tarn_ast_names *out) {
    return parse_text(q, text, 0, name_rule, out);
}

static void names_rule(tarn_parser *p, void *out) {
    tarn_ast_names names = {0};
    do ADD(p, names, tarn_syntax_name(p));
    while (take(p, ","));
    *(tarn_ast_names *)out = names;
}

tarn_status tarn_parse_names(tarn_query *q, const char *text, tarn_ast_names *out) {
    return parse_text(q, text, 0, names_rule, out);
}

static void type_rule(tarn_parser *p, void *out) {
    *(const tarn_type **)out = tarn_syntax_type(p);
}

tarn_status tarn_parse_type(tarn_query *q, const char *text, const tarn_type **out) {
    return parse_text(q, text, 0, type_rule, out);
}

static void schema_rule(tarn_parser *p, void *out) {
    bool has_fields = (is_name(peek(p, 1)) || tarn_syntax_match(p, 1, ":")) &&
                      !(at(p, "INTERVAL") && tarn_syntax_match(p, 2, "TO"));
    *(const tarn_type **)out = has_fields ? tarn_syntax_fields(p) : tarn_syntax_type(p);
}

tarn_status tarn_parse_schema(tarn_query *q, const char *text, const tarn_type **out) {
    return parse_text(q, text, 0, schema_rule, out);
}

static void columns_rule(tarn_parser *p, void *out) {
    tarn_ast_columns columns = {0};
    do ADD(p, columns, tarn_syntax_column(p));
    while (take(p, ","));
    *(tarn_ast_columns *)out = columns;
}

tarn_status tarn_parse_columns(tarn_query *q, const char *text, tarn_ast_columns *out) {
    return parse_text(q, text, 0, columns_rule, out);
}
