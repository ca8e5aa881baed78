/* S3's replies. An input is a byte that chooses an operation, then the replies to its requests, with
 * SEPARATOR between them. They reach the store through libcurl's callbacks; there is no transport, and no
 * socket. */
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "harness.h"
#include "s3/request.h"
#include "s3/s3_store.h"

#define PATH "s3://bucket/folder"
#define SEPARATOR "\n==>"

enum { LIST, STAT, READ, COMMIT, REMOVE, UPLOAD, OPERATIONS };

static const char *replies, *replies_end;
static curl_write_callback take_header, take_body;

static CURL *new_handle(void) {
    return &replies;
}

static void free_handle(CURL *handle UNUSED) {}

static CURLcode note_option(CURL *handle UNUSED, CURLoption option, ...) {
    va_list args;
    va_start(args, option);
    if (option == CURLOPT_HEADERFUNCTION) take_header = va_arg(args, curl_write_callback);
    if (option == CURLOPT_WRITEFUNCTION) take_body = va_arg(args, curl_write_callback);
    va_end(args);
    return CURLE_OK;
}

IN_PLACE_OF(tarn_s3_client_new);
tarn_status __wrap_tarn_s3_client_new(const tarn_env *env, tarn_store *local UNUSED, tarn_s3_client **out,
                                      tarn_error *err) {
    static tarn_s3_client client = {.account = {.endpoint = "http://nowhere.invalid", .region = "none"}};
    if (!client.call.curl_getdate) TRY(tarn_s3_load_libraries(&client.call, err));
    client.env = *env;
    client.call.curl_easy_init = new_handle;
    client.call.curl_easy_cleanup = free_handle;
    client.call.curl_easy_setopt = note_option;
    *out = &client;
    return TARN_OK;
}

/* Lines up to an empty one are headers. When the replies have run out, every request is refused. */
IN_PLACE_OF(tarn_s3_transport_start);
void __wrap_tarn_s3_transport_start(tarn_s3_request *request) {
    const char *at = replies, *end = memmem(at, (size_t)(replies_end - at), SEPARATOR, strlen(SEPARATOR));
    replies = end ? end + strlen(SEPARATOR) : replies_end;
    if (!end) end = replies_end;
    request->fault = at == end && replies != replies_end ? CURLE_RECV_ERROR : CURLE_OK;
    for (const char *line_end; (line_end = memchr(at, '\n', (size_t)(end - at)));) {
        size_t length = (size_t)(line_end + 1 - at);
        char line[1024] = "";
        memcpy(line, at, MIN(length, sizeof line - 1));
        take_header(line, 1, MIN(length, sizeof line - 1), request);
        at += length;
        if (length <= 2) break;
    }
    if (at < end && !take_body((char *)at, 1, (size_t)(end - at), request))
        request->fault = CURLE_WRITE_ERROR;
}

IN_PLACE_OF(tarn_s3_transport_wait);
tarn_status __wrap_tarn_s3_transport_wait(tarn_s3_request *request UNUSED, bool is_cancellable UNUSED,
                                          tarn_error *err UNUSED) {
    return TARN_OK;
}

IN_PLACE_OF(tarn_s3_transport_stop);
void __wrap_tarn_s3_transport_stop(tarn_s3_request *request UNUSED) {}

IN_PLACE_OF(tarn_s3_client_free);
void __wrap_tarn_s3_client_free(tarn_s3_client *client UNUSED) {}

IN_PLACE_OF(nanosleep);
int __wrap_nanosleep(const struct timespec *wanted UNUSED, struct timespec *left UNUSED) {
    return 0;
}

static tarn_status list(tarn_store *store, tarn_arena *arena, tarn_error *err) {
    tarn_entry_list entries;
    TRY(store->ops->list(store, PATH, (tarn_list_options){0}, arena, &entries, err));
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = entries.items[i].name;
        if (!*name || strchr(name, '/') || !strcmp(name, ".."))
            fuzz_fail("'%s' is no name within a folder", name);
    }
    return TARN_OK;
}

