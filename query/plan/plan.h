/* Query plans. One tree serves as the logical and the physical plan: binding builds it, the optimizer changes
 * it in place, and execution only reads it. No node has two parents. */
#pragma once

#include "plan/expr.h"

typedef struct tarn_operator tarn_operator;
typedef struct tarn_relation tarn_relation;
typedef struct tarn_runtime_filter tarn_runtime_filter;
typedef struct tarn_profile tarn_profile;

typedef struct {
    tarn_column_id id;
    const tarn_type *type;
    const char *name;
    bool repeats; /* an earlier column of its list, as after SELECT a, a; only binding reads this */
} tarn_plan_column;

typedef TARN_LIST(tarn_plan_column) tarn_column_list;

/* Expressions see the columns of the node's children. "Picks" means that the node's `columns` are any of
 * those, by id and in any order, with any that the node itself makes. */
typedef enum {
    TARN_PLAN_SCAN,      /* picks from `scan.reads` */
    TARN_PLAN_VALUES,    /* `exprs`: `row_count` rows of one expression a column */
    TARN_PLAN_RANGE,     /* one BIGINT column, or none */
    TARN_PLAN_FILTER,    /* `exprs`: conditions that must all hold, in order; picks */
    TARN_PLAN_PROJECT,   /* `exprs`: one a column. A column passed through may keep its id */
    TARN_PLAN_JOIN,      /* picks */
    TARN_PLAN_AGGREGATE, /* `exprs`: one a column; `key_count` keys, then AGGREGATE expressions */
    TARN_PLAN_SORT,      /* by `order`; picks */
    TARN_PLAN_LIMIT,     /* picks */
    TARN_PLAN_WINDOW,    /* `exprs`: partition keys; `order`; picks */
    TARN_PLAN_UNION,     /* UNION ALL, by position; the children's types equal the node's */
    TARN_PLAN_EXPAND,    /* like VALUES, for each input row: grouping sets, UNPIVOT */
    TARN_PLAN_GENERATE,  /* `exprs`: one call of a generator; picks */
    TARN_PLAN_WITH,      /* children[0] is computed once, for the CTE_SCANs in children[1]; picks from [1] */
    TARN_PLAN_RECURSIVE, /* UNION ALL of children[0] and of children[1], run again and again on the rows that
                            the last round added, which its CTE_SCANs read */
    TARN_PLAN_CTE_SCAN,
    TARN_PLAN_REPARTITION, /* a layout for the files written from it: by `exprs` or `order`; picks */
    TARN_PLAN_CUSTOM, /* an operator of a command, such as a table's sink; gets all of its child's columns */
} tarn_plan_kind;

typedef enum {
    TARN_JOIN_INNER, /* without keys or conditions, a cross join */
    TARN_JOIN_LEFT,
    TARN_JOIN_RIGHT,
    TARN_JOIN_FULL,
    TARN_JOIN_SEMI,
    TARN_JOIN_ANTI,
    TARN_JOIN_MARK,   /* each left row once, with a boolean `mark`: whether it has a match */
    TARN_JOIN_SINGLE, /* LEFT, but a second match is SCALAR_SUBQUERY_TOO_MANY_ROWS */
} tarn_join_kind;

typedef struct {
    tarn_expr *left, *right; /* of one type, each over its own side; once optimized, plain columns */
    bool null_safe;
} tarn_join_key;

typedef struct {
    tarn_expr *expr;
    bool descending, nulls_first;
} tarn_sort_key;

typedef TARN_LIST(tarn_sort_key) tarn_sort_keys;

typedef enum {
    TARN_UNBOUNDED_PRECEDING,
    TARN_PRECEDING,
    TARN_CURRENT_ROW,
    TARN_FOLLOWING,
    TARN_UNBOUNDED_FOLLOWING
} tarn_frame_edge_kind;

