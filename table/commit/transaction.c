/* Collects a transaction's changes. */
#include "commit/pending.h"
#include "file_name.h"
#include "folder.h"
#include "json_format.h"
#include "log/deletion_format.h"
#include "log/partition.h"

#define DELETION_FILE_BYTES ((size_t)16 << 20)

static tarn_status transaction_new(const tarn_env *env, const char *path, tarn_transaction **out,
                                   tarn_error *err) {
    tarn_transaction *txn;
    TRY_ALLOC(*out = txn = tarn_object_alloc(env->budget, sizeof *txn), err);
    txn->env = *env;
    txn->arena.budget = txn->deletions.budget = env->budget;
    pthread_mutex_init(&txn->lock, NULL);
    TRY_ALLOC(txn->path = tarn_arena_text(&txn->arena, path, tarn_folder_length(path)), err);
    TRY(tarn_random_bytes(txn->id_bytes, sizeof txn->id_bytes, err));
    txn->id_bytes[6] = (txn->id_bytes[6] & 0x0f) | 0x40;
    txn->id_bytes[8] = (txn->id_bytes[8] & 0x3f) | 0x80;
    txn->id = tarn_uuid_format(txn->id_bytes);
    return TARN_OK;
}

tarn_status tarn_transaction_begin(const tarn_env *env, tarn_snapshot *snapshot, tarn_transaction **out,
                                   tarn_error *err) {
    SCOPED(tarn_transaction_freep) tarn_transaction *txn = NULL;
    TRY_IN(tarn_protocol_check_write(snapshot->protocol, snapshot->metadata, err), err, "%s", snapshot->path);
    TRY(transaction_new(env, snapshot->path, &txn, err));
    txn->snapshot = tarn_snapshot_retain(snapshot);
    txn->protocol = *snapshot->protocol;
    *out = TAKE(txn);
    return TARN_OK;
}

/* Files of another attempt to create the table do not count. */
static tarn_status refuse_foreign_file(void *context, const char *path, const tarn_entry *entry, bool *enter,
                                       tarn_error *err) {
    const tarn_transaction *txn = context;
    if (tarn_entry_is_hidden(entry) && strcmp(path, TARN_DROP_MARK) != 0) return TARN_OK;
    *enter = !entry->is_link;
    if (entry->is_folder && !entry->is_link) return TARN_OK;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = txn->env.budget};
    tarn_lease_list leases;
    TRY(tarn_leases_list(&txn->env, txn->path, &arena, &leases, err));
    if (tarn_leases_find(&leases, entry->name)) return TARN_OK;
    /* An attempt that gave up meanwhile removed its files before its lease. */
    const char *whole;
    tarn_entry still;
    TRY_ALLOC(whole = tarn_arena_printf(&arena, "%s/%s", txn->path, path), err);
    if (!entry->is_link && txn->env.store->ops->stat(txn->env.store, whole, &still, err) == TARN_NOT_FOUND)
        return TARN_OK;
    return tarn_fail(
        err, TARN_INVALID, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
        "cannot create a table in %s: it holds other files, such as %s, which VACUUM would delete. "
        "Choose an empty folder, or adopt Parquet files with CONVERT TO DELTA",
        txn->path, path);
}

/* The outer table would write there, and the new one's VACUUM would delete those files. */
static tarn_status refuse_partition_folder(tarn_transaction *txn, tarn_error *err) {
    const char *name = strrchr(txn->path, '/'), *outer;
    size_t length = tarn_folder_above_partitions(txn->path);
    bool is_table;
    if (length < 2 || !strchr(name, '=')) return TARN_OK;
    TRY_ALLOC(outer = tarn_arena_text(&txn->arena, txn->path, length - 1), err);
    TRY(tarn_table_exists(&txn->env, outer, &is_table, err));
    if (!is_table) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
                     "cannot create a table at %s: it is a partition folder of the table %s", txn->path,
                     outer);
}

