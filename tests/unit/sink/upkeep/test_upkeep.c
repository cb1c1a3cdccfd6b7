#include "core/clock.h"
#include "sink/upkeep/rewriter.h"
#include "sink/upkeep/upkeep.h"
#include "table/entry.h"
#include "table/rejects/rejects.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/small_table.h"

#include <fcntl.h>
#include <sys/stat.h>

static const atomic_bool never;

static gs_upkeep_options small_options(void)
{
    return (gs_upkeep_options){.rolled_up_to = INT64_MAX,
                               .file_bytes = 64 << 10,
                               .memory_bytes = 64 << 10,
                               .threads = 3,
                               .stop = &never};
}

static gs_upkeep_report take(gs_upkeep_step *step, gs_table *table, gs_upkeep_options options)
{
    gs_upkeep_report report = {0};
    gs_error err;
    assert_ok(step(table, &options, &report, &err));
    return report;
}

static void age(const char *path, int hours)
{
    struct timespec then = {.tv_sec = (gs_now_us() - hours * GS_HOUR_US) / GS_SECOND_US};
    assert_int_equal(
        utimensat(AT_FDCWD, gs_fs_plain_path(path), (struct timespec[]){then, then}, 0), 0);
}

static gs_status plan_adding(void *files, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    (void)table, (void)err;
    gs_table_change_swap_files(change, &(gs_data_files){0}, files);
    return GS_OK;
}

/* Passes the numbers below `count` through a rewriter, shuffled over three hours. */
static void rewrite_shuffled(gs_table *table, uint32_t count, size_t *files, size_t *descents)
{
    gs_upkeep_options options = small_options();
    gs_lease *lease;
    gs_rewriter *rewriter;
    gs_error err;
    assert_ok(gs_lease_take(table, GS_LEASE_REPLAY, GS_ALL_TIME, &never, &lease, &err));
    assert_ok(gs_rewriter_new(table, &options, lease, &rewriter, &err));
    gs_batch rows = gs_batch_like(gs_table_schema(table));
    for (uint64_t i = 0; i < count; i++) {
        int32_t n = (int32_t)(i * 7919 % count);
        gs_column_add_int64(&rows.columns.items[0], (n % 3 - 1) * GS_HOUR_US + n);
        gs_column_add_int32(&rows.columns.items[1], n);
        if (++rows.rows == 1000 || i + 1 == count) {
            assert_ok(gs_rewriter_add(rewriter, &rows, &err));
            gs_batch_free(&rows);
            rows = gs_batch_like(gs_table_schema(table));
        }
    }
    assert_ok(gs_rewriter_flush(rewriter, &err));
    const gs_data_files *written = gs_rewriter_files(rewriter);
    assert_ok(gs_table_commit(table, plan_adding, (void *)written, &err));
    assert_numbers_below(table, count);

    *files = written->count;
    *descents = 0;
    for (size_t i = 1; i < written->count; i++) {
        int64_t before[2], after[2];
        assert_true(gs_data_file_integer_bounds(written->items[i - 1], 2, before));
        assert_true(gs_data_file_integer_bounds(written->items[i], 2, after));
        *descents += after[0] < before[1];
    }
    gs_batch_free(&rows);
    gs_rewriter_free(rewriter);
    gs_lease_release(lease);
}

TEST(rows_that_outgrow_memory_are_sorted_across_each_partition)
{
    gs_table *table = create_small_table("sorted");
    size_t files, descents;
    rewrite_shuffled(table, 100000, &files, &descents);
    assert_true(files > 9);
    assert_int_equal(descents, 2);

    gs_batch rows = read_all_rows(table);
    const int32_t *n = gs_column_values(&rows.columns.items[1], int32_t);
    size_t breaks = 0;
    for (size_t row = 1; row < rows.rows; row++)
        breaks += n[row] != n[row - 1] + 3;
    assert_true(breaks < files);
    gs_batch_free(&rows);
    gs_table_close(table);
}

