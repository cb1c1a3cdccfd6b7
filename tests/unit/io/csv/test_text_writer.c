#include "io/csv/text_writer.h"
#include "tests/unit/support/check.h"

/* A header never takes the quick way. */
TEST(a_value_is_written_as_a_name_is)
{
    static const char awkward[] = "\"\n\r\t;,| =@+--.eZ\x01";
    gs_random random = test_random();
    for (int trial = 0; trial < 100000; trial++) {
        char text[40] = "", separator = ",\t|"[trial % 3];
        size_t size = 1 + gs_random_below(&random, sizeof text - 1);
        memset(text, trial % 2 ? '7' : 'a', size);
        for (uint64_t marks = gs_random_below(&random, 4); marks > 0; marks--)
            text[marks == 1 ? 0 : gs_random_below(&random, size)] =
                awkward[gs_random_below(&random, sizeof awkward - 1)];
        gs_batch rows = {.rows = 1};
        gs_column_add_bytes(gs_batch_add(&rows, text, GS_STRING), gs_bytes_of(text));
        gs_buffer name = {0}, value = {0};
        gs_csv_append_header(&name, &rows, separator);
        gs_csv_append_rows(&value, &rows, separator);
        assert_string_equal(gs_buffer_text(&value), gs_buffer_text(&name));
        gs_buffer_free(&name);
        gs_buffer_free(&value);
        gs_batch_free(&rows);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_written_as_a_name_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
