#include "core/number.h"
#include "core/number_chars.h"
#include "tests/unit/support/check.h"

#include <inttypes.h>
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

static void assert_as_printed(int64_t value)
{
    char expected[GS_NUMBER_CHARS];
    snprintf(expected, sizeof expected, "%" PRId64, value);
    gs_buffer text = {0};
    gs_number_append_int64(&text, value);
    assert_string_equal(gs_buffer_text(&text), expected);
    gs_buffer_free(&text);
}

TEST(an_integer_is_written_as_printf_writes_it)
{
    assert_as_printed(INT64_MIN);
    assert_as_printed(INT64_MAX);
    for (int64_t value = 0; value < 10000; value++)
        assert_as_printed(value * 10001);
    for (uint64_t power = 1; power <= INT64_MAX; power *= 10) {
        assert_as_printed((int64_t)power);
        assert_as_printed(1 - (int64_t)power);
    }
    gs_random random = test_random();
    for (unsigned i = 0; i < 100000; i++)
        assert_as_printed((int64_t)gs_random_below(&random, UINT64_MAX >> i % 64));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_double_is_written_as_its_shortest_text),
        cmocka_unit_test(an_integer_is_written_as_printf_writes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
