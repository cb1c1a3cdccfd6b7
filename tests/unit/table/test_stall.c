/* A writer that stalls in the middle of its swap, while the table moves on. The linker sends
 * gs_fs_publish through this file. */
#include "table/handle.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/small_table.h"

#include <stdio.h>

static gs_error err;

static struct {
    gs_table *other_writer;
    int32_t next_number;
    int commits_before, commits_after;
    bool replace_table, lose_reply;
} pause_point;

static void commit_as_other_writer(int commits)
{
    for (int i = 0; i < commits; i++)
        append_number(pause_point.other_writer, 0, pause_point.next_number++);
}

gs_status real_publish(gs_fs *fs, const char *path, gs_bytes contents,
                       gs_error *why) __asm__("__real_gs_fs_publish");
gs_status stalled_publish(gs_fs *fs, const char *path, gs_bytes contents,
                          gs_error *why) __asm__("__wrap_gs_fs_publish");

gs_status stalled_publish(gs_fs *fs, const char *path, gs_bytes contents, gs_error *why)
{
    int before = pause_point.commits_before, after = pause_point.commits_after;
    bool replace_table = pause_point.replace_table, lose_reply = pause_point.lose_reply;
    pause_point.commits_before = pause_point.commits_after = 0;
    pause_point.replace_table = pause_point.lose_reply = false;

    if (replace_table) {
        assert_int_equal(rename(scratch_path("replaced"), scratch_path("old")), 0);
        gs_table_close(create_small_table("replaced"));
    }
    commit_as_other_writer(before);
    gs_status status = real_publish(fs, path, contents, why);
    commit_as_other_writer(after);
    return lose_reply ? gs_fail(why, GS_UNAVAILABLE, "no reply") : status;
}

/* Keeps 2 earlier versions and 6 snapshots. The writer under test adds the number 0. */
static gs_table *prepare(const char *name)
{
    gs_table *table = create_small_table(name);
    set_property(table, GS_KEPT_VERSIONS, "2");
    set_property(table, GS_KEPT_SNAPSHOTS, "6");
    pause_point.other_writer = open_table(gs_table_location(table));
    pause_point.next_number = 1;
    return table;
}

static gs_status commit_zero(gs_table *table)
{
    return commit_small_change(table, (small_change){.added = write_numbers(table, 0, 0, 1)}, &err);
}

static void finish(gs_table *table, bool has_zero)
{
    if (!has_zero)
        append_number(pause_point.other_writer, 0, 0);
    assert_ok(gs_table_refresh(table, &err));
    assert_numbers_below(table, (size_t)pause_point.next_number);
    assert_int_equal(count_files(path_in(table, "metadata")), 4); /* three versions and the hint */
    gs_table_close(pause_point.other_writer);
    gs_table_close(table);
}

TEST(a_freed_number_is_not_mistaken_for_a_win)
{
    for (int commits = 1; commits <= 6; commits++) {
        gs_table *table = prepare((char[]){'b', (char)('0' + commits), '\0'});
        pause_point.commits_before = commits;
        assert_ok(commit_zero(table));
        /* A manifest and a list for each commit, and none from the attempt that was lost. */
        assert_int_equal(count_files(path_in(table, "metadata/manifests")), 2 * (commits + 1));
        finish(table, true);
    }
}

TEST(a_win_is_not_repeated_when_its_version_has_gone)
{
    for (int commits = 1; commits <= 5; commits++) {
        gs_table *table = prepare((char[]){'a', (char)('0' + commits), '\0'});
        pause_point.commits_after = commits;
        assert_ok(commit_zero(table));
        finish(table, true);
    }
}

TEST(a_stall_past_all_history_is_reported_as_unknown)
{
    gs_table *table = prepare("unknown_lost");
    pause_point.commits_before = 7;
    assert_fails(commit_zero(table), GS_FAILED, "whether it took effect");
    finish(table, false);

    table = prepare("unknown_won");
    pause_point.commits_after = 7;
    assert_fails(commit_zero(table), GS_FAILED, "whether it took effect");
    finish(table, true);
}

TEST(a_lost_reply_deletes_nothing)
{
    gs_table *table = prepare("no_reply");
    pause_point.lose_reply = true;
    assert_fails(commit_zero(table), GS_UNAVAILABLE, "no reply");
    commit_as_other_writer(1);
    finish(table, true);
}

TEST(a_new_table_in_the_same_place_is_not_taken_over)
{
    gs_table *table = prepare("replaced");
    pause_point.replace_table = true;
    assert_fails(commit_zero(table), GS_FAILED, "deleted or replaced");
    gs_table *other = open_table(scratch_path("replaced"));
    assert_string_not_equal(gs_table_uuid(other), gs_table_uuid(table));
    gs_table_close(other);
    gs_table_close(pause_point.other_writer);
    gs_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_freed_number_is_not_mistaken_for_a_win),
        cmocka_unit_test(a_win_is_not_repeated_when_its_version_has_gone),
        cmocka_unit_test(a_stall_past_all_history_is_reported_as_unknown),
        cmocka_unit_test(a_lost_reply_deletes_nothing),
        cmocka_unit_test(a_new_table_in_the_same_place_is_not_taken_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
