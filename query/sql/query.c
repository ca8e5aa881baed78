/* Queries: SELECT, VALUES, set operations, WITH, and the clauses that order and limit them. */
#include "sql/syntax.h"

bool tarn_syntax_at_query(const tarn_parser *p, size_t ahead) {
    static const char *const after_query[] = {")",       "UNION",      "INTERSECT",     "EXCEPT",
                                              "MINUS",   "ORDER BY",   "LIMIT",         "OFFSET",
                                              "SORT BY", "CLUSTER BY", "DISTRIBUTE BY", NULL};
    static const char *const after_name[] = {",", ")", ".", "[", "=", "IS", "AS", NULL};
    static const char *const starts[] = {"SELECT", "WITH", "VALUES", "TABLE", "FROM", NULL};
    /* In ((SELECT 1) + 1) or ((SELECT 1) a JOIN b), only the inner parentheses hold a query. */
    for (size_t first = ahead; tarn_syntax_match(p, ahead, "("); ahead++) {
        if (ahead - first > TARN_MAX_NESTING) return true; /* refused either way */
        size_t after = past_parentheses(p, ahead);
        if (peek(p, after)->kind != TARN_TOKEN_END && !tarn_syntax_match_any(p, after, after_query))
            return false;
    }
    return tarn_syntax_match_any(p, ahead, starts) && !tarn_syntax_match_any(p, ahead + 1, after_name);
}

static tarn_ast_query *new_query(tarn_parser *p, tarn_ast_query_kind kind, tarn_position position) {
    tarn_ast_query *query = NODE(p, query);
    query->kind = kind;
    query->position = position;
    return query;
}

static void add_input(tarn_parser *p, tarn_ast_query *query, tarn_ast_query *input) {
    ADD(p, query->inputs, input);
    tarn_syntax_deepen(p, &query->depth, input->depth);
}

static tarn_ast_group group_element(tarn_parser *p, bool inside);

static void group_children(tarn_parser *p, tarn_ast_group *group) {
    if (!tarn_syntax_enter(p)) return;
    do ADD(p, group->children, group_element(p, true));
    while (take(p, ","));
    expect(p, ")");
    leave(p);
}

static tarn_ast_group group_element(tarn_parser *p, bool inside) {
    tarn_ast_group group = {.position = here(p)};
    group.kind = take(p, "ROLLUP (")          ? TARN_AST_ROLLUP
                 : take(p, "CUBE (")          ? TARN_AST_CUBE
                 : take(p, "GROUPING SETS (") ? TARN_AST_GROUPING_SETS
                                              : TARN_AST_GROUP_EXPR;
    if (group.kind != TARN_AST_GROUP_EXPR) {
        group_children(p, &group);
        return group;
    }
    bool is_set = inside && at(p, "(") && !tarn_syntax_at_query(p, 1) &&
                  (tarn_syntax_match(p, past_parentheses(p, 0), ",") ||
                   tarn_syntax_match(p, past_parentheses(p, 0), ")"));
    if (!is_set) {
        ADD(p, group.exprs, tarn_syntax_expr(p));
    } else if (!take(p, "( )")) {
        advance(p);
        group.exprs = tarn_syntax_list(p, tarn_syntax_expr);
        expect(p, ")");
    }
    return group;
}

static void group_by(tarn_parser *p, tarn_ast_select *select) {
    do ADD(p, select->group_by, group_element(p, false));
    while (take(p, ","));
    tarn_ast_group whole = {.position = here(p)};
    if (at(p, "GROUPING SETS (")) {
        whole = group_element(p, false);
    } else {
        whole.kind = take(p, "WITH ROLLUP") ? TARN_AST_ROLLUP
                     : take(p, "WITH CUBE") ? TARN_AST_CUBE
                                            : whole.kind;
        if (whole.kind == TARN_AST_GROUP_EXPR) return;
    }
    for (size_t i = 0; i < select->group_by.count; i++) {
        tarn_ast_group key = select->group_by.items[i];
        if (key.kind != TARN_AST_GROUP_EXPR)
            tarn_syntax_unsupported(p, "ROLLUP, CUBE or GROUPING SETS after one of them");
        else if (whole.kind == TARN_AST_GROUPING_SETS)
            ADD(p, select->listed_keys, key.exprs.items[0]);
        else
            ADD(p, whole.children, key);
    }
    select->group_by.count = 0;
    ADD(p, select->group_by, whole);
}

