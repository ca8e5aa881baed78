/* Memory on huge pages, whose first touch is about nine times as quick as that of ordinary ones. Large blocks
 * are mapped on their own; middling ones are cut from slabs of one huge page. Only memory.c uses this. */
#pragma once

#include <pthread.h>

#include "core/base.h"

#define TARN_HUGE_PAGE ((size_t)2 << 20)
#define TARN_SLAB_UNITS 128
#define TARN_SLAB_UNIT (TARN_HUGE_PAGE / TARN_SLAB_UNITS)
#define TARN_MOST_SLAB_BYTES (TARN_HUGE_PAGE - TARN_SLAB_UNIT) /* the first unit describes the slab */

typedef struct tarn_slab tarn_slab;

/* Zeroed is empty. */
typedef struct {
    pthread_mutex_t lock;
    tarn_slab *by_room[TARN_SLAB_UNITS]; /* lists, by the longest run of free units */
    size_t empty_count;
} tarn_slabs;

/* Zeroed, and aligned to a huge page; NULL if the system refuses. */
uint8_t *tarn_pages_map(size_t size);

/* Moves a mapping's pages, without copying, into a larger one. On failure the old one stays. */
uint8_t *tarn_pages_grow(uint8_t *data, size_t old_size, size_t size);
void tarn_pages_unmap(uint8_t *data, size_t size);

/* `size` is a multiple of the unit. */
uint8_t *tarn_slab_alloc(tarn_slabs *slabs, size_t size);
void tarn_slab_free(uint8_t *data, size_t size);

/* Gives back the few empty slabs that are kept for reuse. */
void tarn_slabs_trim(tarn_slabs *slabs);
