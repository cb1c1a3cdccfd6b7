#include "core/json.h"
#include "ingest/json/decoder.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/rows_text.h"

#include <jansson.h>

static void add(gs_json_decoder *decoder, const char *record)
{
    gs_error err;
    assert_ok(gs_json_decode(decoder, gs_bytes_of(record), &err));
}

static void assert_takes(gs_json_decoder *decoder, const char *expected)
{
    gs_batch rows = gs_json_decoder_take(decoder);
    assert_string_equal(columns_text(&rows.columns), expected);
    for (size_t i = 0; i < rows.columns.count; i++)
        assert_true(rows.columns.items[i].guessed);
    gs_batch_free(&rows);
}

/* `values` are apart by "|", and each becomes a record. */
static void assert_column(const char *values, const char *expected)
{
    gs_json_decoder *decoder = gs_json_decoder_new();
    for (const char *next = values; *next; next += *next == '|') {
        int size = (int)strcspn(next, "|");
        char *record = gs_format("{\"x\":%.*s}", size, next);
        add(decoder, record);
        free(record);
        next += size;
    }
    assert_takes(decoder, expected);
    gs_json_decoder_free(decoder);
}

TEST(a_column_has_the_narrowest_type_that_loses_nothing)
{
    assert_column("null|null", "x unknown [null,null]");
    assert_column("null| true |false", "x boolean [null,true,false]");
    assert_column("1|null|-9223372036854775808", "x long [1,null,-9223372036854775808]");
    assert_column("1|null|2.5|3|0.0", "x double [1,null,2.5,3,0]");
    assert_column("0.10000000000000001|0.10000000000000000555", "x double [0.1,0.1]");
    assert_column("NaN|-Infinity|1", "x double [\"NaN\",\"-Infinity\",1]");
    assert_column("\"007\"|\"a\\n\\u00e9\"|\"\"", "x string [\"007\",\"a\\né\",\"\"]");
}

TEST(mixed_and_huge_values_keep_their_own_text)
{
    assert_column("1|1.50|null|1E2|\"a\"|true",
                  "x string [\"1\",\"1.50\",null,\"1E2\",\"a\",\"true\"]");
    assert_column("true|1", "x string [\"true\",\"1\"]");
    assert_column("9007199254740993|0.5", "x string [\"9007199254740993\",\"0.5\"]");
    assert_column("0.5|9007199254740993", "x string [\"0.5\",\"9007199254740993\"]");
    const char *huge[] = {"9223372036854775808",
                          "-123456789012345678901234567890",
                          "1e999",
                          "1e-999",
                          "0.12345678901234567890123",
                          "9007199254740993.0"};
    for (size_t i = 0; i < GS_COUNT(huge); i++) {
        char *expected = gs_format("x string [\"%s\"]", huge[i]);
        assert_column(huge[i], expected);
        free(expected);
    }
    assert_column("[1, [2e999], {} ] |{\"a\":\"\\n\"}",
                  "x string [\"[1, [2e999], {} ]\",\"{\\\"a\\\":\\\"\\\\n\\\"}\"]");
}

TEST(keys_come_in_any_order_case_and_spelling)
{
    gs_json_decoder *decoder = gs_json_decoder_new();
    add(decoder, "{\"a\":1,\"longitude_1\":2}");
    add(decoder, "\xef\xbb\xbf { \"\\u0041\" : 3 , \"longitude_2\" : 4, \"\":5 }\r\n");
    add(decoder, "{}");
    add(decoder, "{\"LONGITUDE_1\":6,\"A\":7}");
    assert_takes(decoder, "a long [1,3,null,7]; longitude_1 long [2,null,null,6]; "
                          "longitude_2 long [null,4,null,null]; _ long [null,5,null,null]");
    add(decoder, "{\"b\":true}");
    assert_takes(decoder, "b boolean [true]");
    gs_json_decoder_free(decoder);
}

static char *with_keys(const char *prefix, int count)
{
    gs_buffer text = {0};
    for (int i = 0; i < count; i++)
        gs_buffer_printf(&text, "%c\"%s%d\":1", i ? ',' : '{', prefix, i);
    gs_buffer_printf(&text, "}");
    return gs_buffer_text(&text);
}

TEST(a_reject_leaves_no_trace)
{
    char *wide = with_keys("k", 1001);
    const char *cases[][2] = {
        {"", "empty"},
        {"[1]", "does not begin with"},
        {"{\"new\":1,\"a\":\"x\",\"A\":2}", "\"a\" comes twice"},
        {"{\"new\":1,\"a\":01}", "key \"a\": not a JSON object"},
        {"{\"a\":[1,tru]}", "key \"a\""},
        {"{\"a\":1}{\"a\":2}", "more text follows"},
        {"{\"a\":1", "cut short"},
        {"{\"a\":\"\xff\"}", "not UTF-8"},
        {"{\"a\":\"\\ud800\"}", "wrong escape"},
        {"{\"a\\u0000\":1}", "NUL"},
        {"{\"a\":[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]}",
         "over 32 deep"},
        {wide, "over 1000 keys"},
    };
    gs_error err;
    gs_json_decoder *decoder = gs_json_decoder_new();
    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        add(decoder, "{\"a\":1}");
        assert_fails(gs_json_decode(decoder, gs_bytes_of(cases[i][0]), &err), GS_BAD_INPUT,
                     cases[i][1]);
        add(decoder, "{\"a\":2}");
        assert_takes(decoder, "a long [1,2]");
    }
    gs_json_decoder_free(decoder);
    free(wide);
}

