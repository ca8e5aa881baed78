/* INSERT and TRUNCATE. */
#include <strings.h>

#include "bind/bind.h"
#include "commands/commands.h"
#include "commands/define.h"
#include "commands/load.h"
#include "commands/row_check.h"
#include "functions/coerce.h"
#include "sql/outline.h"
#include "sql/parser.h"

static bool has_static_value(const tarn_statement *s, const char *column) {
    for (size_t i = 0; i < s->assignments.count; i++)
        if (s->assignments.items[i].value && strcasecmp(s->assignments.items[i].column.items[0], column) == 0)
            return true;
    return false;
}

/* The table's columns that the query's go to, in order. Generated ones may be left out. */
static tarn_status filled_columns(tarn_query *q, const tarn_statement *s, const tarn_metadata *metadata,
                                  size_t given, tarn_ast_names *out) {
    for (size_t i = 0; i < s->names.count; i++) {
        uint32_t column;
        TRY(tarn_find_column(q, metadata->schema, s->names.items[i], s->table.position, &column));
    }
    *out = s->names;
    if (s->names.count) return TARN_OK;
    tarn_ast_names ordinary = {0};
    for (size_t i = 0; i < metadata->root.children.count; i++) {
        const tarn_schema_node *column = &metadata->root.children.items[i];
        if (has_static_value(s, column->name)) continue;
        PUSH(*out, &q->arena, q->err, column->name);
        if (!tarn_properties_get(&column->properties, TARN_COLUMN_GENERATED))
            PUSH(ordinary, &q->arena, q->err, column->name);
    }
    if (given == ordinary.count) *out = ordinary;
    return TARN_OK;
}

/* Gives the query's columns the names of those that they fill, and adds the values of PARTITION (...). */
static tarn_status name_columns(tarn_query *q, const tarn_statement *s, const tarn_metadata *metadata,
                                tarn_plan **plan) {
    size_t given = (*plan)->columns.count;
    TRY(tarn_project_first(q, *plan, given, plan));
    if (!s->by_name) {
        tarn_ast_names names;
        TRY(filled_columns(q, s, metadata, given, &names));
        if (given < names.count ||
            (given > names.count && (s->names.count || !q->settings->merge_table_schema)))
            return tarn_query_fail(q, s->query->position, "INSERT_COLUMN_ARITY_MISMATCH",
                                   "the rows have %zu values, but there are %zu columns to fill", given,
                                   names.count);
        for (size_t i = 0; i < names.count; i++) (*plan)->columns.items[i].name = names.items[i];
    }
    for (size_t i = 0; i < s->assignments.count; i++) {
        const tarn_ast_assignment *partition = &s->assignments.items[i];
        if (!partition->value) continue;
        const tarn_field *field =
            &metadata->schema->fields[tarn_type_find_field(metadata->schema, partition->column.items[0])];
        tarn_expr *value;
        TRY(tarn_bind_constant(q, partition->value, &value));
        TRY(tarn_cast(q, &value, field->type, TARN_CAST_ANSI));
        TRY(tarn_plan_add_expr(q, *plan, value, field->name));
    }
    return TARN_OK;
}

/* In VALUES, the word DEFAULT is the column's default, or null. The tree is this attempt's own. */
static tarn_status replace_defaults(tarn_query *q, const tarn_statement *s, const tarn_metadata *metadata) {
    if (s->query->kind != TARN_AST_VALUES || s->by_name) return TARN_OK;
    tarn_ast_names names = {0};
    TRY(filled_columns(q, s, metadata, s->query->rows.items[0].count, &names));
    for (size_t row = 0; row < s->query->rows.count; row++) {
        const tarn_ast_exprs *values = &s->query->rows.items[row];
        for (size_t i = 0; i < MIN(values->count, names.count); i++) {
            const tarn_ast_expr *value = values->items[i];
            if (value->kind != TARN_AST_NAME || value->names.count != 1 ||
                strcasecmp(value->names.items[0], "default") != 0)
                continue;
            const char *sql = tarn_properties_get(
                &tarn_schema_child(&metadata->root, names.items[i])->properties, TARN_COLUMN_DEFAULT);
            TRY(tarn_parse_expression(q, sql ? sql : "NULL", value->position, &values->items[i]));
        }
    }
    return TARN_OK;
}

