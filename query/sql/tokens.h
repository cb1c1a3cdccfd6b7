/* A minimal SQL tokeniser, to find where a statement or a call ends. */
#pragma once
#include "core/buffer.h"

typedef enum {
    GS_TOKEN_END,
    GS_TOKEN_SPACE, /* or a comment */
    GS_TOKEN_WORD,
    GS_TOKEN_QUOTED, /* a string or a name */
    GS_TOKEN_SYMBOL,
} gs_token_kind;

typedef struct {
    gs_token_kind kind;
    gs_bytes text;
} gs_token;

gs_token gs_token_at(const char *sql);

/* The first after any space. */
gs_token gs_token_after_space(const char *sql);

static inline const char *gs_token_end(gs_token token)
{
    return token.text.data + token.text.size;
}

static inline bool gs_token_is_symbol(gs_token token, char symbol)
{
    return token.kind == GS_TOKEN_SYMBOL && *token.text.data == symbol;
}

/* The first semicolon, or ")" that closes nothing after `sql`, or else the end of the text. */
const char *gs_sql_phrase_end(const char *sql);

/* The statements that are not empty, without their semicolons. The caller frees them. */
gs_strings gs_sql_statements(const char *sql);

#define GS_INTERNAL_PREFIX "gs_internal_"

/* Appends the name by which a view reaches a table, whatever its reader may name or has defined. */
void gs_sql_append_internal_name(gs_buffer *sql, const char *table);
