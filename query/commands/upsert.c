#include "commands/upsert.h"

#include "commands/assign.h"
#include "commands/commands.h"
#include "commands/define.h"
#include "functions/function.h"
#include "session/result.h"
#include "sql/outline.h"
#include "sql/parser.h"

/* Renames and casts the columns to the table's, so that keys are compared as they will be stored. */
static tarn_status align(tarn_target *target, const tarn_load *load, tarn_plan **rows) {
    tarn_query *q = target->q;
    tarn_expr **values;
    TRY(tarn_match_columns(target, load, rows, &values));
    const tarn_type *schema = tarn_transaction_metadata(target->txn)->schema;
    TRY(tarn_project_first(q, *rows, 0, rows));
    for (size_t i = 0; i < schema->field_count; i++) {
        if (!values[i]) continue;
        /* Nanoseconds stay, for the write to check that none are lost. */
        if (!values[i]->type->nanos)
            TRY(tarn_assign(q, &values[i], schema->fields[i].type, true, schema->fields[i].name));
        TRY(tarn_plan_add_expr(q, *rows, values[i], schema->fields[i].name));
    }
    return TARN_OK;
}

/* MERGE itself would insert both rows of a key that the table lacks. */
static tarn_status require_unique(tarn_query *q, const tarn_ast_names *key, tarn_plan **rows) {
    const tarn_type *schema;
    tarn_plan *window;
    TRY(tarn_plan_schema(q, *rows, &schema));
    TRY_ALLOC(window = tarn_plan_over(q, TARN_PLAN_WINDOW, *rows), q->err);
    for (size_t i = 0; i < key->count; i++) {
        int place = tarn_type_find_field(schema, key->items[i]);
        if (place < 0)
            return tarn_fail(q->err, TARN_INVALID, "UNRESOLVED_COLUMN",
                             "the files have no column `%s` for --key", key->items[i]);
        tarn_expr *column;
        TRY_ALLOC(column = tarn_plan_column_expr(q, *rows, (size_t)place), q->err);
        PUSH(window->exprs, &q->arena, q->err, column);
    }
    tarn_window_call count = {tarn_query_new_column(q), .start = {TARN_UNBOUNDED_PRECEDING},
                              .end = {TARN_UNBOUNDED_FOLLOWING}};
    TRY(tarn_call_function(q, "count", NULL, 0, 0, &count.function));
    PUSH(window->windows, &q->arena, q->err, count);
    PUSH(window->columns, &q->arena, q->err,
         (tarn_plan_column){count.column, count.function->type, "rows_with_key"});
    tarn_row_check check = {
        tarn_expr_compare(q, TARN_EQ, tarn_plan_column_expr(q, window, schema->field_count),
                          tarn_expr_integer(q, TARN_BIGINT, 1)),
        "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE", "the files hold a key more than once"};
    TRY_ALLOC(check.subject = tarn_expr_new(q, TARN_EXPR_COALESCE, schema, window->exprs.items, key->count),
              q->err);
    TRY(tarn_check_rows(q, &(tarn_row_checks){&check, 1}, &window));
    return tarn_project_first(q, window, schema->field_count, rows);
}

static tarn_status source_assignments(tarn_query *q, const tarn_plan *rows, tarn_ast_assignments *out) {
    for (size_t i = 0; i < rows->columns.count; i++) {
        tarn_ast_assignment assignment = {0};
        NEW(assignment.value, 1, &q->arena, q->err);
        assignment.value->kind = TARN_AST_NAME;
        PUSH(assignment.value->names, &q->arena, q->err, "source");
        PUSH(assignment.value->names, &q->arena, q->err, rows->columns.items[i].name);
        PUSH(assignment.column, &q->arena, q->err, rows->columns.items[i].name);
        PUSH(*out, &q->arena, q->err, assignment);
    }
    return TARN_OK;
}

static tarn_status same_key(tarn_query *q, const tarn_ast_names *key, tarn_statement *merge) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    for (size_t i = 0; i < key->count; i++) {
        TRY(tarn_buffer_append_text(&text, i ? " AND target." : "target.", q->err));
        TRY(tarn_sql_write_name(key->items[i], &text, q->err));
        TRY(tarn_buffer_append_text(&text, " <=> source.", q->err));
        TRY(tarn_sql_write_name(key->items[i], &text, q->err));
    }
    TRY(tarn_keep_text(q, &text, &merge->where_text));
    return tarn_parse_expression(q, merge->where_text, 0, &merge->where);
}

tarn_status tarn_upsert(tarn_target *target, const tarn_load *load, const tarn_ast_names *key,
                        tarn_plan *rows) {
    tarn_query *q = target->q;
    TRY(align(target, load, &rows));
    TRY(require_unique(q, key, &rows));
    if (!tarn_transaction_snapshot(target->txn)) return tarn_load_and_commit(target, load, rows);
    tarn_ast_merge_clause clauses[] = {{.match = TARN_AST_MATCHED, .action = TARN_AST_MERGE_UPDATE},
                                       {.match = TARN_AST_NOT_MATCHED, .action = TARN_AST_MERGE_INSERT}};
    TRY(source_assignments(q, rows, &clauses[0].assignments));
    clauses[1].assignments = clauses[0].assignments;
    tarn_statement merge = {
        .kind = TARN_SQL_MERGE, .alias = "target", .clauses = {clauses, COUNT_OF(clauses)}};
    merge.table.path = tarn_transaction_path(target->txn);
    TRY(same_key(q, key, &merge));
    return tarn_merge_plan(q, &merge, target->txn, rows, "source");
}
