#include "table/handle.h"
#include "table/manifest_list.h"
#include "table/referenced_files.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/small_table.h"

#include <unistd.h>

static gs_error err;

static gs_manifests manifests_of(const gs_table *table)
{
    gs_manifests manifests;
    const json_t *snapshot = gs_metadata_current_snapshot(table->metadata);
    assert_ok(gs_manifest_list_read(local_fs(), snapshot, &manifests, &err));
    return manifests;
}

static size_t length_of(const gs_table *table, const char *key)
{
    return json_array_size(json_object_get(table->metadata, key));
}

static const char *operation_of(const gs_table *table)
{
    return gs_snapshot_summary(gs_table_current_snapshot(table), "operation");
}

TEST(manifests_merge_and_files_keep_their_facts)
{
    gs_table *table = create_small_table("merge");
    for (int32_t i = 0; i < 75; i++)
        append_number(table, (i - 30) * GS_HOUR_US, i);
    gs_manifests manifests = manifests_of(table);
    assert_int_equal(manifests.count, 5); /* of 64, 8, 1, 1 and 1 files */
    assert_int_equal(manifests.items[0].files[GS_ENTRY_EXISTING], 64);
    assert_int_equal(manifests.items[0].least_sequence_number, 1);

    gs_scan *scan = scan_table(table, GS_ALL_TIME);
    assert_int_equal(gs_scan_files(scan)->count, 75);
    for (int64_t i = 0; i < 75; i++) {
        const gs_data_file *file = gs_scan_files(scan)->items[i];
        int64_t bounds[2];
        assert_int_equal(gs_data_file_sequence_number(file), i + 1);
        assert_int_equal(gs_data_file_partition(file).from_us, (i - 30) * GS_HOUR_US);
        assert_true(gs_data_file_integer_bounds(file, 2, bounds));
        assert_true(bounds[0] == i && bounds[1] == i);
    }
    gs_scan_close(scan);

    /* A scan of later hours does not open the first manifest. */
    assert_int_equal(unlink(gs_fs_plain_path(manifests.items[0].path)), 0);
    scan = scan_table(table, (gs_period){34 * GS_HOUR_US, 37 * GS_HOUR_US});
    assert_int_equal(gs_scan_files(scan)->count, 3);
    gs_scan_close(scan);
    assert_fails(gs_scan_open(table, GS_ALL_TIME, &scan, &err), GS_NOT_FOUND, "files-");
    gs_manifests_free(&manifests);
    gs_table_close(table);
}

static void add_refs(const gs_table *table, json_int_t tagged, json_int_t branched,
                     json_int_t other)
{
    json_t *metadata = copy_metadata(table);
    json_object_update_new(json_object_get(metadata, "refs"),
                           json_pack("{s:{s:I, s:s}, s:{s:I, s:s}}", "audit", "snapshot-id", tagged,
                                     "type", "tag", "trial", "snapshot-id", branched, "type",
                                     "branch"));
    json_object_set_new(metadata, "statistics",
                        json_pack("[{s:I, s:s}, {s:I, s:s}]", "snapshot-id", tagged,
                                  "statistics-path", "file:/t/kept.stats", "snapshot-id", other,
                                  "statistics-path", "file:/t/freed.stats"));
    store_metadata(table, metadata);
}

TEST(expiry_keeps_the_newest_and_what_refs_name)
{
    gs_table *table = create_small_table("expiry");
    int64_t ids[16];
    for (int32_t i = 0; i < 16; i++) {
        append_number(table, 0, i);
        ids[i] = gs_snapshot_id(gs_table_current_snapshot(table));
        if (i != 7)
            continue;
        add_refs(table, ids[1], ids[6], ids[2]);
        set_property(table, GS_KEPT_SNAPSHOTS, "3");
        set_property(table, GS_KEPT_VERSIONS, "2");
    }
    const json_t *snapshots = json_object_get(table->metadata, "snapshots");
    for (size_t i = 0; i < GS_COUNT(ids); i++)
        assert_int_equal(gs_json_find(snapshots, "snapshot-id", ids[i]) != NULL,
                         i == 1 || (i >= 4 && i <= 6) || i >= 13);
    assert_int_equal(length_of(table, "snapshot-log"), 3);
    assert_int_equal(length_of(table, "metadata-log"), 2);
    assert_int_equal(count_files(path_in(table, "metadata")), 4);
    assert_numbers_below(table, 16);

    gs_referenced_files references;
    assert_ok(gs_referenced_files_find(table, &references, &err));
    assert_true(gs_referenced_files_include(&references, "file:///t/kept.stats"));
    assert_true(gs_referenced_files_include(&references, "/t/.kept.stats.crc"));
    assert_true(gs_referenced_files_include(&references, "/t/metadata/version-hint.text"));
    assert_false(gs_referenced_files_include(&references, "file:/t/freed.stats"));
    gs_strings_free(&references);
    gs_table_close(table);
}

