#include "session/names.h"

#include <stdio.h>
#include <strings.h>

#include "bind/bind.h"
#include "commands/cache.h"
#include "commands/commands.h"
#include "core/value_text.h"
#include "functions/coerce.h"
#include "functions/program.h"
#include "session/arrow_view.h"
#include "session/file_source.h"
#include "session/tables.h"
#include "sql/parser.h"

#define MAX_VIEW_DEPTH 100
#define MAX_VIEW_USES 10000 /* views that each name the last twice grow without bound */

const char *tarn_current_database(const tarn_query *q) {
    return q->settings->current_database;
}

static const tarn_view_scope *find_scope(const tarn_run *run, const char *database) {
    for (size_t i = run->views.count; database && i--;)
        if (run->views.items[i].database == database) return &run->views.items[i];
    return NULL;
}

static tarn_status open_view(tarn_query *q, const tarn_place *place, unsigned depth, tarn_position position,
                             tarn_named *out) {
    tarn_run *run = tarn_run_of(q);
    if (depth > MAX_VIEW_DEPTH || run->views.count == MAX_VIEW_USES)
        return tarn_query_fail(q, position, "VIEW_EXCEED_MAX_NESTED_DEPTH",
                               "views nest more than %d deep or are used more than %d times, at `%s`",
                               MAX_VIEW_DEPTH, MAX_VIEW_USES, place->label);
    const tarn_properties *properties = &place->entry->properties;
    const char *database = tarn_properties_get(properties, TARN_VIEW_DATABASE);
    TRY_ALLOC(out->view_database = tarn_arena_strdup(&q->arena, database ? database : place->database),
              q->err);
    PUSH(run->views, &q->arena, q->err,
         (tarn_view_scope){out->view_database, place->entry, place->is_temporary, depth});

    /* A * means the columns that it meant when the view was made. */
    const char *text = place->entry->text, *picked = tarn_properties_get(properties, TARN_VIEW_QUERY_COLUMNS);
    if (picked) TRY_ALLOC(text = tarn_arena_printf(&q->arena, "SELECT %s FROM (%s)", picked, text), q->err);
    tarn_ast_query *query;
    TRY_IN(tarn_parse_query(q, text, position, &query), q->err, "the view `%s`", place->label);
    out->view = query;
    const char *columns = tarn_properties_get(properties, TARN_VIEW_COLUMNS);
    return columns ? tarn_parse_names(q, columns, &out->view_columns) : TARN_OK;
}

static tarn_status open_plain_files(tarn_query *q, const tarn_place *place, const tarn_relation **out) {
    const tarn_catalog_entry *entry = place->entry;
    if (!entry)
        return tarn_open_files(
            q, &(tarn_file_source){place->format, &place->path, 1, .detect = !place->format}, out);
    tarn_file_source source = {entry->format, &entry->location, 1, entry->properties};
    if (entry->text) TRY(tarn_parse_schema(q, entry->text, &source.schema));
    return tarn_open_files(q, &source, out);
}

tarn_status tarn_resolve_table(tarn_query *q, const tarn_ast_table *table, const char *database,
                               tarn_named *out) {
    tarn_run *run = tarn_run_of(q);
    const tarn_view_scope *scope = find_scope(run, database);
    tarn_place place;
    TRY(tarn_locate_in(q, table, scope, &place));
    if (!place.path && !place.entry) return tarn_fail_missing_table(q, &place, table->position);
    *out = (tarn_named){.database = place.database && *place.database ? place.database : NULL,
                        .name = place.name};
    if (place.is_temporary && !scope)
        TRY(tarn_properties_set(&run->temporary_views_named, &q->arena, place.label, "", q->err));
    tarn_cache_depends_on(q, &place.entry, sizeof place.entry); /* an entry that changes is a new one */
    if (!table->version && !table->timestamp) TRY(tarn_cached_relation(q, &place, &out->relation));
    if (out->relation) return TARN_OK;
    if (tarn_place_is_delta(q, &place)) {
        tarn_opened_table opened;
        TRY(tarn_open_place(q, &place, table, &opened));
        return tarn_query_table(q, opened.snapshot, &out->relation);
    }
    if (table->version || table->timestamp)
        return tarn_query_fail(q, table->position, "UNSUPPORTED_FEATURE",
                               "`%s` is not a Delta table, so it has no versions", place.label);
    out->relation = tarn_arrow_view_relation(q->session, place.entry);
    if (out->relation) return TARN_OK;
    if (place.entry && place.entry->kind == TARN_CATALOG_VIEW)
        return open_view(q, &place, scope ? scope->depth + 1 : 1, table->position, out);
    return open_plain_files(q, &place, &out->relation);
}

