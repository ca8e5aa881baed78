/* VACUUM and RESTORE. */
#include "commands/commands.h"
#include "commands/subject.h"
#include "maintain/restore.h"
#include "maintain/vacuum.h"

#define MILLIS_PER_HOUR 3600000.0
#define LONGEST_RETENTION_MILLIS 1e18

tarn_status tarn_command_vacuum(tarn_query *q, const tarn_statement *s) {
    tarn_opened_table table;
    tarn_vacuum_result result;
    tarn_vacuum_options options = {-1, !q->settings->check_retention, s->dry_run};
    if (s->has_retention && !(s->retain_hours >= 0))
        return tarn_query_fail(q, s->position, "DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE",
                               "a retention cannot be negative");
    if (s->has_retention)
        options.retain_millis = (int64_t)MIN(s->retain_hours * MILLIS_PER_HOUR, LONGEST_RETENTION_MILLIS);
    TRY(tarn_open_table(q, &s->table, &table));
    TRY(tarn_vacuum_table(&q->env, table.snapshot->path, options, &q->arena, &result, q->err));
    tarn_summary_count(q, s->dry_run ? "files_to_delete" : "files_deleted", (int64_t)result.paths.count);
    tarn_summary_count(q, s->dry_run ? "bytes_to_delete" : "bytes_deleted", (int64_t)result.bytes);
    if (!s->dry_run) return TARN_OK;
    tarn_report *report;
    TRY(tarn_report_new(q, "path STRING", &report));
    for (size_t i = 0; i < result.paths.count; i++) {
        const char *path;
        TRY_ALLOC(path = tarn_arena_printf(&q->arena, "%s/%s", table.snapshot->path, result.paths.items[i]),
                  q->err);
        TRY(TARN_REPORT_ROW(report, tarn_text_value(path)));
    }
    return tarn_report_give(report);
}

tarn_status tarn_command_restore(tarn_query *q, const tarn_statement *s) {
    tarn_opened_table latest, earlier;
    tarn_transaction *txn;
    tarn_commit_info info = {"RESTORE"};
    TRY(tarn_open_table(q, &s->table, &earlier));
    TRY(tarn_open_table(q, &(tarn_ast_table){s->table.position, s->table.parts, s->table.path}, &latest));
    TRY(tarn_begin(q, latest.snapshot, &txn));
    TRY(tarn_restore(txn, earlier.snapshot, q->settings->time_zone, q->err));
    tarn_transaction_totals totals = tarn_transaction_count(txn);
    uint64_t restored = totals.added_files + totals.added_deletion_vectors;
    TRY(tarn_properties_set_integer(&info.parameters, &q->arena, "version", earlier.snapshot->version,
                                    q->err));
    TRY(tarn_note_metrics(q, &info,
                          (tarn_metric[]){{"numRestoredFiles", restored},
                                          {"numRemovedFiles", totals.removed_files},
                                          {"numOfFilesAfterRestore", earlier.snapshot->file_count},
                                          {0}}));
    tarn_summary_count(q, "restored_version", earlier.snapshot->version);
    tarn_summary_count(q, "files_restored", (int64_t)restored);
    tarn_summary_count(q, "files_removed", (int64_t)totals.removed_files);
    return tarn_commit(q, txn, &info);
}
