#include "query/sql/tokens.h"

#include "io/duckdb/quoting.h"

#include <ctype.h>

static bool is_in_word(char next)
{
    return isalnum((uint8_t)next) || next == '_' || (uint8_t)next >= 0x80;
}

/* Each skip_ function stops at the end of the text if nothing closes what `at` opens. */
static const char *skip_quoted(const char *at, bool has_escapes)
{
    const char stops[] = {*at, has_escapes ? '\\' : '\0', '\0'};
    for (at++; *(at += strcspn(at, stops)) && at[1]; at += 2)
        if (*at == stops[0] && at[1] != stops[0])
            break;
    return at + (*at != '\0');
}

static const char *skip_comment(const char *at)
{
    size_t depth = 0;
    do {
        bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        depth = depth + opens - closes;
        at += 1 + (opens || closes);
    } while (depth > 0 && *at);
    return at;
}

/* NULL unless a string like $tag$...$tag$ starts here. */
static const char *skip_dollar_quoted(const char *at)
{
    size_t size = 1;
    while (is_in_word(at[size]))
        size++;
    if (at[size++] != '$')
        return NULL;
    for (const char *end = at + size; (end = strchr(end, '$')); end++)
        if (strncmp(end, at, size) == 0)
            return end + size;
    return at + strlen(at);
}

static gs_token token(gs_token_kind kind, const char *start, const char *end)
{
    return (gs_token){kind, {start, (size_t)(end - start)}};
}

gs_token gs_token_at(const char *sql)
{
    const char *end = sql;
    if (!*sql)
        return token(GS_TOKEN_END, sql, sql);
    if (isspace((uint8_t)*sql))
        return token(GS_TOKEN_SPACE, sql, sql + 1);
    if (sql[0] == '-' && sql[1] == '-')
        return token(GS_TOKEN_SPACE, sql, sql + strcspn(sql, "\r\n"));
    if (sql[0] == '/' && sql[1] == '*')
        return token(GS_TOKEN_SPACE, sql, skip_comment(sql));
    if (*sql == '\'' || *sql == '"')
        return token(GS_TOKEN_QUOTED, sql, skip_quoted(sql, false));
    if ((*sql == 'e' || *sql == 'E') && sql[1] == '\'')
        return token(GS_TOKEN_QUOTED, sql, skip_quoted(sql + 1, true));
    if (*sql == '$' && skip_dollar_quoted(sql))
        return token(GS_TOKEN_QUOTED, sql, skip_dollar_quoted(sql));
    while (is_in_word(*end) || (end > sql && *end == '$'))
        end++;
    return end > sql ? token(GS_TOKEN_WORD, sql, end) : token(GS_TOKEN_SYMBOL, sql, sql + 1);
}

gs_token gs_token_after_space(const char *sql)
{
    gs_token next = gs_token_at(sql);
    while (next.kind == GS_TOKEN_SPACE)
        next = gs_token_at(gs_token_end(next));
    return next;
}

const char *gs_sql_phrase_end(const char *sql)
{
    size_t depth = 0;
    for (gs_token next = gs_token_at(sql);; next = gs_token_at(gs_token_end(next))) {
        depth += gs_token_is_symbol(next, '(');
        if (next.kind == GS_TOKEN_END || gs_token_is_symbol(next, ';') ||
            (gs_token_is_symbol(next, ')') && depth-- == 0))
            return next.text.data;
    }
}

gs_strings gs_sql_statements(const char *sql)
{
    gs_strings statements = {0};
    while (*sql) {
        const char *end = gs_sql_phrase_end(sql);
        while (*end == ')')
            end = gs_sql_phrase_end(end + 1);
        if (gs_token_after_space(sql).text.data < end)
            *gs_list_add(&statements) = gs_strndup(sql, (size_t)(end - sql));
        sql = end + (*end != '\0');
    }
    return statements;
}

void gs_sql_append_internal_name(gs_buffer *sql, const char *table)
{
    char *name = gs_format(GS_INTERNAL_PREFIX "%s", table);
    gs_sql_append_name(sql, name);
    free(name);
}
