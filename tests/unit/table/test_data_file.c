#include "core/text.h"
#include "table/bounds.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/random_rows.h"
#include "tests/unit/support/small_table.h"

#include <math.h>

static gs_error err;

static gs_data_file *measure(const gs_column *column)
{
    gs_column_bounds bounds = gs_column_bounds_new();
    gs_column_bounds_add(&bounds, column);
    gs_data_file *file = gs_data_file_new();
    gs_column_bounds_store(&bounds, column, file);
    return file;
}

/* `upper` is NULL where there should be none. */
static void check_text_bounds(const char *text, const char *lower, const char *upper)
{
    gs_column column = gs_column_new("text", gs_type_of(GS_STRING));
    gs_column_add_bytes(&column, gs_bytes_of(text));
    gs_data_file *file = measure(&column);
    const gs_stats *stats = file->stats;
    assert_true(
        gs_bytes_equal(gs_stat_bound(file, stats[GS_STAT_LOWER].items), gs_bytes_of(lower)));
    assert_int_equal(stats[GS_STAT_UPPER].count, upper != NULL);
    if (upper)
        assert_true(
            gs_bytes_equal(gs_stat_bound(file, stats[GS_STAT_UPPER].items), gs_bytes_of(upper)));
    gs_data_file_free(file);
    gs_column_free(&column);
}

TEST(long_text_is_cut_between_characters)
{
    check_text_bounds("", "", "");
    check_text_bounds("0123456789abcdef", "0123456789abcdef", "0123456789abcdef");
    check_text_bounds("0123456789abcdefg", "0123456789abcdef", "0123456789abcdeg");
    check_text_bounds("0123456789abcdeЖ", "0123456789abcde", "0123456789abcdf");
    check_text_bounds("北京北京北京", "北京北京北", "北京北京匘");
    check_text_bounds("aппппппппп", "aппппппп", "b");
    check_text_bounds("ппппппппп", "ппппппп", NULL);
}

static void check_bytes(const gs_column *column, const gs_data_file *file)
{
    gs_bytes bounds[2];
    assert_true(gs_data_file_bytes_bounds(file, column->field_id, bounds));
    assert_true(column->type.kind == GS_BINARY ||
                (gs_text_is_utf8(bounds[0]) && gs_text_is_utf8(bounds[1])));
    for (size_t row = 0; row < column->rows; row++)
        assert_true(gs_column_is_null(column, row) ||
                    (gs_bytes_compare(bounds[0], gs_column_bytes(column, row)) <= 0 &&
                     gs_bytes_compare(bounds[1], gs_column_bytes(column, row)) >= 0));
}

static void check_doubles(const gs_column *column, const gs_data_file *file)
{
    double least = NAN, greatest = NAN, bounds[2];
    int64_t nans = 0;
    for (size_t row = 0; row < column->rows; row++) {
        if (gs_column_is_null(column, row))
            continue;
        double value = gs_column_values(column, double)[row];
        nans += isnan(value) != 0;
        least = fmin(least, value);
        greatest = fmax(greatest, value);
    }
    assert_int_equal(file->stats[GS_STAT_NANS].items[0].value, nans);
    assert_int_equal(gs_data_file_real_bounds(file, column->field_id, bounds), !isnan(least));
    assert_true(isnan(least) || (bounds[0] == least && bounds[1] == greatest));
}

TEST(bounds_hold_every_value_and_no_nan)
{
    gs_random random = test_random();
    const gs_kind kinds[] = {GS_STRING, GS_BINARY, GS_FLOAT64};
    for (size_t round = 0; round < 3000; round++) {
        gs_column column = gs_column_new("any", gs_type_of(kinds[round % GS_COUNT(kinds)]));
        add_random_rows(&random, &column, 1 + gs_random_below(&random, 40));
        gs_data_file *file = measure(&column);
        assert_int_equal(gs_data_file_null_count(file, 0), column.null_count);
        if (column.null_count == column.rows)
            assert_int_equal(file->stats[GS_STAT_LOWER].count, 0);
        else if (column.type.kind == GS_FLOAT64)
            check_doubles(&column, file);
        else
            check_bytes(&column, file);
        gs_data_file_free(file);
        gs_column_free(&column);
    }
}

TEST(a_large_file_has_even_row_groups_that_can_be_chosen)
{
    gs_table *table = create_small_table("large");
    small_change change = {.added = write_numbers(table, 0, 0, 300000)};
    assert_ok(commit_small_change(table, change, &err));
    assert_numbers_below(table, 300000);

    gs_scan *scan = scan_table(table, GS_ALL_TIME);
    const gs_data_file *file = gs_scan_files(scan)->items[0];
    int64_t bounds[2];
    assert_true(gs_data_file_integer_bounds(file, 2, bounds));
    assert_true(bounds[0] == 0 && bounds[1] == 299999);

    gs_schema wanted = {0};
    gs_columns_add(&wanted.columns, gs_column_like(gs_batch_find(gs_scan_schema(scan), "n")));
    gs_data_file_reader *reader;
    assert_ok(gs_data_file_reader_open(scan, file, &wanted, &reader, &err));
    assert_int_equal(gs_parquet_row_group_count(gs_data_file_reader_parquet(reader)), 3);
    gs_data_file_reader_select(reader, (bool[]){false, false, true});
    gs_batch rows;
    assert_ok(gs_data_file_reader_next(reader, &rows, &err));
    assert_int_equal(rows.columns.count, 1);
    assert_int_equal(gs_column_values(&rows.columns.items[0], int32_t)[0], 200000);
    gs_batch_free(&rows);
    gs_data_file_reader_close(reader);
    gs_batch_free(&wanted);
    gs_scan_close(scan);
    gs_table_close(table);
}

TEST(a_file_lies_in_one_partition_of_the_tables_kind)
{
    gs_table *table = create_small_table("partitions");
    gs_batch rows = gs_batch_like(gs_table_schema(table));
    rows.rows = 2;
    gs_column_add_int64(&rows.columns.items[0], -1);
    gs_column_add_int64(&rows.columns.items[0], -GS_HOUR_US - 1);
    gs_column_add_nulls(&rows.columns.items[1], 2);
    gs_table_layout layout = small_layout();
    const char *location = gs_table_location(table);
    const uint32_t order[] = {1, 0};
    gs_data_file *file;
    assert_fails(gs_data_file_write(local_fs(), location, &layout, &rows, order, 2, &file, &err),
                 GS_BAD_INPUT, "more than one hour");

    layout.partitioning = GS_BY_DAY;
    assert_ok(gs_data_file_write(local_fs(), location, &layout, &rows, order, 2, &file, &err));
    assert_non_null(strstr(gs_data_file_path(file), "/data/event_time_day=1969-12-31/"));
    assert_fails(commit_small_change(table, (small_change){.added = file}, &err), GS_BAD_CONFIG,
                 "partitioned by hour");
    gs_batch_free(&rows);
    gs_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_text_is_cut_between_characters),
        cmocka_unit_test(bounds_hold_every_value_and_no_nan),
        cmocka_unit_test(a_large_file_has_even_row_groups_that_can_be_chosen),
        cmocka_unit_test(a_file_lies_in_one_partition_of_the_tables_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
