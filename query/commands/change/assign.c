/* Turns SET and INSERT lists into a value for each column. */
#include <strings.h>

#include "bind/build.h"
#include "commands/change/change.h"
#include "functions/function.h"

typedef struct {
    tarn_ast_names path; /* what is left of it */
    tarn_position position;
    tarn_expr *value; /* NULL for DEFAULT */
} bound_assignment;

typedef TARN_LIST(bound_assignment) bound_assignments;

static bool is_named(const char *name, const char *wanted) {
    return wanted && strcasecmp(name, wanted) == 0;
}

tarn_ast_names tarn_assigned_path(const tarn_change *change, const tarn_ast_assignment *assignment) {
    const tarn_bind_table *table = &change->target.table;
    tarn_ast_names path = assignment->column;
    size_t skipped =
        path.count > 2 && is_named(path.items[0], table->database) && is_named(path.items[1], table->name)
            ? 2
            : path.count > 1 && is_named(path.items[0], table->name);
    /* A struct column may have the table's name. */
    const tarn_type *schema = tarn_transaction_metadata(change->txn)->schema;
    if (tarn_type_find_field(schema, path.items[skipped]) < 0 &&
        tarn_type_find_field(schema, path.items[0]) >= 0)
        skipped = 0;
    return (tarn_ast_names){path.items + skipped, path.count - skipped};
}

static tarn_status fail_unknown(tarn_query *q, const tarn_type *type, const bound_assignment *assignment) {
    tarn_suggestions suggestions = {.wanted = assignment->path.items[0]};
    for (uint32_t i = 0; type->id == TARN_STRUCT && i < type->field_count; i++)
        tarn_suggestions_offer(&suggestions, type->fields[i].name);
    tarn_error_set(q->err, "UNRESOLVED_COLUMN", "the table has no column or field `%s` to assign to",
                   suggestions.wanted);
    tarn_suggestions_append(&suggestions, q->err);
    tarn_error_point_at(q->err, q->text, q->text_length, assignment->position);
    return TARN_INVALID;
}

static tarn_status assign_fields(tarn_query *q, const tarn_type *type, const bound_assignments *assignments,
                                 tarn_expr **values);

/* Replaces the struct `*value`, which may be NULL or lack fields of `type`, by one with those fields
 * assigned. */
static tarn_status rebuild_struct(tarn_query *q, const tarn_type *type, const bound_assignments *assignments,
                                  tarn_expr **value) {
    if (type->id != TARN_STRUCT) return fail_unknown(q, type, assignments->items);
    tarn_expr **fields, **args;
    NEW(fields, type->field_count, &q->arena, q->err);
    NEW(args, 2 * type->field_count, &q->arena, q->err);
    for (uint32_t i = 0; *value && i < type->field_count; i++) {
        int old = tarn_type_find_field((*value)->type, type->fields[i].name);
        if (old >= 0) TRY_ALLOC(fields[i] = tarn_expr_field(q, *value, (uint32_t)old), q->err);
    }
    TRY(assign_fields(q, type, assignments, fields));
    for (uint32_t i = 0; i < type->field_count; i++) {
        TRY_ALLOC(args[2 * i] = tarn_expr_string(q, type->fields[i].name, strlen(type->fields[i].name)),
                  q->err);
        TRY_ALLOC(args[2 * i + 1] = fields[i] ? fields[i] : tarn_expr_null(q, type->fields[i].type), q->err);
    }
    return tarn_call_function(q, "named_struct", args, 2 * type->field_count, assignments->items->position,
                              value);
}

static tarn_status assign_fields(tarn_query *q, const tarn_type *type, const bound_assignments *assignments,
                                 tarn_expr **values) {
    bound_assignments *by_field;
    NEW(by_field, type->field_count, &q->arena, q->err);
    for (const bound_assignment *a = assignments->items; a < assignments->items + assignments->count; a++) {
        int field = tarn_type_find_field(type, a->path.items[0]);
        if (field < 0) return fail_unknown(q, type, a);
        if (by_field[field].count && (a->path.count == 1 || !by_field[field].items->path.count))
            return tarn_query_fail(q, a->position, "DELTA_CONFLICT_SET_COLUMN",
                                   "`%s` is assigned more than once", a->path.items[0]);
        APPEND(q, by_field[field],
               (bound_assignment){{a->path.items + 1, a->path.count - 1}, a->position, a->value});
    }
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (!by_field[i].count) continue;
        if (by_field[i].items->path.count)
            TRY(rebuild_struct(q, type->fields[i].type, &by_field[i], &values[i]));
        else
            values[i] = by_field[i].items->value;
    }
    return TARN_OK;
}

static int find_column(const tarn_column_list *columns, const char *name) {
    for (size_t i = 0; i < columns->count; i++)
        if (strcasecmp(columns->items[i].name, name) == 0) return (int)i;
    return -1;
}

