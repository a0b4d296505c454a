/* Memory that is freed all at once, and arrays that grow inside it. Failure sets the error. */
#ifndef PLAIT_SDK_ARENA_H
#define PLAIT_SDK_ARENA_H

#include "sdk/base/plugin.h"

/* Zero is an empty arena. */
typedef struct plait_arena {
    struct plait_arena_block *block;
} plait_arena;

/* Zeroed, aligned to 16 bytes, and not NULL for a count of 0. */
void *plait_arena_allocate(plait_arena *arena, size_t count, size_t item_bytes);
void *plait_arena_copy(plait_arena *arena, const void *items, size_t count, size_t item_bytes);
char *plait_arena_string(plait_arena *arena, const char *text);
char *plait_format(plait_arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Leaves it empty, and fit for use again. */
void plait_arena_free(plait_arena *arena);

#define PLAIT_NEW(arena, type, count) ((type *)plait_arena_allocate(arena, count, sizeof(type)))

/* `count` pointers, each to an item of its own. */
#define PLAIT_NEW_EACH(arena, type, count)                                                         \
    ((__typeof__(type) **)plait_arena_allocate_each(arena, count, sizeof(type)))
void *plait_arena_allocate_each(plait_arena *arena, size_t count, size_t item_bytes);

/* Declares an arena that is freed when its scope ends. */
#define PLAIT_SCOPED_ARENA(name) __attribute__((cleanup(plait_arena_free))) plait_arena name = {0}

/* Zero is an empty array. Growth moves the items. */
#define PLAIT_ARRAY(type)                                                                          \
    struct {                                                                                       \
        type *at; /* NOLINT(bugprone-macro-parentheses) */                                         \
        int32_t count, capacity;                                                                   \
    }

/* Appends an item, and gives a plait_status. */
#define PLAIT_PUSH(arena, array, ...)                                                              \
    ((array).count < (array).capacity || plait_array_grow(arena, &(array).at, &(array).capacity,   \
                                                          sizeof(__typeof__(*(array).at)))         \
         ? ((array).at[(array).count] = (__VA_ARGS__), (array).count++, PLAIT_OK)                  \
         : PLAIT_FAILED)

bool plait_array_grow(plait_arena *arena, void *items_pointer, int32_t *capacity,
                      size_t item_bytes);

#endif
