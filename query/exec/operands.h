/* The expressions that an operator computes from each batch of its input, each of them once. */
#pragma once

#include "exec/operator.h"
#include "functions/program.h"

/* Built in `start`, in the task's arena, and then shared. Zeroed is empty. */
typedef struct {
    tarn_expr_list exprs;
    TARN_LIST(const tarn_type *) types;
} tarn_operands;

/* `*index` is the place of the expression, or of an equal one that was there. */
MUST_USE tarn_status tarn_operands_add(tarn_task *t, tarn_operands *operands, tarn_expr *expr,
                                       uint32_t *index);

/* Appends a column of the input, whether or not it is there. */
MUST_USE tarn_status tarn_operands_add_column(tarn_task *t, tarn_operands *operands,
                                              const tarn_plan_column *column);

/* Adds argument `index` of an AGGREGATE expression, so that it cannot fail on rows that its FILTER drops. */
MUST_USE tarn_status tarn_operands_add_argument(tarn_task *t, tarn_operands *operands, const tarn_expr *call,
                                                size_t argument, uint32_t *index);

/* One for each thread. Zeroed is safe to pass to `done`. */
typedef struct {
    tarn_program *program;
    tarn_batch batch; /* the operands' values; there is room for one more column, the caller's */
} tarn_operand_values;

MUST_USE tarn_status tarn_operand_values_init(tarn_task *t, const tarn_operands *operands,
                                              tarn_operand_values *values);
MUST_USE tarn_status tarn_operand_values_compute(tarn_task *t, tarn_operand_values *values,
                                                 const tarn_batch *in);
void tarn_operand_values_done(tarn_operand_values *values);
