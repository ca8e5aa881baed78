#include "commands/cache.h"

#include <xxhash.h>

#include "commands/commands.h"
#include "commands/held_rows.h"
#include "core/time_zone.h"
#include "scan/files.h"
#include "session/result.h"
#include "session/tables.h"

#define MEMORY_SHARE 4 /* all caches together keep at most this part of the limit in memory */

struct tarn_cache {
    tarn_held_rows held; /* without a spool while empty */
    tarn_cache *next;
    const tarn_catalog_entry *entry;
    tarn_arena arena; /* the schema */
    uint64_t inputs;  /* a hash of what they were made from */
    uint64_t checked; /* the last attempt that found them current */
    bool is_binding;
};

static tarn_status explain(tarn_query *q, const tarn_plan *scan, tarn_buffer *out) {
    tarn_spool_size size = tarn_spool_total_size(((const tarn_cache *)scan->scan.relation)->held.spool);
    return tarn_buffer_printf(out, q->err, " cached, %" PRIu64 " of %" PRIu64 " bytes in memory",
                              size.held_bytes, size.bytes);
}

static tarn_cache **find_cache(tarn_session *session, const tarn_catalog_entry *entry) {
    tarn_cache **link = &session->caches;
    while (*link && (*link)->entry != entry) link = &(*link)->next;
    return link;
}

static void empty(tarn_cache *cache) {
    tarn_spool_free(TAKE(cache->held.spool));
    tarn_arena_done(&cache->arena);
}

void tarn_cache_empty(tarn_session *session, const tarn_catalog_entry *entry) {
    tarn_cache *cache = *find_cache(session, entry);
    if (cache) empty(cache);
}

void tarn_cache_forget(tarn_session *session, const tarn_catalog_entry *entry) {
    tarn_cache **link = find_cache(session, entry), *cache = *link;
    if (!cache) return;
    *link = cache->next;
    empty(cache);
    tarn_object_free(cache);
}

void tarn_cache_forget_all(tarn_session *session) {
    while (session->caches) tarn_cache_forget(session, session->caches->entry);
}

static uint64_t held_bytes(const tarn_session *session) {
    uint64_t total = 0;
    for (const tarn_cache *cache = session->caches; cache; cache = cache->next)
        total += cache->held.spool ? tarn_spool_total_size(cache->held.spool).held_bytes : 0;
    return total;
}

bool tarn_cache_usage_at(const tarn_session *session, size_t index, tarn_cache_usage *out) {
    const tarn_cache *cache = session->caches;
    for (; cache && index; index--) cache = cache->next;
    if (!cache) return false;
    tarn_spool_size size =
        cache->held.spool ? tarn_spool_total_size(cache->held.spool) : (tarn_spool_size){0};
    *out = (tarn_cache_usage){cache->entry->name, size.rows, size.bytes, size.held_bytes};
    return true;
}

bool tarn_cache_yield(tarn_session *session) {
    uint64_t before = held_bytes(session);
    for (tarn_cache *cache = session->caches; cache; cache = cache->next) {
        tarn_error ignored;
        if (cache->held.spool && tarn_spool_spill(cache->held.spool, &ignored) != TARN_OK) empty(cache);
    }
    return held_bytes(session) < before;
}

void tarn_cache_depends_on(tarn_query *q, const void *bytes, size_t size) {
    uint64_t *inputs = tarn_run_of(q)->cache_inputs;
    if (inputs) *inputs = XXH3_64bits_withSeed(bytes, size, *inputs);
}

tarn_status tarn_cache_depends_on_files(tarn_query *q, const char *path) {
    tarn_file_list files = {0};
    if (tarn_run_of(q)->cache_inputs && strcmp(path, "-") != 0) TRY(tarn_list_files(q, path, &files));
    for (size_t i = 0; i < files.count; i++) {
        const tarn_listed_file *file = &files.items[i];
        tarn_cache_depends_on(q, file->path, strlen(file->path));
        tarn_cache_depends_on(q, (int64_t[]){(int64_t)file->size, file->modified_millis}, sizeof(int64_t[2]));
    }
    return TARN_OK;
}

static tarn_status bind_uncached(tarn_query *q, tarn_cache *cache, tarn_plan **plan, uint64_t *inputs) {
    tarn_run *run = tarn_run_of(q);
    const char *parts[] = {cache->entry->database, cache->entry->name},
               *zone = tarn_time_zone_name(q->settings->time_zone);
    bool qualified = *parts[0] != '\0';
    uint64_t *outer = run->cache_inputs;
    *inputs = q->settings->ansi | q->settings->merge_parquet_schemas << 1;
    run->cache_inputs = inputs;
    cache->is_binding = true;
    tarn_cache_depends_on(q, zone, strlen(zone));
    tarn_status status =
        tarn_plan_of_table(q, &(tarn_ast_table){.parts = {parts + !qualified, 1 + qualified}}, plan);
    cache->is_binding = false;
    run->cache_inputs = outer;
    return status;
}

