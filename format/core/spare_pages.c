#include "core/spare_pages.h"

#include <sys/mman.h>

#include "core/pages.h"

/* Lies at the start of its own mapping, whose size is a multiple of a huge page. */
typedef struct spare {
    size_t size;
    struct spare *next;
} spare;

static struct {
    pthread_mutex_t lock;
    spare *first;
    size_t held, allowed;
} spares = {PTHREAD_MUTEX_INITIALIZER};

static void lock(void) {
    pthread_mutex_lock(&spares.lock);
}

static void unlock(void) {
    pthread_mutex_unlock(&spares.lock);
}

/* All sessions share the lock, so a child must not inherit it from a thread that it lacks. */
__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(lock, unlock, unlock);
}

/* Cuts `size` bytes from the end of a spare. */
static uint8_t *cut(spare **link, size_t size) {
    spare *from = *link;
    spares.held -= size;
    from->size -= size;
    if (!from->size) *link = from->next;
    return (uint8_t *)from + from->size;
}

static void shed_locked(size_t bytes) {
    for (size_t left = tarn_round_up(bytes, TARN_HUGE_PAGE); left && spares.first;) {
        size_t size = MIN(left, spares.first->size);
        munmap(cut(&spares.first, size), size);
        left -= size;
    }
}

void tarn_spare_pages_shed(size_t bytes) {
    lock();
    shed_locked(bytes);
    unlock();
}

void tarn_spare_pages_allow(size_t bytes) {
    lock();
    spares.allowed += bytes;
    unlock();
}

void tarn_spare_pages_disallow(size_t bytes) {
    lock();
    spares.allowed -= bytes;
    if (spares.held > spares.allowed) shed_locked(spares.held - spares.allowed);
    unlock();
}

uint8_t *tarn_spare_pages_take(size_t size) {
    if (size % TARN_HUGE_PAGE) return NULL;
    spare **best = NULL;
    lock();
    for (spare **link = &spares.first; *link && !(best && (*best)->size == size); link = &(*link)->next)
        if ((*link)->size >= size && (!best || (*link)->size < (*best)->size)) best = link;
    uint8_t *data = best ? cut(best, size) : NULL;
    unlock();
    return data;
}

void tarn_spare_pages_give(uint8_t *data, size_t size) {
    lock();
    bool is_kept = size % TARN_HUGE_PAGE == 0 && spares.held + size <= spares.allowed;
    if (is_kept) {
        *(spare *)data = (spare){size, spares.first};
        spares.first = (spare *)data;
        spares.held += size;
    }
    unlock();
    if (!is_kept) munmap(data, size);
}
