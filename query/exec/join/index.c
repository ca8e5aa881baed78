#include "exec/join/index.h"

#include "core/hash.h"
#include "core/pool.h"

#define JOB_ROWS ((size_t)32 * TARN_BATCH_ROWS)
#define PREFETCH_DISTANCE 16

/* The most codes for each row, or in all, that make each kind the best. Ranks take 2 bits a code. */
#define DIRECT_CODES_PER_ROW 2
#define DIRECT_CODES (1 << 14)
#define RANKED_CODES_PER_ROW 128
#define RANKED_CODES (1 << 21)

/* Threads build together only from this many rows; the dense kinds gain less from them. */
#define PARALLEL_HASHED_ROWS (1 << 17)
#define PARALLEL_DENSE_ROWS (1 << 22)

typedef struct {
    uint32_t bits, before;
} rank_word;

typedef struct {
    tarn_join_index *index;
    const uint8_t *wanted;
    bool concurrent;
} builder;

static size_t job_end(const tarn_join_index *index, size_t job) {
    return MIN((job + 1) * JOB_ROWS, index->rows->rows);
}

static tarn_status compute_codes(void *context, size_t job, tarn_error *err UNUSED) {
    const builder *b = context;
    tarn_join_index *index = b->index;
    uint64_t *codes = (uint64_t *)index->codes.data;
    size_t end = job_end(index, job);
    for (size_t first = job * JOB_ROWS; first < end; first += TARN_BATCH_ROWS)
        tarn_key_codes(&index->packing, index->rows, index->keys, first, MIN(end - first, TARN_BATCH_ROWS),
                       index->isa, codes + first);
    for (size_t row = job * JOB_ROWS; b->wanted && row < end; row++)
        if (!b->wanted[row]) codes[row] = TARN_NO_CODE;
    return TARN_OK;
}

static ALWAYS_INLINE uint32_t rank_of(rank_word word, uint64_t code) {
    return word.before + (uint32_t)__builtin_popcount(word.bits & ((1u << code % 32) - 1));
}

static tarn_status rank_codes(tarn_join_index *index, tarn_budget *budget, size_t *distinct,
                              tarn_error *err) {
    size_t word_count = index->packing.code_count / 32 + 1;
    TRY(tarn_buffer_alloc_zeroed(budget, word_count * sizeof(rank_word), &index->ranks, err));
    rank_word *words = (rank_word *)index->ranks.data;
    const uint64_t *codes = (const uint64_t *)index->codes.data;
    for (size_t row = 0, rows = index->rows->rows; row < rows; row++)
        if (codes[row] != TARN_NO_CODE) words[codes[row] / 32].bits |= 1u << codes[row] % 32;
    uint32_t before = 0;
    for (size_t w = 0; w < word_count; w++) {
        words[w].before = before;
        if (words[w].bits) before += (uint32_t)__builtin_popcount(words[w].bits);
    }
    *distinct = before;
    return TARN_OK;
}

static ALWAYS_INLINE void link_dense_rows(const builder *b, size_t job) {
    tarn_join_index *index = b->index;
    const uint64_t *codes = (const uint64_t *)index->codes.data;
    const rank_word *words = (const rank_word *)index->ranks.data;
    uint32_t *heads = (uint32_t *)index->heads.data, *next = (uint32_t *)index->next.data, any_link = 0;
    /* Backwards, so that a chain runs forwards. */
    for (size_t row = job_end(index, job); row-- > job * JOB_ROWS;) {
        uint64_t code = codes[row];
        if (code == TARN_NO_CODE) continue;
        uint32_t *head = &heads[words ? rank_of(words[code / 32], code) : code], link = (uint32_t)row + 1;
        if (b->concurrent) {
            next[row] = __atomic_exchange_n(head, link, __ATOMIC_RELAXED);
        } else {
            next[row] = *head;
            *head = link;
        }
        any_link |= next[row];
    }
    if (any_link) atomic_store(&index->has_duplicates, true);
}

AVX2 static tarn_status link_dense_avx2(void *context, size_t job, tarn_error *err UNUSED) {
    link_dense_rows(context, job);
    return TARN_OK;
}

static tarn_status link_dense(void *context, size_t job, tarn_error *err UNUSED) {
    link_dense_rows(context, job);
    return TARN_OK;
}

/* A slot is chosen by the hash's high bits and tagged with its low ones. Hashing the code again also parts it
 * from the hash that chose a partition. */
static inline uint64_t tag_of(uint64_t hash) {
    return hash << 32;
}

