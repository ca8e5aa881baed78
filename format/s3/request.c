/* One request: setting it up, taking its reply, and trying again. */
#include "s3/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "core/random.h"
#include "s3/reply.h"
#include "s3/s3_store.h"
#include "s3/signature.h"

#define MOST_ATTEMPTS 7
#define FIRST_BACKOFF_MILLIS 50
#define CONNECT_SECONDS 10L
#define STALLED_SECONDS 30L
#define LONGEST_REPLY ((size_t)16 << 20) /* that is not an object's data */

tarn_status tarn_s3_request_new(tarn_s3_client *client, const char *method, const char *path,
                                tarn_s3_request **out, tarn_error *err) {
    const char *bucket = path + tarn_s3_scheme_length(path);
    size_t length = strcspn(bucket, "/");
    if (!length || strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789.-_") < length)
        return tarn_fail(
            err, TARN_INVALID, "INVALID_PATH",
            "an S3 path starts with a bucket's name: lower-case letters, digits, dots and dashes");
    SCOPED(tarn_s3_request_freep)
    tarn_s3_request *request = tarn_object_alloc(client->env.budget, sizeof *request);
    TRY_ALLOC(request, err);
    *request = (tarn_s3_request){.client = client,
                                 .arena.budget = client->env.budget,
                                 .body.budget = client->env.budget,
                                 .method = method,
                                 .query = "",
                                 .most_bytes = LONGEST_REPLY};
    TRY_ALLOC(request->path = tarn_arena_strdup(&request->arena, path), err);
    TRY_ALLOC(request->bucket = tarn_arena_text(&request->arena, bucket, length), err);
    request->key = request->path + (bucket - path) + length + (bucket[length] == '/');
    *out = TAKE(request);
    return TARN_OK;
}

void tarn_s3_request_freep(tarn_s3_request **slot) {
    tarn_s3_request *request = TAKE(*slot);
    if (!request) return;
    tarn_s3_transport_stop(request);
    if (request->handle) request->client->call.curl_easy_cleanup(request->handle);
    request->client->call.curl_slist_free_all(request->header_list);
    tarn_buffer_done(&request->body);
    tarn_arena_done(&request->arena);
    tarn_object_free(request);
}

static bool is_success(long status) {
    return status >= 200 && status < 300;
}

/* Returning less than was given fails the transfer. */
static size_t take_body(char *bytes, size_t one UNUSED, size_t size, void *context) {
    tarn_s3_request *request = context;
    bool is_data = is_success(request->status);
    tarn_error ignored;
    if (request->received + size > (is_data ? request->most_bytes : LONGEST_REPLY)) return 0;
    if (is_data && request->into)
        memcpy(request->into + request->received, bytes, size);
    else if (tarn_buffer_append(&request->body, bytes, size, &ignored))
        return 0;
    request->received += size;
    return size;
}

static const char *value_of(const char *line, const char *name) {
    size_t length = strlen(name);
    return strncasecmp(line, name, length) ? NULL : line + length + strspn(line + length, " \t");
}

static size_t take_header(char *bytes, size_t one UNUSED, size_t size, void *context) {
    tarn_s3_request *request = context;
    char line[256];
    const char *value;
    snprintf(line, sizeof line, "%.*s", (int)MIN(size, sizeof line - 1), bytes);
    line[strcspn(line, "\r\n")] = '\0';
    if (value_of(line, "HTTP/") && (value = strchr(line, ' '))) request->status = strtol(value, NULL, 10);
    if ((value = value_of(line, "content-length:")) && request->status != 206)
        request->object_size = strtoull(value, NULL, 10);
    if (value_of(line, "content-range:") && (value = strchr(line, '/')))
        request->object_size = strtoull(value + 1, NULL, 10);
    if ((value = value_of(line, "last-modified:")))
        request->modified_millis = request->client->call.curl_getdate(value, NULL) * 1000;
    if ((value = value_of(line, "etag:"))) snprintf(request->etag, sizeof request->etag, "%.127s", value);
    if ((value = value_of(line, "x-amz-meta-tarn-write:")))
        snprintf(request->stored_write_id, sizeof request->stored_write_id, "%.39s", value);
    return size;
}

tarn_status tarn_s3_send(tarn_s3_request *request, tarn_error *err) {
    const tarn_s3_libraries *call = &request->client->call;
    const char *url, *certificates = request->client->account.certificates;
    TRY(tarn_s3_sign(request, &url, err));
    if (!request->handle) TRY_ALLOC(request->handle = call->curl_easy_init(), err);
    request->status = 0;
    request->received = request->body.size = request->object_size = 0;

    CURL *handle = request->handle;
    call->curl_easy_setopt(handle, CURLOPT_URL, url);
    call->curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    call->curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    call->curl_easy_setopt(handle, CURLOPT_NOBODY, (long)!strcmp(request->method, "HEAD"));
    call->curl_easy_setopt(handle, CURLOPT_HTTPHEADER, request->header_list);
    call->curl_easy_setopt(handle, CURLOPT_USERAGENT, "tarn/" TARN_VERSION);
    call->curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    call->curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    call->curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    call->curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, STALLED_SECONDS);
    call->curl_easy_setopt(handle, CURLOPT_PRIVATE, request);
    call->curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    call->curl_easy_setopt(handle, CURLOPT_WRITEDATA, request);
    call->curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    call->curl_easy_setopt(handle, CURLOPT_HEADERDATA, request);
    if (certificates) call->curl_easy_setopt(handle, CURLOPT_CAINFO, certificates);
    if (request->upload) {
        call->curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->upload_size);
        call->curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->upload);
    }
    tarn_s3_transport_start(request);
    return TARN_OK;
}

