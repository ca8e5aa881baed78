/* Paths as users write them. */
#pragma once

#include "core/arena.h"

/* Takes off any "file:", and refuses URLs other than S3's. `*out` points into `path`. */
MUST_USE tarn_status tarn_plain_path(const char *path, const char **out, tarn_error *err);

/* The same, made whole from the working folder, without "." parts, doubled slashes or a final one. */
MUST_USE tarn_status tarn_absolute_path(tarn_arena *arena, const char *path, const char **out,
                                        tarn_error *err);

/* In any letter case. */
bool tarn_path_ends_with(const char *path, const char *ending);
