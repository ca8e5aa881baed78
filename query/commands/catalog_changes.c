/* Databases, and dropping and renaming what they hold. */
#include <strings.h>

#include "commands/cache.h"
#include "commands/commands.h"
#include "commands/view.h"
#include "session/tables.h"

tarn_status tarn_command_create_database(tarn_query *q, const tarn_statement *s) {
    if (strcasecmp(s->name, TARN_GLOBAL_TEMP) == 0)
        return tarn_query_fail(q, s->position, "RESERVED_DATABASE_NAME",
                               TARN_GLOBAL_TEMP " holds the global temporary views");
    tarn_catalog *catalog;
    TRY(tarn_open_catalog(q, &catalog));
    tarn_summary_text(q, "database", s->name);
    tarn_catalog_entry entry = {.kind = TARN_CATALOG_DATABASE, .database = s->name, .comment = s->comment};
    tarn_status status = tarn_catalog_create(catalog, &q->env, &entry, q->err);
    if (status != TARN_EXISTS || !s->if_not_exists) return status;
    tarn_summary_text(q, "skipped", "it exists");
    return TARN_OK;
}

tarn_status tarn_command_drop_database(tarn_query *q, const tarn_statement *s) {
    tarn_catalog *catalog;
    const tarn_catalog_entry *database;
    TRY(tarn_open_catalog(q, &catalog));
    tarn_summary_text(q, "database", s->name);
    if (s->if_exists && !tarn_catalog_find(catalog, s->name, NULL)) {
        tarn_summary_text(q, "skipped", "it does not exist");
        return TARN_OK;
    }
    TRY(tarn_find_database(q, s->name, s->position, &database));
    return tarn_catalog_drop(catalog, &q->env, database, s->cascade, q->err);
}

static tarn_status refuse_path(tarn_query *q, const tarn_ast_table *name) {
    return tarn_query_fail(q, name->position, "UNSUPPORTED_FEATURE",
                           "this takes a name in the catalog, not a path");
}

tarn_status tarn_command_drop(tarn_query *q, const tarn_statement *s) {
    tarn_place place;
    bool wants_view = s->kind == TARN_SQL_DROP_VIEW;
    TRY(tarn_locate(q, &s->table, &place));
    if (place.path) return refuse_path(q, &s->table);
    tarn_summary_text(q, wants_view ? "view" : "table", place.label);
    if (!place.entry) {
        if (q->session->catalog) tarn_catalog_finish_drops(q->session->catalog, &q->env, NULL);
        tarn_summary_text(q, "skipped", "it does not exist");
        return s->if_exists ? TARN_OK : tarn_fail_missing_table(q, &place, s->table.position);
    }
    if (!place.is_temporary && wants_view != (place.entry->kind == TARN_CATALOG_VIEW))
        return tarn_query_fail(q, s->table.position, "WRONG_COMMAND_FOR_OBJECT_TYPE",
                               "`%s` is a %s; use DROP %s", place.label, wants_view ? "table" : "view",
                               wants_view ? "TABLE" : "VIEW");
    tarn_cache_forget(q->session, place.entry);
    if (!place.is_temporary)
        return tarn_catalog_drop(q->session->catalog, &q->env, place.entry, false, q->err);
    tarn_catalog_entries *views = &q->session->temporary_views;
    *tarn_find_temporary_view(q, place.database, place.name) = views->items[views->count - 1];
    views->count--;
    return TARN_OK;
}

tarn_status tarn_command_rename(tarn_query *q, const tarn_statement *s) {
    tarn_place from, to;
    TRY(tarn_locate_existing(q, &s->table, &from));
    TRY(tarn_locate_lasting(q, &s->like, &to));
    if (from.path || to.path) return refuse_path(q, from.path ? &s->table : &s->like);
    tarn_catalog_entry renamed = *from.entry;
    renamed.name = to.name;
    if (s->like.parts.count > 1 && !from.is_temporary) renamed.database = to.database;
    tarn_summary_text(q, "from", from.label);
    tarn_summary_text(q, "to", to.name);
    tarn_cache_forget(q->session, from.entry);
    if (!from.is_temporary)
        return tarn_catalog_replace(q->session->catalog, &q->env, from.entry, &renamed, q->err);
    if (s->like.parts.count > 1 && strcmp(to.database, from.database) != 0)
        return tarn_query_fail(q, s->like.position, "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
                               "a temporary view is in no database");
    if (tarn_find_temporary_view(q, from.database, to.name))
        return tarn_query_fail(q, s->like.position, "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS",
                               "`%s` already exists", to.name);
    return tarn_keep_temporary_view(q, &renamed, tarn_find_temporary_view(q, from.database, from.name));
}

/* Every statement reads the latest log and lists folders anew, so only a cache can be out of date. */
tarn_status tarn_command_refresh(tarn_query *q, const tarn_statement *s) {
    tarn_place place;
    TRY(tarn_locate_existing(q, &s->table, &place));
    tarn_summary_text(q, "table", place.label);
    tarn_cache_empty(q->session, place.entry);
    return TARN_OK;
}
