/* Stored files are named by their range keys, so a key must never change. */
#include "tests/unit/support/check.h"

#include "sink/rollup/range_key.h"

static int64_t hash_of(gs_batch *keys)
{
    int64_t hash;
    gs_range_keys_hash(keys->columns.items, keys->columns.count, 1, &hash);
    gs_batch_free(keys);
    return hash;
}

TEST(keys_are_those_of_the_stored_format)
{
    gs_batch keys = {0};
    gs_column_add_int64(gs_batch_add(&keys, "cell_id", GS_INT64), -7);
    gs_column_add_bytes(gs_batch_add(&keys, "tech", GS_STRING), gs_bytes_of("LTE"));
    gs_column_add_double(gs_batch_add(&keys, "band", GS_FLOAT64), 1.5);
    int64_t key = hash_of(&keys);
    assert_int_equal(key, 8972338274668559137);
    uint64_t place;
    gs_places_of_centres(&(double){116.3}, &(double){39.9}, 1, &place);
    gs_range_keys_place(&place, 1, &key);
    assert_int_equal(key, 263274039312138849);
    assert_true(gs_key_range_holds(gs_key_range_of_box((gs_box){116, 39, 117, 40}), key));
    assert_false(gs_key_range_holds(gs_key_range_of_box((gs_box){115, 39, 115.9, 39.5}), key));
}

TEST(a_key_survives_wider_types_another_order_and_a_new_column)
{
    gs_batch before = {0}, after = {0};
    gs_column_add_int32(gs_batch_add(&before, "cell_id", GS_INT32), -7);
    gs_column_add_value(gs_batch_add(&before, "band", GS_FLOAT32), &(float){-0.0F}, sizeof(float));
    gs_column_add_double(gs_batch_add(&after, "Band", GS_FLOAT64), 0);
    gs_column_add_nulls(gs_batch_add(&after, "tech", GS_STRING), 1);
    gs_column_add_int64(gs_batch_add(&after, "cell_id", GS_INT64), -7);
    assert_int_equal(hash_of(&before), hash_of(&after));
}

TEST(a_file_name_gives_its_range_back)
{
    char *path = gs_format("/t/data/0-%s.parquet",
                           gs_key_range_format((gs_key_range){5, INT64_MAX - 1}).text);
    assert_int_equal(gs_key_range_of_file(path).first, 5);
    assert_int_equal(gs_key_range_of_file(path).last, INT64_MAX - 1);
    assert_int_equal(gs_key_range_of_file("/t-" GS_KEY_RANGE_TAG "1_2/data/0.parquet").last,
                     INT64_MAX);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_those_of_the_stored_format),
        cmocka_unit_test(a_key_survives_wider_types_another_order_and_a_new_column),
        cmocka_unit_test(a_file_name_gives_its_range_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
