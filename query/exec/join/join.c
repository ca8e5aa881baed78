/* Reads a join's build side, and chooses how to go on from what it measured. */
#include "adaptive/replan.h"
#include "exec/join/strategies.h"
#include "exec/operators.h"
#include "exec/runtime_filter.h"

#define MOST_PARTITIONS 4096

static size_t partition_count(const tarn_query *q, const tarn_plan *plan) {
    if (plan->join.keys.count == plan->join.membership_keys) return 1;
    const tarn_settings *settings = q->settings;
    int64_t asked = settings->adaptive && settings->initial_partitions ? settings->initial_partitions
                                                                       : settings->shuffle_partitions;
    if (asked) return (size_t)MIN(asked, MOST_PARTITIONS);
    return (size_t)1 << tarn_partition_bits(q, plan->children[!plan->join.build_left]->estimated_rows);
}

/* How large a table may be to be shared whole. The joins below it need room for theirs too. */
static uint64_t broadcast_bytes(const tarn_query *q, const tarn_plan *plan) {
    const tarn_settings *settings = q->settings;
    if (settings->force_spill || plan->join.strategy > TARN_JOIN_BROADCAST) return 0;
    uint64_t room = tarn_budget_left(q->env.budget) / 5 * 2;
    int64_t asked = settings->adaptive && settings->adaptive_broadcast_bytes
                        ? settings->adaptive_broadcast_bytes
                        : settings->broadcast_bytes;
    if (plan->join.strategy == TARN_JOIN_BROADCAST || !asked || !plan->join.keys.count) return room;
    return asked < 0 ? 0 : MIN(room, (uint64_t)asked);
}

/* Spooled rows cannot move to disk once they are being read, and the stages after the join need room. */
static tarn_status make_room(const tarn_query *q, tarn_spool *spool) {
    bool is_large = tarn_spool_total_size(spool).held_bytes > tarn_budget_left(q->env.budget) / 8;
    return is_large ? tarn_spool_spill(spool, q->err) : TARN_OK;
}

static tarn_status join_partitions(tarn_executor *x, const tarn_join_spec *spec, tarn_join_input *build,
                                   tarn_stage *consumer) {
    tarn_query *q = x->query;
    const tarn_plan *plan = spec->plan;
    SCOPED(tarn_stage_done) tarn_stage probe_stage = {0};
    tarn_join_input *probe;
    tarn_join_input_limits limits = {.partition_count = tarn_spool_partition_count(build->spool)};
    for (size_t k = 0; plan->join.key_filters && k < spec->build.keys.count; k++)
        if (plan->join.key_filters[k])
            TRY(tarn_runtime_filter_set_spooled_keys(plan->join.key_filters[k], q, build->spool,
                                                     spec->build.keys.places[k]));
    TRY(make_room(q, build->spool));
    TRY(tarn_join_input_read(x, spec, &spec->probe, limits, &probe_stage, &probe));
    TRY(make_room(q, probe->spool));

    uint64_t build_bytes = tarn_spool_total_size(build->spool).bytes,
             probe_bytes = tarn_spool_total_size(probe->spool).bytes;
    if (!q->settings->adaptive || !tarn_join_can_build_left(plan) || probe_bytes >= build_bytes / 2)
        return tarn_run_partitioned_join(q, spec, build->spool, probe->spool, consumer);
    SCOPED(tarn_join_spec_done) tarn_join_spec swapped = {0};
    tarn_profile_note(plan, "swapped sides: the build side had %" PRIu64 " bytes, the probe side %" PRIu64,
                      build_bytes, probe_bytes);
    TRY(tarn_join_spec_init(q, plan, !plan->join.build_left, &swapped));
    return tarn_run_partitioned_join(q, &swapped, probe->spool, build->spool, consumer);
}

tarn_status tarn_run_join(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer) {
    tarn_query *q = x->query;
    for (size_t k = 0; plan->join.key_filters && k < plan->join.keys.count; k++)
        if (plan->join.key_filters[k]) tarn_runtime_filter_clear(plan->join.key_filters[k]);

    SCOPED(tarn_join_spec_done) tarn_join_spec spec = {0};
    SCOPED(tarn_stage_done) tarn_stage build_stage = {0};
    tarn_join_input *build;
    tarn_join_input_limits limits = {.most_bytes = broadcast_bytes(q, plan),
                                     .partition_count = partition_count(q, plan)};
    TRY(tarn_join_spec_init(q, plan, plan->join.build_left, &spec));
    if (plan->join.strategy == TARN_JOIN_MERGE && tarn_join_firm_keys(&spec, &spec.build).count)
        return tarn_run_merge_join(x, &spec, consumer);

    tarn_build_watch watch = tarn_watch_build(x, &spec);
    limits.most_rows = watch.most_rows;
    TRY(tarn_join_input_read(x, &spec, &spec.build, limits, &build_stage, &build));
    if (tarn_should_replan(&watch, atomic_load(&build->rows))) {
        uint64_t rows = atomic_load(&build->rows);
        tarn_stage_done(&build_stage);
        TRY(tarn_replan(q, plan, &watch, rows));
        return tarn_push_plan(x, plan, consumer);
    }

    bool needs_matches = spec.probe.keep == TARN_KEEP_NONE || spec.probe.keep == TARN_KEEP_MATCHED;
    if (needs_matches && !atomic_load(&build->rows)) {
        tarn_profile_note(plan, "skipped the probe side: the build side was empty");
        return TARN_OK;
    }
    if (!atomic_load(&build->is_partitioned)) return tarn_run_broadcast_join(x, &spec, build, consumer);
    if (limits.most_bytes)
        tarn_profile_note(
            plan, "%spartitioned: a table of the build side's %llu rows would take over %" PRIu64 " bytes",
            plan->join.strategy == TARN_JOIN_BROADCAST ? "the hint yields; " : "", atomic_load(&build->rows),
            limits.most_bytes);
    return join_partitions(x, &spec, build, consumer);
}
