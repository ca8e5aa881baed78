/* Conditions that every row on its way into a table must meet. */
#pragma once

#include "plan/plan.h"

typedef struct {
    tarn_expr *condition; /* a row fails unless it is true */
    const char *error_class, *message;
    tarn_expr *subject; /* the message shows the columns that this reads; NULL for those of `condition` */
} tarn_row_check;

typedef TARN_LIST(tarn_row_check) tarn_row_checks;

/* Replaces `*plan` by one with the same rows and columns, which fails at the first row that fails a check. A
 * NULL condition or message means that memory was refused. */
MUST_USE tarn_status tarn_check_rows(tarn_query *q, const tarn_row_checks *checks, tarn_plan **plan);

/* A PROJECT that passes on the first `count` columns of `child` as they are; more may be added. */
MUST_USE tarn_status tarn_project_first(tarn_query *q, tarn_plan *child, size_t count, tarn_plan **out);
