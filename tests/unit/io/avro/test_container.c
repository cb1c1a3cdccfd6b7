#include "io/avro/binary.h"
#include "io/avro/container.h"
#include "tests/unit/support/check.h"

#include <avro.h>
#include <stdio.h>
#include <zstd.h>

enum {
    RECORDS = 30000
};

static const char marker[] = "0123456789abcdef";

static int64_t value_at(size_t index)
{
    return (int64_t)(index * index * 977) - 5000;
}

/* Never more than a few bytes, so that every boundary is crossed. */
static gs_status trickle(void *context, void *out, size_t capacity, size_t *size,
                         gs_error *err __attribute__((unused)))
{
    gs_bytes *rest = context, part;
    *size = GS_MIN(GS_MIN(capacity, rest->size), 1 + rest->size % 7);
    if (gs_avro_read_fixed(rest, *size, &part))
        memcpy(out, part.data, part.size);
    return GS_OK;
}

/* Counts the records that are as value_at has them. */
static gs_status read_all(gs_bytes file, bool streamed, size_t *right, gs_error *err)
{
    gs_avro_reader *reader;
    gs_status status = streamed ? gs_avro_reader_open(trickle, &file, &reader, err)
                                : gs_avro_reader_open_bytes(file, &reader, err);
    gs_avro_block block = {.records = 1};
    *right = 0;
    while (status == GS_OK && block.records > 0) {
        status = gs_avro_reader_next(reader, &block, err);
        int64_t value;
        for (size_t i = 0; i < block.records && gs_avro_read_long(&block.data, &value); i++)
            *right += value == value_at(*right);
    }
    gs_avro_reader_close(reader);
    return status;
}

static gs_buffer encoded(size_t first, size_t count)
{
    gs_buffer data = {0};
    for (size_t i = first; i < first + count; i++)
        gs_avro_write_long(&data, value_at(i));
    return data;
}

static gs_buffer written_by_avro_c(const char *codec, size_t count)
{
    const char *path = scratch_path(codec);
    avro_schema_t schema = avro_schema_long();
    avro_file_writer_t writer;
    remove(path);
    assert_int_equal(avro_file_writer_create_with_codec(path, schema, &writer, codec, 0), 0);
    avro_value_t value;
    avro_generic_long_new(&value, 0);
    for (size_t i = 0; i < count; i++) {
        avro_value_set_long(&value, value_at(i));
        assert_int_equal(avro_file_writer_append_value(writer, &value), 0);
    }
    avro_value_decref(&value);
    avro_file_writer_close(writer);

    gs_buffer file = {0};
    FILE *stream = fopen(path, "rb");
    assert_non_null(stream);
    file.size = fread(gs_buffer_extend(&file, 1 << 20), 1, 1 << 20, stream);
    fclose(stream);
    return file;
}

static gs_buffer with_one_block(const char *codec, size_t records, gs_bytes packed)
{
    gs_buffer file = {0};
    gs_buffer_printf(&file, "Obj\1\4");
    const char *entries[] = {"avro.schema", "\"long\"", "avro.codec", codec, ""};
    for (size_t i = 0; i < GS_COUNT(entries); i++)
        gs_avro_write_bytes(&file, gs_bytes_of(entries[i]));
    gs_buffer_printf(&file, marker);
    gs_avro_write_long(&file, (int64_t)records);
    gs_avro_write_bytes(&file, packed);
    gs_buffer_printf(&file, marker);
    return file;
}

/* Avro C cannot write this codec. */
static gs_buffer with_zstandard(size_t count)
{
    gs_buffer data = encoded(0, count);
    char *packed = gs_alloc(ZSTD_compressBound(data.size), 1);
    size_t size = ZSTD_compress(packed, ZSTD_compressBound(data.size), data.data, data.size, 3);
    gs_buffer file = with_one_block("zstandard", count, (gs_bytes){packed, size});
    free(packed);
    gs_buffer_free(&data);
    return file;
}

static const char *const codecs[] = {"null", "deflate", "snappy", "zstandard"};

static gs_buffer sample(const char *codec, size_t count)
{
    return strcmp(codec, "zstandard") == 0 ? with_zstandard(count)
                                           : written_by_avro_c(codec, count);
}

