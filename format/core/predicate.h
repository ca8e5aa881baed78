/* The one kind of predicate that prunes files, row groups and pages. It is a necessary condition: rows that
 * it rules out are not wanted, and those that it lets through are still filtered. */
#pragma once

#include "core/value.h"

typedef enum { TARN_EQ, TARN_NE, TARN_LT, TARN_LE, TARN_GT, TARN_GE } tarn_comparison;

typedef enum {
    TARN_PREDICATE_AND,         /* of no children: true */
    TARN_PREDICATE_OR,          /* of no children: false */
    TARN_PREDICATE_COMPARE,     /* column `comparison` values[0] */
    TARN_PREDICATE_IN,          /* `values` ascend */
    TARN_PREDICATE_STARTS_WITH, /* values[0] */
    TARN_PREDICATE_IS_NULL,
    TARN_PREDICATE_IS_NOT_NULL,
} tarn_predicate_kind;

/* A test names a column of a flat type, or such a field inside structs. Its values are never null. */
typedef struct tarn_predicate {
    tarn_predicate_kind kind;
    tarn_comparison comparison;
    uint32_t column;        /* an index into the columns that the callee was given */
    uint32_t depth;         /* how many struct fields to descend from it */
    const uint32_t *fields; /* their indexes */
    const tarn_type
        *type;    /* of the values; a source whose own type differs converts its bounds or keeps all */
    size_t count; /* of values or children */
    const tarn_value *values;
    const struct tarn_predicate *children;
} tarn_predicate;

/* What is known of one column in some rows. Zeroed means nothing. `min` and `max` leave out nulls and NaN. */
typedef struct {
    bool has_min, has_max, has_null_count, has_nan_count, has_rows;
    bool exact; /* `min` and `max` are values that occur, not merely bounds */
    tarn_value min, max;
    uint64_t null_count, nan_count, rows;
} tarn_bounds;

/* Whether any of the rows may satisfy one test (not AND or OR). `bounds` are of the test's type. */
bool tarn_bounds_may_match(const tarn_bounds *bounds, const tarn_predicate *test);

/* Whether a value satisfies one test. */
bool tarn_value_matches(const tarn_value *value, const tarn_predicate *test);

/* Evaluates the ANDs and ORs, asking `may_match` about each test. A NULL predicate matches. */
bool tarn_predicate_may_match(const tarn_predicate *predicate,
                              bool (*may_match)(void *context, const tarn_predicate *test), void *context);
