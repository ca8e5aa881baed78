/* Bound expressions: typed, with every cast explicit. An expression never changes once built, so subtrees
 * may be shared; a rewrite copies the path to what it changes. */
#pragma once

#include "core/predicate.h"
#include "core/vector.h"
#include "plan/query.h"

typedef struct tarn_expr tarn_expr;
typedef struct tarn_plan tarn_plan;
typedef struct tarn_function tarn_function;
typedef TARN_LIST(tarn_expr *) tarn_expr_list;

typedef enum {
    TARN_EXPR_COLUMN, /* a column of the input, of an outer query, or a lambda's parameter */
    TARN_EXPR_CONSTANT,
    TARN_EXPR_CAST,
    TARN_EXPR_COMPARE, /* two arguments of one type */
    TARN_EXPR_SAME,    /* <=>, on two arguments of one type */
    TARN_EXPR_AND,     /* any number of arguments; a later one sees only undecided rows */
    TARN_EXPR_OR,
    TARN_EXPR_NOT,
    TARN_EXPR_IS_NULL,
    TARN_EXPR_IN,        /* args[0] IN (the rest), all of one type */
    TARN_EXPR_CASE,      /* when, then, ..., else; a branch sees only its rows */
    TARN_EXPR_COALESCE,  /* likewise */
    TARN_EXPR_FIELD,     /* of a struct */
    TARN_EXPR_CALL,      /* a scalar function or an operator; a generator only in a GENERATE plan */
    TARN_EXPR_LAMBDA,    /* an argument of a call: the parameters, as columns, then the body */
    TARN_EXPR_AGGREGATE, /* an aggregate or window function; only in AGGREGATE and WINDOW plans */
    TARN_EXPR_SUBQUERY,  /* binding turns these into joins before it returns */
} tarn_expr_kind;

typedef enum {
    TARN_CAST_ANSI,   /* fails on what does not fit */
    TARN_CAST_TRY,    /* gives null */
    TARN_CAST_LEGACY, /* spark.sql.ansi.enabled=false */
    TARN_CAST_STORE,  /* into a table's column: like ANSI, with its own error class for overflow */
} tarn_cast_mode;

typedef enum { TARN_SUBQUERY_SCALAR, TARN_SUBQUERY_EXISTS, TARN_SUBQUERY_IN } tarn_subquery_kind;

struct tarn_expr {
    tarn_expr_kind kind;
    tarn_position position;
    const tarn_type *type;
    size_t arg_count;
    tarn_expr **args;
    union {
        struct {
            tarn_column_id id;
            const char *name; /* for plans and messages */
        } column;
        const tarn_vector *constant;
        tarn_cast_mode cast_mode;
        tarn_comparison comparison;
        uint32_t field;
        struct { /* CALL and AGGREGATE */
            const tarn_function *function;
            int64_t variant; /* what resolving chose; equal calls have equal variants */
            bool distinct, ignore_nulls;
            bool has_filter; /* the last argument is the FILTER clause */
        } call;
        struct {
            tarn_subquery_kind kind; /* IN compares the arguments with the plan's columns */
            tarn_plan *plan;
        } subquery;
    };
};

/* These build in the query's arena and check no types. They return NULL if memory is refused or an argument
 * is NULL, so calls can nest under one TRY_ALLOC. `args` is copied; if NULL, the caller fills them in. */
tarn_expr *tarn_expr_new(tarn_query *q, tarn_expr_kind kind, const tarn_type *type, tarn_expr *const *args,
                         size_t count);
tarn_expr *tarn_expr_with_args(tarn_query *q, const tarn_expr *expr, tarn_expr *const *args, size_t count);
tarn_expr *tarn_expr_column(tarn_query *q, tarn_column_id id, const tarn_type *type, const char *name);
tarn_expr *tarn_expr_value(tarn_query *q, const tarn_type *type, const tarn_value *value);
tarn_expr *tarn_expr_constant(tarn_query *q, const tarn_vector *v, size_t row); /* copies the row */
tarn_expr *tarn_expr_null(tarn_query *q, const tarn_type *type);
tarn_expr *tarn_expr_integer(tarn_query *q, tarn_type_id id, int64_t value); /* booleans and dates too */
tarn_expr *tarn_expr_string(tarn_query *q, const char *text, size_t length);
tarn_expr *tarn_expr_compare(tarn_query *q, tarn_comparison comparison, tarn_expr *left, tarn_expr *right);
tarn_expr *tarn_expr_same(tarn_query *q, tarn_expr *left, tarn_expr *right);
tarn_expr *tarn_expr_not(tarn_query *q, tarn_expr *operand);
tarn_expr *tarn_expr_is_null(tarn_query *q, tarn_expr *operand);
tarn_expr *tarn_expr_field(tarn_query *q, tarn_expr *structure, uint32_t field);
tarn_expr *tarn_expr_if(tarn_query *q, tarn_expr *test, tarn_expr *then, tarn_expr *otherwise);
tarn_expr *tarn_expr_and(tarn_query *q, tarn_expr *const *terms, size_t count); /* of none: true */
tarn_expr *tarn_expr_or(tarn_query *q, tarn_expr *const *terms, size_t count);  /* of none: false */

static inline bool tarn_expr_is_null_constant(const tarn_expr *expr) {
    return expr->kind == TARN_EXPR_CONSTANT && tarn_vector_is_null(expr->constant, 0);
}

/* Whether it is the non-null boolean constant `value`. */
bool tarn_expr_is_boolean(const tarn_expr *expr, bool value);

/* By structure, whatever the positions. Two volatile calls are equal only if they are the same node. */
bool tarn_expr_equal(const tarn_expr *a, const tarn_expr *b);
uint64_t tarn_expr_hash(const tarn_expr *expr);

/* The walkers. Neither enters a subquery's plan. */

/* Whether `test` holds for any node, asked parents first. */
bool tarn_expr_any(const tarn_expr *expr, bool (*test)(const tarn_expr *expr, void *context), void *context);

/* Calls `rewrite` on each node, children first. It may replace `*expr`, but not change the node. */
typedef tarn_status (*tarn_expr_rewriter)(tarn_query *q, tarn_expr **expr, void *context);
MUST_USE tarn_status tarn_expr_rewrite(tarn_query *q, tarn_expr **expr, tarn_expr_rewriter rewrite,
                                       void *context);

bool tarn_expr_is_volatile(const tarn_expr *expr); /* such as rand() */
bool tarn_expr_may_fail(const tarn_expr *expr); /* on some row, so it may not see rows that a filter drops */

/* Appends the terms of nested ANDs to `out`. */
MUST_USE tarn_status tarn_expr_conjuncts(tarn_query *q, tarn_expr *expr, tarn_expr_list *out);

/* Appends SQL-like text, for plans and messages. */
MUST_USE tarn_status tarn_expr_write(const tarn_query *q, const tarn_expr *expr, tarn_buffer *out,
                                     tarn_error *err);
