#include "s3/s3_store.h"

#include <stdlib.h>

#include "core/random.h"
#include "s3/objects.h"
#include "s3/reply.h"
#include "s3/signature.h"

#define MOST_PREFETCHES 128

typedef struct {
    tarn_store store;
    tarn_store *local;
    tarn_env env;
    pthread_mutex_t lock; /* guards the rest */
    tarn_s3_client *client;
    tarn_s3_request *prefetches[MOST_PREFETCHES];
    size_t next_prefetch;
    atomic_bool honours_conditions;
} s3_store;

size_t tarn_s3_scheme_length(const char *path) {
    return !strncmp(path, "s3://", 5) ? 5 : !strncmp(path, "s3a://", 6) ? 6 : 0;
}

/* Returns the local store's answer for a path that is not S3's; else goes on with `client` set. */
#define ROUTE(store, path, client, err, operation, ...) \
    tarn_s3_client *client; \
    do { \
        tarn_store *local_ = ((s3_store *)(store))->local; \
        if (!tarn_s3_scheme_length(path)) return local_->ops->operation(local_, __VA_ARGS__); \
        TRY(client_of((s3_store *)(store), &client, err)); \
    } while (0)

static tarn_status client_of(s3_store *s, tarn_s3_client **out, tarn_error *err) {
    pthread_mutex_lock(&s->lock);
    tarn_status status = s->client ? TARN_OK : tarn_s3_client_new(&s->env, s->local, &s->client, err);
    *out = s->client;
    pthread_mutex_unlock(&s->lock);
    return status;
}

static void forget_prefetches(s3_store *s) {
    for (size_t i = 0; i < MOST_PREFETCHES; i++) tarn_s3_request_freep(&s->prefetches[i]);
}

static void prefetch(tarn_store *store, const char *path, uint64_t size) {
    s3_store *s = (s3_store *)store;
    tarn_s3_client *client;
    tarn_s3_request *request;
    tarn_error ignored;
    if (!path) {
        forget_prefetches(s);
        return;
    }
    bool has_room = tarn_budget_left(s->env.budget) > s->env.budget->limit / 2;
    if (!tarn_s3_scheme_length(path) || !has_room || client_of(s, &client, &ignored) ||
        tarn_s3_begin_open(client, path, size, &request, &ignored))
        return;
    pthread_mutex_lock(&s->lock);
    tarn_s3_request **slot = &s->prefetches[s->next_prefetch++ % MOST_PREFETCHES], *oldest = *slot;
    *slot = request;
    pthread_mutex_unlock(&s->lock);
    tarn_s3_request_freep(&oldest);
}

static tarn_status open_object(tarn_store *store, const char *path, tarn_file **out, tarn_error *err) {
    ROUTE(store, path, client, err, open, path, out, err);
    s3_store *s = (s3_store *)store;
    tarn_s3_request *request = NULL;
    pthread_mutex_lock(&s->lock);
    for (size_t i = 0; !request && i < MOST_PREFETCHES; i++)
        if (s->prefetches[i] && !strcmp(s->prefetches[i]->path, path)) request = TAKE(s->prefetches[i]);
    pthread_mutex_unlock(&s->lock);
    if (!request) TRY(tarn_s3_begin_open(client, path, 0, &request, err));
    return tarn_s3_end_open(&request, out, err);
}

/* Appends one page: the one that `*token` names, or the first. */
static tarn_status list_page(tarn_s3_client *client, const char *folder, const char *after,
                             const char *page_size, const char **token, tarn_arena *arena,
                             tarn_entry_list *out, tarn_error *err) {
    SCOPED(tarn_s3_request_freep) tarn_s3_request *request = NULL;
    TRY(tarn_s3_request_new(client, "GET", folder, &request, err));
    tarn_arena *own = &request->arena;
    size_t length = strlen(request->key);
    /* Without the slash, the listing of `t` would reach `t2`. */
    const char *prefix =
        tarn_arena_printf(own, "%s%s", request->key, length && request->key[length - 1] != '/' ? "/" : "");
    const char *escaped = prefix ? tarn_s3_escape(own, prefix, false) : NULL,
               *from = tarn_s3_escape(own,
                                      *token  ? *token
                                      : after ? after
                                              : "",
                                      false);
    TRY_ALLOC(escaped && from, err);
    const char *first = *token ? tarn_arena_printf(own, "continuation-token=%s&", from) : "";
    const char *last = !*token && after ? tarn_arena_printf(own, "&start-after=%s%s", escaped, from) : "";
    TRY_ALLOC(first && last, err);
    TRY_ALLOC(request->query = tarn_arena_printf(
                  own, "%sdelimiter=%%2F&encoding-type=url&list-type=2&max-keys=%s&prefix=%s%s", first,
                  page_size, escaped, last),
              err);
    request->key = "";
    TRY(tarn_s3_perform(request, err));
    TRY_IN(tarn_s3_parse_listing((tarn_xml){(const char *)request->body.data, request->body.size}, prefix,
                                 arena, out, token, err),
           err, "%s", folder);
    return TARN_OK;
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const tarn_entry *)a)->name, ((const tarn_entry *)b)->name);
}

static tarn_status list(tarn_store *store, const char *folder, tarn_list_options options, tarn_arena *arena,
                        tarn_entry_list *out, tarn_error *err) {
    ROUTE(store, folder, client, err, list, folder, options, arena, out, err);
    const char *token = NULL;
    *out = (tarn_entry_list){0};
    do TRY(list_page(client, folder, options.after, "1000", &token, arena, out, err));
    while (token);
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_entries);
    return TARN_OK;
}

