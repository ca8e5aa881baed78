#include "session/arrow_view.h"

#include <stdio.h>

#include "commands/cache.h"
#include "commands/held_rows.h"
#include "commands/view.h"
#include "session/arrow_scan.h"
#include "session/tables.h"
#include "sql/parser.h"

#define MEMORY_SHARE 4 /* all such views together keep at most this part of the limit in memory */

struct tarn_arrow_view {
    tarn_lent_rows lent;
    tarn_held_rows held; /* takes the place of `lent` once it has a spool */
    size_t lent_bytes;
    const tarn_arrow_form *form;
    tarn_arrow_view *next;
    tarn_arena arena; /* the name and the schema */
    char id[24];
};

const tarn_relation *tarn_arrow_view_relation(const tarn_session *session, const tarn_catalog_entry *entry) {
    for (const tarn_arrow_view *view = session->arrow_views; entry && view; view = view->next)
        if (entry->table_id == view->id)
            return view->held.spool ? &view->held.relation : &view->lent.relation;
    return NULL;
}

static bool is_named(const tarn_session *session, const tarn_arrow_view *view) {
    for (size_t i = 0; i < session->temporary_views.count; i++)
        if (session->temporary_views.items[i]->table_id == view->id) return true;
    return false;
}

static void give_back(tarn_arrow_view *view) {
    while (view->lent.arrays.count)
        tarn_lent_array_freep(&view->lent.arrays.items[--view->lent.arrays.count]);
    view->lent_bytes = 0;
}

static void view_freep(tarn_arrow_view **view) {
    if (!*view) return;
    give_back(*view);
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
    for (; view; view = view->next) total += view->lent_bytes;
    return total;
}

static tarn_status copy_array(const tarn_query *q, const tarn_lent_array *lent, tarn_spool_writer *writer) {
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = q->env.budget};
    for (size_t first = 0, rows = (size_t)lent->array.length; first < rows; first += TARN_BATCH_ROWS) {
        tarn_batch batch;
        TRY(tarn_check_cancel(&q->env, q->err));
        TRY(tarn_arrow_import_rows(&scratch, lent->source, first, MIN(rows - first, TARN_BATCH_ROWS), true,
                                   &batch, q->err));
        TRY(tarn_spool_append(writer, 0, &batch, NULL, batch.rows, q->err));
        tarn_arena_reset(&scratch);
    }
    return TARN_OK;
}

static void spool_freep(tarn_spool **spool) {
    tarn_spool_free(*spool);
}

/* Moves the view's rows to disk; then, unless `*next` is NULL, that array and the rest of its stream. */
static tarn_status move_to_disk(tarn_query *q, tarn_arrow_view *view, tarn_lent_array **next,
                                struct ArrowArrayStream *stream) {
    SCOPED(spool_freep) tarn_spool *spool = NULL;
    const tarn_type *schema = view->lent.relation.schema, **types;
    tarn_spool_writer *writer;
    NEW(types, schema->field_count, &q->arena, q->err);
    for (size_t i = 0; i < schema->field_count; i++) types[i] = schema->fields[i].type;
    TRY(tarn_spool_new(q, NULL, types, schema->field_count, 1, &spool, q->err));
    TRY(tarn_spool_open(spool, &writer, q->err));
    for (size_t i = 0; i < view->lent.arrays.count; i++)
        TRY(copy_array(q, view->lent.arrays.items[i], writer));
    if (*next) give_back(view); /* a failure now loses a view that nobody has seen */
    while (*next) {
        TRY(copy_array(q, *next, writer));
        tarn_lent_array_freep(next);
        TRY(tarn_lent_array_next(&q->env, stream, view->form, next, q->err));
    }
    TRY(tarn_spool_close(writer, q->err));
    TRY(tarn_spool_spill(spool, q->err));
    tarn_spool_detach(spool);
    view->held = (tarn_held_rows){tarn_held_relation(view->lent.relation.name, schema), TAKE(spool)};
    give_back(view);
    return TARN_OK;
}

bool tarn_arrow_views_yield(tarn_session *session, const tarn_env *env) {
    uint64_t before = bytes_in_memory(session->arrow_views);
    tarn_error ignored; /* the rows stay where they are, and the statement's own error stands */
    SCOPED(tarn_query_done)
    tarn_query q = {*env, {.budget = env->budget}, &ignored, &session->config.engine, session};
    for (tarn_arrow_view *view = session->arrow_views; view; view = view->next)
        if (view->lent_bytes && move_to_disk(&q, view, &(tarn_lent_array *){NULL}, NULL) != TARN_OK) break;
    return bytes_in_memory(session->arrow_views) < before;
}

typedef struct {
    const char *name;
    struct ArrowArrayStream *stream;
} registration;

static tarn_status fill(tarn_query *q, tarn_arrow_view *view, const char *name,
                        struct ArrowArrayStream *stream) {
    tarn_lent_rows *rows = &view->lent;
    TRY(tarn_arrow_stream_form(stream, &view->arena, &view->form, q->err));
    TRY_ALLOC(name = tarn_arena_strdup(&view->arena, name), q->err);
    rows->relation = tarn_lent_relation(name, tarn_arrow_form_type(view->form));
    for (uint64_t others = bytes_in_memory(view->next);;) {
        SCOPED(tarn_lent_array_freep) tarn_lent_array *lent = NULL;
        TRY(tarn_lent_array_next(&q->env, stream, view->form, &lent, q->err));
        if (!lent) return TARN_OK;
        size_t bytes = tarn_arrow_source_bytes(lent->source);
        size_t total = view->lent_bytes + bytes + lent->arena.held;
        if (others + total > q->env.budget->limit / MEMORY_SHARE || !tarn_budget_take(q->env.budget, bytes))
            return move_to_disk(q, view, &lent, stream);
        lent->bytes = bytes;
        lent->first_batch = rows->batches;
        rows->rows += (size_t)lent->array.length;
        rows->batches += ((size_t)lent->array.length + TARN_BATCH_ROWS - 1) / TARN_BATCH_ROWS;
        view->lent_bytes = total;
        PUSH(rows->arrays, &view->arena, q->err, lent);
        lent = NULL;
    }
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
    TRY_IN(fill(q, view, place.name, call->stream), q->err, "the Arrow stream for `%s`", place.name);
    const tarn_catalog_entry entry = {TARN_CATALOG_VIEW, "", place.name, .table_id = view->id,
                                      .format = "arrow"};
    if (place.is_temporary) tarn_cache_forget(session, place.entry);
    TRY(tarn_keep_temporary_view(q, &entry, tarn_find_temporary_view(q, "", place.name)));
    session->arrow_views = TAKE(view);
    return TARN_OK;
}

tarn_status tarn_register_stream(tarn_session *session, const char *name, struct ArrowArrayStream *stream,
                                 tarn_error *err) {
    registration call = {name};
    return tarn_run_with_stream(session, stream, &call.stream, register_view, &call, err);
}