TEST(reads_every_codec_from_memory_and_from_a_stream)
{
    gs_error err;
    for (size_t i = 0; i < 2 * GS_COUNT(codecs); i++) {
        gs_buffer file = sample(codecs[i / 2], RECORDS);
        size_t right;
        assert_ok(read_all(gs_buffer_bytes(&file), i % 2, &right, &err));
        assert_int_equal(right, RECORDS);
        gs_buffer_free(&file);
    }
}

TEST(avro_c_reads_what_is_written)
{
    gs_error err;
    gs_buffer file = {0};
    char *note = gs_format("%100000s", "longer than the first read");
    gs_avro_writer writer =
        gs_avro_writer_begin(&file, "{\"type\":\"long\"}", &(gs_avro_metadata){"note", note}, 1);
    gs_avro_writer_add(&writer, (gs_avro_block){0});
    for (size_t first = 0; first < RECORDS; first += 1000) {
        gs_buffer data = encoded(first, 1000);
        gs_avro_writer_add(&writer, (gs_avro_block){1000, gs_buffer_bytes(&data)});
        gs_buffer_free(&data);
    }

    gs_avro_reader *reader;
    gs_bytes rest = gs_buffer_bytes(&file);
    assert_ok(gs_avro_reader_open(trickle, &rest, &reader, &err));
    assert_string_equal(gs_avro_reader_metadata(reader, "note"), note);
    assert_null(gs_avro_reader_metadata(reader, "absent"));
    gs_avro_reader_close(reader);

    avro_file_reader_t oracle;
    assert_int_equal(avro_file_reader_fp(fmemopen(file.data, file.size, "rb"), "", 1, &oracle), 0);
    avro_value_t value;
    avro_generic_long_new(&value, 0);
    size_t count = 0;
    for (int64_t number; avro_file_reader_read_value(oracle, &value) == 0; count++) {
        avro_value_get_long(&value, &number);
        assert_int_equal(number, value_at(count));
    }
    assert_int_equal(count, RECORDS);
    avro_value_decref(&value);
    avro_file_reader_close(oracle);
    gs_buffer_free(&file);
    free(note);
}

TEST(a_cut_or_damaged_file_is_bad_input)
{
    gs_error err;
    gs_random random = test_random();
    for (size_t i = 0; i < GS_COUNT(codecs); i++) {
        gs_buffer file = sample(codecs[i], 50);
        size_t right, whole_prefixes = 0;
        for (size_t size = 0; size < file.size; size++)
            whole_prefixes +=
                read_all((gs_bytes){file.data, size}, size % 2, &right, &err) == GS_OK;
        /* The header alone is a valid file. */
        assert_int_equal(whole_prefixes, 1);
        for (int round = 0; round < 1000 && file.size > 0; round++) {
            char *byte = &file.data[gs_random_below(&random, file.size)], before = *byte;
            *byte = (char)gs_random_next(&random);
            assert_int_in_range(read_all(gs_buffer_bytes(&file), round % 2, &right, &err), GS_OK,
                                GS_BAD_INPUT);
            *byte = before;
        }
        gs_buffer_free(&file);
    }
}

static void assert_refused(gs_buffer file, const char *words)
{
    gs_error err;
    size_t right;
    assert_fails(read_all(gs_buffer_bytes(&file), false, &right, &err), GS_BAD_INPUT, words);
    gs_buffer_free(&file);
}

TEST(refusals_name_their_cause)
{
    assert_refused((gs_buffer){0}, "not an Avro container");
    assert_refused(with_one_block("bzip2", 1, gs_bytes_of("x")), "\"bzip2\" is not supported");
    assert_refused(with_one_block("null", 0, gs_bytes_of("x")), "counts no records");
    assert_refused(with_one_block("snappy", 1, gs_bytes_of("\xff\xff\xff\xff\7 4 GiB")),
                   "Avro block 1: it is damaged, or decompresses to over 256 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_codec_from_memory_and_from_a_stream),
        cmocka_unit_test(avro_c_reads_what_is_written),
        cmocka_unit_test(a_cut_or_damaged_file_is_bad_input),
        cmocka_unit_test(refusals_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
