#include "query/output/output.h"

#include "core/text.h"
#include "core/value_text.h"

#include <locale.h>
#include <wchar.h>

enum {
    MAX_WIDTH = 60, /* a longer value is not cut, but no longer moves the others */
    HEADING = -2,
    RULE = -1,
};

typedef struct {
    gs_buffer text, scratch;
    size_t width;
} cell;

static size_t width_on_screen(gs_bytes text)
{
    size_t width = 0;
    for (size_t at = 0, size; at < text.size; at += size) {
        wchar_t letter = 0;
        size = mbrtowc(&letter, text.data + at, text.size - at, &(mbstate_t){0});
        size = size == 0 || size > text.size ? 1 : size;
        width += wcwidth(letter) < 0 ? 1 : (size_t)wcwidth(letter);
    }
    return width;
}

static void format_cell(cell *out, const gs_column *column, ptrdiff_t row)
{
    out->text.size = 0;
    if (row == HEADING)
        gs_text_append_printable(&out->text, gs_bytes_of(column->name));
    else if (row != RULE && gs_column_is_null(column, (size_t)row))
        gs_buffer_printf(&out->text, "NULL");
    else if (row != RULE)
        gs_text_append_printable(&out->text, gs_value_text(column, (size_t)row, &out->scratch));
    out->width = width_on_screen(gs_buffer_bytes(&out->text));
}

static void pad(gs_buffer *out, char filler, size_t count)
{
    memset(gs_buffer_extend(out, count), filler, count);
}

static void append_line(const gs_text_table *table, const gs_batch *rows, ptrdiff_t row, cell *next,
                        gs_buffer *out)
{
    for (size_t i = 0; i < rows->columns.count; i++) {
        const gs_column *column = &rows->columns.items[i];
        format_cell(next, column, row);
        size_t spare = table->widths[i] - GS_MIN(next->width, table->widths[i]);
        bool is_last = i + 1 == rows->columns.count;
        bool is_right =
            row == RULE || (column->type.kind >= GS_INT32 && column->type.kind <= GS_DECIMAL);
        pad(out, row == RULE ? '-' : ' ', is_right ? spare : 0);
        gs_buffer_append(out, next->text.data, next->text.size);
        pad(out, ' ', is_last ? 0 : 2 + (is_right ? 0 : spare));
    }
    gs_buffer_append(out, "\n", 1);
}

void gs_text_table_append(gs_text_table *table, const gs_batch *rows, gs_buffer *out)
{
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0),
             before = uselocale(unicode);
    cell next = {0};
    ptrdiff_t first = table->widths ? 0 : HEADING, end = (ptrdiff_t)rows->rows;
    if (!table->widths) {
        table->widths = gs_alloc(rows->columns.count, sizeof *table->widths);
        for (size_t i = 0; i < rows->columns.count; i++) {
            for (ptrdiff_t row = HEADING; row < end; row++) {
                format_cell(&next, &rows->columns.items[i], row);
                table->widths[i] = GS_MAX(table->widths[i], GS_MIN(next.width, MAX_WIDTH));
            }
        }
    }
    for (ptrdiff_t row = first; row < end; row++)
        append_line(table, rows, row, &next, out);
    gs_buffer_free(&next.text);
    gs_buffer_free(&next.scratch);
    uselocale(before);
    if (unicode)
        freelocale(unicode);
}

void gs_text_table_free(gs_text_table *table)
{
    free(table->widths);
    *table = (gs_text_table){0};
}
