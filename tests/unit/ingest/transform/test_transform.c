#include "ingest/transform/transform.h"

#include "ingest/json/decoder.h"
#include "ingest/transform/expression.h"
#include "table/rejects/redaction.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/rows_text.h"

#define RECORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static gs_decoded_batch others; /* the rejects and the counts of the last call */

static gs_batch json_rows(const char *const *records)
{
    gs_error err;
    gs_json_decoder *decoder = gs_json_decoder_new();
    for (; *records; records++) {
        char *text = gs_strdup(*records);
        for (char *quote = text; (quote = strchr(quote, '\''));)
            *quote = '"';
        assert_ok(gs_json_decode(decoder, gs_bytes_of(text), &err));
        free(text);
    }
    gs_batch rows = gs_json_decoder_take(decoder);
    gs_json_decoder_free(decoder);
    return rows;
}

static void recall(const void *context, size_t row, gs_buffer *out)
{
    (void)context;
    gs_buffer_printf(out, "record %zu", row);
}

/* Takes `rows`, and gives those that pass as text. */
static const char *apply(gs_transform_options options, const char *zone, gs_batch rows)
{
    gs_error err;
    gs_transform *transform;
    assert_ok(gs_transform_new(&options, zone, &transform, &err));
    gs_origin *origins = gs_alloc(rows.rows, sizeof *origins);
    for (size_t row = 0; row < rows.rows; row++)
        origins[row] = (gs_origin){"topic", 0, (int64_t)row};
    gs_record_subset passed;
    gs_decoded_batch_free(&others);
    gs_transform_apply(transform, &(gs_records){rows, origins, .recall = recall}, &passed, &others);
    const char *text = columns_text(&passed.records.rows.columns);
    gs_record_subset_free(&passed);
    gs_transform_free(transform);
    free(origins);
    return text;
}

static const char *compute_in(const char *zone, const char *sql, const char *const *records)
{
    gs_transform_options options = {.set = {&(gs_assignment){"y", sql}, 1, 1},
                                    .keep = {(char *[]){"y"}, 1, 1}};
    return apply(options, zone, json_rows(records));
}

static const char *compute(const char *sql, const char *const *records)
{
    return compute_in(NULL, sql, records);
}

static const char *rejected(const char *column)
{
    return column_values_text(gs_batch_find(&others.rejects, column));
}

TEST(a_value_is_typed_by_its_own_text_whatever_shares_its_batch)
{
    assert_string_equal(compute("x // 2", RECORDS("{'x':5}")), "y long [2]");
    assert_string_equal(compute("x // 2", RECORDS("{'x':5}", "{'x':0.5}", "{}", "{'x':'NA'}",
                                                  "{'x':'abc'}", "{'x':'09'}")),
                        "y double [2,0.25,null,null,4]");
    assert_string_equal(rejected(GS_SOURCE_OFFSET), "[4]");
    assert_non_null(strstr(rejected("reason"), "transform.set.y (x // 2): Binder Error"));

    assert_string_equal(compute("imsi[1:3]", RECORDS("{'imsi':262011}", "{'imsi':'001015'}")),
                        "y string [\"262\",\"001\"]");
    assert_string_equal(compute("imsi like '262%' and rsrp > -100",
                                RECORDS("{'imsi':262011,'rsrp':-95}", "{'imsi':262,'rsrp':-101}")),
                        "y boolean [true,false]");
    assert_string_equal(compute("tech = 'NR'", RECORDS("{'tech':5}", "{'tech':'NR'}")),
                        "y boolean [false,true]");
    assert_string_equal(compute("a < b", RECORDS("{'b':10,'a':'07'}", "{'a':9,'b':'010'}")),
                        "y boolean [true,true]");
    assert_string_equal(compute("version", RECORDS("{'version':'1.10'}")), "y string [\"1.10\"]");
    assert_string_equal(compute("year(day)", RECORDS("{'day':'2024-03-13'}", "{}")),
                        "y long [2024,null]");
    assert_string_equal(compute("index * 0.5 - 19.5", RECORDS("{'index':3}")), "y double [-18]");
}

