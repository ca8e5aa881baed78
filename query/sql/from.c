/* The FROM clause. */
#include "sql/syntax.h"

static tarn_ast_from *new_from(tarn_parser *p, tarn_ast_from_kind kind, tarn_position position,
                               tarn_ast_from *left) {
    tarn_ast_from *from = NODE(p, from);
    from->kind = kind;
    from->position = position;
    from->left = left;
    tarn_syntax_deepen(p, &from->depth, left ? left->depth : 0);
    return from;
}

tarn_ast_from *tarn_syntax_from_query(tarn_parser *p, tarn_ast_query *query) {
    tarn_ast_from *from = new_from(p, TARN_AST_FROM_QUERY, query->position, NULL);
    from->query = query;
    tarn_syntax_deepen(p, &from->depth, query->depth);
    return from;
}

void tarn_syntax_table_alias(tarn_parser *p, tarn_ast_from *from) {
    if (!take(p, "AS") && !tarn_syntax_at_alias(p)) return;
    from->alias = tarn_syntax_name(p);
    if (at(p, "(")) from->column_aliases = tarn_syntax_name_list(p);
}

tarn_ast_table tarn_syntax_table(tarn_parser *p) {
    tarn_ast_table table = {.position = here(p)};
    if (at_kind(p, TARN_TOKEN_STRING)) {
        table.path = tarn_syntax_string(p);
        return table;
    }
    if (!is_name(peek(p, 0))) tarn_syntax_expected(p, "a table");
    table.parts = tarn_syntax_at_identifier(p) ? tarn_syntax_identifier(p) : tarn_syntax_dotted_name(p);
    if (at(p, "-"))
        tarn_syntax_fail(p, peek(p, 0), "INVALID_IDENTIFIER",
                         "a name with a hyphen needs backticks around it");
    return table;
}

/* Delta's t@v3 and t@yyyyMMddHHmmssSSS, after the `@`. */
static void short_time_travel(tarn_parser *p, tarn_ast_table *table) {
    const tarn_token *token = peek(p, 0);
    const char *text = p->text + token->offset;
    bool is_version = token->length > 1 && (*text | 0x20) == 'v';
    size_t end = is_version;
    while (end < token->length && text[end] >= '0' && text[end] <= '9') end++;
    if (end < token->length || (!is_version && end != strlen("yyyyMMddHHmmssSSS"))) {
        tarn_syntax_expected(p, "a version like v3, or a time as yyyyMMddHHmmssSSS");
        return;
    }
    const char *value =
        is_version ? tarn_arena_text(&p->q->arena, text + 1, end - 1)
                   : tarn_arena_printf(&p->q->arena, "%.4s-%.2s-%.2s %.2s:%.2s:%.2s.%.3s", text, text + 4,
                                       text + 6, text + 8, text + 10, text + 12, text + 14);
    if (!value) {
        tarn_syntax_no_memory(p);
        return;
    }
    *(is_version ? &table->version : &table->timestamp) = tarn_syntax_constant(
        p, here(p), tarn_type_of(TARN_STRING), (tarn_value){.text = tarn_string_of(value, strlen(value))});
    advance(p);
}

bool tarn_syntax_time_travel(tarn_parser *p, tarn_ast_table *table) {
    if (tarn_syntax_match(p, 2, "AS OF")) take(p, "FOR");
    if (take(p, "@"))
        short_time_travel(p, table);
    else if (take(p, "VERSION AS OF") || take(p, "SYSTEM_VERSION AS OF"))
        table->version = tarn_syntax_value(p);
    else if (take(p, "TIMESTAMP AS OF") || take(p, "SYSTEM_TIME AS OF"))
        table->timestamp = tarn_syntax_value(p);
    return table->version || table->timestamp;
}

