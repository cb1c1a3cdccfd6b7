#include "core/value_text.h"
#include "ingest/mapping/time.h"
#include "tests/unit/support/check.h"

#include <stdio.h>

typedef struct {
    const char *format, *zone, *text;
    const char *wanted; /* the time, or words of the fault */
} time_case;

/* `formats` are separated by "|". */
static gs_status open_reader(const char *formats, const char *zone, gs_time_reader **out,
                             gs_error *err)
{
    static const gs_time_range since_1900 = {GS_EARLIEST_TIME_US, GS_DAY_US};
    static char text[100], *names[4];
    gs_time_options options = {{.items = names}, (char *)zone, "2024-03-13", &since_1900};
    snprintf(text, sizeof text, "%s", formats ? formats : "");
    for (char *rest = formats ? text : NULL; rest;)
        names[options.formats.count++] = strsep(&rest, "|");
    return gs_time_reader_new(&options, out, err);
}

static void assert_column_gives(time_case test, gs_column column)
{
    gs_error err;
    gs_time_reader *reader;
    gs_faults faults = {.rows = 1};
    assert_ok(open_reader(test.format, test.zone, &reader, &err));
    gs_time_read_column(reader, &column, (gs_time_context){0}, &faults);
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
        {NULL, NULL, "2019121410", "2019-12-14T10:00:00Z"},
        {NULL, NULL, "20191214101630250", "2019-12-14T10:16:30.250Z"},
        {"spreadsheet", "Europe/Berlin", "45364.4281249999", "2024-03-13T09:16:30Z"},
        {"iso|%d.%m.%y|ms", NULL, "14.12.19", "2019-12-14T00:00:00Z"},
        {"s|ms", NULL, "1576318590000", "2019-12-14T10:16:30Z"},
        {"%y%m%d%H%M%S", NULL, "191214101630", "2019-12-14T10:16:30Z"},
        {NULL, "Asia/Tokyo", "15:46:59.579", "2024-03-13T06:46:59.579Z"},
        {"%H%M%S", NULL, "154659", "2024-03-13T15:46:59Z"},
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
        {NULL, NULL, "43813", "\"2019-12-14T00:00:00Z\" with time_format spreadsheet"},
        {NULL, NULL, "191214101630", "with time_format %y%m%d%H%M%S, or"},
        {NULL, NULL, "991214101630", "with time_format ms, or \"1999-12-14T10:16:30Z\""},
        {NULL, NULL, "2150-01-01", "further ahead than time_range allows"},
        {NULL, NULL, "9999-12-31", "1900 and 2199"},
        {NULL, NULL, "9223372036854775807", "no usual unit"},
        {NULL, NULL, "-", "no value"},
        {"s", NULL, "1576318590000", "1900 and 2199"},
        {"iso", NULL, "14 Dec 2019", "does not match"},
        {"%d/%m/%Y", NULL, "31/02/2024", "does not match"},
    };
    for (size_t i = 0; i < GS_COUNT(cases); i++)
        assert_gives(cases[i]);
}

/* Gives each value's year, or "-" for a fault. */
static void assert_years(gs_time_reader *reader, const int64_t *counts, size_t rows,
                         const char *wanted)
{
    gs_column column = gs_column_new("t", gs_type_of(GS_INT64));
    memcpy(gs_column_extend(&column, rows), counts, rows * sizeof *counts);
    gs_faults faults = {.rows = rows};
    gs_time_read_column(reader, &column, (gs_time_context){0}, &faults);
    gs_buffer years = {0};
    for (size_t row = 0; row < rows; row++)
        gs_buffer_printf(&years, "%.4s ",
                         faults.reasons && faults.reasons[row]
                             ? "-"
                             : gs_timestamp_format(gs_column_values(&column, int64_t)[row]).text);
    assert_string_equal(gs_buffer_text(&years), wanted);
    gs_buffer_free(&years);
    gs_faults_free(&faults);
    gs_column_free(&column);
}

TEST(a_unit_is_settled_once_and_not_by_a_stuck_clock)
{
    const int64_t in_ms = 1576318590000, stuck = 1700000000;
    gs_error err;
    gs_time_reader *reader;
    assert_ok(gs_time_reader_new(&(gs_time_options){0}, &reader, &err));
    assert_years(reader, (int64_t[]){0, 5000}, 2, "- - ");
    assert_years(reader, (int64_t[]){stuck, stuck, stuck, in_ms}, 4, "- - - 2019 ");
    assert_years(reader, &stuck, 1, "- ");
    assert_string_equal(gs_time_reader_sole_unit(reader), "ms");
    gs_time_reader_free(reader);
}

TEST(a_stray_value_does_not_settle_the_unit)
{
    int64_t counts[11];
    for (size_t i = 0; i < GS_COUNT(counts); i++)
        counts[i] = i == 0 ? 1576318590000 : 1576318590;
    gs_error err;
    gs_time_reader *reader;
    assert_ok(gs_time_reader_new(&(gs_time_options){0}, &reader, &err));
    assert_years(reader, counts, 11, "- 2019 2019 2019 2019 2019 2019 2019 2019 2019 2019 ");
    gs_time_reader_free(reader);
}

TEST(refuses_settings_that_cannot_work)
{
    static const time_case cases[] = {
        {"yyyy-MM-dd", .wanted = "strptime"},     {"%F %Z", .wanted = "ambiguous"},
        {"%Y-%m-%d %H:%m:%S", .wanted = "twice"}, {"%Y-%M-%d", .wanted = "skips a part"},
        {"%F %H:%M %p", .wanted = "write %I"},    {"%F %I:%M", .wanted = "needs %p"},
        {"%G-%V", .wanted = "ignored"},           {"ms|%F %", .wanted = "middle of a directive"},
        {NULL, "Europe/Cork", .wanted = "zone"},  {NULL, "BST", .wanted = "zone"},
    };
    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        gs_error err;
        gs_time_reader *reader;
        assert_fails(open_reader(cases[i].format, cases[i].zone, &reader, &err), GS_BAD_CONFIG,
                     cases[i].wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_common_spellings_with_no_format),
        cmocka_unit_test(follows_formats_and_zones),
        cmocka_unit_test(names_the_cause_of_a_bad_time),
        cmocka_unit_test(a_unit_is_settled_once_and_not_by_a_stuck_clock),
        cmocka_unit_test(a_stray_value_does_not_settle_the_unit),
        cmocka_unit_test(refuses_settings_that_cannot_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
