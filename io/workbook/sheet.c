#include "io/workbook/sheet.h"

#include "core/text.h"

gs_buffer *gs_sheets_add(gs_sheets *sheets, const char *name)
{
    gs_sheet *sheet = gs_list_add(sheets);
    *sheet = (gs_sheet){.name = gs_strdup(name)};
    return &sheet->csv;
}

void gs_sheets_free(gs_sheets *sheets)
{
    for (size_t i = 0; i < sheets->count; i++) {
        free(sheets->items[i].name);
        gs_buffer_free(&sheets->items[i].csv);
    }
    free(sheets->items);
    *sheets = (gs_sheets){0};
}

void gs_sheet_append_text(gs_buffer *csv, const char *cell)
{
    gs_bytes text = gs_text_trim(gs_bytes_of(cell));
    if (text.size == 0)
        return;
    gs_buffer_append(csv, "\"", 1);
    for (const char *at = text.data; at < text.data + text.size; at++)
        gs_buffer_append(csv, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    gs_buffer_append(csv, "\"", 1);
}
