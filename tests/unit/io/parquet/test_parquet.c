#include "io/parquet/pages.h"
#include "io/parquet/parquet.h"
#include "sink/sort.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/random_rows.h"

#include <math.h>
#include <stdio.h>

static gs_error err;
static gs_fs *disk;

static gs_buffer encode(const gs_batch *rows, size_t group_rows, gs_parquet_encoding encoding)
{
    gs_buffer file = {0};
    gs_parquet_writer *writer;
    assert_ok(gs_parquet_writer_new(rows, &(gs_parquet_options){.encoding = encoding}, &file,
                                    &writer, &err));
    for (size_t first = 0; first < rows->rows; first += group_rows) {
        gs_batch group = gs_batch_like(rows);
        gs_batch_append(&group, rows, first, GS_MIN(group_rows, rows->rows - first));
        assert_ok(gs_parquet_write(writer, &group, &err));
        gs_batch_free(&group);
    }
    assert_ok(gs_parquet_finish(writer, &err));
    gs_parquet_writer_free(writer);
    return file;
}

static gs_status open_bytes(gs_bytes file, gs_parquet_reader **reader)
{
    const char *path = scratch_path("rows.parquet");
    FILE *out = fopen(path, "wb");
    assert_non_null(out);
    assert_int_equal(fwrite(file.data, 1, file.size, out), file.size);
    assert_int_equal(fclose(out), 0);
    return gs_parquet_open(disk, path, -1, reader, &err);
}

static gs_parquet_reader *reopen(const gs_batch *rows, size_t group_rows,
                                 gs_parquet_encoding encoding)
{
    gs_buffer file = encode(rows, group_rows, encoding);
    gs_parquet_reader *reader;
    assert_ok(open_bytes(gs_buffer_bytes(&file), &reader));
    gs_buffer_free(&file);
    return reader;
}

/* Free `out` whatever the result. */
static gs_status read_all(gs_parquet_reader *reader, gs_batch *out)
{
    *out = (gs_batch){0};
    gs_batch batch;
    gs_status status;
    while ((status = gs_parquet_read(reader, &batch, &err)) == GS_OK && batch.rows > 0) {
        assert_true(batch.rows <= GS_BATCH_ROWS);
        if (out->rows == 0)
            *out = gs_batch_like(&batch);
        gs_batch_append(out, &batch, 0, batch.rows);
        gs_batch_free(&batch);
    }
    return status;
}

static void assert_same_fields(const gs_columns *a, const gs_columns *b)
{
    assert_int_equal(a->count, b->count);
    for (size_t i = 0; i < a->count; i++) {
        assert_string_equal(a->items[i].name, b->items[i].name);
        assert_true(gs_type_equal(a->items[i].type, b->items[i].type));
        assert_int_equal(a->items[i].field_id, b->items[i].field_id);
        assert_int_equal(a->items[i].required, b->items[i].required);
        assert_same_fields(&a->items[i].children, &b->items[i].children);
    }
}

static bool same_value(const gs_column *a, size_t row_a, const gs_column *b, size_t row_b)
{
    if (gs_column_is_null(a, row_a) || gs_column_is_null(b, row_b))
        return gs_column_is_null(a, row_a) == gs_column_is_null(b, row_b);
    if (gs_type_is_bytes(a->type))
        return gs_bytes_equal(gs_column_bytes(a, row_a), gs_column_bytes(b, row_b));
    size_t width = gs_type_width(a->type), items = 1;
    bool same = memcmp(a->values.data + row_a * width, b->values.data + row_b * width, width) == 0;
    if (gs_type_has_offsets(a->type)) {
        const int32_t *span_a = gs_column_offsets(a) + row_a,
                      *span_b = gs_column_offsets(b) + row_b;
        same = span_a[1] - span_a[0] == span_b[1] - span_b[0];
        items = (size_t)(span_a[1] - span_a[0]);
        row_a = (size_t)span_a[0];
        row_b = (size_t)span_b[0];
    }
    for (size_t child = 0; child < a->children.count; child++)
        for (size_t i = 0; i < items && same; i++)
            same = same_value(&a->children.items[child], row_a + i, &b->children.items[child],
                              row_b + i);
    return same;
}

