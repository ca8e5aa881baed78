#include "plan/profile.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "exec/operator.h"

static tarn_status attach(tarn_query *q, tarn_plan **plan, void *context UNUSED) {
    if ((*plan)->profile) return TARN_OK;
    NEW((*plan)->profile, 1, &q->arena, q->err);
    pthread_mutex_init(&(*plan)->profile->lock, NULL);
    return TARN_OK;
}

tarn_status tarn_profile_attach(tarn_query *q, tarn_plan *plan) {
    return tarn_plan_rewrite(q, &plan, attach, NULL);
}

void tarn_profile_count(const tarn_plan *plan, const char *name, uint64_t amount) {
    tarn_profile *profile = plan ? plan->profile : NULL;
    if (!profile) return;
    pthread_mutex_lock(&profile->lock);
    size_t i = 0;
    while (i < profile->counter_count && strcmp(profile->counters[i].name, name) != 0) i++;
    if (i < TARN_PROFILE_COUNTERS) {
        profile->counters[i].name = name;
        profile->counters[i].amount += amount;
        profile->counter_count = MAX(profile->counter_count, i + 1);
    }
    pthread_mutex_unlock(&profile->lock);
}

void tarn_profile_note(const tarn_plan *plan, const char *format, ...) {
    tarn_profile *profile = plan ? plan->profile : NULL;
    if (!profile) return;
    char note[200];
    va_list args;
    va_start(args, format);
    vsnprintf(note, sizeof note, format, args);
    va_end(args);

    pthread_mutex_lock(&profile->lock);
    size_t used = strlen(profile->notes), length = strlen(note);
    if (used + length + 2 <= sizeof profile->notes && !strstr(profile->notes, note)) {
        memcpy(profile->notes + used, note, length);
        memcpy(profile->notes + used + length, "\n", 2);
    }
    pthread_mutex_unlock(&profile->lock);
}

static int compare_sizes(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

uint64_t tarn_sort_for_median(uint64_t *sizes, size_t count) {
    qsort(sizes, count, sizeof *sizes, compare_sizes);
    return sizes[count / 2];
}

void tarn_profile_tasks(const tarn_plan *plan, uint64_t *rows, size_t count) {
    uint64_t median = tarn_sort_for_median(rows, count);
    tarn_profile_note(plan, "tasks=%zu, median task rows=%" PRIu64 ", largest task rows=%" PRIu64, count,
                      median, rows[count - 1]);
}