static tarn_status check_folder(tarn_transaction *txn, bool adopt_files, tarn_error *err) {
    const tarn_env *env = &txn->env;
    tarn_entry entry;
    tarn_status status = env->store->ops->stat(env->store, txn->path, &entry, err);
    txn->makes_folder = status == TARN_NOT_FOUND;
    if (status && !txn->makes_folder) return status;
    if (!status && !entry.is_folder)
        return tarn_fail(err, TARN_INVALID, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
                         "cannot create a table at %s: it is a file", txn->path);
    bool exists;
    TRY(tarn_table_exists(env, txn->path, &exists, err));
    status =
        exists || adopt_files ? TARN_OK : tarn_folder_walk(env, txn->path, refuse_foreign_file, txn, err);
    if (status == TARN_INVALID) TRY(tarn_table_exists(env, txn->path, &exists, err));
    if (!exists) return status;
    return tarn_fail(err, TARN_CONFLICT, "DELTA_PROTOCOL_CHANGED", "a table has been created at %s",
                     txn->path);
}

tarn_status tarn_transaction_create(const tarn_env *env, const char *path, const tarn_metadata *metadata,
                                    bool adopt_files, tarn_transaction **out, tarn_error *err) {
    SCOPED(tarn_transaction_freep) tarn_transaction *txn = NULL;
    TRY(transaction_new(env, path, &txn, err));
    TRY(tarn_transaction_set_metadata(txn, metadata, err));
    TRY(refuse_partition_folder(txn, err));
    TRY(check_folder(txn, adopt_files, err));
    *out = TAKE(txn);
    return TARN_OK;
}

/* What cannot be removed is left for VACUUM. */
static void roll_back(tarn_transaction *txn) {
    const tarn_env *env = &txn->env;
    tarn_error ignored;
    size_t root_length = strlen(txn->path);
    for (size_t i = 0; i < txn->named.count; i++)
        env->store->ops->remove(env->store, txn->named.items[i], &ignored);
    for (size_t i = 0; i < txn->named.count; i++)
        tarn_folder_remove_empty(env, txn->named.items[i], root_length);
    tarn_lease_drop(env, &txn->lease);
    if (txn->snapshot) return;
    char *in_leases = tarn_arena_printf(&txn->arena, "%s/" TARN_LEASE_FOLDER "/", txn->path);
    if (in_leases) tarn_folder_remove_empty(env, in_leases, root_length - txn->makes_folder);
}

void tarn_transaction_retract(tarn_transaction *txn) {
    const char *commit = tarn_commit_path(&txn->arena, txn->path, 0);
    tarn_error ignored;
    if (commit && txn->env.store->ops->remove(txn->env.store, commit, &ignored) == TARN_OK) roll_back(txn);
}

void tarn_transaction_free(tarn_transaction *txn) {
    if (!txn) return;
    if ((txn->lease.path || txn->is_task) && !txn->must_keep_files) roll_back(txn);
    tarn_snapshot_release(txn->snapshot);
    tarn_buffer_done(&txn->deletions);
    tarn_arena_done(&txn->arena);
    pthread_mutex_destroy(&txn->lock);
    tarn_object_free(txn);
}

void tarn_transaction_freep(tarn_transaction **txn) {
    tarn_transaction_free(TAKE(*txn));
}

const char *tarn_transaction_path(const tarn_transaction *txn) {
    return txn->path;
}

tarn_snapshot *tarn_transaction_snapshot(const tarn_transaction *txn) {
    return txn->snapshot;
}

const tarn_metadata *tarn_transaction_metadata(const tarn_transaction *txn) {
    return txn->new_metadata ? txn->new_metadata : txn->snapshot->metadata;
}

tarn_transaction_totals tarn_transaction_count(const tarn_transaction *txn) {
    return txn->totals;
}

