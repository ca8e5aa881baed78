#include "commands/load.h"

#include "bind/bind.h"
#include "commands/assign.h"
#include "commands/commands.h"
#include "commands/table_sink.h"
#include "functions/coerce.h"
#include "session/result.h"
#include "sql/outline.h"

static void suggest_columns(tarn_query *q, const tarn_type *schema, const char *name) {
    tarn_suggestions nearest = {.wanted = name};
    for (size_t i = 0; i < schema->field_count; i++) tarn_suggestions_offer(&nearest, schema->fields[i].name);
    tarn_suggestions_append(&nearest, q->err);
}

tarn_status tarn_find_column(tarn_query *q, const tarn_type *schema, const char *name, tarn_position position,
                             uint32_t *out) {
    int place = tarn_type_find_field(schema, name);
    *out = (uint32_t)place;
    if (place >= 0) return TARN_OK;
    tarn_error_set(q->err, "UNRESOLVED_COLUMN", "the table has no column `%s`", name);
    suggest_columns(q, schema, name);
    tarn_error_point_at(q->err, q->text, q->text_length, position);
    return TARN_INVALID;
}

static tarn_status merge_schema(tarn_query *q, tarn_transaction *txn, const tarn_plan *plan) {
    const tarn_type *schema;
    tarn_metadata *merged;
    bool changed = false;
    TRY(tarn_plan_schema(q, plan, &schema));
    TRY(tarn_storable_type(q, schema, &schema));
    TRY(tarn_metadata_copy(&q->arena, tarn_transaction_metadata(txn), &merged, q->err));
    TRY(tarn_schema_merge(&q->arena, &merged->root, schema, &changed, q->err));
    return changed ? tarn_transaction_set_metadata(txn, merged, q->err) : TARN_OK;
}

static tarn_status check_digits(tarn_query *q, const tarn_field *field, tarn_expr *value,
                                tarn_row_checks *checks) {
    if (!tarn_type_is_numeric(value->type) || !tarn_type_is_numeric(field->type) ||
        tarn_type_equal(value->type, field->type) || tarn_cast_is_lossless(value->type, field->type))
        return TARN_OK;
    const char *message =
        tarn_arena_printf(&q->arena, "a value would lose digits in the column `%s`, which is %s", field->name,
                          tarn_type_name(field->type).text);
    return tarn_check_lossless(q, value, field->type, message, checks);
}

tarn_status tarn_match_columns(tarn_target *target, const tarn_load *load, tarn_plan **plan,
                               tarn_expr ***values) {
    tarn_query *q = target->q;
    if (load->merge_schema) TRY(merge_schema(q, target->txn, *plan));
    const tarn_type *schema = tarn_transaction_metadata(target->txn)->schema;
    tarn_row_checks checks = {0};
    NEW(*values, schema->field_count, &q->arena, q->err);
    for (size_t i = 0; i < (*plan)->columns.count; i++) {
        const char *name = (*plan)->columns.items[i].name;
        bool in_place = i < schema->field_count && strcmp(schema->fields[i].name, name) == 0;
        int place = in_place ? (int)i : tarn_type_find_field(schema, name);
        if (place < 0) {
            tarn_error_set(q->err, "INCOMPATIBLE_DATA_FOR_TABLE",
                           "`%s` has no column `%s`; --merge-schema, or the setting "
                           "spark.databricks.delta.schema.autoMerge.enabled, adds it",
                           target->label, name);
            suggest_columns(q, schema, name);
            return TARN_INVALID;
        }
        if ((*values)[place])
            return tarn_fail(q->err, TARN_INVALID, "COLUMN_ALREADY_EXISTS", "the column `%s` is given twice",
                             name);
        TRY_ALLOC((*values)[place] = tarn_plan_column_expr(q, *plan, i), q->err);
        if (load->keep_digits) TRY(check_digits(q, &schema->fields[place], (*values)[place], &checks));
    }
    return tarn_check_rows(q, &checks, plan);
}

static tarn_status keep_within(tarn_query *q, const tarn_load *load, tarn_plan **plan) {
    tarn_row_check check = {.error_class = "DELTA_REPLACE_WHERE_MISMATCH"};
    TRY(tarn_bind_condition(q, load->where, &(tarn_bind_table){.columns = (*plan)->columns}, 1, NULL,
                            &check.condition));
    check.message =
        tarn_arena_printf(&q->arena, "a new row lies outside what is being replaced, %s", load->where_text);
    return tarn_check_rows(q, &(tarn_row_checks){&check, 1}, plan);
}

static tarn_status read_shared_rows(tarn_query *q, const tarn_plan *rows, uint32_t id, tarn_plan **out) {
    TRY_ALLOC(*out = tarn_plan_new(q, TARN_PLAN_CTE_SCAN, NULL, 0), q->err);
    (*out)->cte.id = id;
    NEW((*out)->cte.positions, rows->columns.count, &q->arena, q->err);
    for (uint32_t i = 0; i < rows->columns.count; i++) {
        const tarn_plan_column *column = &rows->columns.items[i];
        (*out)->cte.positions[i] = i;
        PUSH((*out)->columns, &q->arena, q->err,
             (tarn_plan_column){tarn_query_new_column(q), column->type, column->name});
    }
    return TARN_OK;
}

/* Readers of the change feed ignore the data files of a commit that has change files, so the new rows go in
 * both. */
