/* Statements that change a table's rows or files. */
#include "sql/syntax.h"

static tarn_ast_assignment assignment(tarn_parser *p, bool needs_value) {
    tarn_ast_assignment result = {.position = here(p)};
    result.column = tarn_syntax_dotted_name(p);
    if (needs_value || at(p, "=")) {
        expect(p, "=");
        result.value = tarn_syntax_expr(p);
    }
    return result;
}

static tarn_ast_assignments assignments(tarn_parser *p, bool need_values) {
    tarn_ast_assignments list = {0};
    do ADD(p, list, assignment(p, need_values));
    while (take(p, ","));
    return list;
}

tarn_ast_assignments tarn_syntax_partition(tarn_parser *p) {
    if (!take(p, "PARTITION (")) return (tarn_ast_assignments){0};
    tarn_ast_assignments list = assignments(p, false);
    expect(p, ")");
    return list;
}

static void condition(tarn_parser *p, tarn_statement *s) {
    const tarn_token *first = peek(p, 0);
    s->where = tarn_syntax_expr(p);
    s->where_text = tarn_syntax_text_since(p, first);
}

static void target(tarn_parser *p, tarn_statement *s, tarn_statement_kind kind) {
    s->kind = kind;
    s->table = tarn_syntax_table(p);
}

static void aliased_target(tarn_parser *p, tarn_statement *s, tarn_statement_kind kind) {
    target(p, s, kind);
    if (take(p, "AS") || tarn_syntax_at_alias(p)) s->alias = tarn_syntax_name(p);
}

static void insert(tarn_parser *p, tarn_statement *s, tarn_ast_query *ctes) {
    s->overwrite = take(p, "OVERWRITE");
    if (!s->overwrite) expect(p, "INTO");
    if (at(p, "LOCAL DIRECTORY") || at(p, "DIRECTORY"))
        tarn_syntax_unsupported(p, "INSERT OVERWRITE DIRECTORY");
    take(p, "TABLE");
    target(p, s, TARN_SQL_INSERT);
    s->assignments = tarn_syntax_partition(p);
    if (at(p, "IF NOT EXISTS")) tarn_syntax_unsupported(p, "IF NOT EXISTS on a partition");
    s->by_name = take(p, "BY NAME");
    if (!s->by_name && at(p, "(") && !tarn_syntax_at_query(p, 1)) s->names = tarn_syntax_name_list(p);
    if (!s->overwrite && take(p, "REPLACE WHERE")) condition(p, s);
    s->query = tarn_syntax_under_ctes(p, ctes, tarn_syntax_query(p));
}

static void merge_insert(tarn_parser *p, tarn_ast_merge_clause *clause) {
    clause->action = TARN_AST_MERGE_INSERT;
    expect(p, "INSERT");
    clause->star = take(p, "*");
    if (clause->star) return;
    expect(p, "(");
    clause->assignments = assignments(p, false);
    expect(p, ") VALUES (");
    for (size_t i = 0; i < clause->assignments.count; i++) {
        if (i && !take(p, ",")) tarn_syntax_expected(p, "a value for each column");
        clause->assignments.items[i].value = tarn_syntax_expr(p);
    }
    expect(p, ")");
}

static tarn_ast_merge_clause merge_clause(tarn_parser *p) {
    tarn_ast_merge_clause clause = {.position = here(p)};
    expect(p, "WHEN");
    clause.match = take(p, "NOT MATCHED BY SOURCE") ? TARN_AST_NOT_MATCHED_BY_SOURCE
                   : take(p, "NOT MATCHED BY TARGET") || take(p, "NOT MATCHED") ? TARN_AST_NOT_MATCHED
                                                                                : TARN_AST_MATCHED;
    if (clause.match == TARN_AST_MATCHED) expect(p, "MATCHED");
    if (take(p, "AND")) clause.condition = tarn_syntax_expr(p);
    expect(p, "THEN");
    if (clause.match == TARN_AST_NOT_MATCHED) {
        merge_insert(p, &clause);
    } else if (take(p, "DELETE")) {
        clause.action = TARN_AST_MERGE_DELETE;
    } else {
        if (!take(p, "UPDATE SET")) tarn_syntax_expected(p, "UPDATE SET or DELETE");
        clause.star = clause.match == TARN_AST_MATCHED && take(p, "*");
        if (!clause.star) clause.assignments = assignments(p, true);
    }
    return clause;
}