bool tarn_transaction_is_empty(const tarn_transaction *txn) {
    return !txn->new_metadata && !txn->additions.count && !txn->removals.count && !txn->apps.count;
}

/* What the table has come to be, as opposed to what its user chose, outlives a replacement. */
static tarn_status inherit(tarn_arena *arena, tarn_metadata *metadata, const tarn_metadata *old,
                           tarn_error *err) {
    metadata->id = old->id;
    metadata->created_millis = old->created_millis;
    int64_t used = tarn_properties_integer(&old->properties, TARN_MAX_MAPPING_ID, 0);
    if (used <= tarn_properties_integer(&metadata->properties, TARN_MAX_MAPPING_ID, 0)) return TARN_OK;
    return tarn_properties_set_integer(&metadata->properties, arena, TARN_MAX_MAPPING_ID, used, err);
}

tarn_status tarn_transaction_set_metadata(tarn_transaction *txn, const tarn_metadata *metadata,
                                          tarn_error *err) {
    const tarn_metadata *old = txn->snapshot ? txn->snapshot->metadata : NULL;
    tarn_metadata *copy;
    bool changed;
    TRY(tarn_metadata_copy(&txn->arena, metadata, &copy, err));
    if (old) TRY(inherit(&txn->arena, copy, old, err));
    TRY(tarn_metadata_prepare(&txn->arena, copy, old, old && !txn->replaces_files, err));
    TRY(tarn_protocol_raise(&txn->arena, &txn->protocol, copy, &changed, err));
    txn->protocol_changed |= changed;
    txn->new_metadata = copy;
    return TARN_OK;
}

tarn_status tarn_transaction_read(tarn_transaction *txn, const tarn_predicate *predicate, tarn_error *err) {
    txn->reads_all |= !predicate;
    if (predicate) PUSH(txn->reads, &txn->arena, err, predicate);
    return TARN_OK;
}

tarn_status tarn_transaction_set_app(tarn_transaction *txn, const char *app, int64_t version,
                                     tarn_error *err) {
    size_t *place;
    TRY_ALLOC(app = tarn_arena_strdup(&txn->arena, app), err);
    PUSH(txn->apps, &txn->arena, err, (tarn_app_progress){.name = app});
    TRY_ALLOC(place = tarn_name_map_put(&txn->app_places, &txn->arena, app, strlen(app), txn->apps.count - 1),
              err);
    if (*place != txn->apps.count - 1) txn->apps.count--; /* it was there already */
    txn->apps.items[*place].version = version;
    return TARN_OK;
}

void tarn_transaction_keep_data(tarn_transaction *txn) {
    txn->keeps_data = true;
}

tarn_status tarn_transaction_lease(tarn_transaction *txn, tarn_error *err) {
    if (txn->lease.path || txn->is_task) return TARN_OK;
    return tarn_lease_take(&txn->env, txn->path, TARN_LEASE_WRITE, &txn->id,
                           txn->snapshot ? txn->snapshot->version : -1, &txn->arena, &txn->lease, err);
}

static void unlock(pthread_mutex_t **lock) {
    pthread_mutex_unlock(*lock);
}

static pthread_mutex_t *lock(tarn_transaction *txn) {
    pthread_mutex_lock(&txn->lock);
    return &txn->lock;
}

static tarn_status claim_path(tarn_transaction *txn, const char *path, tarn_error *err) {
    char *whole;
    TRY(tarn_transaction_lease(txn, err));
    TRY_ALLOC(whole = tarn_table_path(&txn->arena, txn->path, path), err);
    TRY(tarn_folder_refuse_links(&txn->env, whole, strlen(txn->path), err));
    PUSH(txn->named, &txn->arena, err, whole);
    return TARN_OK;
}