TEST(many_new_keys_fill_the_batch_and_cost_no_row)
{
    gs_json_decoder *decoder = gs_json_decoder_new();
    for (int i = 0; i < 2; i++) {
        char *record = with_keys(i ? "a" : "b", 1000);
        add(decoder, record);
        assert_int_equal(gs_json_decoder_is_full(decoder), i);
        free(record);
    }
    gs_batch rows = gs_json_decoder_take(decoder);
    assert_int_equal(rows.columns.count, GS_MAX_COLUMNS);
    gs_batch_free(&rows);
    gs_json_decoder_free(decoder);
}

static void assert_value(const json_t *expected, const gs_column *column)
{
    assert_non_null(column);
    assert_int_equal(gs_column_is_null(column, 0), json_is_null(expected));
    if (column->type.kind == GS_BOOL) {
        assert_int_equal(column->values.data[0], json_is_true(expected));
    } else if (column->type.kind == GS_INT64) {
        assert_int_equal(gs_column_values(column, int64_t)[0], json_integer_value(expected));
    } else if (column->type.kind == GS_FLOAT64) {
        assert_true(gs_column_values(column, double)[0] == json_real_value(expected));
    } else if (json_is_string(expected)) {
        assert_true(gs_bytes_equal(gs_column_bytes(column, 0), gs_json_bytes(expected)));
    } else if (column->type.kind == GS_STRING) {
        gs_bytes text = gs_column_bytes(column, 0);
        json_t *parsed = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        assert_true(json_equal(parsed, expected));
        json_decref(parsed);
    }
}

TEST(damaged_records_are_judged_as_jansson_judges_them)
{
    static const char *const seeds[] = {
        "{\"t\":1700000000000,\"lon\":-8.47e0,\"ok\":true,\"no\":null,\"s\":\"a b\",\"f\":false}",
        "{ \"u\" : [1, {\"b\":[], \"c\":\"x\"}, null] , \"name\" : \"q\\\"\\u00e9\" "
        ",\"zz\":{\"d\":0.5}}",
        "{\"p\":[[1,2],[\"a\",\"b\"]],\"qq\":\"r\",\"www\":{}}"};
    static const char letters[] = "{}[]\",: \\019.-+eEtn\n\t\x01\xc3";
    gs_error err;
    gs_random random = test_random();
    gs_json_decoder *decoder = gs_json_decoder_new();
    size_t accepted = 0;
    for (int round = 0; round < 60000; round++) {
        char *text = gs_strdup(seeds[round % GS_COUNT(seeds)]);
        for (uint64_t edits = gs_random_below(&random, 3); edits < 3; edits++) {
            char *at = text + gs_random_below(&random, strlen(text));
            if (gs_random_below(&random, 3) == 0)
                memmove(at, at + 1, strlen(at));
            else
                *at = letters[gs_random_below(&random, sizeof letters - 1)];
        }
        json_error_t problem;
        json_t *expected = json_loads(text, JSON_ALLOW_NUL, &problem), *value;
        bool valid = gs_json_decode(decoder, gs_bytes_of(text), &err) == GS_OK;
        bool differs_by_design = expected
                                     ? !valid && strstr(err.message, "twice")
                                     : json_error_code(&problem) == json_error_numeric_overflow;
        if (valid != json_is_object(expected) && !differs_by_design)
            fail_msg("%s: %s", text, valid ? problem.text : err.message);
        gs_batch rows = gs_json_decoder_take(decoder);
        const char *key;
        json_object_foreach(valid ? expected : NULL, key, value)
            assert_value(value, gs_batch_find(&rows, *key ? key : "_"));
        accepted += valid;
        gs_batch_free(&rows);
        json_decref(expected);
        free(text);
    }
    assert_true(accepted > 3000);
    gs_json_decoder_free(decoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_column_has_the_narrowest_type_that_loses_nothing),
        cmocka_unit_test(mixed_and_huge_values_keep_their_own_text),
        cmocka_unit_test(keys_come_in_any_order_case_and_spelling),
        cmocka_unit_test(a_reject_leaves_no_trace),
        cmocka_unit_test(many_new_keys_fill_the_batch_and_cost_no_row),
        cmocka_unit_test(damaged_records_are_judged_as_jansson_judges_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
