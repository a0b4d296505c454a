/* The disk cache of compiled kernels. An entry is machine code followed by a checksum. It is
 * written under another name and then renamed, so processes need no lock to share the folder. */
#ifndef PLAIT_SDK_DISK_H
#define PLAIT_SDK_DISK_H

#include "sdk/base/arena.h"

/* The absolute path that an environment variable holds, or NULL. */
const char *plait_folder_named(const char *variable);
/* The path of this folder in Plait's part of the user's cache, or NULL. */
const char *plait_disk_folder(plait_arena *arena, const char *name);

/* Makes the folder if need be. Gives whether it is the user's, and only the user can write to it.
 */
bool plait_disk_open(const char *folder);

/* Appends the checksum, which also covers the key. */
plait_status plait_disk_seal(const char *path, uint64_t key);
bool plait_disk_is_sound(const char *path, uint64_t key);

/* For code that is loaded from memory. The first gives NULL unless the entry is sound. The second
 * does nothing if it cannot write. */
const void *plait_disk_read(plait_arena *arena, const char *folder, uint64_t key);
void plait_disk_write(const char *folder, uint64_t key, const void *bytes, size_t length);

/* Marks an entry as used just now. */
void plait_disk_touch(const char *path);
/* Removes the entries unused for longest if there are too many, and what dead processes left. */
void plait_disk_trim(const char *folder);

#endif
