#include "ingest/source/files/partition.h"

#include "core/text.h"

#include <ctype.h>

/* As for Hive, a percent sign that starts no escape is itself. */
static gs_buffer unescape(const char *at, const char *end)
{
    gs_buffer text = {0};
    for (; at < end; at++) {
        char byte = *at;
        if (byte == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        gs_buffer_append(&text, &byte, 1);
    }
    return text;
}

static void set_value(gs_columns *columns, const char *name, gs_bytes value)
{
    gs_column *column = gs_columns_find(columns, name);
    if (!column)
        column = gs_columns_add(columns, gs_column_new(name, gs_type_of(GS_STRING)));
    gs_column_truncate(column, 0);
    if (gs_bytes_equal(value, gs_bytes_of("__HIVE_DEFAULT_PARTITION__")))
        gs_column_add_nulls(column, 1);
    else
        gs_column_add_bytes(column, value);
}

gs_status gs_folder_columns(const char *path, gs_columns *out, gs_error *err)
{
    *out = (gs_columns){0};
    bool is_text = true;
    for (const char *end = strchr(path, '/'); end && is_text;
         path = end + 1, end = strchr(path, '/')) {
        const char *equals = memchr(path, '=', (size_t)(end - path));
        if (!equals || equals == path)
            continue;
        gs_buffer name = unescape(path, equals), value = unescape(equals + 1, end);
        is_text =
            gs_text_is_utf8(gs_buffer_bytes(&name)) && gs_text_is_utf8(gs_buffer_bytes(&value));
        if (is_text)
            set_value(out, gs_buffer_text(&name), gs_buffer_bytes(&value));
        gs_buffer_free(&name);
        gs_buffer_free(&value);
    }
    return is_text ? GS_OK : gs_fail(err, GS_BAD_INPUT, "the name of a partition is not UTF-8");
}
