/* What only the stand-in driver's own files share. */
#ifndef PLAIT_TESTS_STANDIN_INTERNAL_H
#define PLAIT_TESTS_STANDIN_INTERNAL_H

#include "tests/standin/standin.h"

/* Holds the lock until the scope ends. */
#define STANDIN_LOCKED                                                                             \
    __attribute__((cleanup(standin_leave), unused)) CUresult locked_ = standin_lock()
CUresult standin_lock(void);

/* As STANDIN_CALL, for a function that needs no context. */
#define STANDIN_DRIVER_CALL                                                                        \
    __attribute__((cleanup(standin_leave))) CUresult entered_ = standin_enter_driver(__func__);    \
    STANDIN_TRY(entered_)
CUresult standin_enter_driver(const char *function);

/* What the first work that failed gave. */
extern CUresult standin_failure;

#endif
