/* Detects a CSV file's separator, header and decimal mark from a sample of its start. */
#pragma once
#include "ingest/source/files/input.h"

typedef struct {
    char separator;
    char decimal_mark;  /* '.', ',', or 0 if the sample does not show it */
    bool is_headerless; /* `header` is then the first row, and the columns are OpenCelliD's */
    gs_bytes header;    /* within the sample, without its line ending */
    int64_t header_line;
} gs_csv_layout;

/* Whether the whole of `text` has a row with the columns that `options` ask for. */
bool gs_csv_has_header(gs_bytes text, const gs_input_reader_options *options);

/* The header is the first row, by any usual separator, that has the columns that `options` ask for;
 * failing that, the first of the fullest. `schema` gets its columns: none if there are no rows. */
gs_status gs_csv_find_layout(gs_bytes sample, bool at_end, const gs_input_reader_options *options,
                             gs_csv_layout *out, gs_schema *schema, gs_error *err);
