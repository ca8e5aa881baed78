#include "session/tables.h"

#include <ctype.h>
#include <strings.h>

#include "bind/bind.h"
#include "commands/cache.h"
#include "functions/coerce.h"
#include "functions/program.h"
#include "scan/relations.h"
#include "session/file_source.h"
#include "session/paths.h"
#include "sql/parser.h"

tarn_status tarn_open_catalog(tarn_query *q, tarn_catalog **out) {
    tarn_session *session = q->session;
    if (!session->catalog)
        TRY(tarn_catalog_new(q->env.budget, session->warehouse, &session->catalog, q->err));
    if (!session->run->catalog_is_fresh) TRY(tarn_catalog_refresh(session->catalog, &q->env, q->err));
    session->run->catalog_is_fresh = true;
    *out = session->catalog;
    return TARN_OK;
}

tarn_status tarn_put_entry(tarn_query *q, const tarn_catalog_entry *found, const tarn_catalog_entry *entry) {
    tarn_catalog *catalog = q->session->catalog;
    tarn_env env = q->env;
    env.cancel = NULL;
    tarn_status status = found ? tarn_catalog_replace(catalog, &env, found, entry, q->err)
                               : tarn_catalog_create(catalog, &env, entry, q->err);
    return status == TARN_EXISTS ? TARN_CONFLICT : status;
}

tarn_status tarn_table_name_parse(tarn_query *q, const char *text, tarn_ast_table *out) {
    *out = (tarn_ast_table){0};
    if (strchr(text, '/') && !strchr(text, '`')) {
        out->path = text;
        return TARN_OK;
    }
    tarn_status status = tarn_parse_name(q, text, &out->parts);
    if (status != TARN_INVALID) return status;
    return tarn_fail(q->err, TARN_INVALID, "INVALID_IDENTIFIER",
                     "'%s' is not a table's name, such as events or web.events, nor a path, which holds a /",
                     text);
}

static tarn_status lower_case(tarn_query *q, const char *text, const char **out) {
    char *copy;
    TRY_ALLOC(copy = tarn_arena_strdup(&q->arena, text), q->err);
    for (char *c = copy; *c; c++)
        if (isascii(*c)) *c = (char)tolower(*c);
    *out = copy;
    return TARN_OK;
}

const tarn_catalog_entry **tarn_find_temporary_view(const tarn_query *q, const char *database,
                                                    const char *name) {
    const tarn_catalog_entries *views = &q->session->temporary_views;
    for (size_t i = 0; i < views->count; i++)
        if (strcmp(views->items[i]->database, database) == 0 && strcmp(views->items[i]->name, name) == 0)
            return &views->items[i];
    return NULL;
}

/* Inside a view, only the temporary views that it named when it was made hide anything. */
static tarn_status find_temporary(tarn_query *q, const tarn_view_scope *scope, bool qualified,
                                  tarn_place *place) {
    if (qualified && strcmp(place->database, TARN_GLOBAL_TEMP) != 0) return TARN_OK;
    const tarn_catalog_entry **view =
        tarn_find_temporary_view(q, qualified ? TARN_GLOBAL_TEMP : "", place->name);
    if (!view) return TARN_OK;
    const char *label = qualified ? place->label : place->name, *key;
    TRY_ALLOC(key = tarn_arena_printf(&q->arena, TARN_VIEW_USES_PREFIX "%s", label), q->err);
    if (scope && !(scope->is_temporary && tarn_properties_get(&scope->view->properties, key))) return TARN_OK;
    *place = (tarn_place){.database = (*view)->database,
                          .name = place->name,
                          .entry = *view,
                          .is_temporary = true,
                          .label = label};
    return TARN_OK;
}

static tarn_status locate_path(tarn_query *q, const char *format, const char *path, tarn_place *out) {
    *out = (tarn_place){.label = path};
    if (format) TRY(lower_case(q, format, &out->format));
    return tarn_plain_path(path, &out->path, q->err);
}

tarn_status tarn_locate_in(tarn_query *q, const tarn_ast_table *name, const tarn_view_scope *scope,
                           tarn_place *out) {
    if (name->path) return locate_path(q, NULL, name->path, out);
    const char *const *parts = name->parts.items;
    size_t count = name->parts.count;
    if (count == 3 && strcasecmp(parts[0], "spark_catalog") == 0) {
        parts++;
        count--;
    }
    if (count > 2)
        return tarn_query_fail(
            q, name->position, "REQUIRES_SINGLE_PART_NAMESPACE",
            "a table's name is table or database.table; put a path in backticks or quotes");
    bool has_format = count == 2 && (strcasecmp(parts[0], "delta") == 0 || tarn_is_file_format(parts[0]));
    if (count == 2 && strchr(parts[1], '/')) return locate_path(q, parts[0], parts[1], out);
    *out = (tarn_place){.database = scope ? scope->database : q->settings->current_database};
    if (count == 2) TRY(lower_case(q, parts[0], &out->database));
    TRY(lower_case(q, parts[count - 1], &out->name));
    TRY_ALLOC(out->label = tarn_arena_printf(&q->arena, "%s.%s", out->database, out->name), q->err);
    TRY(find_temporary(q, scope, count == 2, out));
    if (out->entry) return TARN_OK;
    tarn_catalog *catalog;
    TRY(tarn_open_catalog(q, &catalog));
    if (has_format && !tarn_catalog_find(catalog, out->database, NULL))
        return locate_path(q, parts[0], parts[1], out);
    out->entry = tarn_catalog_find(catalog, out->database, out->name);
    return TARN_OK;
}

