/* The contract of io/fs/fs.h: on the local disk, or in the folder GS_TEST_FOLDER, as the end-to-end
 * tests of HDFS and S3 have it. */
#include "core/clock.h"
#include "core/parallel.h"
#include "core/timestamp.h"
#include "io/fs/fs.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/open_fs.h"

#include <stdatomic.h>

static gs_fs *fs;
static char *top;
static gs_strings paths;
static gs_error err;

static const char *at(const char *name)
{
    char *path = gs_format("%s/%s", top, name);
    *gs_list_add(&paths) = path;
    return path;
}

static void assert_holds(const char *path, const char *text)
{
    gs_buffer found = {0};
    assert_ok(gs_fs_read(fs, path, &found, &err));
    assert_string_equal(gs_buffer_text(&found), text);
    gs_buffer_free(&found);
}

/* An outage may strand a temporary file. */
static gs_listing list_visible(const char *folder)
{
    gs_listing listing;
    assert_ok(gs_fs_list(fs, folder, &listing, &err));
    size_t kept = 0;
    for (size_t i = 0; i < listing.count; i++) {
        if (listing.items[i].name[0] == '.')
            free(listing.items[i].name);
        else
            listing.items[kept++] = listing.items[i];
    }
    listing.count = kept;
    return listing;
}

TEST(a_written_file_is_found_and_appended_to_the_buffer)
{
    assert_ok(gs_fs_write(fs, at("new/folders/file"), gs_bytes_of("hello"), &err));
    gs_file_info info;
    assert_ok(gs_fs_stat(fs, at("new/folders/file"), &info, &err));
    assert_true(!info.is_folder && !info.name && info.size == 5);
    assert_true(llabs(info.modified_us - gs_now_us()) < GS_HOUR_US);
    assert_ok(gs_fs_stat(fs, at("new/folders"), &info, &err));
    assert_true(info.is_folder);

    gs_buffer text = {0};
    gs_buffer_printf(&text, "well, ");
    assert_ok(gs_fs_read(fs, at("new/folders/file"), &text, &err));
    assert_string_equal(gs_buffer_text(&text), "well, hello");
    gs_buffer_free(&text);

    assert_ok(gs_fs_write(fs, at("empty"), (gs_bytes){0}, &err));
    assert_holds(at("empty"), "");
}

TEST(what_is_absent_is_not_found)
{
    gs_file_info info;
    gs_buffer text = {0};
    char byte;
    assert_fails(gs_fs_stat(fs, at("absent/file"), &info, &err), GS_NOT_FOUND, "absent/file");
    assert_fails(gs_fs_read(fs, at("absent/file"), &text, &err), GS_NOT_FOUND, "absent/file");
    assert_fails(gs_fs_read_range(fs, at("absent"), 0, 1, &byte, &err), GS_NOT_FOUND, "absent");
    assert_ok(gs_fs_remove(fs, at("absent/file"), &err));
    assert_int_equal(list_visible(at("absent")).count, 0);
    gs_buffer_free(&text);
}

TEST(ranges_of_a_large_file_are_exact)
{
    enum {
        SIZE = 3 << 20
    };
    gs_random random = test_random();
    char *contents = gs_alloc(SIZE, 1), *got = gs_alloc(SIZE, 1);
    for (size_t i = 0; i < SIZE; i++)
        contents[i] = (char)gs_random_next(&random);
    const char *path = at("large");
    assert_ok(gs_fs_write(fs, path, (gs_bytes){contents, SIZE}, &err));

    const size_t ranges[][2] = {{0, SIZE}, {0, 1}, {511, 70000}, {SIZE - 8, 8}, {SIZE, 0}};
    for (size_t i = 0; i < GS_COUNT(ranges); i++) {
        assert_ok(gs_fs_read_range(fs, path, (int64_t)ranges[i][0], ranges[i][1], got, &err));
        assert_memory_equal(got, contents + ranges[i][0], ranges[i][1]);
    }
    for (int64_t offset = SIZE - 4; offset <= SIZE + 4; offset += 4)
        assert_fails(gs_fs_read_range(fs, path, offset, 8, got, &err), GS_BAD_INPUT, "ends before");
    free(contents);
    free(got);
}

TEST(names_are_taken_letter_for_letter)
{
    const char *const names[] = {"a b", "a%20b", "a&op=DELETE", "a+b", "a?b#c;d", "hour=1,é地"};
    for (size_t i = 0; i < GS_COUNT(names); i++) {
        char *name = gs_format("odd +%%41/%s", names[i]);
        assert_ok(gs_fs_publish(fs, at(name), gs_bytes_of(names[i]), &err));
        assert_holds(at(name), names[i]);
        free(name);
    }
    gs_listing listing = list_visible(at("odd +%41"));
    assert_int_equal(listing.count, GS_COUNT(names));
    for (size_t i = 0; i < listing.count; i++)
        assert_string_equal(listing.items[i].name, names[i]);
    gs_listing_free(&listing);
}

