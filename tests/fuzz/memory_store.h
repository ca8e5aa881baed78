/* The only file system that a fuzz target has: it takes the place of local files, pipes and S3. For one
 * thread.
 */
#pragma once

#include "io/store.h"

/* Declares what the linker calls instead of `function`, if meson.build lists it for the target. */
#define IN_PLACE_OF(function) __typeof__(function) __wrap_##function

typedef struct {
    const char *path;
    const uint8_t *bytes;
    size_t size;
} memory_entry;

tarn_store *memory_store(void);

/* Removes all files. From now on it is a fault to write or remove outside `fence`, unless that is NULL. */
void memory_store_reset(const char *fence);

/* Borrows the bytes until the next reset. False if the store is full. */
bool memory_store_put(const char *path, const uint8_t *bytes, size_t size);

const memory_entry *memory_store_find(const char *path); /* NULL if there is none */
const memory_entry *memory_store_entries(size_t *count);
