/* Flips every bit of a file in turn. */
#include "io/parquet/file.h"
#include "io/parquet/footer.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/rows_text.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    ROWS = 40
};

/* Plain, in a dictionary, text, and booleans, which libparquet encodes. */
static gs_batch make_rows(void)
{
    gs_batch rows = {.rows = ROWS};
    gs_batch_add(&rows, "real", GS_FLOAT64);
    gs_batch_add(&rows, "code", GS_INT32);
    gs_batch_add(&rows, "text", GS_STRING);
    gs_batch_add(&rows, "flag", GS_BOOL);
    gs_column *columns = rows.columns.items;
    for (int32_t row = 0; row < ROWS; row++) {
        gs_column_add_double(&columns[0], row * 1.7);
        gs_column_add_int32(&columns[1], 1000 + row % 3);
        gs_column_add_bytes(&columns[2], gs_bytes_of(row % 2 ? "NR" : "LTE"));
        gs_column_add_value(&columns[3], &(bool){row % 5 == 0}, 1);
    }
    gs_column_set_null(&columns[1], 7);
    for (int32_t i = 0; i < 4; i++)
        columns[i].field_id = i + 1;
    return rows;
}

typedef struct {
    gs_fs *fs;
    const char *path;
    int64_t size;
    const gs_batch *rows;
} stored_file;

static gs_status read_whole(const stored_file *file, gs_batch *out, gs_error *err)
{
    gs_parquet_reader *reader;
    gs_status status = gs_parquet_open(file->fs, file->path, file->size, &reader, err);
    for (bool more = true; status == GS_OK && more;) {
        gs_batch rows;
        status = gs_parquet_read(reader, &rows, err);
        more = rows.rows > 0;
        if (more)
            gs_batch_append(out, &rows, 0, rows.rows);
        gs_batch_free(&rows);
    }
    gs_parquet_close(reader);
    return status;
}

static gs_status read_by_page(const stored_file *file, gs_batch *out, gs_error *err)
{
    gs_parquet_file *pages;
    uint64_t fetched = 0;
    gs_row_spans all = {&(gs_row_span){0, ROWS}, 1, 1};
    gs_status status =
        gs_parquet_file_open(file->fs, file->path, file->size, &pages, &fetched, err);
    for (size_t i = 0; status == GS_OK && i < out->columns.count; i++)
        status =
            gs_parquet_file_read(pages, 0, (int)i, &all, &out->columns.items[i], &fetched, err);
    out->rows = ROWS;
    gs_parquet_file_close(pages);
    return status;
}

/* Returns whether the reader refused the file. */
static bool check_reader(const stored_file *file, __typeof__(read_whole) *read)
{
    gs_error err;
    gs_batch got = gs_batch_like(file->rows);
    gs_status status = read(file, &got, &err);
    if (status == GS_OK) {
        char *wanted = gs_strdup(columns_text(&file->rows->columns));
        assert_string_equal(columns_text(&got.columns), wanted);
        free(wanted);
    } else {
        assert_fails(status, GS_BAD_INPUT, file->path);
    }
    gs_batch_free(&got);
    return status != GS_OK;
}

static void flip_every_bit(const gs_batch *rows, gs_parquet_encoding encoding)
{
    gs_error err;
    gs_buffer bytes = {0};
    gs_parquet_writer *writer;
    assert_ok(gs_parquet_writer_new(rows, &(gs_parquet_options){.encoding = encoding}, &bytes,
                                    &writer, &err));
    assert_ok(gs_parquet_write(writer, rows, &err));
    assert_ok(gs_parquet_finish(writer, &err));
    gs_parquet_writer_free(writer);

    stored_file file = {NULL, scratch_path("rows.parquet"), (int64_t)bytes.size, rows};
    assert_ok(gs_fs_open(file.path, NULL, &file.fs, &err));
    assert_ok(gs_fs_replace(file.fs, file.path, gs_buffer_bytes(&bytes), &err));
    assert_false(check_reader(&file, read_whole) || check_reader(&file, read_by_page));

    int descriptor = open(file.path, O_WRONLY | O_CLOEXEC);
    size_t unverified = 0;
    for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
        char flipped = (char)(bytes.data[bit / 8] ^ 1 << bit % 8);
        assert_int_equal(pwrite(descriptor, &flipped, 1, (off_t)(bit / 8)), 1);
        bool has_checksums;
        if (gs_parquet_verify(file.fs, file.path, file.size, &has_checksums, &err) == GS_OK) {
            assert_false(has_checksums);
            unverified++;
        }
        check_reader(&file, read_whole);
        check_reader(&file, read_by_page);
        assert_int_equal(pwrite(descriptor, &bytes.data[bit / 8], 1, (off_t)(bit / 8)), 1);
    }
    /* Only the bits by which the checksums are found: their magic, and the footer's two sizes. */
    assert_uint_in_range(unverified, 1, 8 * (8 + 4 + 4));
    close(descriptor);
    gs_fs_close(file.fs);
    gs_buffer_free(&bytes);
}

TEST(no_flipped_bit_changes_a_row)
{
    gs_batch rows = make_rows();
    flip_every_bit(&rows, GS_PARQUET_PORTABLE);
    flip_every_bit(&rows, GS_PARQUET_COMPACT);
    gs_batch_free(&rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_flipped_bit_changes_a_row)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
