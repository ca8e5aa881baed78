/* What the files of the binder share. Binding first builds a plan that may hold SUBQUERY expressions and
 * lateral joins; subquery.h then turns those into plain joins. */
#pragma once

#include "bind/build.h"
#include "core/name_map.h"
#include "functions/coerce.h"
#include "functions/function.h"
#include "sql/ast.h"

/* The parser bounds the depth of one text. This bounds that of views, or CTEs, that read one another. */
#define TARN_MAX_STACKED_DEPTH 5000

typedef struct tarn_cte tarn_cte;
typedef struct tarn_select tarn_select;
typedef struct tarn_time_window tarn_time_window;

typedef struct {
    tarn_query *q;
    tarn_cte *ctes;              /* those in sight, the latest first */
    tarn_cte *defining;          /* the one whose query is being bound */
    const char *database;        /* of the view being bound; NULL outside views */
    const tarn_ast_exprs *hints; /* of the SELECT whose FROM is being bound */
    size_t view_depth;
    size_t view_height; /* the depths of the views being bound, added up */
    size_t work;        /* expression nodes so far, shared ones counted at each use */
    bool has_subqueries;
} tarn_binder;

/* ---- Sources: plans whose columns have names (source.c) ---- */

typedef struct {
    tarn_plan_column column;
    const char *database, *table;
    bool hidden;     /* one side's copy of a USING column: found only through its table */
    size_t previous; /* one more than the place of the last column of this name before it, or 0 */
} tarn_source_column;

/* Zeroed is empty. The plan may give more columns than are named. */
typedef struct {
    tarn_plan *plan;
    TARN_LIST(tarn_source_column) columns;
    tarn_name_map latest;
    tarn_column_set ids;
    tarn_time_window *time_window; /* once window(...) has been called on it */
} tarn_source;

MUST_USE tarn_status tarn_source_add(tarn_query *q, tarn_source *source, tarn_source_column column);
MUST_USE tarn_status tarn_source_add_all(tarn_query *q, tarn_source *source, const tarn_column_list *columns,
                                         const char *database, const char *table);

/* The columns of one name, last first. Both give NULL at the end. */
const tarn_source_column *tarn_source_named(const tarn_source *source, const char *name);
const tarn_source_column *tarn_source_previous(const tarn_source *source, const tarn_source_column *column);

/* Whether the first `count` of `names`, such as `db.t`, qualify the column. */
bool tarn_source_qualifies(const tarn_source_column *column, const tarn_ast_names *names, size_t count);

/* Finds the column that a dotted name starts with, and how many of its parts that takes. `*out` is NULL if
 * there is none. */
MUST_USE tarn_status tarn_source_find(tarn_query *q, const tarn_source *source, const tarn_ast_names *names,
                                      tarn_position position, const tarn_source_column **out, size_t *used);

/* "`t`.`a`", for messages. */
const char *tarn_names_text(tarn_query *q, const tarn_ast_names *names);

/* ---- Expressions ---- */

typedef enum {
    TARN_IN_OTHER, /* no aggregates, windows or aliases */
    TARN_IN_WHERE,
    TARN_IN_GROUP_BY,
    TARN_IN_SELECT,
    TARN_IN_HAVING,
    TARN_IN_QUALIFY,
    TARN_IN_ORDER_BY,
} tarn_clause;

typedef struct tarn_lambda_scope {
    const struct tarn_lambda_scope *outer;
    tarn_column_list parameters;
} tarn_lambda_scope;

/* Where an expression stands. */
typedef struct tarn_scope {
    tarn_binder *binder;
    struct tarn_scope *outer; /* of the query around a subquery, or of the left side of a lateral join */
    tarn_source *source;
    tarn_select *select; /* collects aggregates and windows; NULL if the clause is OTHER or WHERE */
    tarn_clause clause;
    const tarn_lambda_scope *lambda;
    bool in_aggregate, in_named_window;
    bool inlines_aliases; /* it is computed before the select list, so an alias stands for its expression */
    tarn_expr *pivot_filter; /* applies to every aggregate */
    struct {                 /* the operand that BETWEEN's two comparisons share */
        const tarn_ast_expr *syntax;
        tarn_expr *expr;
        size_t work;
    } operand;
} tarn_scope;

typedef struct {
    tarn_expr *expr;
    const char *name;
    bool repeats; /* as in tarn_plan_column */
} tarn_named_expr;

typedef TARN_LIST(tarn_named_expr) tarn_named_exprs;

/* expression.c */
MUST_USE tarn_status tarn_bind_value(tarn_scope *scope, const tarn_ast_expr *syntax, tarn_expr **out);
MUST_USE tarn_status tarn_bind_predicate(tarn_scope *scope, const tarn_ast_expr *syntax,
                                         const char *error_class, tarn_expr **out);
MUST_USE tarn_status tarn_bind_sort_key(tarn_query *q, const tarn_ast_order *order, tarn_expr *expr,
                                        tarn_sort_keys *keys);
/* A constant of an integer type, not null and not negative. */
MUST_USE tarn_status tarn_bind_count(tarn_binder *binder, const tarn_ast_expr *syntax,
                                     const char *error_class, const char *what, int64_t *out);
MUST_USE tarn_status tarn_bind_add_work(tarn_binder *binder, size_t work, tarn_position position);
bool tarn_expr_has_subquery(const tarn_expr *expr);
bool tarn_type_holds_map(const tarn_type *type);

#define TARN_NOT_BOOLEAN "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN"

/* call.c */
MUST_USE tarn_status tarn_bind_call(tarn_scope *scope, const tarn_ast_expr *call, tarn_expr **out);
MUST_USE tarn_status tarn_bind_find_function(tarn_query *q, const tarn_ast_expr *call,
                                             const tarn_function **out);
