/* Estimates the finished plan, and has each join hold its smaller side in memory. */
#include "optimize/estimate.h"
#include "optimize/rewrite.h"
#include "optimize/rules.h"

/* What indexing adds to each row, and what a string's text is taken to add. */
#define INDEX_BYTES 24
#define TEXT_BYTES 16

static double bytes_to_hold(const tarn_plan *plan) {
    size_t row_bytes = INDEX_BYTES;
    for (size_t i = 0; i < plan->columns.count; i++) {
        const tarn_type *type = plan->columns.items[i].type;
        row_bytes += tarn_type_width(type) + (tarn_type_storage(type) >= TARN_VIEWS ? TEXT_BYTES : 0);
    }
    return plan->estimated_rows * (double)row_bytes;
}

static tarn_status choose(tarn_query *q UNUSED, tarn_plan **slot, void *context UNUSED) {
    tarn_plan *join = *slot;
    if (join->kind != TARN_PLAN_JOIN ||
        tarn_plan_hint(join->children[0]) != tarn_plan_hint(join->children[1]))
        return TARN_OK;
    join->join.build_left =
        tarn_join_can_build_left(join) && bytes_to_hold(join->children[0]) < bytes_to_hold(join->children[1]);
    return TARN_OK;
}

tarn_status tarn_choose_build_sides(tarn_query *q, tarn_plan **plan) {
    TRY(tarn_estimate_tree(&(tarn_estimator){q}, *plan));
    return tarn_plan_rewrite(q, plan, choose, NULL);
}
