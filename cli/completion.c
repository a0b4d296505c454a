/* plait completion. A shell is told once to ask this command, and then runs it for each Tab with
 * the line so far in COMP_LINE. Where it offers nothing, the shell offers files. */
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "tools/text.h"

#define ASK_PLAIT "complete -o default -C 'plait completion --' plait"

static const char *const scripts[][2] = {
    {"bash", ASK_PLAIT},
    {"zsh", "autoload -Uz bashcompinit && bashcompinit && " ASK_PLAIT},
    {"fish", "complete -c plait -a '(COMP_LINE=(commandline -cp) plait completion)'"},
};

static void offer(const char *typed, const char *before, const char *name, const char *after) {
    plait_text whole = {""};
    plait_text_add(&whole, "%s%s%s", before, name, after);
    if (strncmp(whole.text, typed, strlen(typed)) == 0)
        puts(whole.text);
}

static void offer_flags(const char *typed, const struct argp_option *flags) {
    EACH_FLAG (flag, flags)
        offer(typed, "--", flag->name, "");
}

static void offer_keys(void *typed, const char *name, const char *path,
                       const plait_plugin *plugin) {
    plait_text section = {""};
    plait_text_add(&section, "%s.", name);
    PLAIT_EACH_ROW (plait_option, option, plugin ? plugin->options : NULL)
        offer(typed, section.text, option->key, "=");
}

static void offer_pipelines(const char *typed) {
    const char *names = SHIPPED_PIPELINES;
    for (plait_text name; *typed && plait_next_word(&names, &name);)
        offer(typed, "", name.text, "");
}

static plait_status complete(plait_arena *arena, const char *line) {
    const char *point = getenv("COMP_POINT");
    char *before = plait_format(arena, "%.*s", point ? (int)strtol(point, NULL, 10) : -1, line);
    char *blank = before ? strrchr(before, ' ') : NULL;
    if (!blank)
        return before ? PLAIT_OK : PLAIT_FAILED;
    *blank = '\0';
    char *typed = blank + 1;
    plait_words words = {0};
    PLAIT_TRY(plait_split(arena, &words, before, " "));
    const command *chosen = words.count > 1 ? find_command(words.at[1]) : NULL;
    if (!chosen) {
        for (const command *const *each = commands; *each; each++)
            offer(typed, "", (*each)->name, "");
    } else if (strcmp(words.at[words.count - 1], "--set") == 0) {
        return plait_list_plugins(NULL, offer_keys, typed);
    } else if (plait_has_word("--pipeline -p", words.at[words.count - 1])) {
        offer_pipelines(typed);
    } else if (*typed == '-') {
        offer_flags(typed, chosen->options);
        offer_flags(typed, takes_model(chosen) ? input_flags : NULL);
        offer_flags(typed, common_flags);
        offer(typed, "--", "help", "");
    }
    return PLAIT_OK;
}

/* bash adds operands of its own when it asks. */
static error_t parse(int key, char *text, struct argp_state *state) {
    const char **script = ((arguments *)state->input)->own;
    for (int32_t i = 0; key == ARGP_KEY_ARG && i < PLAIT_COUNT(scripts); i++)
        if (strcmp(text, scripts[i][0]) == 0)
            *script = scripts[i][1];
    if (key == ARGP_KEY_END && !*script && !getenv("COMP_LINE"))
        argp_error(state, "name a shell: bash, zsh or fish");
    return key == ARGP_KEY_ARG ? 0 : ARGP_ERR_UNKNOWN;
}

static plait_status answer(const arguments *args) {
    const char *line = getenv("COMP_LINE");
    if (line)
        return complete(args->arena, line);
    puts(*(const char **)args->own);
    return PLAIT_OK;
}

const command completion_command = {
    .name = "completion",
    .summary = "Print the line that makes a shell complete commands, flags and keys",
    .operands = "bash|zsh|fish",
    .examples = "  plait completion bash >> ~/.bashrc\n"
                "  plait completion fish > ~/.config/fish/completions/plait.fish",
    .parse = parse,
    .own_bytes = sizeof(const char *),
    .run = answer,
};
