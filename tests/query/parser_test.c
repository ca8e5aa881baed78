#include <stdlib.h>

#include "sql/outline.h"
#include "sql/parser.h"
#include "support/fixture.h"
#include "tarn/tarn.h"

static const tarn_settings settings = {.ansi = true};
static tarn_budget budget = {.limit = 1 << 30};
static tarn_error err;

static tarn_query query_of(const char *text, size_t length) {
    return (tarn_query){.env = {.budget = &budget},
                        .arena = {.budget = &budget},
                        .err = &err,
                        .settings = &settings,
                        .text = text,
                        .text_length = length};
}

static tarn_status parse_script(const char *text, size_t length) {
    SCOPED(tarn_query_done) tarn_query q = query_of(text, length);
    tarn_statement *statement;
    for (size_t offset = 0; offset < length;) TRY(tarn_parse_statement(&q, &offset, &statement));
    return TARN_OK;
}

/* `head`, `count` times `open`, `middle`, and `count` times `close`. */
static tarn_status parse_repeated(const char *head, const char *open, const char *middle, const char *close,
                                  size_t count) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = &budget};
    ASSERT_OK(tarn_buffer_append_text(&text, head, &err));
    for (size_t i = 0; i <= 2 * count; i++)
        ASSERT_OK(tarn_buffer_append_text(&text, i < count ? open : i == count ? middle : close, &err));
    return parse_script((const char *)text.data, text.size);
}

Test(parser, builds_trees_by_precedence) {
    static const tarn_pair cases[] = {
        {"a + b * c - d", "-(+(a, *(b, c)), d)"},
        {"NOT a = 1 AND b OR c AND d AND e", "or(and(not(=(a, 1)), b), and(c, d, e))"},
        {"a | b ^ c & d << 1", "|(a, ^(b, &(c, shiftleft(d, 1))))"},
        {"a NOT BETWEEN 1 AND 2", "not(and(>=(a, 1), <=(a, 2)))"},
        {"a || b || c", "concat(a, b, c)"},
        {"-a[1].`b c`::int", "negative(cast int(.b c([](a, 1))))"},
        {"CASE a WHEN 1 THEN :x END", "case(=(a, 1), :x, NULL)"},
        {"F(?, k => ?, (x, y) -> x)", "f(:1, k(:2), x.y->(x))"},
        {"\ufeffa\u00a0+\r\n1 -- note", "+(a, 1)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(tarn_query_done) tarn_query q = query_of(NULL, 0);
        SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = &budget};
        tarn_ast_expr *expr;
        ASSERT_OK(tarn_parse_expression(&q, cases[i].key, 0, &expr));
        ASSERT_OK(tarn_ast_expr_write(expr, &text, &err));
        ASSERT_OK(tarn_buffer_append(&text, "", 1, &err));
        cr_assert_str_eq((const char *)text.data, cases[i].value);
    }
}

