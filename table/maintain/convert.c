#include "maintain/convert.h"

#include "log/partition.h"
#include "parquet/reader.h"
#include "stats.h"

#define MOST_BOUND_BYTES 256

static tarn_status refuse_column(const char *name, const char *reason, tarn_error *err) {
    return tarn_fail(
        err, TARN_UNSUPPORTED, "DELTA_UNSUPPORTED_DATA_TYPES",
        "column `%s` %s, so its files cannot stay as they are; load them with `tarn import` instead", name,
        reason);
}

static tarn_status check_type(const char *name, const tarn_type *stored, const tarn_type *wanted,
                              tarn_error *err) {
    if (stored->id == TARN_NULL || tarn_type_equal(stored, wanted)) return TARN_OK;
    if (stored->id != wanted->id || !tarn_type_is_nested(stored))
        return refuse_column(name, "differs in type between files", err);
    for (uint32_t i = 0; i < stored->field_count; i++) {
        const tarn_field *field = &stored->fields[i];
        int place = stored->id == TARN_STRUCT ? tarn_type_find_field(wanted, field->name) : (int)i;
        if (place >= 0)
            TRY(check_type(stored->id == TARN_STRUCT ? field->name : name, field->type,
                           wanted->fields[place].type, err));
    }
    return TARN_OK;
}

static tarn_status check_leaves(const tarn_parquet_metadata *file, tarn_error *err) {
    for (size_t i = 0; i < file->leaf_count; i++) {
        const tarn_parquet_leaf *leaf = &file->leaves[i];
        if (leaf->is_unsigned || leaf->logical == TARN_LOGICAL_FLOAT16 || leaf->logical == TARN_LOGICAL_UUID)
            return refuse_column(leaf->path, "has a Parquet type that Delta lacks", err);
    }
    return TARN_OK;
}

static bool is_short(const tarn_type *type, const tarn_value *value) {
    return tarn_type_storage(type) != TARN_VIEWS || value->text.length <= MOST_BOUND_BYTES;
}

static tarn_status summarize_column(const tarn_parquet_projection *projection,
                                    const tarn_parquet_metadata *file, tarn_parquet_leaf_summary *leaf,
                                    tarn_error *err) {
    tarn_bounds *all = &leaf->bounds;
    bool has_values = false, has_min = true, has_max = true;
    all->has_null_count = true;
    for (size_t group = 0; group < file->row_group_count; group++) {
        tarn_bounds part;
        TRY(tarn_parquet_column_bounds(projection, group, leaf->path[0], &part, err));
        all->has_null_count &= part.has_null_count;
        all->null_count += part.null_count;
        all->nan_count += part.has_nan_count ? part.nan_count : 1;
        if (part.has_null_count && part.null_count == file->row_groups[group].rows) continue;
        has_min &= part.has_min && is_short(leaf->type, &part.min);
        has_max &= part.has_max && is_short(leaf->type, &part.max);
        if (has_min && (!has_values || tarn_value_compare(leaf->type, &part.min, &all->min) < 0))
            all->min = part.min;
        if (has_max && (!has_values || tarn_value_compare(leaf->type, &part.max, &all->max) > 0))
            all->max = part.max;
        has_values = true;
    }
    all->has_min = has_values && has_min;
    all->has_max = has_values && has_max;
    return TARN_OK;
}

static tarn_status write_stats(const tarn_metadata *metadata, const tarn_parquet_reader *reader,
                               tarn_arena *arena, tarn_buffer *out, tarn_error *err) {
    const tarn_parquet_metadata *file = tarn_parquet_metadata_of(reader);
    const tarn_type *schema = metadata->file_schema;
    const tarn_parquet_projection *projection;
    tarn_parquet_leaf_summary *leaves;
    uint32_t *paths;
    size_t count = 0;
    TRY(check_leaves(file, err));
    TRY(check_type("", file->schema, schema, err));
    TRY(tarn_parquet_project(reader, schema->fields, schema->field_count, TARN_MATCH_BY_NAME, arena,
                             &projection, err));
    NEW(leaves, schema->field_count, arena, err);
    NEW(paths, schema->field_count, arena, err);
    for (uint32_t i = 0; i < schema->field_count; i++) {
        if (tarn_type_is_nested(schema->fields[i].type)) continue;
        paths[i] = i;
        leaves[count] = (tarn_parquet_leaf_summary){&paths[i], 1, schema->fields[i].type};
        TRY(summarize_column(projection, file, &leaves[count++], err));
    }
    return tarn_stats_write(
        metadata, &(tarn_parquet_summary){.rows = file->rows, .leaf_count = count, .leaves = leaves}, out,
        err);
}

tarn_status tarn_adopt_file(tarn_transaction *txn, const tarn_env *env, const char *path,
                            const tarn_value *partition, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    SCOPED(tarn_buffer_done) tarn_buffer stats = {.budget = env->budget}, values = stats;
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = NULL;
    const tarn_metadata *metadata = tarn_transaction_metadata(txn);
    const char *whole;
    TRY_ALLOC(whole = tarn_table_path(&arena, tarn_transaction_path(txn), path), err);
    TRY(env->store->ops->open(env->store, whole, &file, err));
    TRY(tarn_parquet_open(file, env->budget, &reader, err));
    TRY_IN(write_stats(metadata, reader, &arena, &stats, err), err, "%s", whole);
    TRY(tarn_partition_write(metadata, partition, &values, NULL, err));
    tarn_written_file adopted = {path, (const char *)values.data, .size = file->size,
                                 .stats = (const char *)stats.data};
    return tarn_transaction_add(txn, &adopted, err);
}
