#include "sdk/base/map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct plait_map_entry {
    const void *key; /* NULL while the entry is free */
    size_t length;
    uint64_t hash;
    void *value;
};

uint64_t plait_hash(const void *bytes, size_t length, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, length, seed);
}

/* The entry that holds the key, or the free one where it belongs. */
static struct plait_map_entry *probe(const plait_map *map, const void *key, size_t length,
                                     uint64_t hash) {
    for (size_t i = hash;; i++) {
        struct plait_map_entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->length == length &&
                            memcmp(entry->key, key, length) == 0))
            return entry;
    }
}

static bool grow(plait_arena *arena, plait_map *map) {
    plait_map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    grown.entries = PLAIT_NEW(arena, struct plait_map_entry, grown.capacity);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct plait_map_entry *entry = &map->entries[i];
        if (entry->key)
            *probe(&grown, entry->key, entry->length, entry->hash) = *entry;
    }
    *map = grown;
    return true;
}

void *plait_map_get(const plait_map *map, const void *key, size_t length) {
    return map->count ? probe(map, key, length, plait_hash(key, length, 0))->value : NULL;
}

void **plait_map_slot(plait_arena *arena, plait_map *map, const void *key, size_t length) {
    if (2 * map->count >= map->capacity && !grow(arena, map))
        return NULL;
    uint64_t hash = plait_hash(key, length, 0);
    struct plait_map_entry *entry = probe(map, key, length, hash);
    if (!entry->key) {
        const void *copy = plait_arena_copy(arena, key, length, 1);
        if (!copy)
            return NULL;
        *entry = (struct plait_map_entry){.key = copy, .length = length, .hash = hash};
        map->count++;
    }
    return &entry->value;
}
