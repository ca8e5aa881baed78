/* IDENTIFIER('db.' || :name): a name given as a constant string. The string is only ever read as a name. */
#include "bind/bind.h"
#include "sql/syntax.h"

bool tarn_syntax_at_identifier(tarn_parser *p) {
    return at(p, "IDENTIFIER (") && (!is_name(peek(p, 2)) || tarn_syntax_match(p, 3, "("));
}

static tarn_status evaluate_name(tarn_query *q, const tarn_ast_expr *syntax, tarn_ast_names *out) {
    tarn_expr *constant;
    TRY(tarn_bind_constant(q, syntax, &constant));
    tarn_value value = {.is_null = true};
    if (constant->type->id == TARN_STRING) value = tarn_vector_get(constant->constant, 0);
    if (value.is_null || memchr(tarn_string_data(&value.text), 0, value.text.length))
        return tarn_query_fail(q, syntax->position, "NOT_A_CONSTANT_STRING",
                               "IDENTIFIER needs a name, as a string");
    const char *text = tarn_arena_text(&q->arena, tarn_string_data(&value.text), value.text.length);
    TRY_ALLOC(text, q->err);
    return tarn_parse_name(q, text, out);
}

tarn_ast_names tarn_syntax_identifier(tarn_parser *p) {
    tarn_ast_names names = {0};
    expect(p, "IDENTIFIER (");
    const tarn_ast_expr *syntax = tarn_syntax_value(p);
    expect(p, ")");
    if (!p->status) p->status = evaluate_name(p->q, syntax, &names);
    return p->status ? tarn_syntax_dotted_name(p) : names;
}
