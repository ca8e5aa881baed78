/* The syntax of queries and expressions, in the statement's arena. Names are as typed, without their
 * backticks. What was not written is zero. A tree is never changed, so it can be bound more than once. */
#pragma once

#include "core/value.h"
#include "plan/query.h"

#define TARN_MAX_NESTING 256     /* parentheses, calls and subqueries inside one another */
#define TARN_MAX_TREE_DEPTH 2500 /* the same with chains such as a + b + c, or of joins, counted */

typedef struct tarn_ast_expr tarn_ast_expr;
typedef struct tarn_ast_query tarn_ast_query;
typedef struct tarn_ast_from tarn_ast_from;
typedef TARN_LIST(const char *) tarn_ast_names;
typedef TARN_LIST(tarn_ast_expr *) tarn_ast_exprs;

typedef struct {
    tarn_ast_expr *expr;
    bool descending, nulls_first; /* the default is filled in */
} tarn_ast_order;

typedef TARN_LIST(tarn_ast_order) tarn_ast_orders;

typedef enum {
    TARN_AST_UNBOUNDED_PRECEDING,
    TARN_AST_PRECEDING,
    TARN_AST_CURRENT_ROW,
    TARN_AST_FOLLOWING,
    TARN_AST_UNBOUNDED_FOLLOWING
} tarn_ast_edge_kind;

typedef struct {
    tarn_ast_edge_kind kind;
    tarn_ast_expr *offset;
} tarn_ast_edge;

typedef struct {
    tarn_position position;
    const char *reference; /* OVER w: all else is zero */
    tarn_ast_exprs partition_by;
    tarn_ast_orders order_by;
    bool has_frame, is_range;
    tarn_ast_edge start, end; /* without BETWEEN, `end` is CURRENT ROW */
} tarn_ast_window;

/* Operators and special forms are calls, under the names of the function table:
 *   + - * / % div & | ^ ~ = < <= > >= <=> not [] negative positive shiftleft shiftright shiftrightunsigned
 *   and, or, concat (||): any number of arguments          isnull, isnotnull
 *   in(x, values...)     case(when, then, ..., else)       like, ilike(x, pattern[, escape]), rlike
 * A negated form (!=, NOT IN, NOT LIKE, IS DISTINCT FROM) is `not` over the plain one. CASE always has an
 * else, and CASE x WHEN v is written with `=`. BETWEEN is `and` over >= and <=, LIKE ANY and ALL are `or` and
 * `and`, and IS TRUE is <=>. Those forms share the node of `x`. (a, b) is struct(a, b); EXTRACT(f FROM x) is
 * extract('f', x); the unit of timestampadd and timestampdiff is a string too; TRIM, SUBSTRING, POSITION and
 * OVERLAY become trim, ltrim, rtrim (characters first), substring, position and overlay. A bare current_date
 * is a NAME. */
typedef enum {
    TARN_AST_LITERAL,     /* `type`, `value`: numbers, strings, NULL, DATE '...', INTERVAL ... */
    TARN_AST_NAME,        /* `names`: a, t.a, db.t.a.field; also DEFAULT */
    TARN_AST_STAR,        /* `names`: the qualifier, if any; `args`: the NAMEs of EXCEPT (...) */
    TARN_AST_FIELD,       /* args[0].`name`, where args[0] is no NAME */
    TARN_AST_CALL,        /* `name` in lower case, `args`, `call`; count(*) has one STAR */
    TARN_AST_CAST,        /* args[0] to `type`; `is_try` */
    TARN_AST_LAMBDA,      /* `names` -> args[0] */
    TARN_AST_SUBQUERY,    /* scalar: `query` */
    TARN_AST_EXISTS,      /* `query` */
    TARN_AST_IN_SUBQUERY, /* `args` IN `query`; several for (a, b) IN (...) */
    TARN_AST_PARAMETER,   /* :`name`; the nth ? of a statement is named "n", from 1 */
    TARN_AST_ALIAS,       /* args[0] AS `names`; more than one name only for a generator */
    TARN_AST_NAMED_ARG,   /* `name` => args[0], as an argument of a call or table function */
} tarn_ast_expr_kind;

struct tarn_ast_expr {
    tarn_ast_expr_kind kind;
    tarn_position position;
    uint32_t depth; /* of the tree below */
    const char *name;
    tarn_ast_names names;
    tarn_ast_exprs args;
    const tarn_type *type;
    tarn_value value;
    tarn_ast_query *query;
    const char *query_text; /* as written */
    bool is_try;
    struct {
        bool is_operator; /* not written as name(...) */
        bool distinct, ignore_nulls, respect_nulls;
        tarn_ast_expr *filter;
        tarn_ast_orders within_group;
        tarn_ast_window *over;
    } call;
};

/* A table or view, as a statement names it. */
typedef struct {
    tarn_position position;
    tarn_ast_names parts;               /* t, db.t, parquet.`path`; none for a quoted path */
    const char *path;                   /* FROM 'data.csv' */
    tarn_ast_expr *version, *timestamp; /* AS OF */
} tarn_ast_table;

