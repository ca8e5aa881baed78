#include "commands/maintain/z_order.h"

#include "bind/build.h"
#include "core/hash.h"
#include "exec/operator.h"
#include "exec/sort/order.h"
#include "view.h"

#define MOST_RANK_BITS 10
#define SAMPLES_PER_PARTITION 4096
#define SAMPLES_IN_ALL ((size_t)1 << 20)
#define SIGN_BIT ((uint64_t)1 << 63)

typedef struct {
    unsigned shift;
    uint32_t last, most_samples;
} cells;

/* One column's samples, in order of partition and value. */
typedef struct {
    tarn_vector values;
    uint64_t *numbers; /* the same as unsigned numbers in that order; NULL for types wider than 64 bits */
    /* A partition's numbers are cut into cells of equal width, so that a search starts near its end. */
    cells *cells;
    uint32_t *cell_starts; /* as many as the samples: for each cell, the samples in earlier ones */
} ranking;

typedef struct {
    const tarn_snapshot *snapshot;
    const tarn_indexes *columns;
    uint64_t *strides;   /* for each partition: one row in so many is sampled */
    tarn_range *samples; /* for each partition: its part of each ranking */
    ranking rankings[TARN_MAX_Z_ORDER_COLUMNS];
    unsigned rank_bits;
    uint64_t spread[1 << MOST_RANK_BITS]; /* a rank's bits, with room between them for the other columns' */

    tarn_rows sampled; /* the columns, then the partition */
    uint64_t rows_seen, next_sample;
} curve;

/* Where the run of rows from one file that starts at `first` ends, and that file's partition. */
static size_t end_of_file(const curve *c, const tarn_vector *files, size_t first, size_t rows,
                          uint32_t *partition) {
    const int32_t *places = files->data;
    int32_t place = places[tarn_vector_entry(files, first)];
    size_t end = files->shape == TARN_CONSTANT ? rows : first + 1;
    while (end < rows && places[tarn_vector_entry(files, end)] == place) end++;
    *partition = c->snapshot->files[place]->partition;
    return end;
}

/* Gaps are random, so that no rhythm in the data is mistaken for the whole. */
static tarn_status sample_batch(void *context, const tarn_batch *batch, tarn_error *err) {
    curve *c = context;
    size_t count = c->columns->count;
    uint32_t picks[TARN_BATCH_ROWS], partition;
    for (size_t first = 0, end; first < batch->rows; first = end) {
        end = end_of_file(c, &batch->columns[count], first, batch->rows, &partition);
        uint64_t stride = c->strides[partition];
        size_t picked = 0;
        c->next_sample = MIN(c->next_sample, c->rows_seen + first + 2 * stride - 2);
        for (; c->next_sample < c->rows_seen + end;
             c->next_sample += 1 + tarn_hash_u64(c->next_sample) % (2 * stride - 1))
            picks[picked++] = (uint32_t)(c->next_sample - c->rows_seen);
        for (size_t i = 0; picked && i < count; i++)
            TRY(tarn_column_append(&c->sampled.columns[i], &batch->columns[i], picks, picked, err));
        for (size_t i = 0; i < picked; i++)
            TRY(tarn_column_append_value(&c->sampled.columns[count], &(tarn_value){.integer = partition},
                                         err));
        c->sampled.rows += picked;
        c->samples[partition].length += (uint32_t)picked;
    }
    c->rows_seen += batch->rows;
    return TARN_OK;
}

static bool fits_number(const tarn_type *type) {
    return tarn_type_width(type) <= sizeof(uint64_t);
}

