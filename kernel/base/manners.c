#include "kernel/base/manners.h"

/* For "C", newlocale gives a static object: it cannot fail, and needs no freeing. */
manners manners_adopt(budget *b) {
    manners own = {.locale = uselocale(newlocale(LC_ALL_MASK, "C", NULL)),
                   .budget = budget_in_use()};
    fegetenv(&own.floats);
    fesetmode(FE_DFL_MODE);
    budget_use(b);
    return own;
}

void manners_restore(const manners *own) {
    budget_use(own->budget);
    fesetenv(&own->floats);
    uselocale(own->locale);
}