/* The resolved call alone: its FILTER and OVER are left to the caller. */
MUST_USE tarn_status tarn_bind_plain_call(tarn_scope *scope, const tarn_ast_expr *call,
                                          const tarn_function *function, tarn_expr **out);
MUST_USE tarn_status tarn_bind_struct(tarn_query *q, const tarn_named_exprs *fields, tarn_position position,
                                      tarn_expr **out);

/* reference.c and star.c */
MUST_USE tarn_status tarn_bind_name(tarn_scope *scope, const tarn_ast_expr *name, tarn_expr **out);
MUST_USE tarn_status tarn_bind_field(tarn_query *q, tarn_expr **expr, const char *field,
                                     tarn_position position);
MUST_USE tarn_status tarn_bind_star(tarn_scope *scope, const tarn_ast_expr *star, tarn_named_exprs *out);

/* column_name.c: the name that Spark gives a column that has no alias. */
MUST_USE tarn_status tarn_bind_column_name(const tarn_scope *scope, const tarn_ast_expr *syntax,
                                           const char **out);

/* file_name.c */
MUST_USE tarn_status tarn_bind_file_name(tarn_scope *scope, tarn_position position, tarn_expr **out);

/* `_metadata.field`, for a column that no table has. */
MUST_USE tarn_status tarn_bind_file_metadata(tarn_scope *scope, const char *field, tarn_position position,
                                             tarn_expr **out);

/* time_window.c */
bool tarn_is_time_window(const tarn_ast_expr *syntax); /* a call of window or session_window */
MUST_USE tarn_status tarn_bind_window_time(const tarn_scope *scope, const tarn_ast_expr *call,
                                           tarn_expr **out);
MUST_USE tarn_status tarn_bind_time_window(tarn_scope *scope, const tarn_ast_expr *call, tarn_expr **out);
tarn_expr *tarn_time_window_column(const tarn_source *source); /* what `window` names, or NULL */

/* ---- Queries. `outer` may be NULL; a source comes zeroed ---- */

MUST_USE tarn_status tarn_bind_subquery(tarn_binder *binder, tarn_scope *outer, const tarn_ast_query *query,
                                        tarn_plan **out);
MUST_USE tarn_status tarn_bind_values(tarn_binder *binder, tarn_scope *outer, const tarn_ast_query *query,
                                      tarn_plan **out);
MUST_USE tarn_status tarn_bind_set_operation(tarn_binder *binder, tarn_scope *outer,
                                             const tarn_ast_query *query, tarn_plan **out);

typedef TARN_LIST(tarn_plan *) tarn_plan_list;

/* The UNION ALL of `inputs`, widened to common types; a single one is returned as it is. */
MUST_USE tarn_status tarn_bind_union_all(tarn_query *q, tarn_plan_list inputs, tarn_position position,
                                         tarn_plan **out);

MUST_USE tarn_status tarn_bind_source(tarn_binder *binder, tarn_scope *outer, const tarn_ast_from *from,
                                      tarn_source *out);
MUST_USE tarn_status tarn_bind_join(tarn_binder *binder, tarn_scope *outer, const tarn_ast_from *from,
                                    tarn_source *out);
MUST_USE tarn_status tarn_bind_pivot(tarn_scope *scope, const tarn_ast_from *from, tarn_plan **out);
MUST_USE tarn_status tarn_bind_unpivot(tarn_scope *scope, const tarn_ast_from *from, tarn_plan **out);

/* generator.c */
typedef struct {
    tarn_expr *call;
    tarn_column_list made;
    bool outer;
} tarn_generator_call;

bool tarn_is_generator_call(const tarn_ast_expr *syntax);
/* `aliases` may be empty. */
MUST_USE tarn_status tarn_bind_generator(tarn_scope *scope, const tarn_ast_expr *call,
                                         const tarn_ast_names *aliases, tarn_generator_call *out);
MUST_USE tarn_status tarn_build_generate(tarn_query *q, tarn_plan **plan,
                                         const tarn_generator_call *generator);

/* cte.c */
MUST_USE tarn_status tarn_bind_ctes(tarn_binder *binder, tarn_scope *outer, const tarn_ast_query *query);
/* Takes the CTEs that came after `mark` out of sight, and makes `*plan` compute those that it reads. */
MUST_USE tarn_status tarn_finish_ctes(tarn_binder *binder, const tarn_cte *mark, tarn_plan **plan);
/* `*out` is NULL if no CTE has the name. */
MUST_USE tarn_status tarn_bind_cte_reference(tarn_binder *binder, const char *name, tarn_position position,
                                             tarn_plan **out);
/* Binds a UNION that is the body of a CTE under WITH RECURSIVE; for any other, `*out` is NULL. */
MUST_USE tarn_status tarn_bind_recursive_union(tarn_binder *binder, tarn_scope *outer,
                                               const tarn_ast_query *query, tarn_plan **out);

/* hint.c */
void tarn_apply_join_hints(const tarn_binder *binder, const char *name, tarn_plan *plan);

/* How DISTRIBUTE BY or a hint asks that rows be spread over files. */
typedef struct {
    bool is_given, by_range;
    int64_t count;
    tarn_expr_list keys;
} tarn_layout;

/* The leftmost such hint decides; without one, `*out` stays as it is. */
MUST_USE tarn_status tarn_bind_layout_hint(tarn_scope *scope, const tarn_ast_exprs *hints, tarn_layout *out);
MUST_USE tarn_status tarn_build_layout(tarn_query *q, const tarn_layout *layout, tarn_plan **plan);
