/* Beginning and committing a write, to a table that is there or to a new one. */
#include "commands/commands.h"
#include "commands/load.h"
#include "session/paths.h"
#include "session/tables.h"

static tarn_status new_target(tarn_query *q, const char *label, tarn_target **out) {
    NEW(*out, 1, &q->arena, q->err);
    **out = (tarn_target){.label = label, .q = q};
    return TARN_OK;
}

tarn_status tarn_target_open(tarn_query *q, const tarn_opened_table *table, tarn_target **out) {
    TRY(new_target(q, table->label, out));
    return tarn_begin(q, table->snapshot, &(*out)->txn);
}

static tarn_status replace_table(tarn_target *target, const char *path, const tarn_metadata *metadata) {
    tarn_query *q = target->q;
    tarn_opened_table table;
    TRY(tarn_open_table(q, &(tarn_ast_table){.path = path}, &table));
    TRY(tarn_begin(q, table.snapshot, &target->txn));
    TRY(tarn_transaction_remove_all(target->txn, q->settings->time_zone, q->err));
    return tarn_transaction_set_metadata(target->txn, metadata, q->err);
}

static tarn_status prepare_entry(tarn_target *target, const tarn_place *place, const char **path) {
    tarn_query *q = target->q;
    const tarn_catalog_entry *database;
    TRY(tarn_find_database(q, place->database, 0, &database));
    NEW(target->new_entry, 1, &q->arena, q->err);
    bool managed = !*path;
    if (managed)
        TRY(tarn_catalog_new_location(q->session->catalog, &q->env, place->database, place->name, &q->arena,
                                      path, q->err));
    *target->new_entry = (tarn_catalog_entry){.kind = managed ? TARN_CATALOG_MANAGED : TARN_CATALOG_EXTERNAL,
                                              .database = place->database,
                                              .name = place->name,
                                              .location = *path,
                                              .format = "delta"};
    target->replaced = place->entry;
    return TARN_OK;
}

static bool is_new_and_managed(const tarn_target *target) {
    return target->new_entry && target->new_entry->kind == TARN_CATALOG_MANAGED;
}

tarn_status tarn_target_create(tarn_query *q, const tarn_place *place, const tarn_statement *definition,
                               const tarn_metadata *metadata, tarn_target **out) {
    TRY(new_target(q, place->label, out));
    tarn_target *target = *out;
    const char *path = place->path ? place->path : definition->location;
    if (path) TRY(tarn_absolute_path(&q->arena, path, &path, q->err));
    if (place->entry && tarn_place_is_delta(q, place)) {
        if (path && strcmp(path, place->entry->location) != 0)
            return tarn_fail(q->err, TARN_INVALID, "DELTA_TABLE_LOCATION_MISMATCH",
                             "`%s` is at %s; drop it to create it elsewhere", place->label,
                             place->entry->location);
        return replace_table(target, place->entry->location, metadata);
    }
    bool exists = false;
    if (path) TRY(tarn_table_exists(&q->env, path, &exists, q->err));
    if (!place->path) TRY(prepare_entry(target, place, &path));
    if (exists && definition->or_replace) return replace_table(target, path, metadata);
    tarn_status status = tarn_transaction_create(&q->env, path, metadata, false, &target->txn, q->err);
    /* A managed table's folder was not there a moment ago, so what it holds is a rival's. */
    if (status == TARN_INVALID && is_new_and_managed(target) &&
        strcmp(q->err->error_class, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION") == 0)
        return TARN_CONFLICT;
    TRY(status);
    return tarn_own_transaction(q, target->txn);
}

static tarn_status register_table(tarn_target *target) {
    tarn_status status = tarn_put_entry(target->q, target->replaced, target->new_entry);
    bool is_managed = is_new_and_managed(target);
    if (is_managed && status && status != TARN_UNDECIDED) tarn_transaction_retract(target->txn);
    /* An external table's rows are committed and stay, so it must not be written again. */
    return status == TARN_CONFLICT && !is_managed ? TARN_EXISTS : status;
}

/* The write has succeeded whatever happens here. */
static void compact_after_write(tarn_query *q, const char *path) {
    tarn_run *run = tarn_run_of(q);
    tarn_facts summary = run->summary;
    if (tarn_auto_compact(q, path) != TARN_OK)
        tarn_notice(q, "automatic compaction was left for later: %s", q->err->message);
    run->summary = summary;
}

tarn_status tarn_target_commit(tarn_target *target, const tarn_commit_info *info) {
    tarn_query *q = target->q;
    const tarn_metadata *metadata = tarn_transaction_metadata(target->txn);
    tarn_transaction_totals totals = tarn_transaction_count(target->txn);
    tarn_summary_text(q, "table", target->label);
    if (totals.added_files || strcmp(info->operation, "WRITE") == 0) {
        tarn_summary_count(q, "rows", (int64_t)(totals.added_rows - target->rows_kept));
        tarn_summary_count(q, "files_added", (int64_t)totals.added_files);
        tarn_summary_count(q, "bytes_added", (int64_t)totals.added_bytes);
    }
    if (totals.removed_files) tarn_summary_count(q, "files_removed", (int64_t)totals.removed_files);
    TRY(tarn_commit(q, target->txn, info));
    if (target->new_entry) {
        target->new_entry->table_id = metadata->id;
        TRY(register_table(target));
    }
    if (metadata->auto_compact && totals.added_files)
        compact_after_write(q, tarn_transaction_path(target->txn));
    return TARN_OK;
}
