#include "io/csv/text_writer.h"

#include "core/byte_mask.h"
#include "core/json.h"
#include "core/number.h"
#include "core/value_text.h"

static void append_char(gs_buffer *out, char character)
{
    gs_buffer_append(out, &character, 1);
}

/* "-5", "-8,39" and a lone "-" compute nothing. */
static bool is_formula(gs_bytes text)
{
    char first = text.data[0];
    if (first != '-' && first != '+')
        return first == '=' || first == '@' || first == '\t' || first == '\r';
    size_t at = 1;
    while (at < text.size && text.data[at] == '-')
        at++;
    if (at == text.size)
        return false;
    for (at = 1; at < text.size; at++) {
        char next = text.data[at];
        if ((next < '0' || next > '9') && next != '.' && next != ',')
            return !gs_number_scan(text, &(gs_number){0});
    }
    return false;
}

/* A semicolon or a tab is quoted whatever the separator, since a spreadsheet may split at it. */
static bool needs_quotes(gs_bytes text, char separator)
{
    static const bool special[256] = {
        ['"'] = true, ['\n'] = true, ['\r'] = true, ['\t'] = true, [';'] = true};
    for (size_t i = 0; i < text.size; i++)
        if (special[(uint8_t)text.data[i]] || text.data[i] == separator)
            return true;
    return text.data[0] == ' ' || text.data[text.size - 1] == ' ';
}

static void append_field(gs_buffer *out, gs_bytes text, bool is_users_text, char separator)
{
    if (text.size == 0)
        return;
    bool quoted = needs_quotes(text, separator);
    if (quoted)
        append_char(out, '"');
    if (is_users_text && is_formula(text))
        append_char(out, '\'');
    if (!quoted) {
        gs_buffer_append(out, text.data, text.size);
        return;
    }
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            append_char(out, '"');
        append_char(out, text.data[i]);
    }
    append_char(out, '"');
}

/* The quick way for short text in a gs_buffer that plainly needs neither quotes nor an apostrophe.
 */
static inline bool append_plain(gs_buffer *out, gs_bytes text, char separator)
{
    if (text.size == 0 || text.size > 2 * (size_t)GS_MASK_BYTES || text.data[text.size - 1] == ' ')
        return false;
    uint32_t special = 0, numeric = 0, all = (uint32_t)gs_mask_first(text.size);
    for (size_t at = 0; at < text.size; at += GS_MASK_BYTES) {
        const char *bytes = text.data + at;
        special |= (gs_mask_between(bytes, 0, '\r') | gs_mask_equal(bytes, '"') |
                    gs_mask_equal(bytes, ';') | gs_mask_equal(bytes, separator))
                   << at;
        numeric |= (gs_mask_between(bytes, '0', '9') | gs_mask_equal(bytes, '.')) << at;
    }
    char first = text.data[0];
    bool is_negative_number = (first == '-') & (((numeric | 1U) & all) == all);
    if (special & all || !((numeric & 1U) | is_negative_number | ((uint8_t)first >= 'A')))
        return false;
    memcpy(gs_buffer_extend(out, text.size), text.data, 2 * (size_t)GS_MASK_BYTES);
    return true;
}

/* Only text and JSON can hold a character that needs quotes. */
static void append_value(gs_buffer *out, const gs_column *column, size_t row, char separator,
                         gs_buffer *scratch)
{
    if (column->type.kind == GS_STRING) {
        if (!append_plain(out, gs_column_bytes(column, row), separator))
            append_field(out, gs_column_bytes(column, row), true, separator);
    } else if (gs_type_is_nested(column->type)) {
        append_field(out, gs_value_text(column, row, scratch), false, separator);
    } else {
        gs_value_append_text(out, column, row);
    }
}

/* Readers pass over an empty line, so a lone empty field is written as a pair of quotes. */
static void end_line(gs_buffer *out, size_t start)
{
    if (out->size == start)
        gs_buffer_append(out, "\"\"", 2);
    append_char(out, '\n');
}

void gs_csv_append_header(gs_buffer *out, const gs_schema *schema, char separator)
{
    size_t start = out->size;
    for (size_t i = 0; i < schema->columns.count; i++) {
        if (i > 0)
            append_char(out, separator);
        append_field(out, gs_bytes_of(schema->columns.items[i].name), true, separator);
    }
    end_line(out, start);
}

void gs_csv_append_rows(gs_buffer *out, const gs_batch *rows, char separator)
{
    gs_buffer scratch = {0};
    for (size_t row = 0; row < rows->rows; row++) {
        size_t start = out->size;
        for (size_t i = 0; i < rows->columns.count; i++) {
            const gs_column *column = &rows->columns.items[i];
            if (i > 0)
                append_char(out, separator);
            if (!gs_column_is_null(column, row))
                append_value(out, column, row, separator, &scratch);
        }
        end_line(out, start);
    }
    gs_buffer_free(&scratch);
}

void gs_json_append_row(gs_buffer *out, const gs_batch *rows, size_t row)
{
    gs_row_append_json(out, &rows->columns, row);
}

void gs_json_append_array(gs_buffer *out, const gs_batch *rows)
{
    gs_buffer_append(out, "[", 1);
    for (size_t row = 0; row < rows->rows; row++) {
        gs_buffer_append(out, ",", row > 0);
        gs_json_append_row(out, rows, row);
    }
    gs_buffer_append(out, "]", 1);
}

void gs_json_append_lines(gs_buffer *out, const gs_batch *rows)
{
    for (size_t row = 0; row < rows->rows; row++) {
        gs_json_append_row(out, rows, row);
        append_char(out, '\n');
    }
}
