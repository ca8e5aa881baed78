/* The keys of the machine's or container's role, from its metadata service. */
#pragma once

#include "s3/account.h"
#include "s3/libraries.h"

typedef struct tarn_s3_role tarn_s3_role;

/* Borrows its arguments, and asks no service yet. `local` reads the container's token file. */
MUST_USE tarn_status tarn_s3_role_new(tarn_budget *budget, const tarn_s3_libraries *call, tarn_store *local,
                                      const tarn_s3_role_source *source, tarn_s3_role **out, tarn_error *err);
void tarn_s3_role_free(tarn_s3_role *role); /* accepts NULL */

/* Copies the keys into `arena`, after renewing them if they expire soon. Any thread may call it. */
MUST_USE tarn_status tarn_s3_role_keys(tarn_s3_role *role, tarn_arena *arena, tarn_s3_keys *out,
                                       tarn_error *err);
