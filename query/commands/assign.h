/* Making values fit a table's columns. */
#pragma once

#include "commands/row_check.h"

/* The type that a new column for such values gets: nullable throughout, with timestamps in microseconds. */
MUST_USE tarn_status tarn_storable_type(tarn_query *q, const tarn_type *type, const tarn_type **out);

/* Casts `*value` by the rules of store assignment. `column` is for messages. */
MUST_USE tarn_status tarn_assign(tarn_query *q, tarn_expr **value, const tarn_type *type, bool by_name,
                                 const char *column);

/* Adds a check that `value` is the same after a trip through `type`. */
MUST_USE tarn_status tarn_check_lossless(tarn_query *q, tarn_expr *value, const tarn_type *type,
                                         const char *message, tarn_row_checks *checks);