tarn_status tarn_transaction_name_file(tarn_transaction *txn, const tarn_file_request *request,
                                       tarn_arena *arena, tarn_written_file *out, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer path = {.budget = txn->env.budget};
    SCOPED(tarn_buffer_done) tarn_buffer values = {.budget = txn->env.budget};
    const tarn_metadata *metadata = tarn_transaction_metadata(txn);
    if (request->is_change_file) TRY(tarn_buffer_append_text(&path, TARN_CHANGE_FOLDER "/", err));
    TRY(tarn_partition_write(metadata, request->partition, &values, &path, err));

    SCOPED(unlock) UNUSED pthread_mutex_t *held = lock(txn);
    tarn_file_name name = {txn->id.text, txn->next_number++};
    if (!request->is_change_file) {
        name.order = request->order;
        name.bucketing = request->bucket < 0 ? 0 : metadata->bucketing.fingerprint;
        name.bucket = (uint32_t)request->bucket;
    }
    TRY(tarn_file_name_write(&name, request->is_change_file ? "cdc" : "part", request->codec, &path, err));
    *out = (tarn_written_file){.is_change_file = request->is_change_file};
    TRY_ALLOC(out->path = tarn_arena_strdup(arena, (const char *)path.data), err);
    TRY_ALLOC(out->partition_values = tarn_arena_strdup(arena, (const char *)values.data), err);
    return claim_path(txn, out->path, err);
}

tarn_status tarn_transaction_add_action(tarn_transaction *txn, const tarn_file_action *action,
                                        tarn_error *err) {
    SCOPED(unlock) UNUSED pthread_mutex_t *held = lock(txn);
    tarn_file_action copy = *action;
    TRY(tarn_data_file_keep(&txn->arena, &copy.file, err));
    TRY_ALLOC(copy.partition_values =
                  tarn_arena_text(&txn->arena, copy.partition_values, copy.partition_length),
              err);
    if (copy.stats) TRY_ALLOC(copy.stats = tarn_arena_text(&txn->arena, copy.stats, copy.stats_length), err);
    PUSH(txn->additions, &txn->arena, err, copy);
    if (copy.kind == TARN_CHANGE_FILE) {
        txn->totals.change_files++;
    } else if (tarn_data_file_deletions(&copy.file)) {
        txn->totals.added_deletion_vectors++;
    } else {
        txn->totals.added_files++;
        txn->totals.added_bytes += copy.file.size;
        txn->totals.added_rows += (uint64_t)MAX(copy.file.rows, 0);
    }
    return TARN_OK;
}

tarn_status tarn_transaction_add(tarn_transaction *txn, const tarn_written_file *file, tarn_error *err) {
    tarn_file_extras extras = {.tags = file->tags, .base_row_id = -1, .row_commit_version = -1};
    tarn_file_action action = {
        .kind = file->is_change_file ? TARN_CHANGE_FILE : TARN_ADD,
        .file = {file->path, file->size, tarn_wall_micros() / 1000, -1, file->tags.count ? &extras : NULL},
        .partition_values = file->partition_values,
        .partition_length = strlen(file->partition_values)};
    if (file->stats && !file->is_change_file) {
        action.stats = file->stats;
        action.stats_length = strlen(file->stats);
        TRY(tarn_stats_count_rows(txn->env.budget, action.stats, action.stats_length, &action.file.rows,
                                  err));
    }
    return tarn_transaction_add_action(txn, &action, err);
}

static tarn_status note_removal(tarn_transaction *txn, const tarn_data_file *file, bool *is_new,
                                tarn_error *err) {
    if (txn->snapshot->metadata->append_only && !txn->keeps_data)
        return tarn_fail(
            err, TARN_INVALID, "DELTA_CANNOT_MODIFY_APPEND_ONLY",
            "rows of %s cannot be changed or deleted while its property delta.appendOnly is true", txn->path);
    size_t *place;
    TRY_ALLOC(place = tarn_name_map_put(&txn->removed_paths, &txn->arena, file->path, strlen(file->path),
                                        txn->removals.count),
              err);
    *is_new = *place == txn->removals.count;
    if (!*is_new) return TARN_OK;
    PUSH(txn->removals, &txn->arena, err, file);
    txn->totals.removed_deletion_vectors += tarn_data_file_deletions(file) != NULL;
    return TARN_OK;
}

