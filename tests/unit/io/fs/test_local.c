/* What only the local disk does, and how locations are read. */
#include "core/backoff.h"
#include "io/fs/fs.h"
#include "tests/unit/support/check.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static gs_fs *fs;
static gs_error err;
static gs_strings synced;
static int failing_syncs, sync_error;

/* Takes the place of the C library's, to see what is synced and to report a full disk. */
int fsync(int fd)
{
    if (failing_syncs > 0) {
        failing_syncs--;
        errno = sync_error;
        return -1;
    }
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    assert_true(readlink(link, path, sizeof path - 1) > 0);
    gs_strings_add(&synced, strrchr(path, '/') + 1);
    return 0;
}

static size_t count_files(const char *folder)
{
    gs_listing listing;
    assert_ok(gs_fs_list(fs, scratch_path(folder), &listing, &err));
    size_t count = listing.count;
    gs_listing_free(&listing);
    return count;
}

TEST(new_folders_then_the_contents_then_the_name_are_synced)
{
    assert_ok(gs_fs_write(fs, scratch_path("old/file"), gs_bytes_of("x"), &err));
    gs_strings_free(&synced);
    assert_ok(gs_fs_publish(fs, scratch_path("old/outer/inner/file"), gs_bytes_of("x"), &err));
    assert_int_equal(synced.count, 5);
    assert_string_equal(synced.items[0], "old");
    assert_string_equal(synced.items[1], "outer");
    assert_non_null(strstr(synced.items[2], ".tmp"));
    assert_string_equal(synced.items[4], "inner");
}

TEST(an_uncached_file_is_whole_and_synced_at_any_size_and_alignment)
{
    enum {
        BLOCK = 4096
    };
    static _Alignas(BLOCK) char contents[4 * BLOCK];
    for (size_t i = 0; i < sizeof contents; i++)
        contents[i] = (char)(i % 251);
    const size_t sizes[] = {0, 1, BLOCK, 3 * BLOCK + 5};
    for (size_t i = 0; i < 2 * GS_COUNT(sizes); i++) {
        gs_bytes written = {contents + i % 2, sizes[i / 2]};
        const char *path = scratch_path("uncached/file");
        gs_strings_free(&synced);
        assert_ok(gs_fs_write_uncached(fs, path, written, &err));
        assert_string_equal(synced.items[synced.count - 2], "file");
        gs_buffer found = {0};
        assert_ok(gs_fs_read(fs, path, &found, &err));
        assert_true(gs_bytes_equal(gs_buffer_bytes(&found), written));
        gs_buffer_free(&found);
        assert_ok(gs_fs_remove(fs, path, &err));
    }
}

TEST(a_full_disk_stalls_and_leaves_no_remains)
{
    assert_ok(gs_fs_write(fs, scratch_path("full/first"), gs_bytes_of("x"), &err));
    sync_error = ENOSPC;
    failing_syncs = 3;
    assert_ok(gs_fs_write(fs, scratch_path("full/second"), gs_bytes_of("x"), &err));
    assert_int_equal(failing_syncs, 0);

    gs_backoff_set_timeout_ms(0);
    failing_syncs = 1;
    assert_fails(gs_fs_publish(fs, scratch_path("full/third"), gs_bytes_of("x"), &err),
                 GS_UNAVAILABLE, "No space left");
    gs_backoff_set_timeout_ms(10000);
    assert_int_equal(count_files("full"), 2);
}

TEST(a_broken_disk_fails_at_once)
{
    assert_ok(gs_fs_write(fs, scratch_path("broken/first"), gs_bytes_of("x"), &err));
    sync_error = EIO;
    failing_syncs = 1;
    assert_fails(gs_fs_publish(fs, scratch_path("broken/second"), gs_bytes_of("x"), &err),
                 GS_FAILED, "broken/second");
    assert_int_equal(count_files("broken"), 1);
}

TEST(hadoops_checksum_goes_with_the_contents_that_it_describes)
{
    const char *hint = scratch_file("hint", "1"), *checksum = scratch_file(".hint.crc", "crc");
    assert_fails(gs_fs_publish(fs, hint, gs_bytes_of("2"), &err), GS_CONFLICT, "");
    assert_int_equal(access(checksum, F_OK), 0);
    assert_ok(gs_fs_replace(fs, hint, gs_bytes_of("2"), &err));
    assert_int_equal(access(checksum, F_OK), -1);
    scratch_file(".hint.crc", "crc");
    assert_ok(gs_fs_remove(fs, hint, &err));
    assert_int_equal(access(checksum, F_OK), -1);
}

TEST(every_spelling_of_a_local_uri_names_the_same_file)
{
    const char *path = scratch_file("100%25 sure", "abc");
    const char *const prefixes[] = {"", "file:", "file://", "FILE://localhost"};
    for (size_t i = 0; i < GS_COUNT(prefixes); i++) {
        char *uri = gs_format("%s%s", prefixes[i], path);
        gs_file_info info;
        assert_ok(gs_fs_stat(fs, uri, &info, &err));
        assert_int_equal(info.size, 3);
        assert_string_equal(gs_fs_plain_path(uri), path);
        free(uri);
    }
}

TEST(a_path_on_another_file_system_is_refused)
{
    char *path = gs_format("hdfs://cluster%s", scratch_file("kept", "abc"));
    assert_fails(gs_fs_remove(fs, path, &err), GS_BAD_CONFIG, "not on file://");
    assert_int_equal(access(scratch_path("kept"), F_OK), 0);
    free(path);
}

TEST(an_unusable_location_says_why)
{
    gs_fs *opened;
    assert_fails(gs_fs_open("gs://bucket/x", NULL, &opened, &err), GS_BAD_CONFIG, "gs://bucket");
    assert_fails(gs_fs_open("s3://store:9000/x", NULL, &opened, &err), GS_BAD_CONFIG, "endpoint");
    assert_fails(gs_fs_open("file://data/x", NULL, &opened, &err), GS_BAD_CONFIG, "file:///PATH");
    assert_fails(gs_fs_open("hdfs://cluster/x", NULL, &opened, &err), GS_BAD_CONFIG, "webhdfs");
    assert_fails(gs_fs_open("hdfs://me:hush@c/x", NULL, &opened, &err), GS_BAD_CONFIG, "password");
    assert_null(strstr(err.message, "hush"));

    gs_fs_options options = {0};
    gs_strings_add(&options.webhdfs, "me:hush@namenode:9870");
    assert_fails(gs_fs_open("hdfs://c/x", &options, &opened, &err), GS_BAD_CONFIG, "URL 1");
    assert_null(strstr(err.message, "hush"));
    gs_strings_free(&options.webhdfs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_folders_then_the_contents_then_the_name_are_synced),
        cmocka_unit_test(an_uncached_file_is_whole_and_synced_at_any_size_and_alignment),
        cmocka_unit_test(a_full_disk_stalls_and_leaves_no_remains),
        cmocka_unit_test(a_broken_disk_fails_at_once),
        cmocka_unit_test(hadoops_checksum_goes_with_the_contents_that_it_describes),
        cmocka_unit_test(every_spelling_of_a_local_uri_names_the_same_file),
        cmocka_unit_test(a_path_on_another_file_system_is_refused),
        cmocka_unit_test(an_unusable_location_says_why),
    };
    assert_ok(gs_fs_open("/", NULL, &fs, &err));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    gs_fs_close(fs);
    gs_strings_free(&synced);
    return failures;
}