static tarn_status condition_text(tarn_query *q, const tarn_ast_expr *condition, const char **out) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    TRY(tarn_ast_expr_write(condition, &text, q->err));
    return tarn_keep_text(q, &text, out);
}

static tarn_status overwrites_dynamically(tarn_query *q, const tarn_statement *s,
                                          const tarn_metadata *metadata, bool *out) {
    const char *mode = tarn_properties_get(&metadata->properties, TARN_OVERWRITE_MODE);
    *out = !mode && q->settings->dynamic_overwrite;
    if (!mode || strcasecmp(mode, "static") == 0) return TARN_OK;
    if (strcasecmp(mode, "dynamic") != 0)
        return tarn_query_fail(q, s->table.position, "INVALID_CONF_VALUE",
                               "the table's %s is '%.200s'; it takes static or dynamic", TARN_OVERWRITE_MODE,
                               mode);
    /* A partition that is named in full is replaced even by no rows. */
    for (size_t i = 0; i < metadata->partition_names.count; i++)
        *out |= !has_static_value(s, metadata->partition_names.items[i]);
    return TARN_OK;
}

tarn_status tarn_command_insert(tarn_query *q, const tarn_statement *s) {
    tarn_opened_table table;
    tarn_ast_expr *partition;
    tarn_plan *plan;
    TRY(tarn_open_table(q, &s->table, &table));
    const tarn_metadata *metadata = table.snapshot->metadata;
    TRY(tarn_partition_condition(q, metadata, &s->assignments, &partition));
    TRY(replace_defaults(q, s, metadata));
    TRY(tarn_bind_query(q, s->query, &plan));
    TRY(name_columns(q, s, metadata, &plan));

    tarn_load load = {.mode = s->where ? TARN_LOAD_REPLACE_WHERE : TARN_LOAD_APPEND,
                      .where = s->where,
                      .where_text = s->where_text,
                      .nested_by_name = s->by_name,
                      .merge_schema = q->settings->merge_table_schema};
    bool is_dynamic = false;
    if (s->overwrite) TRY(overwrites_dynamically(q, s, metadata, &is_dynamic));
    if (is_dynamic) {
        load.mode = TARN_LOAD_DYNAMIC;
    } else if (s->overwrite) {
        load.mode = partition ? TARN_LOAD_REPLACE_WHERE : TARN_LOAD_OVERWRITE;
        load.where = partition;
        if (partition) TRY(condition_text(q, partition, &load.where_text));
    }
    tarn_target *target;
    TRY(tarn_target_open(q, &table, &target));
    return tarn_load_and_commit(target, &load, plan);
}

/* True of the partitions that the statement names; NULL if it names none. */
static tarn_status named_partitions(tarn_query *q, const tarn_statement *s, const tarn_metadata *metadata,
                                    tarn_ast_expr **out) {
    tarn_ast_expr any = {TARN_AST_CALL, s->table.position, .name = "or", .call.is_operator = true};
    for (; s; s = s->inner) {
        for (size_t i = 0; i < s->assignments.count; i++)
            if (!s->assignments.items[i].value)
                return tarn_query_fail(q, s->assignments.items[i].position, "INVALID_SQL_SYNTAX",
                                       "this partition column needs a value");
        TRY(tarn_partition_condition(q, metadata, &s->assignments, out));
        PUSH(any.args, &q->arena, q->err, *out);
    }
    if (any.args.count > 1) TRY_ALLOC(*out = tarn_arena_copy(&q->arena, &any, 1, sizeof any), q->err);
    return TARN_OK;
}

tarn_status tarn_command_truncate(tarn_query *q, const tarn_statement *s) {
    tarn_opened_table table;
    tarn_ast_expr *partition = NULL;
    tarn_target *target;
    TRY(tarn_open_table(q, &s->table, &table));
    TRY(named_partitions(q, s, table.snapshot->metadata, &partition));
    TRY(tarn_target_open(q, &table, &target));
    TRY(partition ? tarn_delete_where(q, target->txn, partition)
                  : tarn_transaction_remove_all(target->txn, q->settings->time_zone, q->err));
    if (s->must_exist && !tarn_transaction_count(target->txn).removed_files)
        return tarn_query_fail(q, s->table.position, "PARTITIONS_NOT_FOUND",
                               "%s has no such partition; IF EXISTS passes over it", table.label);
    return tarn_target_commit(target, &(tarn_commit_info){.operation = "TRUNCATE"});
}
