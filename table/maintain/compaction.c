#include "maintain/compaction.h"

#include <stdlib.h>

#include "file_name.h"

#define MOST_PARTITIONS_PER_BATCH 1024
#define UUID_LENGTH 36

typedef struct {
    uint32_t partition;
    int32_t bucket;
    uint32_t place;
} candidate;

typedef struct {
    const tarn_snapshot *snapshot;
    tarn_compaction_options options;
    tarn_arena *arena;
    tarn_compaction_plan *plan;
    uint64_t batch_bytes;
    size_t batch_partitions;
} planner;

static int compare_candidates(const void *a, const void *b) {
    const candidate *x = a, *y = b;
    if (x->partition != y->partition) return x->partition < y->partition ? -1 : 1;
    if (x->bucket != y->bucket) return x->bucket < y->bucket ? -1 : 1;
    return x->place < y->place ? -1 : 1;
}

/* A writer ends a file at the row group nearest to the target, which is never below two thirds of it. */
static bool is_small(const planner *p, const tarn_data_file *file) {
    return file->size < p->options.target_bytes / 3 * 2;
}

/* Whether the file is worth rewriting even alone. */
static bool is_flawed(const planner *p, const tarn_data_file *file) {
    const tarn_bucketing *layout = &p->snapshot->metadata->bucketing;
    tarn_file_name name;
    tarn_file_name_parse(file->path, &name);
    uint64_t order = p->options.z_order ? p->options.z_order : layout->sort_fingerprint;
    return tarn_data_file_deletions(file) || (layout->count && file->bucket < 0) ||
           (order && name.order != order);
}

/* Files follow one Z-order curve only if one transaction wrote them all. */
static bool is_z_ordered(const planner *p, const candidate *group, size_t count) {
    tarn_file_name first, name;
    tarn_file_name_parse(p->snapshot->files[group->place]->path, &first);
    for (size_t i = 0; i < count; i++) {
        const tarn_data_file *file = p->snapshot->files[group[i].place];
        if (is_flawed(p, file)) return false;
        if (!tarn_file_name_parse(file->path, &name) || memcmp(name.writer, first.writer, UUID_LENGTH) != 0)
            return false;
    }
    return true;
}

static tarn_status take_file(planner *p, uint32_t place, bool *starts_partition, tarn_error *err) {
    tarn_compaction_plan *plan = p->plan;
    bool is_full = p->batch_bytes >= p->options.batch_bytes ||
                   (*starts_partition && p->batch_partitions >= MOST_PARTITIONS_PER_BATCH);
    if (!plan->batches.count || (is_full && (*starts_partition || !p->options.z_order))) {
        plan->leaves_remainders |= !*starts_partition;
        PUSH(plan->batches, p->arena, err, (tarn_indexes){0});
        p->batch_bytes = p->batch_partitions = 0;
    }
    PUSH(plan->batches.items[plan->batches.count - 1], p->arena, err, place);
    p->batch_bytes += p->snapshot->files[place]->size;
    p->batch_partitions += *starts_partition;
    *starts_partition = false;
    return TARN_OK;
}

/* `gains_rows` says that files of no bucket are being rewritten, and may add rows to this one. */
static tarn_status plan_bucket(planner *p, const candidate *group, size_t count, bool gains_rows,
                               bool *starts_partition, tarn_error *err) {
    const tarn_compaction_options *options = &p->options;
    size_t small = 0, flawed = gains_rows;
    for (size_t i = 0; i < count; i++) {
        small += is_small(p, p->snapshot->files[group[i].place]);
        flawed += is_flawed(p, p->snapshot->files[group[i].place]);
    }
    if (options->z_order        ? !gains_rows && is_z_ordered(p, group, count)
        : options->fewest_files ? small < options->fewest_files
                                : small < 2 && !flawed)
        return TARN_OK;
    for (size_t i = 0; i < count; i++) {
        const tarn_data_file *file = p->snapshot->files[group[i].place];
        if (options->z_order || is_small(p, file) || (!options->fewest_files && is_flawed(p, file)))
            TRY(take_file(p, group[i].place, starts_partition, err));
    }
    return TARN_OK;
}

tarn_status tarn_compaction_choose(const tarn_snapshot *snapshot, const uint32_t *files, size_t count,
                                   tarn_compaction_options options, tarn_arena *arena,
                                   tarn_compaction_plan *out, tarn_error *err) {
    planner p = {snapshot, options, arena, out};
    candidate *sorted;
    *out = (tarn_compaction_plan){0};
    NEW_RAW(sorted, count, arena, err);
    for (size_t i = 0; i < count; i++)
        sorted[i] =
            (candidate){snapshot->files[files[i]]->partition, snapshot->files[files[i]]->bucket, files[i]};
    qsort(sorted, count, sizeof *sorted, compare_candidates);
    bool starts_partition = true, gains_rows = false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const candidate *group = &sorted[first];
        if (!first || group[-1].partition != group->partition) {
            starts_partition = true;
            gains_rows = snapshot->metadata->bucketing.count && group->bucket < 0;
        }
        while (end < count && sorted[end].partition == group->partition &&
               sorted[end].bucket == group->bucket)
            end++;
        TRY(plan_bucket(&p, group, end - first, gains_rows, &starts_partition, err));
    }
    return TARN_OK;
}
