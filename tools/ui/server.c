/* The page holds users' statements, and any local user or web page can reach loopback. So a request must name
 * loopback as its host, which defeats DNS rebinding, and must carry the secret of the printed address. */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>

#include "ui.h"

#define SECRET_BYTES 16

/* clang-format off */
#define MICROHTTPD_FUNCTIONS(X) \
    X(MHD_start_daemon) X(MHD_stop_daemon) X(MHD_get_daemon_info) X(MHD_lookup_connection_value) \
    X(MHD_create_response_from_buffer) X(MHD_add_response_header) X(MHD_queue_response) \
    X(MHD_destroy_response)
/* clang-format on */

static struct { MICROHTTPD_FUNCTIONS(AS_MEMBER) } http;

typedef struct {
    tarn_session *session;
    char path[2 * SECRET_BYTES + 2];
} server;

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *type,
                             const char *body, size_t length) {
    struct MHD_Response *response =
        http.MHD_create_response_from_buffer(length, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!response) return MHD_NO;
    http.MHD_add_response_header(response, "Content-Type", type);
    http.MHD_add_response_header(response, "Cache-Control", "no-store");
    http.MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    http.MHD_add_response_header(response, "X-Frame-Options", "DENY");
    enum MHD_Result result = http.MHD_queue_response(connection, status, response);
    http.MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why) {
    return reply(connection, status, "text/plain; charset=utf-8", why, strlen(why));
}

/* Any port will do, as through a tunnel. */
static bool is_loopback(const char *host) {
    size_t length = host ? strcspn(host, ":") : 0;
    return length == strlen("localhost") &&
           (!strncmp(host, "localhost", length) || !strncmp(host, "127.0.0.1", length));
}

/* Takes the same time wherever the first difference is. */
static bool is_own_path(const server *s, const char *url) {
    int differs = 0;
    if (strlen(url) != strlen(s->path)) return false;
    for (size_t i = 0; url[i]; i++) differs |= url[i] ^ s->path[i];
    return !differs;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request) {
    (void)version, (void)upload, (void)upload_size, (void)request;
    const server *s = context;
    if (!is_loopback(http.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return refuse(connection, MHD_HTTP_FORBIDDEN, "tarn ui answers only to localhost and 127.0.0.1\n");
    if (strcmp(method, "GET") != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "tarn ui answers only GET\n");
    if (!is_own_path(s, url))
        return refuse(connection, MHD_HTTP_NOT_FOUND, "open the whole address that tarn ui printed\n");
    ui_page page = {0};
    tarn_error err;
    bool failed = ui_page_begin(&page, &err) || ui_page_end(&page, s->session, true, &err);
    enum MHD_Result result =
        failed ? refuse(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, err.message)
               : reply(connection, MHD_HTTP_OK, "text/html; charset=utf-8", page.text, page.length);
    ui_page_done(&page);
    return result;
}

tarn_status ui_serve(tarn_session *session, const cli_arguments *arguments, tarn_error *err) {
    static const char *const names[] = {MICROHTTPD_FUNCTIONS(AS_TEXT)};
    TRY(cli_load_library("libmicrohttpd.so.12", names, COUNT_OF(names), &http, err));
    if (arguments->port > UINT16_MAX)
        return cli_fail(err, TARN_INVALID, "USAGE", "a port is at most %d", UINT16_MAX);
    server s = {session, "/"};
    unsigned char secret[SECRET_BYTES];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return cli_fail_errno(err, "read", "random bytes");
    for (size_t i = 0; i < sizeof secret; i++) snprintf(s.path + 1 + 2 * i, 3, "%02x", secret[i]);

    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)arguments->port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct MHD_Daemon *daemon = http.MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, (uint16_t)arguments->port,
                                                      NULL, NULL, answer, &s, MHD_OPTION_SOCK_ADDR, &address,
                                                      MHD_OPTION_CONNECTION_TIMEOUT, 30u, MHD_OPTION_END);
    if (!daemon) return cli_fail_errno(err, "listen on", "that port of 127.0.0.1");
    printf("http://127.0.0.1:%u%s\n", http.MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port,
           s.path);
    fflush(stdout);
    int received;
    sigwait(&endings, &received);
    http.MHD_stop_daemon(daemon);
    return TARN_OK;
}
