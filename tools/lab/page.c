#include "tools/lab/page.h"

#include <string.h>

#include "tools/file.h"
#include "tools/profile.h"

extern const char text_of_page_html[];

static const char MARK[] = "@DATA@";

/* With no < in it, no name can end the script element that holds it. */
static plait_status write_json(plait_new_file *file, const char *json) {
    static const char escaped[] = "\\u003c";
    for (const char *sign; (sign = strchr(json, '<')); json = sign + 1) {
        PLAIT_TRY(plait_file_write(file, json, sign - json));
        PLAIT_TRY(plait_file_write(file, escaped, strlen(escaped)));
    }
    return plait_file_write(file, json, strlen(json));
}

static plait_status write_page(plait_new_file *file, const char *path, const char *json) {
    const char *mark = strstr(text_of_page_html, MARK);
    const char *rest = mark + strlen(MARK);
    PLAIT_TRY(plait_file_start(file, path));
    PLAIT_TRY(plait_file_write(file, text_of_page_html, mark - text_of_page_html));
    PLAIT_TRY(write_json(file, json));
    return plait_file_write(file, rest, strlen(rest));
}

plait_status plait_write_page(const char *path, const char *command, plait_peak peak,
                              json_t *findings) {
    json_t *page = plait_json_merge(json_pack("{ss}", "command", command), plait_peak_json(peak));
    page = plait_json_merge(page, findings);
    char *json = json_dumps(page, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(page);
    plait_new_file file = {0};
    plait_status status = json ? write_page(&file, path, json) : PLAIT_FAIL("out of memory");
    free(json);
    return plait_file_finish(&file, status) == PLAIT_OK ? PLAIT_OK
                                                        : PLAIT_FAIL_IN("cannot write %s", path);
}
