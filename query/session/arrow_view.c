#include "session/arrow_view.h"

#include <stdio.h>

#include "arrow/export.h"
#include "arrow/import.h"
#include "commands/cache.h"
#include "commands/held_rows.h"
#include "commands/view.h"
#include "session/tables.h"
#include "sql/parser.h"

#define MEMORY_SHARE 4 /* all such views together keep at most this part of the limit in memory */

struct tarn_arrow_view {
    tarn_held_rows held;
    tarn_arrow_view *next;
    tarn_arena arena; /* the name and the schema */
    char id[24];
};

const tarn_relation *tarn_arrow_view_relation(const tarn_session *session, const tarn_catalog_entry *entry) {
    for (const tarn_arrow_view *view = session->arrow_views; entry && view; view = view->next)
        if (entry->table_id == view->id) return &view->held.relation;
    return NULL;
}

static bool is_named(const tarn_session *session, const tarn_arrow_view *view) {
    for (size_t i = 0; i < session->temporary_views.count; i++)
        if (session->temporary_views.items[i]->table_id == view->id) return true;
    return false;
}

static void view_freep(tarn_arrow_view **view) {
    if (!*view) return;
    tarn_spool_free((*view)->held.spool);
    tarn_arena_done(&(*view)->arena);
    tarn_object_free(*view);
}

void tarn_arrow_views_sweep(tarn_session *session) {
    for (tarn_arrow_view **link = &session->arrow_views, *view; (view = *link);) {
        if (is_named(session, view)) {
            link = &view->next;
        } else {
            *link = view->next;
            view_freep(&view);
        }
    }
}

static uint64_t bytes_in_memory(const tarn_arrow_view *view) {
    uint64_t total = 0;
    for (; view; view = view->next) total += tarn_spool_total_size(view->held.spool).held_bytes;
    return total;
}

bool tarn_arrow_views_yield(tarn_session *session) {
    uint64_t before = bytes_in_memory(session->arrow_views);
    tarn_error ignored; /* the rows stay where they are, and the statement's own error stands */
    for (tarn_arrow_view *view = session->arrow_views; view; view = view->next)
        if (tarn_spool_spill(view->held.spool, &ignored) != TARN_OK) break;
    return bytes_in_memory(session->arrow_views) < before;
}

typedef struct {
    const char *name;
    struct ArrowArrayStream stream;
} registration;

static tarn_status check_stream(struct ArrowArrayStream *stream, int code, tarn_error *err) {
    if (!code) return TARN_OK;
    const char *cause = stream->get_last_error(stream);
    return tarn_fail(err, TARN_IO, "ARROW_STREAM_FAILED", "%s", cause ? cause : strerror(code));
}

static tarn_status copy_array(tarn_query *q, const tarn_arrow_form *form, const struct ArrowArray *array,
                              tarn_spool_writer *writer) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = q->env.budget};
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = q->env.budget};
    const tarn_arrow_source *source;
    TRY(tarn_arrow_import_array(&arena, form, array, &source, q->err));
    for (size_t first = 0, rows = (size_t)array->length; first < rows; first += TARN_BATCH_ROWS) {
        tarn_batch batch;
        TRY(tarn_check_cancel(&q->env, q->err));
        TRY(tarn_arrow_import_rows(&scratch, source, first, MIN(rows - first, TARN_BATCH_ROWS), true, &batch,
                                   q->err));
        TRY(tarn_spool_append(writer, 0, &batch, NULL, batch.rows, q->err));
        tarn_arena_reset(&scratch);
    }
    return TARN_OK;
}

static tarn_status fill(tarn_query *q, tarn_arrow_view *view, const char *name,
                        struct ArrowArrayStream *stream) {
    SCOPED(tarn_arrow_schema_done) struct ArrowSchema given = {0};
    const tarn_arrow_form *form;
    TRY(check_stream(stream, stream->get_schema(stream, &given), q->err));
    TRY(tarn_arrow_import_schema(&view->arena, &given, &form, q->err));
    TRY_ALLOC(name = tarn_arena_strdup(&view->arena, name), q->err);
    const tarn_type *schema = tarn_arrow_form_type(form), **types;
    view->held.relation = tarn_held_relation(name, schema);
    NEW(types, schema->field_count, &q->arena, q->err);
    for (size_t i = 0; i < schema->field_count; i++) types[i] = schema->fields[i].type;
    tarn_spool_writer *writer;
    TRY(tarn_spool_new(q, NULL, types, schema->field_count, 1, &view->held.spool, q->err));
    TRY(tarn_spool_open(view->held.spool, &writer, q->err));
    for (;;) {
        SCOPED(tarn_arrow_array_done) struct ArrowArray array = {0};
        TRY(tarn_check_cancel(&q->env, q->err));
        TRY(check_stream(stream, stream->get_next(stream, &array), q->err));
        if (!array.release) break;
        TRY(copy_array(q, form, &array, writer));
    }
    TRY(tarn_spool_close(writer, q->err));
    if (bytes_in_memory(view) > q->env.budget->limit / MEMORY_SHARE)
        TRY(tarn_spool_spill(view->held.spool, q->err));
    tarn_spool_detach(view->held.spool);
    return TARN_OK;
}

static tarn_status register_view(tarn_query *q, void *context) {
    registration *call = context;
    tarn_session *session = q->session;
    tarn_run_of(q)->cannot_rerun = true; /* it would see only the rest of the stream */
    tarn_ast_table name = {0};
    tarn_place place;
    TRY(tarn_parse_name(q, call->name, &name.parts));
    if (name.parts.count > 1)
        return tarn_fail(q->err, TARN_INVALID, "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
                         "a temporary view is in no database");
    TRY(tarn_locate(q, &name, &place));

    SCOPED(view_freep) tarn_arrow_view *view = NULL;
    TRY_ALLOC(view = tarn_object_alloc(q->env.budget, sizeof *view), q->err);
    *view = (tarn_arrow_view){.next = session->arrow_views, .arena = {.budget = q->env.budget}};
    snprintf(view->id, sizeof view->id, "%" PRIu64, session->attempts);
    TRY_IN(fill(q, view, place.name, &call->stream), q->err, "the Arrow stream for `%s`", place.name);
    const tarn_catalog_entry entry = {TARN_CATALOG_VIEW, "", place.name, .table_id = view->id,
                                      .format = "arrow"};
    if (place.is_temporary) tarn_cache_forget(session, place.entry);
    TRY(tarn_keep_temporary_view(q, &entry, tarn_find_temporary_view(q, "", place.name)));
    session->arrow_views = TAKE(view);
    return TARN_OK;
}

tarn_status tarn_register_stream(tarn_session *session, const char *name, struct ArrowArrayStream *stream,
                                 tarn_error *err) {
    if (!stream->release)
        return tarn_fail(err, TARN_INVALID, "ARROW_STREAM_FAILED", "the stream is already released");
    registration call = {name, *stream};
    stream->release = NULL;
    tarn_status status = tarn_run_call(session, (tarn_sql_options){0}, NULL, register_view, &call, err);
    call.stream.release(&call.stream);
    return status;
}
