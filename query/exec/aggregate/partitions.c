#include "exec/aggregate/partitions.h"

#include "exec/aggregate/folds.h"
#include "exec/operator.h"

/* A partition that outgrows memory is split by the next bits of the hash, until its high half is used up. */
#define SPLIT_BITS 4
#define MIN_SPLIT_ROWS 1024
/* Groups seldom take more than this many times the memory of their rows. */
#define GROUP_GROWTH 16

struct tarn_partitions {
    const tarn_grouping_shape *shape;
    unsigned shift; /* of the hash */
    size_t count;
    tarn_folds *folds;  /* or NULL */
    atomic_size_t next; /* to be read */
    tarn_spool *spools[];
};

typedef struct {
    tarn_spool_writer *writer;
    size_t fold_due;
} feed_writer;

struct tarn_partition_writer {
    tarn_partitions *partitions;
    tarn_key_hasher hasher;
    feed_writer feeds[];
};

struct tarn_partition_reader {
    tarn_partitions *partitions;
    tarn_groups *groups, *folded;
    tarn_arena scratch;
    tarn_partitions *split; /* of the current partition, if it was too large */
    tarn_partition_reader *split_reader;
};

static tarn_budget *budget_of(const tarn_partitions *partitions) {
    return partitions->shape->query->env.budget;
}

static tarn_status new_partitions(const tarn_grouping_shape *shape, unsigned shift, unsigned bits,
                                  tarn_partitions **out, tarn_error *err) {
    size_t size = sizeof **out + shape->feeds.count * sizeof(tarn_spool *);
    TRY_ALLOC(*out = tarn_object_alloc(shape->query->env.budget, size), err);
    **out = (tarn_partitions){shape, shift, (size_t)1 << bits};
    for (size_t f = 0; f < shape->feeds.count; f++) {
        const tarn_feed *feed = &shape->feeds.items[f];
        TRY(tarn_spool_new(shape->query, shape->plan, feed->types.items, feed->types.count, (*out)->count,
                           &(*out)->spools[f], err));
    }
    return TARN_OK;
}

tarn_status tarn_partitions_new(const tarn_grouping_shape *shape, tarn_partitions **out, tarn_error *err) {
    unsigned bits = tarn_partition_bits(shape->query, shape->plan->children[0]->estimated_rows);
    TRY(new_partitions(shape, 64 - bits, shape->key_count ? bits : 0, out, err));
    bool can_fold = shape->key_count > 0;
    for (size_t f = 0; f < shape->feeds.count; f++) can_fold &= !shape->feeds.items[f].collects;
    return can_fold ? tarn_folds_new(shape, (*out)->count, &(*out)->folds, err) : TARN_OK;
}

void tarn_partitions_free(tarn_partitions *partitions) {
    if (!partitions) return;
    tarn_folds_free(partitions->folds);
    for (size_t f = 0; f < partitions->shape->feeds.count; f++) tarn_spool_free(partitions->spools[f]);
    tarn_object_free(partitions);
}

/* ---- Writing ---- */

tarn_status tarn_partition_writer_new(tarn_partitions *partitions, tarn_partition_writer **out,
                                      tarn_error *err) {
    size_t size = sizeof **out + partitions->shape->feeds.count * sizeof(feed_writer);
    TRY_ALLOC(*out = tarn_object_alloc(budget_of(partitions), size), err);
    (*out)->partitions = partitions;
    return TARN_OK;
}

void tarn_partition_writer_freep(tarn_partition_writer **writer) {
    if (*writer) tarn_key_hasher_done(&(*writer)->hasher);
    tarn_object_free(TAKE(*writer));
}

/* `hashes` may be NULL. */
static tarn_status scatter(tarn_partition_writer *writer, size_t feed, const tarn_batch *batch,
                           uint64_t *hashes, tarn_arena *scratch, tarn_error *err) {
    const tarn_partitions *partitions = writer->partitions;
    tarn_spool_writer **spool = &writer->feeds[feed].writer;
    if (!*spool) TRY(tarn_spool_open(partitions->spools[feed], spool, err));
    if (partitions->count == 1) return tarn_spool_append(*spool, 0, batch, NULL, batch->rows, err);
    tarn_batch keys = {batch->rows, partitions->shape->key_count, batch->columns};
    if (!hashes) TRY(tarn_hash_keys(&writer->hasher, &keys, scratch, &hashes, err));
    uint32_t *places, mask = (uint32_t)partitions->count - 1, shift = partitions->shift;
    NEW_RAW(places, batch->rows, scratch, err);
    for (size_t i = 0, rows = batch->rows; i < rows; i++) places[i] = (uint32_t)(hashes[i] >> shift) & mask;
    return tarn_spool_scatter(*spool, batch, places, err);
}

