#include "query/shape/lexer.h"

#include "core/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    SHOWN_BYTES = 24
};

bool gs_lexer_ended(gs_lexer *lexer)
{
    while (lexer->at < lexer->text.size && isspace((uint8_t)lexer->text.data[lexer->at]))
        lexer->at++;
    return lexer->at == lexer->text.size;
}

bool gs_lexer_take(gs_lexer *lexer, char symbol)
{
    bool found = !gs_lexer_ended(lexer) && lexer->text.data[lexer->at] == symbol;
    lexer->at += found;
    return found;
}

static bool is_in_word(char next)
{
    return isalpha((uint8_t)next);
}

static bool is_in_number(char next)
{
    return (next >= '0' && next <= '9') || next == '.' || next == '-' || next == '+' ||
           next == 'e' || next == 'E';
}

static gs_bytes next_run(gs_lexer *lexer, bool belongs(char))
{
    gs_lexer_ended(lexer);
    gs_bytes run = {lexer->text.data + lexer->at, 0};
    while (lexer->at + run.size < lexer->text.size && belongs(run.data[run.size]))
        run.size++;
    return run;
}

bool gs_lexer_take_word(gs_lexer *lexer, const char *word)
{
    gs_bytes run = next_run(lexer, is_in_word);
    bool found = gs_text_is_word(run, word);
    lexer->at += found ? run.size : 0;
    return found;
}

bool gs_lexer_take_number(gs_lexer *lexer, gs_number *out)
{
    gs_bytes run = next_run(lexer, is_in_number);
    bool found = run.size > 0 && gs_number_scan(run, out);
    lexer->at += found ? run.size : 0;
    return found;
}

gs_status gs_lexer_fail(gs_lexer *lexer, const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (gs_lexer_ended(lexer))
        return gs_fail(lexer->err, GS_BAD_INPUT, "malformed shape at character %zu, its end: %s",
                       lexer->at + 1, cause);
    gs_buffer near = {0};
    gs_text_append_printable(&near, (gs_bytes){lexer->text.data + lexer->at,
                                               GS_MIN(lexer->text.size - lexer->at, SHOWN_BYTES)});
    gs_error_set(lexer->err, "malformed shape at character %zu, near \"%s\": %s", lexer->at + 1,
                 gs_buffer_text(&near), cause);
    gs_buffer_free(&near);
    return GS_BAD_INPUT;
}

gs_status gs_lexer_expect(gs_lexer *lexer, char symbol, const char *expected)
{
    return gs_lexer_take(lexer, symbol) ? GS_OK : gs_lexer_fail(lexer, "expected %s", expected);
}