static tarn_status read_ranges(tarn_store *store, tarn_error *err) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    uint8_t first[4], second[4], last[8];
    TRY(store->ops->open(store, PATH, &file, err));
    TRY(file->read(file, &(tarn_read){file->size - sizeof last, sizeof last, last}, 1, err));
    return file->read(file, (tarn_read[]){{6, sizeof second, second}, {0, sizeof first, first}}, 2, err);
}

static tarn_status upload(tarn_store *store, tarn_error *err) {
    static uint8_t part[(size_t)8 << 20]; /* enough to start an upload in parts */
    SCOPED(tarn_output_closep) tarn_output *output = NULL;
    TRY(store->ops->create(store, PATH, &output, err));
    TRY(output->write(output, part, sizeof part, err));
    return output->finish(output, err);
}

static tarn_status operate(unsigned operation, tarn_budget *budget, tarn_error *err) {
    SCOPED(tarn_store_freep) tarn_store *store = NULL;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = budget};
    TRY(tarn_s3_store_new(budget, memory_store(), NULL, &store, err));
    switch (operation) {
    case STAT: return store->ops->stat(store, PATH, &(tarn_entry){0}, err);
    case READ: return read_ranges(store, err);
    case COMMIT: return store->ops->put_if_absent(store, PATH, "{}", 2, err);
    case REMOVE: return store->ops->remove(store, PATH, err);
    case UPLOAD: return upload(store, err);
    default: return list(store, &arena, err);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    tarn_budget budget = {.limit = FUZZ_MEMORY};
    tarn_error err = {0};
    replies = (const char *)data + 1;
    replies_end = (const char *)data + size;
    /* An upload copies megabytes, so only one length in 64 may choose it. */
    unsigned operation = data[0] % OPERATIONS;
    if (operation == UPLOAD && size % 64) operation = LIST;
    fuzz_check_outcome(operate(operation, &budget, &err), &err);
    fuzz_check_all_freed(&budget);
    return 0;
}

#define OK "HTTP/1.1 200 OK\r\n"
#define FAILURE(status, code) "HTTP/1.1 " status "\r\n\r\n<Error><Code>" code "</Code></Error>" SEPARATOR
#define ABOUT "ETag: \"1f\"\r\nLast-Modified: Sat, 31 Jan 2026 08:00:00 GMT\r\nx-amz-meta-tarn-write: 1\r\n"
#define EMPTY OK ABOUT "Content-Length: 20\r\n\r\n" SEPARATOR
#define RANGE(range, bytes) \
    "HTTP/1.1 206\r\n" ABOUT "Content-Range: bytes " range "/20\r\n\r\n" bytes SEPARATOR
#define PAGE(more) \
    OK "\r\n<ListBucketResult><EncodingType>url</EncodingType>" more \
       "<Contents><Key>folder/a%20b+&amp;</Key><Size>7</Size><LastModified>2026-01-31T08:00:00.000Z</" \
       "LastModified>" \
       "</Contents><CommonPrefixes><Prefix>folder/p=1/</Prefix></CommonPrefixes></" \
       "ListBucketResult>" SEPARATOR

void fuzz_make_seeds(void) {
    static const char *const conversations[OPERATIONS] = {
        [LIST] = PAGE("<IsTruncated>true</IsTruncated><NextContinuationToken>a&lt;</NextContinuationToken>")
            PAGE(""),
        [STAT] = FAILURE("404", "NoSuchKey") PAGE(""),
        [READ] = RANGE("16-19", "ghij") FAILURE("503", "SlowDown") RANGE("12-15", "cdef")
            RANGE("0-9", "0123456789"),
        [COMMIT] = EMPTY FAILURE("412", "PreconditionFailed") EMPTY EMPTY SEPARATOR FAILURE("412", "") EMPTY,
        [REMOVE] = FAILURE("404", "NoSuchBucket"),
        [UPLOAD] = OK "\r\n<UploadId>a/b</UploadId>" SEPARATOR EMPTY FAILURE("200", "InternalError")
            FAILURE("404", "NoSuchUpload") EMPTY,
    };
    for (int i = 0; i < OPERATIONS; i++) {
        char padded[1024];
        snprintf(padded, sizeof padded, "%-1023s", conversations[i]);
        fuzz_add_seed((char[]){(char)(OPERATIONS + i), '\0'}, padded, sizeof padded - 1);
    }
}
