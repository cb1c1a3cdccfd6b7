#include "table/handle.h"
#include "table/layout.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/small_table.h"

static gs_error err;

/* Frees `schema`. */
static gs_status commit_schema(gs_table *table, gs_schema *schema)
{
    gs_status status = commit_small_change(table, (small_change){.schema = schema}, &err);
    gs_batch_free(schema);
    return status;
}

static gs_column *add_child(gs_column *parent, const char *name, gs_kind kind)
{
    return gs_columns_add(&parent->children, gs_column_new(name, gs_type_of(kind)));
}

static void drop(gs_schema *schema, const char *name)
{
    gs_column column = gs_columns_remove(&schema->columns, gs_batch_find(schema, name));
    gs_column_free(&column);
}

/* One row, whose "points" holds one struct with x = 1.5. */
static void append_points(gs_table *table)
{
    gs_batch rows = gs_batch_like(gs_table_schema(table));
    rows.rows = 1;
    gs_column_add_int64(gs_batch_find(&rows, GS_EVENT_TIME), 0);
    gs_column_add_int32(gs_batch_find(&rows, "n"), -8);
    gs_column *points = gs_batch_find(&rows, "points"), *point = &points->children.items[0];
    gs_column_add_value(&point->children.items[0], &(float){1.5F}, sizeof(float));
    gs_column_end_row(point);
    gs_column_end_row(points);
    assert_ok(commit_small_change(table, (small_change){.added = write_rows(table, &rows)}, &err));
    gs_batch_free(&rows);
}

TEST(old_files_are_read_in_the_new_schema)
{
    gs_table *table = create_small_table("evolve");
    append_number(table, 0, 7);
    gs_schema schema = gs_batch_like(gs_table_schema(table));
    gs_column *points = gs_batch_add(&schema, "points", GS_ARRAY);
    points->required = true;
    add_child(add_child(points, "element", GS_STRUCT), "x", GS_FLOAT32);
    assert_ok(commit_schema(table, &schema));
    append_points(table);

    schema = gs_batch_like(gs_table_schema(table));
    gs_batch_find(&schema, "n")->type.kind = GS_INT64;
    gs_column_rename(gs_batch_find(&schema, "n"), "number");
    gs_column *point = &gs_batch_find(&schema, "points")->children.items[0];
    point->children.items[0].type.kind = GS_FLOAT64;
    add_child(point, "label", GS_STRING);
    assert_ok(commit_schema(table, &schema));

    gs_batch rows = read_all_rows(table);
    const int64_t *numbers = gs_column_values(gs_batch_find(&rows, "number"), int64_t);
    assert_true(rows.rows == 2 && numbers[0] == 7 && numbers[1] == -8);
    points = gs_batch_find(&rows, "points");
    assert_true(!points->required && gs_column_is_null(points, 0) && !gs_column_is_null(points, 1));
    const gs_column *members = points->children.items[0].children.items;
    assert_true(members[0].field_id == 5 && gs_column_values(&members[0], double)[0] == 1.5);
    assert_true(members[1].field_id == 6 && gs_column_is_null(&members[1], 0));
    gs_batch_free(&rows);
    gs_table_close(table);
}

TEST(the_sort_order_follows_its_columns)
{
    gs_table *table = create_small_table("order");
    append_number(table, 0, 7);
    gs_schema schema = gs_batch_like(gs_table_schema(table));
    drop(&schema, "n");
    gs_batch_add(&schema, "n", GS_STRING);
    assert_ok(commit_schema(table, &schema));
    gs_field_ids ids = gs_sort_order_columns(table->metadata);
    assert_true(ids.count == 1 && ids.items[0] == 3);
    free(ids.items);
    gs_batch rows = read_all_rows(table);
    assert_int_equal(gs_batch_find(&rows, "n")->null_count, 1);
    gs_batch_free(&rows);

    schema = gs_batch_like(gs_table_schema(table));
    drop(&schema, "n");
    gs_batch_add(&schema, "event_time_hour", GS_INT32);
    assert_ok(commit_schema(table, &schema));
    assert_int_equal(gs_json_int(table->metadata, "default-sort-order-id"), 0);
    assert_string_equal(gs_json_text(gs_partition_spec_default(table->metadata).time_field, "name"),
                        "event_time_hour_");
    /* The schema in between was never a snapshot's. */
    assert_int_equal(json_array_size(json_object_get(table->metadata, "schemas")), 2);
    gs_table_close(table);
}

TEST(changes_that_would_lose_values_are_refused)
{
    gs_table *table = create_small_table("refuse");
    gs_schema schema = gs_batch_like(gs_table_schema(table));
    gs_batch_find(&schema, "n")->type.kind = GS_FLOAT64;
    assert_fails(commit_schema(table, &schema), GS_BAD_INPUT, "from int to double");

    schema = gs_batch_like(gs_table_schema(table));
    gs_batch_add(&schema, "N", GS_INT32);
    assert_fails(commit_schema(table, &schema), GS_BAD_INPUT, "appears twice");

    schema = gs_batch_like(gs_table_schema(table));
    gs_batch_add(&schema, "stray", GS_INT32)->field_id = 40;
    assert_fails(commit_schema(table, &schema), GS_BAD_INPUT, "the id 40");

    schema = gs_batch_like(gs_table_schema(table));
    gs_batch_add(&schema, "empty", GS_NULL);
    assert_fails(commit_schema(table, &schema), GS_BAD_INPUT, "no type yet");

    schema = gs_batch_like(gs_table_schema(table));
    drop(&schema, GS_EVENT_TIME);
    assert_fails(commit_schema(table, &schema), GS_BAD_INPUT, "partitioned by it");
    assert_int_equal(table->version.number, 1);
    gs_table_close(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(old_files_are_read_in_the_new_schema),
        cmocka_unit_test(the_sort_order_follows_its_columns),
        cmocka_unit_test(changes_that_would_lose_values_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