static uint64_t real_number(double value) {
    uint64_t bits;
    value = isnan(value) ? NAN : value + 0.0;
    memcpy(&bits, &value, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

/* For each entry of the vector. Nulls come first. */
static void to_numbers(const tarn_vector *v, size_t count, uint64_t *out) {
#define INTEGERS(T) \
    for (size_t i = 0; i < count; i++) out[i] = (uint64_t)(int64_t)((const T *)v->data)[i] ^ SIGN_BIT; \
    break
    switch (tarn_type_storage(v->type)) {
    case TARN_I8: INTEGERS(int8_t);
    case TARN_I16: INTEGERS(int16_t);
    case TARN_I32: INTEGERS(int32_t);
    case TARN_I64: INTEGERS(int64_t);
    default:
        for (size_t i = 0; i < count; i++)
            out[i] = real_number(v->type->id == TARN_FLOAT ? ((const float *)v->data)[i]
                                                           : ((const double *)v->data)[i]);
    }
#undef INTEGERS
    for (size_t i = 0; v->nulls && i < count; i++) out[i] = v->nulls[i] ? 0 : out[i];
}

static uint32_t cell_of(cells grid, uint64_t least, uint64_t number) {
    return (uint32_t)MIN((MAX(number, least) - least) >> grid.shift, grid.last);
}

static cells cut_into_cells(const uint64_t *samples, uint32_t count, uint32_t *starts) {
    cells grid = {0};
    if (!count) return grid;
    while (grid.shift < 63 && (samples[count - 1] - samples[0]) >> grid.shift >= count) grid.shift++;
    grid.last = (uint32_t)MIN((samples[count - 1] - samples[0]) >> grid.shift, count - 1);
    for (uint32_t cell = 0, passed = 0; cell <= grid.last; cell++) {
        starts[cell] = passed;
        while (passed < count && cell_of(grid, samples[0], samples[passed]) == cell) passed++;
        grid.most_samples = MAX(grid.most_samples, passed - starts[cell]);
    }
    return grid;
}

static tarn_status sort_samples(tarn_query *q, curve *c) {
    tarn_batch sampled = tarn_rows_batch(&c->sampled);
    uint32_t *order, next = 0;
    for (size_t i = 0; i < c->snapshot->partitions.rows; i++) {
        c->samples[i].offset = next;
        next += c->samples[i].length;
    }
    NEW_RAW(order, sampled.rows, &q->arena, q->err);
    for (uint32_t i = 0; i < c->columns->count; i++) {
        ranking *r = &c->rankings[i];
        tarn_sort_column keys[] = {{(uint32_t)c->columns->count}, {i, .nulls_first = true}};
        TRY(tarn_order_rows(&q->env, &sampled, (tarn_ordering){keys, COUNT_OF(keys)}, order, q->err));
        TRY(tarn_vector_gather(&q->arena, &sampled.columns[i], order, sampled.rows, &r->values, q->err));
        if (!fits_number(r->values.type)) continue;
        NEW_RAW(r->numbers, sampled.rows, &q->arena, q->err);
        to_numbers(&r->values, sampled.rows, r->numbers);
        NEW_RAW(r->cell_starts, sampled.rows, &q->arena, q->err);
        NEW_RAW(r->cells, c->snapshot->partitions.rows, &q->arena, q->err);
        for (size_t partition = 0; partition < c->snapshot->partitions.rows; partition++) {
            tarn_range range = c->samples[partition];
            r->cells[partition] =
                cut_into_cells(r->numbers + range.offset, range.length, r->cell_starts + range.offset);
        }
    }
    return TARN_OK;
}

/* Replaces each number by how many samples are below it. All searches take a step together, without branches,
 * so that their loads overlap. */
static void rank_numbers(const ranking *r, tarn_range range, cells grid, const uint64_t *numbers,
                         size_t count, uint32_t *out) {
    const uint64_t *samples = r->numbers + range.offset;
    const uint32_t *starts = r->cell_starts + range.offset;
    uint32_t window = MIN(grid.most_samples + 1, range.length);
    for (size_t i = 0; i < count; i++) {
        uint32_t start = window ? starts[cell_of(grid, samples[0], numbers[i])] : 0;
        out[i] = MIN(start, range.length - window);
    }
    for (size_t left = window; left > 1; left -= left / 2) {
        uint32_t step = (uint32_t)(left / 2);
        const uint64_t *middle = samples + step - 1;
        for (size_t i = 0; i < count; i++) out[i] += step & -(uint32_t)(middle[out[i]] < numbers[i]);
    }
}

static void rank_values(const tarn_vector *samples, tarn_range range, const tarn_vector *v, size_t count,
                        uint32_t *out) {
    bool is_text = tarn_type_storage(v->type) == TARN_VIEWS && !v->nulls && !samples->nulls;
    for (size_t i = 0; i < count; i++) {
        out[i] = 0;
        for (uint32_t left = range.length; left > 1; left -= left / 2) {
            size_t middle = range.offset + out[i] + left / 2 - 1;
            int order = is_text ? tarn_string_compare((const tarn_string *)samples->data + middle,
                                                      (const tarn_string *)v->data + i)
                                : tarn_vector_compare(samples, middle, v, i);
            out[i] += order < 0 ? left / 2 : 0;
        }
    }
}

/* Ranks of a dictionary's entries, kept while batches share it. */
typedef struct {
    uint64_t dictionary_id;
    uint32_t partition;
    tarn_buffer ranks;
} rank_cache;

typedef struct {
    rank_cache columns[TARN_MAX_Z_ORDER_COLUMNS];
} curve_local;

static tarn_status rank_entries(tarn_task *task, size_t column, const tarn_vector *v, uint32_t partition,
                                const uint32_t **out) {
    const curve *c = task->plan->custom.state;
    const ranking *r = &c->rankings[column];
    rank_cache *cache = &((curve_local *)task->local)->columns[column];
    tarn_range range = c->samples[partition];
    uint64_t id = v->shape == TARN_DICTIONARY ? v->dictionary_id : 0, *numbers;
    cache->ranks.budget = task->budget;
    TRY(tarn_buffer_reserve(&cache->ranks, v->entries * sizeof(uint32_t), task->err));
    uint32_t *ranks = (uint32_t *)cache->ranks.data;
    *out = ranks;
    if (id && cache->dictionary_id == id && cache->partition == partition) return TARN_OK;
    cache->dictionary_id = 0;
    tarn_vector entries = tarn_vector_entries(v);
    if (r->numbers) {
        NEW_RAW(numbers, v->entries, task->scratch, task->err);
        to_numbers(&entries, v->entries, numbers);
        rank_numbers(r, range, r->cells[partition], numbers, v->entries, ranks);
    } else {
        rank_values(&r->values, range, &entries, v->entries, ranks);
    }
    uint64_t scale = ((uint64_t)1 << (32 + c->rank_bits)) / MAX(range.length, 1);
    for (size_t i = 0; i < v->entries; i++) ranks[i] = (uint32_t)(ranks[i] * scale >> 32);
    cache->dictionary_id = id;
    cache->partition = partition;
    return TARN_OK;
}

static tarn_status add_keys(tarn_task *task, const tarn_batch *in, tarn_batch *out, UNUSED tarn_flow *flow) {
    const curve *c = task->plan->custom.state;
    size_t last = in->column_count - 1, count = c->columns->count;
    uint64_t *keys;
    uint32_t partition;
    NEW(keys, in->rows, task->scratch, task->err);
    for (size_t first = 0, end; first < in->rows; first = end) {
        end = end_of_file(c, &in->columns[last], first, in->rows, &partition);
        for (size_t i = 0; i < count; i++) {
            tarn_vector v;
            const uint32_t *ranks;
            TRY(tarn_vector_slice(task->scratch, &in->columns[c->columns->items[i]], first, end - first, &v,
                                  task->err));
            if (v.shape == TARN_DICTIONARY && !v.dictionary_id && v.entries > end - first)
                TRY(tarn_vector_flatten(task->scratch, &v, end - first, &v, task->err));
            TRY(rank_entries(task, i, &v, partition, &ranks));
            for (size_t row = first; row < end; row++)
                keys[row] |= c->spread[ranks[tarn_vector_entry(&v, row - first)]] << (count - 1 - i);
        }
    }
    memcpy(out->columns, in->columns, last * sizeof *in->columns);
    const tarn_type *type = task->plan->columns.items[last].type;
    for (size_t row = 0; type->id == TARN_INT && row < in->rows; row++)
        ((uint32_t *)keys)[row] = (uint32_t)keys[row];
    out->columns[last] = (tarn_vector){type, TARN_FLAT, (uint32_t)in->rows, keys};
    out->rows = in->rows;
    return TARN_OK;
}

static void local_done(void *state) {
    for (size_t i = 0; i < TARN_MAX_Z_ORDER_COLUMNS; i++)
        tarn_buffer_done(&((curve_local *)state)->columns[i].ranks);
}

static const tarn_operator key_operator = {
    .name = "ZOrderKey", .local_size = sizeof(curve_local), .transform = add_keys, .local_done = local_done};

static tarn_status choose_strides(tarn_query *q, curve *c, const tarn_indexes *files) {
    const tarn_snapshot *snapshot = c->snapshot;
    size_t partitions = 0;
    NEW(c->strides, snapshot->partitions.rows, &q->arena, q->err);
    NEW(c->samples, snapshot->partitions.rows, &q->arena, q->err);
    for (size_t i = 0; i < files->count; i++) {
        const tarn_data_file *file = snapshot->files[files->items[i]];
        uint64_t rows;
        TRY(tarn_data_file_count_rows(&q->env, snapshot->path, file, &rows, q->err));
        partitions += !c->strides[file->partition];
        c->strides[file->partition] += rows + 1;
    }
    size_t wanted = MIN(SAMPLES_PER_PARTITION, SAMPLES_IN_ALL / MAX(partitions, 1) + 1);
    for (size_t i = 0; i < snapshot->partitions.rows; i++) c->strides[i] = c->strides[i] / wanted + 1;
    return TARN_OK;
}

static void release_samples(void *rows) {
    tarn_rows_done(rows);
}

static tarn_status take_samples(tarn_query *q, curve *c, const tarn_relation *relation) {
    const tarn_type *types[TARN_MAX_Z_ORDER_COLUMNS + 1];
    tarn_column_list picked = {0};
    tarn_plan *plan;
    TRY_ALLOC(plan = tarn_plan_scan(q, relation), q->err);
    TRY(tarn_plan_add_scan_column(q, plan, TARN_SCAN_FILE_INDEX, "file"));
    for (size_t i = 0; i <= c->columns->count; i++) {
        APPEND(q, picked,
               plan->columns.items[i < c->columns->count ? c->columns->items[i] : plan->columns.count - 1]);
        types[i] = picked.items[i].type;
    }
    TRY(tarn_query_own(q, release_samples, &c->sampled));
    TRY(tarn_rows_init(&c->sampled, types, picked.count, q->env.budget, q->err));
    TRY(tarn_build_project(q, &plan, &picked));
    TRY(tarn_run_plan(q, plan, sample_batch, c));
    return sort_samples(q, c);
}

tarn_status tarn_add_z_order_key(tarn_query *q, const tarn_snapshot *snapshot, const tarn_indexes *files,
                                 const tarn_indexes *columns, tarn_plan **scan) {
    curve *c;
    NEW(c, 1, &q->arena, q->err);
    c->snapshot = snapshot;
    c->columns = columns;
    c->rank_bits = (unsigned)MIN(MOST_RANK_BITS, 63 / columns->count);
    for (uint64_t rank = 0; rank < COUNT_OF(c->spread); rank++)
        for (unsigned bit = 0; bit < c->rank_bits; bit++)
            c->spread[rank] |= (rank >> bit & 1) << (bit * columns->count);
    TRY(choose_strides(q, c, files));
    TRY(take_samples(q, c, (*scan)->scan.relation));

    tarn_column_list kept = {0};
    TRY(tarn_columns_append(q, &kept, &(*scan)->columns));
    APPEND(q, kept,
           tarn_new_column(q, tarn_type_of(c->rank_bits * columns->count < 32 ? TARN_INT : TARN_BIGINT),
                           "z_order"));
    TRY(tarn_plan_add_scan_column(q, *scan, TARN_SCAN_FILE_INDEX, "file"));
    TRY_ALLOC(*scan = tarn_plan_over(q, TARN_PLAN_CUSTOM, *scan), q->err);
    (*scan)->columns = kept;
    (*scan)->custom.op = &key_operator;
    (*scan)->custom.state = c;
    return TARN_OK;
}
