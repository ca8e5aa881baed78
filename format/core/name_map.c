#include "core/name_map.h"

#include "core/hash.h"

struct tarn_name_slot {
    const char *key; /* NULL in an unused slot */
    uint32_t length, hash;
    size_t value;
};

static uint8_t folded(char c) {
    return (uint8_t)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

static uint32_t hash_key(const tarn_name_map *map, const char *key, size_t length) {
    if (!map->ignore_case) return (uint32_t)tarn_hash_bytes(key, length);
    uint64_t hash = length;
    for (size_t i = 0; i < length; i++) hash = hash * 1099511628211 + folded(key[i]);
    return (uint32_t)(tarn_hash_u64(hash) >> 32);
}

static bool same_key(const tarn_name_map *map, const char *a, const char *b, size_t length) {
    if (!map->ignore_case) return !length || memcmp(a, b, length) == 0;
    for (size_t i = 0; i < length; i++)
        if (folded(a[i]) != folded(b[i])) return false;
    return true;
}

/* The key's slot, or the unused one where it belongs. */
static tarn_name_slot *locate(const tarn_name_map *map, const char *key, size_t length, uint32_t hash) {
    for (size_t i = hash;; i++) {
        tarn_name_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key) return slot;
        if (slot->hash == hash && slot->length == length && same_key(map, slot->key, key, length))
            return slot;
    }
}

size_t *tarn_name_map_find(const tarn_name_map *map, const char *key, size_t length) {
    if (!map->count) return NULL;
    tarn_name_slot *slot = locate(map, key, length, hash_key(map, key, length));
    return slot->key ? &slot->value : NULL;
}

static bool grow(tarn_name_map *map, tarn_arena *arena) {
    tarn_name_map larger = *map;
    larger.capacity = MAX(map->capacity * 2, 16);
    if (!(larger.slots = tarn_arena_alloc(arena, larger.capacity, sizeof *larger.slots))) return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const tarn_name_slot *slot = &map->slots[i];
        if (slot->key) *locate(&larger, slot->key, slot->length, slot->hash) = *slot;
    }
    *map = larger;
    return true;
}

size_t *tarn_name_map_put(tarn_name_map *map, tarn_arena *arena, const char *key, size_t length,
                          size_t value) {
    if (map->count * 4 >= map->capacity * 3 && !grow(map, arena)) return NULL;
    uint32_t hash = hash_key(map, key, length);
    tarn_name_slot *slot = locate(map, key, length, hash);
    if (!slot->key) {
        *slot = (tarn_name_slot){key ? key : "", (uint32_t)length, hash, value};
        map->count++;
    }
    return &slot->value;
}