TEST(too_many_runs_are_merged_in_two_lots)
{
    gs_table *table = create_small_table("lots");
    size_t files, descents;
    rewrite_shuffled(table, 400000, &files, &descents);
    assert_int_equal(descents, 5);
    gs_table_close(table);
}

/* Merges on paper, and returns the bytes that it would write. */
static int64_t merge_on_paper(gs_data_files *files, int64_t file_bytes, bool is_finished,
                              int64_t sequence_number)
{
    gs_data_files chosen = gs_select_for_merging(*files, file_bytes, is_finished);
    int64_t bytes = 0;
    for (size_t i = 0; i < chosen.count; i++) {
        bytes += chosen.items[i]->size;
        chosen.items[i]->size = 0;
    }
    free(chosen.items);
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i]->size > 0)
            files->items[kept++] = files->items[i];
        else
            gs_data_file_free(files->items[i]);
    }
    files->count = kept;
    for (int64_t left = bytes; left > 0; left -= file_bytes) {
        gs_data_file *file = *gs_list_add(files) = gs_data_file_new();
        file->size = GS_MIN(left, file_bytes);
        file->file_sequence_number = sequence_number;
    }
    return bytes;
}

TEST(an_hour_of_commits_is_rewritten_a_few_times_whatever_its_size)
{
    const int64_t file_bytes = 128 << 20, commits = 720;
    for (int64_t size = 64 << 10; size <= 64 << 20; size *= 4) {
        gs_data_files files = {0};
        int64_t written = 0, sequence_number = 0;
        for (int64_t i = 1; i <= commits; i++) {
            gs_data_file *file = *gs_list_add(&files) = gs_data_file_new();
            file->size = size;
            file->file_sequence_number = ++sequence_number;
            if (i % 12 == 0)
                written += merge_on_paper(&files, file_bytes, false, ++sequence_number);
        }
        for (int64_t more = 1; more > 0; written += more)
            more = merge_on_paper(&files, file_bytes, true, ++sequence_number);
        assert_true(written <= 5 * commits * size);
        assert_true((int64_t)files.count <= commits * size / file_bytes * 5 / 4 + 3);
        gs_data_files_free(&files);
    }
}

TEST(compaction_yields_to_a_replay_and_to_an_earlier_compaction)
{
    gs_table *table = create_small_table("leased");
    for (int32_t n = 0; n < 3; n++)
        append_number(table, 0, n);
    gs_error err;
    for (int kind = GS_LEASE_COMPACTION; kind <= GS_LEASE_REPLAY; kind++) {
        gs_lease *lease;
        assert_ok(
            gs_lease_take(table, (gs_lease_kind)kind, (gs_period){5, 6}, &never, &lease, &err));
        assert_int_equal(take(gs_upkeep_compact, table, small_options()).busy.files, 3);
        gs_lease_release(lease);
    }
    assert_int_equal(take(gs_upkeep_compact, table, small_options()).compacted.files, 3);
    assert_numbers_below(table, 3);

    assert_ok(gs_lease_take_turn(table, "round", 60000, &err));
    assert_int_equal(gs_lease_take_turn(table, "round", 60000, &err), GS_CONFLICT);
    gs_table_close(table);
}

TEST(grace_runs_from_when_a_file_is_found_unused)
{
    gs_table *table = create_small_table("grace");
    append_number(table, 0, 0);
    append_number(table, 0, 1);
    gs_scan *reader = scan_table(table, GS_ALL_TIME);
    const char *path = gs_data_file_path(gs_scan_files(reader)->items[0]);
    age(path, 100);

    gs_upkeep_options options = small_options();
    take(gs_upkeep_compact, table, options);
    take(gs_upkeep_remove_orphans, table, options);
    assert_true(file_exists(path));
    assert_int_equal(take(gs_upkeep_expire_snapshots, table, options).expired_snapshots, 2);
    options.grace_ms = 3600 * INT64_C(1000);
    take(gs_upkeep_remove_orphans, table, options);
    assert_int_equal(take(gs_upkeep_remove_orphans, table, options).deleted.files, 0);

    options.grace_ms = 5;
    gs_sleep_ms(options.grace_ms);
    take(gs_upkeep_remove_orphans, table, options);
    assert_false(file_exists(path));
    assert_numbers_below(table, 2);
    gs_scan_close(reader);
    gs_table_close(table);
}