static tarn_status write_with_changes(tarn_query *q, tarn_transaction *txn, tarn_plan *rows) {
    uint32_t id = tarn_query_new_column(q);
    tarn_plan *sinks[2], *both;
    tarn_expr *change_type;
    for (size_t i = 0; i < COUNT_OF(sinks); i++) TRY(read_shared_rows(q, rows, id, &sinks[i]));
    TRY(tarn_project_first(q, sinks[1], rows->columns.count, &sinks[1]));
    TRY_ALLOC(change_type = tarn_expr_string(q, "insert", strlen("insert")), q->err);
    TRY(tarn_plan_add_expr(q, sinks[1], change_type, "_change_type"));
    TRY(tarn_table_sink_plan(q, sinks[0], txn, NULL, &sinks[0]));
    TRY(tarn_table_sink_plan(q, sinks[1], txn, &(tarn_table_sink_options){.change_files = true}, &sinks[1]));
    TRY_ALLOC(both = tarn_plan_new(q, TARN_PLAN_UNION, sinks, 2), q->err);
    TRY_ALLOC(both = tarn_plan_new(q, TARN_PLAN_WITH, (tarn_plan *[]){rows, both}, 2), q->err);
    both->cte.id = id;
    both->columns.count = 0;
    return tarn_run_plan(q, both, NULL, NULL);
}

tarn_status tarn_load_rows(tarn_target *target, const tarn_load *load, tarn_plan *plan) {
    tarn_query *q = target->q;
    tarn_transaction *txn = target->txn;
    tarn_load_mode mode = tarn_transaction_snapshot(txn) ? load->mode : TARN_LOAD_APPEND;
    if (mode == TARN_LOAD_DYNAMIC && !tarn_transaction_metadata(txn)->partition_columns.count)
        mode = TARN_LOAD_OVERWRITE;
    if (mode == TARN_LOAD_OVERWRITE) TRY(tarn_transaction_remove_all(txn, q->settings->time_zone, q->err));
    tarn_expr **values;
    TRY(tarn_match_columns(target, load, &plan, &values));
    TRY(tarn_conform(q, tarn_transaction_metadata(txn), values, 0, load->nested_by_name, &plan));
    if (load->mode == TARN_LOAD_REPLACE_WHERE) TRY(keep_within(q, load, &plan));
    if (mode == TARN_LOAD_REPLACE_WHERE) TRY(tarn_delete_where(q, txn, load->where));

    tarn_transaction_totals before = tarn_transaction_count(txn);
    TRY(before.change_files ? write_with_changes(q, txn, plan) : tarn_write_rows(q, txn, plan));
    target->rows_kept = before.added_rows;
    return mode == TARN_LOAD_DYNAMIC
               ? tarn_transaction_replace_partitions(txn, q->settings->time_zone, q->err)
               : TARN_OK;
}

tarn_status tarn_load_commit(tarn_target *target, const tarn_load *load) {
    tarn_query *q = target->q;
    tarn_commit_info info = {.operation = "WRITE"};
    TRY(tarn_properties_set(&info.parameters, &q->arena, "mode",
                            load->mode == TARN_LOAD_APPEND ? "Append" : "Overwrite", q->err));
    if (load->mode == TARN_LOAD_REPLACE_WHERE)
        TRY(tarn_properties_set(&info.parameters, &q->arena, "predicate", load->where_text, q->err));
    return tarn_target_commit(target, &info);
}

tarn_status tarn_load_and_commit(tarn_target *target, const tarn_load *load, tarn_plan *plan) {
    TRY(tarn_load_rows(target, load, plan));
    return tarn_load_commit(target, load);
}

static tarn_status syntax_node(tarn_query *q, tarn_ast_expr model, tarn_ast_expr *first,
                               tarn_ast_expr *second, tarn_ast_expr **out) {
    TRY_ALLOC(*out = tarn_arena_copy(&q->arena, &model, 1, sizeof model), q->err);
    if (first) PUSH((*out)->args, &q->arena, q->err, first);
    if (second) PUSH((*out)->args, &q->arena, q->err, second);
    return TARN_OK;
}

tarn_status tarn_partition_condition(tarn_query *q, const tarn_metadata *metadata,
                                     const tarn_ast_assignments *partition, tarn_ast_expr **out) {
    *out = NULL;
    for (size_t i = 0; i < partition->count; i++) {
        const tarn_ast_assignment *given = &partition->items[i];
        uint32_t column;
        TRY(tarn_find_column(q, metadata->schema, given->column.items[0], given->position, &column));
        if (given->column.count > 1 || tarn_metadata_partition_place(metadata, column) < 0)
            return tarn_query_fail(q, given->position, "NON_PARTITION_COLUMN",
                                   "`%s` is not a partition column", given->column.items[0]);
        if (!given->value) continue;
        tarn_ast_expr *name, *term,
            call = {TARN_AST_CALL, given->position, .name = "<=>", .call.is_operator = true};
        const tarn_type *type = metadata->schema->fields[column].type;
        TRY(syntax_node(q, (tarn_ast_expr){TARN_AST_NAME, given->position, .names = given->column}, NULL,
                        NULL, &name));
        TRY(syntax_node(q, (tarn_ast_expr){TARN_AST_CAST, given->position, .type = type}, given->value, NULL,
                        &term));
        TRY(syntax_node(q, call, name, term, &term));
        call.name = "and";
        if (*out) TRY(syntax_node(q, call, *out, term, &term));
        *out = term;
    }
    return TARN_OK;
}
