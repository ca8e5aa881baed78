/* The budget, threads and store that one public reader or writer owns. */
#pragma once

#include <stdlib.h>

#include "core/pool.h"
#include "io/store.h"
#include "tarn/parquet.h"

#define TARN_MOST_LIBRARY_THREADS 1024

/* Zeroed is safe to pass to `done`. It must not move. */
typedef struct {
    tarn_budget budget;
    tarn_env env;
    tarn_arena arena;
} tarn_own_env;

MUST_USE static inline tarn_status tarn_own_env_init(tarn_own_env *own, const tarn_resources *given,
                                                     tarn_error *err) {
    tarn_resources resources = given ? *given : (tarn_resources){0};
    own->budget.limit = resources.memory ? resources.memory : tarn_machine_memory() / 5 * 4;
    own->arena.budget = &own->budget;
    own->env = (tarn_env){&own->budget, .isa = resources.no_simd ? TARN_ISA_PORTABLE : tarn_isa_detect()};
    size_t threads = resources.threads == TARN_ALL_THREADS ? tarn_machine_threads() : resources.threads;
    if (threads > 1)
        TRY(tarn_pool_new(&own->budget, MIN(threads, TARN_MOST_LIBRARY_THREADS), &own->env.pool, err));
    return tarn_local_store_new(&own->budget, !resources.no_uring, &own->env.store, err);
}

static inline void tarn_own_env_done(tarn_own_env *own) {
    tarn_pool_free(own->env.pool);
    tarn_store_freep(&own->env.store);
    tarn_arena_done(&own->arena);
}
