/* Aggregate functions come in families that share their code. table.c names each member by an option, which
 * resolving leaves in the call's variant. */
#pragma once

#include "functions/aggregate/aggregate.h"
#include "functions/scalar.h"

typedef struct {
    /* Checks and casts the arguments and sets the type. It may add to the variant, above the option. */
    tarn_status (*resolve)(tarn_query *q, tarn_expr *call);
    /* `how` comes with one argument, which is required. */
    void (*describe)(const tarn_expr *call, tarn_aggregation *how);
} tarn_aggregate_family;

typedef struct {
    const tarn_aggregate_family *family;
    int option;
} tarn_aggregate_member;

#define TARN_OPTION_BITS 8
#define TARN_MAX_WITHIN_GROUP_KEYS 16

static inline int tarn_aggregate_option(const tarn_expr *call) {
    return (int)(call->call.variant & ((1 << TARN_OPTION_BITS) - 1));
}

/* What resolving, or WITHIN GROUP, added to the variant. */
static inline uint64_t tarn_aggregate_detail(const tarn_expr *call) {
    return (uint64_t)call->call.variant >> TARN_OPTION_BITS;
}

static inline void tarn_aggregate_set_detail(tarn_expr *call, uint64_t detail) {
    call->call.variant = (int64_t)(detail << TARN_OPTION_BITS) | tarn_aggregate_option(call);
}

/* WITHIN GROUP puts its keys before the other arguments, and this in the detail. */
typedef struct {
    uint16_t count, descending, nulls_last;
} tarn_group_order;

static inline tarn_group_order tarn_aggregate_order(const tarn_expr *call) {
    uint64_t detail = tarn_aggregate_detail(call);
    return (tarn_group_order){(uint16_t)(detail >> 32), (uint16_t)detail, (uint16_t)(detail >> 16)};
}

static inline size_t tarn_aggregate_arg_count(const tarn_expr *call) {
    return call->arg_count - call->call.has_filter;
}

/* Makes an argument a number or an interval of years and months or of days and time. */
MUST_USE tarn_status tarn_arg_expect_summable(tarn_query *q, tarn_expr *call, size_t index);

/* Stores the low bits of `value`, in the width of the result's type. */
static inline void tarn_finish_integer(const tarn_finish *f, size_t group, tarn_i128 value) {
    switch (tarn_type_storage(f->result->type)) {
    case TARN_I8: ((int8_t *)f->result->data)[group] = (int8_t)value; break;
    case TARN_I16: ((int16_t *)f->result->data)[group] = (int16_t)value; break;
    case TARN_I32: ((int32_t *)f->result->data)[group] = (int32_t)value; break;
    case TARN_I64: ((int64_t *)f->result->data)[group] = (int64_t)value; break;
    default: ((tarn_i128 *)f->result->data)[group] = value; break;
    }
}

static inline const void *tarn_finish_state(const tarn_finish *f, size_t group) {
    return (const uint8_t *)f->states + group * f->state_size;
}

extern const tarn_aggregate_family tarn_count_family, tarn_sum_family, tarn_extreme_family, tarn_pick_family,
    tarn_moment_family, tarn_pair_family, tarn_sketch_family, tarn_collect_family, tarn_listagg_family,
    tarn_percentile_family, tarn_mode_family;

enum { TARN_COUNT, TARN_REGR_COUNT };
enum { TARN_SUM, TARN_TRY_SUM, TARN_AVG, TARN_TRY_AVG, TARN_COUNT_IF, TARN_REGR_AVGX, TARN_REGR_AVGY };
enum { TARN_MIN, TARN_MAX, TARN_BOOL_AND, TARN_BOOL_OR, TARN_BIT_AND, TARN_BIT_OR, TARN_BIT_XOR };
enum { TARN_MIN_BY, TARN_MAX_BY, TARN_FIRST, TARN_LAST };
enum { TARN_VAR_SAMP, TARN_VAR_POP, TARN_STDDEV_SAMP, TARN_STDDEV_POP, TARN_SKEWNESS, TARN_KURTOSIS };
enum {
    TARN_COVAR_SAMP,
    TARN_COVAR_POP,
    TARN_CORR,
    TARN_REGR_SLOPE,
    TARN_REGR_INTERCEPT,
    TARN_REGR_R2,
    TARN_REGR_SXX,
    TARN_REGR_SYY,
    TARN_REGR_SXY
};
enum { TARN_COLLECT_LIST, TARN_COLLECT_SET };
enum { TARN_PERCENTILE, TARN_MEDIAN, TARN_PERCENTILE_CONT, TARN_PERCENTILE_DISC, TARN_PERCENTILE_APPROX };

/* Describes the least or greatest value of the last argument, with the others from the same row. */
void tarn_describe_pick(tarn_aggregation *how, const tarn_type *key_type, bool greatest);
