/* Writing for a terminal or a script. */
#ifndef PLAIT_CLI_PRINT_H
#define PLAIT_CLI_PRINT_H

#include "sdk/base/plugin.h"
#include "tools/json.h"
#include "tools/text.h"

/* A name from a model, without the control characters that a terminal would obey. */
plait_text printable(const char *name);
/* As in "12.5 MB". */
plait_text bytes_text(double bytes);
/* The dtype and sizes, the order of the axes unless it is row-major, and whether on a device. */
plait_text layout_text(const plait_tensor *tensor);

/* Of any length, and with no control character but the newline. */
void print_harmlessly(FILE *to, const char *text);
/* To the standard error, after "plait: ". */
void print_error(const char *message);
void print_caution(const char *message);
/* As one line, quoted so that it can be pasted. */
void print_for_shell(const plait_words *words);
/* Takes the document over. NULL is a failure for want of memory. */
plait_status print_json(json_t *document);

#endif
