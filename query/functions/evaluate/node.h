/* The inside of a program: expressions compiled to a graph in which equal subexpressions are one node.
 *
 * A node is evaluated in a frame: the rows of the batch, some of another frame's rows, or the entries of a
 * dictionary. Kernels only ever see the rows of their frame, densely packed, so a row that a condition has
 * ruled out cannot raise an error. */
#pragma once

#include "functions/program.h"
#include "functions/scalar.h"

typedef struct tarn_frame {
    uint64_t serial; /* never repeats within a program */
    size_t rows;
    const struct tarn_frame *parent;
    const uint32_t *picks;      /* for each row, its row in the parent */
    const tarn_vector *entries; /* without a parent: what the one column holds, in place of the batch's */
} tarn_frame;

typedef struct {
    uint64_t serial; /* of the frame */
    tarn_vector value;
} tarn_known_value;

/* `low <= x <= high`, or its negation: any comparison of an integer with a constant, or a pair of them. */
typedef struct {
    tarn_i128 low, high;
    bool negated;
} tarn_range_test;

/* A node's value for each entry of the dictionary that its column has now. */
typedef struct {
    uint64_t source_id;
    size_t rows_seen;
    bool failed;
    tarn_vector value; /* has a type once computed */
    tarn_arena arena;
} tarn_entry_values;

typedef struct tarn_in_set tarn_in_set;
typedef struct tarn_node tarn_node;

struct tarn_node {
    const tarn_expr *expr;
    tarn_node **args;
    size_t arg_count;
    int32_t input;          /* a column's place in the batch; else -1 */
    bool varies;            /* volatile, or reads several columns or a lambda's parameter */
    bool is_cheap;          /* cannot fail, and costs less than leaving rows out would */
    tarn_node *sole_column; /* unless it varies, the column that it reads */
    /* Where it was computed; where a part of that was last used; and that part, flattened. */
    tarn_known_value computed, narrowed, flattened;
    tarn_entry_values *entry_values;
    tarn_call_site *site; /* CALL and CAST */
    union {
        tarn_range_test *range; /* COMPARE */
        tarn_in_set *set;       /* IN, with constants alone */
        tarn_vector *repeated;  /* CONSTANT, flattened once for all batches */
    };
    tarn_node *next; /* in the program's list of all nodes */
};

struct tarn_program {
    const tarn_query *query;
    tarn_arena arena, scratch; /* the second is reset for each run */
    tarn_node *nodes;
    tarn_node **outputs, **conditions; /* the expressions; and the same with ranges fused, for filtering */
    size_t output_count, condition_count;
    uint64_t last_serial;
    const tarn_batch *batch;
    tarn_error *err;
};

static inline tarn_frame tarn_frame_within(tarn_program *p, const tarn_frame *parent, const uint32_t *picks,
                                           size_t rows) {
    return (tarn_frame){.serial = ++p->last_serial, .rows = rows, .parent = parent, .picks = picks};
}

/* Values last until the program runs again. */
MUST_USE tarn_status tarn_evaluate(tarn_program *p, tarn_node *node, const tarn_frame *frame,
                                   tarn_vector *out);
MUST_USE tarn_status tarn_evaluate_flat(tarn_program *p, tarn_node *node, const tarn_frame *frame,
                                        tarn_vector *out);

/* Whether the node's values for the dictionary that its column has in this frame are already computed. */
bool tarn_node_knows_entries(const tarn_program *p, const tarn_node *node, const tarn_frame *frame);

/* One for each kind of node that has a file of its own. */
typedef tarn_status tarn_node_evaluator(tarn_program *p, tarn_node *node, const tarn_frame *frame,
                                        tarn_vector *out);
tarn_node_evaluator tarn_evaluate_call, tarn_evaluate_comparison, tarn_evaluate_in, tarn_evaluate_junction,
    tarn_evaluate_case, tarn_evaluate_coalesce;

/* Writes the rows for which all the terms are true. `picks` has room for 16 more than the frame's rows. */
MUST_USE tarn_status tarn_select_rows(tarn_program *p, tarn_node **terms, size_t term_count,
                                      const tarn_frame *frame, uint32_t *picks, size_t *count);

void tarn_test_range(tarn_isa isa, const tarn_range_test *test, const tarn_vector *v, size_t rows,
                     uint8_t *out);

void tarn_call_site_done(tarn_call_site *site);
