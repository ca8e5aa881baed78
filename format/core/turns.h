/* Lets threads that work on numbered pieces at once hand in their results in order. */
#pragma once

#include <pthread.h>

#include "core/base.h"

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t current; /* the pieces before this one are done */
    bool failed;
} tarn_turns;

#define TARN_TURNS_INITIALIZER ((tarn_turns){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER})

/* Returns true when all earlier pieces are done, or false as soon as any has failed. */
static inline bool tarn_turns_wait(tarn_turns *turns, size_t piece) {
    pthread_mutex_lock(&turns->lock);
    while (turns->current < piece && !turns->failed) pthread_cond_wait(&turns->changed, &turns->lock);
    bool is_turn = !turns->failed;
    pthread_mutex_unlock(&turns->lock);
    return is_turn;
}

/* Ends the caller's piece: in its turn, or at any time if it has failed. Returns whether all is still
 * well. */
static inline bool tarn_turns_end(tarn_turns *turns, bool failed) {
    pthread_mutex_lock(&turns->lock);
    turns->current++;
    turns->failed |= failed;
    bool is_well = !turns->failed;
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
    return is_well;
}