static size_t remove_orphans(const gs_table *table, const char *folder)
{
    gs_referenced_files references;
    gs_listing listing;
    assert_ok(gs_referenced_files_find(table, &references, &err));
    assert_ok(gs_fs_list(local_fs(), path_in(table, "%s", folder), &listing, &err));
    size_t removed = 0;
    for (size_t i = 0; i < listing.count; i++) {
        const char *path = path_in(table, "%s/%s", folder, listing.items[i].name);
        removed += !gs_referenced_files_include(&references, path) && unlink(path) == 0;
    }
    gs_listing_free(&listing);
    gs_strings_free(&references);
    return removed;
}

TEST(a_removed_file_is_in_use_until_its_snapshots_expire)
{
    const char *data = "data/event_time_hour=1969-12-31-23";
    gs_table *table = create_small_table("orphans");
    set_property(table, GS_KEPT_SNAPSHOTS, "2");
    append_number(table, -1, 99);
    gs_scan *scan = scan_table(table, GS_ALL_TIME);
    small_change change = {.removed = gs_scan_files(scan)->items[0]};
    assert_ok(commit_small_change(table, change, &err));
    assert_string_equal(operation_of(table), "delete");
    assert_int_equal(remove_orphans(table, data) + remove_orphans(table, "metadata/manifests"), 0);

    append_number(table, -1, 0);
    assert_int_equal(remove_orphans(table, data), 1);
    assert_int_equal(remove_orphans(table, "metadata/manifests"), 2);
    assert_numbers_below(table, 1);
    gs_scan_close(scan);
    gs_table_close(table);
}

static gs_status plan_rewrite(void *context, const gs_table *table, gs_table_change *change,
                              gs_error *why)
{
    gs_table_change_mark_rewrite(change);
    return plan_small_change(context, table, change, why);
}

TEST(a_file_is_removed_once_even_after_merges)
{
    gs_table *table = create_small_table("removal");
    append_number(table, 0, 0);
    append_number(table, GS_HOUR_US, 1);
    gs_scan *scan = scan_table(table, GS_ALL_TIME);
    for (int32_t i = 2; i < 12; i++)
        append_number(table, 0, i);

    small_change change = {write_numbers(table, 0, 0, 1), .removed = gs_scan_files(scan)->items[0]};
    assert_ok(gs_table_commit(table, plan_rewrite, &change, &err));
    assert_string_equal(operation_of(table), "replace");
    size_t manifests = count_files(path_in(table, "metadata/manifests"));
    assert_fails(commit_small_change(table, change, &err), GS_CONFLICT, "still live");
    assert_int_equal(count_files(path_in(table, "metadata/manifests")), manifests);

    change = (small_change){write_numbers(table, GS_HOUR_US, 1, 1),
                            .removed = gs_scan_files(scan)->items[1]};
    assert_ok(commit_small_change(table, change, &err));
    assert_string_equal(operation_of(table), "overwrite");
    assert_string_equal(gs_snapshot_summary(gs_table_current_snapshot(table), "total-records"),
                        "12");
    assert_numbers_below(table, 12);
    gs_scan_close(scan);
    gs_table_close(table);
}

TEST(a_manifest_cut_anywhere_is_refused)
{
    gs_table *table = create_small_table("cut");
    append_number(table, 0, 0);
    gs_manifests manifests = manifests_of(table);
    for (int64_t size = manifests.items[0].size; size-- > 0;) {
        assert_int_equal(truncate(gs_fs_plain_path(manifests.items[0].path), size), 0);
        gs_scan *scan;
        assert_fails(gs_scan_open(table, GS_ALL_TIME, &scan, &err), GS_BAD_INPUT, "files-");
    }
    gs_manifests_free(&manifests);
    gs_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(manifests_merge_and_files_keep_their_facts),
        cmocka_unit_test(expiry_keeps_the_newest_and_what_refs_name),
        cmocka_unit_test(a_removed_file_is_in_use_until_its_snapshots_expire),
        cmocka_unit_test(a_file_is_removed_once_even_after_merges),
        cmocka_unit_test(a_manifest_cut_anywhere_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
