/* Files through the mapping, as far as the types that a table would give their columns. */
#include "core/cast.h"
#include "core/value_text.h"
#include "ingest/source/files/files.h"
#include "tests/unit/support/check.h"

#include <glob.h>
#include <math.h>

static gs_status load(const gs_strings *paths, const gs_mapping_options *options, int64_t skipped,
                      gs_decoded_batch *out, gs_error *err)
{
    gs_mapping *mapping = NULL;
    gs_files *files = NULL;
    gs_status status = gs_mapping_new(options, &mapping, err);
    if (status == GS_OK)
        status = gs_files_open(NULL, paths, NULL, mapping, &files, err);
    for (size_t i = 0; status == GS_OK && i < paths->count; i++) {
        status = gs_files_start(files, i, "log", skipped, err);
        for (size_t records = 1; status == GS_OK && records > 0;)
            status = gs_files_read(files, out, &records, err);
    }
    gs_files_close(files);
    gs_mapping_free(mapping);
    return status;
}

static gs_status load_text(const char *text, const gs_mapping_options *options,
                           gs_decoded_batch *out, gs_error *err)
{
    gs_strings paths = {0};
    gs_strings_add(&paths, scratch_file("log.txt", text));
    gs_status status = load(&paths, options, 0, out, err);
    gs_strings_free(&paths);
    return status;
}

static gs_decoded_batch decoded_from(const char *text, gs_mapping_options options)
{
    gs_error err;
    gs_decoded_batch decoded = {0};
    assert_ok(load_text(text, &options, &decoded, &err));
    return decoded;
}

/* `wanted` is each batch's stored type and then its values. */
static void assert_stored(const gs_decoded_batch *decoded, const char *name, const char *wanted)
{
    gs_buffer text = {0};
    for (size_t i = 0; i < decoded->events.count; i++) {
        const gs_column *column = gs_batch_find(&decoded->events.items[i], name);
        assert_non_null(column);
        gs_column stored = gs_column_new(name, gs_cast_storage_type(column));
        gs_column misfits = gs_column_new(name, gs_type_of(GS_STRING));
        assert_int_equal(gs_cast_append(&stored, column, &misfits), 0);
        gs_buffer_printf(&text, "%s%s:", i ? " " : "", gs_type_format(stored.type).text);
        for (size_t row = 0; row < stored.rows; row++) {
            gs_buffer_append(&text, " ", 1);
            gs_value_append_json(&text, &stored, row);
        }
        gs_column_free(&stored);
        gs_column_free(&misfits);
    }
    assert_string_equal(gs_buffer_text(&text), wanted);
    gs_buffer_free(&text);
}

static void assert_reject(const gs_decoded_batch *decoded, size_t row, const char *bytes,
                          const char *reason)
{
    assert_true(row < decoded->rejects.rows);
    gs_bytes got = gs_column_bytes(gs_batch_find(&decoded->rejects, "reason"), row);
    if (!memmem(got.data, got.size, reason, strlen(reason)))
        fail_msg("the reason is: %.*s", (int)got.size, got.data);
    got = gs_column_bytes(gs_batch_find(&decoded->rejects, "bytes"), row);
    assert_true(gs_bytes_equal(got, gs_bytes_of(bytes)));
}

static size_t event_count(const gs_decoded_batch *decoded)
{
    size_t count = 0;
    for (size_t i = 0; i < decoded->events.count; i++)
        count += decoded->events.items[i].rows;
    return count;
}

/* Events and rejects from that record on. */
static size_t count_from(const gs_decoded_batch *decoded, int64_t first)
{
    size_t count = 0;
    for (size_t i = 0; i <= decoded->events.count; i++) {
        const gs_batch *rows =
            i < decoded->events.count ? &decoded->events.items[i] : &decoded->rejects;
        const gs_column *offsets = gs_batch_find(rows, GS_SOURCE_OFFSET);
        for (size_t row = 0; row < rows->rows; row++)
            count += gs_column_values(offsets, int64_t)[row] >= first;
    }
    return count;
}

#define STRINGS(...)                                \
    ((gs_strings){.items = (char *[]){__VA_ARGS__}, \
                  .count = sizeof((char *[]){__VA_ARGS__}) / sizeof(char *)})

#define TIMELESS .constant_time = "2024-01-01"

