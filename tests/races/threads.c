/* The calls that cross threads: streams, cancellation, progress, and sessions that share a table. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tarn/tarn.h"

#define WRITERS 3
#define ROUNDS 6

static const char *warehouse;

static void require(bool holds, const char *what, const tarn_error *err) {
    if (holds) return;
    fprintf(stderr, "FAILED %s: %s\n", what, err ? err->message : "");
    exit(1);
}

static tarn_session *open_session(void) {
    tarn_session *session;
    tarn_error err;
    require(!tarn_session_open(&(tarn_session_options){warehouse, .threads = 4}, &session, &err), "opening",
            &err);
    return session;
}

static void run(tarn_session *session, const char *sql) {
    tarn_error err;
    require(!tarn_sql(session, sql, strlen(sql), NULL, NULL, &err), sql, &err);
}

static struct ArrowArrayStream start_stream(tarn_session *session, const char *sql) {
    struct ArrowArrayStream stream;
    tarn_error err;
    require(!tarn_sql_stream(session, sql, strlen(sql), NULL, NULL, &stream, &err), sql, &err);
    return stream;
}

static void *release_array(void *array) {
    ((struct ArrowArray *)array)->release(array);
    return NULL;
}

/* Reads at least `wanted` rows, or all; another thread releases the arrays. */
static int64_t read_stream(struct ArrowArrayStream stream, int64_t wanted) {
    int64_t rows = 0;
    for (struct ArrowArray array; rows < wanted;) {
        require(!stream.get_next(&stream, &array), "reading a stream", NULL);
        if (!array.release) break;
        rows += array.length;
        pthread_t releaser;
        require(!pthread_create(&releaser, NULL, release_array, &array), "starting a thread", NULL);
        pthread_join(releaser, NULL);
    }
    stream.release(&stream);
    return rows;
}

static void check_streams(tarn_session *session) {
    const char *sql = "SELECT id, 'row number ' || id AS text FROM range(400000)";
    require(read_stream(start_stream(session, sql), INT64_MAX) == 400000, "a whole stream", NULL);
    require(read_stream(start_stream(session, sql), 1) > 0, "an abandoned stream", NULL);

    tarn_session *other = open_session();
    struct ArrowArrayStream stream = start_stream(other, sql);
    tarn_error err;
    require(!tarn_register_stream(session, "piped", &stream, &err), "registering a stream", &err);
    tarn_session_close(other);
    require(read_stream(start_stream(session, "SELECT DISTINCT id % 9 FROM piped"), INT64_MAX) == 9, "a view",
            NULL);
}

static void *cancel_when_busy(void *session) {
    for (tarn_progress progress; !tarn_session_progress(session, &progress) || progress.seconds < 0.2;)
        usleep(500);
    tarn_session_cancel(session);
    return NULL;
}

static void check_cancellation(tarn_session *session) {
    static const char *const endless[] = {
        "SELECT id % 100000, count(*) FROM range(1000000000000) GROUP BY 1",
        "SELECT count(*) FROM range(1000000000000) a JOIN range(100000) b ON a.id % 200000 = b.id",
        "SELECT id FROM range(1000000000000) ORDER BY hash(id)",
        "CREATE TABLE never PARTITIONED BY (p) AS SELECT id, id % 3 AS p FROM range(1000000000000)",
    };
    for (size_t i = 0; i < sizeof endless / sizeof *endless; i++) {
        pthread_t canceller;
        tarn_error err = {0};
        require(!pthread_create(&canceller, NULL, cancel_when_busy, session), "starting a thread", NULL);
        require(tarn_sql(session, endless[i], strlen(endless[i]), NULL, NULL, &err) == TARN_CANCELLED,
                endless[i], &err);
        pthread_join(canceller, NULL);
    }
}

static void *write_rows(void *unused) {
    tarn_session *session = open_session();
    run(session, "SET spark.sql.session.timeZone = Europe/Paris");
    for (int round = 0; round < ROUNDS; round++)
        run(session, "INSERT INTO shared SELECT id, sha2(string(now()), 256) FROM range(5000);"
                     "SELECT count(DISTINCT id) FROM shared WHERE text RLIKE '^[0-9a-f]+$'");
    tarn_session_close(session);
    return unused;
}

static void check_rival_sessions(tarn_session *session) {
    pthread_t writers[WRITERS];
    run(session, "CREATE TABLE shared (id BIGINT, text STRING)");
    for (int i = 0; i < WRITERS; i++)
        require(!pthread_create(&writers[i], NULL, write_rows, NULL), "starting a thread", NULL);
    for (int i = 0; i < WRITERS; i++) pthread_join(writers[i], NULL);
    require(read_stream(start_stream(session, "SELECT id FROM shared"), INT64_MAX) == WRITERS * ROUNDS * 5000,
            "rival writers", NULL);
}

int main(int argc, char **argv) {
    require(argc == 2, "usage: test-threads NEW_WAREHOUSE", NULL);
    warehouse = argv[1];
    tarn_session *session = open_session();
    check_rival_sessions(session);
    check_streams(session);
    check_cancellation(session);
    tarn_session_close(session);
    return 0;
}
