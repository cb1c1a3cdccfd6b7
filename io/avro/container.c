#include "io/avro/container.h"

#include "core/random.h"
#include "io/avro/binary.h"
#include "io/deflate.h"

#include <libdeflate.h>
#include <snappy-c.h>
#include <zstd.h>

enum {
    CHUNK_BYTES = 64 << 10,
    MAX_METADATA_ENTRIES = 10000,
};

static const gs_bytes magic = {"Obj\1", 4};

/* Fills the empty `out`. It may stop early, and fail, once `out` is past the limit of a block. */
typedef bool decompressor(gs_bytes in, gs_buffer *out);

struct gs_avro_reader {
    gs_avro_source *source; /* NULL once `unread` is all that is left */
    void *context;
    gs_buffer input;
    gs_bytes unread;
    gs_strings metadata; /* keys and values by turns */
    decompressor *decompress;
    char marker[GS_AVRO_MARKER_BYTES];
    gs_buffer block;
    size_t blocks;
};

static bool from_deflate(gs_bytes in, gs_buffer *out)
{
    return gs_inflate(in, GS_DEFLATE_RAW, GS_AVRO_MAX_BLOCK_BYTES, out);
}

static bool from_snappy(gs_bytes in, gs_buffer *out)
{
    uint32_t checksum;
    size_t size;
    if (in.size < sizeof checksum)
        return false;
    in.size -= sizeof checksum;
    memcpy(&checksum, in.data + in.size, sizeof checksum);
    return snappy_uncompressed_length(in.data, in.size, &size) == SNAPPY_OK &&
           size <= GS_AVRO_MAX_BLOCK_BYTES &&
           snappy_uncompress(in.data, in.size, gs_buffer_extend(out, size), &size) == SNAPPY_OK &&
           libdeflate_crc32(0, out->data, size) == be32toh(checksum);
}

static bool from_zstandard(gs_bytes in, gs_buffer *out)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_inBuffer input = {in.data, in.size, 0};
    bool complete = false, stuck = !stream;
    while (!complete && !stuck && out->size <= GS_AVRO_MAX_BLOCK_BYTES) {
        ZSTD_outBuffer output = {gs_buffer_extend(out, CHUNK_BYTES), CHUNK_BYTES, 0};
        size_t pending = ZSTD_decompressStream(stream, &output, &input);
        out->size -= output.size - output.pos;
        complete = pending == 0 && input.pos == input.size;
        stuck = ZSTD_isError(pending) || (input.pos == input.size && output.pos < output.size);
    }
    ZSTD_freeDStream(stream);
    return complete;
}

static gs_status choose_codec(gs_avro_reader *reader, gs_error *err)
{
    static const struct {
        const char *name;
        decompressor *decompress;
    } codecs[] = {{"null", NULL},
                  {"deflate", from_deflate},
                  {"snappy", from_snappy},
                  {"zstandard", from_zstandard}};
    const char *name = gs_avro_reader_metadata(reader, "avro.codec");
    for (size_t i = 0; i < GS_COUNT(codecs); i++) {
        if (strcmp(name ? name : "null", codecs[i].name) == 0) {
            reader->decompress = codecs[i].decompress;
            return GS_OK;
        }
    }
    return gs_fail(err, GS_BAD_INPUT,
                   "the Avro codec \"%.40s\" is not supported; write the file with deflate, "
                   "snappy, zstandard or null",
                   name);
}

/* Has `size` bytes unread, or as many as the file has left. */
static gs_status fill(gs_avro_reader *reader, size_t size, gs_error *err)
{
    if (!reader->source || reader->unread.size >= size)
        return GS_OK;
    gs_buffer *input = &reader->input;
    input->size = reader->unread.size;
    if (input->size > 0)
        memmove(input->data, reader->unread.data, input->size);
    gs_status status = GS_OK;
    while (status == GS_OK && reader->source && input->size < size) {
        size_t got = 0;
        gs_buffer_reserve(input, CHUNK_BYTES);
        status = reader->source(reader->context, input->data + input->size, CHUNK_BYTES, &got, err);
        input->size += got;
        if (status == GS_OK && got == 0)
            reader->source = NULL;
    }
    reader->unread = gs_buffer_bytes(input);
    return status;
}

static bool parse_header(gs_avro_reader *reader, gs_bytes *in)
{
    gs_bytes text;
    uint64_t count;
    gs_strings_free(&reader->metadata);
    if (!gs_avro_read_fixed(in, magic.size, &text))
        return false;
    do {
        if (!gs_avro_read_count(in, &count) ||
            count > MAX_METADATA_ENTRIES - reader->metadata.count / 2)
            return false;
        for (uint64_t i = 0; i < 2 * count; i++) {
            if (!gs_avro_read_bytes(in, &text))
                return false;
            *gs_list_add(&reader->metadata) = gs_strndup(text.data, text.size);
        }
    } while (count > 0);
    if (!gs_avro_read_fixed(in, sizeof reader->marker, &text))
        return false;
    memcpy(reader->marker, text.data, text.size);
    return true;
}

static gs_status read_header(gs_avro_reader *reader, gs_error *err)
{
    /* A header does not say how long it is, so it is tried on more and more of the file. */
    for (size_t size = CHUNK_BYTES; size <= GS_AVRO_MAX_HEADER_BYTES; size *= 2) {
        gs_status status = fill(reader, size, err);
        if (status != GS_OK)
            return status;
        gs_bytes in = reader->unread;
        if (in.size < magic.size || memcmp(in.data, magic.data, magic.size) != 0)
            return gs_fail(err, GS_BAD_INPUT,
                           "not an Avro container file: it does not begin with \"Obj\"");
        if (parse_header(reader, &in)) {
            reader->unread = in;
            if (!gs_avro_reader_metadata(reader, "avro.schema"))
                return gs_fail(err, GS_BAD_INPUT, "the Avro header has no schema");
            return choose_codec(reader, err);
        }
    }
    return gs_fail(err, GS_BAD_INPUT, "the Avro header is cut short, damaged, or over %d MiB",
                   GS_AVRO_MAX_HEADER_BYTES >> 20);
}