static bool is_generated(const tarn_metadata *metadata, size_t column) {
    return tarn_properties_get(&metadata->root.children.items[column].properties, TARN_COLUMN_GENERATED);
}

/* An update keeps what it does not assign, but a generated column is computed again. */
static tarn_status start_values(tarn_change *change, tarn_change_clause *clause) {
    tarn_query *q = change->q;
    const tarn_metadata *metadata = tarn_transaction_metadata(change->txn);
    const tarn_column_list *old = &change->target.table.columns;
    NEW(clause->values, metadata->schema->field_count, &q->arena, q->err);
    for (size_t i = 0; clause->action == TARN_AST_MERGE_UPDATE && i < metadata->schema->field_count; i++) {
        int column = find_column(old, metadata->schema->fields[i].name);
        if (column >= 0 && !is_generated(metadata, i))
            TRY_ALLOC(clause->values[i] = tarn_column_reference(q, &old->items[column]), q->err);
    }
    return TARN_OK;
}

static bool is_default(const tarn_ast_expr *value, const tarn_bind_table *tables, size_t table_count) {
    if (value->kind != TARN_AST_NAME || value->names.count != 1 ||
        !is_named(value->names.items[0], "default"))
        return false;
    for (size_t i = 0; i < table_count; i++)
        if (find_column(&tables[i].columns, "default") >= 0) return false;
    return true;
}

tarn_status tarn_change_assign(tarn_change *change, const tarn_ast_assignments *assignments,
                               const tarn_bind_table *tables, size_t table_count,
                               tarn_change_clause *clause) {
    tarn_query *q = change->q;
    bound_assignments bound = {0};
    for (const tarn_ast_assignment *a = assignments->items; a < assignments->items + assignments->count;
         a++) {
        tarn_expr *value = NULL;
        if (!is_default(a->value, tables, table_count))
            TRY(tarn_bind_expr(q, a->value, tables, table_count, &change->plan, &value));
        APPEND(q, bound, (bound_assignment){tarn_assigned_path(change, a), a->position, value});
    }
    TRY(start_values(change, clause));
    return assign_fields(q, tarn_transaction_metadata(change->txn)->schema, &bound, clause->values);
}

/* Assigns a struct field by field where the source lacks some, so that those keep their values. */
static tarn_status assign_source(tarn_query *q, const tarn_type *type, tarn_ast_names path, tarn_expr *value,
                                 bool keeps_fields, bound_assignments *out) {
    bool is_partial = keeps_fields && type->id == TARN_STRUCT && value->type->id == TARN_STRUCT &&
                      value->type->field_count < type->field_count;
    if (!is_partial) APPEND(q, *out, (bound_assignment){path, value->position, value});
    for (uint32_t i = 0; is_partial && i < value->type->field_count; i++) {
        const char *name = value->type->fields[i].name;
        int field = tarn_type_find_field(type, name);
        tarn_ast_names inner = {path.items, path.count, path.count};
        tarn_expr *part;
        APPEND(q, inner, name);
        TRY_ALLOC(part = tarn_expr_field(q, value, i), q->err);
        TRY(assign_source(q, field < 0 ? part->type : type->fields[field].type, inner, part, true, out));
    }
    return TARN_OK;
}

tarn_status tarn_change_assign_all(tarn_change *change, const tarn_bind_table *source, bool may_lack_columns,
                                   tarn_position position, tarn_change_clause *clause) {
    tarn_query *q = change->q;
    const tarn_metadata *metadata = tarn_transaction_metadata(change->txn);
    const tarn_column_list *columns = &source->columns;
    bound_assignments bound = {0};
    for (uint32_t i = 0; i < metadata->schema->field_count; i++) {
        const tarn_field *field = &metadata->schema->fields[i];
        int column = find_column(columns, field->name);
        if (column < 0 && (may_lack_columns || is_generated(metadata, i))) continue;
        if (column < 0)
            return tarn_query_fail(q, position, "DELTA_MERGE_UNRESOLVED_EXPRESSION",
                                   "`*` needs the table's column `%s`, which the source lacks", field->name);
        size_t after = (size_t)column + 1;
        if (find_column(&(tarn_column_list){columns->items + after, columns->count - after}, field->name) >=
            0)
            return tarn_query_fail(q, position, "AMBIGUOUS_REFERENCE", "the source has two columns `%s`",
                                   field->name);
        tarn_ast_names path = {0};
        tarn_expr *value;
        APPEND(q, path, field->name);
        TRY_ALLOC(value = tarn_column_reference(q, &columns->items[column]), q->err);
        TRY(assign_source(q, field->type, path, value,
                          may_lack_columns && clause->action == TARN_AST_MERGE_UPDATE, &bound));
    }
    TRY(start_values(change, clause));
    return assign_fields(q, metadata->schema, &bound, clause->values);
}