tarn_status tarn_locate(tarn_query *q, const tarn_ast_table *name, tarn_place *out) {
    return tarn_locate_in(q, name, NULL, out);
}

tarn_status tarn_locate_lasting(tarn_query *q, const tarn_ast_table *name, tarn_place *out) {
    return tarn_locate_in(q, name, &(tarn_view_scope){.database = q->settings->current_database}, out);
}

static void suggest(tarn_query *q, const char *wanted, const tarn_catalog_entries *entries) {
    tarn_suggestions nearest = {.wanted = wanted};
    for (size_t i = 0; i < entries->count; i++)
        tarn_suggestions_offer(&nearest, entries->items[i]->name ? entries->items[i]->name
                                                                 : entries->items[i]->database);
    tarn_suggestions_append(&nearest, q->err);
}

tarn_status tarn_fail_missing_table(tarn_query *q, const tarn_place *place, tarn_position position) {
    tarn_catalog *catalog;
    tarn_catalog_entries entries = {0};
    TRY(tarn_open_catalog(q, &catalog));
    if (tarn_catalog_find(catalog, place->database, NULL))
        TRY(tarn_catalog_list(catalog, place->database, &q->arena, &entries, q->err));
    for (size_t i = 0; i < q->session->temporary_views.count; i++)
        PUSH(entries, &q->arena, q->err, q->session->temporary_views.items[i]);
    tarn_error_set(q->err, "TABLE_OR_VIEW_NOT_FOUND", "there is no table or view `%s` in the warehouse %s",
                   place->label, q->session->warehouse);
    if (tarn_is_file_format(place->name))
        tarn_error_append(q->err, "; to read a file, put its path in quotes");
    else
        suggest(q, place->name, &entries);
    tarn_error_point_at(q->err, q->text, q->text_length, position);
    return TARN_INVALID;
}

tarn_status tarn_locate_existing(tarn_query *q, const tarn_ast_table *name, tarn_place *out) {
    TRY(tarn_locate(q, name, out));
    return out->path || out->entry ? TARN_OK : tarn_fail_missing_table(q, out, name->position);
}

tarn_status tarn_find_database(tarn_query *q, const char *name, tarn_position position,
                               const tarn_catalog_entry **out) {
    tarn_catalog *catalog;
    TRY(tarn_open_catalog(q, &catalog));
    if (!name) name = q->settings->current_database;
    *out = tarn_catalog_find(catalog, name, NULL);
    if (*out) return TARN_OK;
    tarn_catalog_entries databases = {0};
    TRY(tarn_catalog_list(catalog, NULL, &q->arena, &databases, q->err));
    tarn_error_set(q->err, "SCHEMA_NOT_FOUND", "there is no database `%s`", name);
    suggest(q, name, &databases);
    tarn_error_point_at(q->err, q->text, q->text_length, position);
    return TARN_INVALID;
}

tarn_status tarn_place_is_taken(tarn_query *q, const tarn_place *place, bool *out) {
    *out = place->entry != NULL;
    return place->path ? tarn_table_exists(&q->env, place->path, out, q->err) : TARN_OK;
}

bool tarn_place_is_delta(const tarn_query *q, const tarn_place *place) {
    const char *format = place->entry ? place->entry->format : place->format;
    return format ? strcmp(format, "delta") == 0 : place->path && tarn_is_delta_folder(q, place->path);
}

static tarn_status constant_as(tarn_query *q, const tarn_ast_expr *syntax, tarn_type_id id, int64_t *out) {
    tarn_expr *expr;
    TRY(tarn_bind_constant(q, syntax, &expr));
    bool fits = expr->type->id == TARN_STRING ||
                (id == TARN_BIGINT ? tarn_type_is_integer(expr->type)
                                   : tarn_type_is_timestamp(expr->type) || expr->type->id == TARN_DATE);
    if (fits) {
        TRY(tarn_cast(q, &expr, tarn_type_of(id), TARN_CAST_TRY));
        TRY(tarn_expr_evaluate(q, &expr));
        tarn_value value = tarn_vector_get(expr->constant, 0);
        *out = (int64_t)value.integer;
        if (!value.is_null && (id != TARN_BIGINT || *out >= 0)) return TARN_OK;
    }
    if (id == TARN_BIGINT)
        return tarn_query_fail(q, syntax->position, "INVALID_TIME_TRAVEL_SPEC",
                               "a version is a whole number from 0");
    return tarn_query_fail(q, syntax->position, "INVALID_TIME_TRAVEL_TIMESTAMP_EXPR",
                           "this is not a timestamp");
}

