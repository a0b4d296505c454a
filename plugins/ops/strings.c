/* Joining, comparing, splitting and normalising strings. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "plugins/ops/shared/lines.h"
#include "sdk/base/map.h"
#include "sdk/base/walk.h"
#include "sdk/op/rules.h"

/* Room for a string of that length, which lasts for the run. */
static char *new_string(const plait_run *run, size_t length) {
    return run->keep(run, length + 1);
}

/* ---- StringConcat and plait.StringEqual */

typedef plait_status (*pair_fn)(const plait_run *run, const char *a, const char *b, void *result);

static plait_status for_each_pair(const plait_run *run, pair_fn fn) {
    plait_walk walk;
    const plait_tensor *tensors[] = {run->outputs[0], run->inputs[0], run->inputs[1]};
    meter m = {run};
    for (plait_walk_start(&walk, 3, tensors); walk.rows_left; plait_walk_next(&walk))
        for (int64_t i = 0; i < walk.length; i++) {
            const char *a = *(const char **)(walk.at[1] + i * walk.step[1]);
            const char *b = *(const char **)(walk.at[2] + i * walk.step[2]);
            PLAIT_TRY(spend(&m, (int64_t)(strlen(a) + strlen(b) + 1)));
            PLAIT_TRY(fn(run, a, b, walk.at[0] + i * walk.step[0]));
        }
    return PLAIT_OK;
}

static plait_status concat_shape(const plait_shape *call) {
    call->outputs[0]->dtype = PLAIT_STRING;
    PLAIT_TRY(plait_share_dtype(call, 0, 2, PLAIT_STRING_SET));
    return plait_broadcast_inputs(call);
}

static plait_status concat(const plait_run *run, const char *a, const char *b, void *result) {
    char *joined = *(char **)result = new_string(run, strlen(a) + strlen(b));
    if (!joined)
        return PLAIT_FAILED;
    stpcpy(stpcpy(joined, a), b);
    return PLAIT_OK;
}

static plait_status concat_run(const plait_run *run) {
    return for_each_pair(run, concat);
}

static plait_status equal_shape(const plait_shape *call) {
    PLAIT_TRY(concat_shape(call));
    call->outputs[0]->dtype = PLAIT_BOOL;
    return PLAIT_OK;
}

static plait_status equal(const plait_run *run, const char *a, const char *b, void *result) {
    *(bool *)result = strcmp(a, b) == 0;
    return PLAIT_OK;
}

static plait_status equal_run(const plait_run *run) {
    return for_each_pair(run, equal);
}

/* ---- StringSplit */

#define BLANKS " \t\n\v\f\r"

typedef struct {
    const char *delimiter; /* "" for any run of blanks */
    int64_t splits_left;   /* negative for no limit */
    const char *rest;      /* NULL after the last piece */
} splitter;

static splitter splitter_of(const plait_node *node, const char *text) {
    int64_t most = plait_attr_of(node, "maxsplit") ? plait_attr_int(node, "maxsplit") : -1;
    return (splitter){plait_attr_string(node, "delimiter"), PLAIT_MAX(most, -1), text};
}

/* Where the next piece begins, or NULL if there is none. */
static const char *next_piece(splitter *s, size_t *length) {
    const char *piece = s->rest;
    bool by_blanks = !*s->delimiter;
    if (!piece || (by_blanks && !*(piece += strspn(piece, BLANKS))))
        return NULL;
    const char *end = s->splits_left-- == 0 ? NULL
                      : by_blanks           ? strpbrk(piece, BLANKS)
                                            : strstr(piece, s->delimiter);
    s->rest = end ? end + strlen(s->delimiter) : NULL;
    *length = end ? (size_t)(end - piece) : strlen(piece);
    while (by_blanks && strchr(BLANKS, piece[*length - 1]))
        --*length;
    return piece;
}

