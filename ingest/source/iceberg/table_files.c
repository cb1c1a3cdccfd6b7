#include "ingest/source/iceberg/table_files.h"

#include "ingest/file_format.h"
#include "io/fs/find.h"
#include "table/entry.h"
#include "table/scan.h"

struct gs_table_files {
    gs_fs *fs;
    gs_table *table;
    gs_scan *scan;
    GS_LIST(const gs_data_file *) by_path;
};

/* Input files on the local disk have no scheme. */
static const char *input_path(const gs_data_file *file)
{
    return gs_fs_is_remote(file->path) ? file->path : gs_fs_plain_path(file->path);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(input_path(*(gs_data_file *const *)a), input_path(*(gs_data_file *const *)b));
}

gs_status gs_table_files_open(gs_table_address address, const gs_fs_options *options,
                              gs_table_files **out, gs_error *err)
{
    gs_table_files *files = gs_alloc(1, sizeof *files);
    gs_status status = gs_table_open_at(address, options, &files->fs, &files->table, err);
    if (status == GS_OK)
        status = gs_scan_open(files->table, GS_ALL_TIME, &files->scan, err);
    for (size_t i = 0; status == GS_OK && i < gs_scan_files(files->scan)->count; i++)
        *gs_list_add(&files->by_path) = gs_scan_files(files->scan)->items[i];
    gs_list_sort(&files->by_path, compare_paths);
    return gs_hand_over(status, files, gs_table_files_close, out);
}

void gs_table_files_close(gs_table_files *files)
{
    if (!files)
        return;
    free(files->by_path.items);
    gs_scan_close(files->scan);
    gs_table_close(files->table);
    gs_fs_close(files->fs);
    free(files);
}

const char *gs_table_files_location(const gs_table_files *files)
{
    return gs_table_location(files->table);
}

void gs_table_files_list(const gs_table_files *files, gs_listing *out)
{
    const gs_data_files *all = gs_scan_files(files->scan);
    for (size_t i = 0; i < all->count; i++) {
        const gs_data_file *file = all->items[i];
        gs_file_info info = {.name = gs_strdup(input_path(file)), .size = file->size};
        for (size_t j = 0; j < file->deletes.count; j++)
            info.modified_us = GS_MAX(info.modified_us, file->deletes.items[j]->sequence_number);
        *gs_list_add(out) = info;
    }
}

/* ---- As a format. Its state is the file's reader. ---- */

static gs_status open_file(void *state, gs_input *input, gs_error *err)
{
    const gs_table_files *files = input->options->table;
    const gs_data_file *wanted = &(gs_data_file){.path = (char *)input->path};
    const gs_data_file *const *found = bsearch(&wanted, files->by_path.items, files->by_path.count,
                                               sizeof(gs_data_file *), compare_paths);
    input->schema = gs_batch_like(gs_scan_schema(files->scan));
    return gs_data_file_reader_open(files->scan, *found, NULL, state, err);
}

static gs_status read_file(void *state, gs_input *input, gs_file_chunk *chunk, gs_error *err)
{
    (void)input;
    gs_status status = gs_data_file_reader_next(*(gs_data_file_reader **)state, &chunk->rows, err);
    if (chunk->rows.rows > 0)
        gs_file_chunk_accept_rows(chunk);
    return status;
}

static void close_file(void *state)
{
    gs_data_file_reader_close(*(gs_data_file_reader **)state);
}

const gs_file_format gs_table_file_format = {
    .state_size = sizeof(gs_data_file_reader *),
    .open = open_file,
    .read = read_file,
    .close = close_file,
};
