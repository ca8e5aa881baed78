/* The client's thread. It alone touches the set of transfers, as libcurl requires. */
#include <signal.h>
#include <time.h>

#include "s3/request.h"

#define MOST_CONNECTIONS 64L
#define CANCEL_CHECK_NANOS 50000000

static void end(tarn_s3_client *client, tarn_s3_request *request, CURLcode fault) {
    client->call.curl_multi_remove_handle(client->transfers, request->handle);
    request->fault = fault;
    request->state = TARN_S3_ENDED;
    pthread_cond_broadcast(&client->changed);
}

/* Called with the lock held. The queue is dealt with first, so that nothing on it ends and is freed
 * meanwhile. */
static void update_transfers(tarn_s3_client *client) {
    const tarn_s3_libraries *call = &client->call;
    for (tarn_s3_request *request; (request = client->queue);) {
        client->queue = request->next;
        if (request->state == TARN_S3_STOPPING)
            end(client, request, CURLE_ABORTED_BY_CALLBACK);
        else if (call->curl_multi_add_handle(client->transfers, request->handle))
            end(client, request, CURLE_OUT_OF_MEMORY);
        else
            request->state = TARN_S3_RUNNING;
    }
    int left;
    for (CURLMsg *message; (message = call->curl_multi_info_read(client->transfers, &left));) {
        tarn_s3_request *request;
        call->curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
        end(client, request, message->data.result);
    }
}

static void *run_transfers(void *argument) {
    tarn_s3_client *client = argument;
    for (;;) {
        int running;
        client->call.curl_multi_perform(client->transfers, &running);
        pthread_mutex_lock(&client->lock);
        update_transfers(client);
        bool is_stopping = client->is_stopping;
        pthread_mutex_unlock(&client->lock);
        if (is_stopping) return NULL;
        client->call.curl_multi_poll(client->transfers, NULL, 0, 1000, NULL);
    }
}

static tarn_status start_client(tarn_s3_client *client, tarn_store *local, tarn_error *err) {
    TRY(tarn_s3_account_load(local, &client->arena, &client->account, err));
    TRY(tarn_s3_load_libraries(&client->call, err));
    if (client->account.role.url)
        TRY(tarn_s3_role_new(client->env.budget, &client->call, local, &client->account.role, &client->role,
                             err));
    CURLM *transfers;
    TRY_ALLOC(client->transfers = transfers = client->call.curl_multi_init(), err);
    client->call.curl_multi_setopt(transfers, CURLMOPT_MAX_TOTAL_CONNECTIONS, MOST_CONNECTIONS);
    client->call.curl_multi_setopt(transfers, CURLMOPT_MAXCONNECTS, MOST_CONNECTIONS);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int code = pthread_create(&client->thread, NULL, run_transfers, client);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    client->is_stopping = code != 0;
    return code ? tarn_fail_errno(err, code, "start a thread for", "S3") : TARN_OK;
}

tarn_status tarn_s3_client_new(const tarn_env *env, tarn_store *local, tarn_s3_client **out,
                               tarn_error *err) {
    tarn_s3_client *client;
    TRY_ALLOC(client = tarn_object_alloc(env->budget, sizeof *client), err);
    *client = (tarn_s3_client){.env = *env,
                               .arena.budget = env->budget,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};
    tarn_status status = start_client(client, local, err);
    if (status)
        tarn_s3_client_free(client);
    else
        *out = client;
    return status;
}

void tarn_s3_client_free(tarn_s3_client *client) {
    if (!client) return;
    if (client->transfers && !client->is_stopping) {
        pthread_mutex_lock(&client->lock);
        client->is_stopping = true;
        pthread_mutex_unlock(&client->lock);
        client->call.curl_multi_wakeup(client->transfers);
        pthread_join(client->thread, NULL);
    }
    if (client->transfers) client->call.curl_multi_cleanup(client->transfers);
    tarn_s3_role_free(client->role);
    tarn_arena_done(&client->arena);
    tarn_object_free(client);
}

/* Called with the lock held. First come, first started: the earliest prefetch is the first to be wanted. */
static void enqueue(tarn_s3_request *request, tarn_s3_state state) {
    tarn_s3_client *client = request->client;
    tarn_s3_request **link = &client->queue;
    while (*link && *link != request) link = &(*link)->next;
    if (!*link) request->next = NULL;
    *link = request;
    request->state = state;
    client->call.curl_multi_wakeup(client->transfers);
}

void tarn_s3_transport_start(tarn_s3_request *request) {
    pthread_mutex_lock(&request->client->lock);
    enqueue(request, TARN_S3_QUEUED);
    pthread_mutex_unlock(&request->client->lock);
}

void tarn_s3_transport_stop(tarn_s3_request *request) {
    tarn_s3_client *client = request->client;
    pthread_mutex_lock(&client->lock);
    if (request->state == TARN_S3_QUEUED || request->state == TARN_S3_RUNNING)
        enqueue(request, TARN_S3_STOPPING);
    while (request->state == TARN_S3_STOPPING) pthread_cond_wait(&client->changed, &client->lock);
    pthread_mutex_unlock(&client->lock);
}

tarn_status tarn_s3_transport_wait(tarn_s3_request *request, bool is_cancellable, tarn_error *err) {
    tarn_s3_client *client = request->client;
    tarn_status status = TARN_OK;
    pthread_mutex_lock(&client->lock);
    while (request->state != TARN_S3_ENDED && !status) {
        int64_t until = tarn_monotonic_nanos() + CANCEL_CHECK_NANOS;
        struct timespec deadline = {until / 1000000000, until % 1000000000};
        bool timed_out =
            pthread_cond_clockwait(&client->changed, &client->lock, CLOCK_MONOTONIC, &deadline) != 0;
        if (timed_out && is_cancellable) status = tarn_check_cancel(&client->env, err);
    }
    pthread_mutex_unlock(&client->lock);
    return status;
}