/* A folder is there while anything is in it. */
static tarn_status stat_object(tarn_store *store, const char *path, tarn_entry *out, tarn_error *err) {
    ROUTE(store, path, client, err, stat, path, out, err);
    SCOPED(tarn_s3_request_freep) tarn_s3_request *head = NULL;
    TRY(tarn_s3_request_new(client, "HEAD", path, &head, err));
    bool names_folder = !*head->key || path[strlen(path) - 1] == '/';
    tarn_status status = names_folder ? TARN_NOT_FOUND : tarn_s3_perform(head, err);
    *out = (tarn_entry){.is_folder = status != TARN_OK,
                        .size = status ? 0 : head->object_size,
                        .modified_millis = head->modified_millis};
    if (status != TARN_NOT_FOUND) return status;
    const char *token = NULL;
    tarn_entry_list some = {0};
    TRY(list_page(client, path, NULL, "2", &token, &head->arena, &some, err));
    return some.count || token || !*head->key
               ? TARN_OK
               : tarn_fail(err, TARN_NOT_FOUND, "PATH_NOT_FOUND", "there is no %s", path);
}

static tarn_status create(tarn_store *store, const char *path, tarn_output **out, tarn_error *err) {
    ROUTE(store, path, client, err, create, path, out, err);
    return tarn_s3_create(client, path, true, out, err);
}

static tarn_status replace(tarn_store *store, const char *path, tarn_output **out, tarn_error *err) {
    ROUTE(store, path, client, err, replace, path, out, err);
    return tarn_s3_create(client, path, false, out, err);
}

static tarn_status mark(tarn_store *store, const char *path, tarn_error *err) {
    ROUTE(store, path, client, err, mark, path, err);
    return tarn_s3_put(client, path, NULL, 0, err);
}

static tarn_status sync_folder(tarn_store *store, const char *folder, tarn_error *err) {
    tarn_store *local = ((s3_store *)store)->local;
    return tarn_s3_scheme_length(folder) ? TARN_OK : local->ops->sync_folder(local, folder, err);
}

static tarn_status remove_object(tarn_store *store, const char *path, tarn_error *err) {
    ROUTE(store, path, client, err, remove, path, err);
    SCOPED(tarn_s3_request_freep) tarn_s3_request *request = NULL;
    TRY(tarn_s3_request_new(client, "DELETE", path, &request, err));
    if (!*request->key) return TARN_OK; /* that would delete the bucket */
    tarn_status status = tarn_s3_perform(request, err);
    return status == TARN_NOT_FOUND ? TARN_OK : status;
}

/* A store that ignores the condition would let one commit replace another. */
static tarn_status check_conditions(s3_store *s, tarn_s3_client *client, const char *beside,
                                    tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = s->env.budget};
    const char *probe;
    tarn_uuid id;
    tarn_error ignored;
    TRY(tarn_uuid_new(&id, err));
    TRY_ALLOC(probe = tarn_arena_printf(&arena, "%.*s/.tarn-probe-%s", (int)(strrchr(beside, '/') - beside),
                                        beside, id.text),
              err);
    TRY(tarn_s3_put(client, probe, NULL, 0, err));
    tarn_status status = tarn_s3_put_if_absent(client, probe, NULL, 0, err);
    remove_object(&s->store, probe, &ignored);
    atomic_store(&s->honours_conditions, status == TARN_EXISTS);
    if (status == TARN_EXISTS) return TARN_OK;
    if (status)
        return tarn_fail(err, TARN_IO, "IO_ERROR", "cannot test the store's conditional writes: %s",
                         err->message);
    return tarn_fail(
        err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
        "this store ignores If-None-Match, so commits to it could overwrite each other; it can only be read");
}

static tarn_status put_if_absent(tarn_store *store, const char *path, const void *bytes, size_t size,
                                 tarn_error *err) {
    ROUTE(store, path, client, err, put_if_absent, path, bytes, size, err);
    s3_store *s = (s3_store *)store;
    if (!atomic_load(&s->honours_conditions)) TRY(check_conditions(s, client, path, err));
    return tarn_s3_put_if_absent(client, path, bytes, size, err);
}

static void free_store(tarn_store *store) {
    s3_store *s = (s3_store *)store;
    forget_prefetches(s);
    tarn_s3_client_free(s->client);
    tarn_store_freep(&s->local);
    tarn_object_free(s);
}

tarn_status tarn_s3_store_new(tarn_budget *budget, tarn_store *local, tarn_cancel *cancel, tarn_store **out,
                              tarn_error *err) {
    static const tarn_store_ops ops = {.open = open_object,
                                       .stat = stat_object,
                                       .list = list,
                                       .create = create,
                                       .replace = replace,
                                       .put_if_absent = put_if_absent,
                                       .mark = mark,
                                       .sync_folder = sync_folder,
                                       .remove = remove_object,
                                       .free = free_store,
                                       .prefetch = prefetch};
    SCOPED(tarn_store_freep) tarn_store *owned = local;
    s3_store *s;
    TRY_ALLOC(s = tarn_object_alloc(budget, sizeof *s), err);
    *s = (s3_store){{&ops}, TAKE(owned), {.budget = budget, .cancel = cancel}, PTHREAD_MUTEX_INITIALIZER};
    *out = &s->store;
    return TARN_OK;
}
