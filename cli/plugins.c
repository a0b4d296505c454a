/* plait plugins */
#include <inttypes.h>
#include <string.h>

#include "cli/job.h"
#include "cli/operators.h"
#include "cli/print.h"

static const char *or_empty(const char *text) {
    return text ? text : "";
}

static int32_t count_operators(const plait_plugin *plugin) {
    int32_t count = 0;
    PLAIT_EACH_OP (op, plugin)
        count++;
    return count;
}

static const char *pass_kind(const plait_pass *pass) {
    return pass->run_on_graph ? "graph pass" : "plan pass";
}

static plait_text accepted_values(const plait_option *option) {
    static const char *const kinds[] = {
        [PLAIT_OPTION_BOOL] = "true or false", [PLAIT_OPTION_CHOICE] = "one of",
        [PLAIT_OPTION_TEXT] = "text",          [PLAIT_OPTION_WORDS] = "any of",
        [PLAIT_OPTION_OPS] = "operators",      [PLAIT_OPTION_PLUGINS] = "plugins",
    };
    plait_text out = {""};
    if (option->kind == PLAIT_OPTION_INT)
        plait_text_add(&out, "an integer from %" PRId64 " to %" PRId64, option->min, option->max);
    else if (option->kind > 0 && option->kind < PLAIT_COUNT(kinds))
        plait_text_add(&out, "%s", kinds[option->kind]);
    if (option->kind == PLAIT_OPTION_PLUGINS && option->choices)
        plait_text_add(&out, ", or");
    return out;
}

/* ---- For people */

static void print_words(const char *label, const char *words) {
    if (words && *words)
        printf("; %s %s", label, words);
}

static void print_roles(const plait_plugin *plugin) {
    if (plugin->read)
        puts("    reads models");
    if (plugin->op_tables)
        printf("    defines %d operators\n", count_operators(plugin));
    if (plugin->pass) {
        printf("    %s, for `passes`", pass_kind(plugin->pass));
        print_words("needs", plugin->pass->needs);
        print_words("provides", plugin->pass->provides);
        print_words("spoils", plugin->pass->spoils);
        putchar('\n');
    }
    if (plugin->provider)
        puts("    provides kernels");
}

static void print_plugin(void *user, const char *name, const char *path,
                         const plait_plugin *plugin) {
    if (!plugin) {
        printf("%s: does not load: %s\n\n", printable(name).text, plait_last_error());
        return;
    }
    printf("%s: %s\n", printable(name).text, or_empty(plugin->summary));
    print_roles(plugin);
    PLAIT_EACH_ROW (plait_option, option, plugin->options)
        printf("    %s = %s\n        %s (%s%s%s)\n", option->key, or_empty(option->default_value),
               or_empty(option->help), accepted_values(option).text, option->choices ? " " : "",
               or_empty(option->choices));
    putchar('\n');
}

/* ---- For the docs */

static void print_cell(const char *text, const char *quote) {
    fputs(*text ? quote : "", stdout);
    for (const char *c = text; *c; c++)
        printf("%s%c", strchr("|<", *c) && !*quote ? "\\" : "", *c);
    fputs(*text ? quote : "", stdout);
}

static void print_section(void *user, const char *name, const char *path,
                          const plait_plugin *plugin) {
    if (!plugin || !plugin->options || !plugin->options->size)
        return;
    printf("\n## `[%s]`\n\n%s.\n\n| key | default | takes | does |\n|---|---|---|---|\n", name,
           or_empty(plugin->summary));
    PLAIT_EACH_ROW (plait_option, option, plugin->options) {
        printf("| `%s` | ", option->key);
        print_cell(or_empty(option->default_value), "`");
        printf(" | %s", accepted_values(option).text);
        const char *choices = option->choices;
        for (plait_text word; plait_next_word(&choices, &word);)
            printf(" `%s`", word.text);
        fputs(" | ", stdout);
        print_cell(or_empty(option->help), "");
        puts(" |");
    }
}

