#include "core/value_text.h"
#include "ingest/mapping/time.h"
#include "tests/unit/support/check.h"

typedef struct {
    const char *format, *zone, *text;
    const char *wanted; /* the time, or words of the fault */
} time_case;

static void assert_column_gives(time_case test, gs_column column)
{
    gs_error err;
    gs_time_reader *reader;
    gs_faults faults = {.rows = 1};
    assert_ok(gs_time_reader_new(test.format, test.zone, &reader, &err));
    gs_time_read_column(reader, &column, NULL, &faults);
    gs_excerpt time = gs_value_excerpt(&column, 0);
    const char *got = faults.reasons ? faults.reasons[0] : time.text;
    if (!strstr(got, test.wanted))
        fail_msg("%s gave %s, not %s", test.text, got, test.wanted);
    gs_faults_free(&faults);
    gs_column_free(&column);
    gs_time_reader_free(reader);
}

/* A whole number must mean the same as text and as a long. */
static void assert_gives(time_case test)
{
    gs_column column = gs_column_new("t", gs_type_of(GS_STRING));
    gs_column_add_bytes(&column, gs_bytes_of(test.text));
    assert_column_gives(test, column);

    char *end;
    int64_t count = strtoll(test.text, &end, 10);
    if (!*end) {
        column = gs_column_new("t", gs_type_of(GS_INT64));
        gs_column_add_int64(&column, count);
        assert_column_gives(test, column);
    }
}

TEST(reads_common_spellings_with_no_format)
{
    static const char *const spellings[] = {
        "2019-12-14T10:16:30Z",
        "2019-12-14 15:46:30+05:30",
        "2019.12.14_10.16.30",
        "2019/12/14 10:16:30",
        "2019:12:14 10:16:30",
        "20191214_101630",
        "20191214101630",
        "14.12.2019 10:16:30",
        "14/12/2019 10:16:30",
        "12/14/2019 10:16:30 AM",
        "14 Dec 2019 10:16:30",
        "December 14th, 2019, 1:16:30 pm GMT+3",
        "Sat, 14 Dec 2019 10:16:30 GMT",
        "Sat Dec 14 10:16:30 2019",
        "14/Dec/2019:05:16:30 -0500",
        "2019-12-14T11:16:30+01:00[Europe/Paris]",
        "1576318590",
        "1576318590000",
        "1576318590000000",
        "1576318590000000999",
        "1.57631859e9",
    };
    for (size_t i = 0; i < GS_COUNT(spellings); i++)
        assert_gives((time_case){.text = spellings[i], .wanted = "2019-12-14T10:16:30Z"});
}

TEST(follows_formats_and_zones)
{
    static const time_case cases[] = {
        {NULL, NULL, "1576318590.123456", "2019-12-14T10:16:30.123456Z"},
        {NULL, NULL, "201912141016", "2019-12-14T10:16:00Z"},
        {NULL, NULL, "01.02.2024", "2024-02-01T00:00:00Z"},
        {"s", NULL, "0", "1970-01-01T00:00:00Z"},
        {"ns", NULL, "-1", "1969-12-31T23:59:59.999999Z"},
        {"%d/%m/%Y %H:%M", NULL, "01/02/2024 09:30", "2024-02-01T09:30:00Z"},
        {"%m/%d/%y %I:%M:%S.%f %p", NULL, "01/02/24 01:30:00.25 PM", "2024-01-02T13:30:00.250Z"},
        {"%F %T%z", "Asia/Tokyo", "2024-01-01 01:00:00+0100", "2024-01-01T00:00:00Z"},
        {NULL, "Europe/Dublin", "2024-01-15 12:00", "2024-01-15T12:00:00Z"},
        {NULL, "Europe/Dublin", "2024-07-15 12:00", "2024-07-15T11:00:00Z"},
        {NULL, "America/New_York", "2024-11-03 01:30", "2024-11-03T05:30:00Z"},
        {NULL, "America/New_York", "2024-03-10 02:30", "2024-03-10T07:30:00Z"},
        {NULL, "-03:30", "2024-01-01", "2024-01-01T03:30:00Z"},
        {NULL, "Asia/Tokyo", "1576318590", "2019-12-14T10:16:30Z"},
    };
    for (size_t i = 0; i < GS_COUNT(cases); i++)
        assert_gives(cases[i]);
}

TEST(names_the_cause_of_a_bad_time)
{
    static const time_case cases[] = {
        {NULL, NULL, "01/02/2024", "t: \"01/02/2024\" could have the day or the month first; set"},
        {NULL, NULL, "14/12/19 10:16", "known spelling"},
        {NULL, NULL, "2023-02-29", "known spelling"},
        {NULL, NULL, "2019-12-14 10:16:30 IST", "known spelling"},
        {NULL, NULL, "43813", "too small"},
        {NULL, NULL, "9999-12-31", "1900 and 2199"},
        {NULL, NULL, "9223372036854775807", "1900 and 2199"},
        {NULL, NULL, "-", "no value"},
        {"s", NULL, "1576318590000", "1900 and 2199"},
        {"iso", NULL, "14 Dec 2019", "not in ISO"},
        {"%d/%m/%Y", NULL, "31/02/2024", "does not match"},
    };
    for (size_t i = 0; i < GS_COUNT(cases); i++)
        assert_gives(cases[i]);
}

TEST(refuses_settings_that_cannot_work)
{
    gs_error err;
    gs_time_reader *reader;
    assert_fails(gs_time_reader_new("yyyy-MM-dd", NULL, &reader, &err), GS_BAD_CONFIG, "strptime");
    assert_fails(gs_time_reader_new("%F %Z", NULL, &reader, &err), GS_BAD_CONFIG, "ambiguous");
    assert_fails(gs_time_reader_new(NULL, "Europe/Cork", &reader, &err), GS_BAD_CONFIG, "zone");
    assert_fails(gs_time_reader_new(NULL, "BST", &reader, &err), GS_BAD_CONFIG, "zone");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_common_spellings_with_no_format),
        cmocka_unit_test(follows_formats_and_zones),
        cmocka_unit_test(names_the_cause_of_a_bad_time),
        cmocka_unit_test(refuses_settings_that_cannot_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
