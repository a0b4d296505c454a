/* plait check-plugin */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "cli/job.h"
#include "cli/print.h"
#include "cli/terminal.h"
#include "tools/check/check.h"

#define DEFAULT_TIMEOUT 30.0
enum { DEFAULT_CASES = 2000, DEFAULT_SIZE = 5, LARGEST_SIZE = 1 << 24 };
enum { FLAG_SEED = FLAG_OWN, FLAG_CASES, FLAG_TIMEOUT, FLAG_GRAPH, FLAG_SIZES, FLAG_WITH };

typedef struct {
    const char *path;
    int64_t cases;
    double timeout;
    plait_case test; /* its seed is also that of a whole check */
} own_flags;

/* ---- Flags */

static void parse_sizes(struct argp_state *state, char *text, plait_case *test) {
    for (const char *size; (size = strsep(&text, ","));)
        if (isupper(size[0]) && size[1] == '=')
            test->sizes[size[0] - 'A'] = parse_count(state, "--sizes", size + 2, 0, LARGEST_SIZE);
        else
            argp_error(state, "--sizes takes capitals with numbers, as in M=3,N=17, not '%s'",
                       size);
}

static void parse_conditions(struct argp_state *state, char *text, plait_case *test) {
    for (const char *name; (name = strsep(&text, ","));) {
        int32_t i = 0;
        while (i < PLAIT_SYMBOLIC && strcmp(name, plait_condition_name(i)) != 0)
            i++;
        if (i == PLAIT_SYMBOLIC)
            argp_error(state, "--with has no condition '%s'", name);
        test->conditions |= 1U << i;
    }
}