static gs_status open_reader(gs_avro_reader start, gs_avro_reader **out, gs_error *err)
{
    gs_avro_reader *reader = gs_alloc(1, sizeof *reader);
    *reader = start;
    gs_status status = read_header(reader, err);
    return gs_hand_over(status, reader, gs_avro_reader_close, out);
}

gs_status gs_avro_reader_open(gs_avro_source *source, void *context, gs_avro_reader **out,
                              gs_error *err)
{
    return open_reader((gs_avro_reader){.source = source, .context = context}, out, err);
}

gs_status gs_avro_reader_open_bytes(gs_bytes file, gs_avro_reader **out, gs_error *err)
{
    return open_reader((gs_avro_reader){.unread = file}, out, err);
}

void gs_avro_reader_close(gs_avro_reader *reader)
{
    if (!reader)
        return;
    gs_buffer_free(&reader->input);
    gs_buffer_free(&reader->block);
    gs_strings_free(&reader->metadata);
    free(reader);
}

const char *gs_avro_reader_metadata(const gs_avro_reader *reader, const char *key)
{
    for (size_t i = 0; i + 1 < reader->metadata.count; i += 2)
        if (strcmp(reader->metadata.items[i], key) == 0)
            return reader->metadata.items[i + 1];
    return NULL;
}

static gs_status read_block(gs_avro_reader *reader, gs_avro_block *out, gs_error *err)
{
    int64_t records, size;
    if (!gs_avro_read_long(&reader->unread, &records) ||
        !gs_avro_read_long(&reader->unread, &size) || records < 0 || size < 0)
        return gs_fail(err, GS_BAD_INPUT, "its start is cut short or damaged");
    if (size > GS_AVRO_MAX_BLOCK_BYTES || records > GS_AVRO_MAX_BLOCK_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "it is damaged, or over the limit of %d MiB",
                       GS_AVRO_MAX_BLOCK_BYTES >> 20);
    gs_status status = fill(reader, (size_t)size + sizeof reader->marker, err);
    if (status != GS_OK)
        return status;

    gs_bytes data, marker;
    if (!gs_avro_read_fixed(&reader->unread, (size_t)size, &data) ||
        !gs_avro_read_fixed(&reader->unread, sizeof reader->marker, &marker))
        return gs_fail(err, GS_BAD_INPUT, "the file is cut short");
    if (memcmp(marker.data, reader->marker, marker.size) != 0)
        return gs_fail(err, GS_BAD_INPUT, "it is damaged: the sync marker does not follow it");
    if (reader->decompress && data.size > 0) {
        reader->block.size = 0;
        if (!reader->decompress(data, &reader->block) ||
            reader->block.size > GS_AVRO_MAX_BLOCK_BYTES)
            return gs_fail(err, GS_BAD_INPUT, "it is damaged, or decompresses to over %d MiB",
                           GS_AVRO_MAX_BLOCK_BYTES >> 20);
        data = gs_buffer_bytes(&reader->block);
    }
    if (records == 0 && data.size > 0)
        return gs_fail(err, GS_BAD_INPUT, "it is damaged: it holds data but counts no records");
    *out = (gs_avro_block){(size_t)records, data};
    return GS_OK;
}

gs_status gs_avro_reader_next(gs_avro_reader *reader, gs_avro_block *out, gs_error *err)
{
    *out = (gs_avro_block){0};
    while (out->records == 0) {
        gs_status status = fill(reader, 2 * GS_AVRO_MAX_LONG_BYTES, err);
        if (status != GS_OK || reader->unread.size == 0)
            return status;
        reader->blocks++;
        status = read_block(reader, out, err);
        if (status != GS_OK)
            return gs_fail_in(err, status, "Avro block %zu", reader->blocks);
    }
    return GS_OK;
}

static void write_entry(gs_buffer *out, const char *key, const char *value)
{
    gs_avro_write_bytes(out, gs_bytes_of(key));
    gs_avro_write_bytes(out, gs_bytes_of(value));
}

gs_avro_writer gs_avro_writer_begin(gs_buffer *out, const char *schema,
                                    const gs_avro_metadata *metadata, size_t count)
{
    gs_avro_writer writer = {.out = out};
    gs_random random = gs_random_fresh();
    for (size_t i = 0; i < sizeof writer.marker; i++)
        writer.marker[i] = (char)gs_random_next(&random);

    gs_buffer_append(out, magic.data, magic.size);
    gs_avro_write_long(out, (int64_t)count + 2);
    write_entry(out, "avro.schema", schema);
    write_entry(out, "avro.codec", "deflate");
    for (size_t i = 0; i < count; i++)
        write_entry(out, metadata[i].key, metadata[i].value);
    gs_avro_write_long(out, 0);
    gs_buffer_append(out, writer.marker, sizeof writer.marker);
    return writer;
}

void gs_avro_writer_add(const gs_avro_writer *writer, gs_avro_block block)
{
    if (block.records == 0)
        return;
    gs_buffer packed = {0};
    gs_deflate(block.data, GS_DEFLATE_RAW, GS_DEFLATE_DEFAULT, &packed);
    gs_avro_write_long(writer->out, (int64_t)block.records);
    gs_avro_write_bytes(writer->out, gs_buffer_bytes(&packed));
    gs_buffer_append(writer->out, writer->marker, sizeof writer->marker);
    gs_buffer_free(&packed);
}
