/* Tells statements apart; and those that show things or change the session. */
#include <stdlib.h>
#include <strings.h>

#include "core/value_text.h"
#include "sql/syntax.h"

/* A key or value of SET is raw text, unless it is all in backticks or quotes. */
static const char *raw_text(tarn_parser *p, bool to_equals_sign) {
    const tarn_token *first = peek(p, 0);
    if (peek(p, 1)->kind == TARN_TOKEN_END || (to_equals_sign && tarn_syntax_match(p, 1, "="))) {
        if (first->kind == TARN_TOKEN_QUOTED_NAME) return tarn_syntax_name(p);
        if (first->kind == TARN_TOKEN_STRING) return tarn_syntax_string(p);
    }
    while (!at_kind(p, TARN_TOKEN_END) && !(to_equals_sign && at(p, "="))) advance(p);
    return tarn_syntax_text_since(p, first);
}

static const char *time_zone(tarn_parser *p) {
    if (take(p, "LOCAL")) return "UTC";
    tarn_ast_expr *interval = at(p, "INTERVAL") ? tarn_syntax_interval(p) : NULL;
    if (!interval) return tarn_syntax_string(p);
    if (p->status) return "";
    int64_t seconds = (int64_t)(interval->value.integer / TARN_MICROS_PER_SECOND), size = llabs(seconds);
    if (interval->type->id != TARN_DAY_TIME) tarn_syntax_expected(p, "an interval of hours and minutes");
    const char *offset = tarn_arena_printf(&p->q->arena, "%c%02" PRId64 ":%02" PRId64 ":%02" PRId64,
                                           seconds < 0 ? '-' : '+', size / 3600, size / 60 % 60, size % 60);
    if (!offset) tarn_syntax_no_memory(p);
    return offset;
}

static void set(tarn_parser *p, tarn_statement *s, tarn_statement_kind kind) {
    s->kind = kind;
    s->extended = take(p, "- V");
    if (s->extended || at_kind(p, TARN_TOKEN_END)) return;
    tarn_ast_option option = {.position = here(p)};
    if (at(p, "VAR") || at(p, "VARIABLE")) tarn_syntax_unsupported(p, "a session variable");
    if (kind == TARN_SQL_SET && take(p, "TIME ZONE")) {
        option.key = "spark.sql.session.timeZone";
        option.value = time_zone(p);
    } else {
        const tarn_token *first = peek(p, 0);
        option.key = raw_text(p, true);
        if (!*option.key || strpbrk(option.key, " \t\r\n"))
            tarn_syntax_fail(p, first, "INVALID_SET_SYNTAX", "write SET key=value");
        if (kind == TARN_SQL_SET && take(p, "=")) {
            first = peek(p, 0);
            option.value = raw_text(p, false);
            if (first->kind == TARN_TOKEN_STRING) s->text = tarn_syntax_text_since(p, first);
        }
    }
    ADD(p, s->options, option);
}

static void describe(tarn_parser *p, tarn_statement *s) {
    bool has_operand = peek(p, 1)->kind != TARN_TOKEN_END && !tarn_syntax_match(p, 1, ".");
    if (has_operand &&
        (take(p, "DATABASE") || take(p, "SCHEMA") || take(p, "NAMESPACE") || take(p, "FUNCTION"))) {
        bool is_function = (p->text[(peek(p, 0) - 1)->offset] | 0x20) == 'f';
        s->kind = is_function ? TARN_SQL_DESCRIBE_FUNCTION : TARN_SQL_DESCRIBE_DATABASE;
        take(p, "EXTENDED");
        s->name = raw_text(p, false);
    } else if (has_operand && take(p, "HISTORY")) {
        s->kind = TARN_SQL_DESCRIBE_HISTORY;
        s->table = tarn_syntax_table(p);
        if (!take(p, "LIMIT")) return;
        s->limit = tarn_syntax_integer(p);
        if (!s->limit)
            tarn_syntax_fail(p, peek(p, 0) - 1, "INVALID_LIMIT_LIKE_EXPRESSION", "the limit is 1 or more");
    } else if (has_operand && take(p, "DETAIL")) {
        s->kind = TARN_SQL_DESCRIBE_DETAIL;
        s->table = tarn_syntax_table(p);
    } else if (has_operand && (take(p, "QUERY") || (!take(p, "TABLE") && tarn_syntax_at_query(p, 0)))) {
        s->kind = TARN_SQL_DESCRIBE_QUERY;
        s->query = tarn_syntax_query(p);
    } else {
        s->kind = TARN_SQL_DESCRIBE;
        s->extended = take(p, "EXTENDED") || take(p, "FORMATTED");
        s->table = tarn_syntax_table(p);
        if (is_name(peek(p, 0))) s->names = tarn_syntax_dotted_name(p);
    }
}