TEST(json_arrays_and_objects_are_lists_and_structs)
{
    const char *const *records = RECORDS("{'n':[{'pci':1,'rsrp':-100},{'pci':2,'rsrp':-95}]}",
                                         "{'n':[]}", "{}", "{'n':[{'pci':3,'rsrp':7}]}");
    assert_string_equal(compute("list_max(list_transform(n, cell -> cell.rsrp - 10))", records),
                        "y long [-105,null,null,-3]");
    assert_string_equal(compute("list_max([{rsrp: c.rsrp, pci: c.pci} for c in n]).pci", records),
                        "y long [2,null,null,3]");
    assert_string_equal(compute("coalesce(n[2].pci + 1, n[1].sinr, 0)", records),
                        "y long [3,0,0,0]");
    assert_string_equal(compute("n ->> '$[0].pci'", records), "y string [\"1\",null,null,\"3\"]");
    assert_string_equal(
        compute("gps.speed * 2", RECORDS("{'gps':{'speed':4}}", "{'gps':{'x':1}}", "{'gps':{}}")),
        "y long [8,null,null]");
}

TEST(the_zone_is_the_configs_and_never_the_hosts)
{
    setenv("TZ", "Asia/Shanghai", true);
    const char *const *noon = RECORDS("{'ts':'2024-01-01 12:00:00'}");
    assert_string_equal(compute_in(NULL, "ts::timestamptz", noon),
                        "y timestamptz [\"2024-01-01T12:00:00Z\"]");
    assert_string_equal(compute_in("Europe/Berlin", "coalesce(ts, to_timestamp(0))", noon),
                        "y timestamptz [\"2024-01-01T11:00:00Z\"]");
    assert_string_equal(compute_in("-03:30", "ts::timestamptz", noon),
                        "y timestamptz [\"2024-01-01T15:30:00Z\"]");
}

TEST(a_failing_row_is_rejected_alone_and_names_its_expression)
{
    gs_batch rows = {.rows = 5000};
    gs_column *numbers = gs_batch_add(&rows, "x", GS_INT32);
    for (int32_t row = 0; row < 5000; row++)
        gs_column_add_int32(numbers, row == 7 ? INT32_MAX : row == 4500 ? 1234567 : row);
    gs_assignment set[] = {{"X", "x + 1"}, {"small", "x::smallint"}, {"half", "small / 2"}};
    assert_string_equal(
        apply((gs_transform_options){{set, 3, 3}, .where = "x in (1, 8, 5000)"}, NULL, rows),
        "X int [1,5000]; small int [1,5000]; half double [0.5,2500]");
    assert_int_equal(others.skipped.of_kind[GS_SKIP_FILTERED], 4996);
    assert_string_equal(rejected(GS_SOURCE_OFFSET), "[7,4500]");
    assert_string_equal(rejected("kind"), "[\"transform\",\"transform\"]");
    assert_non_null(strstr(rejected("reason"), "1234568"));

    gs_rejects_redact(&others.rejects);
    assert_string_equal(
        rejected("reason"),
        "[\"transform.set.X (x + 1): Out of Range Error: Overflow in addition of (withheld)\","
        "\"transform.set.small (x::smallint): Conversion Error: Type (withheld)\"]");

    compute("error('no \"' || name)", RECORDS("{'name':'alice and bob'}"));
    gs_rejects_redact(&others.rejects);
    assert_null(strstr(rejected("reason"), "alice"));

    compute("calls + 1", RECORDS("{'calls':{'alice':1}}"));
    assert_non_null(strstr(rejected("reason"), "alice"));
    gs_rejects_redact(&others.rejects);
    assert_null(strstr(rejected("reason"), "alice"));
}

