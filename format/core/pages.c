#include "core/pages.h"

#include <sys/mman.h>

#include "core/spare_pages.h"

#define MOST_EMPTY_SLABS 8
#define EMPTY (TARN_SLAB_UNITS - 1)

struct tarn_slab {
    tarn_u128 free; /* a bit for each unit */
    size_t room;
    tarn_slabs *owner;
    tarn_slab *next, **link;
};

static uint8_t *map_aligned(size_t size) {
    uint8_t *mapped =
        mmap(NULL, size + TARN_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    size_t lead = -(uintptr_t)mapped & (TARN_HUGE_PAGE - 1);
    if (lead) munmap(mapped, lead);
    munmap(mapped + lead + size, TARN_HUGE_PAGE - lead);
    madvise(mapped + lead, size, MADV_HUGEPAGE);
    return mapped + lead;
}

uint8_t *tarn_pages_map(size_t size) {
    tarn_spare_pages_shed(size);
    return map_aligned(size);
}

uint8_t *tarn_pages_grow(uint8_t *data, size_t old_size, size_t size) {
    tarn_spare_pages_shed(size - old_size);
    uint8_t *mapped = map_aligned(size);
    if (!mapped || mremap(data, old_size, size, MREMAP_MAYMOVE | MREMAP_FIXED, mapped) != MAP_FAILED)
        return mapped;
    munmap(mapped, size);
    return NULL;
}

void tarn_pages_unmap(uint8_t *data, size_t size) {
    tarn_spare_pages_give(data, size);
}

static void unlist(tarn_slabs *slabs, tarn_slab *slab) {
    *slab->link = slab->next;
    if (slab->next) slab->next->link = slab->link;
    slabs->empty_count -= slab->room == EMPTY;
}

static void enlist(tarn_slabs *slabs, tarn_slab *slab) {
    slab->room = 0;
    for (tarn_u128 runs = slab->free; runs; runs &= runs >> 1) slab->room++;
    slab->link = &slabs->by_room[slab->room];
    slab->next = *slab->link;
    *slab->link = slab;
    if (slab->next) slab->next->link = &slab->next;
    slabs->empty_count += slab->room == EMPTY;
}

static tarn_u128 units_at(size_t first, size_t size) {
    return (((tarn_u128)1 << size / TARN_SLAB_UNIT) - 1) << first;
}

/* The slab with the least room that is enough, so that others can empty. */
static tarn_slab *take_slab(tarn_slabs *slabs, size_t units) {
    for (size_t room = units; room < TARN_SLAB_UNITS; room++) {
        tarn_slab *slab = slabs->by_room[room];
        if (!slab) continue;
        unlist(slabs, slab);
        return slab;
    }
    /* The first touch clears two megabytes: others need not wait for that. */
    pthread_mutex_unlock(&slabs->lock);
    tarn_slab *slab = (tarn_slab *)tarn_spare_pages_take(TARN_HUGE_PAGE);
    if (!slab) slab = (tarn_slab *)tarn_pages_map(TARN_HUGE_PAGE);
    if (slab) *slab = (tarn_slab){.free = ~(tarn_u128)1, .owner = slabs};
    pthread_mutex_lock(&slabs->lock);
    return slab;
}

uint8_t *tarn_slab_alloc(tarn_slabs *slabs, size_t size) {
    pthread_mutex_lock(&slabs->lock);
    tarn_slab *slab = take_slab(slabs, size / TARN_SLAB_UNIT);
    size_t first = 1;
    if (slab) {
        while (units_at(first, size) & ~slab->free) first++;
        slab->free &= ~units_at(first, size);
        enlist(slabs, slab);
    }
    pthread_mutex_unlock(&slabs->lock);
    return slab ? (uint8_t *)slab + first * TARN_SLAB_UNIT : NULL;
}

static void trim_to(tarn_slabs *slabs, size_t count) {
    while (slabs->empty_count > count) {
        tarn_slab *slab = slabs->by_room[EMPTY];
        unlist(slabs, slab);
        tarn_pages_unmap((uint8_t *)slab, TARN_HUGE_PAGE);
    }
}

void tarn_slab_free(uint8_t *data, size_t size) {
    size_t offset = (uintptr_t)data % TARN_HUGE_PAGE;
    tarn_slab *slab = (tarn_slab *)(data - offset);
    tarn_slabs *slabs = slab->owner;
    pthread_mutex_lock(&slabs->lock);
    unlist(slabs, slab);
    slab->free |= units_at(offset / TARN_SLAB_UNIT, size);
    enlist(slabs, slab);
    trim_to(slabs, MOST_EMPTY_SLABS);
    pthread_mutex_unlock(&slabs->lock);
}

void tarn_slabs_trim(tarn_slabs *slabs) {
    pthread_mutex_lock(&slabs->lock);
    trim_to(slabs, 0);
    pthread_mutex_unlock(&slabs->lock);
}
