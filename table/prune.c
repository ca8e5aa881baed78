/* Rules out files by partition values, by bucket and by statistics, cheapest first. */
#include "core/pool.h"
#include "core/spark_hash.h"
#include "stats.h"

#define MAX_BUCKET_KEYS 65536
#define FILES_PER_JOB 4096

static bool is_test(const tarn_predicate *predicate) {
    return predicate->kind != TARN_PREDICATE_AND && predicate->kind != TARN_PREDICATE_OR;
}

static bool has_column_type(const tarn_metadata *metadata, const tarn_predicate *test) {
    const tarn_type *type = metadata->schema->fields[test->column].type;
    for (uint32_t level = 0; level < test->depth; level++) type = type->fields[test->fields[level]].type;
    return test->kind >= TARN_PREDICATE_IS_NULL || tarn_type_equal(type, test->type);
}

static bool lists_values_of(const tarn_metadata *metadata, const tarn_predicate *test, uint32_t column) {
    return (test->kind == TARN_PREDICATE_IN ||
            (test->kind == TARN_PREDICATE_COMPARE && test->comparison == TARN_EQ)) &&
           test->column == column && has_column_type(metadata, test);
}

static size_t value_count(const tarn_predicate *test) {
    return test->kind == TARN_PREDICATE_IN ? test->count : 1;
}

/* If `tests`, which all hold, list the values of every bucket column: the buckets of all their
 * combinations. */
static tarn_status buckets_of_keys(tarn_arena *arena, const tarn_metadata *metadata,
                                   const tarn_predicate *tests, size_t test_count, bool **out,
                                   tarn_error *err) {
    const tarn_bucketing *bucketing = &metadata->bucketing;
    int32_t seed = TARN_SPARK_HASH_SEED, *hashes = &seed;
    size_t count = 1;
    for (size_t i = 0; i < bucketing->columns.count; i++) {
        const tarn_predicate *test = tests;
        while (test < tests + test_count && !lists_values_of(metadata, test, bucketing->columns.items[i]))
            test++;
        if (test == tests + test_count || count * value_count(test) > MAX_BUCKET_KEYS) return TARN_OK;
        size_t combined = count * value_count(test);
        int32_t *next;
        tarn_vector keys;
        NEW_RAW(next, combined, arena, err);
        TRY(tarn_vector_alloc(arena, test->type, combined, &keys, err));
        for (size_t key = 0; key < combined; key++) {
            next[key] = hashes[key % count];
            tarn_vector_set(&keys, key, &test->values[key / count]);
        }
        tarn_spark_murmur3(&keys, combined, next);
        hashes = next;
        count = combined;
    }
    NEW(*out, bucketing->count, arena, err);
    for (size_t key = 0; key < count; key++)
        (*out)[tarn_spark_bucket(hashes[key], (int32_t)bucketing->count)] = true;
    return TARN_OK;
}

/* For each bucket, whether it may hold a match; NULL if all may. */
static tarn_status find_buckets(tarn_arena *arena, const tarn_metadata *metadata,
                                const tarn_predicate *predicate, bool **out, tarn_error *err) {
    *out = NULL;
    if (is_test(predicate)) return buckets_of_keys(arena, metadata, predicate, 1, out, err);
    bool is_and = predicate->kind == TARN_PREDICATE_AND;
    if (is_and) TRY(buckets_of_keys(arena, metadata, predicate->children, predicate->count, out, err));
    for (size_t i = 0; i < predicate->count && !(is_and && *out); i++) {
        bool *child;
        TRY(find_buckets(arena, metadata, &predicate->children[i], &child, err));
        for (uint32_t bucket = 0; child && *out && bucket < metadata->bucketing.count; bucket++)
            child[bucket] |= (*out)[bucket];
        *out = child;
        if (!child && !is_and) break;
    }
    return TARN_OK;
}

static bool needs_stats(const tarn_metadata *metadata, const tarn_predicate *predicate) {
    if (is_test(predicate)) return tarn_metadata_partition_place(metadata, predicate->column) < 0;
    for (size_t i = 0; i < predicate->count; i++)
        if (needs_stats(metadata, &predicate->children[i])) return true;
    return false;
}

/* Without a `file`, only the partition is known. */
typedef struct {
    const tarn_snapshot *snapshot;
    uint32_t partition;
    const tarn_data_file *file;
    tarn_stats_reader *stats;
    tarn_status status;
    tarn_error *err;
} candidate;

static bool may_match(void *context, const tarn_predicate *test) {
    candidate *c = context;
    const tarn_metadata *metadata = c->snapshot->metadata;
    if (c->status || !has_column_type(metadata, test)) return true;
    int place = tarn_metadata_partition_place(metadata, test->column);
    if (place >= 0) {
        tarn_value value = tarn_vector_get(&c->snapshot->partitions.columns[place], c->partition);
        return tarn_value_matches(&value, test);
    }
    if (!c->file) return true;
    tarn_bounds bounds;
    c->status =
        tarn_stats_bounds(c->stats, c->file, test->column, test->fields, test->depth, &bounds, c->err);
    return c->status || tarn_bounds_may_match(&bounds, test);
}

typedef struct {
    const tarn_snapshot *snapshot;
    const tarn_env *env;
    const tarn_predicate *predicate;
    uint32_t *files; /* those ruled out become UINT32_MAX */
    size_t count;
} stats_pass;

static tarn_status prune_by_stats(void *context, size_t job, tarn_error *err) {
    const stats_pass *pass = context;
    SCOPED(tarn_stats_reader_freep) tarn_stats_reader *stats = NULL;
    TRY(tarn_check_cancel(pass->env, err));
    TRY(tarn_stats_reader_new(pass->snapshot, pass->env->budget, &stats, err));
    for (size_t i = job * FILES_PER_JOB; i < MIN(pass->count, (job + 1) * FILES_PER_JOB); i++) {
        const tarn_data_file *file = pass->snapshot->files[pass->files[i]];
        candidate c = {pass->snapshot, file->partition, file, stats, TARN_OK, err};
        if (!tarn_predicate_may_match(pass->predicate, may_match, &c)) pass->files[i] = UINT32_MAX;
        TRY(c.status);
    }
    return TARN_OK;
}

tarn_status tarn_snapshot_prune(const tarn_snapshot *snapshot, const tarn_env *env,
                                const tarn_predicate *predicate, uint32_t *files, size_t *count,
                                tarn_error *err) {
    if (!predicate || !*count) return TARN_OK;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    bool *partitions, *buckets = NULL;
    NEW(partitions, snapshot->partitions.rows, &arena, err);
    for (uint32_t i = 0; i < snapshot->partitions.rows; i++)
        partitions[i] = tarn_predicate_may_match(predicate, may_match, &(candidate){snapshot, i});
    if (snapshot->metadata->bucketing.count)
        TRY(find_buckets(&arena, snapshot->metadata, predicate, &buckets, err));

    stats_pass pass = {snapshot, env, predicate, files, 0};
    for (size_t i = 0; i < *count; i++) {
        const tarn_data_file *file = snapshot->files[files[i]];
        if (partitions[file->partition] && (!buckets || file->bucket < 0 || buckets[file->bucket]))
            files[pass.count++] = files[i];
    }
    if (needs_stats(snapshot->metadata, predicate))
        TRY(tarn_pool_run(env->pool, (pass.count + FILES_PER_JOB - 1) / FILES_PER_JOB, prune_by_stats, &pass,
                          err));
    *count = 0;
    for (size_t i = 0; i < pass.count; i++)
        if (files[i] != UINT32_MAX) files[(*count)++] = files[i];
    return TARN_OK;
}
