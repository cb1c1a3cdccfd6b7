#include "core/clock.h"
#include "core/parallel.h"
#include "table/handle.h"
#include "table/location.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/small_table.h"

#include <stdio.h>
#include <unistd.h>

static gs_error err;

static void assert_hint(const gs_table *table, const char *wanted)
{
    gs_buffer hint = {0};
    assert_ok(gs_fs_read(local_fs(), path_in(table, "metadata/version-hint.text"), &hint, &err));
    assert_string_equal(gs_buffer_text(&hint), wanted);
    gs_buffer_free(&hint);
}

static void put_file(const char *path, const char *text)
{
    assert_ok(gs_fs_replace(local_fs(), path, gs_bytes_of(text), &err));
}

TEST(a_table_is_created_once)
{
    gs_table *table, *other;
    assert_fails(gs_table_open(local_fs(), scratch_path("once"), &other, &err), GS_NOT_FOUND,
                 "no table");
    table = create_small_table("once");
    assert_null(gs_table_current_snapshot(table));
    assert_numbers_below(table, 0);

    /* The first version's name is free again once it has been deleted. */
    set_property(table, GS_KEPT_VERSIONS, "1");
    append_number(table, 0, 0);
    assert_false(file_exists(path_in(table, "metadata/v1.metadata.json")));
    gs_table_layout layout;
    assert_ok(gs_table_stored_layout(table, &layout, &err));
    assert_fails(gs_table_create(local_fs(), scratch_path("once"), gs_table_schema(table), &layout,
                                 &other, &err),
                 GS_CONFLICT, "already");
    assert_string_equal(layout.time_column, GS_EVENT_TIME);
    assert_int_equal(layout.partitioning, GS_BY_HOUR);
    assert_string_equal(layout.parquet.sorted_by->items[0], "n");
    gs_table_close(table);
}

static gs_status plan_refusal(void *context, const gs_table *table, gs_table_change *change,
                              gs_error *why)
{
    (void)context, (void)table;
    gs_table_change_set_property(change, "key", "refused");
    return gs_fail(why, GS_CONFLICT, "the plan refuses");
}

TEST(only_a_real_change_makes_a_version)
{
    gs_table *table = create_small_table("plans");
    assert_ok(commit_small_change(table, (small_change){0}, &err));
    assert_fails(gs_table_commit(table, plan_refusal, NULL, &err), GS_CONFLICT, "plan refuses");
    assert_fails(commit_small_change(table, (small_change){.key = "key", .value = "\xff"}, &err),
                 GS_BAD_INPUT, "UTF-8");
    assert_hint(table, "1");

    set_property(table, "key", "value");
    assert_string_equal(gs_table_property(table, "key"), "value");
    set_property(table, "key", NULL);
    assert_null(gs_table_property(table, "key"));
    assert_null(gs_table_current_snapshot(table));
    assert_hint(table, "3");
    gs_table_close(table);
}

enum {
    RACERS = 4,
    COMMITS_EACH = 15,
};

typedef struct {
    const char *location;
    gs_data_file *files[RACERS * COMMITS_EACH];
} race;

/* Adds a file and counts it in a property, which a lost update would leave short. */
static gs_status plan_counted(void *file, const gs_table *table, gs_table_change *change,
                              gs_error *why)
{
    (void)why;
    char count[24];
    snprintf(count, sizeof count, "%ld", strtol(gs_table_property(table, "count"), NULL, 10) + 1);
    gs_table_change_set_property(change, "count", count);
    gs_table_change_set_summary(change, "count", count);
    gs_table_change_add_file(change, file);
    return GS_OK;
}

static gs_status run_racer(void *context, size_t index, gs_error *why)
{
    race *shared = context;
    gs_table *table;
    gs_status status = gs_table_open(local_fs(), shared->location, &table, why);
    for (size_t i = 0; i < COMMITS_EACH && status == GS_OK; i++)
        status = gs_table_commit(table, plan_counted, shared->files[index * COMMITS_EACH + i], why);
    gs_table_close(table);
    return status;
}

TEST(racing_writers_lose_nothing)
{
    gs_table *table = create_small_table("race");
    set_property(table, GS_KEPT_VERSIONS, "1");
    set_property(table, "count", "0");
    race shared = {.location = gs_table_location(table)};
    for (size_t i = 0; i < GS_COUNT(shared.files); i++)
        shared.files[i] = write_numbers(table, 0, (int32_t)i, 1);
    assert_ok(gs_parallel_for(RACERS, RACERS, run_racer, &shared, &err));

    assert_hint(table, "63");
    assert_ok(gs_table_refresh(table, &err));
    assert_string_equal(gs_table_property(table, "count"), "60");
    assert_numbers_below(table, GS_COUNT(shared.files));
    int64_t expected = GS_COUNT(shared.files);
    for (const gs_snapshot *at = gs_table_current_snapshot(table); at;
         at = gs_table_parent_snapshot(table, at), expected--) {
        assert_int_equal(gs_snapshot_sequence_number(at), expected);
        assert_int_equal(strtol(gs_snapshot_summary(at, "count"), NULL, 10), expected);
        assert_int_equal(strtol(gs_snapshot_summary(at, "total-records"), NULL, 10), expected);
    }
    assert_int_equal(expected, 0);
    for (size_t i = 0; i < GS_COUNT(shared.files); i++)
        gs_data_file_free(shared.files[i]);
    gs_table_close(table);
}

