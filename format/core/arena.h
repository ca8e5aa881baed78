/* Memory that is freed all at once: trees and metadata, and the scratch vectors of one batch. */
#pragma once

#include "core/memory.h"

typedef struct tarn_arena_block tarn_arena_block;

/* `{.budget = b}` is an empty arena, and the struct may be moved. One thread at a time. */
typedef struct {
    tarn_budget *budget;
    uint8_t *at, *end;
    tarn_arena_block *blocks, *spare;
    size_t held; /* bytes drawn from the budget */
} tarn_arena;

void *tarn_arena_refill(tarn_arena *arena, size_t size);

/* Unaligned and uninitialized, for text. Like every allocation here, NULL if refused. */
static inline void *tarn_arena_bytes(tarn_arena *arena, size_t size) {
    if (UNLIKELY(size >= (size_t)(arena->end - arena->at))) return tarn_arena_refill(arena, size);
    void *bytes = arena->at;
    arena->at += size;
    return bytes;
}

void *tarn_arena_alloc(tarn_arena *arena, size_t count, size_t size); /* aligned to 16, zeroed */
void *tarn_arena_raw(tarn_arena *arena, size_t count, size_t size);   /* aligned to 16, uninitialized */
void *tarn_arena_copy(tarn_arena *arena, const void *items, size_t count, size_t size);
char *tarn_arena_text(tarn_arena *arena, const char *text, size_t length); /* adds a NUL */
PRINTF_LIKE(2) char *tarn_arena_printf(tarn_arena *arena, const char *format, ...);

static inline char *tarn_arena_strdup(tarn_arena *arena, const char *text) {
    return tarn_arena_text(arena, text, strlen(text));
}

void tarn_arena_reset(tarn_arena *arena); /* forgets the contents, keeps the memory for reuse */
void tarn_arena_done(tarn_arena *arena);  /* leaves it empty and usable */

/* Moves all of `from`'s allocations, at their addresses, into `arena`. */
void tarn_arena_adopt(tarn_arena *arena, tarn_arena *from);

/* Points `pointer` at `count` zeroed (NEW) or uninitialized (NEW_RAW) items, or returns TARN_NO_MEMORY. */
#define NEW(pointer, count, arena, err) \
    TRY_ALLOC((pointer) = tarn_arena_alloc(arena, count, sizeof *(pointer)), err)
#define NEW_RAW(pointer, count, arena, err) \
    TRY_ALLOC((pointer) = tarn_arena_raw(arena, count, sizeof *(pointer)), err)

/* A growable array in an arena; zeroed is empty. A copy shares the items, so push to only one of them. */
#define TARN_LIST(T) \
    struct { \
        T *items; \
        size_t count, capacity; \
    }

MUST_USE bool tarn_list_grow(tarn_arena *arena, void *items, size_t count, size_t *capacity, size_t size);

/* Appends to a TARN_LIST or returns TARN_NO_MEMORY. The item comes last so that it may hold commas. */
#define PUSH(list, arena, err, ...) \
    do { \
        if ((list).count >= (list).capacity) \
            TRY_ALLOC( \
                tarn_list_grow(arena, &(list).items, (list).count, &(list).capacity, sizeof *(list).items), \
                err); \
        (list).items[(list).count] = (__VA_ARGS__); \
        (list).count++; \
    } while (0)
