/* A store that fails at a chosen call, and that knows which files a power cut would take. */
#pragma once

#include <pthread.h>

#include "io/store.h"

/* A failed call has no effect. A put-if-absent counts twice: the second time it takes effect, but is
 * undecided. */
typedef enum { TEST_FAIL_ONCE, TEST_FAIL_FOR_GOOD /* every later call fails too */ } test_fault;

typedef struct test_faulty_store {
    tarn_store store;
    tarn_store *inner;
    test_fault fault;
    long fail_at; /* counts from 1; 0 for never */
    atomic_long calls;
    void (*before_put)(void); /* may be set, to let a rival in before each put-if-absent */
    void (*before_call)(struct test_faulty_store *); /* likewise, before each call */

    pthread_mutex_t lock;
    size_t unsynced_count;
    char *unsynced[4096]; /* files whose names are not durable */
} test_faulty_store;

/* Borrows `inner`. Use `&faulty->store`; freeing that does nothing. */
void test_faulty_store_init(test_faulty_store *faulty, tarn_store *inner, test_fault fault, long fail_at);

/* Ends its use with a power cut: removes all files that were not made durable. */
void test_faulty_store_cut_power(test_faulty_store *faulty);
