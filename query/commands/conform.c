/* A table's duties on the rows that enter it: types, lengths, defaults, generated columns and constraints. */
#include <stdlib.h>

#include "bind/bind.h"
#include "commands/assign.h"
#include "commands/command.h"
#include "functions/coerce.h"
#include "functions/function.h"
#include "session/session.h"
#include "sql/parser.h"

static const char *column_property(const tarn_metadata *metadata, size_t column, const char *key) {
    return tarn_properties_get(&metadata->root.children.items[column].properties, key);
}

/* Binds SQL from the table's metadata over the table's columns, which are the first of `plan`. */
static tarn_status bind_stored(tarn_query *q, const tarn_metadata *metadata, const char *sql,
                               const tarn_plan *plan, tarn_expr **out) {
    tarn_ast_expr *syntax;
    tarn_bind_table table = {.columns = {plan->columns.items, metadata->schema->field_count}};
    TRY(tarn_parse_expression(q, sql, 0, &syntax));
    tarn_run *run = tarn_run_of(q);
    size_t parameters_before = run->parameter_uses;
    TRY_IN(tarn_bind_expr(q, syntax, &table, 1, NULL, out), q->err, "the table's expression %s", sql);
    if (run->parameter_uses != parameters_before)
        return tarn_fail(q->err, TARN_INVALID, "UNSUPPORTED_FEATURE",
                         "a table keeps the text of %s, so that cannot hold a parameter", sql);
    if (!tarn_expr_is_volatile(*out)) return TARN_OK;
    return tarn_fail(q->err, TARN_INVALID, "DELTA_NON_DETERMINISTIC_EXPRESSION",
                     "%s may give another value each time", sql);
}

/* As in Spark, spaces at the end may be dropped to fit, and CHAR is padded with them. */
static tarn_status fit_length(tarn_query *q, const tarn_field *field, const char *declared, tarn_expr **value,
                              tarn_row_checks *checks) {
    const char *parenthesis = strchr(declared, '(');
    if (field->type->id != TARN_STRING || !parenthesis)
        return tarn_fail(q->err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                         "CHAR and VARCHAR inside a nested type cannot be written, as in `%s` %s",
                         field->name, declared);
    tarn_expr *limit, *one, *length;
    long characters = strtol(parenthesis + 1, NULL, 10);
    TRY_ALLOC(limit = tarn_expr_integer(q, TARN_INT, MIN(characters, INT32_MAX)), q->err);
    TRY_ALLOC(one = tarn_expr_integer(q, TARN_INT, 1), q->err);
    TRY(tarn_call_function(q, "rtrim", value, 1, 0, &length));
    TRY(tarn_call_function(q, "length", &length, 1, 0, &length));
    tarn_expr *fits[] = {tarn_expr_is_null(q, *value), tarn_expr_compare(q, TARN_LE, length, limit)};
    PUSH(*checks, &q->arena, q->err,
         (tarn_row_check){
             tarn_expr_or(q, fits, 2), "EXCEED_LIMIT_LENGTH",
             tarn_arena_printf(&q->arena, "a value is too long for `%s` %s", field->name, declared)});
    if ((*declared | 0x20) == 'c')
        return tarn_call_function(q, "rpad", (tarn_expr *[]){*value, limit}, 2, 0, value);
    return tarn_call_function(q, "substring", (tarn_expr *[]){*value, one, limit}, 3, 0, value);
}

static tarn_status check_nanoseconds(tarn_query *q, const tarn_field *field, tarn_expr *value,
                                     tarn_row_checks *checks) {
    const tarn_type *storable;
    TRY(tarn_storable_type(q, value->type, &storable));
    if (tarn_type_equal(storable, value->type)) return TARN_OK;
    const char *message = tarn_arena_printf(
        &q->arena, "`%s` holds nanoseconds, and a table keeps microseconds; CAST(%s AS %s) cuts them off",
        field->name, field->name, tarn_type_name(storable).text);
    return tarn_check_lossless(q, value, storable, message, checks);
}

static tarn_status store_value(tarn_query *q, const tarn_metadata *metadata, size_t column, bool by_name,
                               tarn_expr **value, tarn_row_checks *checks) {
    const tarn_field *field = &metadata->schema->fields[column];
    const char *default_sql = column_property(metadata, column, TARN_COLUMN_DEFAULT);
    const char *char_type = column_property(metadata, column, TARN_COLUMN_CHAR_TYPE);
    if (!*value && default_sql) {
        tarn_ast_expr *syntax;
        TRY(tarn_parse_expression(q, default_sql, 0, &syntax));
        TRY(tarn_bind_constant(q, syntax, value));
    }
    if (!*value) TRY_ALLOC(*value = tarn_expr_null(q, field->type), q->err);
    TRY(check_nanoseconds(q, field, *value, checks));
    TRY(tarn_assign(q, value, field->type, by_name, field->name));
    return char_type ? fit_length(q, field, char_type, value, checks) : TARN_OK;
}

