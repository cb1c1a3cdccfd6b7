/* Compaction on several threads, and by the floor, must give what one plain sort gives. */
#include "tests/unit/support/check.h"

#include "sink/parallel_sort.h"
#include "sink/sort.h"
#include "sink/upkeep/purge.h"
#include "sink/upkeep/rewriter.h"
#include "tests/unit/support/small_table.h"

#include <stdio.h>

static const atomic_bool never;
static char *names[] = {"key", "text"};
static const gs_strings sorted_by = {names, 2, 2};
static const gs_table_layout layout = {GS_EVENT_TIME, GS_BY_HOUR,
                                       .parquet = {.sorted_by = &sorted_by}};

static gs_table *create_table(const char *name)
{
    gs_schema schema = {0};
    gs_batch_add(&schema, GS_EVENT_TIME, GS_TIMESTAMP_UTC)->required = true;
    gs_batch_add(&schema, "key", GS_INT64);
    gs_batch_add(&schema, "text", GS_STRING);
    gs_table *table;
    gs_error err;
    assert_ok(gs_table_create(local_fs(), scratch_path(name), &schema, &layout, &table, &err));
    gs_batch_free(&schema);
    return table;
}

typedef struct {
    size_t rows;
    int64_t least;
    uint64_t keys;       /* how many there are from the least on */
    uint64_t null_every; /* 0 for no nulls */
} spread;

static gs_batch random_rows(const gs_table *table, spread wanted, gs_random *random)
{
    gs_batch rows = gs_batch_like(gs_table_schema(table));
    gs_column *columns = rows.columns.items;
    for (; rows.rows < wanted.rows; rows.rows++) {
        gs_column_add_int64(&columns[0], 1);
        if (wanted.null_every && gs_random_below(random, wanted.null_every) == 0)
            gs_column_add_nulls(&columns[1], 1);
        else
            gs_column_add_int64(&columns[1],
                                wanted.least + (int64_t)gs_random_below(random, wanted.keys));
        char text[8];
        snprintf(text, sizeof text, "%u", (unsigned)gs_random_below(random, 1000));
        gs_column_add_bytes(&columns[2], gs_bytes_of(text));
    }
    return rows;
}

TEST(the_parallel_sort_gives_the_order_of_the_plain_one)
{
    const spread cases[] = {
        {50000, -500, 100000, 0}, {50000, 7, 1, 0}, {50000, 0, 3, 2}, {50000, INT64_MAX - 1, 2, 3},
        {50000, INT64_MIN, 9, 0}, {50000, 0, 1, 1}, {10, 0, 5, 2}};
    char *all[] = {"absent", GS_EVENT_TIME, "key", "text"};
    gs_table *table = create_table("orders");
    gs_random random = test_random();
    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        gs_batch rows = random_rows(table, cases[i], &random);
        for (size_t count = 2; count <= GS_COUNT(all); count++) {
            gs_strings columns = {.items = all, .count = count};
            uint32_t *plain = gs_sorted_order(&rows, &columns),
                     *parallel = gs_parallel_sorted_order(&rows, &columns, 3);
            assert_memory_equal(plain, parallel, rows.rows * sizeof *plain);
            free(plain);
            free(parallel);
        }
        gs_batch_free(&rows);
    }
    gs_table_close(table);
}

static void append_file(gs_table *table, const gs_batch *rows, bool is_sorted)
{
    uint32_t *order = gs_sorted_order(rows, is_sorted ? &sorted_by : &(gs_strings){0});
    small_change change = {0};
    gs_error err;
    assert_ok(gs_data_file_write(local_fs(), gs_table_location(table), &layout, rows, order,
                                 rows->rows, &change.added, &err));
    assert_ok(commit_small_change(table, change, &err));
    free(order);
}

static void assert_holds_in_order(const gs_table *table, const gs_batch *expected)
{
    gs_batch stored = read_all_rows(table);
    uint32_t *order = gs_sorted_order(expected, &sorted_by);
    assert_int_equal(stored.rows, expected->rows);
    const gs_column *got = stored.columns.items, *wanted = expected->columns.items;
    for (size_t row = 0; row < stored.rows; row++) {
        assert_int_equal(gs_column_is_null(&got[1], row),
                         gs_column_is_null(&wanted[1], order[row]));
        if (!gs_column_is_null(&got[1], row))
            assert_int_equal(gs_column_values(&got[1], int64_t)[row],
                             gs_column_values(&wanted[1], int64_t)[order[row]]);
        assert_true(
            gs_bytes_equal(gs_column_bytes(&got[2], row), gs_column_bytes(&wanted[2], order[row])));
    }
    free(order);
    gs_batch_free(&stored);
}

static void check_compaction(const char *name, const spread *files, size_t count, bool is_sorted,
                             size_t memory_bytes)
{
    int64_t sizes[2];
    for (size_t i = 0; i < GS_COUNT(sizes); i++) {
        char *folder = gs_format("%s-%zu", name, i);
        gs_table *table = create_table(folder);
        gs_random random = test_random();
        gs_batch all = gs_batch_like(gs_table_schema(table));
        for (size_t file = 0; file < count; file++) {
            gs_batch rows = random_rows(table, files[file], &random);
            append_file(table, &rows, is_sorted);
            gs_batch_append(&all, &rows, 0, rows.rows);
            gs_batch_free(&rows);
        }
        gs_upkeep_options options = {.rolled_up_to = INT64_MAX,
                                     .file_bytes = 64 << 20,
                                     .memory_bytes = memory_bytes,
                                     .threads = 1 + 3 * i,
                                     .stop = &never};
        gs_upkeep_report report = {0};
        gs_error err;
        assert_ok(gs_upkeep_compact(table, &options, &report, &err));
        assert_int_equal(report.compacted.files, count);
        assert_int_equal(report.written.files, 1);
        sizes[i] = (int64_t)report.written.bytes;
        assert_holds_in_order(table, &all);
        gs_batch_free(&all);
        gs_table_close(table);
        free(folder);
    }
    assert_int_equal(sizes[0], sizes[1]);
}

