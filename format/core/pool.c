#include "core/pool.h"

#include <pthread.h>
#include <signal.h>

/* Expressions and types are walked recursively on workers too. */
#define STACK_BYTES ((size_t)16 << 20)

/* One call of tarn_pool_run, on its caller's stack. The pool's lock guards all of it. */
typedef struct loop {
    tarn_job job;
    void *context;
    size_t count, started, running;
    tarn_status status;
    tarn_error *err;
    const struct loop *parent; /* the loop whose job made the call */
    struct loop *next;
} loop;

struct tarn_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    loop *loops; /* newest first, so inner loops are helped first */
    bool stopping;
    size_t threads, spawned;
    pthread_t workers[];
};

static _Thread_local const loop *current_loop;

tarn_status tarn_pool_new(tarn_budget *budget, size_t threads, tarn_pool **out, tarn_error *err) {
    tarn_pool *pool;
    TRY_ALLOC(pool = tarn_object_alloc(budget, sizeof *pool + threads * sizeof(pthread_t)), err);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    pool->threads = MAX(threads, 1);
    *out = pool;
    return TARN_OK;
}

void tarn_pool_free(tarn_pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->spawned; i++) pthread_join(pool->workers[i], NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    tarn_object_free(pool);
}

size_t tarn_pool_threads(const tarn_pool *pool) {
    return pool ? pool->threads : 1;
}

static bool has_work(const loop *l) {
    return l->started < l->count && !l->status;
}

static bool is_within(const loop *l, const loop *outer) {
    while (l && l != outer) l = l->parent;
    return l == outer;
}

/* Runs one job of `outer` or a loop inside it; of any loop if it is NULL. A waiting caller takes no other
 * work, which might need a lock that it holds. Called with the pool locked. */
static bool run_one(tarn_pool *pool, const loop *outer) {
    loop *l = pool->loops;
    while (l && !(has_work(l) && is_within(l, outer))) l = l->next;
    if (!l) return false;
    size_t index = l->started++;
    l->running++;
    pthread_mutex_unlock(&pool->lock);

    const loop *before = current_loop;
    tarn_error err;
    current_loop = l;
    tarn_status status = l->job(l->context, index, &err);
    current_loop = before;

    pthread_mutex_lock(&pool->lock);
    if (status && !l->status) {
        l->status = status;
        *l->err = err;
    }
    if (--l->running == 0 && !has_work(l)) pthread_cond_broadcast(&pool->changed);
    return true;
}

static void *work(void *argument) {
    tarn_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping)
        if (!run_one(pool, NULL)) pthread_cond_wait(&pool->changed, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* A thread that cannot be started is done without. Signals stay with the program's own threads. */
static void spawn(tarn_pool *pool, size_t wanted) {
    sigset_t all, before;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    while (pool->spawned < wanted && !pthread_create(&pool->workers[pool->spawned], &attributes, work, pool))
        pool->spawned++;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

tarn_status tarn_pool_run(tarn_pool *pool, size_t count, tarn_job job, void *context, tarn_error *err) {
    if (count <= 1 || tarn_pool_threads(pool) == 1) {
        for (size_t i = 0; i < count; i++) TRY(job(context, i, err));
        return TARN_OK;
    }
    loop own = {.job = job, .context = context, .count = count, .err = err, .parent = current_loop};
    pthread_mutex_lock(&pool->lock);
    if (pool->spawned < pool->threads - 1) spawn(pool, pool->threads - 1);
    own.next = pool->loops;
    pool->loops = &own;
    pthread_cond_broadcast(&pool->changed);
    while (has_work(&own) || own.running)
        if (!run_one(pool, &own)) pthread_cond_wait(&pool->changed, &pool->lock);
    loop **link = &pool->loops;
    while (*link != &own) link = &(*link)->next;
    *link = own.next;
    pthread_mutex_unlock(&pool->lock);
    return own.status;
}
