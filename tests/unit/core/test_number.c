#include "core/number.h"
#include "core/number_chars.h"
#include "tests/unit/support/check.h"

#include <math.h>
#include <stdio.h>

static void assert_shortest(double value)
{
    char expected[GS_NUMBER_CHARS + 1] = "";
    gs_chars_from_double(expected, value);
    gs_buffer text = {0};
    gs_number_append_double(&text, value);
    assert_string_equal(gs_buffer_text(&text), expected);
    gs_buffer_free(&text);
}

TEST(a_double_is_written_as_its_shortest_text)
{
    const double edges[] = {0, -0.0, 100, 1e-7, -1e-7, 5e-8, 1e8, 99999999.9999999, 0.1 + 0.2};
    for (size_t i = 0; i < GS_COUNT(edges); i++)
        assert_shortest(edges[i]);
    gs_random random = test_random();
    for (int i = 0; i < 200000; i++) {
        double digits = (double)gs_random_below(&random, (uint64_t)pow(10, 1 + i % 17));
        double value = digits / pow(10, i % 11) * (i % 2 ? 1 : -1);
        assert_shortest(value);
        assert_shortest(nextafter(value, 1));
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
        cmocka_unit_test(doubles_printed_in_full_are_read_as_any_number),
        cmocka_unit_test(a_double_is_written_as_its_shortest_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
