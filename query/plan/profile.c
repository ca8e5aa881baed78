#include "plan/profile.h"

#include <stdarg.h>
#include <stdio.h>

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