static error_t parse(int key, char *text, struct argp_state *state) {
    arguments *args = state->input;
    own_flags *own = args->own;
    switch (key) {
    case ARGP_KEY_INIT:
        *own = (own_flags){.cases = DEFAULT_CASES, .timeout = DEFAULT_TIMEOUT};
        for (int32_t i = 0; i < PLAIT_LETTERS; i++)
            own->test.sizes[i] = DEFAULT_SIZE;
        return 0;
    case ARGP_KEY_ARG:
        if (own->path)
            return ARGP_ERR_UNKNOWN;
        own->path = text;
        return 0;
    case ARGP_KEY_END:
        if (!own->path)
            argp_error(state, "no plugin was given");
        return 0;
    case FLAG_SEED:
        own->test.seed = parse_count(state, "--seed", text, 0, INT64_MAX);
        return 0;
    case FLAG_CASES:
        own->cases = parse_count(state, "--cases", text, 1, INT64_MAX);
        return 0;
    case FLAG_TIMEOUT:
        own->timeout = parse_amount(state, "--timeout", text);
        return 0;
    case FLAG_GRAPH:
        if (!*text || strlen(text) >= sizeof own->test.graph)
            argp_error(state, "--graph takes a text of under %zu bytes", sizeof own->test.graph);
        snprintf(own->test.graph, sizeof own->test.graph, "%s", text);
        return 0;
    case FLAG_SIZES:
        parse_sizes(state, text, &own->test);
        return 0;
    case FLAG_WITH:
        parse_conditions(state, text, &own->test);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* ---- The command that shows a defect again */

/* One with an empty value is left out. */
static plait_status add_flag(plait_arena *arena, plait_words *words, const char *flag,
                             const char *value) {
    if (value && !*value)
        return PLAIT_OK;
    return plait_add_word(arena, words, value ? plait_format(arena, "%s=%s", flag, value) : NULL);
}

static plait_status reproducing_command(const arguments *args, const plait_case *test,
                                        plait_words *words) {
    const own_flags *own = args->own;
    plait_arena *arena = args->arena;
    plait_text sizes = {""}, with = {""};
    size_t header = strcspn(test->graph, "{");
    for (int32_t i = 0; i < PLAIT_LETTERS; i++)
        if (test->sizes[i] >= 0 && memchr(test->graph, 'A' + i, header))
            plait_text_add(&sizes, "%s%c=%" PRId64, *sizes.text ? "," : "", 'A' + i,
                           test->sizes[i]);
    for (int32_t i = 0; i < PLAIT_SYMBOLIC; i++)
        if (plait_holds(test->conditions, i))
            plait_text_add(&with, "%s%s", *with.text ? "," : "", plait_condition_name(i));

    PLAIT_TRY(plait_split(arena, words, "plait check-plugin", " "));
    PLAIT_TRY(plait_add_word(arena, words, own->path));
    PLAIT_TRY(add_flag(arena, words, "--pipeline", args->pipeline ? args->pipeline : ""));
    for (int32_t i = 0; i < args->settings.count; i++)
        PLAIT_TRY(add_flag(arena, words, "--set", args->settings.at[i]));
    if (args->tolerance)
        PLAIT_TRY(
            add_flag(arena, words, "--tolerance", plait_format(arena, "%g", args->tolerance)));
    if (own->timeout != DEFAULT_TIMEOUT)
        PLAIT_TRY(add_flag(arena, words, "--timeout", plait_format(arena, "%g", own->timeout)));
    PLAIT_TRY(add_flag(arena, words, "--seed", plait_format(arena, "%" PRIu64, test->seed)));
    PLAIT_TRY(add_flag(arena, words, "--sizes", sizes.text));
    PLAIT_TRY(add_flag(arena, words, "--with", with.text));
    return add_flag(arena, words, "--graph", plait_replace(arena, test->graph, "\n", ""));
}

static const char *const faults[] = {
    "none",           "wrong result", "wrong gradient", "stray write",
    "broken promise", "failure",      "crash",          "hang"};

/* ---- For people */

static void print_words(const char *label, const plait_words *words) {
    for (int32_t i = 0; i < words->count; i++)
        printf("%-*s%s%s", i ? 0 : 12, i ? " " : label, printable(words->at[i]).text,
               i + 1 == words->count ? "\n" : "");
}

static void print_coverage(const plait_coverage *c) {
    print_words("accepted", &c->kernels);
    print_words("rewrites", &c->rewrites);
    print_words("its own", &c->operators);
    printf("cases       %" PRId64, c->cases);
    for (int32_t i = 0; i < PLAIT_DTYPE_LIMIT; i++)
        if (c->by_dtype[i])
            printf(", %s %" PRId64, plait_dtype_short_name(i), c->by_dtype[i]);
    printf("\nwith        empty %" PRId64 ", add requests %" PRId64, c->empty, c->add_requests);
    for (int32_t i = 0; i < PLAIT_CONDITIONS; i++)
        if (c->by_condition[i])
            printf(", %s %" PRId64, plait_condition_name(i), c->by_condition[i]);
    putchar('\n');
    if (*c->warning.text)
        printf("warning     %s\n", printable(c->warning.text).text);
}

static plait_status print_check(const arguments *args, const plait_check *check) {
    const plait_tested_plugin *subject = check->judge.subject;
    for (int32_t list = PLAIT_PASSES; list < PLAIT_LISTS; list++)
        print_words(plait_list_key(list), &subject->lineup.lists[list]);
    printf("claimed     %d of %d graphs offered\n", check->n_claimed, check->n_offered);
    if (check->coverage.cases)
        print_coverage(&check->coverage);
    for (int32_t i = 0; i < check->defects.count; i++) {
        const plait_defect *d = &check->defects.at[i];
        plait_words words = {0};
        PLAIT_TRY(reproducing_command(args, &d->test, &words));
        printf("\n%s: %s\n\n%s\n\n", faults[d->ruling.fault], printable(d->ruling.detail).text,
               d->test.graph);
        print_for_shell(&words);
    }
    if (check->defects.count)
        return PLAIT_OK;
    printf(check->n_claimed && check->coverage.cases
               ? "\n%s passed.\n"
               : "\n%s loads, but claimed nothing that ran, so none of its work was checked. Give "
                 "it the pipeline that it needs with --pipeline, or a graph with --graph.\n",
           printable(subject->name).text);
    return PLAIT_OK;
}

/* ---- For programs */

static json_t *with_count(json_t *object, const char *key, int64_t count) {
    return plait_json_merge(object, json_pack("{sI}", key, (json_int_t)count));
}

static json_t *coverage_json(const plait_coverage *c) {
    json_t *by_dtype = json_object();
    json_t *with = with_count(json_object(), "empty", c->empty);
    with = with_count(with, "add_requests", c->add_requests);
    for (int32_t i = 0; i < PLAIT_DTYPE_LIMIT; i++)
        if (c->by_dtype[i])
            by_dtype = with_count(by_dtype, plait_dtype_short_name(i), c->by_dtype[i]);
    for (int32_t i = 0; i < PLAIT_CONDITIONS; i++)
        with = with_count(with, plait_condition_name(i), c->by_condition[i]);
    return json_pack("{sI so so so so so so}", "cases", (json_int_t)c->cases, "accepted",
                     plait_json_texts(c->kernels.at), "rewrites", plait_json_texts(c->rewrites.at),
                     "operators", plait_json_texts(c->operators.at), "dtypes", by_dtype, "with",
                     with, "warning",
                     *c->warning.text ? plait_json_text(c->warning.text) : json_null());
}

static json_t *defect_json(const arguments *args, const plait_defect *d) {
    plait_words words = {0};
    if (reproducing_command(args, &d->test, &words) != PLAIT_OK)
        return NULL;
    return json_pack("{ss so so so}", "kind", faults[d->ruling.fault], "detail",
                     plait_json_text(d->ruling.detail), "graph", plait_json_text(d->test.graph),
                     "command", plait_json_texts(words.at));
}

static json_t *check_json(const arguments *args, const plait_check *check) {
    const plait_tested_plugin *subject = check->judge.subject;
    json_t *findings = json_array();
    for (int32_t i = 0; i < check->defects.count; i++)
        findings = plait_json_append(findings, defect_json(args, &check->defects.at[i]));
    return plait_json_merge(
        json_pack("{so so so si si so}", "plugin", plait_json_text(subject->name), "passes",
                  plait_json_texts(subject->lineup.lists[PLAIT_PASSES].at), "kernels",
                  plait_json_texts(subject->lineup.lists[PLAIT_KERNELS].at), "offered",
                  check->n_offered, "claimed", check->n_claimed, "findings", findings),
        coverage_json(&check->coverage));
}

/* ---- The whole */

static plait_status check_plugin(const arguments *args) {
    const own_flags *own = args->own;
    plait_config config = config_from(args);
    plait_tested_plugin subject;
    PLAIT_TRY(plait_meet_subject(args->arena, own->path, &config, own->timeout, &subject));
    plait_check check = {args->arena,
                         {&subject, own->timeout, args->tolerance},
                         own->test.seed,
                         own->cases,
                         args->seconds};
    show_status("checking %s, for up to %g s", own->path, args->seconds);
    PLAIT_TRY(*own->test.graph ? plait_check_case(&check, &own->test) : plait_check_plugin(&check));
    clear_status();
    PLAIT_TRY(args->json ? print_json(check_json(args, &check)) : print_check(args, &check));
    fflush(stdout);
    int32_t count = check.defects.count;
    return count ? PLAIT_FAIL("%s: %d finding%s", own->path, count, count == 1 ? "" : "s")
                 : PLAIT_OK;
}

const command check_plugin_command = {
    .name = "check-plugin",
    .summary = "Test a plugin against the reference, on the graphs that it claims",
    .operands = "NAME.so",
    .examples = "  plait check-plugin mine.so\n"
                "  plait check-plugin mine.so --pipeline mine.ini --seed 7 --cases 20000\n"
                "  plait check-plugin mine.so --with nan,threads --sizes N=17 \\\n"
                "      --graph 'graph (x: f32[N]) { y = Relu(x)  return y }'",
    .options =
        (const struct argp_option[]){
            {"seed", FLAG_SEED, "N", 0, "Of the cases and their inputs (default: 0)"},
            {"cases", FLAG_CASES, "N", 0, "How many to draw (default: 2000)"},
            {"seconds", FLAG_SECONDS, "S", 0, "Draw no case after so long (default: 60)"},
            {"timeout", FLAG_TIMEOUT, "S", 0, "A case that takes longer hangs (default: 30)"},
            TOLERANCE_OPTION,
            {"graph", FLAG_GRAPH, "TEXT", 0, "Check only this graph"},
            {"sizes", FLAG_SIZES, "M=3,...", 0, "Its symbolic sizes in the first run (default: 5)"},
            {"with", FLAG_WITH, "NAME,...", 0,
             "Its conditions: nan, strided, threads, callers, no-pass, declining, differences"},
            {0}},
    .parse = parse,
    .seconds = 60,
    .own_bytes = sizeof(own_flags),
    .run = check_plugin,
};
