#include "exec/aggregate/folds.h"

#include <pthread.h>

#include "core/pool.h"
#include "exec/operator.h"

#define MIN_FOLD_BYTES ((size_t)8 << 20)
/* Growing tables hold spare room, and a round needs both the rows and the tables. */
#define WORTHWHILE_SHRINK 3
#define SAMPLE 0

typedef struct {
    pthread_mutex_t lock;
    tarn_groups *groups;
    size_t row_bytes; /* that the groups stand for */
} fold;

struct tarn_folds {
    const tarn_grouping_shape *shape;
    size_t count;
    atomic_size_t bytes, rounds;
    atomic_bool has_ended;
    fold items[];
};

typedef struct {
    tarn_folds *folds;
    size_t feed;
} fold_round;

tarn_status tarn_folds_new(const tarn_grouping_shape *shape, size_t partition_count, tarn_folds **out,
                           tarn_error *err) {
    TRY_ALLOC(*out =
                  tarn_object_alloc(shape->query->env.budget, sizeof **out + partition_count * sizeof(fold)),
              err);
    **out = (tarn_folds){shape, partition_count};
    for (size_t p = 0; p < partition_count; p++) (*out)->items[p] = (fold){PTHREAD_MUTEX_INITIALIZER};
    return TARN_OK;
}

void tarn_folds_free(tarn_folds *folds) {
    for (size_t p = 0; folds && p < folds->count; p++) tarn_groups_free(folds->items[p].groups);
    tarn_object_free(folds);
}

static tarn_status add_chunks(const fold_round *round, fold *into, tarn_spool_chunks *chunks,
                              tarn_error *err) {
    const tarn_grouping_shape *shape = round->folds->shape;
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = shape->query->env.budget};
    TRY(tarn_check_cancel(&shape->query->env, err));
    if (!into->groups) TRY(tarn_groups_new(shape, &into->groups, err));
    size_t before = tarn_groups_bytes(into->groups);
    into->row_bytes += chunks->bytes;
    tarn_groups_prefetch(into->groups);
    for (;; tarn_arena_reset(&scratch)) {
        tarn_batch batch;
        TRY(tarn_spool_chunks_take(chunks, &scratch, &batch, err));
        if (!batch.rows) break;
        TRY(tarn_groups_add(into->groups, round->feed, &batch, NULL, &scratch, err));
    }
    atomic_fetch_add(&round->folds->bytes, tarn_groups_bytes(into->groups) - before);
    return TARN_OK;
}

static tarn_status fold_partition(void *context, size_t partition, tarn_spool_chunks *chunks,
                                  tarn_error *err) {
    const fold_round *round = context;
    fold *into = &round->folds->items[partition];
    pthread_mutex_lock(&into->lock);
    tarn_status status = round->folds->has_ended ? TARN_OK : add_chunks(round, into, chunks, err);
    if (status) { /* the query fails, but until it has, other threads must not meet half-added rows */
        tarn_groups_free(TAKE(into->groups));
        round->folds->has_ended = true;
    }
    pthread_mutex_unlock(&into->lock);
    return status;
}

static bool sample_has_shrunk(tarn_folds *folds) {
    fold *sample = &folds->items[SAMPLE];
    pthread_mutex_lock(&sample->lock);
    bool has_shrunk = !folds->has_ended && sample->groups &&
                      WORTHWHILE_SHRINK * tarn_groups_bytes(sample->groups) < sample->row_bytes;
    pthread_mutex_unlock(&sample->lock);
    return has_shrunk;
}

tarn_status tarn_folds_offer(tarn_folds *folds, size_t feed, tarn_spool_writer *writer, size_t *due,
                             tarn_error *err) {
    const tarn_query *q = folds->shape->query;
    size_t held = tarn_spool_writer_bytes(writer), least = MIN(MIN_FOLD_BYTES, tarn_thread_share(q) / 8);
    if (held < MAX(*due, least) || folds->has_ended) return TARN_OK;
    fold_round round = {folds, feed};
    TRY(tarn_spool_drain(writer, SAMPLE, 1, fold_partition, &round, err));
    *due = held + MAX(least, held / 4);
    if (!sample_has_shrunk(folds)) return TARN_OK;

    /* Threads start far apart, so as not to queue for one partition after another. */
    size_t threads = tarn_pool_threads(q->env.pool);
    size_t first = atomic_fetch_add(&folds->rounds, 1) % threads * folds->count / threads;
    TRY(tarn_spool_drain(writer, first, folds->count, fold_partition, &round, err));
    tarn_profile_count(folds->shape->plan, "bytes folded", held);
    /* A round brings every table through the cache, so it waits for rows in proportion. */
    *due = folds->bytes / MAX(threads, 4);
    return TARN_OK;
}

bool tarn_folds_must_end(tarn_folds *folds) {
    const tarn_query *q = folds->shape->query;
    if (folds->has_ended || !folds->bytes) return false;
    bool is_over =
        folds->bytes > tarn_thread_share(q) * tarn_pool_threads(q->env.pool) || tarn_memory_is_short(q);
    return is_over && !atomic_exchange(&folds->has_ended, true);
}

tarn_groups *tarn_folds_take(tarn_folds *folds, size_t partition) {
    fold *from = &folds->items[partition];
    pthread_mutex_lock(&from->lock);
    tarn_groups *groups = TAKE(from->groups);
    pthread_mutex_unlock(&from->lock);
    return groups;
}

size_t tarn_folds_group_count(const tarn_folds *folds, size_t partition) {
    const tarn_groups *groups = folds->items[partition].groups;
    return groups ? groups->count : 0;
}
