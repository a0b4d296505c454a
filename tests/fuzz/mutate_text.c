/* Changes a graph's text a word at a time, so that most results still parse and reach the shape
 * rules and the kernels. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

enum { TRIES = 40 };

static const char *const REALS[] = {"nan",   "inf",  "-inf", "0.0",   "-0.0", "-1.0",
                                    "1e-40", "3e38", "1e19", "-1e19", "3e9",  "0.5"};
static const char *const DTYPES[] = {"f32", "f64", "f16",  "bf16",   "i64", "i32", "i16",     "i8",
                                     "u8",  "u64", "bool", "string", "i4",  "u4",  "f8e4m3fn"};

typedef struct edit {
    char *text;
    size_t size, room;
    unsigned seed;
} edit;

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '-';
}

/* 0 unless a word starts there. */
static size_t word_length(const edit *e, size_t at) {
    size_t end = at;
    if (at == 0 || !is_in_word(e->text[at - 1]))
        while (end < e->size && is_in_word(e->text[end]))
            end++;
    return end - at;
}

static void replace(edit *e, size_t at, size_t length, const char *word) {
    size_t new_length = strlen(word);
    if (e->size - length + new_length > e->room)
        return;
    memmove(e->text + at + new_length, e->text + at + length, e->size - at - length);
    memcpy(e->text + at, word, new_length); // NOLINT(bugprone-not-null-terminated-result)
    e->size += new_length - length;
}

/* Sizes and dtypes that had to agree still do. */
static void replace_all(edit *e, const char *old, const char *word) {
    size_t length = strlen(old);
    for (size_t at = e->size; at-- > 0;)
        if (word_length(e, at) == length && memcmp(e->text + at, old, length) == 0)
            replace(e, at, length, word);
}

/* What may stand for a word, given the character after it; empty if it is better left. */
static plait_text substitute(edit *e, const char *word, char next) {
    plait_text other = {""};
    bool is_number = isdigit((unsigned char)word[word[0] == '-']);
    if (is_number && strpbrk(word, ".e"))
        plait_text_add(&other, "%s", PICK_FROM(&e->seed, REALS));
    else if (is_number && pick(&e->seed, 12) == 0)
        plait_text_add(&other, "%s,%zu", word, pick(&e->seed, 3));
    else if (is_number && pick(&e->seed, 20) == 0)
        plait_text_add(&other, "N");
    else if (is_number)
        plait_text_add(&other, "%" PRId64, telling_integer(&e->seed));
    else if (strcmp(word, "random") == 0 && pick(&e->seed, 2))
        plait_text_add(&other, "{%s}", PICK_FROM(&e->seed, REALS));
    else if (next == '[' && pick(&e->seed, 3) == 0)
        plait_text_add(&other, "%s", PICK_FROM(&e->seed, DTYPES));
    else if ((next == ',' || next == ')') && pick(&e->seed, 10) == 0)
        plait_text_add(&other, "_");
    return other;
}

/* Leaves a list one shorter, or a tensor with one axis fewer. */
static bool drop_item(edit *e, size_t at, size_t length) {
    bool has_comma = e->text[at + length] == ',';
    if (!has_comma && (at == 0 || e->text[at - 1] != '['))
        return false;
    replace(e, at, length + has_comma, "");
    return true;
}

static bool change_word(edit *e, size_t at) {
    while (at < e->size && !word_length(e, at))
        at++;
    size_t length = word_length(e, at);
    if (at + length == e->size)
        return false;
    if (pick(&e->seed, 25) == 0)
        return drop_item(e, at, length);
    plait_text word = {""};
    plait_text_add(&word, "%.*s", (int)length, e->text + at);
    plait_text other = substitute(e, word.text, e->text[at + length]);
    if (!other.text[0])
        return false;
    if (other.text[0] != '_' && pick(&e->seed, 3) == 0)
        replace_all(e, word.text, other.text);
    else
        replace(e, at, length, other.text);
    return true;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    edit e = {(char *)data, size, room, seed};
    if (size > 0 && pick(&e.seed, 16) != 0)
        for (int32_t i = 0; i < TRIES; i++)
            if (change_word(&e, pick(&e.seed, size)))
                return e.size;
    return LLVMFuzzerMutate(data, size, room);
}