static tarn_ast_from *sample(tarn_parser *p, tarn_ast_from *input) {
    tarn_position position = here(p);
    if (!take(p, "TABLESAMPLE (")) return input;
    tarn_ast_from *from = new_from(p, TARN_AST_FROM_SAMPLE, position, input);
    const tarn_token *token = peek(p, 0);
    if (take(p, "BUCKET")) {
        double numerator = tarn_syntax_real(p);
        expect(p, "OUT OF");
        from->sample.fraction = numerator / tarn_syntax_real(p);
        if (at(p, "ON")) tarn_syntax_unsupported(p, "TABLESAMPLE (BUCKET x OUT OF y ON ...)");
    } else if (tarn_syntax_match(p, 1, "PERCENT")) {
        from->sample.fraction = tarn_syntax_real(p) / 100;
        advance(p);
    } else {
        from->sample.rows = tarn_syntax_value(p);
        if (!take(p, "ROWS")) tarn_syntax_expected(p, "ROWS or PERCENT");
    }
    if (!(from->sample.fraction <= 1))
        tarn_syntax_fail(p, token, "INVALID_FRACTION_VALUE", "a sample is between 0 and 100 percent");
    expect(p, ")");
    from->sample.has_seed = take(p, "REPEATABLE (");
    if (from->sample.has_seed) {
        from->sample.seed = tarn_syntax_integer(p);
        expect(p, ")");
    }
    return from;
}

static tarn_ast_from *joined_relation(tarn_parser *p);

static tarn_ast_from *parenthesized_relation(tarn_parser *p) {
    if (!tarn_syntax_enter(p)) return &p->spare.from;
    advance(p);
    bool is_query = tarn_syntax_at_query(p, 0);
    tarn_ast_from *from = is_query ? tarn_syntax_from_query(p, tarn_syntax_query(p)) : joined_relation(p);
    expect(p, ")");
    leave(p);
    if (!is_query && (at(p, "AS") || tarn_syntax_at_alias(p)))
        from = tarn_syntax_from_query(p, tarn_syntax_select_all(p, from));
    return from;
}

tarn_ast_from *tarn_syntax_relation(tarn_parser *p) {
    bool lateral = take(p, "LATERAL");
    tarn_ast_from *from;
    if (at(p, "(")) {
        from = parenthesized_relation(p);
    } else if (at(p, "VALUES") && tarn_syntax_at_query(p, 0) && peek(p, 1)->kind != TARN_TOKEN_END) {
        from = tarn_syntax_from_query(p, tarn_syntax_values(p));
    } else if (is_name(peek(p, 0)) && tarn_syntax_match(p, 1, "(") && !tarn_syntax_at_identifier(p)) {
        from = new_from(p, TARN_AST_FROM_FUNCTION, here(p), NULL);
        from->function = tarn_syntax_plain_call(p);
        tarn_syntax_deepen(p, &from->depth, from->function->depth);
    } else {
        from = new_from(p, TARN_AST_FROM_TABLE, here(p), NULL);
        from->table = tarn_syntax_table(p);
        tarn_syntax_time_travel(p, &from->table);
    }
    from->lateral |= lateral;
    tarn_ast_from *sampled = sample(p, from);
    tarn_syntax_table_alias(p, from);
    return sampled == from ? sample(p, from) : sampled;
}

/* a, or (a, b) */
static tarn_ast_exprs column_set(tarn_parser *p) {
    tarn_ast_exprs columns = {0};
    if (!take(p, "(")) {
        ADD(p, columns, tarn_syntax_column_reference(p));
        return columns;
    }
    columns = tarn_syntax_list(p, tarn_syntax_column_reference);
    expect(p, ")");
    return columns;
}

static tarn_ast_from *pivot(tarn_parser *p, tarn_ast_from *from) {
    expect(p, "(");
    from->pivot.aggregates = tarn_syntax_list(p, tarn_syntax_aliased);
    expect(p, "FOR");
    from->pivot.columns = column_set(p);
    expect(p, "IN (");
    from->pivot.values = tarn_syntax_list(p, tarn_syntax_aliased);
    expect(p, ") )");
    tarn_syntax_table_alias(p, from);
    return from;
}

static tarn_ast_from *unpivot(tarn_parser *p, tarn_ast_from *from) {
    from->unpivot.include_nulls = !take(p, "EXCLUDE NULLS") && take(p, "INCLUDE NULLS");
    expect(p, "(");
    if (at(p, "("))
        from->unpivot.value_columns = tarn_syntax_name_list(p);
    else
        ADD(p, from->unpivot.value_columns, tarn_syntax_name(p));
    expect(p, "FOR");
    from->unpivot.name_column = tarn_syntax_name(p);
    expect(p, "IN (");
    do {
        tarn_ast_unpivot_set set = {.columns = column_set(p)};
        if (take(p, "AS") || is_name(peek(p, 0)))
            set.label = at_kind(p, TARN_TOKEN_STRING) ? tarn_syntax_string(p) : tarn_syntax_name(p);
        ADD(p, from->unpivot.sets, set);
    } while (take(p, ","));
    expect(p, ") )");
    tarn_syntax_table_alias(p, from);
    return from;
}

