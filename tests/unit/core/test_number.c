#include "core/number.h"
#include "core/number_chars.h"
#include "tests/unit/support/check.h"

#include <math.h>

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_double_is_written_as_its_shortest_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
