/* Where a statement's rows go. */
#pragma once

#include "exec/execute.h"
#include "sql/ast.h"
#include "tarn/tarn.h"

const tarn_type *tarn_result_schema(const tarn_result *result);
const tarn_batch *tarn_result_batch(const tarn_result *result); /* in the `rows` callback */

typedef struct tarn_destination {
    tarn_consumer add; /* its context is the destination */
    tarn_status (*finish)(struct tarn_destination *destination, tarn_error *err);
} tarn_destination;

/* A file, in the format of its ending, that appears at `finish`. It lasts as long as the statement. */
MUST_USE tarn_status tarn_file_destination(tarn_query *q, const char *path, const tarn_type *schema,
                                           tarn_destination **out);

/* A struct with a field for each of the plan's columns. */
MUST_USE tarn_status tarn_plan_schema(tarn_query *q, const tarn_plan *plan, const tarn_type **out);

/* A name that the list has twice, in any letter case; `*out` is NULL if all differ. */
MUST_USE tarn_status tarn_find_repeated_name(tarn_query *q, const tarn_ast_names *names, const char **out);
