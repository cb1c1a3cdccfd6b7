/* Splits delimited text into records and fields. Lines end in LF, CRLF or CR. */
#pragma once
#include "core/buffer.h"

typedef struct {
    gs_bytes text; /* without its quotes, or the spaces around it */
    bool has_doubled_quotes;
} gs_csv_field;

/* Borrows the text. Empty when zeroed; use it again and again, then free `fields.items`. */
typedef struct {
    GS_LIST(gs_csv_field) fields; /* no more than GS_MAX_COLUMNS + 1 are kept */
    size_t filled;                /* how many there are up to the last that is not empty */
    gs_bytes text;                /* without its line ending */
    size_t size;                  /* with it */
    int64_t lines;
    bool is_ascii; /* for certain */
} gs_csv_record;

typedef enum {
    GS_CSV_WHOLE,
    GS_CSV_UNFINISHED, /* only more text can tell */
    GS_CSV_BAD_QUOTE,  /* a field's opening quote has no closing one at the field's end */
} gs_csv_outcome;

typedef enum {
    GS_CSV_AT_END = 1,       /* nothing follows the text */
    GS_CSV_PLAIN_QUOTES = 2, /* quotes are ordinary characters, so a record is one line */
} gs_csv_flag;

gs_csv_outcome gs_csv_split(gs_bytes text, char separator, unsigned flags, gs_csv_record *out);

void gs_csv_append_field(gs_buffer *out, gs_csv_field field);