static plait_status print_reference(const plait_config *config) {
    puts("# Options\n\n"
         "Each is a key in its plugin's section of a [pipeline](pipelines.md), and can be changed "
         "with\n"
         "`--set SECTION.KEY=VALUE`. This page is made from the plugins' own tables, by\n"
         "`plait plugins --markdown > docs/options.md`.");
    return plait_list_plugins(config, print_section, NULL);
}

/* ---- For programs */

static json_t *words_json(const char *words) {
    json_t *list = json_array();
    for (plait_text word; plait_next_word(&words, &word);)
        list = plait_json_append(list, plait_json_text(word.text));
    return list;
}

static json_t *pass_json(const plait_pass *pass) {
    if (!pass)
        return json_null();
    return json_pack("{ss so so so}", "kind", pass_kind(pass), "needs", words_json(pass->needs),
                     "provides", words_json(pass->provides), "spoils", words_json(pass->spoils));
}

static json_t *option_json(const plait_option *option) {
    static const char *const types[] = {"unknown", "bool",  "int", "choice",
                                        "text",    "words", "ops", "plugins"};
    json_t *all =
        json_pack("{so ss so so ss so}", "key", plait_json_text(option->key), "type",
                  types[option->kind > 0 && option->kind < PLAIT_COUNT(types) ? option->kind : 0],
                  "default", plait_json_text(or_empty(option->default_value)), "help",
                  plait_json_text(or_empty(option->help)), "takes", accepted_values(option).text,
                  "choices", words_json(option->choices));
    return option->kind != PLAIT_OPTION_INT
               ? all
               : plait_json_merge(all, json_pack("{sI sI}", "min", (json_int_t)option->min, "max",
                                                 (json_int_t)option->max));
}

static json_t *offers_json(const plait_plugin *plugin) {
    if (!plugin)
        return json_pack("{so}", "error", plait_json_text(plait_last_error()));
    json_t *options = json_array();
    PLAIT_EACH_ROW (plait_option, option, plugin->options)
        options = plait_json_append(options, option_json(option));
    json_t *operators = json_array();
    PLAIT_EACH_OP (op, plugin)
        operators = plait_json_append(operators, plait_json_text(op->name));
    return json_pack("{so sb sb so so so}", "summary", plait_json_text(or_empty(plugin->summary)),
                     "reader", plugin->read != NULL, "provider", plugin->provider != NULL, "pass",
                     pass_json(plugin->pass), "options", options, "operators", operators);
}

static void collect_plugin(void *user, const char *name, const char *path,
                           const plait_plugin *plugin) {
    json_t **list = user;
    json_t *where =
        json_pack("{so so}", "name", plait_json_text(name), "path", plait_json_text(path));
    *list = plait_json_append(*list, plait_json_merge(where, offers_json(plugin)));
}

/* ---- The whole */

enum { FLAG_MARKDOWN = FLAG_OWN, FLAG_OPERATORS };

static error_t parse(int key, char *text, struct argp_state *state) {
    if (key != FLAG_MARKDOWN && key != FLAG_OPERATORS)
        return ARGP_ERR_UNKNOWN;
    *(int *)((arguments *)state->input)->own = key;
    return 0;
}

static plait_status list_plugins(const arguments *args) {
    plait_config config = config_from(args);
    const int *page = args->own;
    if (*page)
        return *page == FLAG_MARKDOWN ? print_reference(&config) : print_operator_page(&config);
    if (!args->json)
        return plait_list_plugins(&config, print_plugin, NULL);
    json_t *list = json_array();
    if (plait_list_plugins(&config, collect_plugin, &list) == PLAIT_OK)
        return print_json(json_pack("{so}", "plugins", list));
    json_decref(list);
    return PLAIT_FAILED;
}

const command plugins_command = {
    .name = "plugins",
    .summary = "List the plugins, with their passes and options",
    .examples = "  plait plugins\n"
                "  plait plugins --pipeline mine.ini --json",
    .options =
        (const struct argp_option[]){
            {"markdown", FLAG_MARKDOWN, NULL, 0, "Print the options as a page of Markdown"},
            {"operators", FLAG_OPERATORS, NULL, 0, "Print the operators as a page of Markdown"},
            {0}},
    .parse = parse,
    .own_bytes = sizeof(int),
    .run = list_plugins,
};
