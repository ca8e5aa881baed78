/* CREATE VIEW. A view is kept as its text, and bound anew by each statement that names it. */
#include "commands/view.h"

#include <strings.h>

#include "bind/bind.h"
#include "commands/cache.h"
#include "commands/commands.h"
#include "commands/define.h"
#include "session/result.h"
#include "session/tables.h"
#include "sql/outline.h"

tarn_status tarn_keep_temporary_view(tarn_query *q, const tarn_catalog_entry *view,
                                     const tarn_catalog_entry **slot) {
    tarn_arena *arena = &q->session->arena;
    tarn_catalog_entry *copy;
    TRY_ALLOC(copy = tarn_arena_copy(arena, view, 1, sizeof *view), q->err);
    const char **texts[] = {&copy->database, &copy->name, &copy->location,
                            &copy->format,   &copy->text, &copy->comment};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i]) TRY_ALLOC(*texts[i] = tarn_arena_strdup(arena, *texts[i]), q->err);
    copy->properties = (tarn_properties){0};
    TRY(tarn_properties_copy(arena, &view->properties, &copy->properties, q->err));
    if (slot)
        *slot = copy;
    else
        PUSH(q->session->temporary_views, arena, q->err, copy);
    return TARN_OK;
}

static tarn_status set_names(tarn_query *q, tarn_properties *properties, const char *key,
                             const tarn_ast_names *names) {
    SCOPED(tarn_buffer_done) tarn_buffer list = {.budget = q->env.budget};
    const char *text;
    TRY(tarn_sql_write_names(names->items, names->count, ", ", &list, q->err));
    TRY(tarn_keep_text(q, &list, &text));
    return tarn_properties_set(properties, &q->arena, key, text, q->err);
}

static tarn_status record_columns(tarn_query *q, const tarn_statement *s, const tarn_plan *plan,
                                  tarn_properties *properties) {
    tarn_ast_names given = {0}, own = {0};
    for (size_t i = 0; i < plan->columns.count; i++)
        PUSH(own, &q->arena, q->err, plan->columns.items[i].name);
    for (size_t i = 0; i < s->columns.count; i++) PUSH(given, &q->arena, q->err, s->columns.items[i].name);
    if (given.count && given.count != own.count)
        return tarn_query_fail(q, s->table.position, "CREATE_VIEW_COLUMN_ARITY_MISMATCH",
                               "the view names %zu columns, but its query gives %zu", given.count, own.count);
    const char *repeated, *repeated_in_query;
    TRY(tarn_find_repeated_name(q, &own, &repeated_in_query));
    TRY(tarn_find_repeated_name(q, given.count ? &given : &own, &repeated));
    if (repeated)
        return tarn_query_fail(q, s->table.position, "COLUMN_ALREADY_EXISTS", "two columns are named `%s`",
                               repeated);
    if (given.count) TRY(set_names(q, properties, TARN_VIEW_COLUMNS, &given));
    return strchr(s->text, '*') && !repeated_in_query
               ? set_names(q, properties, TARN_VIEW_QUERY_COLUMNS, &own)
               : TARN_OK;
}

static tarn_status define_view(tarn_query *q, const tarn_statement *s, const tarn_catalog_entry *replaced,
                               tarn_catalog_entry *out) {
    tarn_run *run = tarn_run_of(q);
    tarn_plan *plan;
    TRY(tarn_bind_query(q, s->query, &plan));
    if (run->parameter_uses && !(s->temporary && run->request->options.parameters_recur))
        return tarn_query_fail(q, s->query->position, "UNSUPPORTED_FEATURE",
                               "a view's query cannot hold a parameter");
    for (size_t i = 0; i < run->views.count; i++)
        if (run->views.items[i].view == replaced)
            return tarn_query_fail(q, s->table.position, "RECURSIVE_VIEW", "`%s` would be made from itself",
                                   replaced->name);
    *out = (tarn_catalog_entry){.kind = TARN_CATALOG_VIEW, .text = s->text, .comment = s->comment};
    for (size_t i = 0; i < run->temporary_views_named.count; i++) {
        const char *label = run->temporary_views_named.items[i].key, *key;
        if (!s->temporary)
            return tarn_query_fail(q, s->table.position, "INVALID_TEMP_OBJ_REFERENCE",
                                   "a view that lasts cannot use the temporary view `%s`", label);
        TRY_ALLOC(key = tarn_arena_printf(&q->arena, TARN_VIEW_USES_PREFIX "%s", label), q->err);
        TRY(tarn_properties_set(&out->properties, &q->arena, key, "true", q->err));
    }
    TRY(tarn_properties_set(&out->properties, &q->arena, TARN_VIEW_DATABASE, q->settings->current_database,
                            q->err));
    return record_columns(q, s, plan, &out->properties);
}

static tarn_status locate_view(tarn_query *q, tarn_statement *s, tarn_place *place) {
    if (s->must_exist) {
        TRY(tarn_locate_existing(q, &s->table, place));
        s->temporary = place->is_temporary;
    } else {
        TRY(tarn_locate_lasting(q, &s->table, place));
    }
    if (place->path)
        return tarn_query_fail(q, s->table.position, "UNSUPPORTED_FEATURE", "a view has a name, not a path");
    if (!s->temporary || s->must_exist) return TARN_OK;
    if (s->table.parts.count > 1)
        return tarn_query_fail(q, s->table.position, "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
                               "a temporary view is in no database");
    place->database = s->global ? TARN_GLOBAL_TEMP : "";
    place->label = place->name;
    const tarn_catalog_entry **slot = tarn_find_temporary_view(q, place->database, place->name);
    place->entry = slot ? *slot : NULL;
    return TARN_OK;
}

tarn_status tarn_command_create_view(tarn_query *q, const tarn_statement *statement) {
    tarn_statement located = *statement, *s = &located;
    tarn_place place;
    TRY(locate_view(q, s, &place));
    tarn_summary_text(q, "view", place.label);
    if (place.entry && s->if_not_exists) {
        tarn_summary_text(q, "skipped", "it exists");
        return TARN_OK;
    }
    if (place.entry && !s->or_replace)
        return tarn_query_fail(q, s->table.position,
                               s->temporary ? "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS"
                                            : "TABLE_OR_VIEW_ALREADY_EXISTS",
                               "`%s` already exists", place.label);
    if (place.entry && !s->temporary && place.entry->kind != TARN_CATALOG_VIEW)
        return tarn_query_fail(q, s->table.position, "EXPECT_VIEW_NOT_TABLE", "`%s` is a table", place.label);

    tarn_catalog_entry view;
    TRY(s->provider ? tarn_define_files(q, s, &view) : define_view(q, s, place.entry, &view));
    view.database = place.database;
    view.name = place.name;
    tarn_cache_forget(q->session, place.entry);
    if (s->temporary)
        return tarn_keep_temporary_view(q, &view, tarn_find_temporary_view(q, view.database, view.name));
    return tarn_put_entry(q, place.entry, &view);
}