tarn_status tarn_transaction_remove(tarn_transaction *txn, const tarn_data_file *file, tarn_error *err) {
    bool is_new;
    TRY(note_removal(txn, file, &is_new, err));
    txn->totals.removed_files += is_new;
    txn->totals.removed_bytes += is_new ? file->size : 0;
    return TARN_OK;
}

tarn_status tarn_transaction_remove_all(tarn_transaction *txn, const tarn_time_zone *zone, tarn_error *err) {
    tarn_snapshot *snapshot = txn->snapshot;
    if (!snapshot) return TARN_OK;
    txn->reads_all = txn->replaces_files = true;
    TRY(tarn_snapshot_load_files(snapshot, &txn->env, zone, err));
    for (size_t i = 0; i < snapshot->file_count; i++)
        TRY(tarn_transaction_remove(txn, snapshot->files[i], err));
    return TARN_OK;
}

static tarn_status read_partition(tarn_transaction *txn, const tarn_batch *partitions, size_t row,
                                  tarn_error *err) {
    tarn_predicate *tests;
    tarn_value *values;
    size_t count = partitions->column_count;
    NEW(tests, count + 1, &txn->arena, err);
    NEW(values, count, &txn->arena, err);
    for (size_t i = 0; i < count; i++) {
        const tarn_vector *column = &partitions->columns[i];
        values[i] = tarn_vector_get(column, row);
        if (!values[i].is_null && tarn_type_storage(column->type) == TARN_VIEWS)
            TRY_ALLOC(tarn_string_keep(&values[i].text, &txn->arena), err);
        tests[i] = (tarn_predicate){values[i].is_null ? TARN_PREDICATE_IS_NULL : TARN_PREDICATE_COMPARE,
                                    TARN_EQ,
                                    txn->snapshot->metadata->partition_columns.items[i],
                                    .type = column->type,
                                    .count = !values[i].is_null,
                                    .values = &values[i]};
    }
    tests[count] = (tarn_predicate){TARN_PREDICATE_AND, .count = count, .children = tests};
    return tarn_transaction_read(txn, &tests[count], err);
}

tarn_status tarn_transaction_replace_partitions(tarn_transaction *txn, const tarn_time_zone *zone,
                                                tarn_error *err) {
    tarn_snapshot *snapshot = txn->snapshot;
    if (!snapshot) return TARN_OK;
    SCOPED(tarn_rows_done) tarn_rows rows = {0};
    SCOPED(tarn_partition_builder_done) tarn_partition_builder builder = {0};
    TRY(tarn_snapshot_load_files(snapshot, &txn->env, zone, err));
    TRY(tarn_partition_builder_init(&builder, snapshot->metadata, zone, txn->env.budget, &rows, err));
    uint32_t row, *known; /* for each partition of the snapshot: one more than its row here */
    for (size_t i = 0; i < txn->additions.count; i++)
        TRY(tarn_partition_builder_row(&builder, txn->additions.items[i].partition_values, &row, err));
    tarn_batch written = tarn_rows_batch(&rows);
    for (size_t i = 0; i < written.rows; i++) TRY(read_partition(txn, &written, i, err));
    NEW(known, snapshot->partitions.rows, &builder.arena, err);
    for (size_t i = 0; i < snapshot->file_count; i++) {
        const tarn_data_file *file = snapshot->files[i];
        if (!known[file->partition]) {
            tarn_file_action action;
            TRY(tarn_file_set_action(&snapshot->state->files, file, TARN_ADD, NULL, &action, err));
            TRY(tarn_partition_builder_row(&builder, action.partition_values, &row, err));
            known[file->partition] = row + 1;
        }
        if (known[file->partition] <= written.rows) TRY(tarn_transaction_remove(txn, file, err));
    }
    return TARN_OK;
}

