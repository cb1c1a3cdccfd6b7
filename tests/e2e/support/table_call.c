/* Uses a table as the sink and the queries do, so that a test can put other engines beside it.
 *
 *     table_call hour|day TABLE IN.parquet    creates the table, with that file's columns
 *     table_call append TABLE IN.parquet      commits that file's rows, which lie in one partition
 *     table_call dump TABLE OUT.parquet       reads every row
 *     table_call compact TABLE                reads the first partition and prints a line; once its
 *                                             input ends, swaps those files for one
 *     table_call references TABLE             prints the files in use
 *
 * The exit code is the gs_status. */
#include "table/commit.h"
#include "table/referenced_files.h"
#include "table/scan.h"
#include "tests/unit/support/open_fs.h"

#include <stdio.h>

static gs_fs *fs;
static gs_error err;

static void must(gs_status status)
{
    if (status == GS_OK)
        return;
    fprintf(stderr, "%s\n", err.message);
    _Exit((int)status);
}

/* Frees `rows`. False if there were none. */
static bool absorb(gs_batch *all, gs_batch *rows)
{
    bool any = rows->rows > 0;
    if (any)
        gs_batch_append(all, rows, 0, rows->rows);
    gs_batch_free(rows);
    return any;
}

static gs_batch read_parquet(const char *path)
{
    gs_fs *local;
    gs_parquet_reader *reader;
    must(gs_fs_open(path, NULL, &local, &err));
    must(gs_parquet_open(local, path, -1, &reader, &err));
    gs_batch all = gs_batch_like(gs_parquet_schema(reader)), rows;
    do
        must(gs_parquet_read(reader, &rows, &err));
    while (absorb(&all, &rows));
    gs_parquet_close(reader);
    gs_fs_close(local);
    return all;
}

static gs_batch read_files(const gs_scan *scan, size_t count)
{
    gs_batch all = gs_batch_like(gs_scan_schema(scan)), rows;
    for (size_t i = 0; i < count; i++) {
        gs_data_file_reader *reader;
        must(gs_data_file_reader_open(scan, gs_scan_files(scan)->items[i], NULL, &reader, &err));
        do
            must(gs_data_file_reader_next(reader, &rows, &err));
        while (absorb(&all, &rows));
        gs_data_file_reader_close(reader);
    }
    return all;
}

static void take_ids(const gs_columns *columns, const gs_columns *from)
{
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *known = gs_columns_find(from, columns->items[i].name);
        columns->items[i].field_id = known->field_id;
        take_ids(&columns->items[i].children, &known->children);
    }
}

typedef struct {
    gs_data_file *added;
    gs_data_files removed;
} swap;

static gs_status plan_swap(void *context, const gs_table *table, gs_table_change *change,
                           gs_error *why)
{
    (void)table, (void)why;
    const swap *files = context;
    gs_table_change_add_file(change, files->added);
    for (size_t i = 0; i < files->removed.count; i++)
        gs_table_change_remove_file(change, files->removed.items[i]);
    gs_table_change_mark_rewrite(change);
    return GS_OK;
}

static void commit_rows(gs_table *table, gs_batch rows, gs_data_files removed)
{
    uint32_t *order = gs_alloc(rows.rows, sizeof *order);
    for (uint32_t i = 0; i < rows.rows; i++)
        order[i] = i;
    take_ids(&rows.columns, &gs_table_schema(table)->columns);
    gs_table_layout layout;
    swap files = {.removed = removed};
    must(gs_table_stored_layout(table, &layout, &err));
    must(gs_data_file_write(fs, gs_table_location(table), &layout, &rows, order, rows.rows,
                            &files.added, &err));
    must(gs_table_commit(table, plan_swap, &files, &err));
    gs_data_file_free(files.added);
    gs_batch_free(&rows);
    free(order);
}

static void compact(gs_table *table, const gs_scan *scan)
{
    gs_data_files files = *gs_scan_files(scan);
    while (gs_data_file_partition(files.items[files.count - 1]).from_us !=
           gs_data_file_partition(files.items[0]).from_us)
        files.count--;
    gs_batch rows = read_files(scan, files.count);
    puts("read");
    fflush(stdout);
    getchar();
    commit_rows(table, rows, files);
}

static void dump(const gs_scan *scan, const char *path)
{
    gs_batch rows = read_files(scan, gs_scan_files(scan)->count);
    gs_buffer contents = {0};
    gs_parquet_writer *writer;
    gs_fs *local;
    must(gs_parquet_writer_new(&rows, &(gs_parquet_options){0}, &contents, &writer, &err));
    must(gs_parquet_write(writer, &rows, &err));
    must(gs_parquet_finish(writer, &err));
    must(gs_fs_open(path, NULL, &local, &err));
    must(gs_fs_replace(local, path, gs_buffer_bytes(&contents), &err));
    gs_fs_close(local);
    gs_parquet_writer_free(writer);
    gs_buffer_free(&contents);
    gs_batch_free(&rows);
}

static void print_references(const gs_table *table)
{
    gs_referenced_files references;
    must(gs_referenced_files_find(table, &references, &err));
    for (size_t i = 0; i < references.count; i++)
        puts(references.items[i]);
    gs_strings_free(&references);
}

static gs_table *create(const char *location, gs_partitioning partitioning, const char *model)
{
    gs_batch schema = read_parquet(model);
    gs_strings sorted_by = {(char *[]){"n"}, 1, 1};
    gs_table_layout layout = {.time_column = GS_EVENT_TIME,
                              .partitioning = partitioning,
                              .parquet = {.sorted_by = &sorted_by}};
    gs_table *table;
    must(gs_table_create(fs, location, &schema, &layout, &table, &err));
    gs_batch_free(&schema);
    return table;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return GS_BAD_USAGE;
    const char *verb = argv[1], *location = argv[2], *file = argv[3];
    gs_table *table;
    gs_scan *scan;
    must(open_test_fs(location, &fs, &err));
    if (strcmp(verb, "hour") == 0 || strcmp(verb, "day") == 0)
        table = create(location, *verb == 'h' ? GS_BY_HOUR : GS_BY_DAY, file);
    else
        must(gs_table_open(fs, location, &table, &err));
    must(gs_scan_open(table, GS_ALL_TIME, &scan, &err));

    if (strcmp(verb, "append") == 0)
        commit_rows(table, read_parquet(file), (gs_data_files){0});
    else if (strcmp(verb, "dump") == 0)
        dump(scan, file);
    else if (strcmp(verb, "compact") == 0)
        compact(table, scan);
    else if (strcmp(verb, "references") == 0)
        print_references(table);
    gs_scan_close(scan);
    gs_table_close(table);
    gs_fs_close(fs);
    return 0;
}
