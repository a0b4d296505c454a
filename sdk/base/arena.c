#include "sdk/base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { ALIGNMENT = 16, FIRST_BLOCK = 2048 };

/* Under AddressSanitizer no two allocations share a block, so each is guarded and can be failed. */
#ifdef __SANITIZE_ADDRESS__
enum { LARGEST_BLOCK = 0 };
#else
enum { LARGEST_BLOCK = 8 << 20 }; /* enough for huge pages, which a large graph needs */
#endif

struct plait_arena_block {
    struct plait_arena_block *previous;
    size_t used, capacity;
    _Alignas(ALIGNMENT) char bytes[];
};

static bool add_block(plait_arena *arena, size_t least) {
    size_t doubled = arena->block ? 2 * arena->block->capacity : FIRST_BLOCK;
    size_t capacity = PLAIT_MIN(doubled, (size_t)LARGEST_BLOCK);
    capacity = PLAIT_MAX(capacity, least);
    struct plait_arena_block *block = host->allocate(sizeof *block + capacity);
    if (!block)
        return false;
    *block = (struct plait_arena_block){.previous = arena->block, .capacity = capacity};
    arena->block = block;
    return true;
}

void *plait_arena_allocate(plait_arena *arena, size_t count, size_t item_bytes) {
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 2) {
        plait_set_error("out of memory: %zu items of %zu bytes", count, item_bytes);
        return NULL;
    }
    bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    bool fits = arena->block && arena->block->capacity - arena->block->used >= bytes;
    if (!fits && !add_block(arena, bytes))
        return NULL;
    char *memory = arena->block->bytes + arena->block->used;
    arena->block->used += bytes;
    return memset(memory, 0, bytes);
}

void *plait_arena_allocate_each(plait_arena *arena, size_t count, size_t item_bytes) {
    void **pointers = PLAIT_NEW(arena, void *, count);
    char *items = pointers ? plait_arena_allocate(arena, count, item_bytes) : NULL;
    for (size_t i = 0; items && i < count; i++)
        pointers[i] = items + i * item_bytes;
    return items ? pointers : NULL;
}

void *plait_arena_copy(plait_arena *arena, const void *items, size_t count, size_t item_bytes) {
    void *copy = plait_arena_allocate(arena, count, item_bytes);
    return copy && count ? memcpy(copy, items, count * item_bytes) : copy;
}

char *plait_arena_string(plait_arena *arena, const char *text) {
    return plait_arena_copy(arena, text, strlen(text) + 1, 1);
}

char *plait_format(plait_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = plait_arena_allocate(arena, bytes, 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

void plait_arena_free(plait_arena *arena) {
    while (arena->block) {
        struct plait_arena_block *previous = arena->block->previous;
        host->free(arena->block);
        arena->block = previous;
    }
}

bool plait_array_grow(plait_arena *arena, void *items_pointer, int32_t *capacity,
                      size_t item_bytes) {
    if (*capacity > INT32_MAX / 2) {
        plait_set_error("out of memory: an array of over %d items", *capacity);
        return false;
    }
    int32_t grown = *capacity ? 2 * *capacity : 2;
    void *items;
    void *moved = plait_arena_allocate(arena, grown, item_bytes);
    if (!moved)
        return false;
    memcpy(&items, items_pointer, sizeof items);
    if (*capacity)
        memcpy(moved, items, *capacity * item_bytes);
    memcpy(items_pointer, &moved, sizeof moved);
    *capacity = grown;
    return true;
}
