#include "tools/json.h"

#include <math.h>
#include <string.h>

json_t *plait_json_text(const char *text) {
    json_t *valid = json_string(text);
    char *plain = valid ? NULL : strdup(text);
    if (!plain)
        return valid;
    for (char *at = plain; *at; at++)
        if (*at & 0x80)
            *at = '?';
    valid = json_string(plain);
    free(plain);
    return valid;
}

json_t *plait_json_texts(const char *const *texts) {
    json_t *array = json_array();
    for (; texts && *texts; texts++)
        array = plait_json_append(array, plait_json_text(*texts));
    return array;
}

json_t *plait_json_integers(const int64_t *values, int32_t count) {
    json_t *array = json_array();
    for (int32_t i = 0; i < count; i++)
        array = plait_json_append(array, json_integer(values[i]));
    return array;
}

json_t *plait_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *plait_json_append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *plait_json_merge(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}
