#include "commands/sink/router.h"

#include "core/spark_hash.h"

tarn_status tarn_router_init(tarn_router *router, tarn_sink_files *files, bool has_parts, tarn_arena *arena,
                             tarn_error *err) {
    const tarn_metadata *metadata = tarn_transaction_metadata(files->txn);
    *router = (tarn_router){files, metadata, metadata->bucketing.count && !files->request.is_change_file,
                            arena, has_parts};
    size_t levels = metadata->partition_columns.count + has_parts + router->has_buckets;
    NEW(router->levels, levels, arena, err);
    router->level_count = levels;
    for (size_t i = 0; i < levels; i++) {
        tarn_write_dictionary_init(&router->levels[i].values, arena->budget);
        tarn_write_dictionary_init(&router->levels[i].pairs, arena->budget);
    }
    return TARN_OK;
}

void tarn_router_done(tarn_router *router) {
    for (size_t i = 0; i < router->level_count; i++) {
        tarn_write_dictionary_done(&router->levels[i].values);
        tarn_write_dictionary_done(&router->levels[i].pairs);
    }
    router->level_count = 0;
}

/* A value's bytes. A null has none, like the empty string, which is the same partition. */
static tarn_string bytes_of(const tarn_vector *v, size_t width, bool is_text, size_t entry) {
    if (v->nulls && v->nulls[entry]) return tarn_string_of("", 0);
    if (is_text) return ((const tarn_string *)v->data)[entry];
    const uint8_t *bytes = (const uint8_t *)v->data + entry * width;
    switch (width) {
    case sizeof(int32_t): return tarn_string_of(bytes, sizeof(int32_t));
    case sizeof(int64_t): return tarn_string_of(bytes, sizeof(int64_t));
    default: return tarn_string_of(bytes, width);
    }
}

static tarn_status code_values(tarn_router_level *level, const tarn_vector *v, size_t rows,
                               tarn_arena *scratch, uint32_t *codes, tarn_error *err) {
    bool by_entry = v->shape != TARN_FLAT && v->entries < rows,
         is_text = tarn_type_storage(v->type) == TARN_VIEWS;
    size_t count = by_entry ? v->entries : rows, width = tarn_type_width(v->type);
    tarn_string *values;
    uint32_t *found = codes;
    NEW_RAW(values, count, scratch, err);
    if (by_entry) NEW_RAW(found, count, scratch, err);
    for (size_t i = 0; i < count; i++)
        values[i] = bytes_of(v, width, is_text, by_entry ? i : tarn_vector_entry(v, i));
    TRY(tarn_write_dictionary_strings(&level->values, values, count, found, err));
    for (size_t row = 0; by_entry && row < rows; row++) codes[row] = found[tarn_vector_entry(v, row)];
    return TARN_OK;
}

static void find_buckets(const tarn_bucketing *bucketing, const tarn_batch *batch, uint32_t *buckets) {
    int32_t *hashes = (int32_t *)buckets;
    for (size_t row = 0; row < batch->rows; row++) hashes[row] = TARN_SPARK_HASH_SEED;
    for (size_t i = 0; i < bucketing->columns.count; i++)
        tarn_spark_murmur3(&batch->columns[bucketing->columns.items[i]], batch->rows, hashes);
    for (size_t row = 0; row < batch->rows; row++)
        buckets[row] = tarn_spark_bucket(hashes[row], (int32_t)bucketing->count);
}

tarn_status tarn_router_find(tarn_sink_files *files, const tarn_vector *values, size_t row, int32_t bucket,
                             int32_t part, tarn_arena *scratch, tarn_destination **out, tarn_error *err) {
    const tarn_metadata *metadata = tarn_transaction_metadata(files->txn);
    const tarn_indexes *columns = &metadata->partition_columns;
    SCOPED(tarn_buffer_done) tarn_buffer key = {.budget = scratch->budget};
    tarn_value *partition;
    NEW(partition, columns->count, scratch, err);
    TRY(tarn_buffer_append(&key, (int32_t[]){bucket, part}, sizeof bucket + sizeof part, err));
    for (size_t i = 0; i < columns->count; i++) {
        const tarn_vector *v = &values[i];
        tarn_string bytes = bytes_of(v, tarn_type_width(v->type), tarn_type_storage(v->type) == TARN_VIEWS,
                                     tarn_vector_entry(v, row));
        TRY(tarn_buffer_append(&key, &bytes.length, sizeof bytes.length, err));
        TRY(tarn_buffer_append(&key, tarn_string_data(&bytes), bytes.length, err));
        partition[i] = bytes.length ? tarn_vector_get(v, row) : (tarn_value){.is_null = true};
        const tarn_field *field = &metadata->schema->fields[columns->items[i]];
        if (partition[i].is_null && field->not_null)
            return tarn_fail(err, TARN_INVALID, "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
                             "column `%s` is NOT NULL, and an empty partition value counts as NULL",
                             field->name);
    }
    return tarn_sink_destination(files, &key, partition, bucket, out, err);
}

static tarn_status add_destination(tarn_router *router, const tarn_batch *batch, size_t row, int32_t bucket,
                                   tarn_arena *scratch, tarn_error *err) {
    const tarn_indexes *columns = &router->metadata->partition_columns;
    tarn_vector *values;
    tarn_destination *destination;
    NEW(values, columns->count, scratch, err);
    for (size_t i = 0; i < columns->count; i++) values[i] = batch->columns[columns->items[i]];
    int32_t part = router->has_parts
                       ? (int32_t)tarn_vector_get(&batch->columns[batch->column_count - 1], row).integer
                       : 0;
    TRY(tarn_router_find(router->files, values, row, bucket, part, scratch, &destination, err));
    PUSH(router->destinations, router->arena, err, destination);
    return TARN_OK;
}

tarn_status tarn_router_route(tarn_router *router, const tarn_batch *batch, tarn_arena *scratch,
                              uint32_t *keys, tarn_error *err) {
    const tarn_indexes *columns = &router->metadata->partition_columns;
    size_t rows = batch->rows;
    uint32_t *codes;
    int64_t *pairs;
    NEW_RAW(codes, rows, scratch, err);
    NEW_RAW(pairs, rows, scratch, err);
    memset(keys, 0, rows * sizeof *keys);
    for (size_t i = 0; i < router->level_count; i++) {
        size_t column = i < columns->count ? columns->items[i] : batch->column_count - 1;
        if (i < columns->count + router->has_parts)
            TRY(code_values(&router->levels[i], &batch->columns[column], rows, scratch, codes, err));
        else
            find_buckets(&router->metadata->bucketing, batch, codes);
        for (size_t row = 0; row < rows; row++) pairs[row] = (int64_t)keys[row] << 32 | codes[row];
        TRY(tarn_write_dictionary_numbers(&router->levels[i].pairs, pairs, rows, keys, err));
    }
    /* Keys are numbered as they appear. */
    for (size_t row = 0; row < rows; row++)
        if (UNLIKELY(keys[row] == router->destinations.count))
            TRY(add_destination(router, batch, row, router->has_buckets ? (int32_t)codes[row] : -1, scratch,
                                err));
    return TARN_OK;
}