static gs_batch random_batch(gs_random *random, size_t rows)
{
    gs_batch batch = {.rows = rows};
    int32_t id = 0;
    for (char name[] = "a"; name[0] <= 'e'; name[0]++)
        add_random_rows(random, gs_columns_add(&batch.columns, random_column(random, name, 3, &id)),
                        rows);
    return batch;
}

TEST(any_rows_come_back_the_same)
{
    gs_random random = test_random();
    for (int round = 0; round < 96; round++) {
        gs_batch rows = random_batch(&random, gs_random_below(&random, 1U << round % 16)), back;
        gs_parquet_reader *reader = reopen(&rows, rows.rows * 2 / 3 + 1,
                                           round % 3 ? GS_PARQUET_PORTABLE : GS_PARQUET_COMPACT);
        assert_same_fields(&rows.columns, &gs_parquet_schema(reader)->columns);
        assert_int_equal(gs_parquet_row_count(reader), rows.rows);
        assert_ok(read_all(reader, &back));
        assert_int_equal(back.rows, rows.rows);
        for (size_t i = 0; i < back.columns.count; i++)
            for (size_t row = 0; row < rows.rows; row++)
                if (!same_value(&rows.columns.items[i], row, &back.columns.items[i], row))
                    fail_msg("round %d, column %zu, row %zu", round, i, row);
        gs_parquet_close(reader);
        gs_batch_free(&rows);
        gs_batch_free(&back);
    }
}

TEST(a_file_is_the_same_on_any_number_of_threads)
{
    gs_random random = test_random();
    for (int round = 0; round < 48; round++) {
        gs_batch rows = random_batch(&random, gs_random_below(&random, 1U << round % 16));
        gs_buffer alone = encode(&rows, 10000, GS_PARQUET_PORTABLE), together = {0};
        assert_ok(gs_parquet_encode(&rows, NULL, 10000, &(gs_parquet_options){.threads = 3},
                                    &together, &err));
        assert_true(gs_bytes_equal(gs_buffer_bytes(&alone), gs_buffer_bytes(&together)));
        gs_buffer_free(&alone);
        gs_buffer_free(&together);
        gs_batch_free(&rows);
    }
}

/* "number" counts up from -10, and "text" spells it, except that every fifth is null. */
static gs_batch counted_rows(void)
{
    gs_batch rows = {.rows = 30};
    gs_batch_add(&rows, "number", GS_TIMESTAMP_UTC);
    gs_column *text = gs_batch_add(&rows, "text", GS_STRING);
    for (size_t i = 0; i < rows.rows; i++) {
        gs_column_add_int64(&rows.columns.items[0], (int64_t)i - 10);
        gs_buffer_printf(&text->values, "%d", (int)i - 10);
        gs_column_end_row(text);
        if (i % 5 == 0)
            gs_column_set_null(text, i);
    }
    return rows;
}

TEST(columns_and_row_groups_can_be_chosen)
{
    gs_batch rows = counted_rows(), back;
    gs_parquet_reader *reader = reopen(&rows, 12, GS_PARQUET_PORTABLE);
    assert_int_equal(gs_parquet_row_group_count(reader), 3);
    assert_int_equal(gs_parquet_row_group_rows(reader, 2), 6);

    gs_parquet_select(reader, (bool[]){false, true}, (bool[]){false, true, true});
    assert_ok(read_all(reader, &back));
    assert_int_equal(back.rows, 18);
    assert_int_equal(back.columns.count, 1);
    assert_true(gs_bytes_equal(gs_column_bytes(&back.columns.items[0], 0), gs_bytes_of("2")));
    gs_batch_free(&back);

    gs_parquet_select(reader, (bool[]){false, false}, NULL);
    assert_ok(read_all(reader, &back));
    assert_int_equal(back.rows, 30);
    gs_batch_free(&back);
    gs_parquet_close(reader);
    gs_batch_free(&rows);
}

TEST(statistics_bound_each_row_group)
{
    gs_batch rows = counted_rows();
    gs_parquet_reader *reader = reopen(&rows, 12, GS_PARQUET_PORTABLE);
    gs_parquet_statistics number = gs_parquet_statistics_of(reader, 0, 0);
    assert_int_equal(number.range.rows, 2);
    assert_memory_equal(number.range.values.data, ((int64_t[]){-10, 1}), 16);
    assert_int_equal(number.null_count, 0);
    gs_parquet_statistics text = gs_parquet_statistics_of(reader, 1, 1);
    assert_int_equal(text.range.rows, 2);
    assert_true(gs_bytes_equal(gs_column_bytes(&text.range, 0), gs_bytes_of("11")));
    assert_true(gs_bytes_equal(gs_column_bytes(&text.range, 1), gs_bytes_of("9")));
    assert_int_equal(text.null_count, 2);
    gs_column_free(&number.range);
    gs_column_free(&text.range);
    gs_parquet_close(reader);
    gs_batch_free(&rows);
}