static plait_status split_shape(const plait_shape *call) {
    const plait_type *in = call->inputs[0];
    plait_type *pieces = call->outputs[0];
    PLAIT_TRY(plait_need_dtype(call, 0, PLAIT_STRING_SET));
    pieces->dtype = PLAIT_STRING;
    set_output(call, 1, PLAIT_I64, in);
    PLAIT_TRY(plait_set_rank(pieces, in->rank < 0 ? -1 : in->rank + 1));
    for (int32_t axis = 0; axis < in->rank; axis++)
        pieces->dims[axis] = in->dims[axis];
    return PLAIT_OK;
}

static int64_t count_pieces(splitter s) {
    int64_t count = 0;
    while (next_piece(&s, &(size_t){0}))
        count++;
    return count;
}

static plait_status store_pieces(const plait_run *run, splitter s, const char **pieces) {
    char *memory = new_string(run, strlen(s.rest));
    size_t length;
    for (const char *piece; memory && (piece = next_piece(&s, &length)); memory += length + 1)
        *pieces++ = memcpy(memory, piece, length);
    return memory ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status split_run(const plait_run *run) {
    plait_tensor shape = *run->inputs[0];
    const char *const *texts = shape.data;
    int64_t count = plait_tensor_count(&shape), widest = 0;
    if (run->n_outputs > 1)
        PLAIT_TRY(run->allocate_output(run, 1, shape.rank, shape.dims));
    meter m = {run};
    for (int64_t i = 0; i < count; i++) {
        PLAIT_TRY(spend(&m, (int64_t)strlen(texts[i]) + 1));
        int64_t n_pieces = count_pieces(splitter_of(run->node, texts[i]));
        widest = PLAIT_MAX(widest, n_pieces);
        if (run->n_outputs > 1)
            ((int64_t *)run->outputs[1]->data)[i] = n_pieces;
    }
    shape.dims[shape.rank] = widest;
    PLAIT_TRY(run->allocate_output(run, 0, shape.rank + 1, shape.dims));
    fill_blank(run->outputs[0]);
    const char **pieces = run->outputs[0]->data;
    for (int64_t i = 0; widest > 0 && i < count; i++)
        PLAIT_TRY(store_pieces(run, splitter_of(run->node, texts[i]), pieces + i * widest));
    return PLAIT_OK;
}

/* ---- StringNormalizer */

#define CASE_CHANGES "NONE LOWER UPPER"
typedef wint_t (*case_fn)(wint_t character);

/* The string with each character's case changed, in a locale that knows UTF-8. NULL on failure. */
static const char *recased(const plait_run *run, const char *text, case_fn change) {
    if (!change)
        return text;
    size_t left = strlen(text);
    char *result = new_string(run, 2 * left); /* no character grows by more than half */
    mbstate_t state = {0};
    for (char *to = result; result && left > 0;) {
        wchar_t character;
        size_t length = mbrtowc(&character, text, left, &state);
        if (length > left) {
            plait_set_error("a string is not valid UTF-8");
            return NULL;
        }
        to += wcrtomb(to, (wchar_t)change(character), &state);
        text += length;
        left -= length;
    }
    return result;
}

static plait_status normalizer_shape(const plait_shape *call) {
    const char *locale = plait_attr_string(call->node, "locale");
    plait_type *out = call->outputs[0];
    PLAIT_TRY(need_choice(call->node, "case_change_action", CASE_CHANGES));
    if (strncmp(locale, "tr", 2) == 0 || strncmp(locale, "az", 2) == 0)
        return PLAIT_FAIL("the locale \"%s\" has cases of its own, which are not supported",
                          locale);
    PLAIT_TRY(plait_need_rank(call, 0, 1, 2));
    PLAIT_TRY(keep_shape(call, PLAIT_STRING_SET));
    out->dtype = PLAIT_STRING;
    if (out->rank == 2 && plait_dim_differs(out->dims[0], 1))
        return PLAIT_FAIL("input 0 is %s, but must have one row", plait_type_text(out).text);
    if (out->rank > 0)
        out->dims[out->rank - 1] = PLAIT_DIM_UNKNOWN;
    return PLAIT_OK;
}

typedef PLAIT_ARRAY(const char *) string_array;

static plait_status drop_stop_words(const plait_run *run, plait_arena *arena, string_array *kept) {
    case_fn fold = plait_attr_int(run->node, "is_case_sensitive") ? NULL : towlower;
    const plait_attr *listed = plait_attr_of(run->node, "stopwords");
    plait_map stop_words = {0};
    for (int64_t i = 0; listed && i < listed->count; i++) {
        const char *word = recased(run, ((const char *const *)listed->data)[i], fold);
        void **slot = word ? plait_map_slot(arena, &stop_words, word, strlen(word)) : NULL;
        if (!slot)
            return PLAIT_FAILED;
        *slot = &stop_words;
    }
    const char *const *words = run->inputs[0]->data;
    for (int64_t i = 0; i < plait_tensor_count(run->inputs[0]); i++) {
        const char *word = recased(run, words[i], listed ? fold : NULL);
        if (!word)
            return PLAIT_FAILED;
        if (!plait_map_get(&stop_words, word, strlen(word)))
            PLAIT_TRY(PLAIT_PUSH(arena, *kept, words[i]));
    }
    return kept->count > 0 ? PLAIT_OK : PLAIT_PUSH(arena, *kept, "");
}

static plait_status normalize(const plait_run *run) {
    PLAIT_SCOPED_ARENA(arena);
    static const case_fn changes[] = {NULL, towlower, towupper};
    case_fn change = changes[choice_of(run->node, "case_change_action", CASE_CHANGES)];
    int32_t rank = run->inputs[0]->rank;
    string_array kept = {0};
    PLAIT_TRY(drop_stop_words(run, &arena, &kept));
    PLAIT_TRY(run->allocate_output(run, 0, rank, &((int64_t[]){1, kept.count})[2 - rank]));
    const char **results = run->outputs[0]->data;
    for (int32_t i = 0; i < kept.count; i++)
        if (!(results[i] = recased(run, kept.at[i], change)))
            return PLAIT_FAILED;
    return PLAIT_OK;
}

static plait_status normalizer_run(const plait_run *run) {
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!unicode)
        return PLAIT_FAIL("the system's locale C.UTF-8 cannot be loaded: %m");
    locale_t before = uselocale(unicode);
    plait_status status = normalize(run);
    uselocale(before);
    freelocale(unicode);
    return status;
}

