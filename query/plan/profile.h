/* What one node of a plan did when it ran. */
#pragma once

#include <pthread.h>

#include "plan/plan.h"

#define TARN_PROFILE_COUNTERS 16

typedef struct {
    const char *name;
    uint64_t amount;
} tarn_counter;

struct tarn_profile {
    atomic_ullong rows;  /* given to the parent */
    atomic_ullong nanos; /* in the node's own code, summed over threads */
    bool ran;

    pthread_mutex_t lock; /* guards the rest */
    tarn_counter counters[TARN_PROFILE_COUNTERS];
    size_t counter_count;
    char notes[600]; /* a line each; what does not fit is dropped */
};

/* One thread's work on one morsel, or on several neighbouring ones when there are very many. */
typedef struct {
    size_t thread;
    int64_t start, end; /* by tarn_monotonic_nanos */
    uint64_t rows;      /* from the source */
} tarn_task_record;

struct tarn_stage_record {
    const tarn_plan *source, *sink;
    const tarn_task_record *tasks;
    size_t task_count, number;
    const tarn_stage_record *earlier;
};

/* Gives each node that lacks one a profile. */
MUST_USE tarn_status tarn_profile_attach(tarn_query *q, tarn_plan *plan);
