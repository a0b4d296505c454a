/* How a plugin meets its host: the entry point, errors and options. */
#ifndef PLAIT_SDK_PLUGIN_H
#define PLAIT_SDK_PLUGIN_H

#include <plait/plugin.h>

/* The host's table, set by the entry point. Each plugin has its own copy of this pointer. */
extern const plait_host *host __attribute__((visibility("hidden")));

/* Defines the entry point, from designated initialisers of a plait_plugin. */
#define PLAIT_PLUGIN(...)                                                                          \
    __attribute__((visibility("default"))) const plait_plugin *plait_plugin_entry(                 \
        const plait_host *table) {                                                                 \
        static const plait_plugin plugin = {.size = sizeof plugin,                                 \
                                            .abi_major = PLAIT_ABI_MAJOR,                          \
                                            .abi_minor = PLAIT_ABI_MINOR,                          \
                                            __VA_ARGS__};                                          \
        if (!host)                                                                                 \
            host = table;                                                                          \
        return &plugin;                                                                            \
    }

#define PLAIT_COUNT(array) ((int32_t)(sizeof(array) / sizeof((array)[0])))
#define PLAIT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PLAIT_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline int64_t plait_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t plait_round_up(int64_t a, int64_t multiple) {
    return plait_ceil_div(a, multiple) * multiple;
}

/* Walks a table (see base.h), which may be NULL. */
#define PLAIT_EACH_ROW(type, row, table)                                                           \
    for (const type *(row) = (table); (row) && (row)->size;                                        \
         (row) = (const type *)((const char *)(row) + (row)->size))

/* Walks the operators that a plugin defines. */
#define PLAIT_EACH_OP(op, plugin)                                                                  \
    for (const plait_op *const *table_ = (plugin)->op_tables; table_ && *table_; table_++)         \
        PLAIT_EACH_ROW (plait_op, op, *table_)

/* Copies a struct that starts with its size (see base.h) to one of `bytes`, cut or filled up with
 * zeros. NULL is all zeros. */
void plait_copy_sized(void *ours, size_t bytes, const void *theirs);

/* ---- Errors */

void plait_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void plait_prefix_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Both are PLAIT_FAILED. The first sets the message; the second puts "CONTEXT: " before the one
 * that is set. The host names the node and the pass, so a plugin gives only the cause. */
#define PLAIT_FAIL(...) (plait_set_error(__VA_ARGS__), (plait_status)PLAIT_FAILED)
#define PLAIT_FAIL_IN(...) (plait_prefix_error(__VA_ARGS__), (plait_status)PLAIT_FAILED)

/* Returns from the caller unless the call gives PLAIT_OK or PLAIT_UNCHANGED. */
#define PLAIT_TRY(call)                                                                            \
    do {                                                                                           \
        plait_status tried_ = (call);                                                              \
        if (tried_ > PLAIT_UNCHANGED)                                                              \
            return tried_;                                                                         \
    } while (0)

/* A short text by value, for use as an argument: plait_type_text(type).text. */
typedef struct plait_text {
    char text[256];
} plait_text;

/* Cuts off what does not fit. */
void plait_text_add(plait_text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* ---- Options */

/* A row of an option table: PLAIT_OPTION(INT, "tile", "512", "Elements in a tile", .max = 4096). */
#define PLAIT_OPTION(kind_, key_, default_, ...)                                                   \
    {                                                                                              \
        .size = sizeof(plait_option), .kind = PLAIT_OPTION_##kind_, .key = (key_),                 \
        .default_value = (default_), .help = __VA_ARGS__                                           \
    }

bool plait_option_bool(const plait_options *options, const char *key);
int64_t plait_option_int(const plait_options *options, const char *key);

/* Steps through words with spaces between: for (plait_text w; plait_next_word(&list, &w);). */
bool plait_next_word(const char **list, plait_text *word);
bool plait_has_word(const char *list, const char *word);

#endif
