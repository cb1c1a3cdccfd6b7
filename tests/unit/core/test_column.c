#include "core/batch.h"
#include "tests/unit/support/check.h"

/* Row i is null if i % 7 == 3, and otherwise holds i % 4 structs of {i, i % 40 letters}. */
static gs_column nested_column(size_t rows)
{
    gs_column list = gs_column_new("readings", gs_type_of(GS_ARRAY));
    gs_column *item =
        gs_columns_add(&list.children, gs_column_new("element", gs_type_of(GS_STRUCT)));
    gs_columns_add(&item->children, gs_column_new("number", gs_type_of(GS_INT64)));
    gs_columns_add(&item->children, gs_column_new("text", gs_type_of(GS_STRING)));
    for (size_t i = 0; i < rows; i++) {
        if (i % 7 == 3) {
            gs_column_add_nulls(&list, 1);
            continue;
        }
        for (size_t n = 0; n < i % 4; n++) {
            gs_column_add_int64(&item->children.items[0], (int64_t)i);
            gs_column_add_bytes(&item->children.items[1],
                                (gs_bytes){"abcdefghijklmnopqrstuvwxyzabcdefghijklmn", i % 40});
            gs_column_end_row(item);
        }
        gs_column_end_row(&list);
    }
    return list;
}

static void assert_row_is(const gs_column *list, size_t row, size_t original)
{
    const int32_t *offsets = gs_column_offsets(list);
    const gs_column *members = list->children.items[0].children.items;
    assert_int_equal(gs_column_is_null(list, row), original % 7 == 3);
    assert_int_equal(offsets[row + 1] - offsets[row], original % 7 == 3 ? 0 : original % 4);
    for (int32_t i = offsets[row]; i < offsets[row + 1]; i++) {
        assert_int_equal(gs_column_values(&members[0], int64_t)[i], original);
        assert_int_equal(gs_column_bytes(&members[1], (size_t)i).size, original % 40);
    }
}

TEST(gathering_and_appending_keep_nested_values_and_nulls)
{
    gs_random random = test_random();
    gs_column from = nested_column(500), copy = gs_column_like(&from);
    uint32_t rows[300];
    for (size_t i = 0; i < GS_COUNT(rows); i++)
        rows[i] = (uint32_t)gs_random_below(&random, from.rows);
    gs_column_gather(&copy, &from, rows, GS_COUNT(rows));
    gs_column_append(&copy, &from, 101, 70);

    assert_int_equal(copy.rows, 370);
    for (size_t i = 0; i < copy.rows; i++)
        assert_row_is(&copy, i, i < 300 ? rows[i] : i - 300 + 101);
    gs_column_free(&copy);
    gs_column_free(&from);
}

TEST(truncating_forgets_nulls_and_a_row_half_written)
{
    gs_column list = nested_column(20), more = nested_column(20);
    gs_column_add_int64(&list.children.items[0].children.items[0], -1);
    gs_column_truncate(&list, 9);
    assert_int_equal(list.null_count, 1);

    gs_column_append(&list, &more, 4, 6);
    for (size_t i = 0; i < list.rows; i++)
        assert_row_is(&list, i, i < 9 ? i : i - 9 + 4);
    gs_column_free(&list);
    gs_column_free(&more);
}

/* Returns the size of the encoding, once it has been seen to give the same rows back. */
static size_t round_trip(const char *const texts[4])
{
    gs_batch sent = {.rows = 4};
    gs_column *column = gs_batch_add(&sent, "text", GS_STRING);
    for (size_t i = 0; i < sent.rows; i++)
        if (texts[i])
            gs_column_add_bytes(column, gs_bytes_of(texts[i]));
        else
            gs_column_add_nulls(column, 1);
    gs_buffer encoded = {0};
    gs_batch_encode(&sent, &encoded);

    gs_batch received = gs_batch_like(&sent);
    gs_batch_append(&received, &sent, 1, 2);
    gs_batch_decode(gs_buffer_bytes(&encoded), &received);
    const gs_column *copy = &received.columns.items[0];
    assert_int_equal(copy->rows, sent.rows);
    assert_int_equal(copy->null_count, column->null_count);
    for (size_t i = 0; i < sent.rows; i++) {
        assert_int_equal(gs_column_is_null(copy, i), !texts[i]);
        assert_true(gs_bytes_equal(gs_column_bytes(copy, i), gs_column_bytes(column, i)));
    }
    size_t size = encoded.size;
    gs_buffer_free(&encoded);
    gs_batch_free(&received);
    gs_batch_free(&sent);
    return size;
}

TEST(only_text_that_is_the_same_in_every_row_is_encoded_once)
{
    size_t empty = round_trip((const char *[]){"", "", "", ""});
    assert_int_equal(round_trip((const char *[]){"ab", "ab", "ab", "ab"}), empty + 2);
    assert_int_equal(round_trip((const char *[]){NULL, "", NULL, ""}), empty + 1);

    size_t whole = empty + 8 + 5 * sizeof(int32_t);
    assert_int_equal(round_trip((const char *[]){"ab", "ab", "ab", "ac"}), whole);
    assert_int_equal(round_trip((const char *[]){"ab", "a", "bab", "ab"}), whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gathering_and_appending_keep_nested_values_and_nulls),
        cmocka_unit_test(truncating_forgets_nulls_and_a_row_half_written),
        cmocka_unit_test(only_text_that_is_the_same_in_every_row_is_encoded_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