static gs_status plan_rejects(void *id, const gs_table *table, gs_table_change *change,
                              gs_error *err)
{
    return gs_rejects_commit(table, id, change, err);
}

TEST(a_writer_that_outsleeps_the_grace_period_cannot_commit_a_deleted_file)
{
    gs_table *table = create_small_table("frozen"), *writer = open_table(gs_table_location(table));
    append_number(table, 0, 0);
    gs_data_file *file = write_numbers(writer, 0, 1, 1);
    gs_batch rejects = read_all_rows(table);
    gs_uuid id;
    gs_error err;
    assert_ok(gs_rejects_write(local_fs(), gs_table_location(table), &rejects, &id, &err));

    assert_int_equal(take(gs_upkeep_remove_orphans, table, small_options()).deleted.files, 2);
    assert_int_equal(commit_small_change(writer, (small_change){.added = file}, &err), GS_CONFLICT);
    assert_int_equal(gs_table_commit(writer, plan_rejects, &id, &err), GS_CONFLICT);
    append_number(writer, 0, 1);
    assert_numbers_below(writer, 2);
    gs_batch_free(&rejects);
    gs_table_close(writer);
    gs_table_close(table);
}

TEST(cleanup_spares_a_running_rewrite_and_a_table_that_shares_its_files)
{
    gs_table *table = create_small_table("spared");
    gs_lease *lease;
    gs_error err;
    assert_ok(gs_lease_take(table, GS_LEASE_REPLAY, GS_ALL_TIME, &never, &lease, &err));
    gs_data_file *file = write_numbers(table, 0, 0, 1);
    assert_int_equal(take(gs_upkeep_remove_orphans, table, small_options()).deleted.files, 0);
    assert_ok(commit_small_change(table, (small_change){.added = file}, &err));
    gs_lease_release(lease);

    gs_data_file_free(write_numbers(table, 0, 1, 1));
    set_property(table, "gc.enabled", "FALSE");
    assert_int_equal(take(gs_upkeep_remove_orphans, table, small_options()).deleted.files, 0);
    set_property(table, "gc.enabled", NULL);
    assert_int_equal(take(gs_upkeep_remove_orphans, table, small_options()).deleted.files, 1);
    gs_table_close(table);
}

TEST(retention_leaves_what_rollups_have_not_counted)
{
    gs_table *table = create_small_table("retained");
    append_number(table, 0, 2);
    append_number(table, 0, 1);
    append_number(table, gs_now_us(), 0);
    gs_upkeep_options options = small_options();
    options.retention_ms = 3600 * INT64_C(1000);
    options.rolled_up_to = 1;
    take(gs_upkeep_drop_old_rows, table, options);
    assert_numbers_below(table, 2);
    assert_int_equal(gs_table_instant(table, GS_RETAINED_FROM_KEY), GS_HOUR_US);
    options.rolled_up_to = 2;
    assert_int_equal(take(gs_upkeep_expire_snapshots, table, options).expired_snapshots, 1);
    options.rolled_up_to = INT64_MAX;
    take(gs_upkeep_drop_old_rows, table, options);
    assert_numbers_below(table, 1);
    gs_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_that_outgrow_memory_are_sorted_across_each_partition),
        cmocka_unit_test(too_many_runs_are_merged_in_two_lots),
        cmocka_unit_test(an_hour_of_commits_is_rewritten_a_few_times_whatever_its_size),
        cmocka_unit_test(compaction_yields_to_a_replay_and_to_an_earlier_compaction),
        cmocka_unit_test(grace_runs_from_when_a_file_is_found_unused),
        cmocka_unit_test(a_writer_that_outsleeps_the_grace_period_cannot_commit_a_deleted_file),
        cmocka_unit_test(cleanup_spares_a_running_rewrite_and_a_table_that_shares_its_files),
        cmocka_unit_test(retention_leaves_what_rollups_have_not_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
