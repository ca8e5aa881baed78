/* ALTER TABLE: each form edits a copy of the metadata, and the table layer judges whether the files still
 * fit. */
#include <strings.h>

#include "bind/bind.h"
#include "commands/commands.h"
#include "commands/define.h"
#include "commands/load.h"
#include "commands/row_check.h"
#include "session/tables.h"
#include "sql/parser.h"

typedef struct {
    tarn_query *q;
    const tarn_statement *s;
    tarn_metadata *metadata;
} alteration;

static tarn_status refuse_missing(tarn_query *q, const tarn_schema_node *parent, const char *name,
                                  tarn_position position) {
    tarn_suggestions nearest = {.wanted = name};
    for (size_t i = 0; i < parent->children.count; i++)
        tarn_suggestions_offer(&nearest, parent->children.items[i].name);
    tarn_error_set(q->err, "UNRESOLVED_COLUMN", "there is no column `%s`", name);
    tarn_suggestions_append(&nearest, q->err);
    tarn_error_point_at(q->err, q->text, q->text_length, position);
    return TARN_INVALID;
}

static tarn_status find_child(tarn_query *q, const tarn_schema_node *parent, const char *name,
                              tarn_position position, tarn_schema_node **out) {
    *out = tarn_schema_child(parent, name);
    return *out ? TARN_OK : refuse_missing(q, parent, name, position);
}

/* The struct that holds the column. The path goes through arrays and maps by `element`, `key` and `value`. */
static tarn_status find_parent(const alteration *a, const tarn_ast_column *column, tarn_schema_node **out) {
    *out = &a->metadata->root;
    for (size_t i = 0; i < column->parents.count; i++)
        TRY(find_child(a->q, *out, column->parents.items[i], column->position, out));
    if ((*out)->id == TARN_STRUCT) return TARN_OK;
    return tarn_query_fail(a->q, column->position, "INVALID_FIELD_NAME", "`%s` is not a struct",
                           (*out)->name);
}

static void move_child(tarn_schema_node *parent, size_t from, size_t to) {
    tarn_schema_node *children = parent->children.items, moved = children[from];
    if (from < to) memmove(&children[from], &children[from + 1], (to - from) * sizeof moved);
    if (from > to) memmove(&children[to + 1], &children[to], (from - to) * sizeof moved);
    children[to] = moved;
}

/* FIRST and AFTER */
static tarn_status place_child(tarn_query *q, tarn_schema_node *parent, size_t from,
                               const tarn_ast_column *column) {
    if (column->first) move_child(parent, from, 0);
    if (!column->after) return TARN_OK;
    tarn_schema_node *anchor;
    TRY(find_child(q, parent, column->after, column->position, &anchor));
    size_t place = (size_t)(anchor - parent->children.items);
    move_child(parent, from, place < from ? place + 1 : place);
    return TARN_OK;
}

static tarn_status add_column(const alteration *a, const tarn_ast_column *column, tarn_schema_node *parent) {
    tarn_query *q = a->q;
    if (column->not_null || column->generated)
        return tarn_query_fail(
            q, column->position, "UNSUPPORTED_FEATURE",
            "an added column is null in the rows so far, so it cannot be NOT NULL or generated");
    if (tarn_schema_child(parent, column->name))
        return tarn_query_fail(q, column->position, "FIELD_ALREADY_EXISTS", "there is a column `%s`",
                               column->name);
    if (column->text_type && column->parents.count)
        return tarn_query_fail(q, column->position, "UNSUPPORTED_FEATURE",
                               "CHAR and VARCHAR are not supported inside a nested type");
    tarn_schema_node node;
    TRY(tarn_define_column(q, column, &node));
    PUSH(parent->children, &q->arena, q->err, node);
    return place_child(q, parent, parent->children.count - 1, column);
}

