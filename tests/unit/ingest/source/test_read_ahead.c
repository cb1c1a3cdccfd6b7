/* A file, which is read ahead, against standard input, which is not. */
#include "core/value_text.h"
#include "ingest/source/files/reader.h"
#include "io/deflate.h"
#include "tests/unit/support/check.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

enum {
    ROWS = 15 * GS_BATCH_ROWS + 100,
};

typedef struct {
    gs_buffer rows, rejects, end; /* which do not show where the chunks end */
    gs_buffer chunks;
} transcript;

static void note_chunk(const gs_file_chunk *chunk, transcript *out)
{
    gs_buffer_printf(&out->chunks, "%zu ", chunk->records);
    for (size_t row = 0; row < chunk->rows.rows; row++) {
        gs_record_place place = chunk->places.items[row];
        gs_origin origin = chunk->origins.items[row];
        gs_buffer_printf(&out->rows, "\n%s %" PRId64 " %" PRId64 " ", origin.source, origin.offset,
                         place.line);
        gs_buffer_append(&out->rows, chunk->bytes.data + place.start, place.end - place.start);
        for (size_t i = 0; i < chunk->rows.columns.count; i++)
            gs_value_append_json(&out->rows, &chunk->rows.columns.items[i], row);
    }
    for (size_t row = 0; row < chunk->rejects.rows; row++) {
        gs_error reject;
        gs_rejects_describe(&chunk->rejects, row, &reject);
        gs_buffer_printf(&out->rejects, "%s\n", reject.message);
    }
}

static transcript read_all(const char *path, size_t max_chunks)
{
    gs_error err = {0};
    gs_input_reader_options options = {0};
    gs_input_reader *reader;
    const gs_mapping_options fields = {.constant_time = "2024-01-01"};
    assert_ok(gs_mapping_new(&fields, &options.mapping, &err));
    assert_ok(gs_input_reader_open(path, &options, &reader, &err));
    transcript out = {0};
    gs_file_chunk chunk = {.next.source = "log"};
    gs_status status = GS_OK;
    while (max_chunks-- > 0 && (status = gs_input_reader_read(reader, &chunk, &err)) == GS_OK &&
           chunk.records > 0)
        note_chunk(&chunk, &out);
    gs_buffer_printf(&out.end, "%s, %d", status == GS_OK ? "end" : err.message,
                     gs_input_reader_tail(reader));
    gs_file_chunk_free(&chunk);
    gs_input_reader_close(reader);
    gs_mapping_free(options.mapping);
    return out;
}

static transcript read_on_one_processor(const char *path)
{
    cpu_set_t all, one;
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    transcript out = read_all(path, SIZE_MAX);
    sched_setaffinity(0, sizeof all, &all);
    return out;
}

static void transcript_free(transcript *notes)
{
    gs_buffer_free(&notes->rows);
    gs_buffer_free(&notes->rejects);
    gs_buffer_free(&notes->end);
    gs_buffer_free(&notes->chunks);
}

static void assert_same(const gs_buffer *a, const gs_buffer *b)
{
    assert_true(gs_bytes_equal(gs_buffer_bytes(a), gs_buffer_bytes(b)));
}

/* Frees `text`. */
static void assert_reads_alike(gs_buffer *text, const char *ending)
{
    const char *path = scratch_path("log");
    FILE *file = fopen(path, "w");
    if (!file)
        abort();
    fwrite(text->data, 1, text->size, file);
    fclose(file);
    gs_buffer_free(text);
    assert_non_null(freopen(path, "r", stdin));
    transcript plain = read_all("-", SIZE_MAX), ahead = read_all(path, SIZE_MAX),
               alone = read_on_one_processor(path), start = read_all(path, 7);
    assert_non_null(strstr(gs_buffer_text(&plain.end), ending));
    assert_same(&plain.end, &ahead.end);
    /* A failure costs the rows of its chunk, and a pipe's chunks may end anywhere. */
    if (strcmp(ending, "end") == 0) {
        assert_same(&plain.rows, &ahead.rows);
        assert_same(&plain.rejects, &ahead.rejects);
    }
    assert_same(&alone.rows, &ahead.rows);
    assert_same(&alone.chunks, &ahead.chunks);
    transcript_free(&plain);
    transcript_free(&ahead);
    transcript_free(&alone);
    transcript_free(&start);
}

