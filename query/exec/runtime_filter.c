#include "exec/runtime_filter.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/hash.h"
#include "exec/join/keys.h"

/* Up to this many keys are listed one by one, which prunes by Bloom filters, dictionaries and buckets too. */
#define MOST_LISTED 256

/* Integer keys get a bit for each value of their range while that takes no more than this. */
#define BITS_PER_KEY 256
#define BITS_ANYWAY (1 << 23)
#define BITS_PER_PROBED_ROW 8
#define CACHED_BITS (1 << 26)
#define BITMAP_MEMORY_SHARE 16 /* a Bloom filter would do, so it takes only this part of what is left */
#define BLOOM_BITS_PER_KEY 16
#define SPOOLED_PROBES_PER_KEY 2

/* A threshold whose text is longer is not worth keeping. */
#define LONGEST_THRESHOLD 256

typedef enum { PASS_ALL, BY_BITMAP, BY_BLOOM, BY_THRESHOLD } filter_kind;

typedef struct {
    tarn_value value;
    bool descending, nulls_pass;
    char text[LONGEST_THRESHOLD];
} threshold;

struct tarn_runtime_filter {
    const tarn_type *type;
    tarn_isa isa;
    double probed_rows;
    _Atomic filter_kind kind;
    tarn_arena arena;

    tarn_value *listed; /* ascending; NULL if there are too many */
    size_t listed_count;
    tarn_value min, max;
    tarn_buffer bits;
    uint64_t span;        /* of the bitmap, whose next bit is clear */
    unsigned bloom_shift; /* turns a hash into a word's index */

    pthread_mutex_t lock; /* guards the threshold */
    threshold threshold;
};

void tarn_runtime_filter_clear(tarn_runtime_filter *filter) {
    atomic_store(&filter->kind, PASS_ALL);
    filter->listed = NULL;
    filter->min = filter->max = (tarn_value){.is_null = true};
    tarn_buffer_done(&filter->bits);
    tarn_arena_done(&filter->arena);
}

static void release(void *filter) {
    tarn_runtime_filter_clear(filter);
}

tarn_status tarn_runtime_filter_new(tarn_query *q, const tarn_type *type, tarn_runtime_filter **out) {
    tarn_runtime_filter *filter;
    NEW(filter, 1, &q->arena, q->err);
    filter->type = type;
    filter->isa = q->env.isa;
    filter->arena.budget = q->env.budget;
    pthread_mutex_init(&filter->lock, NULL);
    *out = filter;
    return tarn_query_own(q, release, filter);
}

void tarn_runtime_filter_expect(tarn_runtime_filter *filter, double rows) {
    filter->probed_rows += rows;
}

static int compare_values(const void *a, const void *b, void *type) {
    return tarn_value_compare(type, a, b);
}

static tarn_status keep_text(tarn_runtime_filter *filter, tarn_value *value, tarn_error *err) {
    if (tarn_type_storage(filter->type) == TARN_VIEWS)
        TRY_ALLOC(tarn_string_keep(&value->text, &filter->arena), err);
    return TARN_OK;
}

static tarn_status list_keys(tarn_runtime_filter *filter, const tarn_vector *keys, size_t rows,
                             tarn_error *err) {
    size_t count = 0;
    tarn_value *values;
    NEW(values, rows, &filter->arena, err);
    for (size_t row = 0; row < rows; row++) {
        if (tarn_vector_is_null(keys, row)) continue;
        values[count] = tarn_vector_get(keys, row);
        TRY(keep_text(filter, &values[count++], err));
    }
    qsort_r(values, count, sizeof *values, compare_values, (void *)filter->type);
    filter->listed = values;
    filter->listed_count = count;
    return TARN_OK;
}