static tarn_status scatter_groups(tarn_partition_writer *writer, tarn_groups *groups, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = budget_of(writer->partitions)};
    uint64_t *hashes = (uint64_t *)groups->table.hashes.data;
    for (size_t first = 0; first < groups->count; first += TARN_BATCH_ROWS) {
        tarn_batch saved;
        tarn_arena_reset(&scratch);
        TRY(tarn_groups_save(groups, first, &scratch, &saved, err));
        TRY(scatter(writer, TARN_SAVED_FEED, &saved, hashes ? hashes + first : NULL, &scratch, err));
    }
    tarn_profile_count(groups->shape->plan, "groups partitioned", groups->count);
    return TARN_OK;
}

/* Turns the shared groups back into chunks, which can spill, if they have to go. */
static tarn_status unfold_if_needed(tarn_partition_writer *writer, tarn_error *err) {
    tarn_folds *folds = writer->partitions->folds;
    if (!folds || !tarn_folds_must_end(folds)) return TARN_OK;
    for (size_t p = 0; p < writer->partitions->count; p++) {
        tarn_groups *groups = tarn_folds_take(folds, p);
        tarn_status status = groups ? scatter_groups(writer, groups, err) : TARN_OK;
        tarn_groups_free(groups);
        TRY(status);
    }
    return TARN_OK;
}

static tarn_status fold_if_due(tarn_partition_writer *writer, size_t feed, tarn_error *err) {
    tarn_folds *folds = writer->partitions->folds;
    feed_writer *to = &writer->feeds[feed];
    if (folds && to->writer) TRY(tarn_folds_offer(folds, feed, to->writer, &to->fold_due, err));
    return unfold_if_needed(writer, err);
}

tarn_status tarn_partition_rows(tarn_partition_writer *writer, size_t feed, const tarn_batch *batch,
                                tarn_arena *scratch, tarn_error *err) {
    TRY(scatter(writer, feed, batch, NULL, scratch, err));
    return fold_if_due(writer, feed, err);
}

tarn_status tarn_partition_groups(tarn_partition_writer *writer, tarn_groups *groups, tarn_error *err) {
    TRY(scatter_groups(writer, groups, err));
    return fold_if_due(writer, TARN_SAVED_FEED, err);
}

tarn_status tarn_partition_writer_close(tarn_partition_writer *writer, tarn_error *err) {
    TRY(unfold_if_needed(writer, err));
    for (size_t f = 0; f < writer->partitions->shape->feeds.count; f++)
        if (writer->feeds[f].writer) TRY(tarn_spool_close(TAKE(writer->feeds[f].writer), err));
    return TARN_OK;
}

/* ---- Finishing ---- */

static uint64_t rows_in(const tarn_partitions *partitions, size_t partition) {
    uint64_t rows = partitions->folds ? tarn_folds_group_count(partitions->folds, partition) : 0;
    for (size_t f = 0; f < partitions->shape->feeds.count; f++)
        rows += tarn_spool_partition_size(partitions->spools[f], partition).rows;
    return rows;
}

bool tarn_partitions_are_empty(const tarn_partitions *partitions) {
    for (size_t p = 0; p < partitions->count; p++)
        if (rows_in(partitions, p)) return false;
    return true;
}

tarn_status tarn_partitions_finish(tarn_partitions *partitions, size_t *readers, tarn_error *err) {
    const tarn_grouping_shape *shape = partitions->shape;
    for (size_t f = 0; f < shape->feeds.count; f++)
        if (tarn_memory_is_short(shape->query)) TRY(tarn_spool_spill(partitions->spools[f], err));
    uint64_t *rows, total = 0;
    TRY_ALLOC(rows = tarn_object_alloc(budget_of(partitions), partitions->count * sizeof *rows), err);
    for (size_t p = 0; p < partitions->count; p++) total += rows[p] = rows_in(partitions, p);
    tarn_profile_tasks(shape->plan, rows, partitions->count);
    tarn_object_free(rows);
    *readers = MIN(partitions->count, total / TARN_BATCH_ROWS + 1);
    return TARN_OK;
}

/* ---- Reading ---- */

tarn_status tarn_partition_reader_new(tarn_partitions *partitions, tarn_partition_reader **out,
                                      tarn_error *err) {
    TRY_ALLOC(*out = tarn_object_alloc(budget_of(partitions), sizeof **out), err);
    **out = (tarn_partition_reader){partitions, .scratch.budget = budget_of(partitions)};
    return TARN_OK;
}

static void end_split(tarn_partition_reader *reader) {
    tarn_partition_reader_free(TAKE(reader->split_reader));
    tarn_partitions_free(TAKE(reader->split));
}

