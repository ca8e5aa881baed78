#include "core/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/spare_pages.h"

/* Smaller blocks come from malloc; so do all while the budget has little in use, since a short statement
 * should not pay for clearing a huge page. */
#define LEAST_SLAB_BYTES ((size_t)28 << 10)
#define SLABS_FROM_USE ((size_t)1 << 20)

/* With this much to spare, a mapping is rounded up so that its end is a huge page too. */
#define ROOM_TO_ROUND ((size_t)1 << 30)

typedef enum { FROM_MALLOC, FROM_SLAB, FROM_MAPPING } origin;

static bool refuse(tarn_budget *budget) {
    atomic_store(&budget->refused, true);
    return false;
}

/* The counts order nothing else. If they did, every allocation would hide races from the thread sanitizer. */
static bool exchange(atomic_size_t *count, size_t *expected, size_t wanted) {
    return atomic_compare_exchange_weak_explicit(count, expected, wanted, memory_order_relaxed,
                                                 memory_order_relaxed);
}

bool tarn_budget_take(tarn_budget *budget, size_t size) {
    if (atomic_load_explicit(&budget->fail_at, memory_order_relaxed) > 0 &&
        atomic_fetch_sub(&budget->fail_at, 1) == 1)
        return refuse(budget);
    size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
    do {
        if (size > budget->limit || used > budget->limit - size) return refuse(budget);
    } while (!exchange(&budget->used, &used, used + size));
    size_t peak = atomic_load_explicit(&budget->peak, memory_order_relaxed);
    while (used + size > peak && !exchange(&budget->peak, &peak, used + size)) continue;
    return true;
}

void tarn_budget_give(tarn_budget *budget, size_t size) {
    atomic_fetch_sub_explicit(&budget->used, size, memory_order_relaxed);
}

/* A block's size, padding included, tells where it is from. */
static origin origin_of(size_t size UNUSED) {
#if defined(__SANITIZE_ADDRESS__) || \
    defined(TARN_MALLOC_ONLY) /* sanitizers watch only what comes from malloc */
    return FROM_MALLOC;
#else
    return size > TARN_MOST_SLAB_BYTES ? FROM_MAPPING : size % TARN_SLAB_UNIT == 0 ? FROM_SLAB : FROM_MALLOC;
#endif
}

static size_t block_size(const tarn_budget *budget, size_t capacity) {
    size_t size = capacity + TARN_PADDING;
    if (size > TARN_MOST_SLAB_BYTES)
        return tarn_round_up(size, size < TARN_HUGE_PAGE || tarn_budget_left(budget) > size + ROOM_TO_ROUND
                                       ? TARN_HUGE_PAGE
                                       : 4096);
    bool is_busy = atomic_load_explicit(&budget->used, memory_order_relaxed) + size >= SLABS_FROM_USE;
    if (size >= LEAST_SLAB_BYTES && budget->slabs && is_busy) return tarn_round_up(size, TARN_SLAB_UNIT);
    return size % TARN_SLAB_UNIT ? size : size + 16;
}

static void free_block(uint8_t *data, size_t size) {
    switch (origin_of(size)) {
    case FROM_MALLOC: free(data); break;
    case FROM_SLAB: tarn_slab_free(data, size); break;
    default: tarn_pages_unmap(data, size); break;
    }
}

/* `*is_zeroed` tells whether what the block gains is. */
static uint8_t *reallocate(const tarn_buffer *buffer, size_t size, bool *is_zeroed) {
    size_t old_size = buffer->capacity + TARN_PADDING;
    origin from = origin_of(old_size), to = origin_of(size);
    uint8_t *data = to == FROM_MAPPING ? tarn_spare_pages_take(size) : NULL;
    *is_zeroed = to == FROM_MAPPING && !data;
    if (from == FROM_MALLOC && to == FROM_MALLOC) return realloc(buffer->data, size);
    if (from == FROM_MAPPING && !data) return tarn_pages_grow(buffer->data, old_size, size);
    if (!data)
        data = to == FROM_MALLOC ? malloc(size)
               : to == FROM_SLAB ? tarn_slab_alloc(buffer->budget->slabs, size)
                                 : tarn_pages_map(size);
    if (!data || !buffer->data) return data;
    memcpy(data, buffer->data, buffer->capacity);
    free_block(buffer->data, old_size);
    return data;
}

static bool resize(tarn_buffer *buffer, size_t capacity, bool zeroes) {
    if (capacity > SIZE_MAX / 4) return refuse(buffer->budget);
    size_t size = block_size(buffer->budget, capacity), added = size - TARN_PADDING - buffer->capacity;
    if (!tarn_budget_take(buffer->budget, added)) return false;
    bool is_zeroed;
    uint8_t *data = reallocate(buffer, size, &is_zeroed);
    if (!data) {
        tarn_budget_give(buffer->budget, added);
        return false;
    }
    if (zeroes && !is_zeroed) memset(data, 0, capacity);
    buffer->data = data;
    buffer->capacity += added;
    return true;
}

tarn_status tarn_buffer_grow(tarn_buffer *buffer, size_t capacity, tarn_error *err) {
    capacity = MAX(capacity, MAX(buffer->capacity, 64));
    /* Near the limit, the slack of doubling could starve others. */
    size_t slack = MIN(buffer->capacity, MAX(tarn_budget_left(buffer->budget) / 8, buffer->capacity / 16));
    TRY_ALLOC(resize(buffer, MAX(capacity, buffer->capacity + slack), false), err);
    return TARN_OK;
}

static tarn_status new_buffer(tarn_budget *budget, size_t size, bool zeroes, tarn_buffer *out,
                              tarn_error *err) {
    tarn_buffer buffer = {.size = size, .budget = budget};
    TRY_ALLOC(resize(&buffer, size, zeroes), err);
    *out = buffer;
    return TARN_OK;
}

tarn_status tarn_buffer_alloc(tarn_budget *budget, size_t size, tarn_buffer *out, tarn_error *err) {
    return new_buffer(budget, size, false, out, err);
}

tarn_status tarn_buffer_alloc_zeroed(tarn_budget *budget, size_t size, tarn_buffer *out, tarn_error *err) {
    return new_buffer(budget, size, true, out, err);
}

void tarn_buffer_done(tarn_buffer *buffer) {
    tarn_buffer old = *buffer;
    *buffer = (tarn_buffer){.budget = old.budget};
    if (!old.data) return;
    free_block(old.data, old.capacity + TARN_PADDING);
    tarn_budget_give(old.budget, old.capacity);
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