TEST(files_that_overlap_little_are_merged_without_spilling)
{
    spread files[12] = {{140000, 5000, 1000, 0}, {300, 0, 1, 1}, {1, INT64_MAX, 1, 0}};
    for (size_t i = 3; i < GS_COUNT(files); i++)
        files[i] = (spread){40000, 9000 - 1000 * (int64_t)i, 2000, 500};
    char *before = gs_strdup(getenv("TMPDIR"));
    setenv("TMPDIR", scratch_path("absent"), true);
    check_compaction("floors", files, GS_COUNT(files), true, 6 << 20);
    setenv("TMPDIR", before ? before : "", true);
    free(before);
}

TEST(files_that_overlap_much_are_spilled_whether_or_not_they_are_sorted)
{
    const spread files[] = {{30000, INT64_MIN, 10, 0}, {140000, 0, 1000000, 9}, {90000, 500, 1, 0},
                            {70000, 0, 1000000, 0},    {20000, 0, 1, 1},        {7, 3, 3, 0}};
    check_compaction("sorted", files, GS_COUNT(files), true, 1 << 20);
    check_compaction("unsorted", files, GS_COUNT(files), false, 1 << 20);
}

TEST(a_file_of_many_row_groups_is_read_whole)
{
    gs_table *table = create_table("groups");
    gs_random random = test_random();
    gs_batch rows = random_rows(table, (spread){140000, 0, 100000, 20}, &random);
    uint32_t *order = gs_sorted_order(&rows, &sorted_by);
    gs_data_file_writer *writer = gs_data_file_writer_new(&layout, &rows);
    gs_error err;
    for (size_t done = 0, taken; done < rows.rows; done += taken)
        assert_ok(
            gs_data_file_writer_add_row_group(writer, &rows, order + done, 1000, &taken, &err));
    small_change change = {0};
    assert_ok(gs_data_file_writer_finish(writer, local_fs(), gs_table_location(table),
                                         &change.added, &err));
    assert_ok(commit_small_change(table, change, &err));
    gs_batch more = random_rows(table, (spread){140000, 50000, 100000, 0}, &random);
    append_file(table, &more, true);
    gs_batch_append(&rows, &more, 0, more.rows);

    gs_upkeep_options options = {.rolled_up_to = INT64_MAX,
                                 .file_bytes = 64 << 20,
                                 .memory_bytes = 4 << 20,
                                 .threads = 2,
                                 .stop = &never};
    gs_upkeep_report report = {0};
    assert_ok(gs_upkeep_compact(table, &options, &report, &err));
    assert_int_equal(report.written.files, 1);
    assert_holds_in_order(table, &rows);
    gs_data_file_writer_free(writer);
    free(order);
    gs_batch_free(&more);
    gs_batch_free(&rows);
    gs_table_close(table);
}

TEST(rows_below_the_floor_begin_another_file)
{
    gs_table *table = create_table("broken");
    gs_upkeep_options options = {
        .file_bytes = 64 << 20, .memory_bytes = 1 << 20, .threads = 2, .stop = &never};
    gs_lease *lease;
    gs_rewriter *rewriter;
    gs_error err;
    assert_ok(gs_lease_take(table, GS_LEASE_REPLAY, GS_ALL_TIME, &never, &lease, &err));
    assert_ok(gs_rewriter_new(table, &options, lease, &rewriter, &err));
    gs_random random = test_random();
    for (int i = 0; i < 2; i++) {
        gs_batch rows = random_rows(table, (spread){20000, 0, 100, 0}, &random);
        assert_ok(gs_rewriter_add(rewriter, &rows, &err));
        assert_ok(gs_rewriter_raise_floor(rewriter, 100, &err));
        gs_batch_free(&rows);
    }
    assert_ok(gs_rewriter_flush(rewriter, &err));
    const gs_data_files *written = gs_rewriter_files(rewriter);
    assert_int_equal(written->count, 2);
    for (size_t i = 0; i < written->count; i++)
        assert_int_equal(gs_data_file_rows(written->items[i]), 20000);
    gs_rewriter_free(rewriter);
    gs_lease_release(lease);
    gs_table_close(table);
}

TEST(a_purge_of_one_partition_does_not_yield_to_its_own_leases)
{
    gs_table *table = create_small_table("purged");
    for (int32_t number = 0; number < 8; number++)
        append_number(table, 1, number);
    gs_upkeep_options options = {
        .file_bytes = 64 << 20, .memory_bytes = 1 << 20, .threads = 4, .stop = &never};
    gs_purge purge = {.options = &options};
    gs_scan *scan = scan_table(table, GS_ALL_TIME);
    gs_error err;
    assert_ok(gs_purge_files(&purge, table, scan, *gs_scan_files(scan), &err));
    assert_int_equal(purge.files, 8);
    gs_scan_close(scan);
    assert_ok(gs_table_refresh(table, &err));
    assert_numbers_below(table, 8);
    gs_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_parallel_sort_gives_the_order_of_the_plain_one),
        cmocka_unit_test(files_that_overlap_little_are_merged_without_spilling),
        cmocka_unit_test(files_that_overlap_much_are_spilled_whether_or_not_they_are_sorted),
        cmocka_unit_test(a_file_of_many_row_groups_is_read_whole),
        cmocka_unit_test(rows_below_the_floor_begin_another_file),
        cmocka_unit_test(a_purge_of_one_partition_does_not_yield_to_its_own_leases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
