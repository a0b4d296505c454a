/* The disk cache of compiled kernels. An entry is a shared object followed by a checksum. It is
 * written under another name and then renamed, so processes need no lock to share the folder. */
#ifndef PLAIT_FUSER_DISK_H
#define PLAIT_FUSER_DISK_H

#include "sdk/base/plugin.h"

/* Makes the folder if need be. Gives whether it is the user's, and only the user can write to it.
 */
bool disk_open(const char *folder);

/* Appends the checksum, which also covers the key. */
plait_status disk_seal(const char *path, uint64_t key);
bool disk_is_sound(const char *path, uint64_t key);

/* Marks an entry as used just now. */
void disk_touch(const char *path);
/* Removes the entries unused for longest if there are too many, and what dead processes left. */
void disk_trim(const char *folder);

#endif