static tarn_status keep(void *writer, const tarn_batch *batch, tarn_error *err) {
    return tarn_spool_append(writer, 0, batch, NULL, batch->rows, err);
}

static tarn_status fill(tarn_query *q, tarn_cache *cache, tarn_plan *plan) {
    const tarn_type *schema, **types;
    TRY(tarn_plan_schema(q, plan, &schema));
    TRY_ALLOC(schema = tarn_type_copy(&cache->arena, schema), q->err);
    NEW(types, schema->field_count, &q->arena, q->err);
    for (size_t i = 0; i < schema->field_count; i++) types[i] = schema->fields[i].type;
    cache->held.relation = tarn_held_relation(cache->entry->name, schema);
    cache->held.relation.explain = explain;
    tarn_spool_writer *writer;
    TRY(tarn_spool_new(q, NULL, types, schema->field_count, 1, &cache->held.spool, q->err));
    TRY(tarn_spool_open(cache->held.spool, &writer, q->err));
    TRY(tarn_run_plan(q, plan, keep, writer));
    TRY(tarn_text_confirm(*tarn_run_of(q)->text_state, q->err));
    TRY(tarn_spool_close(writer, q->err));
    if (held_bytes(q->session) > q->env.budget->limit / MEMORY_SHARE)
        TRY(tarn_spool_spill(cache->held.spool, q->err));
    tarn_spool_detach(cache->held.spool);
    return TARN_OK;
}

tarn_status tarn_cached_relation(tarn_query *q, const tarn_place *place, const tarn_relation **out) {
    tarn_cache *cache = *find_cache(q->session, place->entry);
    *out = NULL;
    if (!cache || cache->is_binding) return TARN_OK;
    if (cache->checked != q->session->attempts || !cache->held.spool) {
        tarn_plan *plan;
        uint64_t inputs;
        TRY(bind_uncached(q, cache, &plan, &inputs));
        if (!cache->held.spool || inputs != cache->inputs) {
            empty(cache);
            tarn_status status = fill(q, cache, plan);
            if (status) empty(cache);
            TRY(status);
        }
        cache->inputs = inputs;
        cache->checked = q->session->attempts;
    }
    tarn_cache_depends_on(q, &cache->inputs, sizeof cache->inputs);
    *out = &cache->held.relation;
    return TARN_OK;
}

static tarn_status start_caching(tarn_query *q, const tarn_statement *s) {
    tarn_place place;
    TRY(tarn_locate_existing(q, &s->table, &place));
    if (place.path)
        return tarn_query_fail(q, s->table.position, "UNSUPPORTED_FEATURE",
                               "to cache a path, name it: CACHE TABLE t AS SELECT ...");
    tarn_cache **link = find_cache(q->session, place.entry);
    if (!*link) {
        TRY_ALLOC(*link = tarn_object_alloc(q->env.budget, sizeof **link), q->err);
        **link = (tarn_cache){.entry = place.entry, .arena = {.budget = q->env.budget}};
    }
    tarn_summary_text(q, "table", place.label);
    if (s->lazy) return TARN_OK;
    const tarn_relation *relation;
    TRY(tarn_cached_relation(q, &place, &relation));
    tarn_summary_count(q, "rows", (int64_t)tarn_spool_total_size((*link)->held.spool).rows);
    return TARN_OK;
}

tarn_status tarn_command_cache(tarn_query *q, const tarn_statement *s) {
    if (!s->query) return start_caching(q, s);
    tarn_statement view = *s;
    view.temporary = true;
    TRY(tarn_command_create_view(q, &view));
    tarn_status status = start_caching(q, s);
    tarn_catalog_entries *views = &q->session->temporary_views;
    if (status) tarn_cache_forget(q->session, views->items[--views->count]);
    return status;
}

tarn_status tarn_command_uncache(tarn_query *q, const tarn_statement *s) {
    if (s->kind == TARN_SQL_CLEAR_CACHE) {
        tarn_cache_forget_all(q->session);
        return TARN_OK;
    }
    tarn_place place;
    TRY(s->if_exists ? tarn_locate(q, &s->table, &place) : tarn_locate_existing(q, &s->table, &place));
    tarn_summary_text(q, "table", place.label);
    tarn_cache_forget(q->session, place.entry);
    return TARN_OK;
}