static tarn_xml body_of(const tarn_s3_request *request) {
    return (tarn_xml){(const char *)request->body.data, request->body.size};
}

/* Completing an upload can answer 200 and then fail in its body. */
static bool failed_late(const tarn_s3_request *request) {
    tarn_xml body = body_of(request), found;
    return !strcmp(request->method, "POST") && is_success(request->status) &&
           tarn_xml_next(&body, "Code", &found);
}

static bool may_pass(const tarn_s3_request *request) {
    switch (request->fault) {
    case CURLE_OK: break;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_URL_MALFORMAT:
    case CURLE_WRITE_ERROR: return false;
    default: return true;
    }
    return request->status >= 500 || request->status == 408 || request->status == 409 ||
           request->status == 429 || failed_late(request);
}

/* Only the code of the store's error is shown: its message may repeat what was signed. */
static tarn_status describe_failure(tarn_s3_request *request, tarn_error *err) {
    if (request->fault)
        return tarn_fail(err, TARN_IO, "IO_ERROR", "cannot %s %s: %s", request->method, request->path,
                         request->client->call.curl_easy_strerror(request->fault));
    const char *code;
    TRY_ALLOC(code = tarn_xml_text(body_of(request), "Code", &request->arena), err);
    tarn_error_set(err, "IO_ERROR", "cannot %s %s: the store answered %ld %.60s", request->method,
                   request->path, request->status, code);
    if (request->status == 403 && !request->client->account.keys.id && !request->client->role)
        tarn_error_append(err, "; no AWS keys are set, and " TARN_S3_ROLE_VARIABLE
                               "=true would use this machine's role");
    if (request->status == 301) tarn_error_append(err, "; set AWS_REGION to the bucket's region");
    if (request->status == 404 && strcmp(code, "NoSuchBucket") != 0) {
        err->error_class = "PATH_NOT_FOUND";
        return TARN_NOT_FOUND;
    }
    return request->status == 412 ? TARN_EXISTS : TARN_IO;
}

/* Writes are seen through even when cancelled: otherwise nobody would know what is in the store. */
tarn_status tarn_s3_wait(tarn_s3_request *request, tarn_error *err) {
    bool is_read = !strcmp(request->method, "GET");
    uint64_t random = (uint64_t)tarn_monotonic_nanos();
    for (int attempt = 1;; attempt++) {
        TRY(tarn_s3_transport_wait(request, is_read, err));
        if (!request->fault && is_success(request->status) && !failed_late(request)) return TARN_OK;
        bool never_left =
            request->fault == CURLE_COULDNT_CONNECT || request->fault == CURLE_COULDNT_RESOLVE_HOST;
        request->may_have_acted |= may_pass(request) && !never_left;
        if (!may_pass(request) || attempt == MOST_ATTEMPTS) return describe_failure(request, err);
        if (is_read) TRY(tarn_check_cancel(&request->client->env, err));
        long millis = (long)(tarn_random_next(&random) % ((uint64_t)FIRST_BACKOFF_MILLIS << (attempt - 1)));
        nanosleep(&(struct timespec){millis / 1000, millis % 1000 * 1000000}, NULL);
        TRY(tarn_s3_send(request, err));
    }
}