TEST(fields_are_dropped_at_any_depth)
{
    const char *const *records = RECORDS("{'id':1,'_id':2,'IMEI':3,'ue':{'imei':4,'tac':0.1}}",
                                         "{'ue':[{'Imei':5,'tac':6}]}", "{'ue':'{imei'}");
    char *paths[] = {"imei", "_id", "ue.imei"};
    assert_string_equal(
        apply((gs_transform_options){.drop = {paths, 3, 3}}, NULL, json_rows(records)),
        "id long [1,null,null]; ue string "
        "[\"{\\\"tac\\\":0.1}\",\"[{\\\"tac\\\":6}]\",null]");
    gs_transform_options options = {.set = {(gs_assignment[]){{"cells", "[{pci: 1, imei: 2}]"},
                                                              {"tags", "map {'a': 1, 'b': 2}"}},
                                            2, 2},
                                    .keep = {(char *[]){"cells.pci", "tags.b"}, 2, 2}};
    assert_string_equal(apply(options, NULL, json_rows(RECORDS("{'x':1}"))),
                        "cells list [[{\"pci\":1}]]; tags map [{\"b\":2}]");
}

TEST(an_expression_depends_on_its_record_alone)
{
    static const char *const cases[][2] = {
        {"random() < 0.5", "random is not allowed"},
        {"list_transform([1], n -> n + RANDOM()) = [1]", "random is not allowed"},
        {"ts < current_timestamp", "current_timestamp is not allowed"},
        {"ts.age() > interval 1 day", "age is not allowed"},
        {"current_setting('threads') = 1", "current_setting is not allowed"},
        {"x in (select 1 from read_csv('x.csv'))", "a subquery is not allowed"},
        {"row_number() over () = 1", "a window function is not allowed"},
        {"unnest(flags)", "unnest is not allowed"},
        {"columns('x') > 0", "a star is not allowed"},
        {"x = ?", "a parameter is not allowed"},
        {"sum(x) > 0", "aggregate"},
        {"true) from range(1) where (true", "syntax error"},
        {"true from range(1)", "syntax error"},
        {"true; select 1", "expected one expression"},
        {"true, false", "expected one expression"},
        {"uper(x) = 'A'", "Did you mean \"upper\""},
        {"upper(x, x) = 'A'", "No function matches"},
        {"kafka.offset > 0", "kafka has key, timestamp and headers, but no offset"},
    };
    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        gs_error err;
        gs_transform *transform;
        gs_transform_options options = {.where = cases[i][0], .has_kafka = true};
        assert_fails(gs_transform_new(&options, NULL, &transform, &err), GS_BAD_CONFIG,
                     cases[i][1]);
    }
}

TEST(every_function_that_duckdb_calls_unstable_is_forbidden)
{
    gs_error err;
    gs_evaluator *evaluator;
    gs_batch names;
    assert_ok(gs_evaluator_new(NULL, &evaluator, &err));
    assert_ok(gs_evaluator_run(
        evaluator,
        "SELECT function_name FROM duckdb_functions() WHERE function_name <> 'error' AND "
        "(stability <> 'CONSISTENT' OR (function_type = 'macro' AND regexp_matches("
        "macro_definition, '(?i)select.* from [a-z_]+\\(|current_|unnest|now\\(|random')))",
        &(gs_batch){0}, &names, &err));
    assert_true(names.rows > 20);
    for (size_t row = 0; row < names.rows; row++) {
        gs_bytes bytes = gs_column_bytes(names.columns.items, row);
        char *name = gs_strndup(bytes.data, bytes.size);
        if (!gs_function_is_forbidden(name))
            fail_msg("%s is allowed", name);
        free(name);
    }
    gs_batch_free(&names);
    gs_evaluator_free(evaluator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_typed_by_its_own_text_whatever_shares_its_batch),
        cmocka_unit_test(json_arrays_and_objects_are_lists_and_structs),
        cmocka_unit_test(the_zone_is_the_configs_and_never_the_hosts),
        cmocka_unit_test(a_failing_row_is_rejected_alone_and_names_its_expression),
        cmocka_unit_test(fields_are_dropped_at_any_depth),
        cmocka_unit_test(an_expression_depends_on_its_record_alone),
        cmocka_unit_test(every_function_that_duckdb_calls_unstable_is_forbidden),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    gs_decoded_batch_free(&others);
    return failures;
}
