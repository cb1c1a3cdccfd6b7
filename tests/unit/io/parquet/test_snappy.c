#include "io/parquet/snappy.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/snappy_stream.h"

#include <snappy-c.h>

/* Returns the share of its size that the page shrank to. */
static double check_expands(gs_bytes page, size_t long_count)
{
    gs_buffer stream = snappy_stream_of(page, long_count);
    size_t size = page.size;
    char *expanded = gs_alloc(size, 1);
    assert_int_equal(snappy_uncompress(stream.data, stream.size, expanded, &size), SNAPPY_OK);
    assert_true(gs_bytes_equal((gs_bytes){expanded, size}, page));
    double share = (double)stream.size / (double)page.size;
    free(expanded);
    gs_buffer_free(&stream);
    return share;
}

TEST(the_library_expands_every_kind_of_stream)
{
    gs_random random = test_random();
    for (unsigned round = 0; round < 640; round++) {
        gs_buffer page = {0};
        gs_buffer_append(&page, "levels", round % 7);
        size_t count = 1 + gs_random_below(&random, 1U << round % 13);
        uint64_t value = gs_random_next(&random);
        for (size_t i = 0; i < count; i++) {
            if (gs_random_below(&random, 4) > 0)
                value ^= gs_random_next(&random) >> gs_random_below(&random, 1 + round % 64);
            gs_buffer_append(&page, &value, sizeof value);
        }
        check_expands(gs_buffer_bytes(&page), count);
        check_expands(gs_buffer_bytes(&page), 0);
        gs_buffer_free(&page);
    }
}

TEST(what_can_shrink_does)
{
    gs_random random = test_random();
    uint64_t values[4096];
    gs_bytes page = {(const char *)values, sizeof values};
    for (size_t i = 0; i < GS_COUNT(values); i++)
        values[i] = 1735689600000000 + i;
    assert_true(check_expands(page, GS_COUNT(values)) < 0.51);
    for (size_t i = 0; i < GS_COUNT(values); i++)
        values[i] = i < 10 ? gs_random_next(&random) : values[i - 10];
    assert_true(check_expands(page, GS_COUNT(values)) < 0.1);
    for (size_t i = 0; i < GS_COUNT(values); i++)
        values[i] = gs_random_next(&random);
    assert_true(check_expands(page, GS_COUNT(values)) < 1.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_library_expands_every_kind_of_stream),
        cmocka_unit_test(what_can_shrink_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