TEST(a_wrong_hint_is_ignored_and_mended)
{
    gs_table *table = create_small_table("hint");
    for (int32_t i = 0; i < 10; i++)
        append_number(table, 0, i);
    const char *hints[] = {NULL, "", "2", "99", "11\n", "\xff"};
    for (size_t i = 0; i < GS_COUNT(hints); i++) {
        put_file(path_in(table, "metadata/.version-hint.text.crc"), "stale");
        unlink(path_in(table, "metadata/version-hint.text"));
        if (hints[i])
            put_file(path_in(table, "metadata/version-hint.text"), hints[i]);
        gs_table *other = open_table(gs_table_location(table));
        assert_numbers_below(other, 10);
        assert_ok(gs_table_refresh(other, &err));
        assert_hint(table, "11");
        assert_false(file_exists(path_in(table, "metadata/.version-hint.text.crc")));
        gs_table_close(other);
    }
    gs_table_close(table);
}

TEST(gzip_is_read_and_written_when_the_table_says_so)
{
    gs_table *table = create_small_table("gzip");
    set_property(table, "write.metadata.compression-codec", "gzip");
    append_number(table, 0, 0);
    char *modern = gs_strdup(path_in(table, "metadata/v3.gz.metadata.json"));
    assert_int_equal(rename(modern, path_in(table, "metadata/v3.metadata.json.gz")), 0);
    gs_table *other = open_table(gs_table_location(table));
    append_number(other, 0, 1);
    assert_ok(gs_table_refresh(table, &err));
    assert_numbers_below(table, 2);

    assert_int_equal(truncate(path_in(table, "metadata/v4.gz.metadata.json"), 100), 0);
    assert_fails(gs_table_refresh(table, &err), GS_BAD_INPUT, "gzip");
    free(modern);
    gs_table_close(other);
    gs_table_close(table);
}

TEST(unknown_members_survive_and_time_never_steps_back)
{
    gs_table *table = create_small_table("foreign");
    int64_t future_ms = (gs_now_us() + 120 * GS_SECOND_US) / 1000;
    json_t *metadata = copy_metadata(table);
    gs_json_set_int(metadata, "unheard-of", INT64_MAX);
    gs_json_set_int(metadata, "last-updated-ms", future_ms);
    store_metadata(table, metadata);

    append_number(table, 0, 0);
    metadata = copy_metadata(table);
    assert_int_equal(gs_json_int(metadata, "unheard-of"), INT64_MAX);
    assert_int_equal(gs_snapshot_time_us(gs_table_current_snapshot(table)), future_ms * 1000);

    gs_json_set_int(metadata, "format-version", 3);
    store_metadata(table, metadata);
    assert_fails(gs_table_refresh(table, &err), GS_BAD_INPUT, "format version 3");
    put_file(path_in(table, "metadata/v5.metadata.json"), "");
    assert_fails(gs_table_refresh(table, &err), GS_BAD_INPUT, "v5.metadata.json: it is damaged");
    gs_table_close(table);
}

TEST(a_handle_notices_that_its_table_has_gone)
{
    gs_table *table = create_small_table("gone"), *other;
    small_change change = {.key = "key", .value = "value"};
    assert_int_equal(rename(scratch_path("gone"), scratch_path("moved")), 0);
    assert_fails(commit_small_change(table, change, &err), GS_FAILED, "deleted or replaced");
    assert_false(file_exists(scratch_path("gone")));
    assert_fails(gs_table_open(local_fs(), scratch_path("moved"), &other, &err), GS_BAD_CONFIG,
                 "was made at");

    other = create_small_table("gone");
    assert_fails(gs_table_refresh(table, &err), GS_FAILED, "deleted or replaced");
    assert_fails(commit_small_change(table, change, &err), GS_FAILED, "deleted or replaced");
    assert_hint(other, "1");
    gs_table_close(other);
    gs_table_close(table);
}

TEST(a_metastores_table_is_left_alone)
{
    put_file(scratch_path("owned/metadata/00003-8d1c.metadata.json"), "{}");
    gs_table *table;
    assert_fails(gs_table_open(local_fs(), scratch_path("owned"), &table, &err), GS_BAD_CONFIG,
                 "belongs to a metastore");
}

TEST(locations_become_absolute_uris)
{
    gs_table *table = create_small_table("real");
    assert_int_equal(symlink(scratch_path("real"), scratch_path("link")), 0);
    gs_table_close(open_table(scratch_path("link")));
    assert_true(gs_location_same(scratch_path("real/./new//"), scratch_path("link/../link/new")));
    assert_false(gs_location_same("/data", "hdfs://cluster/data"));
    assert_true(gs_location_same("hdfs:/data", "hdfs:///data"));
    assert_false(gs_location_same("hdfs:/data", "/data"));
    assert_true(gs_location_same("s3://one/data", "s3a://one/data/"));
    assert_false(gs_location_same("s3://one/data", "s3://two/data"));

    char *here = realpath(".", NULL), *wanted = gs_format("file://%s/no/such", here);
    const char *cases[][2] = {{"no/such/", wanted},
                              {"no/./such/.", wanted},
                              {"//", "file:///"},
                              {"file:/no/such", "file:///no/such"},
                              {"hdfs://cluster/data/", "hdfs://cluster/data"}};
    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        char *uri = gs_location_uri(cases[i][0]);
        assert_string_equal(uri, cases[i][1]);
        free(uri);
    }
    free(here);
    free(wanted);
    gs_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_is_created_once),
        cmocka_unit_test(only_a_real_change_makes_a_version),
        cmocka_unit_test(racing_writers_lose_nothing),
        cmocka_unit_test(a_wrong_hint_is_ignored_and_mended),
        cmocka_unit_test(gzip_is_read_and_written_when_the_table_says_so),
        cmocka_unit_test(unknown_members_survive_and_time_never_steps_back),
        cmocka_unit_test(a_handle_notices_that_its_table_has_gone),
        cmocka_unit_test(a_metastores_table_is_left_alone),
        cmocka_unit_test(locations_become_absolute_uris),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
