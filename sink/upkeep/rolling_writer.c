#include "sink/upkeep/rolling_writer.h"

#include "core/background.h"

enum {
    MOST_RESERVED_BYTES = 256 << 20
};

typedef struct {
    gs_table_layout layout;
    gs_data_file_writer *writer;
} output_file;

struct gs_rolling_writer {
    gs_fs *fs;
    char *location;
    size_t file_bytes;
    gs_lease *lease;
    output_file *open;
    size_t ended_count;

    gs_background storing; /* while it runs, the members below are its own */
    output_file *ended;
    gs_data_files files;
};

gs_rolling_writer *gs_rolling_writer_new(const gs_table *table, size_t file_bytes, gs_lease *lease)
{
    return gs_new(gs_rolling_writer, gs_table_fs(table), gs_strdup(gs_table_location(table)),
                  file_bytes, .lease = lease);
}

static void free_file(output_file *file)
{
    if (file)
        gs_data_file_writer_free(file->writer);
    free(file);
}

void gs_rolling_writer_free(gs_rolling_writer *writer)
{
    if (!writer)
        return;
    gs_background_wait(&writer->storing, &(gs_error){0});
    free_file(writer->open);
    gs_data_files_free(&writer->files);
    free(writer->location);
    free(writer);
}

static gs_status store_ended_file(void *context, gs_error *err)
{
    gs_rolling_writer *writer = context;
    gs_data_file *stored;
    gs_status status = gs_data_file_writer_finish(writer->ended->writer, writer->fs,
                                                  writer->location, &stored, err);
    if (status == GS_OK)
        *gs_list_add(&writer->files) = stored;
    free_file(writer->ended);
    return status;
}

gs_status gs_rolling_writer_wait(gs_rolling_writer *writer, gs_error *err)
{
    return gs_background_wait(&writer->storing, err);
}

gs_status gs_rolling_writer_end_file(gs_rolling_writer *writer, gs_error *err)
{
    gs_status status = writer->open ? gs_rolling_writer_wait(writer, err) : GS_OK;
    if (status != GS_OK || !writer->open)
        return status;
    writer->ended = writer->open;
    writer->open = NULL;
    writer->ended_count++;
    bool may_overlap = writer->ended->layout.parquet.threads > 1;
    gs_background_start(&writer->storing, store_ended_file, writer);
    return may_overlap ? GS_OK : gs_rolling_writer_wait(writer, err);
}

static void begin_file(gs_rolling_writer *writer, const gs_table_layout *layout,
                       gs_sorted_rows sorted)
{
    output_file *file = writer->open = gs_new(output_file, .layout = *layout);
    file->writer = gs_data_file_writer_new(&file->layout, sorted.rows);
    /* Growing would copy the file to fresh pages. The last row group goes past the size. */
    if (sorted.has_more)
        gs_data_file_writer_reserve(file->writer,
                                    GS_MIN(writer->file_bytes, MOST_RESERVED_BYTES) / 4 * 5);
}

gs_status gs_rolling_writer_add(gs_rolling_writer *writer, const gs_table_layout *layout,
                                gs_sorted_rows sorted, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t done = 0, taken; status == GS_OK && done < sorted.count; done += taken) {
        if (!writer->open)
            begin_file(writer, layout, sorted);
        gs_data_file_writer *file = writer->open->writer;
        status = gs_data_file_writer_add_row_group(file, sorted.rows, sorted.order + done,
                                                   sorted.count - done, &taken, err);
        if (status == GS_OK && gs_data_file_writer_size(file) >= writer->file_bytes)
            status = gs_rolling_writer_end_file(writer, err);
        if (status == GS_OK)
            status = gs_lease_keep(writer->lease, err);
    }
    return status;
}

size_t gs_rolling_writer_file_count(const gs_rolling_writer *writer)
{
    return writer->ended_count;
}

const gs_data_files *gs_rolling_writer_files(gs_rolling_writer *writer)
{
    gs_background_wait(&writer->storing, &(gs_error){0});
    return &writer->files;
}
