/* Fail once, with the cause; callers add the place on the way out. */
#pragma once

#include "core/base.h"

__attribute__((cold))
PRINTF_LIKE(3) void tarn_error_set(tarn_error *err, const char *error_class, const char *format, ...);

/* Fills in `err` and yields `status`. A macro, so that the compiler sees that the result is not TARN_OK. */
#define tarn_fail(err, status, error_class, ...) (tarn_error_set(err, error_class, __VA_ARGS__), (status))

/* Appends "; in <place>" to the message and returns `status`. */
__attribute__((cold)) PRINTF_LIKE(3) tarn_status
    tarn_error_in(tarn_error *err, tarn_status status, const char *format, ...);

/* Appends text to the message as it is. */
__attribute__((cold)) PRINTF_LIKE(2) void tarn_error_append(tarn_error *err, const char *format, ...);

/* "cannot <action> <path>: <reason>", with the status that fits the errno value `code`. */
__attribute__((cold)) tarn_status tarn_fail_errno(tarn_error *err, int code, const char *action,
                                                  const char *path);

#define tarn_fail_memory(err) \
    tarn_fail(err, TARN_NO_MEMORY, "OUT_OF_MEMORY", "the work needs more memory than the limit allows")

#define TRY(call) \
    do { \
        tarn_status try_status_ = (call); \
        if (UNLIKELY(try_status_)) return try_status_; \
    } while (0)
#define TRY_IN(call, err, ...) \
    do { \
        tarn_status try_status_ = (call); \
        if (UNLIKELY(try_status_)) { \
            tarn_error_in(err, try_status_, __VA_ARGS__); \
            return try_status_; \
        } \
    } while (0)

/* For calls that return NULL when memory is refused: TRY_ALLOC(name = tarn_arena_text(...), err). */
#define TRY_ALLOC(call, err) \
    do { \
        if (UNLIKELY(!(call))) return tarn_fail_memory(err); \
    } while (0)
