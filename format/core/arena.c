#include "core/arena.h"

#include <stdarg.h>
#include <stdio.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "core/arena_faults.h"

#define ALIGNMENT 16
#define FIRST_BLOCK 2048
#define LARGEST_BLOCK (TARN_HUGE_PAGE - TARN_PADDING)

/* For fuzzing and valgrind: each allocation gets a block of its own, which is never reused. */
#ifdef TARN_MALLOC_ONLY
#define ISOLATES true
#else
#define ISOLATES false
#endif

#define FILLER 0xbe /* what the address sanitizer puts in fresh memory */

bool tarn_arena_asks_each_time = ISOLATES;

struct tarn_arena_block {
    tarn_buffer buffer; /* holds this header, then the allocations */
    tarn_arena_block *next;
    _Alignas(ALIGNMENT) uint8_t bytes[];
};

static size_t room_in(const tarn_arena_block *block) {
    return block->buffer.capacity - sizeof *block;
}

/* Under the address sanitizer a spare block may not be touched, and comes back like fresh memory. */
static void set_aside(tarn_arena_block *block UNUSED) {
#ifdef __SANITIZE_ADDRESS__
    memset(block->bytes, FILLER, room_in(block));
    __asan_poison_memory_region(block->bytes, room_in(block));
#endif
}

static void take_back(tarn_arena_block *block UNUSED) {
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(block->bytes, room_in(block));
#endif
}

/* The padding may be read, so no sanitizer objects to a write there. */
static inline bool padding_is_untouched(const tarn_buffer *buffer) {
    const uint8_t *padding = buffer->data + buffer->size;
    return *padding == FILLER && memcmp(padding, padding + 1, TARN_PADDING - 1) == 0;
}

static tarn_arena_block *free_block(tarn_arena *arena, tarn_arena_block *block) {
    tarn_arena_block *next = block->next;
    tarn_buffer buffer = block->buffer;
    assert(!ISOLATES || padding_is_untouched(&buffer));
    arena->held -= buffer.capacity;
    tarn_buffer_done(&buffer);
    return next;
}

static tarn_arena_block *next_block(tarn_arena *arena, size_t size) {
    size_t held = arena->held;
    while (arena->spare && room_in(arena->spare) < size) arena->spare = free_block(arena, arena->spare);
    tarn_arena_block *block = arena->spare;
    if (block) {
        arena->spare = block->next;
        take_back(block);
        return block;
    }
    if (size > SIZE_MAX / 4) return NULL;
    size_t usual = tarn_arena_asks_each_time ? 0 : MIN(MIN(held, LARGEST_BLOCK), arena->budget->limit / 256);
    tarn_buffer buffer;
    tarn_error ignored;
    size = MAX(sizeof *block + size, ISOLATES ? 0 : MAX(usual, FIRST_BLOCK));
    if (tarn_buffer_alloc(arena->budget, size, &buffer, &ignored)) return NULL;
    if (ISOLATES) memset(buffer.data + size, FILLER, TARN_PADDING);
    block = (tarn_arena_block *)buffer.data;
    block->buffer = buffer;
    arena->held += buffer.capacity;
    return block;
}

void *tarn_arena_refill(tarn_arena *arena, size_t size) {
    tarn_arena_block *block = next_block(arena, size);
    if (!block) return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    /* A large allocation must not cost the room left in the current block. */
    if (!tarn_arena_asks_each_time && room_in(block) - size >= (size_t)(arena->end - arena->at)) {
        arena->at = block->bytes + size;
        arena->end = block->bytes + room_in(block);
    }
    return block->bytes;
}

void *tarn_arena_raw(tarn_arena *arena, size_t count, size_t size) {
    if (__builtin_mul_overflow(count, size, &size) || size > SIZE_MAX / 4) return NULL;
    size_t lead = -(uintptr_t)arena->at & (ALIGNMENT - 1);
    if (lead + size >= (size_t)(arena->end - arena->at)) return tarn_arena_refill(arena, size);
    void *items = arena->at + lead;
    arena->at += lead + size;
    return items;
}

void *tarn_arena_alloc(tarn_arena *arena, size_t count, size_t size) {
    void *items = tarn_arena_raw(arena, count, size);
    return items ? memset(items, 0, count * size) : NULL;
}

void *tarn_arena_copy(tarn_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = tarn_arena_raw(arena, count, size);
    if (copy && count && size) memcpy(copy, items, count * size);
    return copy;
}

char *tarn_arena_text(tarn_arena *arena, const char *text, size_t length) {
    char *copy = tarn_arena_bytes(arena, length + 1);
    if (!copy) return NULL;
    if (length) memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *tarn_arena_printf(tarn_arena *arena, const char *format, ...) {
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, args);
    char *text = length < 0 ? NULL : tarn_arena_bytes(arena, (size_t)length + 1);
    if (text) vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    va_end(args);
    return text;
}

/* Pushes each block of `from` onto `onto`, which reverses them. */
static tarn_arena_block *restack(tarn_arena_block *from, tarn_arena_block *onto) {
    while (from) {
        tarn_arena_block *next = from->next;
        from->next = onto;
        onto = from;
        from = next;
    }
    return onto;
}

void tarn_arena_reset(tarn_arena *arena) {
    if (ISOLATES) tarn_arena_done(arena);
    for (tarn_arena_block *block = arena->blocks; block; block = block->next) set_aside(block);
    arena->spare = restack(arena->blocks, arena->spare);
    arena->blocks = NULL;
    arena->at = arena->end = NULL;
}

void tarn_arena_done(tarn_arena *arena) {
    /* The struct may itself lie in one of the blocks. */
    tarn_arena old = *arena;
    *arena = (tarn_arena){.budget = old.budget};
    while (old.blocks) old.blocks = free_block(&old, old.blocks);
    while (old.spare) old.spare = free_block(&old, old.spare);
}

void tarn_arena_adopt(tarn_arena *arena, tarn_arena *from) {
    while (from->spare) from->spare = free_block(from, from->spare);
    arena->blocks = restack(from->blocks, arena->blocks);
    arena->held += from->held;
    *from = (tarn_arena){.budget = from->budget};
}

bool tarn_list_grow(tarn_arena *arena, void *items, size_t count, size_t *capacity, size_t size) {
    size_t larger = MAX(count * 2, 4);
    void *old, *grown = tarn_arena_raw(arena, larger, size);
    if (!grown) return false;
    memcpy(&old, items, sizeof old);
    if (count) memcpy(grown, old, count * size);
    memcpy(items, &grown, sizeof grown);
    *capacity = larger;
    return true;
}
