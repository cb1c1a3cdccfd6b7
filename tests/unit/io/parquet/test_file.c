#include "io/parquet/file.h"
#include "io/parquet/snappy.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/snappy_stream.h"

#include <snappy-c.h>

enum {
    ROWS = 20000, /* three pages */
    CODES = 300,
};

static int64_t value_for(size_t style, size_t row, gs_random *random)
{
    switch (style) {
    case 0: /* stored as they are */
        return (int64_t)gs_random_next(random);
    case 1: /* sharing their high bytes */
        return (int64_t)(row * 40000 + gs_random_below(random, 40000));
    default: /* in a dictionary, with runs and without */
        return (int64_t)(row / 500 % 2 ? row / 37 % CODES : gs_random_below(random, CODES));
    }
}

/* Each style of value in each width: with no nulls, with some, and with a page of nothing else. */
static gs_batch make_rows(gs_random *random)
{
    gs_batch rows = {.rows = ROWS};
    for (size_t number = 0; number < 18; number++) {
        char *name = gs_format("c%zu", number);
        gs_column *column = gs_batch_add(&rows, name, number % 2 ? GS_INT32 : GS_INT64);
        column->field_id = (int32_t)number + 1;
        column->required = number < 3;
        for (size_t row = 0; row < ROWS; row++) {
            int64_t value = value_for(number % 3, row, random);
            gs_column_add_value(column, &value, gs_type_width(column->type));
            if (number >= 12 ? row < 9000 : number >= 6 && gs_random_below(random, 5) == 0)
                gs_column_set_null(column, row);
        }
        free(name);
    }
    return rows;
}

static gs_buffer encode(const gs_batch *rows, gs_parquet_options options)
{
    gs_error err;
    gs_buffer bytes = {0};
    gs_parquet_writer *writer;
    assert_ok(gs_parquet_writer_new(rows, &options, &bytes, &writer, &err));
    assert_ok(gs_parquet_write(writer, rows, &err));
    assert_ok(gs_parquet_finish(writer, &err));
    gs_parquet_writer_free(writer);
    return bytes;
}

typedef struct {
    gs_fs *fs;
    gs_parquet_file *file;
    uint64_t fetched;
} opened;

static opened open_bytes(const gs_buffer *bytes)
{
    gs_error err;
    opened it = {0};
    const char *path = scratch_path("rows.parquet");
    assert_ok(gs_fs_open(path, NULL, &it.fs, &err));
    assert_ok(gs_fs_replace(it.fs, path, gs_buffer_bytes(bytes), &err));
    assert_ok(gs_parquet_file_open(it.fs, path, (int64_t)bytes->size, &it.file, &it.fetched, &err));
    return it;
}

static void close_opened(opened *it)
{
    gs_parquet_file_close(it->file);
    gs_fs_close(it->fs);
}

/* Also appends those rows of `from` to `chosen`. */
static gs_row_spans choose_spans(gs_random *random, const gs_column *from, gs_column *chosen)
{
    gs_row_spans spans = {0};
    uint64_t longest = 2U << gs_random_below(random, 14);
    for (int64_t first = (int64_t)gs_random_below(random, longest); first < ROWS;) {
        int64_t end = first + 1 + (int64_t)gs_random_below(random, longest);
        end = GS_MIN(end, ROWS);
        *gs_list_add(&spans) = (gs_row_span){first, end};
        gs_column_append(chosen, from, (size_t)first, (size_t)(end - first));
        first = end + 1 + (int64_t)gs_random_below(random, longest);
    }
    return spans;
}

static void check_same(const gs_column *got, const gs_column *wanted)
{
    size_t width = gs_type_width(wanted->type);
    assert_int_equal(got->rows, wanted->rows);
    for (size_t row = 0; row < wanted->rows; row++) {
        assert_int_equal(gs_column_is_null(got, row), gs_column_is_null(wanted, row));
        if (!gs_column_is_null(wanted, row))
            assert_memory_equal(got->values.data + row * width, wanted->values.data + row * width,
                                width);
    }
}

TEST(chosen_rows_are_those_that_were_written)
{
    gs_error err;
    gs_random random = test_random();
    gs_batch rows = make_rows(&random);
    const gs_parquet_options layouts[] = {{.encoding = GS_PARQUET_PORTABLE},
                                          {.encoding = GS_PARQUET_COMPACT},
                                          {.plain_page_rows = 2048}};
    for (size_t i = 0; i < GS_COUNT(layouts); i++) {
        gs_buffer bytes = encode(&rows, layouts[i]);
        opened it = open_bytes(&bytes);
        for (size_t round = 0; round < 8 * rows.columns.count; round++) {
            int leaf = (int)(round % rows.columns.count);
            const gs_column *column = &rows.columns.items[leaf];
            gs_column wanted = gs_column_like(column), got = gs_column_like(column);
            gs_row_spans spans = choose_spans(&random, column, &wanted);
            assert_ok(gs_parquet_file_read(it.file, 0, leaf, &spans, &got, &it.fetched, &err));
            check_same(&got, &wanted);
            free(spans.items);
            gs_column_free(&wanted);
            gs_column_free(&got);
        }
        close_opened(&it);
        gs_buffer_free(&bytes);
    }
    gs_batch_free(&rows);
}