Test(parser, errors_name_the_cause_and_point_at_it) {
    static const tarn_pair cases[] = {
        {"SELECT 1;\r\nSELECT a,\r\n  FROM t", "found FROM\nline 3, column 3:\n  FROM t\n  ^"},
        {"SELECT * FORM t", "found FORM"},
        {"SELECT (1", "expected ), but the statement ends"},
        {"SELECT 'é', 'open", "this quote is never closed\nline 1, column 13"},
        {"SELECT 1 /* /* */", "this comment is never closed"},
        {"SELECT \u2018a\u2019", "typographic quote"},
        {"SELECT\n'caf\xe9'", "line 2 of the SQL is not UTF-8"},
        {"SELECT * FROM my-table", "needs backticks"},
        {"SELECT 128Y", "does not fit a tinyint"},
        {"SELECT 1e400", "does not fit a double"},
        {"SELECT 123456789012345678901234567890123456789", "more than 38 digits"},
        {"SELECT DATE '2026-02-30'", "not a valid date"},
        {"SELECT X'zz'", "not a valid binary"},
        {"SELECT INTERVAL 1.5 DAYS", "only seconds take a fraction"},
        {"SELECT INTERVAL 1 MONTH 1 DAY", "cannot mix"},
        {"SELECT INTERVAL 9223372036854775807 DAYS", "too long"},
        {"SELECT CAST(a AS VARIANT)", "the type VARIANT is not supported"},
        {"SELECT a COLLATE UTF8_LCASE", "COLLATE is not supported"},
        {"MERGE INTO t USING s ON a WHEN MATCHED THEN DELETE WHEN MATCHED THEN DELETE", "can never apply"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_neq(parse_script(cases[i].key, strlen(cases[i].key)), TARN_OK, "%s", cases[i].key);
        cr_assert_not_null(strstr(err.message, cases[i].value), "%s gave: %s", cases[i].key, err.message);
    }
}

Test(parser, long_lists_are_ordinary_and_deep_nesting_is_refused) {
    ASSERT_OK(parse_repeated("SELECT ", "a = 1 OR ", "b", "", 20000));
    ASSERT_OK(parse_repeated("", "SELECT 1 UNION ALL ", "SELECT 2", "", 20000));
    ASSERT_OK(parse_repeated("SELECT ", "a + ", "b", "", 2000));
    ASSERT_OK(parse_repeated("SELECT ", "(", "1", ")", 200));
    static const char *const deep[][4] = {
        {"SELECT ", "(", "1", ")"},
        {"SELECT ", "f(", "1", ")"},
        {"SELECT ", "NOT ", "a", ""},
        {"SELECT ", "- ", "a", ""},
        {"SELECT ", "a + ", "b", ""},
        {"SELECT ", "x -> ", "1", ""},
        {"SELECT a", "", "", "[1]"},
        {"", "(", "SELECT 1", ")"},
        {"SELECT * FROM ", "(", "t", ")"},
        {"SELECT * FROM t", "", "", " JOIN t"},
        {"", "SELECT 1 EXCEPT ", "SELECT 1", ""},
        {"SELECT 1 GROUP BY ", "ROLLUP (", "a", ")"},
        {"SELECT a::", "ARRAY<", "INT", ">"},
        {"SELECT ", "position(", "a", ")"},
    };
    for (size_t i = 0; i < COUNT_OF(deep); i++) {
        cr_assert_eq(parse_repeated(deep[i][0], deep[i][1], deep[i][2], deep[i][3], 20000), TARN_INVALID);
        cr_assert_str_eq(err.error_class, "FAILED_TO_PARSE_TOO_COMPLEX", "%s: %s", deep[i][1], err.message);
    }
}

static const char *const samples[] = {
    "WITH RECURSIVE c(a) AS (VALUES (1, 'x' 'y'), (-2.5e1, X'1f')) SELECT /*+ BROADCAST(c), REBALANCE */ "
    "DISTINCT c.* EXCEPT (a), "
    "sum(a) FILTER (WHERE a NOT LIKE ANY ('a', r'\\b')) OVER (PARTITION BY a ORDER BY 1 DESC ROWS 1 "
    "PRECEDING) s, "
    "INTERVAL '1 day' + INTERVAL -'1:2' HOUR TO MINUTE, CAST(:p AS MAP<INT,STRUCT<a:DEC(3,1)>>), trim(BOTH "
    "'a' FROM b) "
    "FROM c VERSION AS OF 1 TABLESAMPLE (5 PERCENT) LEFT JOIN (t JOIN u) USING (a) PIVOT (max(a) FOR b IN (1 "
    "x)) "
    "UNPIVOT (v FOR n IN (a AS b)) LATERAL VIEW explode(a) e AS x WHERE (a, b) IN (SELECT 1, 2) "
    "GROUP BY a, b GROUPING SETS ((a, b), (), CUBE (a)) UNION ALL (TABLE t) CLUSTER BY a LIMIT ?",
    "CREATE OR REPLACE TABLE d.t (a CHAR(2) NOT NULL COMMENT 'c', b INT GENERATED ALWAYS AS (a + 1), "
    "CONSTRAINT k CHECK (b > 0)) "
    "USING delta OPTIONS ('a' 'b', c.d = -1) PARTITIONED BY (e DATE) CLUSTERED BY (a) SORTED BY (b ASC) INTO "
    "2 BUCKETS",
    "WITH s AS (SELECT 1) MERGE INTO t a USING s ON a.k = s.k WHEN MATCHED AND x THEN UPDATE SET a.b = 1 "
    "WHEN NOT MATCHED THEN INSERT (a, b) VALUES (1, 2) WHEN NOT MATCHED BY SOURCE THEN DELETE",
    "EXPLAIN ANALYZE INSERT OVERWRITE t PARTITION (p = 1, q) (a) SELECT 1; ALTER TABLE t ADD COLUMNS (s.a "
    "INT AFTER b); "
    "SET TIME ZONE INTERVAL 1 HOUR; SET a.b = c d; DESCRIBE FUNCTION f; COPY INTO t FROM 'p' FORMAT_OPTIONS "
    "('a' = 'b')",
};

/* The copy has no byte after the cut, so a sanitizer sees any read past it. */
Test(parser, every_cut_of_a_statement_parses_or_is_refused) {
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const char *text = samples[i];
        ASSERT_OK(parse_script(text, strlen(text)));
        for (size_t length = 1; length < strlen(text); length++) {
            char *cut = memcpy(malloc(length), text, length);
            tarn_status status = parse_script(cut, length);
            cr_assert(status == TARN_OK || strstr(err.message, "\nline 1"), "%.*s", (int)length, text);
            free(cut);
        }
    }
    cr_assert_eq(budget.used, 0);
}

Test(parser, survives_every_failed_allocation) {
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        for (long n = 1; n == 1 || budget.refused; n++) {
            budget.fail_at = n;
            budget.refused = false;
            tarn_status status = parse_script(samples[i], strlen(samples[i]));
            cr_assert_eq(status, budget.refused ? TARN_NO_MEMORY : TARN_OK);
            cr_assert_eq(budget.used, 0);
        }
    }
}

Test(parser, knows_when_a_shell_has_a_whole_statement) {
    static const char *const whole[] = {"", " -- a", "SELECT 1;", "SELECT ';'; /* x */\n"};
    static const char *const partial[] = {"SELECT 1", "SELECT ';", "SELECT 1 -- ;", "SELECT 1; /* ;", "a; b"};
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        cr_assert(tarn_sql_is_complete(whole[i], strlen(whole[i])), "%s", whole[i]);
    for (size_t i = 0; i < COUNT_OF(partial); i++)
        cr_assert_not(tarn_sql_is_complete(partial[i], strlen(partial[i])), "%s", partial[i]);
}
