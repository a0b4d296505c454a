/* A program's machine code, shared by all equal programs in the process. Any thread may call these.
 */
#ifndef PLAIT_FUSER_CODE_H
#define PLAIT_FUSER_CODE_H

#include "sdk/loop/block.h"

typedef struct shared_code shared_code;

/* `compiler` is a value of the option of that name. */
plait_status code_acquire(const plait_program *program, const char *compiler, shared_code **code);
/* Takes NULL too. It never waits for a compiler. */
void code_release(shared_code *code);

/* The best that there is so far. It stays valid until the code is released. */
plait_stage_code *const *code_stages(const shared_code *code);
/* Counts work, in the cycles of plait_program.cost. Enough of it has the code rebuilt. */
void code_add_heat(shared_code *code, int64_t cost);
/* Rebuilds all code in use that has any heat, and waits until that is done. */
void code_settle(void);
/* The second tier's C, without the headers. The first tier's says the same in calls. */
const char *code_source(const shared_code *code);

#endif