static void hints(tarn_parser *p, tarn_ast_select *select) {
    while (take(p, "/*+")) {
        do {
            bool has_arguments = tarn_syntax_match(p, 1, "(");
            tarn_ast_expr *hint =
                has_arguments ? tarn_syntax_plain_call(p) : tarn_syntax_node(p, TARN_AST_CALL, here(p));
            if (!has_arguments) hint->name = tarn_syntax_lower(p, tarn_syntax_name(p));
            ADD(p, select->hints, hint);
        } while (take(p, ",") || is_name(peek(p, 0)));
        expect(p, "*/");
    }
}

static void named_windows(tarn_parser *p, tarn_ast_select *select) {
    if (!take(p, "WINDOW")) return;
    do {
        const char *name = tarn_syntax_name(p);
        expect(p, "AS");
        ADD(p, select->windows, (tarn_ast_named_window){name, tarn_syntax_window(p)});
    } while (take(p, ","));
}

/* `from` is given when the FROM clause came first. */
static tarn_ast_query *select_query(tarn_parser *p, tarn_ast_from *from) {
    tarn_ast_query *query = new_query(p, TARN_AST_SELECT, here(p));
    tarn_ast_select *select = query->select = NODE(p, select);
    uint32_t deepest_outside = p->deepest;
    p->deepest = from ? from->depth : 0;
    expect(p, "SELECT");
    hints(p, select);
    if (at(p, "TRANSFORM (") && tarn_syntax_match(p, past_parentheses(p, 1), "USING"))
        tarn_syntax_unsupported(p, "TRANSFORM ... USING a script");
    select->distinct = take(p, "DISTINCT");
    if (!tarn_syntax_match(p, 1, ",") && !tarn_syntax_match(p, 1, "FROM")) take(p, "ALL");
    select->items = tarn_syntax_list(p, tarn_syntax_aliased);
    select->from = !from && take(p, "FROM") ? tarn_syntax_from(p) : from;
    if (take(p, "WHERE")) select->where = tarn_syntax_expr(p);
    if (take(p, "GROUP BY")) group_by(p, select);
    if (take(p, "HAVING")) select->having = tarn_syntax_expr(p);
    named_windows(p, select);
    if (take(p, "QUALIFY")) select->qualify = tarn_syntax_expr(p);
    tarn_syntax_deepen(p, &query->depth, p->deepest);
    p->deepest = MAX(p->deepest, deepest_outside);
    return query;
}

tarn_ast_query *tarn_syntax_select_all(tarn_parser *p, tarn_ast_from *from) {
    tarn_ast_query *query = new_query(p, TARN_AST_SELECT, from->position);
    query->select = NODE(p, select);
    query->select->from = from;
    ADD(p, query->select->items, tarn_syntax_node(p, TARN_AST_STAR, from->position));
    tarn_syntax_deepen(p, &query->depth, from->depth);
    return query;
}

tarn_ast_query *tarn_syntax_values(tarn_parser *p) {
    tarn_ast_query *query = new_query(p, TARN_AST_VALUES, here(p));
    expect(p, "VALUES");
    do {
        tarn_ast_expr *row = tarn_syntax_expr(p);
        tarn_ast_exprs values = {0};
        if (!p->status && row->kind == TARN_AST_CALL && row->args.count && strcmp(row->name, "struct") == 0)
            values = row->args;
        else
            ADD(p, values, row);
        ADD(p, query->rows, values);
        tarn_syntax_deepen(p, &query->depth, row->depth);
    } while (take(p, ","));
    return query;
}

static tarn_ast_query *query_primary(tarn_parser *p) {
    if (take(p, "(")) {
        tarn_ast_query *query = tarn_syntax_query(p);
        expect(p, ")");
        return query;
    }
    if (at(p, "VALUES")) {
        tarn_ast_from *from = tarn_syntax_from_query(p, tarn_syntax_values(p));
        tarn_syntax_table_alias(p, from);
        return from->alias ? tarn_syntax_select_all(p, from) : from->query;
    }
    if (take(p, "TABLE")) return tarn_syntax_select_all(p, tarn_syntax_relation(p));
    if (!take(p, "FROM")) return select_query(p, NULL);
    tarn_ast_from *from = tarn_syntax_from(p);
    return at(p, "SELECT") ? select_query(p, from) : tarn_syntax_select_all(p, from);
}

static bool take_quantifier(tarn_parser *p) {
    return !take(p, "DISTINCT") && take(p, "ALL");
}

static tarn_ast_query *set_operation(tarn_parser *p, tarn_ast_query_kind kind, bool all, tarn_ast_query *left,
                                     tarn_position position) {
    tarn_ast_query *query = new_query(p, kind, position);
    query->all = all;
    add_input(p, query, left);
    return query;
}

