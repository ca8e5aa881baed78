/* DELETE and UPDATE. */
#include "bind/build.h"
#include "commands/change/change.h"
#include "commands/commands.h"
#include "optimize/optimize.h"
#include "scan/relations.h"
#include "view.h"

static tarn_status start_change(tarn_query *q, const tarn_statement *s, tarn_transaction *txn,
                                tarn_change *out) {
    *out = (tarn_change){q, txn};
    if (!txn) {
        tarn_opened_table table;
        TRY(tarn_open_table(q, &s->table, &table));
        TRY(tarn_begin(q, table.snapshot, &out->txn));
    }
    TRY(tarn_subject_init(q, tarn_transaction_snapshot(out->txn), s, &out->target));
    out->plan = out->target.scan;
    return TARN_OK;
}

/* Removes whole files without reading them. The change feed needs nothing more. */
static tarn_status delete_files(tarn_change *change, tarn_expr *condition) {
    tarn_query *q = change->q;
    const tarn_snapshot *snapshot = change->target.snapshot;
    const uint32_t *places;
    size_t count;
    TRY(tarn_scan_matching_files(q, change->target.scan, &condition, 1, &places, &count));
    for (size_t i = 0; i < count; i++) {
        tarn_data_file file = *snapshot->files[places[i]];
        uint64_t rows;
        TRY(tarn_data_file_count_rows(&q->env, snapshot->path, &file, &rows, q->err));
        file.rows = (int64_t)rows;
        change->deleted_rows += (uint64_t)tarn_data_file_live_rows(&file);
        TRY(tarn_transaction_remove(change->txn, snapshot->files[places[i]], q->err));
    }
    TRY(tarn_build_filter(q, &change->plan, condition));
    TRY(tarn_optimize(q, &change->plan));
    return tarn_subject_note_read(q, &change->target, change->txn);
}

static tarn_status delete_rows(tarn_change *change, const tarn_ast_expr *where) {
    tarn_query *q = change->q;
    tarn_expr *condition;
    if (where) TRY(tarn_bind_filter(q, where, &change->target.table, 1, &change->plan));
    const tarn_plan *filter = change->plan;
    if (!where || (filter->kind == TARN_PLAN_FILTER && filter->children[0] == change->target.scan)) {
        TRY_ALLOC(condition = tarn_expr_and(q, filter->exprs.items, filter->exprs.count), q->err);
        if (tarn_subject_is_partition_test(&change->target, condition)) {
            if (change->only_plans) return TARN_OK;
            change->plan = change->target.scan;
            return delete_files(change, condition);
        }
    }
    APPEND(q, change->clauses, (tarn_change_clause){TARN_AST_MERGE_DELETE});
    return tarn_change_run(change);
}

tarn_status tarn_delete_where(tarn_query *q, tarn_transaction *txn, const tarn_ast_expr *condition) {
    tarn_change change;
    TRY(start_change(q, NULL, txn, &change));
    return delete_rows(&change, condition);
}

static tarn_status commit(tarn_change *change, const tarn_statement *s) {
    tarn_query *q = change->q;
    bool deletes = s->kind == TARN_SQL_DELETE;
    uint64_t rows = deletes ? change->deleted_rows : change->updated_rows;
    tarn_transaction_totals totals = tarn_transaction_count(change->txn);
    tarn_commit_info info = {deletes ? "DELETE" : "UPDATE"};
    TRY(tarn_note_list(q, &info, "predicate", &s->where_text, s->where_text != NULL));
    TRY(tarn_note_metrics(q, &info,
                          (tarn_metric[]){{deletes ? "numDeletedRows" : "numUpdatedRows", rows},
                                          {"numCopiedRows", change->copied_rows},
                                          {"numAddedFiles", totals.added_files},
                                          {"numRemovedFiles", totals.removed_files},
                                          {"numAddedChangeFiles", totals.change_files},
                                          {"numDeletionVectorsAdded", totals.added_deletion_vectors},
                                          {"numDeletionVectorsRemoved", totals.removed_deletion_vectors},
                                          {0}}));
    tarn_summary_count(q, deletes ? "rows_deleted" : "rows_updated", (int64_t)rows);
    return tarn_commit_changes(q, change->txn, &info);
}

tarn_status tarn_command_delete(tarn_query *q, const tarn_statement *s) {
    tarn_change change;
    TRY(start_change(q, s, NULL, &change));
    TRY(delete_rows(&change, s->where));
    return commit(&change, s);
}

static tarn_status update_rows(tarn_change *change, const tarn_statement *s) {
    tarn_query *q = change->q;
    tarn_change_clause clause = {TARN_AST_MERGE_UPDATE};
    if (s->where) TRY(tarn_bind_filter(q, s->where, &change->target.table, 1, &change->plan));
    TRY(tarn_change_assign(change, &s->assignments, &change->target.table, 1, &clause));
    APPEND(q, change->clauses, clause);
    return tarn_change_run(change);
}

tarn_status tarn_command_update(tarn_query *q, const tarn_statement *s) {
    tarn_change change;
    TRY(start_change(q, s, NULL, &change));
    TRY(update_rows(&change, s));
    return commit(&change, s);
}

tarn_status tarn_explain_change(tarn_query *q, const tarn_statement *s, tarn_plan **out) {
    tarn_change *change; /* the plan refers to it */
    NEW(change, 1, &q->arena, q->err);
    TRY(start_change(q, s, NULL, change));
    change->only_plans = true;
    TRY(s->kind == TARN_SQL_DELETE ? delete_rows(change, s->where) : update_rows(change, s));
    *out = change->plan;
    return TARN_OK;
}
