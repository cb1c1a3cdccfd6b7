#include "core/timestamp.h"
#include "tests/unit/support/check.h"

#include <stdio.h>
#include <time.h>

TEST(spellings_of_one_instant_agree)
{
    const char *spellings[] = {"2020-02-29T12:30:00Z",      "2020-02-29 12:30",
                               "20200229T123000",           "2020-02-29t15:30:00.000+03:00",
                               "2020-02-29 07:00:00 -0530", "2020-02-29 12:30:00 UTC",
                               "2020-02-29T13:30+01"};
    for (size_t i = 0; i < GS_COUNT(spellings); i++) {
        int64_t time_us;
        assert_true(gs_timestamp_parse(gs_bytes_of(spellings[i]), &time_us));
        assert_int_equal(time_us, 1582979400 * GS_SECOND_US);
    }
}

TEST(impossible_times_are_refused)
{
    const char *texts[] = {
        "",           "2021-02-29",       "2020-13-01",         "2020-01-01T25:00",
        "2020-0101",  "2020-01-01T",      "2020-01-01T10:30.5", "2020-01-01T24:01",
        "1582979400", "2020-01-01T10:00x"};
    for (size_t i = 0; i < GS_COUNT(texts); i++)
        assert_false(gs_timestamp_parse(gs_bytes_of(texts[i]), &(int64_t){0}));
}

TEST(parsing_undoes_formatting)
{
    gs_random random = test_random();
    for (int i = 0; i < 100000; i++) {
        int64_t time_us =
            (int64_t)gs_random_below(&random, 3000000 * GS_DAY_US) - 700000 * GS_DAY_US;
        int64_t parsed_us;
        assert_true(gs_timestamp_parse(gs_bytes_of(gs_timestamp_format(time_us).text), &parsed_us));
        assert_int_equal(parsed_us, time_us);
    }
    assert_string_equal(gs_timestamp_format(-500000).text, "1969-12-31T23:59:59.500Z");
}

TEST(dates_agree_with_the_c_library_in_any_year)
{
    gs_random random = test_random();
    for (int i = 0; i < 100000; i++) {
        time_t seconds = (time_t)gs_random_below(&random, INT64_MAX / GS_SECOND_US) >> i % 8;
        seconds *= i % 3 ? 1 : -1;
        struct tm parts;
        gmtime_r(&seconds, &parts);
        char expected[64];
        size_t size = (size_t)snprintf(expected, sizeof expected, "%04d", parts.tm_year + 1900);
        strftime(expected + size, sizeof expected - size, "-%m-%dT%H:%M:%SZ", &parts);
        assert_string_equal(gs_timestamp_format(seconds * GS_SECOND_US).text, expected);
    }
}

/* A small "t" before the time is read alike, but not the quick way. */
TEST(the_usual_spelling_is_read_as_any_other)
{
    const char *endings[] = {"", "Z", ".5", ".490078Z", ".123456789", ".Z", ",5Z", "+03:00", " "};
    gs_random random = test_random();
    for (int round = 0; round < 200000; round++) {
        char text[64];
        snprintf(text, sizeof text, "2024-02-20%c20:50:50%s", round % 2 ? 'T' : ' ',
                 endings[gs_random_below(&random, GS_COUNT(endings))]);
        for (int change = 0; change < 2; change++) {
            size_t at = gs_random_below(&random, strlen(text));
            if (at != 10)
                text[at] = "01234567890-:.Z"[gs_random_below(&random, 15)];
        }
        gs_written_time usual, other;
        bool is_time = gs_timestamp_scan(gs_bytes_of(text), &usual);
        text[10] = 't';
        assert_int_equal(is_time, gs_timestamp_scan(gs_bytes_of(text), &other));
        assert_true(!is_time ||
                    (usual.clock_us == other.clock_us && usual.offset_us == other.offset_us &&
                     usual.has_zone == other.has_zone));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_instant_agree),
        cmocka_unit_test(impossible_times_are_refused),
        cmocka_unit_test(the_usual_spelling_is_read_as_any_other),
        cmocka_unit_test(parsing_undoes_formatting),
        cmocka_unit_test(dates_agree_with_the_c_library_in_any_year),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