void tarn_partition_reader_free(tarn_partition_reader *reader) {
    if (!reader) return;
    end_split(reader);
    tarn_groups_free(reader->groups);
    tarn_groups_free(reader->folded);
    tarn_arena_done(&reader->scratch);
    tarn_object_free(reader);
}

static tarn_status read_chunk(tarn_partition_reader *reader, size_t feed, size_t partition, size_t chunk,
                              tarn_batch *out, tarn_error *err) {
    if (chunk % 64 == 0) TRY(tarn_check_cancel(&reader->partitions->shape->query->env, err));
    tarn_arena_reset(&reader->scratch);
    return tarn_spool_read(reader->partitions->spools[feed], partition, chunk, &reader->scratch, out, err);
}

static tarn_status split_partition(tarn_partition_reader *reader, size_t partition, tarn_error *err) {
    const tarn_partitions *whole = reader->partitions;
    SCOPED(tarn_partition_writer_freep) tarn_partition_writer *writer = NULL;
    tarn_groups_free(TAKE(reader->groups));
    TRY(new_partitions(whole->shape, whole->shift - SPLIT_BITS, SPLIT_BITS, &reader->split, err));
    TRY(tarn_partition_writer_new(reader->split, &writer, err));
    if (reader->folded) TRY(scatter_groups(writer, reader->folded, err));
    tarn_groups_free(TAKE(reader->folded));
    for (size_t f = 0; f < whole->shape->feeds.count; f++) {
        for (size_t c = 0; c < tarn_spool_partition_size(whole->spools[f], partition).chunks; c++) {
            tarn_batch batch;
            TRY(read_chunk(reader, f, partition, c, &batch, err));
            TRY(scatter(writer, f, &batch, NULL, &reader->scratch, err));
        }
        TRY(tarn_partition_writer_close(writer, err));
    }
    tarn_profile_count(whole->shape->plan, "partitions split", 1);
    return tarn_partition_reader_new(reader->split, &reader->split_reader, err);
}

/* Leaves `reader->groups` sealed, or else splits the partition. */
static tarn_status aggregate_partition(tarn_partition_reader *reader, size_t partition, tarn_error *err) {
    const tarn_partitions *partitions = reader->partitions;
    const tarn_grouping_shape *shape = partitions->shape;
    size_t byte_limit = partitions->shift >= 32 + SPLIT_BITS ? tarn_thread_share(shape->query) : SIZE_MAX;
    reader->folded = partitions->folds ? tarn_folds_take(partitions->folds, partition) : NULL;
    if (reader->folded) {
        /* Once rows have joined them, they could not be split without counting those rows twice. */
        uint64_t row_bytes = 0;
        for (size_t f = 0; f < shape->feeds.count; f++)
            row_bytes += tarn_spool_partition_size(partitions->spools[f], partition).bytes;
        if (GROUP_GROWTH * row_bytes > byte_limit) return split_partition(reader, partition, err);
        tarn_groups_free(reader->groups);
        reader->groups = TAKE(reader->folded);
        tarn_groups_prefetch(reader->groups);
        byte_limit = SIZE_MAX;
    } else if (!reader->groups) {
        TRY(tarn_groups_new(shape, &reader->groups, err));
    } else if (reader->groups->count) {
        tarn_groups_clear(reader->groups);
    }
    for (size_t f = 0, rows = 0; f < shape->feeds.count; f++) {
        for (size_t c = 0; c < tarn_spool_partition_size(partitions->spools[f], partition).chunks; c++) {
            if (rows > MIN_SPLIT_ROWS && reader->groups->count > 1 &&
                tarn_groups_bytes(reader->groups) > byte_limit)
                return split_partition(reader, partition, err);
            tarn_batch batch;
            TRY(read_chunk(reader, f, partition, c, &batch, err));
            TRY(tarn_groups_add(reader->groups, f, &batch, NULL, &reader->scratch, err));
            rows += batch.rows;
        }
    }
    return reader->groups->count || !shape->key_count ? tarn_groups_seal(reader->groups, err) : TARN_OK;
}

tarn_status tarn_partition_read(tarn_partition_reader *reader, const tarn_groups **out, tarn_error *err) {
    tarn_partitions *partitions = reader->partitions;
    for (*out = NULL; !*out;) {
        if (reader->split_reader) TRY(tarn_partition_read(reader->split_reader, out, err));
        if (*out) break;
        end_split(reader);
        size_t partition = atomic_fetch_add(&partitions->next, 1);
        if (partition >= partitions->count) break;
        TRY(aggregate_partition(reader, partition, err));
        for (size_t f = 0; f < partitions->shape->feeds.count; f++)
            tarn_spool_release(partitions->spools[f], partition);
        *out = reader->groups;
    }
    return TARN_OK;
}
