#include "core/value_text.h"
#include "tests/unit/support/check.h"

static void assert_same_json(const gs_columns *columns, size_t rows)
{
    gs_column keys = gs_json_keys_of(columns);
    gs_buffer plain = {0}, with_keys = {0};
    for (size_t row = 0; row < rows; row++) {
        gs_row_append_json(&plain, columns, row);
        gs_row_append_json_with_keys(&with_keys, columns, &keys, row);
    }
    assert_string_equal(gs_buffer_text(&with_keys), gs_buffer_text(&plain));
    gs_buffer_free(&plain);
    gs_buffer_free(&with_keys);
    gs_column_free(&keys);
}

TEST(rows_are_the_same_with_prepared_keys)
{
    static const char letters[] = "ab\"c\\d\ne\x01";
    char name[100] = "";
    gs_columns columns = {0};
    for (size_t size = 0; size + 1 < sizeof name; size++) {
        assert_same_json(&columns, 2);
        gs_column *column = gs_columns_add(&columns, gs_column_new(name, gs_type_of(GS_INT64)));
        gs_column_add_int64(column, (int64_t)size);
        gs_column_add_nulls(column, 1);
        name[size] = letters[size % strlen(letters)];
    }
    gs_columns_free(&columns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_the_same_with_prepared_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
