#include "s3/role.h"

#include <pthread.h>
#include <time.h>

#include "core/value_text.h"
#include "s3/signature.h"
#include "text/json_tree.h"

#define RENEW_AHEAD_SECONDS 300
#define PAUSE_SECONDS 10 /* after a renewal that brought nothing newer */
#define MOST_ATTEMPTS 3
#define CONNECT_SECONDS 2L
#define REPLY_SECONDS 10L
#define LONGEST_REPLY 65536
#define ROLES_PATH "/latest/meta-data/iam/security-credentials/"

struct tarn_s3_role {
    const tarn_s3_libraries *call;
    const tarn_s3_role_source *source;
    tarn_store *local;
    pthread_mutex_t lock; /* guards the rest */
    tarn_arena arena;     /* of the keys */
    tarn_s3_keys keys;
    int64_t expires, renews; /* seconds since 1970; 0 before the first keys */
};

tarn_status tarn_s3_role_new(tarn_budget *budget, const tarn_s3_libraries *call, tarn_store *local,
                             const tarn_s3_role_source *source, tarn_s3_role **out, tarn_error *err) {
    TRY_ALLOC(*out = tarn_object_alloc(budget, sizeof **out), err);
    **out = (tarn_s3_role){call, source, local, PTHREAD_MUTEX_INITIALIZER, {.budget = budget}};
    return TARN_OK;
}

void tarn_s3_role_free(tarn_s3_role *role) {
    if (role) tarn_arena_done(&role->arena);
    tarn_object_free(role);
}

static size_t take_reply(char *bytes, size_t one UNUSED, size_t size, void *context) {
    tarn_buffer *reply = context;
    tarn_error ignored;
    return reply->size + size > LONGEST_REPLY || tarn_buffer_append(reply, bytes, size, &ignored) ? 0 : size;
}

/* The text without the line end or blanks after it. NULL if memory is refused. */
static char *text_of(tarn_arena *arena, const tarn_buffer *bytes) {
    size_t size = bytes->size;
    while (size && bytes->data[size - 1] <= ' ') size--;
    return tarn_arena_text(arena, size ? (const char *)bytes->data : "", size);
}

/* No proxy sees the keys, and no redirect is followed. `header` may be NULL. */
static tarn_status ask(const tarn_s3_role *role, tarn_arena *arena, const char *method, const char *path,
                       const char *header, const char **out, tarn_error *err) {
    const tarn_s3_libraries *call = role->call;
    SCOPED(tarn_buffer_done) tarn_buffer reply = {.budget = arena->budget};
    const char *url;
    CURL *handle;
    TRY_ALLOC(url = tarn_arena_printf(arena, "%s%s", role->source->url, path), err);
    TRY_ALLOC(handle = call->curl_easy_init(), err);
    struct curl_slist headers = {(char *)header, NULL};
    call->curl_easy_setopt(handle, CURLOPT_URL, url);
    call->curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method);
    call->curl_easy_setopt(handle, CURLOPT_HTTPHEADER, header ? &headers : NULL);
    call->curl_easy_setopt(handle, CURLOPT_PROXY, "");
    call->curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    call->curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    call->curl_easy_setopt(handle, CURLOPT_TIMEOUT, REPLY_SECONDS);
    call->curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_reply);
    call->curl_easy_setopt(handle, CURLOPT_WRITEDATA, &reply);
    CURLcode fault;
    long status = 0;
    for (long attempt = 1;; attempt++) {
        reply.size = 0;
        fault = call->curl_easy_perform(handle);
        call->curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
        if (attempt == MOST_ATTEMPTS || (!fault && status < 500 && status != 429)) break;
        nanosleep(&(struct timespec){.tv_nsec = attempt * 100000000}, NULL);
    }
    call->curl_easy_cleanup(handle);
    if (fault) return tarn_fail(err, TARN_IO, "IO_ERROR", "%s", call->curl_easy_strerror(fault));
    if (status != 200) return tarn_fail(err, TARN_IO, "IO_ERROR", "it answered %ld", status);
    TRY_ALLOC(*out = text_of(arena, &reply), err);
    return TARN_OK;
}

static tarn_status token_header(tarn_arena *arena, const char *name, const char *token, const char **out,
                                tarn_error *err) {
    if (strpbrk(token, "\r\n")) return tarn_fail(err, TARN_IO, "IO_ERROR", "its token holds a line break");
    TRY_ALLOC(*out = tarn_arena_printf(arena, "%s: %s", name, token), err);
    return TARN_OK;
}

