#include "kernel/text/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool lexer_require(lexer *l, bool ok) {
    if (!ok && !l->failed) {
        plait_prefix_error("line %d", l->token_line);
        *l = (lexer){.arena = l->arena, .failed = true, .kind = TOKEN_END, .text = "", .rest = ""};
    }
    return !l->failed;
}

void lexer_expected(lexer *l, const char *what) {
    if (l->failed)
        return;
    plait_set_error("expected %s, and found '%s'", what,
                    l->kind == TOKEN_END ? "the end" : l->text);
    lexer_require(l, false);
}

static void skip_blanks(lexer *l) {
    for (; isspace((unsigned char)*l->rest) || *l->rest == '#'; l->rest++) {
        if (*l->rest == '#')
            l->rest += strcspn(l->rest, "\n") - 1;
        l->line += *l->rest == '\n';
    }
}

static size_t string_length(const char *start) {
    const char *c = start + 1;
    while (*c && *c != '"' && *c != '\n')
        c += c[0] == '\\' && c[1] ? 2 : 1;
    return *c == '"' ? (size_t)(c + 1 - start) : 0;
}

static plait_status unescape(char *text) {
    char *out = text;
    for (const char *c = text + 1; *c != '"'; c++) {
        if (c[0] != '\\') {
            *out++ = *c;
        } else if (c[1] == '"' || c[1] == '\\') {
            *out++ = *++c;
        } else if (c[1] == 'x' && isxdigit((unsigned char)c[2]) && isxdigit((unsigned char)c[3])) {
            if (!(*out++ = (char)strtol((char[]){c[2], c[3], '\0'}, NULL, 16)))
                return PLAIT_FAIL("a string holds a NUL character");
            c += 3;
        } else {
            return PLAIT_FAIL("a string has an escape other than \\\", \\\\ or \\xNN");
        }
    }
    *out = '\0';
    return PLAIT_OK;
}

static size_t measure(lexer *l) {
    const char *c = l->rest;
    if (*c == '"') {
        l->kind = TOKEN_STRING;
        return string_length(c);
    }
    if (*c == '-' || isdigit((unsigned char)c[*c == '.'])) {
        l->kind = TOKEN_NUMBER;
        for (c++; isalnum((unsigned char)*c) || *c == '.' ||
                  (*c && strchr("+-", *c) && tolower(c[-1]) == 'e');)
            c++;
        return c - l->rest;
    }
    while (isalnum((unsigned char)*c) || *c == '_')
        c++;
    l->kind = c > l->rest ? TOKEN_WORD : *c ? TOKEN_MARK : TOKEN_END;
    return l->kind == TOKEN_MARK ? (strncmp(c, "...", 3) == 0 ? 3 : 1) : (size_t)(c - l->rest);
}

const char *lexer_advance(lexer *l) {
    const char *left = l->text;
    if (l->failed)
        return left;
    skip_blanks(l);
    l->token_line = l->line;
    size_t length = measure(l);
    bool open_string = l->kind == TOKEN_STRING && length == 0;
    if (open_string)
        plait_set_error("a string is not closed");
    char *text = open_string ? NULL : PLAIT_NEW(l->arena, char, length + 1);
    if (!lexer_require(l, text != NULL) || !text)
        return left;
    l->text = memcpy(text, l->rest, length);
    l->rest += length;
    if (l->kind == TOKEN_STRING)
        lexer_require(l, unescape(text) == PLAIT_OK);
    return left;
}

bool lexer_is(const lexer *l, const char *text) {
    return l->kind != TOKEN_STRING && strcmp(l->text, text) == 0;
}

bool lexer_accept(lexer *l, const char *text) {
    bool found = lexer_is(l, text);
    if (found)
        lexer_advance(l);
    return found;
}

void lexer_expect(lexer *l, const char *text) {
    plait_text quoted = {""};
    plait_text_add(&quoted, "'%s'", text);
    if (!lexer_accept(l, text))
        lexer_expected(l, quoted.text);
}

const char *lexer_name(lexer *l) {
    if (l->kind != TOKEN_WORD && l->kind != TOKEN_STRING)
        lexer_expected(l, "a name");
    return lexer_advance(l);
}

bool lexer_more(lexer *l, const char *close, int64_t items_so_far) {
    if (lexer_accept(l, close))
        return false;
    if (items_so_far > 0)
        lexer_expect(l, ",");
    return !l->failed;
}
