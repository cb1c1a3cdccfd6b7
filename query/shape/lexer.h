/* A lexer for WKT and range lists, whose errors name the character at fault. */
#pragma once
#include "core/number.h"

typedef struct {
    gs_bytes text;
    size_t at;
    gs_error *err;
} gs_lexer;

/* Each of these first passes over white space. Those that take leave alone what does not match. */
bool gs_lexer_ended(gs_lexer *lexer);
bool gs_lexer_take(gs_lexer *lexer, char symbol);
bool gs_lexer_take_word(gs_lexer *lexer, const char *word);
bool gs_lexer_take_number(gs_lexer *lexer, gs_number *out);

/* GS_BAD_INPUT, with the lexer's place in the text before the message. */
gs_status gs_lexer_fail(gs_lexer *lexer, const char *format, ...) GS_PRINTF(2);

gs_status gs_lexer_expect(gs_lexer *lexer, char symbol, const char *expected);
