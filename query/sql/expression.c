/* Operators, by precedence. */
#include "sql/syntax.h"

tarn_ast_expr *tarn_syntax_node(tarn_parser *p, tarn_ast_expr_kind kind, tarn_position position) {
    tarn_ast_expr *node = NODE(p, expr);
    node->kind = kind;
    node->position = position;
    return node;
}

void tarn_syntax_add_arg(tarn_parser *p, tarn_ast_expr *parent, tarn_ast_expr *arg) {
    ADD(p, parent->args, arg);
    tarn_syntax_deepen(p, &parent->depth, arg->depth);
}

tarn_ast_expr *tarn_syntax_operator(tarn_parser *p, const char *name, tarn_position position,
                                    tarn_ast_expr *left, tarn_ast_expr *right) {
    tarn_ast_expr *call = tarn_syntax_node(p, TARN_AST_CALL, position);
    call->name = name;
    call->call.is_operator = true;
    if (left) tarn_syntax_add_arg(p, call, left);
    if (right) tarn_syntax_add_arg(p, call, right);
    return call;
}

tarn_ast_expr *tarn_syntax_cast(tarn_parser *p, tarn_ast_expr *operand, const tarn_type *type) {
    tarn_ast_expr *cast = tarn_syntax_node(p, TARN_AST_CAST, operand->position);
    tarn_syntax_add_arg(p, cast, operand);
    cast->type = type;
    return cast;
}

static tarn_ast_expr *negated_if(tarn_parser *p, bool negated, tarn_ast_expr *expr) {
    return negated ? tarn_syntax_operator(p, "not", expr->position, expr, NULL) : expr;
}

static tarn_ast_expr *postfix(tarn_parser *p) {
    tarn_ast_expr *expr = tarn_syntax_primary(p);
    for (;;) {
        tarn_position position = here(p);
        if (take(p, "[")) {
            expr = tarn_syntax_operator(p, "[]", position, expr, tarn_syntax_expr(p));
            expect(p, "]");
        } else if (take(p, ".")) {
            tarn_ast_expr *field = tarn_syntax_node(p, TARN_AST_FIELD, here(p));
            tarn_syntax_add_arg(p, field, expr);
            field->name = tarn_syntax_name(p);
            expr = field;
        } else if (take(p, "::")) {
            expr = tarn_syntax_cast(p, expr, tarn_syntax_type(p));
        } else {
            if (at(p, "COLLATE")) tarn_syntax_unsupported(p, "COLLATE");
            return expr;
        }
    }
}

static tarn_ast_expr *unary(tarn_parser *p) {
    tarn_position position = here(p);
    if (at(p, "-") && peek(p, 1)->kind == TARN_TOKEN_NUMBER) return postfix(p);
    const char *name = take(p, "-") ? "negative" : take(p, "+") ? "positive" : take(p, "~") ? "~" : NULL;
    if (!name || !tarn_syntax_enter(p)) return postfix(p);
    tarn_ast_expr *expr = tarn_syntax_operator(p, name, position, unary(p), NULL);
    leave(p);
    return expr;
}

typedef struct {
    const char *sign, *name;
    int level; /* higher binds tighter */
    bool negated;
} binary_operator;

static const binary_operator binary_operators[] = {
    {"=", "=", 1},
    {"==", "=", 1},
    {"<>", "=", 1, true},
    {"!=", "=", 1, true},
    {"<", "<", 1},
    {"<=", "<=", 1},
    {"!>", "<=", 1},
    {">", ">", 1},
    {">=", ">=", 1},
    {"!<", ">=", 1},
    {"<=>", "<=>", 1},
    {"|", "|", 2},
    {"^", "^", 3},
    {"&", "&", 4},
    {"<<", "shiftleft", 5},
    {">>", "shiftright", 5},
    {">>>", "shiftrightunsigned", 5},
    {"+", "+", 6},
    {"-", "-", 6},
    {"||", "concat", 6},
    {"*", "*", 7},
    {"/", "/", 7},
    {"%", "%", 7},
    {"DIV", "div", 7},
};

