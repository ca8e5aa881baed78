/* Where the store is and who asks, from the standard AWS_* variables and files. */
#pragma once

#include "io/store.h"

#define TARN_S3_ROLE_VARIABLE "TARN_S3_USE_ROLE"

typedef struct {
    const char *id, *secret, *token;
} tarn_s3_keys;

/* A metadata service that hands out keys. */
typedef struct {
    const char *url; /* NULL unless the user has turned this on and has given no keys */
    bool is_container;
    const char *token, *token_file; /* that a container's service wants to see */
} tarn_s3_role_source;

/* What is not set is NULL; without keys or a role, requests go unsigned, as public buckets allow. */
typedef struct {
    const char *endpoint; /* "http://host:port", without a final slash; NULL for Amazon's own */
    const char *region;
    tarn_s3_keys keys;
    const char *certificates; /* a file of authorities, in place of the system's */
    tarn_s3_role_source role;
} tarn_s3_account;

/* Contacts no service. */
MUST_USE tarn_status tarn_s3_account_load(tarn_store *local, tarn_arena *arena, tarn_s3_account *out,
                                          tarn_error *err);

/* Checks that the keys can go into a header, and replaces them by copies in `arena`. */
MUST_USE tarn_status tarn_s3_keys_keep(tarn_arena *arena, tarn_s3_keys *keys, tarn_error *err);