/* Computes the generated columns that got no value, and adds a check for those that did. */
static tarn_status generate_columns(tarn_query *q, const tarn_metadata *metadata, tarn_expr *const *values,
                                    tarn_row_checks *checks, tarn_plan **plan) {
    tarn_plan *input = *plan;
    for (size_t i = 0; i < metadata->schema->field_count; i++) {
        const char *sql = column_property(metadata, i, TARN_COLUMN_GENERATED);
        if (!sql) continue;
        const tarn_field *field = &metadata->schema->fields[i];
        tarn_expr *generated;
        TRY(bind_stored(q, metadata, sql, input, &generated));
        TRY(tarn_assign(q, &generated, field->type, false, field->name));
        if (values[i]) {
            PUSH(*checks, &q->arena, q->err,
                 (tarn_row_check){
                     tarn_expr_same(q, tarn_plan_column_expr(q, input, i), generated),
                     "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES",
                     tarn_arena_printf(&q->arena, "`%s` is generated, and must equal %s", field->name, sql)});
            continue;
        }
        if (*plan == input) TRY(tarn_project_first(q, input, input->columns.count, plan));
        (*plan)->exprs.items[i] = generated;
        (*plan)->columns.items[i].id = tarn_query_new_column(q);
    }
    return TARN_OK;
}

static tarn_status add_constraints(tarn_query *q, const tarn_metadata *metadata, const tarn_plan *plan,
                                   tarn_row_checks *checks) {
    for (size_t i = 0; i < metadata->constraints.count; i++) {
        const tarn_constraint *constraint = &metadata->constraints.items[i];
        const char *name = constraint->name ? constraint->name : "invariant";
        tarn_expr *condition;
        TRY(bind_stored(q, metadata, constraint->sql, plan, &condition));
        if (condition->type->id != TARN_BOOLEAN)
            return tarn_fail(q->err, TARN_INVALID, "DELTA_NON_BOOLEAN_CHECK_CONSTRAINT",
                             "the constraint %s (%s) is not a condition", name, constraint->sql);
        PUSH(*checks, &q->arena, q->err,
             (tarn_row_check){
                 condition, "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES",
                 tarn_arena_printf(&q->arena, "a row breaks the constraint %s (%s)", name, constraint->sql)});
    }
    return TARN_OK;
}

/* Each value is computed once, so that its check sees what is stored. */
static tarn_status compute_values(tarn_query *q, const tarn_type *schema, tarn_expr **values, size_t count,
                                  tarn_plan **plan) {
    TRY(tarn_project_first(q, *plan, 0, plan));
    for (size_t i = 0; i < count; i++) {
        if (!values[i]) continue;
        TRY(tarn_plan_add_expr(q, *plan, values[i],
                               i < schema->field_count               ? schema->fields[i].name
                               : values[i]->kind == TARN_EXPR_COLUMN ? values[i]->column.name
                                                                     : "extra"));
        TRY_ALLOC(values[i] = tarn_plan_column_expr(q, *plan, (*plan)->columns.count - 1), q->err);
    }
    return TARN_OK;
}

tarn_status tarn_conform(tarn_query *q, const tarn_metadata *metadata, tarn_expr *const *values,
                         size_t extra_count, bool by_name, tarn_plan **plan) {
    size_t column_count = metadata->schema->field_count, count = column_count + extra_count;
    tarn_row_checks value_checks = {0}, row_checks = {0};
    tarn_expr **stored;
    TRY_ALLOC(stored = tarn_arena_copy(&q->arena, values, count, sizeof *values), q->err);
    TRY(compute_values(q, metadata->schema, stored, count, plan));
    for (size_t i = 0; i < column_count; i++)
        TRY(store_value(q, metadata, i, by_name, &stored[i], &value_checks));
    TRY(tarn_check_rows(q, &value_checks, plan));
    TRY(compute_values(q, metadata->schema, stored, count, plan));
    TRY(generate_columns(q, metadata, values, &row_checks, plan));
    TRY(add_constraints(q, metadata, *plan, &row_checks));
    return tarn_check_rows(q, &row_checks, plan);
}
