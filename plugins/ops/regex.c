/* RegexFullMatch. Its patterns have RE2's syntax, which is nearly a subset of PCRE2's, and run on
 * PCRE2's automaton. Like RE2's, that never backtracks, so no pattern takes exponential time. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <string.h>

#include "sdk/base/library.h"
#include "sdk/op/rules.h"
#include "sdk/op/tasks.h"

#define PCRE2_FUNCTIONS(X)                                                                         \
    X(pcre2_compile)                                                                               \
    X(pcre2_code_free)                                                                             \
    X(pcre2_dfa_match)                                                                             \
    X(pcre2_get_error_message) X(pcre2_match_data_create) X(pcre2_match_data_free)
static struct { PCRE2_FUNCTIONS(PLAIT_FUNCTION_FIELD) } pcre2;
PLAIT_LIBRARY(library, "libpcre2-8.so.0", pcre2, PCRE2_FUNCTIONS);

/* ---- From RE2's syntax to PCRE2's */

/* What the two read differently, outside a class of characters and inside one. */
static const struct {
    const char *re2, *outside, *inside;
} respellings[] = {
    {"\\v", "\\x0b", "\\x0b"},
    {"\\s", "[\\t\\n\\f\\r\\x20]", "\\t\\n\\f\\r\\x20"},
    {"\\S", "[^\\t\\n\\f\\r\\x20]", "\\x00-\\x08\\x0b\\x0e-\\x1f\\x21-\\x{10ffff}"},
    {"$", "(?:\\z|$(?=\\n^))", "$"}, /* before a newline only in the mode where ^ is after one */
    {"{,", "\\{,", "{,"},
};
enum { MOST_GROWTH = 20 };          /* of a pattern, by these */
enum { LONGEST_PATTERN = 1 << 16 }; /* PCRE2 has no room for the code of many more bytes */

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Look-arounds, references, recursion and verbs, which RE2 lacks and which could take any time. */
static bool is_beyond_re2(const char *at) {
    if (at[0] == '\\')
        return at[1] &&
               (strchr("89GKRXZghHkNV", at[1]) || (at[1] > '0' && at[1] < '8' && !isdigit(at[2])));
    if (!starts_with(at, "(?"))
        return starts_with(at, "(*") || (strchr("*+?", at[0]) && at[1] == '+');
    bool is_named = starts_with(at, "(?P<") || (at[2] == '<' && at[3] != '=' && at[3] != '!');
    return !is_named && !strchr(":)", at[2 + strspn(at + 2, "imsU-")]);
}

/* The length of an escape, a quotation, a named class, the opening of a class, or a byte. */
static size_t token_length(const char *at, bool in_class) {
    const char *closing = starts_with(at, "\\Q")              ? "\\E"
                          : in_class && starts_with(at, "[:") ? ":]"
                                                              : NULL;
    const char *end = closing ? strstr(at + 2, closing) : NULL;
    if (end || starts_with(at, "\\Q"))
        return end ? (size_t)(end + 2 - at) : strlen(at);
    if (at[0] != '[' || in_class)
        return at[0] == '\\' && at[1] ? 2 : 1;
    size_t length = at[1] == '^' ? 2 : 1;
    return length + (at[length] == ']');
}

static bool is_set(const char *at) {
    return starts_with(at, "[:") || (at[0] == '\\' && at[1] && strchr("dDsSwW", at[1]));
}

static plait_status translate(const char *at, char *to) {
    for (bool in_class = false; *at;) {
        if (!in_class && is_beyond_re2(at))
            return PLAIT_FAIL("RE2's syntax does not allow \"%.8s\"", at);
        size_t length = token_length(at, in_class);
        int32_t row = 0;
        while (row < PLAIT_COUNT(respellings) && !starts_with(at, respellings[row].re2))
            row++;
        if (row < PLAIT_COUNT(respellings)) {
            to = stpcpy(to, in_class ? respellings[row].inside : respellings[row].outside);
            length = strlen(respellings[row].re2);
        } else {
            to = mempcpy(to, at, length);
        }
        if (in_class && is_set(at) && at[length] == '-')
            *to++ = '\\'; /* no range can start here, so RE2 takes the hyphen as itself */
        in_class = in_class ? *at != ']' : *at == '[';
        at += length;
    }
    *to = '\0';
    return PLAIT_OK;
}