static tarn_status widen_bounds(tarn_runtime_filter *filter, const tarn_vector *keys, size_t rows,
                                tarn_error *err) {
    tarn_value least = {.is_null = true}, greatest = least;
    int64_t min, max;
    if (tarn_is_packable(keys->type) && tarn_integer_bounds(keys, rows, filter->isa, &min, &max)) {
        least = (tarn_value){.integer = min};
        greatest = (tarn_value){.integer = max};
    }
    for (size_t row = 0; !tarn_is_packable(keys->type) && row < rows; row++) {
        tarn_value value = tarn_vector_get(keys, row);
        if (value.is_null) continue;
        if (least.is_null || tarn_value_compare(keys->type, &value, &least) < 0) least = value;
        if (tarn_value_compare(keys->type, &value, &greatest) > 0) greatest = value;
    }
    if (least.is_null) return TARN_OK;
    if (filter->min.is_null || tarn_value_compare(keys->type, &least, &filter->min) < 0) {
        filter->min = least;
        TRY(keep_text(filter, &filter->min, err));
    }
    if (tarn_value_compare(keys->type, &greatest, &filter->max) <= 0) return TARN_OK;
    filter->max = greatest;
    return keep_text(filter, &filter->max, err);
}

static tarn_status fill_bitmap(tarn_runtime_filter *filter, const tarn_vector *keys, size_t rows,
                               tarn_error *err) {
    filter->span = (uint64_t)(filter->max.integer - filter->min.integer) + 1;
    TRY(tarn_buffer_alloc_zeroed(filter->arena.budget, (filter->span / 64 + 1) * sizeof(uint64_t),
                                 &filter->bits, err));
    uint64_t *words = (uint64_t *)filter->bits.data, offsets[TARN_BATCH_ROWS];
    for (size_t first = 0; first < rows; first += TARN_BATCH_ROWS) {
        size_t count = MIN(rows - first, TARN_BATCH_ROWS);
        tarn_integer_offsets(keys, first, count, (int64_t)filter->min.integer, filter->isa, offsets);
        for (size_t i = 0; i < count; i++)
            if (!keys->nulls || !keys->nulls[first + i])
                words[offsets[i] / 64] |= (uint64_t)1 << offsets[i] % 64;
    }
    atomic_store(&filter->kind, BY_BITMAP);
    return TARN_OK;
}

/* Four bits in one word: a probe costs one cache miss at most. */
static inline uint64_t bloom_bits(uint64_t hash) {
    const uint64_t one = 1;
    return one << (hash >> 8 & 63) | one << (hash >> 14 & 63) | one << (hash >> 20 & 63) |
           one << (hash >> 26 & 63);
}

static size_t bloom_bytes(size_t rows) {
    return tarn_next_power_of_two(rows * BLOOM_BITS_PER_KEY / 64 + 64) * sizeof(uint64_t);
}

static tarn_status start_bloom(tarn_runtime_filter *filter, size_t bytes, tarn_error *err) {
    filter->bloom_shift = 64 - (unsigned)__builtin_ctzll(bytes / sizeof(uint64_t));
    return tarn_buffer_alloc_zeroed(filter->arena.budget, bytes, &filter->bits, err);
}

static void add_to_bloom(tarn_runtime_filter *filter, const tarn_vector *keys, size_t rows) {
    uint64_t *words = (uint64_t *)filter->bits.data;
    for (size_t row = 0; row < rows; row++) {
        uint64_t hash = tarn_hash_row(keys, row);
        if (!tarn_vector_is_null(keys, row)) words[hash >> filter->bloom_shift] |= bloom_bits(hash);
    }
}

tarn_status tarn_runtime_filter_set_keys(tarn_runtime_filter *filter, const tarn_vector *keys, size_t rows,
                                         tarn_error *err) {
    tarn_runtime_filter_clear(filter);
    TRY(widen_bounds(filter, keys, rows, err));
    if (rows <= MOST_LISTED || filter->min.is_null)
        TRY(list_keys(filter, keys, filter->min.is_null ? 0 : rows, err));
    size_t spare_bits = MIN(tarn_budget_left(filter->arena.budget) / BITMAP_MEMORY_SHARE * 8, CACHED_BITS);
    size_t affordable = (size_t)MIN(filter->probed_rows * BITS_PER_PROBED_ROW, (double)spare_bits);
    size_t most_bits = MAX(rows * BITS_PER_KEY, MAX(affordable, BITS_ANYWAY));
    bool is_dense = tarn_is_packable(keys->type) && !filter->min.is_null &&
                    filter->max.integer - filter->min.integer < (tarn_i128)most_bits;
    if (is_dense) return fill_bitmap(filter, keys, rows, err);
    TRY(start_bloom(filter, bloom_bytes(rows), err));
    add_to_bloom(filter, keys, rows);
    atomic_store(&filter->kind, BY_BLOOM);
    return TARN_OK;
}