static const binary_operator *binary_operator_here(const tarn_parser *p) {
    if (at(p, ",") || at(p, ")")) return NULL;
    for (size_t i = 0; i < COUNT_OF(binary_operators); i++)
        if (at(p, binary_operators[i].sign)) return &binary_operators[i];
    return NULL;
}

static tarn_ast_expr *binary(tarn_parser *p, int lowest_level) {
    tarn_ast_expr *left = unary(p);
    const binary_operator *op, *previous = NULL;
    for (; (op = binary_operator_here(p)) && op->level >= lowest_level; previous = op) {
        tarn_position position = here(p);
        advance(p);
        tarn_ast_expr *right = binary(p, op->level + 1);
        if (op == previous && strcmp(op->name, "concat") == 0)
            tarn_syntax_add_arg(p, left, right);
        else
            left = negated_if(p, op->negated, tarn_syntax_operator(p, op->name, position, left, right));
    }
    return left;
}

tarn_ast_expr *tarn_syntax_value(tarn_parser *p) {
    if (!tarn_syntax_enter(p)) return &p->spare.expr;
    tarn_ast_expr *expr = binary(p, 1);
    leave(p);
    return expr;
}

void tarn_syntax_subquery(tarn_parser *p, tarn_ast_expr *parent) {
    expect(p, "(");
    const tarn_token *first = peek(p, 0);
    parent->query = tarn_syntax_query(p);
    parent->query_text = tarn_syntax_text_since(p, first);
    tarn_syntax_deepen(p, &parent->depth, parent->query->depth);
    expect(p, ")");
}

static tarn_ast_expr *in_predicate(tarn_parser *p, tarn_ast_expr *left, tarn_position position) {
    if (at(p, "(") && tarn_syntax_at_query(p, 1)) {
        tarn_ast_expr *in = tarn_syntax_node(p, TARN_AST_IN_SUBQUERY, position);
        bool is_row = left->kind == TARN_AST_CALL && left->call.is_operator && !p->status &&
                      strcmp(left->name, "struct") == 0;
        if (!is_row) tarn_syntax_add_arg(p, in, left);
        for (size_t i = 0; is_row && i < left->args.count; i++)
            tarn_syntax_add_arg(p, in, left->args.items[i]);
        tarn_syntax_subquery(p, in);
        return in;
    }
    tarn_ast_expr *in = tarn_syntax_operator(p, "in", position, left, NULL);
    expect(p, "(");
    do tarn_syntax_add_arg(p, in, tarn_syntax_expr(p));
    while (take(p, ","));
    expect(p, ")");
    return in;
}

/* In x NOT LIKE ALL (...), the NOT belongs to each pattern. */
static tarn_ast_expr *like_predicate(tarn_parser *p, const char *name, tarn_ast_expr *left, bool negated,
                                     tarn_position position) {
    bool any = take(p, "ANY (") || take(p, "SOME (");
    if (!any && !take(p, "ALL (")) {
        tarn_ast_expr *like = tarn_syntax_operator(p, name, position, left, binary(p, 1));
        if (peek(p, 1)->kind == TARN_TOKEN_STRING && take(p, "ESCAPE"))
            tarn_syntax_add_arg(p, like, tarn_syntax_primary(p));
        return negated_if(p, negated, like);
    }
    tarn_ast_expr *terms = tarn_syntax_operator(p, any ? "or" : "and", position, NULL, NULL), *term;
    do {
        term = negated_if(p, negated, tarn_syntax_operator(p, name, position, left, tarn_syntax_expr(p)));
        tarn_syntax_add_arg(p, terms, term);
    } while (take(p, ","));
    expect(p, ")");
    return terms->args.count == 1 ? term : terms;
}

static tarn_ast_expr *is_predicate(tarn_parser *p, tarn_ast_expr *left, tarn_position position) {
    bool negated = take(p, "NOT");
    if (take(p, "NULL") || take(p, "UNKNOWN"))
        return tarn_syntax_operator(p, negated ? "isnotnull" : "isnull", position, left, NULL);
    if (take(p, "DISTINCT FROM"))
        return negated_if(p, !negated, tarn_syntax_operator(p, "<=>", position, left, binary(p, 1)));
    if (!at(p, "TRUE") && !at(p, "FALSE")) tarn_syntax_expected(p, "NULL, TRUE, FALSE or DISTINCT FROM");
    return negated_if(p, negated, tarn_syntax_operator(p, "<=>", position, left, tarn_syntax_primary(p)));
}

