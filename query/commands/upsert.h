/* import --mode merge. */
#pragma once

#include "commands/load.h"

/* Updates the rows whose key is in `rows`, in the columns that `rows` has, inserts the others, and commits.
 * Null keys match each other. A key that `rows` holds twice is an error. */
MUST_USE tarn_status tarn_upsert(tarn_target *target, const tarn_load *load, const tarn_ast_names *key,
                                 tarn_plan *rows);
