/* The grid against gs_csv_split. */
#include "core/text.h"
#include "io/csv/grid.h"
#include "io/csv/split.h"
#include "tests/unit/support/check.h"

#define PICK(random, items) (items)[gs_random_below(random, GS_COUNT(items))]

static const char *const regular_fields[] = {
    "1",
    "-93.99",
    "",
    "two words",
    "\"a,b;c\td\"",
    "\"\"",
    "Жуков",
    "\"x y\"",
    "a value that is longer than a block of 64 bytes, or nearly so-------"};

/* The first field is never empty, so that neither is the line. */
static void add_line(gs_random *random, char separator, size_t width, gs_buffer *text)
{
    gs_buffer_printf(text, "%d", (int)gs_random_below(random, 1000));
    for (size_t i = 1; i < width; i++) {
        const char *field = PICK(random, regular_fields);
        const char *quote = *field != '"' && strchr(field, separator) ? "\"" : "";
        gs_buffer_printf(text, "%c%s%s%s", separator, quote, field, quote);
    }
    gs_buffer_printf(text, "%s", gs_random_below(random, 4) ? "\n" : "\r\n");
}

/* Returns how many rows the grid found. */
static size_t assert_agrees(gs_bytes text, char separator, size_t width)
{
    gs_csv_grid grid = {0};
    gs_csv_record record = {0};
    gs_batch rows = {0};
    for (size_t i = 0; i < width; i++)
        gs_batch_add(&rows, "field", GS_STRING);
    gs_csv_grid_split(text, separator, width, &grid);
    gs_csv_grid_append(&grid, 2, &rows);
    for (size_t row = 0; row < grid.rows; row++) {
        assert_int_equal(gs_csv_split(text, separator, 0, &record), GS_CSV_WHOLE);
        assert_true(record.lines == 1 && record.filled > 0 && gs_text_is_utf8(record.text));
        assert_int_equal(record.fields.count, width);
        assert_true(gs_bytes_equal(record.text, gs_csv_grid_line(&grid, row)));
        for (size_t i = 0; i < width; i++) {
            gs_csv_field field = record.fields.items[i];
            assert_false(field.has_doubled_quotes);
            assert_true(gs_bytes_equal(field.text, gs_column_bytes(&rows.columns.items[i], row)));
        }
        text = (gs_bytes){text.data + record.size, text.size - record.size};
        assert_ptr_equal(text.data, grid.text + gs_csv_grid_size(&grid, row + 1));
    }
    gs_batch_free(&rows);
    free(record.fields.items);
    free(grid.starts);
    return grid.rows;
}

TEST(regular_lines_are_found_and_others_are_left)
{
    static const char awkward[] = {'"', ' ', '\t', '\r', '\n', ',', ';', '\0', '\xd0', 'x'};
    gs_random random = test_random();
    gs_buffer text = {0};
    for (int round = 0; round < 30000; round++) {
        char separator = ",;\t "[gs_random_below(&random, 4)];
        size_t width = 1 + gs_random_below(&random, 6), lines = 1 + gs_random_below(&random, 8);
        text.size = 0;
        for (size_t i = 0; i < lines; i++)
            add_line(&random, separator, width, &text);
        assert_int_equal(assert_agrees(gs_buffer_bytes(&text), separator, width), lines);
        assert_agrees((gs_bytes){text.data, gs_random_below(&random, text.size)}, separator, width);
        for (int change = 0; change < 4; change++) {
            text.data[gs_random_below(&random, text.size)] = PICK(&random, awkward);
            assert_agrees(gs_buffer_bytes(&text), separator, width);
        }
    }
    gs_buffer_free(&text);
}

TEST(a_long_text_is_taken_in_part)
{
    gs_random random = test_random();
    gs_buffer text = {0};
    while (text.size < 100000)
        add_line(&random, ',', 4, &text);
    assert_true(assert_agrees(gs_buffer_bytes(&text), ',', 4) > 100);
    memset(text.data, ',', text.size);
    assert_int_equal(assert_agrees(gs_buffer_bytes(&text), ',', 4), 0);
    gs_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regular_lines_are_found_and_others_are_left),
        cmocka_unit_test(a_long_text_is_taken_in_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
