/* The memory budget and the buffers that draw on it. */
#pragma once

#include <stdatomic.h>

#include "core/error.h"
#include "core/pages.h"

/* Every buffer and arena allocation may be read this far past its end, so that kernels can load whole
 * words. Buffers, but not arena allocations, may also be written that far. */
#define TARN_PADDING 64

/* Shared by all threads. `{.limit = n}` is a valid budget. */
typedef struct {
    size_t limit;
    atomic_size_t used, peak;
    atomic_long fail_at; /* for tests: refuse the nth request; 0 for none */
    atomic_bool refused;
    tarn_slabs *slabs; /* may be NULL; must outlive every buffer, also one handed to another budget */
} tarn_budget;

MUST_USE bool tarn_budget_take(tarn_budget *budget, size_t size);
void tarn_budget_give(tarn_budget *budget, size_t size);

static inline size_t tarn_budget_left(const tarn_budget *budget) {
    size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
    return used < budget->limit ? budget->limit - used : 0;
}

/* Growable bytes, aligned to 16. `{.budget = b}` is an empty buffer. `size` is the user's to change within
 * `capacity`. Failure leaves the buffer as it was. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
    tarn_budget *budget;
} tarn_buffer;

/* Makes a new buffer of `size` bytes: uninitialized, or zeroed. */
MUST_USE tarn_status tarn_buffer_alloc(tarn_budget *budget, size_t size, tarn_buffer *out, tarn_error *err);
MUST_USE tarn_status tarn_buffer_alloc_zeroed(tarn_budget *budget, size_t size, tarn_buffer *out,
                                              tarn_error *err);
void tarn_buffer_done(tarn_buffer *buffer); /* leaves it empty and usable */

MUST_USE tarn_status tarn_buffer_grow(tarn_buffer *buffer, size_t capacity, tarn_error *err);

/* Ensures a total of `capacity` bytes, and a non-NULL `data`, keeping the contents. Grows geometrically. */
MUST_USE static inline tarn_status tarn_buffer_reserve(tarn_buffer *buffer, size_t capacity,
                                                       tarn_error *err) {
    return LIKELY(capacity <= buffer->capacity && buffer->data) ? TARN_OK
                                                                : tarn_buffer_grow(buffer, capacity, err);
}

MUST_USE static inline tarn_status tarn_buffer_append(tarn_buffer *buffer, const void *bytes, size_t size,
                                                      tarn_error *err) {
    TRY(tarn_buffer_reserve(buffer, buffer->size + size, err));
    if (size) memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    return TARN_OK;
}

MUST_USE static inline tarn_status tarn_buffer_append_text(tarn_buffer *buffer, const char *text,
                                                           tarn_error *err) {
    return tarn_buffer_append(buffer, text, strlen(text), err);
}

/* Appends formatted text, followed by a NUL that `size` does not count. */
MUST_USE PRINTF_LIKE(3) tarn_status
    tarn_buffer_printf(tarn_buffer *buffer, tarn_error *err, const char *format, ...);

/* One zeroed object that remembers its budget; NULL if refused. */
void *tarn_object_alloc(tarn_budget *budget, size_t size);
void tarn_object_free(void *object); /* accepts NULL */
