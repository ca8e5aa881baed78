#include "core/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

/* Large buffers are mapped on huge pages, whose first touch is about nine times as quick. The address
 * sanitizer watches only what comes from malloc. */
#ifdef __SANITIZE_ADDRESS__
#define MAPPED_FROM SIZE_MAX
#else
#define MAPPED_FROM (HUGE_PAGE - TARN_PADDING)
#endif

static bool refuse(tarn_budget *budget) {
    atomic_store(&budget->refused, true);
    return false;
}

bool tarn_budget_take(tarn_budget *budget, size_t size) {
    if (atomic_load_explicit(&budget->fail_at, memory_order_relaxed) > 0 &&
        atomic_fetch_sub(&budget->fail_at, 1) == 1)
        return refuse(budget);
    size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
    do {
        if (size > budget->limit || used > budget->limit - size) return refuse(budget);
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + size));
    size_t peak = atomic_load_explicit(&budget->peak, memory_order_relaxed);
    while (used + size > peak && !atomic_compare_exchange_weak(&budget->peak, &peak, used + size)) continue;
    return true;
}

void tarn_budget_give(tarn_budget *budget, size_t size) {
    atomic_fetch_sub(&budget->used, size);
}

static uint8_t *map_aligned(size_t size) {
    uint8_t *mapped =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    size_t lead = -(uintptr_t)mapped & (HUGE_PAGE - 1);
    if (lead) munmap(mapped, lead);
    munmap(mapped + lead + size, HUGE_PAGE - lead);
    madvise(mapped + lead, size, MADV_HUGEPAGE);
    return mapped + lead;
}

/* Moves to a larger allocation. A mapping's pages are moved, not copied. */
static uint8_t *reallocate(uint8_t *data, size_t old_capacity, size_t capacity) {
    if (capacity < MAPPED_FROM) return realloc(data, capacity + TARN_PADDING);
    uint8_t *mapped = map_aligned(capacity + TARN_PADDING);
    if (!mapped || !data) return mapped;
    if (old_capacity < MAPPED_FROM) {
        memcpy(mapped, data, old_capacity);
        free(data);
        return mapped;
    }
    int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
    if (mremap(data, old_capacity + TARN_PADDING, capacity + TARN_PADDING, flags, mapped) != MAP_FAILED)
        return mapped;
    munmap(mapped, capacity + TARN_PADDING);
    return NULL;
}

static bool resize(tarn_buffer *buffer, size_t capacity) {
    if (capacity > SIZE_MAX / 4) return refuse(buffer->budget);
    if (capacity >= MAPPED_FROM) capacity = tarn_round_up(capacity + TARN_PADDING, 4096) - TARN_PADDING;
    if (!tarn_budget_take(buffer->budget, capacity - buffer->capacity)) return false;
    uint8_t *data = reallocate(buffer->data, buffer->capacity, capacity);
    if (!data) {
        tarn_budget_give(buffer->budget, capacity - buffer->capacity);
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

tarn_status tarn_buffer_grow(tarn_buffer *buffer, size_t capacity, tarn_error *err) {
    capacity = MAX(capacity, MAX(buffer->capacity, 64));
    /* Near the limit, the slack of doubling could starve others. */
    size_t slack = MIN(buffer->capacity, MAX(tarn_budget_left(buffer->budget) / 8, buffer->capacity / 16));
    TRY_ALLOC(resize(buffer, MAX(capacity, buffer->capacity + slack)), err);
    return TARN_OK;
}

tarn_status tarn_buffer_alloc(tarn_budget *budget, size_t size, tarn_buffer *out, tarn_error *err) {
    tarn_buffer buffer = {.size = size, .budget = budget};
    TRY_ALLOC(resize(&buffer, size), err);
    *out = buffer;
    return TARN_OK;
}

tarn_status tarn_buffer_alloc_zeroed(tarn_budget *budget, size_t size, tarn_buffer *out, tarn_error *err) {
    TRY(tarn_buffer_alloc(budget, size, out, err));
    if (out->capacity < MAPPED_FROM) memset(out->data, 0, size);
    return TARN_OK;
}

void tarn_buffer_done(tarn_buffer *buffer) {
    tarn_buffer old = *buffer;
    *buffer = (tarn_buffer){.budget = old.budget};
    if (!old.data) return;
    tarn_budget_give(old.budget, old.capacity);
    if (old.capacity >= MAPPED_FROM)
        munmap(old.data, old.capacity + TARN_PADDING);
    else
        free(old.data);
}

tarn_status tarn_buffer_printf(tarn_buffer *buffer, tarn_error *err, const char *format, ...) {
    for (size_t room = 64;;) {
        TRY(tarn_buffer_reserve(buffer, buffer->size + room, err));
        room = buffer->capacity - buffer->size;
        va_list args;
        va_start(args, format);
        int length = vsnprintf((char *)buffer->data + buffer->size, room, format, args);
        va_end(args);
        TRY_ALLOC(length >= 0, err);
        if ((size_t)length < room) {
            buffer->size += (size_t)length;
            return TARN_OK;
        }
        room = (size_t)length + 1;
    }
}

/* An object is preceded by the buffer that holds it. */
void *tarn_object_alloc(tarn_budget *budget, size_t size) {
    tarn_buffer buffer;
    tarn_error ignored;
    if (size > SIZE_MAX / 4 || tarn_buffer_alloc_zeroed(budget, sizeof buffer + size, &buffer, &ignored))
        return NULL;
    memcpy(buffer.data, &buffer, sizeof buffer);
    return buffer.data + sizeof buffer;
}

void tarn_object_free(void *object) {
    if (!object) return;
    tarn_buffer buffer = ((tarn_buffer *)object)[-1];
    tarn_buffer_done(&buffer);
}