tarn_status tarn_runtime_filter_set_spooled_keys(tarn_runtime_filter *filter, const tarn_query *q,
                                                 const tarn_spool *spool, size_t column) {
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = q->env.budget};
    size_t rows = tarn_spool_total_size(spool).rows, bytes = bloom_bytes(rows);
    tarn_runtime_filter_clear(filter);
    /* The spool may have to be read back, which pays only if many more rows could then be kept off the
     * disk. */
    if (bytes > tarn_thread_share(q) || filter->probed_rows < SPOOLED_PROBES_PER_KEY * (double)rows)
        return TARN_OK;
    TRY(start_bloom(filter, bytes, q->err));
    for (size_t p = 0; p < tarn_spool_partition_count(spool); p++) {
        TRY(tarn_check_cancel(&q->env, q->err));
        for (size_t c = 0; c < tarn_spool_partition_size(spool, p).chunks; c++, tarn_arena_reset(&scratch)) {
            tarn_batch batch;
            TRY(tarn_spool_read(spool, p, c, &scratch, &batch, q->err));
            TRY(widen_bounds(filter, &batch.columns[column], batch.rows, q->err));
            add_to_bloom(filter, &batch.columns[column], batch.rows);
        }
    }
    if (filter->min.is_null) TRY(list_keys(filter, NULL, 0, q->err));
    atomic_store(&filter->kind, BY_BLOOM);
    return TARN_OK;
}

static void copy_threshold(const tarn_type *type, const tarn_value *value, threshold *to) {
    to->value = *value;
    if (tarn_type_storage(type) != TARN_VIEWS) return;
    memcpy(to->text, tarn_string_data(&value->text), value->text.length);
    to->value.text = tarn_string_of(to->text, value->text.length);
}

void tarn_runtime_filter_tighten(tarn_runtime_filter *filter, const tarn_sort_key *key,
                                 const tarn_value *value) {
    if (tarn_type_storage(filter->type) == TARN_VIEWS && value->text.length > LONGEST_THRESHOLD) return;
    pthread_mutex_lock(&filter->lock);
    bool is_first = atomic_load(&filter->kind) != BY_THRESHOLD;
    int order = is_first ? 0 : tarn_value_compare(filter->type, value, &filter->threshold.value);
    if (is_first || (key->descending ? order > 0 : order < 0)) {
        copy_threshold(filter->type, value, &filter->threshold);
        filter->threshold.descending = key->descending;
        filter->threshold.nulls_pass = key->nulls_first;
        atomic_store(&filter->kind, BY_THRESHOLD);
    }
    pthread_mutex_unlock(&filter->lock);
}

static void read_threshold(tarn_runtime_filter *filter, threshold *out) {
    pthread_mutex_lock(&filter->lock);
    out->descending = filter->threshold.descending;
    out->nulls_pass = filter->threshold.nulls_pass;
    copy_threshold(filter->type, &filter->threshold.value, out);
    pthread_mutex_unlock(&filter->lock);
}

tarn_status tarn_runtime_filter_predicate(tarn_runtime_filter *filter, uint32_t column, tarn_arena *arena,
                                          const tarn_predicate **out, tarn_error *err) {
    filter_kind kind = atomic_load(&filter->kind);
    *out = NULL;
    if (kind == PASS_ALL) return TARN_OK;
    tarn_predicate *nodes,
        test = {.kind = TARN_PREDICATE_COMPARE, .column = column, .type = filter->type, .count = 1};
    NEW(nodes, 3, arena, err);
    nodes[0] = (tarn_predicate){.kind = TARN_PREDICATE_AND, .count = 2, .children = nodes + 1};
    nodes[1] = nodes[2] = test;
    *out = nodes;
    if (kind == BY_THRESHOLD) {
        threshold *now;
        NEW(now, 1, arena, err);
        read_threshold(filter, now);
        nodes[0].kind = TARN_PREDICATE_OR;
        nodes[0].count = 1 + now->nulls_pass;
        nodes[1].comparison = now->descending ? TARN_GE : TARN_LE;
        nodes[1].values = &now->value;
        nodes[2].kind = TARN_PREDICATE_IS_NULL;
        nodes[2].count = 0;
    } else if (filter->listed) {
        nodes[0] = test;
        nodes[0].kind = TARN_PREDICATE_IN;
        nodes[0].values = filter->listed;
        nodes[0].count = filter->listed_count;
    } else {
        nodes[1].comparison = TARN_GE;
        nodes[1].values = &filter->min;
        nodes[2].comparison = TARN_LE;
        nodes[2].values = &filter->max;
    }
    return TARN_OK;
}

