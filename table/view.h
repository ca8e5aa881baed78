/* Views: snapshots made by hand, so that an ordinary scan reads just some rows of some files. Call
 * tarn_snapshot_load_files once all files are added. A view cannot be refreshed or written to. */
#pragma once

#include "deletion_vector.h"
#include "snapshot.h"

/* An empty view of the table of `like`. It borrows that snapshot's protocol, and `metadata`. */
MUST_USE tarn_status tarn_view_new(const tarn_env *env, const tarn_snapshot *like,
                                   const tarn_metadata *metadata, tarn_snapshot **out, tarn_error *err);

/* Adds a file of `from`. Unless it is NULL, `hidden` takes the place of the file's deletion vector. */
MUST_USE tarn_status tarn_view_add(tarn_snapshot *view, const tarn_snapshot *from, const tarn_data_file *file,
                                   tarn_deletion_vector *hidden, tarn_error *err);

/* All rows of a file, deleted ones too; from its footer if the log does not say. */
MUST_USE tarn_status tarn_data_file_count_rows(const tarn_env *env, const char *root,
                                               const tarn_data_file *file, uint64_t *out, tarn_error *err);