/* `oddity` comes within a block and as the last line of one. */
static gs_buffer csv_with(const char *oddity, const char *last)
{
    gs_buffer text = {0};
    gs_buffer_printf(&text, "lon,lat,note\n");
    for (int row = 0; row < ROWS; row++) {
        if (row == 6 * GS_BATCH_ROWS - 1 || row == 10 * GS_BATCH_ROWS + 50)
            gs_buffer_printf(&text, "%s", oddity);
        gs_buffer_printf(&text, "%d,2,n%d%s\n", row % 90, row, row % 3 ? "" : "\r");
    }
    gs_buffer_printf(&text, "%s", last);
    return text;
}

static gs_buffer json_with(const char *oddity, const char *last)
{
    gs_buffer text = {0};
    for (int row = 0; row < ROWS; row++) {
        if (row == 6 * GS_BATCH_ROWS - 1 || row == 10 * GS_BATCH_ROWS + 50)
            gs_buffer_printf(&text, "%s", oddity);
        gs_buffer_printf(&text, "{\"lon\":%d,\"lat\":2}%s\n", row, row % 3 ? "" : "\r");
    }
    gs_buffer_printf(&text, "%s", last);
    return text;
}

TEST(csv_is_read_alike)
{
    const char *cases[][3] = {
        {"", "", "end"},
        {"\n,,\nlon,lat,note\n1,2\n 1 , 2 ,\"a\"\"b\"\n", "1,2,unterminated", "end"},
        {"1,2,\"two\nlines\"\n", "", "end"},
        {"1,2,\"stray\n", "1,2,\"open\n", "end"},
        {"1,2,a\r1,2,b\n", "", "end"},
        {"1,2,\xff\n", "", "line 49153: the text is not UTF-8"},
    };
    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        gs_buffer text = csv_with(cases[i][0], cases[i][1]);
        assert_reads_alike(&text, cases[i][2]);
    }
}

TEST(json_is_read_alike)
{
    const char *cases[][3] = {
        {"", "", "end"},
        {"\n \n{\"lon\":1,\n7\n  {\"lon\": 1, \"lat\": 2}\n", "{\"lon\":1,\"lat\":2}", "end"},
        {"\xff\n", "", "line 49152: the text is not UTF-8"},
    };
    for (size_t i = 0; i < GS_COUNT(cases); i++) {
        gs_buffer text = json_with(cases[i][0], cases[i][1]);
        assert_reads_alike(&text, cases[i][2]);
    }
}

TEST(long_lines_and_many_empty_ones_are_read_alike)
{
    const size_t sizes[] = {3 << 20, 5 << 20, 3 * (size_t)GS_BATCH_ROWS};
    for (size_t i = 0; i < GS_COUNT(sizes); i++) {
        gs_buffer oddity = {0};
        memset(gs_buffer_extend(&oddity, sizes[i]), i < 2 ? 'x' : '\n', sizes[i]);
        gs_buffer text = csv_with(gs_buffer_text(&oddity), "");
        assert_reads_alike(&text, "end");
        gs_buffer_free(&oddity);
    }
}

TEST(gzip_is_read_alike_and_fails_alike)
{
    gs_buffer text = csv_with("1,2,\"two\nlines\"\n", "");
    const char *endings[] = {"end", "cut short", "damaged"};
    for (size_t i = 0; i < GS_COUNT(endings); i++) {
        gs_buffer packed = {0};
        gs_deflate((gs_bytes){text.data, 1000}, GS_DEFLATE_GZIP, 1, &packed);
        gs_deflate((gs_bytes){text.data + 1000, text.size - 1000}, GS_DEFLATE_GZIP, 1, &packed);
        if (i == 1)
            packed.size -= packed.size / 8;
        if (i == 2)
            packed.data[packed.size - 6] ^= 1;
        assert_reads_alike(&packed, endings[i]);
    }
    gs_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_is_read_alike),
        cmocka_unit_test(json_is_read_alike),
        cmocka_unit_test(long_lines_and_many_empty_ones_are_read_alike),
        cmocka_unit_test(gzip_is_read_alike_and_fails_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
