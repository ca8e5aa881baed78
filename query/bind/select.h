/* One SELECT while it is bound. Its expressions are bound over the FROM clause first. Each aggregate, window
 * function, generator and item in them is set aside, and a column stands in its place. The plan is then built
 * from the bottom: grouping, HAVING, generators, windows, the items, DISTINCT, ORDER BY. */
#pragma once

#include "bind/binder.h"

typedef struct {
    tarn_expr *expr;    /* may read the columns of earlier items */
    tarn_expr *inlined; /* the same with their expressions in place */
    size_t work;        /* the size of `inlined` */
    tarn_position position;
    bool has_alias, repeats;
    size_t level; /* above that of any item that it reads */
} tarn_select_item;

typedef struct {
    tarn_plan_column column;
    tarn_window_call call;
    tarn_expr_list partition;
    tarn_sort_keys order;
    size_t level; /* above that of any window function that it reads */
} tarn_select_window;

/* grouping(key), or grouping_id(keys...) */
typedef struct {
    tarn_plan_column column;
    tarn_expr_list args;
    bool is_id;
    tarn_position position;
} tarn_grouping_call;

/* The places of its keys, in any order and maybe repeated. */
typedef TARN_LIST(size_t) tarn_grouping_set;
typedef TARN_LIST(tarn_grouping_set) tarn_grouping_sets;

typedef struct {
    tarn_plan_column column;
    tarn_expr *start, *end; /* of one row's span; NULL without session_window */
} tarn_session_window;

typedef struct {
    const char *text;
    tarn_expr *expr;
} tarn_select_subquery;

struct tarn_select {
    const tarn_ast_select *syntax; /* NULL for a PIVOT */
    TARN_LIST(tarn_select_item) items;
    tarn_source outputs;                        /* a column for each item */
    tarn_column_map definitions;                /* from those columns to `inlined` */
    size_t alias_work, alias_level;             /* of the items that the one being bound has named */
    TARN_LIST(tarn_select_subquery) subqueries; /* of the items */
    tarn_expr_table keys, aggregates;
    bool is_grouped, groups_by_all;
    tarn_session_window session;
    tarn_grouping_sets sets; /* empty for a plain GROUP BY */
    TARN_LIST(tarn_grouping_call) groupings;
    tarn_column_set aggregated; /* the columns of `aggregates` and `groupings` */
    TARN_LIST(tarn_select_window) windows;
    tarn_column_set windowed;
    TARN_LIST(tarn_generator_call) generators;
};

/* Rewrites expressions over an AGGREGATE's input into expressions over its output. */
typedef struct {
    tarn_query *q;
    const tarn_expr_table *keys;
    tarn_column_set inputs;       /* reading one of these outside a key is an error */
    tarn_column_map replacements; /* columns that stand for expressions over the output */
    const char *error_class, *advice;
} tarn_lifter;

/* select.c. `clauses` gives ORDER BY and its kin. */
MUST_USE tarn_status tarn_bind_select(tarn_binder *binder, tarn_scope *outer, const tarn_ast_select *syntax,
                                      const tarn_ast_query *clauses, tarn_plan **out);
/* ORDER BY and its kin over the columns of a plan. */
MUST_USE tarn_status tarn_bind_ordering(tarn_binder *binder, tarn_scope *outer, const tarn_ast_query *clauses,
                                        tarn_plan **plan);

/* item.c */
MUST_USE tarn_status tarn_bind_items(tarn_scope *scope);
MUST_USE tarn_status tarn_select_add_item(tarn_query *q, tarn_select *select, tarn_select_item item,
                                          const char *name);
/* What a reference to an item means in the scope. */
MUST_USE tarn_status tarn_select_item_value(tarn_scope *scope, size_t place, tarn_position position,
                                            tarn_expr **out);
/* For an integer literal, the place of the item that it names; otherwise -1. */
MUST_USE tarn_status tarn_select_ordinal(const tarn_scope *scope, const tarn_ast_expr *syntax, int *place);
/* Whether it is the word ALL, and no column has that name. */
bool tarn_select_is_all(const tarn_scope *scope, const tarn_ast_expr *syntax);

/* grouping.c */
/* Notes a subquery of the select list. Replaces one in GROUP BY by the one of those that is written alike. */
MUST_USE tarn_status tarn_share_subquery(const tarn_scope *scope, const char *text, tarn_expr **subquery);
MUST_USE tarn_status tarn_bind_group_by(tarn_scope *scope);
MUST_USE tarn_status tarn_bind_grouping_call(tarn_scope *scope, const tarn_ast_expr *call, tarn_expr **out);

/* aggregate.c */
MUST_USE tarn_status tarn_bind_aggregate(tarn_scope *scope, const tarn_ast_expr *call,
                                         const tarn_function *function, tarn_expr **out);
/* Gives each AGGREGATE in `*expr` a FILTER clause. */
MUST_USE tarn_status tarn_filter_aggregates(tarn_query *q, tarn_expr **expr, tarn_expr *filter);
/* Puts the keys and aggregates of `select` over `*plan`, and sets up `lifter`, which comes zeroed. */
MUST_USE tarn_status tarn_build_aggregate(tarn_query *q, tarn_select *select, tarn_plan **plan,
                                          tarn_lifter *lifter);
MUST_USE tarn_status tarn_lift(const tarn_lifter *lifter, tarn_expr **expr);

/* grouping_sets.c: the same for ROLLUP, CUBE and GROUPING SETS. */
MUST_USE tarn_status tarn_build_grouping_sets(tarn_query *q, tarn_select *select, tarn_plan **plan,
                                              tarn_lifter *lifter);

/* session_window.c */
MUST_USE tarn_status tarn_bind_session_window(tarn_scope *scope, const tarn_ast_expr *call, tarn_expr **out);
MUST_USE tarn_status tarn_build_sessions(tarn_query *q, const tarn_select *select, tarn_plan **plan);

/* window.c. `lifter` may be NULL. */
MUST_USE tarn_status tarn_bind_window(tarn_scope *scope, const tarn_ast_expr *call,
                                      const tarn_function *function, tarn_expr **out);
MUST_USE tarn_status tarn_build_windows(tarn_query *q, tarn_select *select, const tarn_lifter *lifter,
                                        tarn_plan **plan);
