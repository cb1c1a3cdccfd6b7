#include "io/duckdb/quoting.h"

static void append_quoted(gs_buffer *sql, gs_bytes text, char quote)
{
    gs_buffer_append(sql, &quote, 1);
    while (text.size > 0) {
        const char *found = memchr(text.data, quote, text.size);
        size_t size = found ? (size_t)(found + 1 - text.data) : text.size;
        gs_buffer_append(sql, text.data, size);
        gs_buffer_append(sql, &quote, found != NULL);
        text = (gs_bytes){text.data + size, text.size - size};
    }
    gs_buffer_append(sql, &quote, 1);
}

void gs_sql_append_string(gs_buffer *sql, gs_bytes text)
{
    append_quoted(sql, text, '\'');
}

void gs_sql_append_name(gs_buffer *sql, const char *name)
{
    append_quoted(sql, gs_bytes_of(name), '"');
}
