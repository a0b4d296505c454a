/* What only a terminal is shown, on the standard error: colour, and a line of status. */
#ifndef PLAIT_CLI_TERMINAL_H
#define PLAIT_CLI_TERMINAL_H

typedef enum { RED = 31, YELLOW = 33 } colour;

/* In plain text where NO_COLOR is set. */
void print_in_colour(colour shade, const char *text);

/* Says what is taking time, in place of the last such line. */
void show_status(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Before anything else is printed. */
void clear_status(void);

#endif
