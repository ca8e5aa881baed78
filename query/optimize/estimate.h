/* Estimates of rows and distinct values, from the statistics that tables and footers hold. */
#pragma once

#include "plan/column_set.h"

/* A column as it leaves the node that makes it, before any filter. */
typedef struct {
    double distinct;
    double rows; /* of that node */
    double null_share;
    bool has_range;
    double min, max;
} tarn_column_facts;

/* Zeroed but for the query. */
typedef struct {
    tarn_query *query;
    tarn_column_map facts; /* of each column made by the nodes estimated so far */
    tarn_column_map ctes;  /* their definitions, by id */
} tarn_estimator;

/* Sets `estimated_rows` on one node, whose children have theirs; or on a whole tree. */
MUST_USE tarn_status tarn_estimate_node(tarn_estimator *e, tarn_plan *plan);
MUST_USE tarn_status tarn_estimate_tree(tarn_estimator *e, tarn_plan *plan);

/* Before the second child of a WITH or RECURSIVE is estimated. */
MUST_USE tarn_status tarn_estimate_cte(tarn_estimator *e, const tarn_plan *plan);

/* A value that is stored as a number, on the scale of `min` and `max`. */
static inline double tarn_value_number(const tarn_type *type, const tarn_value *value) {
    return tarn_type_is_floating(type) ? value->real
                                       : (double)value->integer / (double)tarn_powers_of_ten[type->scale];
}

/* What is known of an expression over an input of `rows` rows. */
tarn_column_facts tarn_expr_facts(const tarn_estimator *e, const tarn_expr *expr, double rows);

/* The share of rows for which all conditions hold. */
double tarn_selectivity(const tarn_estimator *e, tarn_expr *const *conditions, size_t count);

/* How many values two join keys range over: one pair of rows in so many has equal keys. Each comes with the
 * rows that are left of its side. */
double tarn_key_domain(const tarn_column_facts *a, double a_rows, const tarn_column_facts *b, double b_rows);

/* The same for several keys of two inputs, given the product and the greatest of their domains: such keys are
 * seldom independent, and together about identify a row. */
static inline double tarn_composite_domain(double product, double greatest, double a_rows, double b_rows) {
    return MAX(greatest, MIN(product, sqrt(a_rows * b_rows)));
}

/* For a join whose children are estimated: the pairs for each left row, and the share of left rows with
 * any. */
typedef struct {
    double fanout, matched_share;
} tarn_join_estimate;

MUST_USE tarn_status tarn_estimate_matches(tarn_estimator *e, const tarn_plan *join, tarn_join_estimate *out);

/* The rows that a join gives for each left row. Unmatched right rows are not counted. */
double tarn_join_growth(tarn_join_kind kind, tarn_join_estimate matches);