static inline bool has_tag(uint64_t slot, uint64_t tag) {
    return (slot ^ tag) >> 32 == 0;
}

static ALWAYS_INLINE bool is_key_of(const tarn_join_index *index, size_t indexed, uint64_t code,
                                    const tarn_batch *rows, tarn_key_columns keys, size_t row) {
    if (index->packing.ranges) return ((const uint64_t *)index->codes.data)[indexed] == code;
    return tarn_keys_equal(index->rows, index->keys, indexed, rows, keys, row);
}

/* Returns the link that follows the row. */
static ALWAYS_INLINE uint32_t insert(const builder *b, size_t row, uint64_t code) {
    const tarn_join_index *index = b->index;
    uint64_t *slots = (uint64_t *)index->slots.data, hash = tarn_hash_u64(code), tag = tag_of(hash);
    for (size_t at = hash >> index->slot_shift;;) {
        uint64_t slot = __atomic_load_n(&slots[at], __ATOMIC_RELAXED), own = tag | (row + 1);
        if (slot && !(has_tag(slot, tag) &&
                      is_key_of(index, (uint32_t)slot - 1, code, index->rows, index->keys, row))) {
            at = (at + 1) & UINT64_MAX >> index->slot_shift;
        } else if (!b->concurrent) {
            slots[at] = own;
            return (uint32_t)slot;
        } else if (__atomic_compare_exchange_n(&slots[at], &slot, own, false, __ATOMIC_RELAXED,
                                               __ATOMIC_RELAXED)) {
            return (uint32_t)slot;
        }
    }
}

static tarn_status link_hashed(void *context, size_t job, tarn_error *err UNUSED) {
    const builder *b = context;
    tarn_join_index *index = b->index;
    const uint64_t *codes = (const uint64_t *)index->codes.data, *slots = (const uint64_t *)index->slots.data;
    uint32_t *next = (uint32_t *)index->next.data, any_link = 0;
    for (size_t row = job_end(index, job); row-- > job * JOB_ROWS;) {
        if (row >= PREFETCH_DISTANCE)
            __builtin_prefetch(&slots[tarn_hash_u64(codes[row - PREFETCH_DISTANCE]) >> index->slot_shift], 1);
        if (codes[row] != TARN_NO_CODE) any_link |= next[row] = insert(b, row, codes[row]);
    }
    if (any_link) atomic_store(&index->has_duplicates, true);
    return TARN_OK;
}

static tarn_index_kind choose_kind(const tarn_key_packing *packing, size_t rows) {
    if (!packing->ranges) return TARN_INDEX_HASHED;
    if (packing->code_count <= MAX(rows * DIRECT_CODES_PER_ROW, DIRECT_CODES)) return TARN_INDEX_DIRECT;
    return packing->code_count <= MAX(rows * RANKED_CODES_PER_ROW, RANKED_CODES) ? TARN_INDEX_RANKED
                                                                                 : TARN_INDEX_HASHED;
}

tarn_status tarn_join_index_build(tarn_join_index *index, const tarn_env *env, const tarn_batch *rows,
                                  tarn_key_columns keys, const uint8_t *wanted, tarn_arena *arena,
                                  tarn_error *err) {
    *index = (tarn_join_index){.isa = env->isa, .rows = rows, .keys = keys};
    size_t count = rows->rows, jobs = (count + JOB_ROWS - 1) / JOB_ROWS;
    builder b = {index, wanted, false};
    TRY(tarn_key_packing_choose(&index->packing, rows, keys, env->isa, arena, err));
    TRY(tarn_buffer_alloc(env->budget, count * sizeof(uint64_t), &index->codes, err));
    TRY(tarn_buffer_alloc(env->budget, count * sizeof(uint32_t), &index->next, err));
    TRY(tarn_pool_run(env->pool, jobs, compute_codes, &b, err));

    index->kind = choose_kind(&index->packing, count);
    bool is_hashed = index->kind == TARN_INDEX_HASHED;
    tarn_job link = is_hashed ? link_hashed : env->isa == TARN_ISA_AVX2 ? link_dense_avx2 : link_dense;
    if (is_hashed) {
        size_t slot_count = tarn_next_power_of_two(MAX(count * 2, 1024));
        index->slot_shift = 64 - (unsigned)__builtin_ctzll(slot_count);
        TRY(tarn_buffer_alloc_zeroed(env->budget, slot_count * sizeof(uint64_t), &index->slots, err));
    } else {
        size_t head_count = index->packing.code_count;
        if (index->kind == TARN_INDEX_RANKED) TRY(rank_codes(index, env->budget, &head_count, err));
        /* The extra head stays empty, for the codes that have no rows. */
        TRY(tarn_buffer_alloc_zeroed(env->budget, (head_count + 1) * sizeof(uint32_t), &index->heads, err));
    }
    b.concurrent =
        tarn_pool_threads(env->pool) > 1 && count >= (is_hashed ? PARALLEL_HASHED_ROWS : PARALLEL_DENSE_ROWS);
    TRY(tarn_pool_run(b.concurrent ? env->pool : NULL, jobs, link, &b, err));
    if (!is_hashed || !index->packing.ranges) tarn_buffer_done(&index->codes);
    if (!atomic_load(&index->has_duplicates)) tarn_buffer_done(&index->next);
    return TARN_OK;
}

