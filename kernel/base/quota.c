/* A quota on any control group above the process holds for it too. A container sees only its own
 * group, at the root, while its path may still be the one that it has outside. */
#include "kernel/base/quota.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sdk/base/arena.h"

/* The first line of a file, or "" if there is none. */
static plait_text first_line(plait_arena *arena, const char *folder, const char *name) {
    plait_text line = {0};
    const char *path = plait_format(arena, "%s/%s", folder, name);
    FILE *file = path ? fopen(path, "re") : NULL;
    if (file && !fgets(line.text, sizeof line.text, file))
        line.text[0] = '\0';
    if (file)
        fclose(file);
    return line;
}

/* "QUOTA PERIOD" is one file in the second version of control groups, and two in the first. */
static int64_t quota_of(plait_arena *arena, const char *folder, bool is_unified) {
    plait_text both = first_line(arena, folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us");
    if (!is_unified)
        plait_text_add(&both, " %s", first_line(arena, folder, "cpu.cfs_period_us").text);
    char *rest;
    long quota = strtol(both.text, &rest, 10);
    long period = strtol(rest, NULL, 10);
    return quota > 0 && period > 0 ? plait_ceil_div(quota, period) : INT64_MAX;
}

/* A line of /proc/self/cgroup is "NUMBER:CONTROLLERS:PATH", with no controllers if it
 * is unified. */
static int64_t least_quota_above(plait_arena *arena, char *line) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line)
        return INT64_MAX;
    bool is_unified = !*controllers;
    bool has_cpu = is_unified;
    while (controllers)
        has_cpu |= strcmp(strsep(&controllers, ","), "cpu") == 0;
    const char *root = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    char *folder = has_cpu ? plait_format(arena, "%s%s", root, strsep(&line, "\n")) : NULL;
    int64_t least = INT64_MAX;
    for (; folder && strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0') {
        int64_t quota = quota_of(arena, folder, is_unified);
        least = PLAIT_MIN(least, quota);
    }
    return least;
}

int64_t cpu_quota(void) {
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return INT64_MAX;
    PLAIT_SCOPED_ARENA(arena);
    int64_t least = INT64_MAX;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, groups) > 0;) {
        int64_t quota = least_quota_above(&arena, line);
        least = PLAIT_MIN(least, quota);
    }
    free(line);
    fclose(groups);
    return least;
}
