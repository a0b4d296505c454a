/* A report as one HTML page that needs no other file: page.html, with the report's JSON in it. */
#ifndef PLAIT_TOOLS_LAB_PAGE_H
#define PLAIT_TOOLS_LAB_PAGE_H

#include <plait/base.h>

#include "tools/json.h"
#include "tools/peak.h"

/* `findings` is taken over. It holds `comparisons`, each as from plait_race_json with profiles, and
 * may hold a search's `trials`. */
plait_status plait_write_page(const char *path, const char *command, plait_peak peak,
                              json_t *findings);

#endif
