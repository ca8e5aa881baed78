/* Compiler attributes and the small helpers that every file uses. */
#pragma once

#include <assert.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "tarn/error.h"

/* Eight-byte alignment lets these sit in packed rows and in other libraries' buffers. */
typedef __int128 tarn_i128 __attribute__((aligned(8)));
typedef unsigned __int128 tarn_u128 __attribute__((aligned(8)));

#define MUST_USE TARN_MUST_USE
#define UNUSED __attribute__((unused))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These evaluate an argument twice. */
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* Releases a variable when it leaves its scope. Always initialize it. */
#define SCOPED(release) __attribute__((cleanup(release)))
#define TAKE(p) \
    ({ \
        __auto_type taken_ = (p); \
        (p) = NULL; \
        taken_; \
    })

/* A hot kernel is built once for each of these; `tarn_env.isa` picks one. */
typedef enum { TARN_ISA_PORTABLE, TARN_ISA_AVX2, TARN_ISA_COUNT } tarn_isa;

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,lzcnt,pclmul")))
#else
#define AVX2
#endif

/* The best that this processor runs. */
tarn_isa tarn_isa_detect(void);

static inline uint32_t tarn_load_u32(const void *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t tarn_load_u64(const void *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline size_t tarn_round_up(size_t size, size_t multiple) {
    return (size + multiple - 1) / multiple * multiple;
}

static inline size_t tarn_next_power_of_two(size_t n) {
    return n <= 1 ? 1 : (size_t)1 << (64 - __builtin_clzll(n - 1));
}
