/* The tokens of the graph's text. The first error sticks: every later token is the end of the text,
 * so a parser needs to check only in its loops and at its end. */
#ifndef KERNEL_LEXER_H
#define KERNEL_LEXER_H

#include "sdk/base/arena.h"

typedef enum { TOKEN_END, TOKEN_WORD, TOKEN_STRING, TOKEN_NUMBER, TOKEN_MARK } token_kind;

typedef struct {
    plait_arena *arena;
    const char *rest;
    int32_t line;
    bool failed;

    /* The current token. A string's text has its escapes undone. */
    token_kind kind;
    const char *text;
    int32_t token_line;
} lexer;

/* Moves to the next token, and returns the text of the one that it leaves. */
const char *lexer_advance(lexer *l);
/* Whether the token is this word or mark. */
bool lexer_is(const lexer *l, const char *text);
/* If it is, moves on. */
bool lexer_accept(lexer *l, const char *text);
void lexer_expect(lexer *l, const char *text);
/* A word or a string. */
const char *lexer_name(lexer *l);
/* For lists: whether another item comes before `close`, passing over the comma. */
bool lexer_more(lexer *l, const char *close, int64_t items_so_far);

void lexer_expected(lexer *l, const char *what);
/* Stops at an error that is already set, unless `ok`. Returns whether all is still well. */
bool lexer_require(lexer *l, bool ok);

#endif