static tarn_ast_expr *predicate(tarn_parser *p) {
    static const char *const keywords[] = {"IN", "BETWEEN", "LIKE", "ILIKE", "RLIKE", "REGEXP", NULL};
    tarn_ast_expr *left = binary(p, 1);
    tarn_position position = here(p);
    if (take(p, "IS")) return is_predicate(p, left, position);
    if (!tarn_syntax_match_any(p, at(p, "NOT") || at(p, "!"), keywords)) return left;
    bool negated = take(p, "NOT") || take(p, "!");
    if (take(p, "IN")) return negated_if(p, negated, in_predicate(p, left, position));
    if (take(p, "LIKE")) return like_predicate(p, "like", left, negated, position);
    if (take(p, "ILIKE")) return like_predicate(p, "ilike", left, negated, position);
    if (take(p, "BETWEEN")) {
        tarn_ast_expr *low = tarn_syntax_operator(p, ">=", position, left, binary(p, 1));
        expect(p, "AND");
        tarn_ast_expr *high = tarn_syntax_operator(p, "<=", position, left, binary(p, 1));
        return negated_if(p, negated, tarn_syntax_operator(p, "and", position, low, high));
    }
    advance(p);
    return negated_if(p, negated, tarn_syntax_operator(p, "rlike", position, left, binary(p, 1)));
}

static tarn_ast_expr *negation(tarn_parser *p) {
    tarn_position position = here(p);
    if (!(take(p, "NOT") || take(p, "!")) || !tarn_syntax_enter(p)) return predicate(p);
    tarn_ast_expr *expr = tarn_syntax_operator(p, "not", position, negation(p), NULL);
    leave(p);
    return expr;
}

static tarn_ast_expr *chain(tarn_parser *p, const char *keyword, const char *name,
                            tarn_ast_expr *(*term)(tarn_parser *)) {
    tarn_ast_expr *first = term(p);
    if (!at(p, keyword)) return first;
    tarn_ast_expr *terms = tarn_syntax_operator(p, name, here(p), first, NULL);
    while (take(p, keyword)) tarn_syntax_add_arg(p, terms, term(p));
    return terms;
}

static tarn_ast_expr *conjunction(tarn_parser *p) {
    return chain(p, "AND", "and", negation);
}

tarn_ast_expr *tarn_syntax_expr(tarn_parser *p) {
    if (!tarn_syntax_enter(p)) return &p->spare.expr;
    tarn_ast_expr *expr = chain(p, "OR", "or", conjunction);
    leave(p);
    return expr;
}

tarn_ast_expr *tarn_syntax_aliased(tarn_parser *p) {
    tarn_ast_expr *expr = tarn_syntax_expr(p);
    if (expr->kind == TARN_AST_STAR) return expr;
    if (!take(p, "AS") && !tarn_syntax_at_alias(p) && !(at(p, "(") && is_name(peek(p, 1)))) return expr;
    tarn_ast_expr *alias = tarn_syntax_node(p, TARN_AST_ALIAS, expr->position);
    if (at(p, "("))
        alias->names = tarn_syntax_name_list(p);
    else
        ADD(p, alias->names, tarn_syntax_name(p));
    tarn_syntax_add_arg(p, alias, expr);
    return alias;
}

tarn_ast_exprs tarn_syntax_list(tarn_parser *p, tarn_ast_expr *(*rule)(tarn_parser *)) {
    tarn_ast_exprs list = {0};
    do ADD(p, list, rule(p));
    while (take(p, ","));
    return list;
}

tarn_ast_orders tarn_syntax_orders(tarn_parser *p) {
    tarn_ast_orders orders = {0};
    do {
        tarn_ast_order order = {.expr = tarn_syntax_expr(p)};
        order.descending = !take(p, "ASC") && take(p, "DESC");
        order.nulls_first = take(p, "NULLS FIRST") || (!take(p, "NULLS LAST") && !order.descending);
        ADD(p, orders, order);
    } while (take(p, ","));
    return orders;
}