static double number_at(const gs_column *column, size_t row)
{
    return column->type.kind == GS_FLOAT32 ? gs_column_values(column, float)[row]
                                           : gs_column_values(column, double)[row];
}

/* Sorting is the oracle: it puts NaN and nulls last. */
static void assert_bounds(const gs_column *column, size_t first, size_t count,
                          gs_parquet_bounds bounds)
{
    gs_column values = *column;
    uint32_t *order = gs_alloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)(first + i);
    gs_sort_rows(&(gs_batch){values.rows, {&values, 1, 1}}, &(gs_strings){&values.name, 1, 1},
                 order, count);
    bool real = column->type.kind == GS_FLOAT32 || column->type.kind == GS_FLOAT64;
    while (real && count > 0 && isnan(number_at(column, order[count - 1])))
        count--;
    assert_int_equal(bounds.known, count > 0);
    gs_column ends = gs_column_like(column);
    for (size_t end = 0; end < 2 && count > 0; end++) {
        gs_bytes bound = end ? bounds.most : bounds.least;
        if (gs_type_is_bytes(ends.type))
            gs_column_add_bytes(&ends, bound);
        else
            gs_column_add_value(&ends, bound.data, bound.size);
        size_t row = order[end * (count - 1)];
        if (real && number_at(column, row) == 0)
            assert_true(number_at(&ends, end) == 0 && (!signbit(number_at(&ends, end))) == end);
        else
            assert_true(same_value(&ends, end, column, row));
    }
    gs_column_free(&ends);
    free(order);
}

TEST(pages_know_their_exact_bounds)
{
    static const gs_kind kinds[] = {GS_INT32, GS_INT64, GS_FLOAT32, GS_FLOAT64, GS_BINARY};
    gs_random random = test_random();
    for (size_t round = 0; round < 160; round++) {
        gs_column column = gs_column_new("values", gs_type_of(kinds[round % GS_COUNT(kinds)]));
        column.required = true;
        add_random_rows(&random, &column, 1 + gs_random_below(&random, 1U << round % 16));
        gs_parquet_pages *pages = gs_parquet_pages_new(
            &(gs_parquet_leaf){.values = &column, .slots = column.rows}, 0, GS_PARQUET_PAGE_ROWS);
        size_t rows = 0;
        for (gs_parquet_page page; gs_parquet_pages_next(pages, &page); rows += page.rows) {
            assert_int_equal(page.first_row, rows);
            assert_true(page.rows <= GS_PARQUET_PAGE_ROWS);
            assert_bounds(&column, rows, page.rows, page.bounds);
        }
        assert_int_equal(rows, column.rows);
        assert_bounds(&column, 0, rows, gs_parquet_pages_bounds(pages));
        gs_parquet_pages_free(pages);
        gs_column_free(&column);
    }
}

TEST(a_null_in_a_required_column_is_refused)
{
    gs_batch rows = counted_rows();
    rows.columns.items[1].required = true;
    gs_buffer file = {0};
    gs_parquet_writer *writer;
    assert_ok(gs_parquet_writer_new(&rows, &(gs_parquet_options){0}, &file, &writer, &err));
    assert_fails(gs_parquet_write(writer, &rows, &err), GS_BAD_INPUT, "\"text\" is required");
    gs_parquet_writer_free(writer);
    gs_buffer_free(&file);
    gs_batch_free(&rows);
}