typedef enum {
    TARN_AST_JOIN_INNER, /* also a comma */
    TARN_AST_JOIN_CROSS,
    TARN_AST_JOIN_LEFT,
    TARN_AST_JOIN_RIGHT,
    TARN_AST_JOIN_FULL,
    TARN_AST_JOIN_SEMI,
    TARN_AST_JOIN_ANTI
} tarn_ast_join_kind;

typedef struct {
    tarn_ast_exprs columns; /* NAMEs, one for each value column */
    const char *label;      /* its alias */
} tarn_ast_unpivot_set;

typedef enum {
    TARN_AST_FROM_TABLE,        /* `table`: also a CTE */
    TARN_AST_FROM_QUERY,        /* `query`, which may be VALUES; `lateral` */
    TARN_AST_FROM_FUNCTION,     /* `function`: range, explode, read_files, ...; `lateral` */
    TARN_AST_FROM_JOIN,         /* `left`, `right`, `join` */
    TARN_AST_FROM_LATERAL_VIEW, /* `left` LATERAL VIEW [`outer`] `function`; the aliases name what it makes */
    TARN_AST_FROM_PIVOT,        /* `left`, `pivot` */
    TARN_AST_FROM_UNPIVOT,      /* `left`, `unpivot` */
    TARN_AST_FROM_SAMPLE,       /* `left`, which has the alias, and `sample` */
} tarn_ast_from_kind;

/* A join in parentheses that has an alias is a FROM_QUERY of SELECT *. */
struct tarn_ast_from {
    tarn_ast_from_kind kind;
    tarn_position position;
    uint32_t depth;
    const char *alias;
    tarn_ast_names column_aliases;
    tarn_ast_from *left, *right;
    tarn_ast_table table;
    tarn_ast_query *query;
    tarn_ast_expr *function; /* a CALL */
    bool lateral, outer;
    struct {
        tarn_ast_join_kind kind;
        bool natural;
        tarn_ast_expr *on;
        tarn_ast_names using;
    } join;
    struct {
        tarn_ast_exprs aggregates; /* maybe ALIASes */
        tarn_ast_exprs columns;    /* NAMEs */
        tarn_ast_exprs values;     /* maybe ALIASes; struct(...) calls for several columns */
    } pivot;
    struct {
        bool include_nulls;
        tarn_ast_names value_columns;
        const char *name_column;
        TARN_LIST(tarn_ast_unpivot_set) sets;
    } unpivot;
    struct {
        tarn_ast_expr *rows; /* n ROWS; else `fraction`, from PERCENT or BUCKET x OUT OF y */
        double fraction;
        bool has_seed;
        int64_t seed;
    } sample;
};

typedef enum {
    TARN_AST_GROUP_EXPR,
    TARN_AST_ROLLUP,
    TARN_AST_CUBE,
    TARN_AST_GROUPING_SETS
} tarn_ast_group_kind;

/* One element of GROUP BY. WITH ROLLUP and WITH CUBE are given as ROLLUP(...) and CUBE(...). */
typedef struct tarn_ast_group {
    tarn_ast_group_kind kind;
    tarn_position position;
    tarn_ast_exprs exprs; /* EXPR: one at the top; among `children`, any number: (), a, (a, b) */
    TARN_LIST(struct tarn_ast_group) children; /* EXPRs; under GROUPING SETS, of any kind */
} tarn_ast_group;

typedef struct {
    const char *name;
    tarn_ast_window *window;
} tarn_ast_named_window;

typedef struct {
    tarn_ast_exprs hints; /* CALLs */
    bool distinct;
    tarn_ast_exprs items; /* maybe ALIASes or STARs */
    tarn_ast_from *from;
    tarn_ast_expr *where, *having, *qualify;
    TARN_LIST(tarn_ast_group) group_by; /* GROUP BY ALL is one NAME, as a column may be called so */
    tarn_ast_exprs listed_keys;         /* GROUP BY a, b GROUPING SETS (...): a and b */
    TARN_LIST(tarn_ast_named_window) windows;
} tarn_ast_select;

typedef struct {
    tarn_position position;
    const char *name;
    tarn_ast_names columns;
    int64_t max_recursion; /* MAX RECURSION LEVEL n */
    tarn_ast_query *query;
} tarn_ast_cte;

typedef enum {
    TARN_AST_SELECT,    /* `select`; TABLE t is SELECT * FROM t */
    TARN_AST_VALUES,    /* `rows` */
    TARN_AST_UNION,     /* `inputs`: two or more; `all` */
    TARN_AST_INTERSECT, /* `inputs`: two; `all` */
    TARN_AST_EXCEPT,
    TARN_AST_NESTED, /* inputs[0], in parentheses, with more clauses outside them */
} tarn_ast_query_kind;

struct tarn_ast_query {
    tarn_ast_query_kind kind;
    tarn_position position;
    uint32_t depth;
    bool recursive;
    TARN_LIST(tarn_ast_cte) ctes;
    tarn_ast_select *select;
    TARN_LIST(tarn_ast_exprs) rows; /* a value may be an ALIAS */
    TARN_LIST(tarn_ast_query *) inputs;
    bool all;
    tarn_ast_orders order_by; /* ORDER BY ALL is one NAME */
    tarn_ast_orders sort_by;  /* CLUSTER BY fills in this and `distribute_by` */
    tarn_ast_exprs distribute_by;
    tarn_ast_expr *limit, *offset;
};
