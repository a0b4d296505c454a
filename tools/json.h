/* Plait's data as JSON. Each function returns a new reference, or NULL for want of memory, and
 * jansson's own functions pass a NULL on, so a whole document needs one check. */
#ifndef PLAIT_TOOLS_JSON_H
#define PLAIT_TOOLS_JSON_H

#include <jansson.h>
#include <stdint.h>

/* A text that is not UTF-8 has ? in place of each byte outside ASCII. */
json_t *plait_json_text(const char *text);
/* The list ends with NULL. */
json_t *plait_json_texts(const char *const *texts);
json_t *plait_json_integers(const int64_t *values, int32_t count);
/* Null for a NaN or an infinity, which JSON lacks. */
json_t *plait_json_number(double value);

/* Both take over their arguments, and return the first, grown. */
json_t *plait_json_append(json_t *array, json_t *item);
json_t *plait_json_merge(json_t *object, json_t *more);

#endif
