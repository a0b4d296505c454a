/* A hash table from byte strings to pointers, inside an arena. Entries are never removed. */
#ifndef PLAIT_SDK_MAP_H
#define PLAIT_SDK_MAP_H

#include "sdk/base/arena.h"

/* Zero is an empty map. */
typedef struct plait_map {
    struct plait_map_entry *entries;
    size_t count, capacity;
} plait_map;

uint64_t plait_hash(const void *bytes, size_t length, uint64_t seed);

/* NULL if the key is absent. */
void *plait_map_get(const plait_map *map, const void *key, size_t length);
/* Where the key's pointer is kept, which is NULL for a new key, until the next key is added. The
 * key is copied. NULL on failure. */
void **plait_map_slot(plait_arena *arena, plait_map *map, const void *key, size_t length);

#endif
