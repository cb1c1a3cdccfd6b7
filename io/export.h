/* Writes batches to one CSV, TSV, JSON Lines or Parquet file, as io/fs/output_file.h describes. */
#pragma once
#include "core/batch.h"

typedef enum {
    GS_EXPORT_CSV,
    GS_EXPORT_TSV,
    GS_EXPORT_JSON_LINES,
    GS_EXPORT_PARQUET,
} gs_export_format;

/* By the extension; CSV if there is none, or `path` is NULL. GS_BAD_USAGE for an unknown one. */
gs_status gs_export_format_of(const char *path, gs_export_format *out, gs_error *err);

typedef struct gs_export gs_export;

/* Parquet is encoded on up to `threads` threads, while the caller goes on. */
gs_status gs_export_open(const char *path, gs_export_format format, const gs_schema *schema,
                         size_t threads, gs_export **out, gs_error *err);

/* For Parquet, before any rows are written: adds to the footer's key-value metadata. */
void gs_export_add_note(gs_export *writer, const char *key, const char *value);

/* `rows` has the schema's columns. */
gs_status gs_export_write(gs_export *writer, const gs_batch *rows, gs_error *err);

/* Its two halves. The first appends to `text`, unless the format is Parquet, and may run on any
 * number of threads at once. The second empties `text`. */
void gs_export_format_rows(const gs_export *writer, const gs_batch *rows, gs_buffer *text);
gs_status gs_export_write_formatted(gs_export *writer, const gs_batch *rows, gs_buffer *text,
                                    gs_error *err);

gs_status gs_export_finish(gs_export *writer, gs_error *err);
void gs_export_close(gs_export *writer);
