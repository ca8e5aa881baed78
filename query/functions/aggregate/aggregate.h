/* The contract between aggregate functions and the operators that run them. Most functions fold rows into a
 * state of fixed size, which the operators can combine, copy and spill without knowing what it means. The
 * rest collect: they see all of a group's rows at the end, sorted. */
#pragma once

#include "plan/expr.h"

/* With no more groups than this, an update also says how many rows each has. */
#define TARN_FEW_GROUPS 32

/* Row `rows[i]` of the arguments goes into the state of group `groups[i]`. No row has been given a null in a
 * required argument, or failed the FILTER. */
typedef struct {
    const tarn_vector *args; /* flat */
    size_t count;            /* at most TARN_BATCH_ROWS */
    const uint32_t *rows, *groups;
    bool is_dense;               /* rows[i] is i */
    size_t few_groups;           /* the number of groups if it is few, else 0 */
    const uint32_t *group_sizes; /* if there are few */
    void *states;
    size_t state_size;
    tarn_isa isa;
} tarn_update;

/* A value of any type inside a state. Zeroed is null. */
typedef struct {
    union {
        tarn_string text; /* or the bytes of any other flat value */
        struct {
            const tarn_vector *vector; /* a nested value is a row of this */
            size_t row;
        };
    };
    bool is_set;
    bool is_borrowed; /* from an update's arguments; the operator copies it before they go */
} tarn_held;

/* Borrows a row of a flat vector. */
static inline tarn_held tarn_held_of(const tarn_vector *v, size_t row) {
    tarn_held held = {.text.words = {0, 0}};
    if (v->nulls && v->nulls[row]) return held;
    size_t width = tarn_type_width(v->type);
    if (tarn_type_is_nested(v->type))
        held = (tarn_held){.vector = v, .row = row};
    else /* vectors are padded, and the bytes past the value are never used */
        memcpy(&held.text, (const uint8_t *)v->data + row * width, sizeof held.text);
    held.is_set = true;
    held.is_borrowed = tarn_type_storage(v->type) >= TARN_VIEWS;
    return held;
}

/* A flat vector of `count` held values that lie `stride` bytes apart. It borrows their long text. */
MUST_USE tarn_status tarn_held_gather(const void *first, size_t stride, size_t count, const tarn_type *type,
                                      tarn_arena *arena, tarn_vector *out, tarn_error *err);

/* Asks for the results of `count` groups. */
typedef struct {
    const tarn_expr *call;
    size_t count;
    const void *states;
    size_t state_size;
    /* For a function that collects, instead: flat arguments, and the rows that belong to each group. */
    const tarn_vector *args;
    const tarn_range *ranges;
    tarn_vector *result; /* flat, with no row null yet. It may borrow from all of the above */
    tarn_arena *arena;
    tarn_error *err;
} tarn_finish;

/* A BIGINT that the operator passes after the arguments. */
typedef enum {
    TARN_EXTRA_NONE,
    TARN_EXTRA_POSITION, /* rises in the order of the input */
    TARN_EXTRA_REPEATS,  /* the number of equal rows that this one stands for */
} tarn_extra_argument;

typedef enum { TARN_PICKS_NO_EDGE, TARN_PICKS_FIRST, TARN_PICKS_LAST } tarn_edge_pick;

typedef struct tarn_aggregation tarn_aggregation;

/* How to compute one call. Calls that agree on `update` and on the rows it gets share one state. */
struct tarn_aggregation {
    size_t arg_count;                    /* those read from each row; any others are constants */
    size_t first_required, required_end; /* a null in one of these arguments drops the row */
    tarn_extra_argument extra;
    bool is_distinct;
    tarn_edge_pick edge; /* lets a window find the row directly */

    /* A state starts zeroed. It is plain 64-bit words or, with `holds_values`, a tarn_held for each argument,
     * the extra one too. */
    size_t state_size;
    bool holds_values;
    const tarn_type *key_type; /* for `combine` */
    void (*update)(const tarn_update *update);
    void (*combine)(const tarn_aggregation *how, void *state, const void *other); /* in any order */

    /* Without `update`, the function collects. Its rows are sorted by its first arguments, then by
     * position. */
    size_t sorted_count;
    uint64_t descending, nulls_last; /* a bit for each of them */

    /* If there are any, `finish` reads one argument, with repeats, and only near these fractions of the way
     * through. */
    const double *fractions;
    size_t fraction_count;

    tarn_status (*finish)(const tarn_finish *finish);
};

/* For a resolved call of a function of the kind TARN_AGGREGATE. */
tarn_aggregation tarn_aggregation_of(const tarn_expr *call);
