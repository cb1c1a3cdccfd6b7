#include "serve/postgres/words.h"

#include <ctype.h>
#include <strings.h>

static bool is_spelt(gs_token token, const char *word, size_t size)
{
    size_t quote = *token.text.data == '"';
    return token.text.size == size + 2 * quote &&
           strncasecmp(token.text.data + quote, word, size) == 0;
}

bool gs_sql_take(const char **at, const char *phrase)
{
    const char *end = *at;
    for (size_t size; (size = strcspn(phrase, " ")) > 0; phrase += size + (phrase[size] == ' ')) {
        gs_token next = gs_token_after_space(end);
        if (!is_spelt(next, phrase, size))
            return false;
        end = gs_token_end(next);
    }
    *at = end;
    return true;
}

char *gs_sql_take_name(const char **at)
{
    gs_token token = gs_token_after_space(*at);
    const char *from = token.text.data, *end = gs_token_end(token);
    char quote = *from == '"' || *from == '\'' ? *from : '\0';
    if (!quote && token.kind != GS_TOKEN_WORD)
        return NULL;
    char *name = gs_alloc(token.text.size + 1, 1), *to = name;
    for (from += quote != 0; from < end; from++) {
        /* Within quotes, a quote is doubled. */
        from += *from == quote;
        if (from == end)
            break;
        *to++ = (char)(quote ? *from : tolower((uint8_t)*from));
    }
    *at = end;
    return name;
}
