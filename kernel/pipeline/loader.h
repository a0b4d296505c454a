/* Finding and opening plugins and shipped pipelines. */
#ifndef KERNEL_LOADER_H
#define KERNEL_LOADER_H

#include "sdk/base/arena.h"

typedef PLAIT_ARRAY(const char *) names;

/* The installation's folder of that name, beside libplait. */
char *installed_folder(plait_arena *arena, const char *name);
/* Appends the folders of a list with colons between. Relative ones start from `base`. */
plait_status add_folders(plait_arena *arena, names *folders, const char *list, const char *base);
/* Appends, sorted and each once, the names of the files in the folders that end with `suffix`. */
plait_status list_files(plait_arena *arena, const names *folders, const char *suffix, names *found);
/* The path of the first NAME.so in the folders. If there is none, the error suggests one. */
const char *find_plugin(plait_arena *arena, const names *folders, const char *name);

/* What the file offers, in this host's sizes of each struct. The file stays loaded for good: its
 * code may be on the stack of a thread that outlives the model. */
const plait_plugin *open_plugin(plait_arena *arena, const char *path);
/* As plait_copy_sized, into the arena. */
void *keep_sized(plait_arena *arena, const void *theirs, size_t bytes);

/* ---- host.c */

/* Whether the host's table has a field of that name, or the host an extension with that id. */
bool host_offers(const char *name);

#endif
