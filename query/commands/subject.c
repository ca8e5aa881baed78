#include "commands/subject.h"

#include "bind/build.h"
#include "log/action.h"
#include "scan/parquet/predicate.h"
#include "scan/relations.h"
#include "session/names.h"

tarn_status tarn_scan_snapshot(tarn_query *q, tarn_snapshot *snapshot, tarn_plan **out) {
    const tarn_relation *relation;
    TRY(tarn_snapshot_load_files(snapshot, &q->env, q->settings->time_zone, q->err));
    TRY(tarn_delta_relation(q, snapshot, &relation));
    TRY_ALLOC(*out = tarn_plan_scan(q, relation), q->err);
    return TARN_OK;
}

tarn_status tarn_subject_init(tarn_query *q, tarn_snapshot *snapshot, const tarn_statement *s,
                              tarn_subject *out) {
    *out = (tarn_subject){snapshot};
    TRY(tarn_scan_snapshot(q, snapshot, &out->scan));
    TRY(tarn_columns_append(q, &out->table.columns, &out->scan->columns));
    TRY(tarn_plan_add_scan_column(q, out->scan, TARN_SCAN_FILE_INDEX, "file"));
    TRY(tarn_plan_add_scan_column(q, out->scan, TARN_SCAN_ROW_INDEX, "row"));
    out->file = out->scan->columns.items[out->table.columns.count];
    out->row = out->scan->columns.items[out->table.columns.count + 1];
    if (!s) return TARN_OK;
    const tarn_ast_names *parts = &s->table.parts;
    out->table.name = s->alias ? s->alias : parts->count ? parts->items[parts->count - 1] : NULL;
    if (!s->alias)
        out->table.database = parts->count > 1 ? parts->items[parts->count - 2] : tarn_current_database(q);
    return TARN_OK;
}

static bool reads_data(const tarn_expr *expr, void *context) {
    const tarn_subject *target = context;
    if (expr->kind != TARN_EXPR_COLUMN) return false;
    int column = tarn_columns_find(&target->table.columns, expr->column.id);
    return column < 0 || tarn_metadata_partition_place(target->snapshot->metadata, (uint32_t)column) < 0;
}

bool tarn_subject_is_partition_test(const tarn_subject *target, const tarn_expr *condition) {
    return !tarn_expr_is_volatile(condition) && !tarn_expr_any(condition, reads_data, (void *)target);
}

tarn_status tarn_subject_note_read(tarn_query *q, const tarn_subject *target, tarn_transaction *txn) {
    const tarn_plan *scan = target->scan;
    const tarn_predicate *predicate;
    int32_t *columns;
    NEW(columns, scan->scan.reads.count, &q->arena, q->err);
    for (size_t i = 0; i < scan->scan.reads.count; i++) columns[i] = MAX(scan->scan.reads.items[i].field, -1);
    tarn_predicate_target tested = {scan, columns, target->snapshot->metadata->schema, &q->arena, q->err};
    TRY(tarn_predicate_of_conditions(&tested, &scan->exprs, &predicate));
    return tarn_transaction_read(txn, predicate, q->err);
}

static void release_snapshot(void *snapshot) {
    tarn_snapshot_release(snapshot);
}

tarn_status tarn_own_snapshot(tarn_query *q, tarn_snapshot *snapshot) {
    return tarn_query_own(q, release_snapshot, snapshot);
}

tarn_status tarn_add_branch(tarn_query *q, tarn_plan **plan, tarn_plan *more) {
    if (!*plan) {
        *plan = more;
        return TARN_OK;
    }
    TRY_ALLOC(*plan = tarn_plan_new(q, TARN_PLAN_UNION, (tarn_plan *[]){*plan, more}, 2), q->err);
    for (size_t i = 0; i < more->columns.count; i++)
        APPEND(q, (*plan)->columns,
               tarn_new_column(q, more->columns.items[i].type, more->columns.items[i].name));
    return TARN_OK;
}

tarn_status tarn_note_parameter(tarn_query *q, tarn_commit_info *info, const char *key, const char *value) {
    return value ? tarn_properties_set(&info->parameters, &q->arena, key, value, q->err) : TARN_OK;
}

tarn_status tarn_note_list(tarn_query *q, tarn_commit_info *info, const char *key, const char *const *items,
                           size_t count) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    TRY(tarn_names_write(&(tarn_names){(const char **)items, count}, &text, q->err));
    return tarn_note_parameter(q, info, key, (const char *)text.data);
}

tarn_status tarn_note_metrics(tarn_query *q, tarn_commit_info *info, const tarn_metric *metrics) {
    for (; metrics->key; metrics++)
        TRY(tarn_properties_set_integer(&info->metrics, &q->arena, metrics->key, (int64_t)metrics->value,
                                        q->err));
    return TARN_OK;
}
