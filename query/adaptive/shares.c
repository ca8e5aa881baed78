#include "adaptive/shares.h"

#include "core/pool.h"
#include "exec/join/table.h"
#include "exec/operator.h"

/* Tarn's own defaults. Spark's were chosen for a network; these keep a table in a core's cache. */
#define ADVISORY_BYTES ((uint64_t)1 << 20)
#define MIN_SHARE_BYTES ((uint64_t)64 << 10)
#define SKEW_FACTOR 1.5
#define SKEW_BYTES ((uint64_t)128 << 10)

typedef struct {
    tarn_query *query;
    const tarn_join_spec *spec;
    tarn_arena *arena;
    tarn_share_list *shares;
    TARN_LIST(uint64_t) rows; /* of each share, both sides together */
} dealer;

static uint64_t setting_or(int64_t setting, uint64_t otherwise) {
    return setting > 0 ? (uint64_t)setting : otherwise;
}

static tarn_status add_share(dealer *d, tarn_share share, uint64_t rows) {
    PUSH(*d->shares, d->arena, d->query->err, share);
    PUSH(d->rows, d->arena, d->query->err, rows);
    return TARN_OK;
}

/* Cuts the larger side of a partition into pieces, each of which meets the whole of the other. */
static tarn_status split(dealer *d, tarn_share whole, tarn_spool_size build, tarn_spool_size probe,
                         uint64_t target_bytes) {
    bool splits_build = build.bytes > probe.bytes;
    tarn_spool_size cut = splits_build ? build : probe, shared = splits_build ? probe : build;
    tarn_chunk_run *run = splits_build ? &whole.build : &whole.probe;
    uint64_t piece_bytes = MAX(target_bytes - MIN(shared.bytes, target_bytes), shared.bytes) + 1;
    size_t count = MIN(cut.bytes / piece_bytes + 1, cut.chunks);
    tarn_profile_note(d->spec->plan, "split a skewed partition of %" PRIu64 " rows into %zu",
                      build.rows + probe.rows, count);
    tarn_profile_count(d->spec->plan, "skewed partitions", 1);
    for (size_t i = 0; i < count; i++) {
        run->chunk = cut.chunks * i / count;
        run->count = cut.chunks * (i + 1) / count - run->chunk;
        TRY(add_share(d, whole, shared.rows + cut.rows * run->count / cut.chunks));
    }
    return TARN_OK;
}

/* What a share of coalesced partitions may come to, by Spark's rule. */
static uint64_t coalescing_target(const tarn_query *q, uint64_t total_bytes) {
    const tarn_settings *settings = q->settings;
    if (!settings->adaptive || !settings->coalesce) return 0;
    uint64_t least_shares = setting_or(settings->min_partitions,
                                       settings->parallelism_first ? 4 * tarn_pool_threads(q->env.pool) : 1);
    uint64_t target =
        MIN(setting_or(settings->advisory_bytes, ADVISORY_BYTES), total_bytes / least_shares + 1);
    return MAX(target, setting_or(settings->min_partition_bytes, MIN_SHARE_BYTES));
}

tarn_status tarn_deal_shares(tarn_query *q, const tarn_join_spec *spec, const tarn_spool *build,
                             const tarn_spool *probe, uint64_t most_table_bytes, tarn_arena *arena,
                             tarn_share_list *out) {
    const tarn_settings *settings = q->settings;
    dealer d = {q, spec, arena, out};
    size_t count = tarn_spool_partition_count(build);
    uint64_t *sizes, total = tarn_spool_total_size(build).bytes + tarn_spool_total_size(probe).bytes;
    NEW(sizes, count, arena, q->err);
    for (size_t i = 0; i < count; i++)
        sizes[i] = tarn_spool_partition_size(build, i).bytes + tarn_spool_partition_size(probe, i).bytes;
    uint64_t median = tarn_sort_for_median(sizes, count),
             target = MIN(coalescing_target(q, total), most_table_bytes / 4);
    /* A join without keys has one partition, which is skewed against any fair share. */
    uint64_t usual = count > 1 ? MAX(median, target) : total / (2 * tarn_pool_threads(q->env.pool));
    double factor = settings->skew_factor > 0 ? settings->skew_factor : SKEW_FACTOR;
    uint64_t skewed_from =
        MAX((uint64_t)(factor * (double)usual), setting_or(settings->skew_bytes, SKEW_BYTES));

    uint64_t open_bytes = UINT64_MAX / 2; /* of the last share, while it may take in more */
    for (size_t i = 0; i < count; i++) {
        tarn_spool_size b = tarn_spool_partition_size(build, i), p = tarn_spool_partition_size(probe, i);
        tarn_share whole = {{i, 0, b.chunks}, {i, 0, p.chunks}};
        uint64_t bytes = b.bytes + p.bytes;
        /* A side can be cut only if the other's rows need not know whether they matched anywhere. */
        bool can_split = !(b.bytes > p.bytes ? spec->probe.keep : spec->build.keep);
        if (settings->adaptive && settings->split_skew && can_split && bytes > skewed_from) {
            TRY(split(&d, whole, b, p, usual));
            open_bytes = UINT64_MAX / 2;
        } else if (open_bytes + bytes < target) {
            out->items[out->count - 1].build.count += b.chunks;
            out->items[out->count - 1].probe.count += p.chunks;
            d.rows.items[out->count - 1] += b.rows + p.rows;
            open_bytes += bytes;
            tarn_profile_count(spec->plan, "coalesced partitions", 1);
        } else {
            TRY(add_share(&d, whole, b.rows + p.rows));
            open_bytes = bytes;
        }
    }
    tarn_profile_tasks(spec->plan, d.rows.items, d.rows.count);
    return TARN_OK;
}
