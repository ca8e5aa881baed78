#include "exec/spill/staging.h"

#include "exec/spill/chunk.h"

typedef struct {
    uint32_t partition, rows;
} run;

tarn_status tarn_staging_init(tarn_staging *staging, const tarn_type *const *types, size_t column_count,
                              size_t partition_count, tarn_budget *budget, tarn_error *err) {
    *staging =
        (tarn_staging){.partition_count = partition_count, .runs.budget = budget, .numbers.budget = budget};
    return tarn_rows_init(&staging->rows, types, column_count, budget, err);
}

void tarn_staging_clear(tarn_staging *staging) {
    tarn_rows_clear(&staging->rows);
    staging->bytes = staging->runs.size = 0;
}

void tarn_staging_done(tarn_staging *staging) {
    tarn_rows_done(&staging->rows);
    tarn_buffer_done(&staging->runs);
    tarn_buffer_done(&staging->numbers);
    *staging = (tarn_staging){0};
}

tarn_status tarn_staging_append(tarn_staging *staging, size_t partition, const tarn_batch *batch,
                                const uint32_t *picks, size_t count, tarn_error *err) {
    TRY(tarn_buffer_append(&staging->runs, &(run){(uint32_t)partition, (uint32_t)count}, sizeof(run), err));
    staging->bytes += tarn_batch_bytes(batch, picks, count);
    return tarn_rows_append(&staging->rows, batch, picks, count, err);
}

/* Room for a counting sort of `rows` rows: `*starts` is zeroed, and the order follows it. */
static tarn_status start_counting(tarn_staging *staging, size_t rows, uint32_t **starts, tarn_error *err) {
    size_t count = staging->partition_count + 1;
    TRY(tarn_buffer_reserve(&staging->numbers, (count + rows) * sizeof **starts, err));
    *starts = memset(staging->numbers.data, 0, count * sizeof **starts);
    return TARN_OK;
}

/* Each batch is put in order while it is in the cache, so that making chunks later reads whole cache
 * lines. */
tarn_status tarn_staging_scatter(tarn_staging *staging, const tarn_batch *batch, const uint32_t *partitions,
                                 tarn_error *err) {
    size_t rows = batch->rows, partition_count = staging->partition_count;
    uint32_t *starts;
    TRY(start_counting(staging, rows, &starts, err));
    TRY(tarn_buffer_reserve(&staging->runs,
                            staging->runs.size + (MIN(rows, partition_count) + 1) * sizeof(run), err));
    uint32_t *order = starts + partition_count + 1;
    run *next = (run *)(staging->runs.data + staging->runs.size);
    for (size_t row = 0; row < rows; row++) starts[partitions[row] + 1]++;
    for (uint32_t p = 0; p < partition_count; p++) {
        *next = (run){p, starts[p + 1]};
        next += starts[p + 1] > 0;
        starts[p + 1] += starts[p];
    }
    staging->runs.size = (size_t)((uint8_t *)next - staging->runs.data);
    for (uint32_t row = 0; row < rows; row++) order[starts[partitions[row]]++] = row;
    staging->bytes += tarn_batch_bytes(batch, NULL, rows);
    return tarn_rows_append(&staging->rows, batch, order, rows, err);
}

tarn_status tarn_staging_order(tarn_staging *staging, const uint32_t **order, const uint32_t **ends,
                               tarn_error *err) {
    uint32_t *starts;
    TRY(start_counting(staging, staging->rows.rows, &starts, err));
    uint32_t *rows = starts + staging->partition_count + 1;
    const run *runs = (const run *)staging->runs.data;
    size_t run_count = staging->runs.size / sizeof *runs;
    for (size_t r = 0; r < run_count; r++) starts[runs[r].partition + 1] += runs[r].rows;
    for (size_t p = 1; p < staging->partition_count; p++) starts[p] += starts[p - 1];
    for (uint32_t r = 0, first = 0; r < run_count; first += runs[r++].rows) {
        uint32_t *to = rows + starts[runs[r].partition], count = runs[r].rows;
        starts[runs[r].partition] += count;
        for (uint32_t i = 0; i < count; i++) to[i] = first + i;
    }
    *order = rows;
    *ends = starts;
    return TARN_OK;
}
