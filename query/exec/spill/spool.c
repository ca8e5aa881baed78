#include "exec/spill/spool.h"

#include "core/pool.h"
#include "exec/operator.h"
#include "exec/spill/chunk.h"
#include "exec/spill/spill_file.h"
#include "exec/spill/staging.h"

/* A writer stages rows until it can give each partition a chunk of a useful size. */
#define STAGED_ROWS_PER_PARTITION 512
#define MIN_STAGED_BYTES ((size_t)128 << 10)
#define MAX_STAGED_BYTES ((size_t)4 << 20)
#define MIN_PARTITION_BITS 6
#define MAX_PARTITION_BITS 8
#define CACHED_PARTITION_ROWS 100000
#define WRITE_BYTES ((size_t)128 << 10)
/* Neighbouring partitions share slabs, so that releasing them in order frees memory along the way. */
#define SLAB_BANDS 4

typedef struct {
    uint32_t partition, rows;
    tarn_chunk_memory memory; /* empty once it is on disk */
    tarn_spill_block block;
} chunk;

typedef struct {
    tarn_buffer chunks;
    tarn_spool_size size;
} partition_chunks;

struct tarn_spool {
    const tarn_query *query;
    const tarn_plan *plan;
    tarn_arena arena;
    const tarn_type **types;
    size_t column_count, partition_count;
    tarn_spill_file file;
    pthread_mutex_t lock; /* for what follows */
    partition_chunks *partitions;
    tarn_spool_writer *writers;
};

struct tarn_spool_writer {
    tarn_spool *spool;
    tarn_spool_writer *next;
    tarn_arena scratch;
    tarn_staging staged;
    size_t staged_byte_limit;
    tarn_slab *slabs[SLAB_BANDS];
    size_t held_bytes;
    tarn_buffer chunks;
    size_t spilled_chunks; /* the first so many are on disk */
};

size_t tarn_thread_share(const tarn_query *q) {
    /* Forced spilling is for tests, which should reach the paths that only large inputs otherwise do. */
    if (q->settings->force_spill) return (size_t)256 << 10;
    return q->env.budget->limit / tarn_pool_threads(q->env.pool) / 6;
}

unsigned tarn_partition_bits(const tarn_query *q, double estimated_rows) {
    size_t asked = (size_t)q->settings->shuffle_partitions;
    if (asked)
        return MIN((unsigned)__builtin_ctzll(tarn_next_power_of_two(MAX(asked, 2))), MAX_PARTITION_BITS);
    double for_cache = estimated_rows / CACHED_PARTITION_ROWS,
           for_threads = 16.0 * (double)tarn_pool_threads(q->env.pool);
    unsigned bits = MIN_PARTITION_BITS;
    while (bits < MAX_PARTITION_BITS && (double)(1u << bits) < MAX(for_cache, for_threads)) bits++;
    return bits;
}

static size_t count_chunks(const tarn_buffer *chunks) {
    return chunks->size / sizeof(chunk);
}

static void free_chunks(tarn_buffer *chunks) {
    for (size_t i = 0; i < count_chunks(chunks); i++)
        tarn_chunk_memory_done(&((chunk *)chunks->data)[i].memory);
    tarn_buffer_done(chunks);
}

static tarn_status set_up(tarn_spool *spool, const tarn_type *const *types, size_t partition_count,
                          tarn_error *err) {
    const char *folder = spool->query->settings->temp_folder;
    TRY_ALLOC(spool->file.folder = tarn_arena_strdup(&spool->arena, folder ? folder : "/var/tmp"), err);
    NEW(spool->types, spool->column_count + 1, &spool->arena, err);
    for (size_t c = 0; types && c < spool->column_count; c++) spool->types[c] = types[c];
    NEW(spool->partitions, partition_count, &spool->arena, err);
    for (size_t p = 0; p < partition_count; p++) spool->partitions[p].chunks.budget = spool->arena.budget;
    spool->partition_count = partition_count;
    return TARN_OK;
}

