/* `tarn inspect` and `tarn verify`, for one Parquet file. Both give their report as the statement's
 * result. */
#pragma once

#include "plan/query.h"

/* A row for each column of each row group, from the footer alone; for each column if there are no rows. */
MUST_USE tarn_status tarn_inspect_file(tarn_query *q, const char *path);

/* Decodes everything and checks every checksum. Gives one row, or fails naming the damage. */
MUST_USE tarn_status tarn_verify_file(tarn_query *q, const char *path);
