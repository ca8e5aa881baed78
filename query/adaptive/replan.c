#include "adaptive/replan.h"

#include "optimize/optimize.h"
#include "optimize/rewrite.h"
#include "plan/profile.h"
#include "plan/relation.h"

/* An estimate is bad when it is this many times too low, and the side is too large not to matter. */
#define BAD_ESTIMATE 16
#define LEAST_ROWS 32768

/* A finished side is read again only if the probe side has this many times its rows. */
#define CHEAP_TO_REPEAT 16

/* Streams can be read only once, and aggregates and sorts have done their work before they give a row. */
static bool is_cheap_to_restart(const tarn_plan *plan) {
    for (size_t i = 0; i < plan->child_count; i++)
        if (!is_cheap_to_restart(plan->children[i])) return false;
    switch (plan->kind) {
    case TARN_PLAN_SCAN: return plan->scan.relation->filters;
    case TARN_PLAN_AGGREGATE:
    case TARN_PLAN_SORT:
    case TARN_PLAN_WINDOW:
    case TARN_PLAN_WITH:
    case TARN_PLAN_RECURSIVE:
    case TARN_PLAN_CUSTOM: return false;
    default: return true;
    }
}

static double largest_input(const tarn_plan *plan) {
    double rows = plan->child_count ? 0 : plan->estimated_rows;
    for (size_t i = 0; i < plan->child_count; i++) {
        double below = largest_input(plan->children[i]);
        rows = MAX(rows, below);
    }
    return rows;
}

tarn_build_watch tarn_watch_build(const tarn_executor *x, const tarn_join_spec *spec) {
    const tarn_query *q = x->query;
    tarn_plan *build = spec->build.plan, *probe = spec->probe.plan;
    tarn_build_watch watch = {
        .build = build, .work_total = atomic_load(&q->work_total), .work_done = atomic_load(&q->work_done)};
    bool is_free = !tarn_plan_hint(build) && !tarn_plan_hint(probe) && tarn_join_can_build_left(spec->plan);
    if (!q->settings->adaptive || x->in_buckets || !is_free || build->measured_rows > 0 ||
        build->estimated_rows <= 0)
        return watch;
    if (!is_cheap_to_restart(build)) return watch;
    watch.least_rows = (uint64_t)MIN(MAX(build->estimated_rows * BAD_ESTIMATE, LEAST_ROWS), 1e18);
    watch.most_rows = MAX(watch.least_rows, (uint64_t)MIN(probe->estimated_rows, 1e18));
    /* With no other join to reorder, only a swap could help. */
    watch.probe_work = tarn_plan_has_kind(probe, TARN_PLAN_JOIN) ? largest_input(probe) : 0;
    return watch;
}

bool tarn_should_replan(const tarn_build_watch *watch, uint64_t rows) {
    if (!watch->most_rows) return false;
    return rows > watch->most_rows ||
           (rows >= watch->least_rows && (double)rows * CHEAP_TO_REPEAT < watch->probe_work);
}

static tarn_status forget_profile(tarn_query *q UNUSED, tarn_plan **plan, void *context UNUSED) {
    (*plan)->profile = NULL;
    return TARN_OK;
}

/* A side that was given up is taken to go on as it began, through the bytes that its scans had yet to
 * read. */
static double extrapolate(const tarn_query *q, const tarn_build_watch *watch, uint64_t rows) {
    if (rows <= watch->most_rows) return (double)rows;
    double total = (double)(atomic_load(&q->work_total) - watch->work_total),
           done = (double)(atomic_load(&q->work_done) - watch->work_done);
    return (double)rows * MAX(done > 0 ? total / done : 0, 4);
}

tarn_status tarn_replan(tarn_query *q, tarn_plan *join, const tarn_build_watch *watch, uint64_t rows) {
    tarn_profile *profile = join->profile;
    tarn_profile_note(join, "planned again: a build side estimated at %.0f rows %s %" PRIu64,
                      watch->build->estimated_rows, rows > watch->most_rows ? "was given up at" : "had",
                      rows);
    watch->build->measured_rows = watch->build->estimated_rows = extrapolate(q, watch, rows);
    TRY(tarn_plan_rewrite(q, &join, forget_profile, NULL));
    TRY(tarn_reoptimize(q, join));
    join->profile = profile;
    return tarn_profile_attach(q, join);
}
