/* A statement's transactions. */
#include "commands/command.h"
#include "commands/table_sink.h"
#include "session/tables.h"

static void release_transaction(void *txn) {
    tarn_transaction_free(txn);
}

tarn_status tarn_own_transaction(tarn_query *q, tarn_transaction *txn) {
    TRY(tarn_query_own(q, release_transaction, txn));
    tarn_run_of(q)->transaction = txn;
    return TARN_OK;
}

tarn_status tarn_begin(tarn_query *q, tarn_snapshot *snapshot, tarn_transaction **out) {
    TRY(tarn_transaction_begin(&q->env, snapshot, out, q->err));
    return tarn_own_transaction(q, *out);
}

tarn_status tarn_write_rows(tarn_query *q, tarn_transaction *txn, tarn_plan *plan) {
    TRY(tarn_table_sink_plan(q, plan, txn, NULL, &plan));
    return tarn_run_plan(q, plan, NULL, NULL);
}

/* Each write of a script has an id of its own: else the first would make the others look done. */
tarn_status tarn_write_was_done(tarn_query *q, const tarn_ast_table *table, bool *done) {
    tarn_run *run = tarn_run_of(q);
    const tarn_write_id *id = &run->request->options.write_id;
    *done = false;
    if (!id->app) return TARN_OK;
    run->is_write = true;
    run->write_app = id->app;
    if (run->request->writes)
        TRY_ALLOC(run->write_app = tarn_arena_printf(&q->arena, "%s#%zu", id->app, run->request->writes + 1),
                  q->err);
    tarn_place place;
    tarn_opened_table opened;
    bool exists;
    int64_t recorded;
    TRY(tarn_locate(q, table, &place));
    TRY(tarn_place_is_taken(q, &place, &exists));
    if (!exists || !tarn_place_is_delta(q, &place)) return TARN_OK;
    TRY(tarn_open_place(q, &place, table, &opened));
    *done = tarn_snapshot_app_version(opened.snapshot, run->write_app, &recorded) && recorded >= id->version;
    if (!*done) return TARN_OK;
    tarn_summary_text(q, "table", place.label);
    tarn_summary_text(q, "skipped", "the table has recorded this transaction");
    return TARN_OK;
}

/* By id, since one table may have several paths. */
static bool was_queried(const tarn_run *run, const tarn_snapshot *snapshot) {
    for (size_t i = 0; snapshot && i < run->tables.count; i++) {
        const tarn_pinned_table *table = &run->tables.items[i];
        if (table->queried && table->is_latest &&
            strcmp(table->snapshot->metadata->id, snapshot->metadata->id) == 0)
            return true;
    }
    return false;
}

static tarn_status add_write_metrics(tarn_query *q, const tarn_transaction *txn, tarn_properties *metrics) {
    tarn_transaction_totals totals = tarn_transaction_count(txn);
    TRY(tarn_properties_set_integer(metrics, &q->arena, "numFiles", (int64_t)totals.added_files, q->err));
    TRY(tarn_properties_set_integer(metrics, &q->arena, "numOutputRows", (int64_t)totals.added_rows, q->err));
    return tarn_properties_set_integer(metrics, &q->arena, "numOutputBytes", (int64_t)totals.added_bytes,
                                       q->err);
}

tarn_status tarn_commit(tarn_query *q, tarn_transaction *txn, const tarn_commit_info *info) {
    tarn_run *run = tarn_run_of(q);
    tarn_commit_info whole = *info;
    if (!whole.user_metadata && *q->session->config.user_metadata)
        whole.user_metadata = q->session->config.user_metadata;
    if (!whole.metrics.count) TRY(add_write_metrics(q, txn, &whole.metrics));
    if (!run->committed) {
        TRY(tarn_text_confirm(*run->text_state, q->err));
        if (run->write_app)
            TRY(tarn_transaction_set_app(txn, run->write_app, run->request->options.write_id.version,
                                         q->err));
        if (was_queried(run, tarn_transaction_snapshot(txn))) TRY(tarn_transaction_read(txn, NULL, q->err));
    }
    TRY(tarn_check_cancel(&q->env, q->err));
    int64_t version;
    run->transaction = NULL;
    TRY(tarn_transaction_commit(txn, &whole, &version, q->err));
    run->committed = true;
    tarn_summary_count(q, "version", version);
    return TARN_OK;
}

tarn_status tarn_commit_changes(tarn_query *q, tarn_transaction *txn, const tarn_commit_info *info) {
    tarn_run *run = tarn_run_of(q);
    if (run->write_app || !tarn_transaction_is_empty(txn)) return tarn_commit(q, txn, info);
    return tarn_text_confirm(*run->text_state, q->err);
}
