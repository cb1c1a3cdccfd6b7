/* The template against simdjson. */
#include "ingest/json/template.h"
#include "tests/unit/support/check.h"

#define PICK(random, items) (items)[gs_random_below(random, GS_COUNT(items))]

static const char *const values[] = {"0",
                                     "-0",
                                     "-0.0",
                                     "12421",
                                     "-93.99",
                                     "1.50",
                                     "999990008493222",
                                     "-9999900084932221",
                                     "123456789012345678",
                                     "86.50608123456789",
                                     "-0.000000000000000001",
                                     "null",
                                     "true",
                                     "false",
                                     "\"\"",
                                     "\"Жуков\"",
                                     "\"2025-01-01T00:00:00.490078Z\""};

static const char *const unmatched_values[] = {"1e3", "9223372036854775808", "NaN",
                                               "[1]", "{\"a\":\"b\"}",       "\"a\\nb\""};

static void write_record(gs_random *random, int style, gs_buffer *out)
{
    out->size = 0;
    gs_buffer_printf(out,
                     style ? "{\"a\":%s,\"a rather long key\":%s,\"\":%s}"
                           : " { \"a\": %s , \"ключ\" : %s,\n\"c\": %s } ",
                     PICK(random, values), PICK(random, values), PICK(random, values));
}

static void set(gs_json_template *template, gs_json_parser *parser, const gs_buffer *record)
{
    gs_error err;
    const gs_json_member *members;
    size_t count;
    assert_ok(gs_json_parse_members(parser, record->data, record->size, &members, &count, &err));
    gs_json_template_set(template, gs_buffer_bytes(record), members, count);
}

/* Returns whether the template matched. */
static bool assert_agrees(gs_json_template *template, gs_json_parser *parser,
                          const gs_buffer *record)
{
    gs_error err;
    const gs_json_member *got, *wanted;
    size_t count, wanted_count;
    if (!gs_json_template_match(template, gs_buffer_bytes(record), &got, &count))
        return false;
    assert_ok(
        gs_json_parse_members(parser, record->data, record->size, &wanted, &wanted_count, &err));
    assert_int_equal(count, wanted_count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(got[i].kind, wanted[i].kind);
        assert_ptr_equal(got[i].text, wanted[i].text);
        assert_int_equal(got[i].text_size, wanted[i].text_size);
        if (got[i].kind != GS_JSON_TEXT)
            assert_int_equal(got[i].integer, wanted[i].integer); /* or the bits of the real */
    }
    return true;
}

TEST(a_match_gives_what_simdjson_does)
{
    static const char awkward[] = "\"\\ \t\n\0,:{}[]-+.e0199tn\xd0\xff";
    gs_random random = test_random();
    gs_json_parser *parser = gs_json_parser_new(10, 10);
    gs_json_template template = {0};
    gs_buffer record = {0};
    for (int round = 0; round < 100000; round++) {
        write_record(&random, round % 2, &record);
        set(&template, parser, &record);
        write_record(&random, round % 2, &record);
        assert_true(assert_agrees(&template, parser, &record));
        gs_buffer cut = record;
        cut.size = gs_random_below(&random, record.size);
        assert_false(assert_agrees(&template, parser, &cut));
        for (int change = 0; change < 3; change++) {
            record.data[gs_random_below(&random, record.size)] = PICK(&random, awkward);
            assert_agrees(&template, parser, &record);
        }
    }
    gs_buffer_free(&record);
    gs_json_template_free(&template);
    gs_json_parser_free(parser);
}

TEST(unusual_values_are_left_to_simdjson)
{
    gs_json_parser *parser = gs_json_parser_new(10, 10);
    gs_json_template template = {0};
    gs_buffer usual = {0}, record = {0};
    gs_buffer_printf(&usual, "{\"a\":1}");
    for (size_t i = 0; i < GS_COUNT(unmatched_values); i++) {
        record.size = 0;
        gs_buffer_printf(&record, "{\"a\":%s}", unmatched_values[i]);
        set(&template, parser, &usual);
        assert_false(assert_agrees(&template, parser, &record));
        set(&template, parser, &record);
        assert_agrees(&template, parser, &usual);
    }
    gs_buffer_free(&usual);
    gs_buffer_free(&record);
    gs_json_template_free(&template);
    gs_json_parser_free(parser);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_match_gives_what_simdjson_does),
        cmocka_unit_test(unusual_values_are_left_to_simdjson),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
