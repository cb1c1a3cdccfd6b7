/* A file of features, opened with the reader that events have, and the role of each column. */
#pragma once
#include "index/load/feature_file.h"
#include "index/load/shape_column.h"
#include "ingest/source/files/reader.h"

#define GS_NO_COLUMN SIZE_MAX

/* Closed when zeroed. It must not be moved while it is open. */
typedef struct {
    gs_input_reader_options options;
    gs_input_reader *reader;
    gs_schema columns;  /* the file's own */
    size_t id, shape;   /* among those, or GS_NO_COLUMN */
    size_t *attributes; /* the column of each attribute */
    gs_shape_parser parser;
} gs_feature_table;

/* Borrows `file`. `schema` gets the columns of a features batch. The caller closes `table` and
 * frees `schema`, even on failure. */
gs_status gs_feature_table_open(const gs_feature_file *file, gs_feature_table *table,
                                gs_schema *schema, gs_error *err);
void gs_feature_table_close(gs_feature_table *table);

/* Clears `chunk` and gives it the next rows, with the table's `columns`: none at the end. A record
 * that cannot be read is a failure. */
gs_status gs_feature_table_read(gs_feature_table *table, gs_file_chunk *chunk, gs_error *err);

/* The .prj file that lies beside a CSV file, or NULL. The caller frees it. */
char *gs_feature_table_prj(const char *path);