TEST(a_listing_longer_than_a_page_is_whole_and_in_order)
{
    enum {
        FILES = 23
    };
    for (int i = 0; i < FILES; i++) {
        char *name = gs_format("many/v%d +&", i);
        assert_ok(gs_fs_write(fs, at(name), gs_bytes_of("abc"), &err));
        free(name);
    }
    gs_listing listing = list_visible(at("many/"));
    assert_int_equal(listing.count, FILES);
    for (size_t i = 0; i < listing.count; i++) {
        assert_int_equal(listing.items[i].size, 3);
        assert_true(i == 0 || strcmp(listing.items[i - 1].name, listing.items[i].name) < 0);
    }
    gs_listing_free(&listing);
}

TEST(replace_overwrites_and_publish_does_not)
{
    assert_ok(gs_fs_replace(fs, at("hint/version"), gs_bytes_of("100"), &err));
    assert_ok(gs_fs_replace(fs, at("hint/version"), gs_bytes_of("2"), &err));
    assert_fails(gs_fs_publish(fs, at("hint/version"), gs_bytes_of("3"), &err), GS_CONFLICT, "");
    assert_fails(gs_fs_publish(fs, at("hint/version"), gs_bytes_of("2"), &err), GS_CONFLICT, "");
    assert_holds(at("hint/version"), "2");
}

TEST(rename_never_replaces_and_can_be_repeated)
{
    assert_ok(gs_fs_write(fs, at("first"), gs_bytes_of("1"), &err));
    assert_ok(gs_fs_write(fs, at("second"), gs_bytes_of("2"), &err));
    assert_fails(gs_fs_rename(fs, at("first"), at("second"), &err), GS_CONFLICT, "");
    assert_holds(at("second"), "2");
    assert_ok(gs_fs_rename(fs, at("first"), at("else/where"), &err));
    assert_ok(gs_fs_rename(fs, at("first"), at("else/where"), &err));
    assert_holds(at("else/where"), "1");
    assert_fails(gs_fs_rename(fs, at("first"), at("third"), &err), GS_NOT_FOUND, "neither");
}

TEST(only_an_empty_folder_is_removed)
{
    gs_file_info info;
    assert_ok(gs_fs_write(fs, at("full/folder/file"), gs_bytes_of("x"), &err));
    assert_fails(gs_fs_remove(fs, at("full/folder"), &err),
                 gs_fs_is_object_store(top) ? GS_OK : GS_CONFLICT, "");
    assert_holds(at("full/folder/file"), "x");
    assert_ok(gs_fs_rename(fs, at("full/folder/file"), at("vacated/file"), &err));
    assert_ok(gs_fs_remove(fs, at("vacated/file"), &err));
    assert_ok(gs_fs_remove(fs, at("vacated"), &err));
    assert_fails(gs_fs_stat(fs, at("vacated"), &info, &err), GS_NOT_FOUND, "");
}

TEST(mistaking_a_file_for_a_folder_is_no_outage)
{
    if (gs_fs_is_object_store(top))
        skip(); /* there, one name can be both */
    gs_listing listing;
    gs_buffer text = {0};
    assert_ok(gs_fs_write(fs, at("plain/file"), gs_bytes_of("x"), &err));
    assert_fails(gs_fs_publish(fs, at("plain/file/x"), gs_bytes_of("x"), &err), GS_FAILED, "");
    assert_fails(gs_fs_list(fs, at("plain/file"), &listing, &err), GS_FAILED, "");
    assert_fails(gs_fs_read(fs, at("plain"), &text, &err), GS_FAILED, "");
    gs_buffer_free(&text);
}

static const char *const WRITERS[] = {"first", "second", "third", "fourth"};

typedef struct {
    const char *path;
    atomic_size_t wins, winner;
} race;

static gs_status run_in_race(void *context, size_t index, gs_error *failure)
{
    race *shared = context;
    gs_status status = gs_fs_publish(fs, shared->path, gs_bytes_of(WRITERS[index]), failure);
    if (status == GS_OK) {
        shared->wins++;
        shared->winner = index;
    }
    return status == GS_CONFLICT ? GS_OK : status;
}

TEST(of_racing_publishers_exactly_one_wins)
{
    for (int version = 0; version < 5; version++) {
        char *name = gs_format("race/%d/metadata.json", version);
        race shared = {.path = at(name)};
        assert_ok(
            gs_parallel_for(GS_COUNT(WRITERS), GS_COUNT(WRITERS), run_in_race, &shared, &err));
        assert_int_equal(shared.wins, 1);
        assert_holds(shared.path, WRITERS[shared.winner]);
        free(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_written_file_is_found_and_appended_to_the_buffer),
        cmocka_unit_test(what_is_absent_is_not_found),
        cmocka_unit_test(ranges_of_a_large_file_are_exact),
        cmocka_unit_test(names_are_taken_letter_for_letter),
        cmocka_unit_test(a_listing_longer_than_a_page_is_whole_and_in_order),
        cmocka_unit_test(replace_overwrites_and_publish_does_not),
        cmocka_unit_test(rename_never_replaces_and_can_be_repeated),
        cmocka_unit_test(only_an_empty_folder_is_removed),
        cmocka_unit_test(mistaking_a_file_for_a_folder_is_no_outage),
        cmocka_unit_test(of_racing_publishers_exactly_one_wins),
    };
    const char *folder = getenv("GS_TEST_FOLDER");
    top = gs_strdup(folder ? folder : scratch_path("fs"));
    assert_ok(open_test_fs(top, &fs, &err));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    gs_fs_close(fs);
    gs_strings_free(&paths);
    free(top);
    return failures;
}