typedef struct {
    tarn_frame_edge_kind kind;
    int64_t rows;     /* ROWS n PRECEDING or FOLLOWING */
    tarn_expr *value; /* RANGE: the sort key's value at this edge, such as `key - 5`, in the key's type */
} tarn_frame_edge;

typedef struct {
    tarn_column_id column;
    tarn_expr *function; /* an AGGREGATE expression */
    bool is_range;
    tarn_frame_edge start, end;
} tarn_window_call;

/* What a scan can give besides the fields of its relation. */
enum {
    TARN_SCAN_FILE_NAME = -1,  /* STRING: input_file_name() */
    TARN_SCAN_FILE_INDEX = -2, /* INT: the file's place in the relation's list */
    TARN_SCAN_ROW_INDEX = -3,  /* BIGINT: the row's place in its file, deleted rows counted */
};

typedef struct {
    tarn_plan_column column; /* structs in its type may have lost fields, if the relation `prunes_fields` */
    int32_t field;           /* of the relation's schema, or one of the above */
} tarn_scan_read;

/* A condition on a column that a join or top-N fills in while the query runs. Applying it is optional. */
typedef struct {
    tarn_column_id column;
    tarn_runtime_filter *filter;
} tarn_scan_runtime_filter;

struct tarn_plan {
    tarn_plan_kind kind;
    tarn_column_list columns; /* the output, in order; no id twice */
    size_t child_count;
    tarn_plan **children;
    tarn_expr_list exprs;
    tarn_sort_keys order;
    tarn_join_strategy hint; /* how a hint asks that this input be joined */
    double estimated_rows;
    double measured_rows;  /* what a stage showed the estimate should have been; 0 if none has */
    tarn_profile *profile; /* set by tarn_execute */
    union {
        struct { /* `exprs`: conditions over `reads` that the scan applies, if the relation `filters` */
            const tarn_relation *relation;
            TARN_LIST(tarn_scan_read) reads;
            TARN_LIST(tarn_scan_runtime_filter) runtime_filters;
        } scan;
        size_t row_count; /* VALUES, EXPAND */
        size_t key_count; /* AGGREGATE; with none there is exactly one row */
        struct {
            int64_t start, end, step;
        } range;
        struct { /* a pair matches if all keys are equal and all `exprs` hold. Binding may leave all to
                    `exprs` */
            tarn_join_kind kind;
            TARN_LIST(tarn_join_key) keys;
            tarn_column_id mark;
            /* MARK, for IN: a pair must also satisfy this, and the mark is null rather than false if it was
             * null for some pair that matched otherwise. Usually one equality, or an AND of them. */
            tarn_expr *membership;
            size_t membership_keys; /* once optimized: how many of the last `keys` are its equalities */
            bool lateral;           /* the right side reads columns of the left; gone after binding */
            bool build_left;        /* the left side is the one held in memory */
            tarn_join_strategy strategy;
            tarn_runtime_filter **key_filters; /* NULL, or for each key NULL or a filter to fill in */
        } join;
        struct {                            /* LIMIT, and SORT, which with a count is top-N */
            int64_t count, offset;          /* a count of -1, as tarn_plan_new sets it, is no limit */
            tarn_runtime_filter *threshold; /* top-N: NULL, or a filter on the first key to keep tightening */
        } limit;
        TARN_LIST(tarn_window_call) windows;
        struct {
            tarn_column_list made; /* the generator's columns */
            bool outer;
        } generate;
        struct {                 /* WITH, RECURSIVE, CTE_SCAN */
            uint32_t id;         /* from tarn_query_new_column */
            uint32_t *positions; /* CTE_SCAN: for each column, its place among the CTE's */
            int64_t max_rounds;  /* RECURSIVE; 0 leaves it to the setting */
        } cte;
        size_t partition_count; /* REPARTITION; 0 if not given */
        struct {
            const tarn_operator *op;
            void *state;
        } custom;
    };
};

/* These return NULL if memory is refused or an argument is NULL. */