/* ---- Matching */

static plait_status fail_with(int code) {
    plait_text message = {""};
    pcre2.pcre2_get_error_message(code, (PCRE2_UCHAR *)message.text, sizeof message.text);
    return PLAIT_FAIL("%s", message.text);
}

static plait_status compile(const plait_node *node, pcre2_code **code) {
    const uint32_t options = PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_ALT_CIRCUMFLEX |
                             PCRE2_NO_AUTO_POSSESS;
    PLAIT_SCOPED_ARENA(arena);
    const char *pattern = plait_attr_string(node, "pattern");
    if (strlen(pattern) > LONGEST_PATTERN)
        return PLAIT_FAIL("the pattern is past the limit of %d bytes", LONGEST_PATTERN);
    char *translated = plait_arena_allocate(&arena, strlen(pattern) + 1, MOST_GROWTH);
    PLAIT_TRY(translated ? plait_library_open(&library) : PLAIT_FAILED);
    int error;
    if (translate(pattern, translated) == PLAIT_OK) {
        *code = pcre2.pcre2_compile((PCRE2_SPTR)translated, PCRE2_ZERO_TERMINATED, options, &error,
                                    &(PCRE2_SIZE){0}, NULL);
        if (*code)
            return PLAIT_OK;
        fail_with(error);
    }
    return PLAIT_FAIL_IN("the pattern");
}

static plait_status match_shape(const plait_shape *call) {
    pcre2_code *code;
    PLAIT_TRY(keep_shape(call, PLAIT_STRING_SET));
    call->outputs[0]->dtype = PLAIT_BOOL;
    PLAIT_TRY(compile(call->node, &code));
    pcre2.pcre2_code_free(code);
    return PLAIT_OK;
}

/* It has room for about a thousand states at once, which bounds the time for each character. */
enum { WORKSPACE_INTS = 6000 };

static plait_status match_all(const plait_run *run, const pcre2_code *code,
                              pcre2_match_data *match) {
    PLAIT_SCOPED_ARENA(arena);
    int *workspace = PLAIT_NEW(&arena, int, WORKSPACE_INTS);
    const char *const *texts = run->inputs[0]->data;
    bool *results = run->outputs[0]->data;
    meter m = {run};
    for (int64_t i = 0; workspace && i < plait_tensor_count(run->inputs[0]); i++) {
        PLAIT_TRY(spend(&m, (int64_t)(strlen(texts[i]) + 1) * WORKSPACE_INTS));
        int found = pcre2.pcre2_dfa_match(code, (PCRE2_SPTR)texts[i], PCRE2_ZERO_TERMINATED, 0, 0,
                                          match, NULL, workspace, WORKSPACE_INTS);
        if (found == PCRE2_ERROR_DFA_WSSIZE)
            return PLAIT_FAIL("the pattern has too many ways to match at once");
        if (found < 0 && found != PCRE2_ERROR_NOMATCH)
            return fail_with(found);
        results[i] = found >= 0;
    }
    return workspace ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status match_run(const plait_run *run) {
    pcre2_code *code;
    PLAIT_TRY(compile(run->node, &code));
    pcre2_match_data *match = pcre2.pcre2_match_data_create(1, NULL);
    plait_status status = match ? match_all(run, code, match) : fail_with(PCRE2_ERROR_NOMEMORY);
    pcre2.pcre2_match_data_free(match);
    pcre2.pcre2_code_free(code);
    return status;
}

const plait_op regex_ops[] = {
    PLAIT_OP("RegexFullMatch", 1, 1, .attrs = PLAIT_ATTRS(PLAIT_STRING("pattern", "")),
             .shape = match_shape, .reverse = reverse_shape, .run = match_run),
    {0},
};