tarn_status tarn_spool_new(const tarn_query *q, const tarn_plan *plan, const tarn_type *const *types,
                           size_t column_count, size_t partition_count, tarn_spool **out, tarn_error *err) {
    tarn_spool *spool;
    TRY_ALLOC(spool = tarn_object_alloc(q->env.budget, sizeof *spool), err);
    *spool = (tarn_spool){
        q, plan, {.budget = q->env.budget}, .column_count = column_count, .lock = PTHREAD_MUTEX_INITIALIZER};
    tarn_spill_file_init(&spool->file, NULL, q->settings->compress_spills);
    tarn_status status = set_up(spool, types, partition_count, err);
    if (status)
        tarn_spool_free(spool);
    else
        *out = spool;
    return status;
}

tarn_status tarn_spool_for_columns(const tarn_query *q, const tarn_plan *plan,
                                   const tarn_column_list *columns, size_t partition_count, tarn_spool **out,
                                   tarn_error *err) {
    TRY(tarn_spool_new(q, plan, NULL, columns->count, partition_count, out, err));
    for (size_t c = 0; c < columns->count; c++) (*out)->types[c] = columns->items[c].type;
    return TARN_OK;
}

static void close_slabs(tarn_spool_writer *writer) {
    for (size_t band = 0; band < SLAB_BANDS; band++) tarn_slab_close(&writer->slabs[band]);
}

static void release_staging(tarn_spool_writer *writer) {
    tarn_staging_done(&writer->staged);
    tarn_arena_done(&writer->scratch);
    close_slabs(writer);
}

static void free_writer(tarn_spool_writer *writer) {
    release_staging(writer);
    free_chunks(&writer->chunks);
    tarn_object_free(writer);
}

void tarn_spool_free(tarn_spool *spool) {
    if (!spool) return;
    for (tarn_spool_writer *writer = spool->writers, *next; writer; writer = next) {
        next = writer->next;
        free_writer(writer);
    }
    for (size_t p = 0; p < spool->partition_count; p++) tarn_spool_release(spool, p);
    tarn_spill_file_done(&spool->file);
    tarn_arena_done(&spool->arena);
    tarn_object_free(spool);
}

void tarn_spool_detach(tarn_spool *spool) {
    spool->query = NULL;
    spool->plan = NULL;
}

/* ---- Spilling ---- */

static tarn_status fix_chunk(const tarn_spool *spool, chunk *c, tarn_chunk_fix fix, tarn_arena *scratch,
                             tarn_error *err) {
    tarn_arena_reset(scratch);
    tarn_batch view = {c->rows, spool->column_count, NULL};
    return tarn_chunk_view(c->memory.data, spool->types, fix, scratch, &view, err);
}

/* Leaves the chunk readable, in case the write fails. */
static tarn_status encode_chunk(const tarn_spool *spool, chunk *c, tarn_arena *scratch, tarn_buffer *pending,
                                tarn_error *err) {
    TRY(fix_chunk(spool, c, TARN_CHUNK_KEEP_ADDRESSES, scratch, err)); /* so the next two allocate nothing */
    TRY(fix_chunk(spool, c, TARN_CHUNK_CLEAR_ADDRESSES, scratch, err));
    tarn_status status = tarn_spill_file_encode(&spool->file, &(tarn_buffer){c->memory.data, c->block.size},
                                                pending, &c->block, err);
    TRY(fix_chunk(spool, c, TARN_CHUNK_SET_ADDRESSES, scratch, err));
    return status;
}

static tarn_status spill_chunks(tarn_spool *spool, chunk *chunks, size_t count, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer pending = {.budget = spool->arena.budget};
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = spool->arena.budget};
    uint64_t written = 0;
    for (size_t first = 0, end = 0; first < count;) {
        for (pending.size = 0; end < count && pending.size < WRITE_BYTES; end++)
            if (chunks[end].memory.data) TRY(encode_chunk(spool, &chunks[end], &scratch, &pending, err));
        if (!pending.size) break;
        if (spool->query) TRY(tarn_check_cancel(&spool->query->env, err));
        uint64_t offset;
        TRY(tarn_spill_file_write(&spool->file, &pending, &offset, err));
        written += pending.size;
        for (; first < end; first++) {
            if (chunks[first].memory.data) chunks[first].block.offset += offset;
            tarn_chunk_memory_done(&chunks[first].memory);
        }
    }
    if (written && spool->plan) tarn_profile_count(spool->plan, "bytes spilled", written);
    return TARN_OK;
}

