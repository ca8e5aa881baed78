/* A fixed set of threads that runs loops in parallel. Threads start on first need. */
#pragma once

#include "core/env.h"

/* `threads` counts the caller's own. */
MUST_USE tarn_status tarn_pool_new(tarn_budget *budget, size_t threads, tarn_pool **out, tarn_error *err);
void tarn_pool_free(tarn_pool *pool);            /* accepts NULL */
size_t tarn_pool_threads(const tarn_pool *pool); /* 1 for NULL */

typedef tarn_status (*tarn_job)(void *context, size_t index, tarn_error *err);

/* Calls `job` for each index below `count`, started in rising order, on the caller's thread and on idle
 * ones; returns when all have ended. A job may call this again. After a failure no more are started, and the
 * first failure is returned. A job must not wait for one of a higher index. */
MUST_USE tarn_status tarn_pool_run(tarn_pool *pool, size_t count, tarn_job job, void *context,
                                   tarn_error *err);

/* What this process may use, its cgroup's limits included. */
size_t tarn_machine_threads(void);
size_t tarn_machine_memory(void);