TEST(only_plain_pages_are_made_smaller)
{
    gs_error err;
    gs_random random = test_random();
    gs_batch rows = make_rows(&random);
    for (size_t threads = 1; threads <= 2; threads++) {
        gs_buffer bytes =
            encode(&rows, (gs_parquet_options){.threads = threads, .plain_page_rows = 2000});
        opened it = open_bytes(&bytes);
        const gs_parquet_extent *pages;
        size_t plain_pages, coded_pages;
        assert_ok(gs_parquet_file_pages(it.file, 0, 0, &pages, &plain_pages, &it.fetched, &err));
        assert_ok(gs_parquet_file_pages(it.file, 0, 2, &pages, &coded_pages, &it.fetched, &err));
        assert_int_equal(plain_pages, ROWS / 2000);
        assert_int_equal(coded_pages, 3);
        close_opened(&it);
        gs_buffer_free(&bytes);
    }
    gs_batch_free(&rows);
}

TEST(rows_get_the_marks_of_their_entries)
{
    gs_error err;
    gs_random random = test_random();
    gs_batch rows = make_rows(&random);
    gs_buffer bytes = encode(&rows, (gs_parquet_options){0});
    opened it = open_bytes(&bytes);
    for (int leaf = 2; leaf < (int)rows.columns.count; leaf += 3) {
        const gs_column *column = &rows.columns.items[leaf];
        size_t width = gs_type_width(column->type);
        gs_bytes entries;
        assert_ok(gs_parquet_file_dictionary(it.file, 0, leaf, &entries, &it.fetched, &err));
        assert_int_equal(entries.size, CODES * width);
        char is_odd[CODES];
        for (size_t i = 0; i < CODES; i++)
            is_odd[i] = (char)(entries.data[i * width] % 2 != 0);

        gs_column values = gs_column_like(column), marks = gs_column_new("", gs_type_of(GS_BOOL));
        gs_row_spans spans = choose_spans(&random, column, &values);
        assert_ok(gs_parquet_file_mark(it.file, 0, leaf, &spans, (gs_bytes){is_odd, CODES}, &marks,
                                       &it.fetched, &err));
        assert_int_equal(marks.rows, values.rows);
        for (size_t row = 0; row < values.rows; row++)
            assert_int_equal(marks.values.data[row], !gs_column_is_null(&values, row) &&
                                                         values.values.data[row * width] % 2 != 0);
        free(spans.items);
        gs_column_free(&values);
        gs_column_free(&marks);
    }
    close_opened(&it);
    gs_buffer_free(&bytes);
    gs_batch_free(&rows);
}

TEST(a_damaged_page_is_refused_or_gives_as_many_rows)
{
    gs_error err;
    gs_random random = test_random();
    gs_batch rows = make_rows(&random);
    gs_row_spans all = {&(gs_row_span){0, ROWS}, 1, 1};
    size_t refused = 0;
    for (size_t round = 0; round < 20; round++) {
        gs_buffer bytes = encode(&rows, (gs_parquet_options){0});
        for (size_t i = 0; i < 20 * round; i++)
            bytes.data[gs_random_below(&random, bytes.size - 20000)] =
                (char)gs_random_next(&random);
        opened it = open_bytes(&bytes);
        for (int leaf = 0; leaf < (int)rows.columns.count; leaf++) {
            gs_column got = gs_column_like(&rows.columns.items[leaf]);
            gs_status status =
                gs_parquet_file_read(it.file, 0, leaf, &all, &got, &it.fetched, &err);
            assert_true(status == GS_OK ? got.rows == ROWS : status == GS_BAD_INPUT);
            refused += status != GS_OK;
            gs_column_free(&got);
        }
        close_opened(&it);
        gs_buffer_free(&bytes);
    }
    assert_true(refused > 0);
    gs_batch_free(&rows);
}

TEST(a_stream_expands_as_the_library_has_it_even_if_damaged)
{
    gs_random random = test_random();
    for (unsigned round = 0; round < 20000; round++) {
        gs_buffer page = {0}, room = {0};
        gs_buffer_append(&page, "levels", round % 7);
        size_t count = 1 + gs_random_below(&random, 24);
        uint64_t value = gs_random_next(&random);
        for (size_t i = 0; i < count; i++) {
            value ^= gs_random_next(&random) >> gs_random_below(&random, 64) >> round % 40;
            gs_buffer_append(&page, &value, sizeof value);
        }
        gs_buffer stream = snappy_stream_of(gs_buffer_bytes(&page), count);
        if (round % 3 > 0 && stream.size > 0)
            stream.data[gs_random_below(&random, stream.size)] = (char)gs_random_below(&random, 40);

        char wanted[1024];
        size_t size = sizeof wanted;
        gs_bytes got;
        bool is_sound = snappy_uncompress(stream.data, stream.size, wanted, &size) == SNAPPY_OK;
        assert_int_equal(gs_parquet_unsnappy(gs_buffer_bytes(&stream), &room, &got), is_sound);
        assert_true(!is_sound || gs_bytes_equal(got, (gs_bytes){wanted, size}));
        gs_buffer_free(&page);
        gs_buffer_free(&stream);
        gs_buffer_free(&room);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chosen_rows_are_those_that_were_written),
        cmocka_unit_test(only_plain_pages_are_made_smaller),
        cmocka_unit_test(rows_get_the_marks_of_their_entries),
        cmocka_unit_test(a_damaged_page_is_refused_or_gives_as_many_rows),
        cmocka_unit_test(a_stream_expands_as_the_library_has_it_even_if_damaged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
