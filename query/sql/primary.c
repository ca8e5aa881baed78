/* The operands of operators: names, parameters, parentheses, CASE and lambdas. */
#include <stdio.h>

#include "sql/syntax.h"

static tarn_ast_expr *case_expression(tarn_parser *p, tarn_position position) {
    tarn_ast_expr *call = tarn_syntax_operator(p, "case", position, NULL, NULL);
    tarn_ast_expr *subject = at(p, "WHEN") ? NULL : tarn_syntax_expr(p);
    do {
        expect(p, "WHEN");
        tarn_ast_expr *when = tarn_syntax_expr(p);
        tarn_syntax_add_arg(p, call,
                            subject ? tarn_syntax_operator(p, "=", when->position, subject, when) : when);
        expect(p, "THEN");
        tarn_syntax_add_arg(p, call, tarn_syntax_expr(p));
    } while (at(p, "WHEN"));
    tarn_syntax_add_arg(p, call,
                        take(p, "ELSE") ? tarn_syntax_expr(p)
                                        : tarn_syntax_constant(p, position, tarn_type_of(TARN_NULL),
                                                               (tarn_value){.is_null = true}));
    expect(p, "END");
    return call;
}

static tarn_ast_expr *lambda(tarn_parser *p) {
    tarn_ast_expr *function = tarn_syntax_node(p, TARN_AST_LAMBDA, here(p));
    if (at(p, "("))
        function->names = tarn_syntax_name_list(p);
    else
        ADD(p, function->names, tarn_syntax_name(p));
    expect(p, "->");
    tarn_syntax_add_arg(p, function, tarn_syntax_expr(p));
    return function;
}

static tarn_ast_expr *subquery(tarn_parser *p, tarn_ast_expr_kind kind, tarn_position position) {
    tarn_ast_expr *expr = tarn_syntax_node(p, kind, position);
    tarn_syntax_subquery(p, expr);
    return expr;
}

static tarn_ast_expr *parenthesized(tarn_parser *p) {
    tarn_position position = here(p);
    if (tarn_syntax_at_query(p, 1)) return subquery(p, TARN_AST_SUBQUERY, position);
    if (tarn_syntax_match(p, past_parentheses(p, 0), "->")) return lambda(p);
    advance(p);
    tarn_ast_expr *expr = tarn_syntax_aliased(p);
    if (at(p, ",")) {
        expr = tarn_syntax_operator(p, "struct", position, expr, NULL);
        while (take(p, ",")) tarn_syntax_add_arg(p, expr, tarn_syntax_aliased(p));
    } else if (expr->kind == TARN_AST_ALIAS) {
        tarn_syntax_fail(p, peek(p, 0) - 1, "PARSE_SYNTAX_ERROR", "expected ), but found a name");
    }
    expect(p, ")");
    return expr;
}

tarn_ast_expr *tarn_syntax_column_reference(tarn_parser *p) {
    tarn_ast_expr *name = tarn_syntax_node(p, TARN_AST_NAME, here(p));
    name->names = tarn_syntax_at_identifier(p) ? tarn_syntax_identifier(p) : tarn_syntax_dotted_name(p);
    return name;
}

/* After the *. */
static tarn_ast_expr *star(tarn_parser *p, tarn_ast_expr *expr) {
    expr->kind = TARN_AST_STAR;
    if (at(p, "EXCEPT (") && !tarn_syntax_at_query(p, 2)) {
        take(p, "EXCEPT (");
        expr->args = tarn_syntax_list(p, tarn_syntax_column_reference);
        expect(p, ")");
    }
    return expr;
}

static tarn_ast_expr *parameter(tarn_parser *p) {
    tarn_ast_expr *expr = tarn_syntax_node(p, TARN_AST_PARAMETER, here(p));
    if (take(p, ":")) {
        expr->name = tarn_syntax_name(p);
    } else {
        char number[16];
        int length = snprintf(number, sizeof number, "%" PRIu32, advance(p)->partner);
        expr->name = tarn_syntax_copy(p, number, (size_t)length);
    }
    return expr;
}

/* Spark lets a column be called `from` or `select`. Where such a word is followed by what a keyword would be,
 * taking it as a name would only move the error away from the mistake. */
static bool at_clause_keyword(const tarn_parser *p) {
    static const char *const keywords[] = {"FROM", "SELECT", "WHERE", "HAVING", "THEN", "AND", "OR", NULL};
    static const char *const after_name[] = {"FROM", "AS", "IS", "IN", "AND", "OR", "ASC", "DESC", NULL};
    if (at(p, "GROUP BY") || at(p, "ORDER BY")) return true;
    if (!tarn_syntax_match_any(p, 0, keywords) || tarn_syntax_match_any(p, 1, after_name)) return false;
    return peek(p, 1)->kind != TARN_TOKEN_SYMBOL || tarn_syntax_match(p, 1, "(");
}

tarn_ast_expr *tarn_syntax_primary(tarn_parser *p) {
    static const char *const after_name[] = {",", ")", ".", "=", "FROM", "AS", "IS", NULL};
    tarn_position position = here(p);
    tarn_ast_expr *expr = tarn_syntax_literal(p);
    if (expr) return expr;
    if (at(p, "(")) return parenthesized(p);
    if (take(p, "*")) return star(p, tarn_syntax_node(p, TARN_AST_STAR, position));
    if (at(p, ":") || at(p, "?")) return parameter(p);
    if (!is_name(peek(p, 0)) || at_clause_keyword(p)) {
        tarn_syntax_expected(p, "an expression");
        return &p->spare.expr;
    }
    if (at(p, "CASE") && !tarn_syntax_match_any(p, 1, after_name) && take(p, "CASE"))
        return case_expression(p, position);
    if (at(p, "EXISTS (") && tarn_syntax_at_query(p, 2) && take(p, "EXISTS"))
        return subquery(p, TARN_AST_EXISTS, position);
    if (tarn_syntax_at_identifier(p)) return tarn_syntax_column_reference(p);
    if (tarn_syntax_match(p, 1, "(")) return tarn_syntax_call(p);
    if (tarn_syntax_match(p, 1, "->")) return lambda(p);
    expr = tarn_syntax_column_reference(p);
    return take(p, ". *") ? star(p, expr) : expr;
}
