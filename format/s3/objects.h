/* Reading and writing single objects. */
#pragma once

#include "s3/request.h"

/* Opening asks for an object's end, which also tells its size: all of a small one, and of a large Parquet
 * file the footer. `size` is 0 if unknown. */
MUST_USE tarn_status tarn_s3_begin_open(tarn_s3_client *client, const char *path, uint64_t size,
                                        tarn_s3_request **out, tarn_error *err);

/* Takes over `*request`. */
MUST_USE tarn_status tarn_s3_end_open(tarn_s3_request **request, tarn_file **out, tarn_error *err);

/* The object appears at `finish`, whole. With `must_be_new`, a small one is refused if its name is taken. */
MUST_USE tarn_status tarn_s3_create(tarn_s3_client *client, const char *path, bool must_be_new,
                                    tarn_output **out, tarn_error *err);

MUST_USE tarn_status tarn_s3_put(tarn_s3_client *client, const char *path, const void *bytes, size_t size,
                                 tarn_error *err);

/* As the storage interface's, on a store that honours the condition. */
MUST_USE tarn_status tarn_s3_put_if_absent(tarn_s3_client *client, const char *path, const void *bytes,
                                           size_t size, tarn_error *err);
