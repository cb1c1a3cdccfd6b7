#include "tests/unit/support/small_table.h"

#include "table/handle.h"
#include "tests/unit/support/check.h"

#include <stdarg.h>
#include <stdio.h>

gs_fs *local_fs(void)
{
    static gs_fs *fs;
    gs_error err;
    if (!fs)
        assert_ok(gs_fs_open("/", NULL, &fs, &err));
    return fs;
}

gs_table_layout small_layout(void)
{
    static char *names[] = {"n"};
    static const gs_strings sorted_by = {names, 1, 1};
    return (gs_table_layout){GS_EVENT_TIME, GS_BY_HOUR, .parquet = {.sorted_by = &sorted_by}};
}

gs_table *create_small_table(const char *name)
{
    gs_schema schema = {0};
    gs_batch_add(&schema, GS_EVENT_TIME, GS_TIMESTAMP_UTC)->required = true;
    gs_batch_add(&schema, "n", GS_INT32);
    gs_table_layout layout = small_layout();
    gs_table *table;
    gs_error err;
    assert_ok(gs_table_create(local_fs(), scratch_path(name), &schema, &layout, &table, &err));
    gs_batch_free(&schema);
    return table;
}

gs_table *open_table(const char *location)
{
    gs_table *table;
    gs_error err;
    assert_ok(gs_table_open(local_fs(), location, &table, &err));
    return table;
}

gs_data_file *write_rows(const gs_table *table, const gs_batch *rows)
{
    uint32_t *order = gs_alloc(rows->rows, sizeof *order);
    for (uint32_t i = 0; i < rows->rows; i++)
        order[i] = i;
    gs_table_layout layout = small_layout();
    gs_data_file *file;
    gs_error err;
    assert_ok(gs_data_file_write(local_fs(), gs_table_location(table), &layout, rows, order,
                                 rows->rows, &file, &err));
    free(order);
    return file;
}

gs_data_file *write_numbers(const gs_table *table, int64_t time_us, int32_t first, size_t count)
{
    gs_batch rows = {.rows = count};
    for (size_t i = 0; i < 2; i++)
        gs_columns_add(&rows.columns, gs_column_like(&gs_table_schema(table)->columns.items[i]));
    for (size_t i = 0; i < count; i++) {
        gs_column_add_int64(&rows.columns.items[0], time_us);
        gs_column_add_int32(&rows.columns.items[1], first + (int32_t)i);
    }
    gs_data_file *file = write_rows(table, &rows);
    gs_batch_free(&rows);
    return file;
}

gs_status plan_small_change(void *context, const gs_table *table, gs_table_change *change,
                            gs_error *err)
{
    (void)table, (void)err;
    const small_change *wanted = context;
    if (wanted->added)
        gs_table_change_add_file(change, wanted->added);
    if (wanted->removed)
        gs_table_change_remove_file(change, wanted->removed);
    if (wanted->key)
        gs_table_change_set_property(change, wanted->key, wanted->value);
    if (wanted->schema)
        gs_table_change_set_schema(change, wanted->schema);
    return GS_OK;
}

gs_status commit_small_change(gs_table *table, small_change change, gs_error *err)
{
    gs_status status = gs_table_commit(table, plan_small_change, &change, err);
    gs_data_file_free(change.added);
    return status;
}

void append_number(gs_table *table, int64_t time_us, int32_t number)
{
    gs_error err;
    small_change change = {.added = write_numbers(table, time_us, number, 1)};
    assert_ok(commit_small_change(table, change, &err));
}

void set_property(gs_table *table, const char *key, const char *value)
{
    gs_error err;
    assert_ok(commit_small_change(table, (small_change){.key = key, .value = value}, &err));
}

gs_scan *scan_table(const gs_table *table, gs_period period)
{
    gs_scan *scan;
    gs_error err;
    assert_ok(gs_scan_open(table, period, &scan, &err));
    return scan;
}

gs_batch read_all_rows(const gs_table *table)
{
    gs_scan *scan = scan_table(table, GS_ALL_TIME);
    gs_batch all = gs_batch_like(gs_scan_schema(scan));
    gs_error err;
    for (size_t i = 0; i < gs_scan_files(scan)->count; i++) {
        gs_data_file_reader *reader;
        assert_ok(
            gs_data_file_reader_open(scan, gs_scan_files(scan)->items[i], NULL, &reader, &err));
        for (bool more = true; more;) {
            gs_batch rows;
            assert_ok(gs_data_file_reader_next(reader, &rows, &err));
            more = rows.rows > 0;
            if (more)
                gs_batch_append(&all, &rows, 0, rows.rows);
            gs_batch_free(&rows);
        }
        gs_data_file_reader_close(reader);
    }
    gs_scan_close(scan);
    return all;
}

void assert_numbers_below(const gs_table *table, size_t count)
{
    gs_batch rows = read_all_rows(table);
    assert_int_equal(rows.rows, count);
    bool *seen = gs_alloc(count, sizeof *seen);
    for (size_t row = 0; row < rows.rows; row++) {
        size_t number = (size_t)gs_column_values(gs_batch_find(&rows, "n"), int32_t)[row];
        assert_true(number < count && !seen[number]);
        seen[number] = true;
    }
    free(seen);
    gs_batch_free(&rows);
}

const char *path_in(const gs_table *table, const char *format, ...)
{
    static char path[4096];
    int used = snprintf(path, sizeof path, "%s/", gs_fs_plain_path(gs_table_location(table)));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path + used, sizeof path - (size_t)used, format, arguments);
    va_end(arguments);
    return path;
}

bool file_exists(const char *path)
{
    return gs_fs_stat(local_fs(), path, &(gs_file_info){0}, &(gs_error){0}) == GS_OK;
}

size_t count_files(const char *folder)
{
    gs_listing listing;
    gs_error err;
    assert_ok(gs_fs_list(local_fs(), folder, &listing, &err));
    size_t count = 0;
    for (size_t i = 0; i < listing.count; i++)
        count += !listing.items[i].is_folder;
    gs_listing_free(&listing);
    return count;
}

json_t *copy_metadata(const gs_table *table)
{
    json_t *metadata = json_load_file(gs_fs_plain_path(table->version.path), 0, NULL);
    assert_non_null(metadata);
    return metadata;
}

void store_metadata(const gs_table *table, json_t *metadata)
{
    const char *path = path_in(table, "metadata/v%d.metadata.json", (int)table->version.number + 1);
    assert_int_equal(json_dump_file(metadata, path, JSON_INDENT(2)), 0);
    json_decref(metadata);
}
