/* The page of the docs that lists every plugin's operators. */
#ifndef PLAIT_CLI_OPERATORS_H
#define PLAIT_CLI_OPERATORS_H

#include <plait/plait.h>

plait_status print_operator_page(const plait_config *config);

#endif
