#include "cli/print.h"

#include <ctype.h>
#include <string.h>

#include "cli/terminal.h"
#include "sdk/base/tensor.h"

static char harmless(char character) {
    return iscntrl((unsigned char)character) ? '?' : character;
}

plait_text printable(const char *name) {
    plait_text out = {""};
    for (size_t i = 0; name[i] && i + 1 < sizeof out.text; i++)
        out.text[i] = harmless(name[i]);
    return out;
}

plait_text bytes_text(double bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB"};
    int32_t unit = 0;
    for (; bytes >= 1000 && unit + 1 < PLAIT_COUNT(units); unit++)
        bytes /= 1000;
    plait_text out = {""};
    plait_text_add(&out, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
    return out;
}

plait_text layout_text(const plait_tensor *tensor) {
    plait_text out = plait_tensor_text(tensor);
    plait_order order = plait_order_of(tensor);
    for (int32_t position = 0; order != PLAIT_ROW_MAJOR && position < tensor->rank; position++)
        plait_text_add(&out, "%s%d", position ? "" : ":", plait_order_axis(order, position));
    if (tensor->device > PLAIT_CPU)
        plait_text_add(&out, " on device");
    return out;
}

void print_harmlessly(FILE *to, const char *text) {
    for (; *text; text++)
        fputc(*text == '\n' ? '\n' : harmless(*text), to);
}

static void print_message(colour shade, const char *label, const char *message) {
    flockfile(stderr);
    clear_status();
    print_in_colour(shade, label);
    print_harmlessly(stderr, message);
    fputc('\n', stderr);
    funlockfile(stderr);
}

void print_error(const char *message) {
    print_message(RED, "plait: ", message);
}

void print_caution(const char *message) {
    print_message(YELLOW, "plait: warning: ", message);
}

plait_status print_json(json_t *document) {
    char *text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    json_decref(document);
    if (!text)
        return PLAIT_FAIL("out of memory for the JSON");
    puts(text);
    free(text);
    return PLAIT_OK;
}

void print_for_shell(const plait_words *words) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:";
    for (int32_t i = 0; i < words->count; i++) {
        const char *word = words->at[i], *quote = word[strspn(word, plain)] ? "'" : "";
        printf("%s%s", i ? " " : "", quote);
        for (; *word; word++)
            fputs(*word == '\'' ? "'\\''" : printable((char[]){*word, '\0'}).text, stdout);
        fputs(quote, stdout);
    }
    putchar('\n');
}