/* A node that outputs all columns of its children if its kind picks (of the left one alone for a semi, anti
 * or mark join, which tarn_plan_join sees to), and else none yet. */
tarn_plan *tarn_plan_new(tarn_query *q, tarn_plan_kind kind, tarn_plan *const *children, size_t count);
tarn_plan *tarn_plan_over(tarn_query *q, tarn_plan_kind kind, tarn_plan *child);
tarn_plan *tarn_plan_filter(tarn_query *q, tarn_plan *child, tarn_expr *condition);
tarn_plan *tarn_plan_scan(tarn_query *q, const tarn_relation *relation); /* of every field, with new ids */

/* `condition` may be NULL. A mark join's last column is its mark. */
tarn_plan *tarn_plan_join(tarn_query *q, tarn_join_kind kind, tarn_plan *left, tarn_plan *right,
                          tarn_expr *condition);

/* A deep copy, subqueries included, in which every column that the plan makes has a new id. */
tarn_plan *tarn_plan_copy(tarn_query *q, const tarn_plan *plan);

uint64_t tarn_range_rows(const tarn_plan *plan);

/* A reference to one of the plan's columns. */
tarn_expr *tarn_plan_column_expr(tarn_query *q, const tarn_plan *plan, size_t index);

/* Adds a column with a new id to a PROJECT or AGGREGATE. */
MUST_USE tarn_status tarn_plan_add_expr(tarn_query *q, tarn_plan *plan, tarn_expr *expr, const char *name);

/* Adds one of the TARN_SCAN_ columns to a scan, as its last. */
MUST_USE tarn_status tarn_plan_add_scan_column(tarn_query *q, tarn_plan *scan, int32_t field,
                                               const char *name);

/* Whether the node picks its columns, and all that it can pick from, as a new list. */
bool tarn_plan_picks(const tarn_plan *plan);
MUST_USE tarn_status tarn_plan_available(tarn_query *q, const tarn_plan *plan, tarn_column_list *out);

static inline bool tarn_join_gives_right(tarn_join_kind kind) {
    return kind != TARN_JOIN_SEMI && kind != TARN_JOIN_ANTI && kind != TARN_JOIN_MARK;
}

/* These two must see all matches of a left row at once. */
static inline bool tarn_join_can_build_left(const tarn_plan *join) {
    return join->join.kind != TARN_JOIN_SINGLE && !join->join.membership;
}

MUST_USE tarn_status tarn_columns_append(tarn_query *q, tarn_column_list *list, const tarn_column_list *more);

/* The place of a column in a list, or -1. */
int tarn_columns_find(const tarn_column_list *columns, tarn_column_id id);

/* For each of `wanted`, its place in `among` or -1, in linear time. NULL if memory is refused. */
int32_t *tarn_columns_places(tarn_arena *arena, const tarn_column_list *wanted,
                             const tarn_column_list *among);

/* Calls `visit` on the slot of each expression that the node itself holds. */
MUST_USE tarn_status tarn_plan_each_expr(tarn_query *q, tarn_plan *plan, tarn_expr_rewriter visit,
                                         void *context);

/* Calls `rewrite` on each node, children first. It may change the node or replace `*plan`. */
typedef tarn_status (*tarn_plan_rewriter)(tarn_query *q, tarn_plan **plan, void *context);
MUST_USE tarn_status tarn_plan_rewrite(tarn_query *q, tarn_plan **plan, tarn_plan_rewriter rewrite,
                                       void *context);

/* Appends the tree, a line a node, with estimates once optimized and measurements once run. */
MUST_USE tarn_status tarn_plan_write(tarn_query *q, const tarn_plan *plan, tarn_buffer *out);

/* One node's name, such as "Join"; and its line without the figures. */
const char *tarn_plan_name(const tarn_plan *plan);
MUST_USE tarn_status tarn_plan_write_node(tarn_query *q, const tarn_plan *plan, tarn_buffer *out);