static tarn_status text_argument(tarn_query *q, const tarn_ast_expr *argument, const char **out) {
    tarn_expr *expr;
    TRY(tarn_bind_constant(q, argument, &expr));
    if (tarn_type_is_nested(expr->type) || tarn_expr_is_null_constant(expr))
        return tarn_query_fail(q, argument->position, "INVALID_PARAMETER_VALUE",
                               "expected a string, a number or a boolean");
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    tarn_value value = tarn_vector_get(expr->constant, 0);
    TRY(tarn_value_write(expr->type, &value, TARN_TEXT_CAST, q->settings->time_zone, &text, q->err));
    TRY_ALLOC(*out = tarn_arena_text(&q->arena, text.size ? (char *)text.data : "", text.size), q->err);
    return TARN_OK;
}

static tarn_status read_files(tarn_query *q, const tarn_ast_expr *call, tarn_plan **out) {
    tarn_file_source source = {.detect = true};
    tarn_ast_names paths = {0};
    for (size_t i = 0; i < call->args.count; i++) {
        const tarn_ast_expr *argument = call->args.items[i];
        bool named = argument->kind == TARN_AST_NAMED_ARG;
        const char *text;
        TRY(text_argument(q, named ? argument->args.items[0] : argument, &text));
        if (named && strcasecmp(argument->name, "path") != 0)
            TRY(tarn_properties_set(&source.options, &q->arena, argument->name, text, q->err));
        else
            PUSH(paths, &q->arena, q->err, text);
    }
    if (!paths.count) return tarn_query_fail(q, call->position, "WRONG_NUM_ARGS", "read_files needs a path");
    source.paths = paths.items;
    source.path_count = paths.count;
    const tarn_relation *relation;
    TRY(tarn_open_files(q, &source, &relation));
    TRY_ALLOC(*out = tarn_plan_scan(q, relation), q->err);
    return TARN_OK;
}

static tarn_status table_changes(tarn_query *q, const tarn_ast_expr *call, tarn_plan **out) {
    if (call->args.count < 2 || call->args.count > 3)
        return tarn_query_fail(
            q, call->position, "WRONG_NUM_ARGS",
            "table_changes takes a table, a first version or time, and perhaps a last one");
    const char *text;
    tarn_ast_table name;
    tarn_opened_table table;
    tarn_expr *first, *last = NULL;
    TRY(text_argument(q, call->args.items[0], &text));
    TRY(tarn_table_name_parse(q, text, &name));
    name.position = call->args.items[0]->position;
    TRY(tarn_open_table(q, &name, &table));
    TRY(tarn_bind_constant(q, call->args.items[1], &first));
    if (call->args.count == 3) TRY(tarn_bind_constant(q, call->args.items[2], &last));
    return tarn_plan_table_changes(q, &table, first, last, out);
}

tarn_status tarn_resolve_table_function(tarn_query *q, const tarn_ast_expr *call, tarn_plan **out) {
    *out = NULL;
    if (strcmp(call->name, "read_files") == 0) return read_files(q, call, out);
    return strcmp(call->name, "table_changes") == 0 ? table_changes(q, call, out) : TARN_OK;
}

static tarn_status parameter_value(tarn_query *q, const tarn_parameter *given, tarn_expr **out) {
    if (given->value && !tarn_utf8_is_valid(given->value, strlen(given->value)))
        return tarn_fail(q->err, TARN_INVALID, "INVALID_UTF8_STRING", "the value is not UTF-8 text");
    TRY_ALLOC(*out = given->value ? tarn_expr_string(q, given->value, strlen(given->value))
                                  : tarn_expr_null(q, tarn_type_of(TARN_NULL)),
              q->err);
    if (!given->type) return TARN_OK;
    const tarn_type *type;
    TRY(tarn_parse_type(q, given->type, &type));
    TRY(tarn_cast(q, out, type, TARN_CAST_ANSI));
    return tarn_expr_evaluate(q, out);
}

tarn_status tarn_resolve_parameter(tarn_query *q, const tarn_ast_expr *parameter, tarn_expr **out) {
    tarn_run *run = tarn_run_of(q);
    const tarn_sql_options *options = &run->request->options;
    run->parameter_uses++;
    for (size_t i = options->parameter_count; i--;) {
        if (strcmp(options->parameters[i].name, parameter->name) != 0) continue;
        TRY_IN(parameter_value(q, &options->parameters[i], out), q->err, "the parameter %s", parameter->name);
        return TARN_OK;
    }
    return tarn_query_fail(q, parameter->position, "UNBOUND_SQL_PARAMETER",
                           "the parameter %s was given no value", parameter->name);
}