TEST(every_way_of_saving_gives_the_same_events)
{
    static const char *const files[] = {
        "time,lon,lat,snr,land\n2024-02-13,-8.5,51.25,1234.5,NA\n2024-02-01,1,2,-,IE\n",
        "\xef\xbb\xbfTIME\tLon\tLat\tSNR\tLand\r\n2024-02-13\t-8.5\t51.25\t1234.5\tNA\t\r\n"
        "2024-02-01\t1\t2\t\tIE\t",
        "sep=;\ntime;lon;lat;snr;land;;\n13.02.2024;-8,5;51,25;1.234,5;NA;;\n;;;;;;\n"
        "01.02.2024;1;2;NA;IE;;\n",
        "Drive, \"north\n\n# a|b\ntime | lon | lat | snr | land\n13/02/2024 | -8.5 | 51.25 | "
        "1234.5 "
        "| \"NA\" \n\n01/02/2024 | 1 | 2 | n/a | IE\n",
        "time,lon,lat,snr,land\r2024-02-13,-8.5,51.25,1234.5,NA\rtime,lon,lat,snr,land\r"
        "2024-02-01,1,2,,IE\r",
        "date,time,lon,lat,snr,land\n2/13/2024,0:00,-8.5,51.25,1234.5,NA\n2/1/2024,0:00,1,2,,IE\n",
        "{\"time\":\"2024-02-13\",\"lon\":\"-8.5\",\"lat\":\"51.25\",\"snr\":\"1234.5\",\"land\":"
        "\"NA\"}\n\n{\"time\":\"2024-02-01\",\"lon\":\"1\",\"lat\":\"2\",\"snr\":\"-\",\"land\":"
        "\"IE\"}",
        "[{\"time\": 1707782400, \"at\": {\"lng\": -8.5, \"lat\": 51.25}, \"snr\": 1234.5,\n"
        "\"land\": \"NA\", \"note\": \"}\\\"]\"},\n"
        "{\"time\": 1706745600, \"at\": {\"lng\": 1, \"lat\": 2}, \"land\": \"IE\"}]\n",
    };
    for (size_t i = 0; i < GS_COUNT(files); i++) {
        gs_decoded_batch got = decoded_from(files[i], (gs_mapping_options){0});
        assert_stored(&got, "event_time",
                      "timestamptz: \"2024-02-13T00:00:00Z\" \"2024-02-01T00:00:00Z\"");
        assert_stored(&got, "longitude", "double: -8.5 1");
        assert_stored(&got, "latitude", "double: 51.25 2");
        assert_stored(&got, "snr", "double: 1234.5 null");
        assert_stored(&got, "land", "string: \"NA\" \"IE\"");
        assert_stored(&got, "source_offset", "long: 0 1");
        assert_int_equal(got.rejects.rows, 0);
        gs_decoded_batch_free(&got);
    }
}

TEST(a_malformed_row_costs_only_itself)
{
    gs_decoded_batch got = decoded_from("lon,lat,note\n"
                                        "1,1,\"never closed\n"
                                        "2,2,\"two\nlines, \"\"quoted\"\"\"\n"
                                        "3,3\n"
                                        "4,4,a,b\n"
                                        "5,5,caf\u00e9,\"\n"
                                        "6,6,5\" disk\n"
                                        "7,7,\"cut",
                                        (gs_mapping_options){TIMELESS});
    assert_stored(&got, "note", "string: \"two\\nlines, \\\"quoted\\\"\" \"5\\\" disk\"");
    assert_stored(&got, "source_offset", "long: 1 5");
    assert_reject(&got, 0, "1,1,\"never closed", "line 2: a field starts with a quote");
    assert_reject(&got, 1, "3,3", "line 5: 2 fields where the header has 3");
    assert_reject(&got, 2, "4,4,a,b", "line 6: 4 fields");
    assert_reject(&got, 3, "5,5,caf\u00e9,\"", "line 7: a field starts with a quote");
    assert_reject(&got, 4, "7,7,\"cut", "line 9");
    gs_decoded_batch_free(&got);
}

