/* What every other header of the plugin ABI rests on: the version, results and opaque handles.
 *
 * Three rules hold throughout.
 *   - A struct that crosses starts with `size`, which its writer sets to sizeof the struct, and
 *     only ever grows at the end. A field past `size` reads as zero. Both sides assign
 *     plait_type and plait_tensor whole, so those two grow only into `reserved`, which is zero.
 *   - A "table" is an array of such structs that ends with one whose `size` is 0. It is walked by
 *     `size`, never by sizeof.
 *   - Enumerations cross as int32_t, and their values never change. */
#ifndef PLAIT_BASE_H
#define PLAIT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A host loads every plugin of its own major version. The minor version counts additions. */
#define PLAIT_ABI_MAJOR 1
#define PLAIT_ABI_MINOR 0

/* Whether a struct from the other side is new enough to have the field. */
#define PLAIT_HAS(type, pointer, field) (offsetof(type, field) < (pointer)->size)

typedef int32_t plait_status;
enum {
    PLAIT_OK = 0,
    PLAIT_UNCHANGED = 1, /* it worked, and there was nothing to do */
    PLAIT_DECLINED = 2,  /* not for me: the caller tries something else */
    PLAIT_FAILED = 3     /* the message went to plait_host.fail on this thread */
};

typedef struct plait_graph plait_graph;
typedef struct plait_node plait_node;
typedef struct plait_value plait_value;
typedef struct plait_options plait_options;
typedef struct plait_plan plait_plan;

#endif
