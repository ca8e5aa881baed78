/* What a piece of work may use: memory, threads, storage, and the signal to stop. */
#pragma once

#include "core/memory.h"

typedef struct tarn_pool tarn_pool;
typedef struct tarn_store tarn_store;

/* Zeroed means "go on". `requested` may be set from any thread or a signal handler. */
typedef struct {
    atomic_bool requested;
    int64_t deadline; /* on the clock of tarn_monotonic_nanos; 0 for none */
} tarn_cancel;

/* Borrowed by whatever it is passed to. */
typedef struct {
    tarn_budget *budget;
    tarn_pool *pool; /* NULL: the calling thread alone */
    tarn_store *store;
    tarn_cancel *cancel; /* may be NULL */
    tarn_isa isa;
} tarn_env;

int64_t tarn_monotonic_nanos(void);
int64_t tarn_wall_micros(void); /* since 1970 */

MUST_USE tarn_status tarn_check_cancel(const tarn_env *env, tarn_error *err);
