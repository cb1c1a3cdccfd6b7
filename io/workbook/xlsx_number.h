/* A spreadsheet's numbers, which their format may turn into dates and times. */
#pragma once
#include "core/buffer.h"

/* What a format shows: neither, either or both. */
enum {
    GS_SHOWS_DATE = 1,
    GS_SHOWS_TIME = 2,
};

/* For a built-in format's id, and for a code such as "dd.mm.yyyy hh:mm". */
unsigned gs_xlsx_builtin_format(long id);
unsigned gs_xlsx_custom_format(const char *code);

/* Appends the value whole, to the millisecond, however little of it the format `shows`. */
void gs_xlsx_append_number(gs_buffer *csv, double value, unsigned shows, bool counts_from_1904);