const plait_op strings_ops[] = {
    PLAIT_OP("StringConcat", 2, 2, .shape = concat_shape, .reverse = reverse_dtypes,
             .run = concat_run),
    PLAIT_OP("StringEqual", 2, 2, .domain = "plait", .flags = PLAIT_OP_COMMUTATIVE,
             .shape = equal_shape, .run = equal_run),
    PLAIT_OP_WITH_OUTPUTS(
        "StringSplit", 1, 1, 2, .flags = PLAIT_OP_SIZES_ITSELF,
        .attrs = PLAIT_ATTRS(PLAIT_STRING("delimiter", ""), PLAIT_OMITTABLE(INT, "maxsplit")),
        .shape = split_shape, .reverse = reverse_dtype, .run = split_run),
    PLAIT_OP("StringNormalizer", 1, 1, .flags = PLAIT_OP_SIZES_ITSELF,
             .attrs = PLAIT_ATTRS(
                 PLAIT_STRING("case_change_action", "NONE"), PLAIT_INT("is_case_sensitive", 0),
                 PLAIT_OMITTABLE(STRING, "locale"), PLAIT_OMITTABLE(STRINGS, "stopwords")),
             .shape = normalizer_shape, .reverse = reverse_dtype, .run = normalizer_run),
    {0},
};