static void merge(tarn_parser *p, tarn_statement *s, tarn_ast_query *ctes) {
    static const char *const error_classes[] = {"NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION",
                                                "NON_LAST_NOT_MATCHED_BY_TARGET_CLAUSE_OMIT_CONDITION",
                                                "NON_LAST_NOT_MATCHED_BY_SOURCE_CLAUSE_OMIT_CONDITION"};
    s->evolve_schema = take(p, "WITH SCHEMA EVOLUTION");
    expect(p, "INTO");
    aliased_target(p, s, TARN_SQL_MERGE);
    expect(p, "USING");
    s->source = tarn_syntax_relation(p);
    if (ctes) {
        const tarn_ast_from *inner = s->source;
        const tarn_ast_names *parts = &inner->table.parts;
        s->source =
            tarn_syntax_from_query(p, tarn_syntax_under_ctes(p, ctes, tarn_syntax_select_all(p, s->source)));
        s->source->alias = inner->alias || !parts->count ? inner->alias : parts->items[parts->count - 1];
    }
    expect(p, "ON");
    condition(p, s);
    bool catches_all[COUNT_OF(error_classes)] = {false};
    do {
        const tarn_token *token = peek(p, 0);
        tarn_ast_merge_clause clause = merge_clause(p);
        if (catches_all[clause.match])
            tarn_syntax_fail(p, token, error_classes[clause.match],
                             "this clause can never apply: an earlier one of its kind has no condition");
        catches_all[clause.match] = !clause.condition;
        ADD(p, s->clauses, clause);
    } while (at(p, "WHEN"));
}

static void copy_into(tarn_parser *p, tarn_statement *s) {
    target(p, s, TARN_SQL_COPY_INTO);
    expect(p, "FROM");
    s->location = tarn_syntax_string(p);
    for (;;) {
        if (take(p, "FILEFORMAT")) {
            take(p, "=");
            s->provider = tarn_syntax_lower(p, tarn_syntax_name(p));
        } else if (take(p, "FORMAT_OPTIONS")) {
            s->options = tarn_syntax_options(p);
        } else if (take(p, "COPY_OPTIONS")) {
            s->properties = tarn_syntax_options(p);
        } else {
            return;
        }
    }
}

static void optimize(tarn_parser *p, tarn_statement *s) {
    target(p, s, TARN_SQL_OPTIMIZE);
    if (take(p, "WHERE")) condition(p, s);
    if (!take(p, "ZORDER BY")) return;
    bool parenthesized = take(p, "(");
    do ADD(p, s->names, tarn_syntax_name(p));
    while (take(p, ","));
    if (parenthesized) expect(p, ")");
}

static void vacuum(tarn_parser *p, tarn_statement *s) {
    target(p, s, TARN_SQL_VACUUM);
    s->has_retention = take(p, "RETAIN");
    if (s->has_retention) {
        s->retain_hours = tarn_syntax_real(p);
        expect(p, "HOURS");
    }
    s->dry_run = take(p, "DRY RUN");
}

static bool maintenance(tarn_parser *p, tarn_statement *s) {
    if (take(p, "OPTIMIZE")) {
        optimize(p, s);
    } else if (take(p, "VACUUM")) {
        vacuum(p, s);
    } else if (take(p, "RESTORE TABLE") || take(p, "RESTORE")) {
        target(p, s, TARN_SQL_RESTORE);
        take(p, "TO");
        if (!tarn_syntax_time_travel(p, &s->table))
            tarn_syntax_expected(p, "VERSION AS OF or TIMESTAMP AS OF");
    } else if (take(p, "CONVERT TO DELTA")) {
        target(p, s, TARN_SQL_CONVERT);
        take(p, "NO STATISTICS");
        if (take(p, "PARTITIONED BY")) tarn_syntax_partitioned_by(p, s);
    } else if (take(p, "ANALYZE TABLE")) {
        target(p, s, TARN_SQL_ANALYZE);
        s->assignments = tarn_syntax_partition(p);
        expect(p, "COMPUTE STATISTICS");
        if (take(p, "NOSCAN") || take(p, "FOR ALL COLUMNS") || !take(p, "FOR COLUMNS")) return true;
        do ADD(p, s->names, tarn_syntax_name(p));
        while (take(p, ","));
    } else if (take(p, "REFRESH TABLE") || take(p, "MSCK REPAIR TABLE") || take(p, "REPAIR TABLE")) {
        target(p, s, TARN_SQL_REFRESH);
    } else {
        return false;
    }
    return true;
}

bool tarn_syntax_change(tarn_parser *p, tarn_statement *s, tarn_ast_query *ctes) {
    if (take(p, "INSERT")) {
        insert(p, s, ctes);
    } else if (take(p, "MERGE")) {
        merge(p, s, ctes);
    } else if (ctes) {
        if (at(p, "DELETE") || at(p, "UPDATE")) tarn_syntax_unsupported(p, "WITH before DELETE or UPDATE");
        return false;
    } else if (take(p, "DELETE FROM")) {
        aliased_target(p, s, TARN_SQL_DELETE);
        if (take(p, "WHERE")) condition(p, s);
    } else if (take(p, "UPDATE")) {
        aliased_target(p, s, TARN_SQL_UPDATE);
        expect(p, "SET");
        s->assignments = assignments(p, true);
        if (take(p, "WHERE")) condition(p, s);
    } else if (take(p, "TRUNCATE TABLE")) {
        target(p, s, TARN_SQL_TRUNCATE);
        s->assignments = tarn_syntax_partition(p);
    } else if (take(p, "COPY INTO")) {
        copy_into(p, s);
    } else {
        return maintenance(p, s);
    }
    return true;
}
