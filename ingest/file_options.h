/* What a user may say about how to read a file, be it of events, a layer, cells or a table. */
#pragma once

/* Borrows its strings, each of which may be NULL. */
typedef struct {
    const char *format;   /* else by the name, and then by the first bytes */
    const char *sublayer; /* which sheet, layer or file of an archive */
    const char *encoding; /* of text; else UTF-8 */
    const char *crs;      /* overrules the file's */
} gs_file_options;