static void release_snapshot(void *snapshot) {
    tarn_snapshot_release(snapshot);
}

static tarn_status pin_snapshot(tarn_query *q, const char *path, int64_t version, tarn_snapshot **out) {
    tarn_run *run = tarn_run_of(q);
    bool latest = version == TARN_LATEST_VERSION;
    for (size_t i = 0; i < run->tables.count; i++) {
        const tarn_pinned_table *table = &run->tables.items[i];
        *out = table->snapshot;
        if (strcmp(table->path, path) == 0 &&
            (latest ? table->is_latest : table->snapshot->version == version))
            return TARN_OK;
    }
    TRY(latest ? tarn_snapshot_cache_get(&q->session->snapshots, &q->env, path, out, q->err)
               : tarn_snapshot_open(&q->env, path, version, out, q->err));
    TRY(tarn_query_own(q, release_snapshot, *out));
    PUSH(run->tables, &q->arena, q->err, (tarn_pinned_table){path, *out, latest});
    return TARN_OK;
}

static tarn_status refuse_other_kind(tarn_query *q, const tarn_place *place, tarn_position position) {
    if (place->is_temporary || (place->entry && place->entry->kind == TARN_CATALOG_VIEW))
        return tarn_query_fail(q, position, "EXPECT_TABLE_NOT_VIEW", "`%s` is a view, and this needs a table",
                               place->label);
    const char *format = place->entry ? place->entry->format : place->format;
    return tarn_query_fail(q, position, "DELTA_NOT_A_DELTA_TABLE",
                           "`%s` is plain %s files, which can only be queried; %s", place->label, format,
                           strcmp(format, "parquet") == 0
                               ? "CONVERT TO DELTA makes them a table"
                               : "CREATE TABLE ... AS SELECT loads them into a table");
}

tarn_status tarn_open_place(tarn_query *q, const tarn_place *place, const tarn_ast_table *name,
                            tarn_opened_table *out) {
    const tarn_catalog_entry *entry = place->entry;
    if ((entry || place->format) && !tarn_place_is_delta(q, place))
        return refuse_other_kind(q, place, name->position);
    const char *path;
    TRY(tarn_absolute_path(&q->arena, entry ? entry->location : place->path, &path, q->err));
    int64_t version = TARN_LATEST_VERSION, micros;
    if (name->version) TRY(constant_as(q, name->version, TARN_BIGINT, &version));
    if (name->timestamp) {
        TRY(constant_as(q, name->timestamp, TARN_TIMESTAMP, &micros));
        TRY(tarn_table_version_at(&q->env, path, micros, &version, q->err));
    }
    *out = (tarn_opened_table){.entry = entry, .label = place->label};
    tarn_status status = pin_snapshot(q, path, version, &out->snapshot);
    if (status == TARN_NOT_FOUND && entry && !place->is_temporary) {
        /* A rival may have dropped the table since the catalog was read. */
        tarn_error missing = *q->err;
        TRY(tarn_catalog_refresh(q->session->catalog, &q->env, q->err));
        *q->err = missing;
        if (tarn_catalog_find(q->session->catalog, entry->database, entry->name) != entry)
            return TARN_CONFLICT;
    }
    return status;
}

tarn_status tarn_open_table(tarn_query *q, const tarn_ast_table *name, tarn_opened_table *out) {
    tarn_place place;
    TRY(tarn_locate_existing(q, name, &place));
    return tarn_open_place(q, &place, name, out);
}

tarn_status tarn_query_table(tarn_query *q, tarn_snapshot *snapshot, const tarn_relation **out) {
    tarn_run *run = tarn_run_of(q);
    for (size_t i = 0; i < run->tables.count; i++)
        run->tables.items[i].queried |= run->tables.items[i].snapshot == snapshot;
    tarn_cache_depends_on(q, snapshot->metadata->id, strlen(snapshot->metadata->id));
    tarn_cache_depends_on(q, &snapshot->version, sizeof snapshot->version);
    TRY(tarn_snapshot_load_files(snapshot, &q->env, q->settings->time_zone, q->err));
    return tarn_delta_relation(q, snapshot, out);
}

tarn_status tarn_plan_of_table(tarn_query *q, const tarn_ast_table *name, tarn_plan **out) {
    tarn_bind_table columns;
    return tarn_bind_from(
        q, &(tarn_ast_from){.kind = TARN_AST_FROM_TABLE, .position = name->position, .table = *name}, out,
        &columns);
}
