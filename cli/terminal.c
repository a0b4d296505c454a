#include "cli/terminal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/print.h"

#define CLEAR_LINE "\r\033[K"

enum { WIDEST_STATUS = 79 };

static bool has_status;

static bool is_terminal(void) {
    return isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

void print_in_colour(colour shade, const char *text) {
    if (is_terminal() && !*(getenv("NO_COLOR") ?: ""))
        fprintf(stderr, "\033[1;%dm%s\033[0m", shade, text);
    else
        fputs(text, stderr);
}

void show_status(const char *format, ...) {
    if (!is_terminal())
        return;
    char line[WIDEST_STATUS + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, CLEAR_LINE "%s", printable(line).text);
    has_status = true;
}

void clear_status(void) {
    if (has_status)
        fputs(CLEAR_LINE, stderr);
    has_status = false;
}