tarn_status tarn_spool_spill_partition(tarn_spool *spool, size_t partition, tarn_error *err) {
    partition_chunks *p = &spool->partitions[partition];
    if (!p->size.held_bytes) return TARN_OK;
    TRY(spill_chunks(spool, (chunk *)p->chunks.data, p->size.chunks, err));
    p->size.held_bytes = 0;
    return TARN_OK;
}

tarn_status tarn_spool_spill(tarn_spool *spool, tarn_error *err) {
    tarn_status status = TARN_OK;
    pthread_mutex_lock(&spool->lock);
    for (size_t p = 0; p < spool->partition_count && !status; p++)
        status = tarn_spool_spill_partition(spool, p, err);
    pthread_mutex_unlock(&spool->lock);
    return status;
}

static tarn_status spill_written(tarn_spool_writer *writer, tarn_error *err) {
    size_t first = writer->spilled_chunks, count = count_chunks(&writer->chunks);
    if (first < count)
        TRY(spill_chunks(writer->spool, (chunk *)writer->chunks.data + first, count - first, err));
    writer->spilled_chunks = count;
    writer->held_bytes = 0;
    close_slabs(writer);
    return TARN_OK;
}

static tarn_status spill_if_needed(tarn_spool_writer *writer, tarn_error *err) {
    const tarn_query *q = writer->spool->query;
    return q->settings->force_spill || tarn_memory_is_short(q) ? spill_written(writer, err) : TARN_OK;
}

/* ---- Writing ---- */

tarn_status tarn_spool_open(tarn_spool *spool, tarn_spool_writer **out, tarn_error *err) {
    tarn_budget *budget = spool->arena.budget;
    tarn_spool_writer *writer;
    TRY_ALLOC(writer = tarn_object_alloc(budget, sizeof *writer), err);
    writer->spool = spool;
    writer->scratch.budget = writer->chunks.budget = budget;

    size_t share = tarn_thread_share(spool->query) / 8;
    writer->staged_byte_limit = MAX(MIN_STAGED_BYTES, MIN(share, MAX_STAGED_BYTES));
    pthread_mutex_lock(&spool->lock);
    writer->next = spool->writers;
    *out = spool->writers = writer;
    pthread_mutex_unlock(&spool->lock);
    return TARN_OK;
}

/* NULL while open slabs would waste a large part of what the writer holds, or of what it may. */
static tarn_slab **slab_for(tarn_spool_writer *writer, size_t partition) {
    const tarn_spool *spool = writer->spool;
    size_t waste = MIN(spool->partition_count, SLAB_BANDS) * TARN_SLAB_BYTES;
    if (writer->held_bytes < waste / 2 || tarn_thread_share(spool->query) < 16 * waste) return NULL;
    return &writer->slabs[partition * SLAB_BANDS / spool->partition_count];
}

static tarn_status add_chunk(tarn_spool_writer *writer, size_t partition, const tarn_batch *batch,
                             const uint32_t *picks, size_t count, tarn_error *err) {
    chunk c = {.partition = (uint32_t)partition, .rows = (uint32_t)count};
    TRY(tarn_buffer_reserve(&writer->chunks, writer->chunks.size + sizeof c, err));
    tarn_arena_reset(&writer->scratch);
    TRY(tarn_chunk_pack(batch, picks, count, &writer->scratch, slab_for(writer, partition), &c.memory,
                        &c.block.size, err));
    writer->held_bytes += c.block.size;
    return tarn_buffer_append(&writer->chunks, &c, sizeof c, err);
}

static tarn_status flush_staged(tarn_spool_writer *writer, tarn_error *err) {
    if (!writer->staged.rows.rows) return TARN_OK;
    const uint32_t *order, *ends;
    TRY(tarn_staging_order(&writer->staged, &order, &ends, err));
    tarn_batch staged = tarn_rows_batch(&writer->staged.rows);
    for (size_t p = 0, first = 0; p < writer->spool->partition_count; p++) {
        for (size_t count; first < ends[p]; first += count) {
            count = MIN(ends[p] - first, TARN_BATCH_ROWS);
            TRY(add_chunk(writer, p, &staged, order + first, count, err));
        }
    }
    tarn_staging_clear(&writer->staged);
    return spill_if_needed(writer, err);
}

