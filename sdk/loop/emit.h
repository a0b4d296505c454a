/* A program as C. Stage N becomes the plait_stage_code named plait_stage_N. The text holds no name,
 * size or constant of a model. */
#ifndef PLAIT_SDK_EMIT_H
#define PLAIT_SDK_EMIT_H

#include <stdio.h>

#include "sdk/loop/program.h"

/* Each stage calls its tile routines. This needs no header, and no optimiser to be fast. */
void plait_emit_calls(FILE *out, const plait_program *program);

/* A stage of floats and bools becomes one vector loop; any other still makes its calls. The text
 * must follow plait_emit_headers', and be compiled with the flags of the instruction set in use and
 * without contraction. Gives whether there is any such loop. */
bool plait_emit_vectors(FILE *out, const plait_program *program);
void plait_emit_headers(FILE *out);

#endif
