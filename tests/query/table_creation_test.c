/* Imports race to create one table. Only one of them runs at a time, for a seeded number of calls of the
 * store, so each seed is one interleaving, always the same. */
#include <semaphore.h>
#include <stdio.h>

#include "core/random.h"
#include "query/sql_fixture.h"
#include "session/session.h"
#include "support/faulty_store.h"

#define RACERS 3
#define SEEDS 300

typedef struct {
    test_faulty_store store; /* first, so that its hook finds the rest */
    tarn_session *session;
    const char *file;
    pthread_t thread;
    sem_t may_run, has_paused;
    uint64_t calls_left;
    bool has_ended;
    tarn_status status;
    tarn_error err;
} racer;

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore)) continue;
}

static void take_turns(test_faulty_store *store) {
    racer *r = (racer *)store;
    if (r->calls_left--) return;
    sem_post(&r->has_paused);
    await(&r->may_run);
}

static void *run_import(void *argument) {
    racer *r = argument;
    await(&r->may_run);
    r->status = tarn_import(r->session, "t", &(tarn_import_options){&r->file, 1}, NULL, &r->err);
    r->has_ended = true;
    sem_post(&r->has_paused);
    return NULL;
}

static void start_racer(racer *r, test_fixture *base, int id, long fail_at) {
    char name[32], text[32];
    tarn_error err;
    snprintf(name, sizeof name, "%d.csv", id);
    r->file = test_write_file(base, name, text, (size_t)snprintf(text, sizeof text, "id\n%d\n", id));
    r->has_ended = false;
    ASSERT_OK(tarn_session_open(&(tarn_session_options){test_path(base, "warehouse"), .threads = 1},
                                &r->session, &err));
    test_faulty_store_init(&r->store, r->session->store, TEST_FAIL_ONCE, fail_at);
    r->store.before_call = take_turns;
    r->session->store = &r->store.store;
    sem_init(&r->may_run, 0, 0);
    sem_init(&r->has_paused, 0, 0);
    cr_assert_eq(pthread_create(&r->thread, NULL, run_import, r), 0);
}

/* Short turns let all choose the same folder, and long ones let a rival finish meanwhile. */
static void interleave(racer *racers, uint64_t *random) {
    for (size_t running = RACERS, turn = 0; running; turn++) {
        racer *r = &racers[tarn_random_next(random) % RACERS];
        if (r->has_ended) continue;
        r->calls_left = tarn_random_next(random) % (turn < 12 ? 8 : 40);
        sem_post(&r->may_run);
        await(&r->has_paused);
        running -= r->has_ended;
    }
}

static void race(uint64_t seed) {
    static racer racers[RACERS];
    sql_fixture f;
    uint64_t random = seed;
    sql_fixture_init(&f, 1, 0);
    long fail_at = seed % 2 ? 1 + (long)(tarn_random_next(&random) % 50) : 0;
    for (int i = 0; i < RACERS; i++) start_racer(&racers[i], &f.base, i, i ? 0 : fail_at);
    interleave(racers, &random);
    for (int i = 0; i < RACERS; i++) {
        racer *r = &racers[i];
        pthread_join(r->thread, NULL);
        r->session->store = r->store.inner;
        tarn_session_close(r->session);
        test_faulty_store_cut_power(&r->store);
        cr_assert(!r->status || (!i && fail_at), "seed %" PRIu64 ": %s", seed, r->err.message);
    }
    const char *rows = sql_rows(&f, "SELECT id FROM t ORDER BY id");
    tarn_status first = racers[0].status;
    bool has_first = first == TARN_UNDECIDED ? *rows == '0' : first == TARN_OK;
    cr_assert_str_eq(rows, has_first ? "0\n1\n2\n" : "1\n2\n", "seed %" PRIu64 " left:\n%s", seed, rows);
    sql_fixture_done(&f);
}

Test(table_creation, every_rival_loads_once_even_if_one_fails) {
    test_prefer_memory_disk();
    for (uint64_t seed = 0; seed < SEEDS; seed++) race(seed);
}
