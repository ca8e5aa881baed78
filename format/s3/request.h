/* Requests to the store. One thread of the client's runs them all at once; any other may send and wait. */
#pragma once

#include <pthread.h>

#include "s3/role.h"

typedef struct tarn_s3_request tarn_s3_request;

typedef struct {
    tarn_env env; /* its budget, and the signal that ends reads */
    tarn_arena arena;
    tarn_s3_libraries call;
    tarn_s3_account account;
    tarn_s3_role *role; /* NULL if the account's own keys count */

    CURLM *transfers;
    pthread_t thread;
    pthread_mutex_t lock; /* guards these, and each request's `state` */
    pthread_cond_t changed;
    tarn_s3_request *queue; /* to start, or to stop */
    bool is_stopping;
} tarn_s3_client;

typedef enum { TARN_S3_IDLE, TARN_S3_QUEUED, TARN_S3_RUNNING, TARN_S3_STOPPING, TARN_S3_ENDED } tarn_s3_state;

struct tarn_s3_request {
    tarn_s3_client *client;
    tarn_arena arena;
    const char *path; /* the whole s3:// path, for messages */
    const char *method, *bucket, *key;
    const char *query;      /* escaped and sorted; "" for none */
    const char *headers[2]; /* "Name: value", or NULL; they are not signed, so none starts with x-amz- */
    const char *write_id;   /* stored with the object, and given back by HEAD; may be NULL */
    const uint8_t *upload;  /* borrowed */
    size_t upload_size;
    uint8_t *into;     /* where a successful reply's body goes, if not to `body` */
    size_t most_bytes; /* of that body */

    long status; /* HTTP's; 0 if no whole reply came */
    CURLcode fault;
    tarn_buffer body;
    size_t received;
    uint64_t object_size;
    int64_t modified_millis;
    char etag[128], stored_write_id[40];
    bool may_have_acted; /* an attempt ended without saying what became of it */

    tarn_s3_state state;
    CURL *handle;
    struct curl_slist *header_list;
    tarn_s3_request *next;
};

MUST_USE tarn_status tarn_s3_client_new(const tarn_env *env, tarn_store *local, tarn_s3_client **out,
                                        tarn_error *err);
void tarn_s3_client_free(tarn_s3_client *client); /* after its requests; accepts NULL */

MUST_USE tarn_status tarn_s3_request_new(tarn_s3_client *client, const char *method, const char *path,
                                         tarn_s3_request **out, tarn_error *err);

/* Stops it if it is under way. Accepts a pointer to NULL. */
void tarn_s3_request_freep(tarn_s3_request **request);

MUST_USE tarn_status tarn_s3_send(tarn_s3_request *request, tarn_error *err);

/* Waits, and sends again, with backoff, while the failure may be a passing one. Anything but 2xx fails: 404
 * with TARN_NOT_FOUND and 412 with TARN_EXISTS. */
MUST_USE tarn_status tarn_s3_wait(tarn_s3_request *request, tarn_error *err);

MUST_USE static inline tarn_status tarn_s3_perform(tarn_s3_request *request, tarn_error *err) {
    TRY(tarn_s3_send(request, err));
    return tarn_s3_wait(request, err);
}

/* For transport.c and request.c alone. */
void tarn_s3_transport_start(tarn_s3_request *request);
void tarn_s3_transport_stop(tarn_s3_request *request);
MUST_USE tarn_status tarn_s3_transport_wait(tarn_s3_request *request, bool is_cancellable, tarn_error *err);
