#include "tools/check/sketch.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "sdk/base/dtype.h"

/* A group that no pass takes apart. `ops` declines it, which leaves an Add in a step of its own. */
#define LONE_ADD "group<provider=\"ops\", body=graph (a, b) { c = Add(a, b)  return c }>"

typedef struct {
    const plait_sketch *sketch;
    plait_words inputs, nodes;
    char alias[128];                   /* the value that stands for a dropped node's, or 0 */
    bool is_read[128], is_number[128]; /* by a value's letter, and by a size's */
    plait_text outputs, variables;     /* letters; a variable is an input that is not a constant */
    FILE *out;
} writer;

static bool is_letter_at(const char *text, const char *at) {
    return isalpha(*at) && !isalnum(at[1]) && (at == text || !(isalnum(at[-1]) || at[-1] == '_')) &&
           at[1] != '_' && at[1] != '=';
}

static bool holds(const writer *w, plait_condition condition) {
    return plait_holds(w->sketch->conditions, condition);
}

static bool is_constant(const writer *w, const char *input) {
    return holds(w, PLAIT_CONSTANTS) && strchr("uvw", *input);
}

static int resolve(const writer *w, int letter) {
    return w->alias[letter] ? w->alias[letter] : letter;
}

/* ---- What is left once nodes are dropped */

static void fix_sizes(writer *w, const char *text) {
    for (const char *at = text; *at; at++)
        if (is_letter_at(text, at) && isupper(*at))
            w->is_number[(int)*at] = true;
}

static void trace(writer *w) {
    for (int32_t i = 0; i < w->nodes.count; i++) {
        const char *node = w->nodes.at[i], *operands = strrchr(node, '(');
        if (w->sketch->dropped >> i & 1) {
            w->alias[(int)*node] = (char)resolve(w, operands[1]);
            continue;
        }
        fix_sizes(w, node);
        for (const char *at = operands; *at; at++)
            w->is_read[resolve(w, *at)] |= is_letter_at(node, at);
    }
    for (int32_t i = 0; i < w->nodes.count; i++)
        for (const char *at = w->nodes.at[i]; *at != '=' && !(w->sketch->dropped >> i & 1); at++)
            if (islower(*at) && !w->is_read[(int)*at])
                plait_text_add(&w->outputs, "%c", *at);
    for (int32_t i = 0; i < w->inputs.count; i++) {
        const char *input = w->inputs.at[i];
        if (is_constant(w, input) || !holds(w, PLAIT_SYMBOLIC))
            fix_sizes(w, input);
        if (!is_constant(w, input) && w->is_read[(int)*input])
            plait_text_add(&w->variables, "%c", *input);
    }
}

/* ---- Writing. `copy` follows each value's name. */

static void write_text(const writer *w, const char *text, const char *copy) {
    for (const char *at = text; *at; at++) {
        bool is_letter = is_letter_at(text, at);
        if (is_letter && islower(*at))
            fprintf(w->out, "%c%s", resolve(w, *at), copy);
        else if (is_letter && *at == 'T')
            fputs(plait_dtype_short_name(w->sketch->dtype), w->out);
        else if (is_letter && w->is_number[(int)*at])
            fprintf(w->out, "%" PRId64, w->sketch->sizes[*at - 'A']);
        else
            fputc(*at, w->out);
    }
}

static void write_type(const writer *w, const char *input) {
    static const char *const narrower[] = {"[N]", "[M,1]", "[]", "[1,N]", "[2,1,N]"};
    bool broadcasts = holds(w, PLAIT_BROADCAST) && strcmp(input, "b[M,N]") == 0;
    write_text(w, "T", "");
    write_text(w, broadcasts ? narrower[w->sketch->seed % PLAIT_COUNT(narrower)] : input + 1, "");
}

static void write_inputs(const writer *w, const char *copy) {
    for (int32_t i = 0; i < w->inputs.count; i++) {
        const char *input = w->inputs.at[i];
        if (!strchr(w->variables.text, *input))
            continue;
        fprintf(w->out, "%s%c%s: ", *copy || *input != *w->variables.text ? ", " : "", *input,
                copy);
        write_type(w, input);
    }
}

static void write_nodes(const writer *w, const char *copy) {
    for (int32_t i = 0; i < w->inputs.count; i++) {
        const char *input = w->inputs.at[i];
        if (!is_constant(w, input) || !w->is_read[(int)*input])
            continue;
        fprintf(w->out, "  %c%s = ", *input, copy);
        write_type(w, input);
        fputs(" random\n", w->out);
    }
    for (int32_t i = 0; i < w->nodes.count; i++) {
        if (w->sketch->dropped >> i & 1)
            continue;
        fputs("  ", w->out);
        write_text(w, w->nodes.at[i], copy);
        fputc('\n', w->out);
    }
}

/* As in ", dx, dy". */
static plait_text listed(const char *letters, const char *prefix) {
    plait_text list = {""};
    for (; *letters; letters++)
        plait_text_add(&list, ", %s%c", prefix, *letters);
    return list;
}

static void write_graph(const writer *w) {
    fputs("graph (", w->out);
    write_inputs(w, "");
    if (holds(w, PLAIT_SUMMED))
        write_inputs(w, "2");
    fputs(") {\n", w->out);
    write_nodes(w, "");
    char first = *w->outputs.text;
    plait_text others = listed(w->outputs.text + 1, ""), gradients = listed(w->variables.text, "d");
    if (holds(w, PLAIT_SUMMED)) {
        write_nodes(w, "2");
        fprintf(w->out, "  sum = " LONE_ADD "(%c, %c2)\n  return sum%s", first, first, others.text);
        for (const char *other = w->outputs.text + 1; *other; other++)
            fprintf(w->out, ", %c2", *other);
    } else if (holds(w, PLAIT_GRADIENT)) {
        fprintf(w->out, "  %s = \"plait\".Gradient(%c%s) backward 0\n  return %c%s%s",
                gradients.text + 2, first, listed(w->variables.text, "").text, first, others.text,
                gradients.text);
    } else {
        fprintf(w->out, "  return %c%s", first, others.text);
    }
    fputs("\n}", w->out);
}

int32_t plait_pattern_length(const plait_pattern *pattern) {
    int32_t count = 1;
    for (const char *at = pattern->nodes; *at; at++)
        count += *at == ';';
    return count;
}

plait_status plait_write_case(const plait_sketch *sketch, plait_case *test) {
    PLAIT_SCOPED_ARENA(arena);
    writer w = {sketch};
    PLAIT_TRY(plait_split(&arena, &w.inputs, sketch->pattern->inputs, " "));
    PLAIT_TRY(plait_split(&arena, &w.nodes, sketch->pattern->nodes, ";"));
    for (int32_t i = 0; i < w.nodes.count; i++)
        w.nodes.at[i] += strspn(w.nodes.at[i], " ");
    trace(&w);

    *test = (plait_case){.conditions = sketch->conditions, .seed = sketch->seed};
    for (int32_t i = 0; i < PLAIT_LETTERS; i++)
        test->sizes[i] = w.is_number['A' + i] ? -1 : sketch->sizes[i];
    if (!(w.out = fmemopen(test->graph, sizeof test->graph - 1, "w")))
        return PLAIT_FAIL("cannot write a graph: %m");
    write_graph(&w);
    fclose(w.out);
    return PLAIT_OK;
}
