/* S3 and compatible object stores, behind the storage interface. */
#pragma once

#include "io/store.h"

/* A store for s3:// and s3a:// paths that passes all others to `local`, which it owns, even after a failure.
 * It loads no library and starts no thread until the first such path. `cancel`, which may be NULL, ends
 * reads. */
MUST_USE tarn_status tarn_s3_store_new(tarn_budget *budget, tarn_store *local, tarn_cancel *cancel,
                                       tarn_store **out, tarn_error *err);

/* The length of the path's "s3://" or "s3a://"; 0 if it has neither. */
size_t tarn_s3_scheme_length(const char *path);
