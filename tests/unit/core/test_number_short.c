/* The quick ways to read numbers, against the general one. */
#include "core/cast.h"
#include "core/number.h"
#include "core/type_inference.h"
#include "tests/unit/support/check.h"

#include <math.h>
#include <stdio.h>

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

/* Thirty more zeros keep the value, and rule out the quick ways. */
TEST(doubles_printed_in_full_are_read_as_any_number)
{
    gs_random random = test_random();
    for (int trial = 0; trial < 300000; trial++) {
        char text[128];
        double scale = pow(10, (double)gs_random_below(&random, 22) - 7);
        double value = gs_random_between(&random, -scale, scale);
        if (trial % 8 == 0)
            value = ldexp(round(ldexp(value, 4)), -4);
        int size = snprintf(text, sizeof text, "%#.*g", 15 + trial % 4, value);
        if (strchr(text, 'e') || value == 0)
            continue;
        if (trial % 3 == 0 && text[size - 1] != '.')
            text[size - 1] = (char)('0' + gs_random_below(&random, 10));
        gs_number quick, plain;
        double got, wanted;
        assert_true(gs_number_scan(gs_bytes_of(text), &quick));
        bool is_exact = gs_number_to_double(&quick, &got);
        assert_true(got == strtod(text, NULL));
        snprintf(text + size, sizeof text - (size_t)size, "%030d", 0);
        assert_true(gs_number_scan(gs_bytes_of(text), &plain));
        assert_int_equal(is_exact, gs_number_to_double(&plain, &wanted));
        assert_true(got == wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limits_are_where_they_are_said_to_be),
        cmocka_unit_test(random_texts_agree),
        cmocka_unit_test(doubles_printed_in_full_are_read_as_any_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