/* The token's file is read each time, since it is replaced while the container runs. */
static tarn_status ask_container(const tarn_s3_role *role, tarn_arena *arena, const char **out,
                                 tarn_error *err) {
    const char *token = role->source->token, *header = NULL;
    if (role->source->token_file) {
        SCOPED(tarn_buffer_done) tarn_buffer contents = {.budget = arena->budget};
        TRY(tarn_store_read_all(role->local, role->source->token_file, &contents, err));
        TRY_ALLOC(token = text_of(arena, &contents), err);
    }
    if (token) TRY(token_header(arena, "Authorization", token, &header, err));
    return ask(role, arena, "GET", "", header, out, err);
}

/* IMDSv2: a session's token, the role's name, then its keys. */
static tarn_status ask_instance(const tarn_s3_role *role, tarn_arena *arena, const char **out,
                                tarn_error *err) {
    const char *token, *header, *name, *path;
    TRY(ask(role, arena, "PUT", "/latest/api/token", "X-aws-ec2-metadata-token-ttl-seconds: 300", &token,
            err));
    TRY(token_header(arena, "X-aws-ec2-metadata-token", token, &header, err));
    TRY(ask(role, arena, "GET", ROLES_PATH, header, &name, err));
    TRY_ALLOC(name = tarn_s3_escape(arena, name, false), err);
    TRY_ALLOC(path = tarn_arena_printf(arena, ROLES_PATH "%s", name), err);
    return ask(role, arena, "GET", path, header, out, err);
}

/* No message quotes the reply, which may hold keys. */
static tarn_status parse_keys(tarn_arena *arena, const char *reply, tarn_s3_keys *keys, int64_t *expires,
                              tarn_error *err) {
    static const char *const names[] = {"AccessKeyId", "SecretAccessKey", "Token", "Expiration"};
    SCOPED(tarn_json_parser_freep) tarn_json_parser *parser = NULL;
    const char *values[COUNT_OF(names)];
    const tarn_json *object;
    TRY(tarn_json_parser_new(arena->budget, &parser, err));
    tarn_status status = tarn_json_parse(parser, reply, strlen(reply), &object, err);
    if (status == TARN_INVALID) return tarn_fail(err, TARN_IO, "IO_ERROR", "its reply is not JSON");
    TRY(status);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const tarn_json *value = tarn_json_get(object, names[i]);
        if (!tarn_json_is(value, TARN_JSON_STRING))
            return tarn_fail(err, TARN_IO, "IO_ERROR", "its reply has no %s", names[i]);
        TRY_ALLOC(values[i] = tarn_arena_text(arena, value->text, value->length), err);
    }
    tarn_value moment;
    if (tarn_value_parse(tarn_type_of(TARN_TIMESTAMP), values[3], strlen(values[3]), NULL, &moment))
        return tarn_fail(err, TARN_IO, "IO_ERROR", "its Expiration is not a time");
    *expires = (int64_t)(moment.integer / TARN_MICROS_PER_SECOND);
    *keys = (tarn_s3_keys){values[0], values[1], values[2]};
    return TARN_OK;
}

static tarn_status renew(tarn_s3_role *role, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = role->arena.budget};
    const char *reply;
    tarn_s3_keys keys;
    int64_t expires = 0;
    TRY(role->source->is_container ? ask_container(role, &arena, &reply, err)
                                   : ask_instance(role, &arena, &reply, err));
    TRY(parse_keys(&arena, reply, &keys, &expires, err));
    TRY(tarn_s3_keys_keep(&arena, &keys, err));
    tarn_arena_reset(&role->arena);
    tarn_arena_adopt(&role->arena, &arena);
    role->keys = keys;
    role->expires = expires;
    return TARN_OK;
}

/* Keys that still hold outlast a service that is down. */
static tarn_status keep_fresh(tarn_s3_role *role, tarn_error *err) {
    int64_t now = time(NULL), expired_before = role->expires;
    if (now < role->renews) return TARN_OK;
    tarn_status status = renew(role, err);
    if (status && now >= role->expires) {
        tarn_error cause = *err;
        /* Not TARN_NOT_FOUND, which would pass for the answer about the object. */
        return status == TARN_NO_MEMORY
                   ? status
                   : tarn_fail(err, TARN_IO, "IO_ERROR", "cannot get keys from the %s's metadata service: %s",
                               role->source->is_container ? "container" : "instance", cause.message);
    }
    role->renews = role->expires > expired_before ? role->expires - RENEW_AHEAD_SECONDS
                                                  : MIN(now + PAUSE_SECONDS, role->expires);
    return TARN_OK;
}

tarn_status tarn_s3_role_keys(tarn_s3_role *role, tarn_arena *arena, tarn_s3_keys *out, tarn_error *err) {
    pthread_mutex_lock(&role->lock);
    tarn_status status = keep_fresh(role, err);
    *out = role->keys;
    if (!status) status = tarn_s3_keys_keep(arena, out, err);
    pthread_mutex_unlock(&role->lock);
    return status;
}
