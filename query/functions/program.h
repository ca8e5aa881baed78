/* Evaluates expressions over batches. A program belongs to one thread, and may be built on any. */
#pragma once

#include "plan/plan.h"

typedef struct tarn_program tarn_program;

/* `input` describes the batches to come. Common subexpressions are computed once. The expressions are
 * borrowed. */
MUST_USE tarn_status tarn_program_new(const tarn_query *q, const tarn_column_list *input,
                                      tarn_expr *const *exprs, size_t count, tarn_program **out,
                                      tarn_error *err);
void tarn_program_free(tarn_program *program); /* accepts NULL */

/* Fills `out` with a vector of any shape for each expression. They borrow from `in`, and last until the
 * program runs again. Columns that no expression reads may be zeroed vectors. */
MUST_USE tarn_status tarn_program_run(tarn_program *program, const tarn_batch *in, tarn_vector *out,
                                      tarn_error *err);

/* Writes the rows, ascending, for which all the expressions are true; each sees only the rows that passed
 * those before it. `picks` has room for `in->rows` and 16 more. */
MUST_USE tarn_status tarn_program_filter(tarn_program *program, const tarn_batch *in, uint32_t *picks,
                                         size_t *count, tarn_error *err);

/* Replaces an expression that reads no columns by its value. */
MUST_USE tarn_status tarn_expr_evaluate(tarn_query *q, tarn_expr **expr);
