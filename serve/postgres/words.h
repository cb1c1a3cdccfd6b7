/* Reading SQL word by word. Each gs_sql_take function moves `*at` past what it finds, and leaves it
 * alone otherwise. */
#pragma once
#include "query/sql/tokens.h"

/* `phrase` is keywords and symbols with spaces between them, such as "time zone" or "( )". A name
 * in double quotes matches too. */
bool gs_sql_take(const char **at, const char *phrase);

/* A name or a string, without its quotes or else in lower case; or NULL. The caller frees it. */
char *gs_sql_take_name(const char **at);

static inline bool gs_sql_is_at_end(const char *at)
{
    return gs_token_after_space(at).kind == GS_TOKEN_END;
}

static inline bool gs_token_is_string(gs_token token)
{
    return token.kind == GS_TOKEN_QUOTED && *token.text.data != '"';
}