/* The transaction's id with a count in its last bytes, so that the lease covers the file. */
static void deletion_file_id(const tarn_transaction *txn, uint8_t out[16]) {
    memcpy(out, txn->id_bytes, 12);
    memcpy(out + 12, &txn->deletion_files, 4);
}

tarn_status tarn_transaction_flush_deletions(tarn_transaction *txn, tarn_error *err) {
    if (!txn->deletions.size) return TARN_OK;
    SCOPED(tarn_output_closep) tarn_output *output = NULL;
    tarn_store *store = txn->env.store;
    uint8_t id[16];
    const char *name;
    deletion_file_id(txn, id);
    TRY_ALLOC(name = tarn_arena_printf(&txn->arena, "deletion_vector_%s.bin", tarn_uuid_format(id).text),
              err);
    TRY(claim_path(txn, name, err));
    TRY(store->ops->create(store, txn->named.items[txn->named.count - 1], &output, err));
    TRY(output->write(output, txn->deletions.data, txn->deletions.size, err));
    txn->deletions.size = 0;
    txn->deletion_files++;
    return output->finish(output, err);
}

/* Under a deletion vector the count is required, and the old bounds are still bounds but no longer tight. */
static tarn_status loosen_stats(const tarn_file_action *action, uint64_t rows, tarn_buffer *out,
                                tarn_error *err) {
    static const char *const kept[] = {"minValues", "maxValues", "nullCount"};
    SCOPED(tarn_json_parser_freep) tarn_json_parser *parser = NULL;
    const tarn_json *json = NULL;
    TRY(tarn_json_parser_new(out->budget, &parser, err));
    if (action->stats &&
        tarn_json_parse(parser, action->stats, action->stats_length, &json, err) == TARN_NO_MEMORY)
        return TARN_NO_MEMORY;
    TRY(tarn_json_format(out, err, "{\"numRecords\":%" PRId64, (int64_t)rows));
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        const tarn_json *member = tarn_json_get(json, kept[i]);
        if (!tarn_json_is(member, TARN_JSON_OBJECT)) continue;
        TRY(tarn_json_key(out, kept[i], err));
        TRY(tarn_buffer_append(out, member->text, member->length, err));
    }
    return tarn_json_format(out, err, ",\"tightBounds\":false}");
}

tarn_status tarn_transaction_set_deletions(tarn_transaction *txn, const tarn_data_file *file, uint64_t rows,
                                           tarn_deletion_vector *deleted, tarn_error *err) {
    SCOPED(tarn_stats_cache_done) tarn_stats_cache cache = {.text.budget = txn->env.budget};
    SCOPED(tarn_buffer_done) tarn_buffer stats = {.budget = txn->env.budget};
    tarn_file_extras extras =
        file->extras ? *file->extras : (tarn_file_extras){.base_row_id = -1, .row_commit_version = -1};
    tarn_file_action action;
    uint8_t id[16];
    bool is_new;
    TRY(note_removal(txn, file, &is_new, err));
    assert(is_new);
    TRY(tarn_file_set_action(&txn->snapshot->state->files, file, TARN_ADD, &cache, &action, err));
    TRY(loosen_stats(&action, rows, &stats, err));
    TRY(tarn_properties_copy(&txn->arena, &extras.tags, &extras.tags, err));
    deletion_file_id(txn, id);
    TRY(tarn_deletion_vector_append(deleted, id, &txn->deletions, &txn->arena, &extras, err));
    action.file.extras = &extras;
    action.stats = (const char *)stats.data;
    action.stats_length = stats.size;
    TRY(tarn_transaction_add_action(txn, &action, err));
    return txn->deletions.size >= DELETION_FILE_BYTES ? tarn_transaction_flush_deletions(txn, err) : TARN_OK;
}
