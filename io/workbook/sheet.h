/* A workbook's sheets, each as CSV. */
#pragma once
#include "core/buffer.h"

#define GS_WORKBOOK_DAMAGED "the workbook is damaged, cut short or has a password"

typedef struct {
    char *name;
    gs_buffer csv; /* a line for each row, empty ones too; dates start with the year */
} gs_sheet;

typedef GS_LIST(gs_sheet) gs_sheets;

/* Returns the new sheet's CSV, whose address lasts until the next is added. */
gs_buffer *gs_sheets_add(gs_sheets *sheets, const char *name);
void gs_sheets_free(gs_sheets *sheets);

/* Appends a cell's text as a field. */
void gs_sheet_append_text(gs_buffer *csv, const char *cell);