static void show_list(tarn_parser *p, tarn_statement *s, tarn_statement_kind kind) {
    s->kind = kind;
    if (take(p, "FROM") || take(p, "IN")) s->name = tarn_syntax_name(p);
    if (take(p, "LIKE") || !at_kind(p, TARN_TOKEN_END))
        s->pattern = is_name(peek(p, 0)) ? tarn_syntax_name(p) : tarn_syntax_string(p);
}

static void show_table(tarn_parser *p, tarn_statement *s, tarn_statement_kind kind) {
    s->kind = kind;
    s->table = tarn_syntax_table(p);
}

static void show(tarn_parser *p, tarn_statement *s) {
    if (take(p, "DATABASES") || take(p, "SCHEMAS") || take(p, "NAMESPACES")) {
        show_list(p, s, TARN_SQL_SHOW_DATABASES);
    } else if (take(p, "TABLES")) {
        show_list(p, s, TARN_SQL_SHOW_TABLES);
    } else if (take(p, "VIEWS")) {
        show_list(p, s, TARN_SQL_SHOW_VIEWS);
    } else if (take(p, "FUNCTIONS") || take(p, "ALL FUNCTIONS") || take(p, "SYSTEM FUNCTIONS")) {
        show_list(p, s, TARN_SQL_SHOW_FUNCTIONS);
    } else if (take(p, "COLUMNS IN") || take(p, "COLUMNS FROM")) {
        show_table(p, s, TARN_SQL_SHOW_COLUMNS);
    } else if (take(p, "CREATE TABLE")) {
        show_table(p, s, TARN_SQL_SHOW_CREATE);
    } else if (take(p, "PARTITIONS")) {
        show_table(p, s, TARN_SQL_SHOW_PARTITIONS);
        s->assignments = tarn_syntax_partition(p);
    } else if (take(p, "TBLPROPERTIES")) {
        show_table(p, s, TARN_SQL_SHOW_PROPERTIES);
        if (!take(p, "(")) return;
        s->name = tarn_syntax_string(p);
        expect(p, ")");
    } else if (at(p, "TABLE EXTENDED")) {
        tarn_syntax_unsupported(p, "SHOW TABLE EXTENDED (use SHOW TABLES and DESCRIBE EXTENDED)");
    } else if (at(p, "CATALOGS")) {
        tarn_syntax_unsupported(p, "SHOW CATALOGS (there is only spark_catalog)");
    } else {
        tarn_syntax_expected(p,
                             "TABLES, VIEWS, DATABASES, COLUMNS IN, PARTITIONS, TBLPROPERTIES, CREATE TABLE "
                             "or FUNCTIONS");
    }
}