static tarn_status make_staging_room(tarn_spool_writer *writer, size_t rows, tarn_error *err) {
    const tarn_spool *spool = writer->spool;
    tarn_staging *staged = &writer->staged;
    if (!staged->partition_count)
        return tarn_staging_init(staged, spool->types, spool->column_count, spool->partition_count,
                                 spool->arena.budget, err);
    size_t row_limit = MAX(TARN_BATCH_ROWS, spool->partition_count * STAGED_ROWS_PER_PARTITION);
    bool is_full = staged->rows.rows + rows > row_limit || staged->bytes >= writer->staged_byte_limit;
    return is_full ? flush_staged(writer, err) : TARN_OK;
}

tarn_status tarn_spool_scatter(tarn_spool_writer *writer, const tarn_batch *batch, const uint32_t *partitions,
                               tarn_error *err) {
    if (!batch->rows) return TARN_OK;
    TRY(make_staging_room(writer, batch->rows, err));
    return tarn_staging_scatter(&writer->staged, batch, partitions, err);
}

tarn_status tarn_spool_append_chunk(tarn_spool_writer *writer, size_t partition, const tarn_batch *batch,
                                    const uint32_t *picks, size_t count, tarn_error *err) {
    assert(count && count <= TARN_BATCH_ROWS);
    TRY(flush_staged(writer, err));
    TRY(add_chunk(writer, partition, batch, picks, count, err));
    return spill_if_needed(writer, err);
}

tarn_status tarn_spool_append(tarn_spool_writer *writer, size_t partition, const tarn_batch *batch,
                              const uint32_t *picks, size_t count, tarn_error *err) {
    if (!count) return TARN_OK;
    bool fills_chunk = count >= TARN_BATCH_ROWS / 2 && count <= TARN_BATCH_ROWS;
    if (fills_chunk && (!writer->staged.rows.rows || writer->spool->partition_count == 1))
        return tarn_spool_append_chunk(writer, partition, batch, picks, count, err);
    TRY(make_staging_room(writer, count, err));
    return tarn_staging_append(&writer->staged, partition, batch, picks, count, err);
}

tarn_status tarn_spool_writer_spill(tarn_spool_writer *writer, tarn_error *err) {
    TRY(spill_written(writer, err));
    TRY(flush_staged(writer, err));
    release_staging(writer);
    return spill_written(writer, err);
}

static tarn_status hand_over(tarn_spool_writer *writer, tarn_error *err) {
    for (size_t i = 0; i < count_chunks(&writer->chunks); i++) {
        chunk *c = (chunk *)writer->chunks.data + i;
        partition_chunks *p = &writer->spool->partitions[c->partition];
        TRY(tarn_buffer_append(&p->chunks, c, sizeof *c, err));
        p->size.chunks++;
        p->size.rows += c->rows;
        p->size.bytes += c->block.size;
        p->size.held_bytes += c->memory.data ? c->block.size : 0;
        c->memory = (tarn_chunk_memory){0};
    }
    tarn_spool_writer **link = &writer->spool->writers;
    while (*link != writer) link = &(*link)->next;
    *link = writer->next;
    return TARN_OK;
}

tarn_status tarn_spool_close(tarn_spool_writer *writer, tarn_error *err) {
    tarn_spool *spool = writer->spool;
    TRY(flush_staged(writer, err));
    pthread_mutex_lock(&spool->lock);
    tarn_status status = hand_over(writer, err);
    pthread_mutex_unlock(&spool->lock);
    if (!status) free_writer(writer);
    return status;
}

/* ---- Draining ---- */

size_t tarn_spool_writer_bytes(const tarn_spool_writer *writer) {
    return writer->held_bytes;
}

tarn_status tarn_spool_chunks_take(tarn_spool_chunks *chunks, tarn_arena *arena, tarn_batch *out,
                                   tarn_error *err) {
    const tarn_spool *spool = chunks->writer->spool;
    const chunk *all = (const chunk *)chunks->writer->chunks.data;
    *out = (tarn_batch){0, spool->column_count, NULL};
    if (chunks->next == chunks->end) return TARN_OK;
    const chunk *c = &all[*chunks->next++];
    if (chunks->next < chunks->end) __builtin_prefetch(all[*chunks->next].memory.data);
    out->rows = c->rows;
    return tarn_chunk_view(c->memory.data, spool->types, TARN_CHUNK_KEEP_ADDRESSES, arena, out, err);
}

