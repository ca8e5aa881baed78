/* Checks what a table holds besides the files of one version. */
#pragma once

#include "snapshot.h"

/* `path` is within the table. Both it and `fault` are borrowed for the call. */
typedef tarn_status (*tarn_damage_visitor)(void *context, const char *path, const tarn_error *fault);

/* Reads every commit and checkpoint, and the data files, change files and deletion vectors that the commits
 * name but `snapshot`, whose files are loaded, does not use. One that is gone is no damage: VACUUM removes
 * them. */
MUST_USE tarn_status tarn_log_verify(const tarn_env *env, const tarn_snapshot *snapshot,
                                     tarn_damage_visitor report, void *context, tarn_error *err);