static tarn_ast_from *lateral_view(tarn_parser *p, tarn_ast_from *from) {
    from->outer = take(p, "OUTER");
    from->function = tarn_syntax_plain_call(p);
    tarn_syntax_deepen(p, &from->depth, from->function->depth);
    if (!at(p, "AS")) from->alias = tarn_syntax_name(p);
    if (!take(p, "AS") && !tarn_syntax_at_alias(p)) return from;
    do ADD(p, from->column_aliases, tarn_syntax_name(p));
    while (take(p, ","));
    return from;
}

static bool take_join_kind(tarn_parser *p, tarn_ast_join_kind *kind) {
    static const struct {
        const char *phrase;
        tarn_ast_join_kind kind;
    } kinds[] = {
        {"JOIN", TARN_AST_JOIN_INNER},
        {"INNER JOIN", TARN_AST_JOIN_INNER},
        {"CROSS JOIN", TARN_AST_JOIN_CROSS},
        {"LEFT JOIN", TARN_AST_JOIN_LEFT},
        {"LEFT OUTER JOIN", TARN_AST_JOIN_LEFT},
        {"RIGHT JOIN", TARN_AST_JOIN_RIGHT},
        {"RIGHT OUTER JOIN", TARN_AST_JOIN_RIGHT},
        {"FULL JOIN", TARN_AST_JOIN_FULL},
        {"FULL OUTER JOIN", TARN_AST_JOIN_FULL},
        {"SEMI JOIN", TARN_AST_JOIN_SEMI},
        {"LEFT SEMI JOIN", TARN_AST_JOIN_SEMI},
        {"ANTI JOIN", TARN_AST_JOIN_ANTI},
        {"LEFT ANTI JOIN", TARN_AST_JOIN_ANTI},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        *kind = kinds[i].kind;
        if (take(p, kinds[i].phrase)) return true;
    }
    return false;
}

static tarn_ast_from *new_join(tarn_parser *p, tarn_position position, tarn_ast_from *left,
                               tarn_ast_from *right) {
    tarn_ast_from *from = new_from(p, TARN_AST_FROM_JOIN, position, left);
    from->right = right;
    tarn_syntax_deepen(p, &from->depth, right->depth);
    return from;
}

/* Adds the joins, pivots and lateral views that follow. */
static tarn_ast_from *extend(tarn_parser *p, tarn_ast_from *from) {
    for (;;) {
        tarn_position position = here(p);
        bool natural = take(p, "NATURAL");
        tarn_ast_join_kind kind;
        if (take_join_kind(p, &kind)) {
            from = new_join(p, position, from, tarn_syntax_relation(p));
            from->join.kind = kind;
            from->join.natural = natural;
            if (!natural && take(p, "ON"))
                from->join.on = tarn_syntax_expr(p);
            else if (!natural && take(p, "USING"))
                from->join.using = tarn_syntax_name_list(p);
        } else if (natural) {
            tarn_syntax_expected(p, "JOIN");
        } else if (take(p, "PIVOT")) {
            from = pivot(p, new_from(p, TARN_AST_FROM_PIVOT, position, from));
        } else if (take(p, "UNPIVOT")) {
            from = unpivot(p, new_from(p, TARN_AST_FROM_UNPIVOT, position, from));
        } else if (take(p, "LATERAL VIEW")) {
            from = lateral_view(p, new_from(p, TARN_AST_FROM_LATERAL_VIEW, position, from));
        } else {
            return from;
        }
    }
}

static tarn_ast_from *joined_relation(tarn_parser *p) {
    return extend(p, tarn_syntax_relation(p));
}

/* As in Spark, a comma binds as tightly as JOIN: in a, b JOIN c ON ..., the condition sees a. */
tarn_ast_from *tarn_syntax_from(tarn_parser *p) {
    tarn_ast_from *from = joined_relation(p);
    for (tarn_position position = here(p); take(p, ","); position = here(p))
        from = extend(p, new_join(p, position, from, tarn_syntax_relation(p)));
    return from;
}