bool tarn_runtime_filter_is_active(tarn_runtime_filter *filter) {
    return atomic_load_explicit(&filter->kind, memory_order_acquire) != PASS_ALL;
}

static ALWAYS_INLINE size_t pick_by_bitmap(const tarn_runtime_filter *filter, const uint64_t *offsets,
                                           size_t rows, uint32_t *restrict picks) {
    const uint64_t *words = (const uint64_t *)filter->bits.data, span = filter->span;
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < rows; i++) {
        uint64_t bit = MIN(offsets[i], span);
        picks[count] = (uint32_t)i;
        count += words[bit / 64] >> bit % 64 & 1;
    }
    return count;
}

AVX2 static size_t pick_by_bitmap_avx2(const tarn_runtime_filter *filter, const uint64_t *offsets,
                                       size_t rows, uint32_t *picks) {
    return pick_by_bitmap(filter, offsets, rows, picks);
}

static size_t select_by_bitmap(const tarn_runtime_filter *filter, const tarn_vector *v, size_t rows,
                               uint32_t *picks) {
    uint64_t offsets[TARN_BATCH_ROWS];
    tarn_integer_offsets(v, 0, rows, (int64_t)filter->min.integer, filter->isa, offsets);
    for (size_t i = 0; v->nulls && i < rows; i++) offsets[i] |= -(uint64_t)v->nulls[tarn_vector_entry(v, i)];
    if (filter->isa == TARN_ISA_AVX2) return pick_by_bitmap_avx2(filter, offsets, rows, picks);
    return pick_by_bitmap(filter, offsets, rows, picks);
}

static size_t select_by_bloom(const tarn_runtime_filter *filter, const tarn_vector *v, size_t rows,
                              uint32_t *picks) {
    const uint64_t *words = (const uint64_t *)filter->bits.data;
    uint64_t hashes[TARN_BATCH_ROWS];
    size_t count = 0;
    tarn_hash_vector(v, rows, false, hashes);
    for (size_t i = 0; i < rows; i++) {
        picks[count] = (uint32_t)i;
        count += !(bloom_bits(hashes[i]) & ~words[hashes[i] >> filter->bloom_shift]);
    }
    return count;
}

static size_t select_by_threshold(tarn_runtime_filter *filter, const tarn_vector *v, size_t rows,
                                  uint32_t *picks) {
    threshold now;
    read_threshold(filter, &now);
    uint64_t integers[TARN_BATCH_ROWS];
    bool is_integer = tarn_is_packable(v->type);
    if (is_integer) tarn_integer_offsets(v, 0, rows, 0, filter->isa, integers);
    int64_t limit = (int64_t)now.value.integer;
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        bool passes;
        if (tarn_vector_is_null(v, i)) {
            passes = now.nulls_pass;
        } else if (is_integer) {
            passes = now.descending ? (int64_t)integers[i] >= limit : (int64_t)integers[i] <= limit;
        } else {
            tarn_value value = tarn_vector_get(v, i);
            int order = tarn_value_compare(v->type, &value, &now.value);
            passes = now.descending ? order >= 0 : order <= 0;
        }
        picks[count] = (uint32_t)i;
        count += passes;
    }
    return count;
}

size_t tarn_runtime_filter_select(tarn_runtime_filter *filter, const tarn_vector *v, size_t rows,
                                  uint32_t *picks) {
    switch (atomic_load_explicit(&filter->kind, memory_order_acquire)) {
    case BY_BITMAP: return select_by_bitmap(filter, v, rows, picks);
    case BY_BLOOM: return select_by_bloom(filter, v, rows, picks);
    case BY_THRESHOLD: return select_by_threshold(filter, v, rows, picks);
    default:
        for (size_t i = 0; i < rows; i++) picks[i] = (uint32_t)i;
        return rows;
    }
}
