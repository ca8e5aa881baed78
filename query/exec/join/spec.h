/* A join's plan, restated for one choice of the side that is held in memory (build) and the side that streams
 * past it (probe). */
#pragma once

#include "exec/join/keys.h"
#include "plan/plan.h"

/* Which of a side's rows come out on their own, once all their pairs are known. */
typedef enum { TARN_KEEP_NONE, TARN_KEEP_UNMATCHED, TARN_KEEP_MATCHED, TARN_KEEP_ALL } tarn_keep_rule;

typedef struct {
    tarn_plan *plan;
    tarn_key_columns keys;
    tarn_keep_rule keep;
} tarn_join_side;

typedef struct {
    const tarn_query *query;
    const tarn_plan *plan;
    tarn_join_side build, probe;
    bool gives_pairs;
    tarn_column_list pair_columns; /* the probe side's, then the build side's */
    const int32_t *outputs;        /* for each output column, its place in a pair; -1 for the mark */
    const bool *tested;            /* for each column of a pair, whether a condition reads it */
    tarn_expr_list conditions;     /* what a pair with equal keys must satisfy to match */
    tarn_expr_list unknown_when;   /* for IN: what makes a pair turn a false mark into null */
    tarn_arena arena;              /* holds all the lists */
} tarn_join_spec;

/* The caller calls tarn_join_spec_done, also after failure. */
MUST_USE tarn_status tarn_join_spec_init(tarn_query *q, const tarn_plan *plan, bool build_left,
                                         tarn_join_spec *out);

static inline void tarn_join_spec_done(tarn_join_spec *spec) {
    tarn_arena_done(&spec->arena);
}

/* The keys that pairs share even when IN's comparison is null: all but its own. */
static inline tarn_key_columns tarn_join_firm_keys(const tarn_join_spec *spec, const tarn_join_side *side) {
    tarn_key_columns keys = side->keys;
    keys.count -= spec->plan->join.membership_keys;
    return keys;
}

/* Whether one of the keys of IN's comparison is null in a row of `side`. */
bool tarn_join_member_is_null(const tarn_join_spec *spec, const tarn_join_side *side, const tarn_batch *rows,
                              size_t row);