static tarn_ast_query *intersection(tarn_parser *p) {
    tarn_ast_query *query = query_primary(p);
    for (tarn_position position = here(p); take(p, "INTERSECT"); position = here(p)) {
        query = set_operation(p, TARN_AST_INTERSECT, take_quantifier(p), query, position);
        add_input(p, query, query_primary(p));
    }
    return query;
}

static tarn_ast_query *query_term(tarn_parser *p) {
    tarn_ast_query *query = intersection(p);
    for (bool first = true;; first = false) {
        tarn_position position = here(p);
        bool is_union = take(p, "UNION");
        if (!is_union && !take(p, "EXCEPT") && !take(p, "MINUS")) return query;
        bool all = take_quantifier(p);
        if (first || !is_union || query->kind != TARN_AST_UNION || query->all != all)
            query = set_operation(p, is_union ? TARN_AST_UNION : TARN_AST_EXCEPT, all, query, position);
        add_input(p, query, intersection(p));
    }
}

static bool has_outer_clauses(const tarn_ast_query *query) {
    return query->ctes.count || query->order_by.count || query->sort_by.count || query->distribute_by.count ||
           query->limit || query->offset;
}

/* A parameter is text unless its caller gave a type. */
static tarn_ast_expr *row_count(tarn_parser *p) {
    tarn_ast_expr *count = tarn_syntax_expr(p);
    return count->kind == TARN_AST_PARAMETER ? tarn_syntax_cast(p, count, tarn_type_of(TARN_INT)) : count;
}

static tarn_ast_query *organize(tarn_parser *p, tarn_ast_query *query) {
    static const char *const clauses[] = {"ORDER BY", "CLUSTER BY", "DISTRIBUTE BY", "SORT BY", "LIMIT",
                                          "OFFSET",   NULL};
    if (!tarn_syntax_match_any(p, 0, clauses)) return query;
    if (has_outer_clauses(query)) query = set_operation(p, TARN_AST_NESTED, false, query, here(p));
    if (take(p, "ORDER BY")) {
        query->order_by = tarn_syntax_orders(p);
    } else if (take(p, "CLUSTER BY")) {
        query->distribute_by = tarn_syntax_list(p, tarn_syntax_expr);
        for (size_t i = 0; i < query->distribute_by.count; i++)
            ADD(p, query->sort_by, (tarn_ast_order){query->distribute_by.items[i], .nulls_first = true});
    } else {
        if (take(p, "DISTRIBUTE BY")) query->distribute_by = tarn_syntax_list(p, tarn_syntax_expr);
        if (take(p, "SORT BY")) query->sort_by = tarn_syntax_orders(p);
    }
    if (query->select) named_windows(p, query->select);
    if (!take(p, "LIMIT ALL") && take(p, "LIMIT")) query->limit = row_count(p);
    if (take(p, "OFFSET")) query->offset = row_count(p);
    return query;
}

tarn_ast_query *tarn_syntax_ctes(tarn_parser *p) {
    tarn_position position = here(p);
    if (!take(p, "WITH")) return NULL;
    tarn_ast_query *with = new_query(p, TARN_AST_NESTED, position);
    with->recursive = !at(p, "RECURSIVE AS") && take(p, "RECURSIVE");
    do {
        tarn_ast_cte cte = {.position = here(p)};
        cte.name = tarn_syntax_name(p);
        if (at(p, "(") && !tarn_syntax_at_query(p, 1)) cte.columns = tarn_syntax_name_list(p);
        if (take(p, "MAX RECURSION LEVEL")) cte.max_recursion = tarn_syntax_integer(p);
        take(p, "AS");
        expect(p, "(");
        cte.query = tarn_syntax_query(p);
        expect(p, ")");
        tarn_syntax_deepen(p, &with->depth, cte.query->depth);
        ADD(p, with->ctes, cte);
    } while (take(p, ","));
    return with;
}

tarn_ast_query *tarn_syntax_under_ctes(tarn_parser *p, tarn_ast_query *ctes, tarn_ast_query *body) {
    if (!ctes) return body;
    if (body->ctes.count) {
        add_input(p, ctes, body);
        return ctes;
    }
    body->ctes = ctes->ctes;
    body->recursive = ctes->recursive;
    tarn_syntax_deepen(p, &body->depth, ctes->depth);
    return body;
}

tarn_ast_query *tarn_syntax_query(tarn_parser *p) {
    if (!tarn_syntax_enter(p)) return &p->spare.query;
    tarn_ast_query *ctes = tarn_syntax_ctes(p);
    tarn_ast_query *query = tarn_syntax_under_ctes(p, ctes, organize(p, query_term(p)));
    leave(p);
    return query;
}