TEST(a_position_is_whole_or_absent)
{
    gs_decoded_batch got =
        decoded_from("lon,lat,level\n180,-90,1\n,,2\nNaN,NaN,3\n-1,-1,4\n-1,5,-1.0\n"
                     "180.1,0,x\n1,,x\nNaN,2,x\ndeg,deg,dBm\n1,inf,x\n",
                     (gs_mapping_options){TIMELESS, .missing = STRINGS("-1")});
    assert_stored(&got, "longitude", "double: 180 null null null -1");
    assert_stored(&got, "level", "double: 1 2 3 4 null");
    assert_reject(&got, 0, "180.1,0,x", "lon: \"180.1\" is not between -180 and 180");
    assert_reject(&got, 1, "1,,x", "lat: no value, though lon is \"1\"");
    assert_reject(&got, 2, "NaN,2,x", "lon: no value");
    assert_reject(&got, 3, "deg,deg,dBm", "is not a number");
    assert_reject(&got, 4, "1,inf,x", "lat: \"inf\" is not between -90 and 90");
    gs_decoded_batch_free(&got);
}

TEST(applies_the_settings)
{
    gs_field_rule rules[] = {{"rsrp", .lowest = -140, .highest = -40},
                             {"pci", gs_type_of(GS_INT64), -INFINITY, .highest = INFINITY}};
    gs_decoded_batch got = decoded_from(
        "x,y,alt,net,ci,rsrp,pci,GEOID,Area_ID,a,A,,a_input\n"
        "116285807,40084087,12,3,12.0,-200,091,g,r,1,2,3,4\n"
        "0,0,high,3,-,-99,6.5,g,r,1,2,3,4\n",
        (gs_mapping_options){TIMELESS, .longitude = "X", .latitude = "y", .height = "alt",
                             .scale = 1e-6, .cell = STRINGS("net", "ci"), .rules = {rules, 2, 2},
                             .reserved = STRINGS("area_id")});
    assert_stored(&got, "longitude", "double: 116.285807 null");
    assert_stored(&got, "height", "double: 12 null");
    assert_stored(&got, "height_text", "string: null \"high\"");
    assert_stored(&got, "cell_id", "string: \"3-12\" null");
    assert_stored(&got, "net", "double: 3 3");
    assert_stored(&got, "rsrp", "double: null -99");
    assert_stored(&got, "pci", "long: 91 null");
    assert_stored(&got, "pci_text", "string: null \"6.5\"");
    assert_stored(&got, "GEOID_input", "string: \"g\" \"g\"");
    assert_stored(&got, "Area_ID_input", "string: \"r\" \"r\"");
    assert_stored(&got, "a", "double: 1 1");
    assert_stored(&got, "_input", "double: 3 3");
    assert_stored(&got, "a_input", "double: 4 4");
    assert_stored(&got, "A_input_2", "double: 2 2");
    gs_decoded_batch_free(&got);

    got = decoded_from(
        "{\"a\":{\"b\":{\"t\":\"2024-01-01\"},\"ci\":7}}\n{\"a\":null}\n",
        (gs_mapping_options){.time = "a.b.t", .cell = STRINGS("a.ci"), .has_cell_sites = true});
    assert_stored(&got, "cell_id", "long: 7");
    assert_reject(&got, 0, "{\"a\":null}", "a.b.t: no value");
    gs_decoded_batch_free(&got);

    got = decoded_from("ts,cell\n2024-01-01,12\n",
                       (gs_mapping_options){.cell = STRINGS("cell"), .has_cell_sites = true});
    assert_stored(&got, "cell_id", "long: 12");
    assert_stored(&got, "longitude", "double: null");
    gs_decoded_batch_free(&got);
}

TEST(refuses_a_file_before_giving_any_row)
{
    gs_field_rule rule = {"rsrq", .lowest = 0, .highest = 1};
    const struct {
        const char *text;
        gs_mapping_options options;
        const char *words;
    } cases[] = {
        {"when,lon,lat\n1,2,3\n", {0}, "set time to one of when, lon, lat, or set constant_time"},
        {"ts,lon,lat\n1,2,3\n", {.longitude = "lonn"}, "\"lonn\" (did you mean \"lon\"?)"},
        {"ts,lon,LON,lat\n1,2,3,4\n", {0}, "both \"lon\" and \"LON\""},
        {"ts,lon,lat\n01/02/2024,2,3\n", {0}, "\"01/02/2024\" could have the day or the month"},
        {"{\"ts\":1,\"x\":2}\n", {0}, "usual name for the longitude"},
        {"ts,lon,lat,rsrp\n", {.rules = {&rule, 1, 1}}, "valid: there is no column \"rsrq\""},
    };
    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        gs_error err;
        gs_decoded_batch got = {0};
        assert_fails(load_text(cases[i].text, &cases[i].options, &got, &err), GS_BAD_CONFIG,
                     cases[i].words);
        assert_int_equal(got.events.count + got.rejects.rows, 0);
    }
}