/* Fails on a row of the table for which the condition is not true. The commit then depends on all rows. */
static tarn_status check_existing_rows(tarn_query *q, const tarn_ast_table *table,
                                       const tarn_ast_expr *condition, tarn_row_check check) {
    tarn_plan *plan;
    TRY(tarn_plan_of_table(q, table, &plan));
    TRY(tarn_bind_condition(q, condition, &(tarn_bind_table){.columns = plan->columns}, 1, NULL,
                            &check.condition));
    tarn_expr *failing[] = {tarn_expr_not(q, check.condition), tarn_expr_is_null(q, check.condition)};
    TRY_ALLOC(plan = tarn_plan_filter(q, plan, tarn_expr_or(q, failing, COUNT_OF(failing))), q->err);
    TRY(tarn_check_rows(q, &(tarn_row_checks){&check, 1}, &plan));
    return tarn_run_plan(q, plan, NULL, NULL);
}

static tarn_status require_values(const alteration *a, const tarn_ast_column *column) {
    tarn_query *q = a->q;
    tarn_ast_expr *name;
    NEW(name, 1, &q->arena, q->err);
    *name = (tarn_ast_expr){TARN_AST_NAME, column->position};
    for (size_t i = 0; i <= column->parents.count; i++)
        PUSH(name->names, &q->arena, q->err,
             i < column->parents.count ? column->parents.items[i] : column->name);
    tarn_ast_expr condition = {TARN_AST_CALL, column->position, .name = "isnotnull", .args = {&name, 1}};
    return check_existing_rows(q, &a->s->table, &condition,
                               (tarn_row_check){.error_class = "DELTA_NEW_NOT_NULL_VIOLATION",
                                                .message = "the column holds a null"});
}

static tarn_status change_type(tarn_query *q, const tarn_ast_column *column, tarn_schema_node *node) {
    if (column->text_type || !node->flat || tarn_type_is_nested(column->type))
        return tarn_query_fail(
            q, column->position, "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
            "a column's type can only change to a wider number or time, or to STRING from CHAR or VARCHAR");
    tarn_properties_remove(&node->properties, TARN_COLUMN_CHAR_TYPE);
    return tarn_type_equal(node->flat, column->type)
               ? TARN_OK
               : tarn_schema_widen(&q->arena, node, column->type, q->err);
}

static tarn_status change_column(const alteration *a, const tarn_ast_column *column, tarn_schema_node *parent,
                                 tarn_schema_node *node) {
    tarn_query *q = a->q;
    if (column->type) TRY(change_type(q, column, node));
    if (column->comment)
        TRY(tarn_properties_set(&node->properties, &q->arena, TARN_COLUMN_COMMENT, column->comment, q->err));
    if (column->not_null && !node->not_null) TRY(require_values(a, column));
    if (a->s->changes_nullability) node->not_null = column->not_null;
    return place_child(q, parent, (size_t)(node - parent->children.items), column);
}

static tarn_status edit_column(const alteration *a, const tarn_ast_column *column) {
    tarn_query *q = a->q;
    tarn_schema_node *parent, *node;
    TRY(find_parent(a, column, &parent));
    if (a->s->kind == TARN_SQL_ADD_COLUMNS) return add_column(a, column, parent);
    if (a->s->if_exists && !tarn_schema_child(parent, column->name)) return TARN_OK;
    TRY(find_child(q, parent, column->name, column->position, &node));
    size_t place = (size_t)(node - parent->children.items);
    if (a->s->kind == TARN_SQL_ALTER_COLUMN) return change_column(a, column, parent, node);
    if (a->metadata->mapping == TARN_MAPPING_NONE)
        return tarn_query_fail(
            q, column->position, "DELTA_UNSUPPORTED_COLUMN_MAPPING_OPERATION",
            "renaming or dropping a column needs column mapping: first SET TBLPROPERTIES ('%s' = 'name')",
            TARN_COLUMN_MAPPING_MODE);
    if (a->s->kind == TARN_SQL_DROP_COLUMNS)
        move_child(parent, place, --parent->children.count);
    else if (column->parents.count)
        node->name = a->s->name;
    else
        TRY(tarn_metadata_rename_column(&q->arena, a->metadata, (uint32_t)place, a->s->name, q->err));
    return TARN_OK;
}

