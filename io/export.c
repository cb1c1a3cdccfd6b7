#include "io/export.h"

#include "core/background.h"
#include "core/text.h"
#include "io/csv/text_writer.h"
#include "io/fs/output_file.h"
#include "io/parquet/parquet.h"

enum {
    ROW_GROUP_BYTES = 32 << 20
};

struct gs_export {
    gs_export_format format;
    gs_batch row_group;

    gs_background storing; /* while it runs, the members below are its own */
    gs_batch full_row_group;
    gs_parquet_writer *parquet;
    gs_buffer pending;
    gs_output_file *file;
};

gs_status gs_export_format_of(const char *path, gs_export_format *out, gs_error *err)
{
    static const struct {
        const char *extension;
        gs_export_format format;
    } known[] = {
        {".csv", GS_EXPORT_CSV},           {".txt", GS_EXPORT_CSV},
        {".tsv", GS_EXPORT_TSV},           {".jsonl", GS_EXPORT_JSON_LINES},
        {".ndjson", GS_EXPORT_JSON_LINES}, {".json", GS_EXPORT_JSON_LINES},
        {".parquet", GS_EXPORT_PARQUET},
    };
    *out = GS_EXPORT_CSV;
    if (!path || !strchr(basename(path), '.'))
        return GS_OK;
    for (size_t i = 0; i < GS_COUNT(known); i++) {
        *out = known[i].format;
        if (gs_text_ends_in(path, known[i].extension))
            return GS_OK;
    }
    return gs_fail(
        err, GS_BAD_USAGE,
        "%s: no format has that extension; end the name in .csv, .tsv, .jsonl or .parquet", path);
}

static char separator_of(const gs_export *writer)
{
    return writer->format == GS_EXPORT_TSV ? '\t' : ',';
}

gs_status gs_export_open(const char *path, gs_export_format format, const gs_schema *schema,
                         size_t threads, gs_export **out, gs_error *err)
{
    gs_parquet_options portable = {.encoding = GS_PARQUET_PORTABLE, .threads = threads};
    gs_export *writer = gs_alloc(1, sizeof *writer);
    writer->format = format;
    writer->row_group = gs_batch_like(schema);
    writer->full_row_group = gs_batch_like(schema);
    gs_status status = gs_output_file_open(path, &writer->file, err);
    if (status == GS_OK && format == GS_EXPORT_PARQUET)
        status = gs_parquet_writer_new(schema, &portable, &writer->pending, &writer->parquet, err);
    if (format == GS_EXPORT_CSV || format == GS_EXPORT_TSV)
        gs_csv_append_header(&writer->pending, schema, separator_of(writer));
    return gs_hand_over(status, writer, gs_export_close, out);
}

void gs_export_add_note(gs_export *writer, const char *key, const char *value)
{
    gs_parquet_writer_add_note(writer->parquet, key, value);
}

static gs_status store_row_group(void *context, gs_error *err)
{
    gs_export *writer = context;
    gs_status status = gs_parquet_write(writer->parquet, &writer->full_row_group, err);
    gs_batch_truncate(&writer->full_row_group, 0);
    return status == GS_OK ? gs_output_file_drain(writer->file, &writer->pending, err) : status;
}

static gs_status end_row_group(gs_export *writer, gs_error *err)
{
    gs_status status = gs_background_wait(&writer->storing, err);
    if (status != GS_OK)
        return status;
    gs_batch emptied = writer->full_row_group;
    writer->full_row_group = writer->row_group;
    writer->row_group = emptied;
    gs_background_start(&writer->storing, store_row_group, writer);
    return GS_OK;
}

void gs_export_format_rows(const gs_export *writer, const gs_batch *rows, gs_buffer *text)
{
    if (writer->format == GS_EXPORT_JSON_LINES)
        gs_json_append_lines(text, rows);
    else if (writer->format != GS_EXPORT_PARQUET)
        gs_csv_append_rows(text, rows, separator_of(writer));
}

gs_status gs_export_write_formatted(gs_export *writer, const gs_batch *rows, gs_buffer *text,
                                    gs_error *err)
{
    if (writer->format == GS_EXPORT_PARQUET) {
        gs_batch_append(&writer->row_group, rows, 0, rows->rows);
        return gs_batch_size(&writer->row_group) < ROW_GROUP_BYTES ? GS_OK
                                                                   : end_row_group(writer, err);
    }
    gs_status status = gs_output_file_drain(writer->file, &writer->pending, err);
    return status == GS_OK ? gs_output_file_drain(writer->file, text, err) : status;
}

gs_status gs_export_write(gs_export *writer, const gs_batch *rows, gs_error *err)
{
    gs_export_format_rows(writer, rows, &writer->pending);
    return gs_export_write_formatted(writer, rows, &(gs_buffer){0}, err);
}

gs_status gs_export_finish(gs_export *writer, gs_error *err)
{
    gs_status status = writer->row_group.rows > 0 ? end_row_group(writer, err) : GS_OK;
    if (status == GS_OK)
        status = gs_background_wait(&writer->storing, err);
    if (status == GS_OK && writer->parquet)
        status = gs_parquet_finish(writer->parquet, err);
    if (status == GS_OK)
        status = gs_output_file_drain(writer->file, &writer->pending, err);
    return status == GS_OK ? gs_output_file_finish(writer->file, err) : status;
}

void gs_export_close(gs_export *writer)
{
    if (!writer)
        return;
    gs_background_wait(&writer->storing, &(gs_error){0});
    gs_parquet_writer_free(writer->parquet);
    gs_batch_free(&writer->full_row_group);
    gs_batch_free(&writer->row_group);
    gs_buffer_free(&writer->pending);
    gs_output_file_close(writer->file);
    free(writer);
}
