/* The pipelines that are one change away from a given one. The host refuses the invalid ones. */
#ifndef PLAIT_TOOLS_LAB_MOVES_H
#define PLAIT_TOOLS_LAB_MOVES_H

#include "tools/lab/recipe.h"

typedef struct plait_move {
    const char *change; /* as in "move gemm before conv in passes" */
    plait_recipe result;
} plait_move;

typedef PLAIT_ARRAY(plait_move) plait_moves;

/* Those that are likelier to pay come first. The first of all is a leap to `shipped`, since some
 * passes pay only together. */
plait_status plait_list_moves(plait_arena *arena, const plait_recipe *from,
                              const plait_recipe *shipped, const plait_ingredients *known,
                              plait_moves *moves);

#endif