TEST(damage_gives_a_message_that_names_the_file)
{
    gs_parquet_reader *reader;
    assert_fails(open_bytes(gs_bytes_of("lon,lat\n1,2\n3,4\n"), &reader), GS_BAD_INPUT,
                 "rows.parquet is damaged or is not Parquet");
    assert_fails(gs_parquet_open(disk, scratch_path("absent"), 100, &reader, &err), GS_NOT_FOUND,
                 "absent");

    gs_random random = test_random();
    int refused = 0;
    for (int round = 0; round < 300; round++) {
        gs_batch rows = random_batch(&random, 40), back = {0};
        gs_buffer file = encode(&rows, 30, GS_PARQUET_PORTABLE);
        for (int i = 0; i < 3; i++)
            file.data[gs_random_below(&random, file.size)] = (char)gs_random_next(&random);
        gs_status status = open_bytes(gs_buffer_bytes(&file), &reader);
        if (status == GS_OK)
            status = read_all(reader, &back);
        if (status != GS_OK)
            assert_fails(status, GS_BAD_INPUT, "rows.parquet");
        refused += status != GS_OK;
        gs_parquet_close(reader);
        gs_buffer_free(&file);
        gs_batch_free(&rows);
        gs_batch_free(&back);
    }
    assert_true(refused > 50);
}

static gs_batch many_numbers(gs_random *random)
{
    gs_batch rows = {.rows = 100 * 1000};
    gs_batch_add(&rows, "real", GS_FLOAT64);
    gs_batch_add(&rows, "few", GS_INT32);
    gs_column *rising = gs_batch_add(&rows, "rising", GS_INT64);
    for (size_t i = 0; i < rows.rows; i++) {
        gs_column_add_double(rising - 2, gs_random_normal(random));
        gs_column_add_int32(rising - 1, (int32_t)gs_random_below(random, 300));
        gs_column_add_int64(rising, (int64_t)(i * 999));
        if (gs_random_below(random, 9) == 0)
            gs_column_set_null(rising - 1, i);
    }
    return rows;
}

TEST(a_damaged_large_row_group_is_refused_or_gives_whole_rows)
{
    gs_random random = test_random();
    gs_batch rows = many_numbers(&random);
    gs_buffer file = encode(&rows, rows.rows, GS_PARQUET_PORTABLE);
    assert_true(file.size > 1 << 20);
    int refused = 0;
    for (int round = 0; round < 150; round++) {
        size_t reach = round % 2 ? file.size / 2 : 600;
        char *victim = file.data + file.size - 1 - gs_random_below(&random, reach), sound = *victim;
        *victim = (char)gs_random_next(&random);
        gs_parquet_reader *reader;
        gs_batch back = {0};
        gs_status status = open_bytes(gs_buffer_bytes(&file), &reader);
        if (status == GS_OK)
            status = read_all(reader, &back);
        if (status != GS_OK)
            assert_fails(status, GS_BAD_INPUT, "rows.parquet");
        for (size_t i = 0; i < back.columns.count; i++)
            assert_int_equal(back.columns.items[i].rows, back.rows);
        refused += status != GS_OK;
        gs_parquet_close(reader);
        gs_batch_free(&back);
        *victim = sound;
    }
    assert_true(refused > 15);
    gs_buffer_free(&file);
    gs_batch_free(&rows);
}

TEST(a_file_that_goes_after_it_was_opened_is_not_found)
{
    gs_random random = test_random();
    gs_batch sizes[] = {counted_rows(), many_numbers(&random)}, back;
    for (size_t i = 0; i < GS_COUNT(sizes); i++) {
        gs_parquet_reader *reader = reopen(&sizes[i], sizes[i].rows, GS_PARQUET_PORTABLE);
        assert_ok(gs_fs_remove(disk, scratch_path("rows.parquet"), &err));
        assert_fails(gs_parquet_read(reader, &back, &err), GS_NOT_FOUND, "rows.parquet");
        gs_parquet_close(reader);
        gs_batch_free(&sizes[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_rows_come_back_the_same),
        cmocka_unit_test(a_file_is_the_same_on_any_number_of_threads),
        cmocka_unit_test(columns_and_row_groups_can_be_chosen),
        cmocka_unit_test(statistics_bound_each_row_group),
        cmocka_unit_test(pages_know_their_exact_bounds),
        cmocka_unit_test(a_null_in_a_required_column_is_refused),
        cmocka_unit_test(damage_gives_a_message_that_names_the_file),
        cmocka_unit_test(a_damaged_large_row_group_is_refused_or_gives_whole_rows),
        cmocka_unit_test(a_file_that_goes_after_it_was_opened_is_not_found),
    };
    if (gs_fs_open("/", NULL, &disk, &err) != GS_OK)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    gs_fs_close(disk);
    return failures;
}