/* Lists the chunks in memory by partition; partition p's start at `starts[p]`. */
static tarn_status order_held(tarn_spool_writer *writer, uint32_t **order, uint32_t **starts,
                              tarn_error *err) {
    const chunk *all = (const chunk *)writer->chunks.data;
    size_t count = count_chunks(&writer->chunks), partition_count = writer->spool->partition_count;
    tarn_arena_reset(&writer->scratch);
    NEW_RAW(*order, count + 1, &writer->scratch, err);
    NEW(*starts, partition_count + 2, &writer->scratch, err);
    uint32_t *ends = *starts + 1;
    for (size_t i = writer->spilled_chunks; i < count; i++) ends[all[i].partition + 1]++;
    for (size_t p = 1; p < partition_count; p++) ends[p] += ends[p - 1];
    for (size_t i = writer->spilled_chunks; i < count; i++) (*order)[ends[all[i].partition]++] = (uint32_t)i;
    return TARN_OK;
}

tarn_status tarn_spool_drain(tarn_spool_writer *writer, size_t first, size_t count,
                             tarn_spool_drainer drainer, void *context, tarn_error *err) {
    chunk *all = (chunk *)writer->chunks.data;
    uint32_t *order, *starts;
    TRY(order_held(writer, &order, &starts, err));
    for (size_t turn = 0; turn < count; turn++) {
        size_t p = (first + turn) % writer->spool->partition_count;
        tarn_spool_chunks chunks = {0, writer, order + starts[p], order + starts[p + 1]};
        for (const uint32_t *at = chunks.next; at < chunks.end; at++) chunks.bytes += all[*at].block.size;
        if (chunks.next < chunks.end) TRY(drainer(context, p, &chunks, err));
        for (const uint32_t *at = order + starts[p]; at < chunks.next; at++) {
            writer->held_bytes -= all[*at].block.size;
            tarn_chunk_memory_done(&all[*at].memory);
            all[*at].rows = 0;
        }
    }
    size_t kept = writer->spilled_chunks;
    for (size_t i = kept; i < count_chunks(&writer->chunks); i++)
        if (all[i].rows) all[kept++] = all[i];
    writer->chunks.size = kept * sizeof *all;
    return TARN_OK;
}

/* ---- Reading ---- */

size_t tarn_spool_partition_count(const tarn_spool *spool) {
    return spool->partition_count;
}

tarn_spool_size tarn_spool_partition_size(const tarn_spool *spool, size_t partition) {
    return spool->partitions[partition].size;
}

tarn_spool_size tarn_spool_total_size(const tarn_spool *spool) {
    tarn_spool_size total = {0};
    for (size_t p = 0; p < spool->partition_count; p++) {
        const tarn_spool_size *size = &spool->partitions[p].size;
        total.rows += size->rows;
        total.chunks += size->chunks;
        total.bytes += size->bytes;
        total.held_bytes += size->held_bytes;
    }
    return total;
}

tarn_status tarn_spool_read(const tarn_spool *spool, size_t partition, size_t index, tarn_arena *arena,
                            tarn_batch *out, tarn_error *err) {
    assert(index < spool->partitions[partition].size.chunks);
    const chunk *c = (const chunk *)spool->partitions[partition].chunks.data + index;
    uint8_t *block = c->memory.data;
    bool on_disk = !block && c->block.size;
    if (on_disk) TRY(tarn_spill_file_read(&spool->file, &c->block, arena, &block, err));
    *out = (tarn_batch){c->rows, spool->column_count, NULL};
    return tarn_chunk_view(block, spool->types,
                           on_disk ? TARN_CHUNK_SET_ADDRESSES : TARN_CHUNK_KEEP_ADDRESSES, arena, out, err);
}

void tarn_spool_release(tarn_spool *spool, size_t partition) {
    free_chunks(&spool->partitions[partition].chunks);
    spool->partitions[partition].size = (tarn_spool_size){0};
}
