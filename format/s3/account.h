/* Where the store is and who asks, from the standard AWS_* variables and files. No service is asked for keys.
 */
#pragma once

#include "io/store.h"

/* What is not set is NULL; without keys, requests go unsigned, as public buckets allow. */
typedef struct {
    const char *endpoint; /* "http://host:port", without a final slash; NULL for Amazon's own */
    const char *region;
    const char *key_id, *secret, *token;
    const char *certificates; /* a file of authorities, in place of the system's */
} tarn_s3_account;

MUST_USE tarn_status tarn_s3_account_load(tarn_store *local, tarn_arena *arena, tarn_s3_account *out,
                                          tarn_error *err);
