#include "core/env.h"

#include <time.h>

int64_t tarn_monotonic_nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t tarn_wall_micros(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

tarn_status tarn_check_cancel(const tarn_env *env, tarn_error *err) {
    const tarn_cancel *cancel = env->cancel;
    if (!cancel) return TARN_OK;
    if (atomic_load_explicit(&cancel->requested, memory_order_relaxed))
        return tarn_fail(err, TARN_CANCELLED, "CANCELLED", "the statement was cancelled");
    if (cancel->deadline && tarn_monotonic_nanos() > cancel->deadline)
        return tarn_fail(err, TARN_CANCELLED, "TIMEOUT", "the statement ran past its timeout");
    return TARN_OK;
}