TEST(later_files_settle_the_types_of_earlier_ones)
{
    gs_error err;
    gs_decoded_batch got = {0};
    gs_strings paths = {0};
    gs_strings_add(&paths, scratch_file("1.csv", "lon,lat,ping,code\n1,1,-,1.10\n"));
    gs_strings_add(&paths, scratch_file("2.csv", "CODE,lat,lon,ping\nC,1,1,7\n"));
    assert_ok(load(&paths, &(gs_mapping_options){TIMELESS}, 0, &got, &err));
    assert_stored(&got, "ping", "double: null double: 7");
    assert_stored(&got, "code", "string: \"1.10\" string: \"C\"");
    gs_decoded_batch_free(&got);
    gs_strings_free(&paths);
}

/* The file spans several fills of the window, with quotes and line ends at every alignment. */
TEST(resumes_after_any_record)
{
    enum {
        ROWS = 30000
    };
    gs_random random = test_random();
    gs_buffer text = {0};
    gs_buffer_printf(&text, "lon,lat,note,number_id\r\n");
    for (int i = 0; i < ROWS; i++)
        gs_buffer_printf(&text, "1,%s,\"%.*s\"\"\r\n\",%d\r\n",
                         i % 7   ? "2"
                         : i % 2 ? "99"
                                 : "2,2",
                         (int)gs_random_below(&random, 9), "a,b,c,d,e", i);
    gs_strings paths = {0};
    gs_strings_add(&paths, scratch_file("long.csv", gs_buffer_text(&text)));
    gs_error err;
    gs_decoded_batch all = {0};
    assert_ok(load(&paths, &(gs_mapping_options){TIMELESS}, 0, &all, &err));

    for (int64_t skipped = 0; skipped < ROWS; skipped += GS_BATCH_ROWS - 1 + (skipped > 0)) {
        gs_decoded_batch rest = {0};
        assert_ok(load(&paths, &(gs_mapping_options){TIMELESS}, skipped, &rest, &err));
        assert_int_equal(count_from(&rest, 0), count_from(&all, skipped));
        assert_int_equal(count_from(&rest, skipped), count_from(&all, skipped));
        gs_decoded_batch_free(&rest);
    }
    assert_int_equal(event_count(&all), ROWS - (ROWS + 6) / 7);
    gs_decoded_batch_free(&all);
    gs_strings_free(&paths);
    gs_buffer_free(&text);
}

/* Each file is loaded alone, as by a run of its own. */
static void assert_logs_agree(const char *folder, const char *pattern, size_t rows)
{
    glob_t found;
    char *path = gs_format("%s/%s", shared_data(folder), pattern);
    assert_int_equal(glob(path, 0, NULL, &found), 0);
    gs_schema types = {0};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        gs_error err;
        gs_decoded_batch got = {0};
        assert_ok(load(&STRINGS(found.gl_pathv[i]), &(gs_mapping_options){0}, 0, &got, &err));
        assert_int_equal(got.rejects.rows, 0);
        rows -= event_count(&got);
        for (size_t j = 0; got.events.count > 0 && j < got.events.items->columns.count; j++) {
            const gs_column *at = &got.events.items->columns.items[j];
            gs_kind kind = gs_cast_storage_type(at).kind;
            const gs_column *earlier = gs_batch_find(&types, at->name);
            if (kind != GS_NULL && !earlier)
                gs_batch_add(&types, at->name, kind);
            else if (kind != GS_NULL && earlier->type.kind != kind)
                fail_msg("%s has another type in %s", at->name, found.gl_pathv[i]);
        }
        gs_decoded_batch_free(&got);
    }
    assert_int_equal(rows, 0);
    gs_batch_free(&types);
    globfree(&found);
    free(path);
}

TEST(real_logs_load_as_they_are)
{
    assert_logs_agree("events/cork-5g/download-driving", "*.csv", 27591);
    assert_logs_agree("events/dakar-gnettrack", "*_log.txt", 8299);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_events),
        cmocka_unit_test(a_malformed_row_costs_only_itself),
        cmocka_unit_test(a_position_is_whole_or_absent),
        cmocka_unit_test(applies_the_settings),
        cmocka_unit_test(refuses_a_file_before_giving_any_row),
        cmocka_unit_test(later_files_settle_the_types_of_earlier_ones),
        cmocka_unit_test(resumes_after_any_record),
        cmocka_unit_test(real_logs_load_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
