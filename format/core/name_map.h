/* A hash map from bytes to an index, in an arena: for names and paths, not for rows. */
#pragma once

#include "core/arena.h"

typedef struct tarn_name_slot tarn_name_slot;

/* Zeroed is empty. Keys are borrowed. */
typedef struct {
    tarn_name_slot *slots;
    size_t count, capacity;
    bool ignore_case; /* of ASCII letters */
} tarn_name_map;

/* The key's value, valid until the next put; NULL if absent. */
size_t *tarn_name_map_find(const tarn_name_map *map, const char *key, size_t length);

/* Adds the key with `value` unless it is there. Returns the key's value either way; NULL if refused. */
size_t *tarn_name_map_put(tarn_name_map *map, tarn_arena *arena, const char *key, size_t length,
                          size_t value);