static void explain(tarn_parser *p, tarn_statement *s) {
    s->kind = TARN_SQL_EXPLAIN;
    s->extended = take(p, "EXTENDED");
    s->analyze = !at(p, "ANALYZE TABLE") && take(p, "ANALYZE");
    if (!take(p, "FORMATTED")) take(p, "COST");
    if (at(p, "CODEGEN")) tarn_syntax_unsupported(p, "EXPLAIN CODEGEN");
    if (at(p, "EXPLAIN")) tarn_syntax_expected(p, "a statement to explain");
    s->inner = p->status ? s : tarn_syntax_statement(p);
}

/* Naming the only catalog leaves the database as it is. */
static void use_catalog(tarn_parser *p, tarn_statement *s) {
    s->kind = TARN_SQL_USE;
    advance(p);
    advance(p);
    const char *name = at_kind(p, TARN_TOKEN_STRING) ? tarn_syntax_string(p) : tarn_syntax_name(p);
    if (!p->status && strcasecmp(name, "spark_catalog") != 0)
        tarn_syntax_unsupported(p, "a catalog other than spark_catalog");
}

static bool session_statement(tarn_parser *p, tarn_statement *s) {
    if ((at(p, "USE CATALOG") || at(p, "SET CATALOG")) &&
        (is_name(peek(p, 2)) || peek(p, 2)->kind == TARN_TOKEN_STRING)) {
        use_catalog(p, s);
    } else if (take(p, "SET")) {
        set(p, s, TARN_SQL_SET);
    } else if (take(p, "RESET")) {
        set(p, s, TARN_SQL_RESET);
    } else if (take(p, "USE")) {
        s->kind = TARN_SQL_USE;
        if (is_name(peek(p, 1)) && !take(p, "DATABASE") && !take(p, "SCHEMA")) take(p, "NAMESPACE");
        take(p, "SPARK_CATALOG .");
        s->name = tarn_syntax_name(p);
    } else if (take(p, "DESCRIBE") || take(p, "DESC")) {
        describe(p, s);
    } else if (take(p, "SHOW")) {
        show(p, s);
    } else if (take(p, "EXPLAIN")) {
        explain(p, s);
    } else if (take(p, "UNCACHE TABLE")) {
        s->if_exists = take(p, "IF EXISTS");
        show_table(p, s, TARN_SQL_UNCACHE);
    } else if (take(p, "CLEAR CACHE")) {
        s->kind = TARN_SQL_CLEAR_CACHE;
    } else {
        return false;
    }
    return true;
}

static void refuse_statement(tarn_parser *p) {
    static const char *const unsupported[] = {
        "BEGIN",   "START TRANSACTION", "COMMIT",    "ROLLBACK", "GRANT", "REVOKE",
        "DECLARE", "EXECUTE IMMEDIATE", "LOAD DATA", "ADD JAR",  "CALL"};
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (at(p, unsupported[i])) tarn_syntax_unsupported(p, unsupported[i]);
    tarn_syntax_expected(p, "a statement, such as SELECT, INSERT INTO or CREATE TABLE");
}

static void refuse_multiple_insert(tarn_parser *p) {
    for (size_t i = 1; at(p, "FROM") && peek(p, i)->kind != TARN_TOKEN_END; i++)
        if (tarn_syntax_match(p, i, "INSERT INTO") || tarn_syntax_match(p, i, "INSERT OVERWRITE"))
            tarn_syntax_unsupported(p, "FROM ... INSERT (write an INSERT ... SELECT for each table)");
}

tarn_statement *tarn_syntax_statement(tarn_parser *p) {
    tarn_statement *s = NODE(p, statement);
    s->position = here(p);
    tarn_ast_query *ctes = tarn_syntax_ctes(p);
    refuse_multiple_insert(p);
    if (tarn_syntax_change(p, s, ctes)) return s;
    if (ctes || at(p, "SELECT") || at(p, "(") || tarn_syntax_at_query(p, 0))
        s->query = tarn_syntax_under_ctes(p, ctes, tarn_syntax_query(p));
    else if (!tarn_syntax_definition(p, s) && !session_statement(p, s))
        refuse_statement(p);
    return s;
}