static tarn_status edit_property(const alteration *a, const tarn_ast_option *given) {
    tarn_properties *properties = &a->metadata->properties;
    if (given->value && strncasecmp(given->key, TARN_CONSTRAINT_PREFIX, strlen(TARN_CONSTRAINT_PREFIX)) == 0)
        return tarn_query_fail(a->q, given->position, "DELTA_CANNOT_MODIFY_TABLE_PROPERTY",
                               "use ADD CONSTRAINT, which checks the rows");
    if (given->value)
        return tarn_properties_set(properties, &a->q->arena, given->key, given->value, a->q->err);
    if (tarn_properties_remove(properties, given->key) || a->s->if_exists) return TARN_OK;
    return tarn_query_fail(a->q, given->position, "UNSET_NONEXISTENT_PROPERTIES",
                           "the table has no property %s", given->key);
}

static tarn_status edit_constraint(const alteration *a) {
    tarn_query *q = a->q;
    const tarn_statement *s = a->s;
    tarn_properties *properties = &a->metadata->properties;
    const char *key;
    TRY_ALLOC(key = tarn_arena_printf(&q->arena, TARN_CONSTRAINT_PREFIX "%s", s->name), q->err);
    if (s->kind == TARN_SQL_DROP_CONSTRAINT) {
        if (tarn_properties_remove(properties, key) || s->if_exists) return TARN_OK;
        return tarn_fail(q->err, TARN_INVALID, "DELTA_CONSTRAINT_DOES_NOT_EXIST",
                         "the table has no constraint %s", s->name);
    }
    if (tarn_properties_get(properties, key))
        return tarn_fail(q->err, TARN_INVALID, "DELTA_CONSTRAINT_ALREADY_EXISTS",
                         "the table has a constraint %s", s->name);
    tarn_ast_expr *condition;
    TRY(tarn_parse_expression(q, s->text, s->position, &condition));
    TRY(check_existing_rows(
        q, &s->table, condition,
        (tarn_row_check){.error_class = "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION",
                         .message = tarn_arena_printf(&q->arena, "a row of the table breaks %s", s->text)}));
    return tarn_properties_set(properties, &q->arena, key, s->text, q->err);
}

static tarn_status edit(const alteration *a) {
    const tarn_statement *s = a->s;
    for (size_t i = 0; i < s->columns.count; i++) TRY(edit_column(a, &s->columns.items[i]));
    for (size_t i = 0; i < s->properties.count; i++) TRY(edit_property(a, &s->properties.items[i]));
    if (s->kind == TARN_SQL_COMMENT) a->metadata->description = s->comment;
    if (s->kind == TARN_SQL_SET_BUCKETS) return tarn_define_buckets(a->q, &s->buckets, a->metadata);
    return s->kind == TARN_SQL_ADD_CONSTRAINT || s->kind == TARN_SQL_DROP_CONSTRAINT ? edit_constraint(a)
                                                                                     : TARN_OK;
}

tarn_status tarn_command_alter(tarn_query *q, const tarn_statement *s) {
    tarn_opened_table table;
    tarn_target *target;
    tarn_plan *no_rows = NULL;
    alteration a = {q, s};
    TRY(tarn_open_table(q, &s->table, &table));
    TRY(tarn_metadata_copy(&q->arena, table.snapshot->metadata, &a.metadata, q->err));
    TRY(edit(&a));
    TRY(tarn_target_open(q, &table, &target));
    TRY(tarn_transaction_set_metadata(target->txn, a.metadata, q->err));
    if (s->columns.count || s->kind == TARN_SQL_ADD_CONSTRAINT)
        TRY(tarn_check_definition(q, tarn_transaction_metadata(target->txn), &no_rows));
    return tarn_target_commit(target, &(tarn_commit_info){.operation = tarn_run_of(q)->summary.operation});
}
