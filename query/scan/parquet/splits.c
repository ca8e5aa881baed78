#include "scan/parquet/splits.h"

/* Smaller than most row groups, so that threads take those one by one. */
#define DEFAULT_SPLIT_BYTES ((uint64_t)256 << 10)
#define DEFAULT_OPEN_COST_BYTES ((uint64_t)32 << 10)
#define LEAST_SPLIT_BYTES ((uint64_t)1 << 10)
#define MOST_FILE_BYTES ((uint64_t)1 << 40) /* a log may claim any size */

/* Each piece of a row group decodes the dictionaries again. */
#define LEAST_PIECE_ROWS ((uint64_t)256 * TARN_BATCH_ROWS)

tarn_status tarn_splits_plan(const tarn_file_set *set, tarn_file_numbers files, const tarn_settings *settings,
                             tarn_arena *arena, tarn_splits *out, tarn_error *err) {
    uint64_t open_cost = settings->open_cost_bytes > 0
                             ? MIN((uint64_t)settings->open_cost_bytes, MOST_FILE_BYTES)
                             : DEFAULT_OPEN_COST_BYTES;
    *out = (tarn_splits){.files = files,
                         .split_bytes = settings->split_bytes > 0 ? (uint64_t)settings->split_bytes
                                                                  : DEFAULT_SPLIT_BYTES};
    NEW(out->starts, files.count + 1, arena, err);
    for (size_t i = 0; i < files.count; i++)
        out->starts[i + 1] =
            out->starts[i] + MIN(tarn_file_set_size(set, files.items[i]), MOST_FILE_BYTES) + open_cost;
    uint64_t total = out->starts[files.count];
    if (settings->min_splits > 0)
        out->split_bytes = MIN(out->split_bytes, total / (uint64_t)settings->min_splits);
    out->split_bytes = MAX(out->split_bytes, LEAST_SPLIT_BYTES);
    out->count = (total + out->split_bytes - 1) / out->split_bytes;
    return TARN_OK;
}

/* A file belongs to the split in which it starts, and to one more for each further split's worth of bytes. */
uint64_t tarn_splits_parts_of(const tarn_splits *splits, size_t place) {
    return MAX((splits->starts[place + 1] - splits->starts[place]) / splits->split_bytes, 1);
}

bool tarn_splits_next_part(const tarn_splits *splits, uint64_t split, size_t *place, tarn_file_part *out) {
    for (; *place < splits->files.count; ++*place) {
        uint64_t first = splits->starts[*place] / splits->split_bytes,
                 parts = tarn_splits_parts_of(splits, *place);
        if (first > split) break;
        if (split >= first + parts) continue;
        *out = (tarn_file_part){(*place)++, split - first, parts};
        return true;
    }
    if (*place) --*place; /* that file may have parts to come */
    return false;
}

size_t tarn_row_group_at(const tarn_parquet_metadata *metadata, uint64_t row) {
    size_t low = 0, high = metadata->row_group_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (metadata->row_groups[middle].first_row <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

uint64_t tarn_part_first_row(const tarn_parquet_metadata *metadata, uint64_t part, uint64_t parts,
                             size_t most_pieces) {
    uint64_t row = (uint64_t)((tarn_u128)metadata->rows * part / parts);
    if (row == metadata->rows) return row;
    const tarn_parquet_row_group *group = &metadata->row_groups[tarn_row_group_at(metadata, row)];
    uint64_t pieces = MAX(MIN(group->rows / LEAST_PIECE_ROWS, most_pieces), 1),
             piece_rows = (group->rows + pieces - 1) / pieces;
    return group->first_row + (row - group->first_row) / piece_rows * piece_rows;
}
