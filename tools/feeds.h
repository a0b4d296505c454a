/* A model's inputs, gathered by name from files or made up. */
#ifndef PLAIT_TOOLS_FEEDS_H
#define PLAIT_TOOLS_FEEDS_H

#include <plait/plait.h>

#include "sdk/base/arena.h"
#include "sdk/base/tensor.h"

typedef struct plait_feeds {
    plait_arena *arena; /* holds all that is read or made */
    plait_model *model;
    const plait_tensor **tensors; /* in the model's order; NULL until given */
} plait_feeds;

plait_status plait_feeds_start(plait_feeds *feeds, plait_arena *arena, plait_model *model);

/* Each of these refuses a name that the model lacks, or an input that already has a value. Whether
 * a dtype and shape fit is for the run to say. */

/* A NULL name is that of the model's only input. */
plait_status plait_feed_npy(plait_feeds *feeds, const char *name, const char *path);
plait_status plait_feed_npz(plait_feeds *feeds, const char *path);
/* A sparse input, from a file with a CSR matrix's arrays, as scipy.sparse.save_npz writes it. */
plait_status plait_feed_csr(plait_feeds *feeds, const char *name, const char *path);
/* Floats from -1 to 1, or integers 0 or 1, seeded by the input's position. */
plait_status plait_feed_random(plait_feeds *feeds, const char *name, int32_t rank,
                               const int64_t *dims);

#endif
