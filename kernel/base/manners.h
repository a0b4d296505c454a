/* What Plait needs of a thread that is the program's: IEEE arithmetic with no traps, the C locale,
 * and a model's budget. The thread gets its own back afterwards, its floating-point flags too. */
#ifndef KERNEL_MANNERS_H
#define KERNEL_MANNERS_H

#include <fenv.h>
#include <locale.h>

#include "kernel/base/memory.h"

typedef struct {
    fenv_t floats;
    locale_t locale;
    budget *budget;
} manners;

/* Returns the thread's own, to be restored. */
manners manners_adopt(budget *b);
void manners_restore(const manners *own);

/* For the rest of the scope. */
#define PLAIT_MANNERS(budget)                                                                      \
    __attribute__((cleanup(manners_restore))) const manners own_manners = manners_adopt(budget)

#endif
