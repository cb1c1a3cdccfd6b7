/* Short numbers against gs_number_scan. */
#include "core/cast.h"
#include "core/number.h"
#include "core/type_inference.h"
#include "tests/unit/support/check.h"

/* The digits of the next row follow it in memory, and must not count. */
static gs_column column_of(gs_bytes text, const char *next)
{
    gs_column column = gs_column_new("text", gs_type_of(GS_STRING));
    gs_column_add_bytes(&column, text);
    gs_column_add_bytes(&column, gs_bytes_of(next));
    gs_column_truncate(&column, 1);
    return column;
}

/* Returns whether the text was read as a short number. */
static bool assert_agrees(gs_bytes text, const char *next)
{
    gs_column column = column_of(text, next), doubles = gs_column_new("", gs_type_of(GS_FLOAT64)),
              longs = gs_column_new("", gs_type_of(GS_INT64));
    assert_int_equal(gs_infer_column_types(&column), gs_infer_type(text));
    gs_number number;
    double real = 0;
    int64_t integer = 0;
    bool is_short = gs_cast_append_short_numbers(&doubles, &column, 0) > 0;
    if (is_short) {
        assert_true(gs_number_scan(text, &number) && !number.is_code_like);
        assert_true(gs_number_to_double(&number, &real));
        assert_memory_equal(&real, doubles.values.data, sizeof real);
    }
    if (gs_cast_append_short_numbers(&longs, &column, 0) > 0) {
        assert_true(is_short && gs_number_to_int64(&number, &integer));
        assert_int_equal(integer, *gs_column_values(&longs, int64_t));
    }
    gs_column_clear_null_texts(&column);
    assert_int_equal(column.null_count, gs_text_means_null(text));
    gs_column_free(&column);
    gs_column_free(&doubles);
    gs_column_free(&longs);
    return is_short;
}

TEST(the_limits_are_where_they_are_said_to_be)
{
    const char *shorts[] = {"0",
                            "-0",
                            "-0.0",
                            "0.5",
                            "1.000",
                            "999999999999999",
                            "-999999999999999",
                            "0.00000000000001",
                            "99999999999999.9"};
    const char *others[] = {"",
                            "-",
                            "--",
                            ".5",
                            "5.",
                            "007",
                            "-01.5",
                            "+1",
                            "1e3",
                            "1.2.3",
                            "NULL",
                            "\\N",
                            "9999999999999999",
                            "0.000000000000001"};
    for (size_t i = 0; i < GS_COUNT(shorts); i++)
        assert_true(assert_agrees(gs_bytes_of(shorts[i]), "12"));
    for (size_t i = 0; i < GS_COUNT(others); i++)
        assert_false(assert_agrees(gs_bytes_of(others[i]), "12"));
}

TEST(random_texts_agree)
{
    gs_random random = test_random();
    for (int round = 0; round < 300000; round++) {
        char text[20];
        size_t size = 1 + gs_random_below(&random, sizeof text);
        for (size_t i = 0; i < size; i++)
            text[i] = "0123456789"[gs_random_below(&random, round % 4 ? 10 : 2)];
        if (gs_random_below(&random, 2))
            text[0] = '-';
        for (uint64_t marks = gs_random_below(&random, 3); marks > 0; marks--)
            text[gs_random_below(&random, size)] = ".....-e/:"[gs_random_below(&random, 9)];
        assert_agrees((gs_bytes){text, size}, round % 3 ? "12" : ".5");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limits_are_where_they_are_said_to_be),
        cmocka_unit_test(random_texts_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