void tarn_join_index_done(tarn_join_index *index) {
    tarn_buffer *buffers[] = {&index->codes, &index->heads, &index->ranks, &index->slots, &index->next};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) tarn_buffer_done(buffers[i]);
}

static ALWAYS_INLINE void find_dense(const tarn_join_index *index, const uint64_t *codes, size_t count,
                                     uint32_t *restrict links) {
    const uint32_t *heads = (const uint32_t *)index->heads.data;
    const rank_word *words = (const rank_word *)index->ranks.data;
    uint64_t absent = index->packing.code_count;
    if (!words) {
        for (size_t i = 0; i < count; i++) links[i] = heads[MIN(codes[i], absent)];
        return;
    }
    uint32_t empty_head = (uint32_t)(index->heads.size / sizeof *heads - 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t code = MIN(codes[i], absent);
        rank_word word = words[code / 32];
        uint32_t present = -(word.bits >> code % 32 & 1);
        links[i] = (rank_of(word, code) & present) | (empty_head & ~present);
    }
    for (size_t i = 0; i < count; i++) links[i] = heads[links[i]];
}

AVX2 static void find_dense_avx2(const tarn_join_index *index, const uint64_t *codes, size_t count,
                                 uint32_t *links) {
    find_dense(index, codes, count, links);
}

/* In passes, so that the cache misses of many rows overlap: slots, then tags, then keys. */
static void find_hashed(const tarn_join_index *index, const uint64_t *codes, const tarn_batch *probe,
                        tarn_key_columns keys, uint32_t *restrict links) {
    const uint64_t *slots = (const uint64_t *)index->slots.data;
    size_t count = probe->rows, mask = UINT64_MAX >> index->slot_shift, pending = 0;
    uint64_t places[TARN_BATCH_ROWS + PREFETCH_DISTANCE], tags[TARN_BATCH_ROWS];
    uint32_t rows[TARN_BATCH_ROWS];
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = tarn_hash_u64(codes[i]);
        places[i] = hash >> index->slot_shift;
        tags[i] = tag_of(hash);
    }
    memset(places + count, 0, PREFETCH_DISTANCE * sizeof *places);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&slots[places[i + PREFETCH_DISTANCE]]);
        rows[pending] = (uint32_t)i;
        pending += (slots[places[i]] != 0) & (codes[i] != TARN_NO_CODE);
        links[i] = 0;
    }
    while (pending) {
        uint32_t tagged[TARN_BATCH_ROWS];
        size_t left = 0, tagged_count = 0;
        for (size_t p = 0; p < pending; p++) {
            uint32_t i = rows[p];
            uint64_t slot = slots[places[i]];
            bool is_tagged = has_tag(slot, tags[i]);
            links[i] = is_tagged ? (uint32_t)slot : 0;
            places[i] = (places[i] + 1) & mask;
            rows[left] = tagged[tagged_count] = i;
            left += (slot != 0) & !is_tagged;
            tagged_count += (slot != 0) & is_tagged;
        }
        for (size_t t = 0; t < tagged_count; t++) {
            uint32_t i = tagged[t];
            if (LIKELY(is_key_of(index, links[i] - 1, codes[i], probe, keys, i))) continue;
            links[i] = 0;
            rows[left++] = i;
        }
        pending = left;
    }
}

void tarn_join_index_find(const tarn_join_index *index, const tarn_batch *probe, tarn_key_columns keys,
                          uint32_t *links) {
    uint64_t codes[TARN_BATCH_ROWS];
    tarn_key_codes(&index->packing, probe, keys, 0, probe->rows, index->isa, codes);
    if (index->kind == TARN_INDEX_HASHED)
        find_hashed(index, codes, probe, keys, links);
    else if (index->isa == TARN_ISA_AVX2)
        find_dense_avx2(index, codes, probe->rows, links);
    else
        find_dense(index, codes, probe->rows, links);
}
