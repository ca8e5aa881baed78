/* The one table of functions. Binding, SHOW FUNCTIONS and the reference all read it. Operators are in it
 * under their signs, and so is whatever needs Spark's type coercion: "+", "=", "<=>", "and", "not", "in",
 * "case" (when, then, ..., else), "like", "[]". */
#pragma once

#include "plan/expr.h"

typedef enum { TARN_SCALAR, TARN_AGGREGATE, TARN_WINDOW, TARN_GENERATOR } tarn_function_kind;

enum {
    TARN_FUNCTION_STRICT = 1,     /* null whenever an argument is */
    TARN_FUNCTION_VOLATILE = 2,   /* may give another value each time */
    TARN_FUNCTION_INFALLIBLE = 4, /* no value of its arguments is an error */
};

#define TARN_ANY_COUNT UINT16_MAX

struct tarn_function {
    const char *name; /* lower case */
    tarn_function_kind kind;
    uint16_t min_args, max_args;
    unsigned flags;
    const char *usage;   /* "substring(text, start[, length])" */
    const char *summary; /* one sentence */

    /* Given a new CALL or AGGREGATE with its arguments, checks and casts them and sets its type and variant;
     * or replaces `*call` by any expression that means the same. A FILTER clause is added afterwards, to each
     * AGGREGATE in the result. A generator's type is a struct of its columns. */
    tarn_status (*resolve)(tarn_query *q, tarn_expr **call);

    /* For functions that take lambdas: the types of the parameters of the lambda at `index`. The arguments
     * before it, and all that are not lambdas, are bound. */
    tarn_status (*lambda_types)(tarn_query *q, const tarn_expr *call, size_t index, size_t parameter_count,
                                const tarn_type **out);

    const void *implementation; /* a struct of the function's kind */
};

const tarn_function *tarn_function_find(const char *name); /* in any letter case; NULL if unknown */
const tarn_function *tarn_function_at(size_t index);       /* NULL past the last */

/* The same, with the title of its part of the reference. */
const tarn_function *tarn_function_in_area(size_t index, const char **area);

/* An unresolved CALL or AGGREGATE, for the caller to finish and resolve. NULL if memory is refused. */
tarn_expr *tarn_call_new(tarn_query *q, const tarn_function *function, tarn_expr *const *args, size_t count,
                         tarn_position position);

static inline bool tarn_call_is_named(const tarn_expr *call, const char *name) {
    return strcmp(call->call.function->name, name) == 0;
}

/* Checks the number of arguments and resolves. Errors point at the call. */
MUST_USE tarn_status tarn_call_resolve(tarn_query *q, tarn_expr **call);

/* Both, by name. */
MUST_USE tarn_status tarn_call_function(tarn_query *q, const char *name, tarn_expr *const *args, size_t count,
                                        tarn_position position, tarn_expr **out);
