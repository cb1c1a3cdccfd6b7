#include "index/store/image.h"

#include "core/parallel.h"
#include "io/fs/fs.h"

#include <assert.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    ITEM_ALIGNMENT = 64,
    /* A huge page. Writing that much at once lets the page cache keep it as one. */
    BLOCK_BYTES = 2 << 20,
};

/* The file's last bytes. */
typedef struct {
    uint64_t format, checksum;
    char slack[GS_BUFFER_SLACK];
} trailer;

static size_t padded(size_t size)
{
    return size + -size % ITEM_ALIGNMENT;
}

/* An image's checksum is the sum of its blocks' and its note's, so threads can share the work. */
static uint64_t block_checksum(gs_bytes block, size_t number)
{
    return XXH3_64bits_withSeed(block.data, block.size, number);
}

static uint64_t note_checksum(gs_image_label label)
{
    return block_checksum(gs_bytes_of(label.note), SIZE_MAX);
}

/* ---- Writing ---- */

static void write_fully(gs_image_writer *writer, const char *data, size_t size)
{
    for (size_t done = 0; done < size && !writer->failure;) {
        ssize_t written = write(writer->file, data + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            writer->failure = errno;
    }
}

static void write_block(gs_image_writer *writer)
{
    writer->checksum += block_checksum(gs_buffer_bytes(&writer->block), writer->blocks++);
    write_fully(writer, writer->block.data, writer->block.size);
    writer->block.size = 0;
}

static void append(gs_image_writer *writer, const char *data, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = GS_MIN(size - done, BLOCK_BYTES - writer->block.size);
        gs_buffer_append(&writer->block, data + done, part);
        if (writer->block.size == BLOCK_BYTES)
            write_block(writer);
    }
}

void gs_image_write(gs_image_writer *writer, const void *item, size_t size)
{
    append(writer, item, size);
    append(writer, (char[ITEM_ALIGNMENT]){0}, padded(size) - size);
}

void gs_image_write_size(gs_image_writer *writer, size_t size)
{
    gs_image_write(writer, &size, sizeof size);
}

static void write_bytes(gs_image_writer *writer, gs_bytes bytes)
{
    gs_image_write_size(writer, bytes.size);
    gs_image_write(writer, bytes.data, bytes.size);
}

static void write_columns(gs_image_writer *writer, const gs_columns *columns)
{
    gs_image_write_size(writer, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *column = &columns->items[i];
        write_bytes(writer, gs_bytes_of(column->name));
        gs_image_write(writer, &column->type, sizeof column->type);
        gs_image_write_size(writer, column->rows);
        gs_image_write_size(writer, column->null_count);
        write_bytes(writer, gs_buffer_bytes(&column->validity));
        write_bytes(writer, gs_buffer_bytes(&column->offsets));
        write_bytes(writer, gs_buffer_bytes(&column->values));
        write_columns(writer, &column->children);
    }
}

void gs_image_write_batch(gs_image_writer *writer, const gs_batch *batch)
{
    gs_image_write_size(writer, batch->rows);
    write_columns(writer, &batch->columns);
}

gs_status gs_image_finish(gs_image_writer *writer, gs_error *err)
{
    if (writer->block.size > 0)
        write_block(writer);
    gs_buffer_free(&writer->block);
    trailer end = {.format = writer->label.format,
                   .checksum = writer->checksum + note_checksum(writer->label)};
    write_fully(writer, (const char *)&end, sizeof end);
    return writer->failure ? gs_fail(err, GS_FAILED, "%s", strerror(writer->failure)) : GS_OK;
}

/* ---- Reading ---- */

typedef struct {
    gs_bytes blocks;
    _Atomic uint64_t checksum;
} verification;

static gs_status add_block(void *context, size_t number, gs_error *err)
{
    (void)err;
    verification *job = context;
    size_t first = number * BLOCK_BYTES;
    gs_bytes block = {job->blocks.data + first, GS_MIN(job->blocks.size - first, BLOCK_BYTES)};
    job->checksum += block_checksum(block, number);
    return GS_OK;
}

static gs_status verify(gs_bytes mapping, gs_image_label label, gs_error *err)
{
    verification job = {{mapping.data, mapping.size - sizeof(trailer)}, note_checksum(label)};
    trailer end;
    memcpy(&end, mapping.data + job.blocks.size, sizeof end);
    gs_status status = gs_parallel_for((job.blocks.size + BLOCK_BYTES - 1) / BLOCK_BYTES,
                                       gs_processor_count(), add_block, &job, err);
    if (status == GS_OK && job.checksum != end.checksum)
        return gs_fail(err, GS_BAD_INPUT, "a saved index is damaged or out of date");
    if (status == GS_OK && end.format != label.format)
        return gs_fail(err, GS_BAD_INPUT,
                       "it was saved in format %llu, and this geosluice reads format %u",
                       (unsigned long long)end.format, label.format);
    return status;
}

static gs_status read_fully(int file, char *data, size_t size, gs_error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(file, data + done, size - done, (off_t)done));
        if (got <= 0)
            return gs_fail(err, GS_FAILED, "a saved index cannot be read: %s",
                           got < 0 ? strerror(errno) : "it is cut short");
        done += (size_t)got;
    }
    return GS_OK;
}

gs_status gs_image_map(int file, gs_image_label label, gs_image *out, gs_error *err)
{
    *out = (gs_image){0};
    struct stat about;
    if (fstat(file, &about) != 0 || (size_t)about.st_size < sizeof(trailer))
        return gs_fail(err, GS_BAD_INPUT, "a saved index is cut short");
    size_t size = (size_t)about.st_size;
    /* If another machine removed a mapped file, SIGBUS would kill the process. */
    bool needs_copy = gs_fs_is_network_mount(file);
    char *data = needs_copy
                     ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                     : mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    if (data == MAP_FAILED)
        return gs_fail(err, GS_FAILED, "a saved index cannot be mapped: %s", strerror(errno));
    /* Look-ups land all over an index, and with small pages most would miss the TLB. */
    madvise(data, size, MADV_HUGEPAGE);
    out->mapping = (gs_bytes){data, size};
    gs_status status = needs_copy ? read_fully(file, data, size, err) : GS_OK;
    if (status == GS_OK)
        status = verify(out->mapping, label, err);
    if (status != GS_OK)
        gs_image_unmap(out);
    return status;
}

void gs_image_unmap(gs_image *image)
{
    if (image->mapping.data)
        munmap((char *)image->mapping.data, image->mapping.size);
    *image = (gs_image){0};
}

const void *gs_image_read(gs_image *image, size_t size)
{
    const char *item = image->mapping.data + image->offset;
    image->offset += padded(size);
    assert(image->offset + sizeof(trailer) <= image->mapping.size);
    return item;
}

size_t gs_image_read_size(gs_image *image)
{
    return *(const size_t *)gs_image_read(image, sizeof(size_t));
}

static gs_buffer read_bytes(gs_image *image)
{
    size_t size = gs_image_read_size(image);
    return (gs_buffer){(char *)gs_image_read(image, size), size, size};
}

static gs_columns read_columns(gs_image *image)
{
    gs_columns columns = {0};
    for (size_t count = gs_image_read_size(image); columns.count < count;) {
        gs_buffer name = read_bytes(image);
        gs_column column = {.name = gs_strndup(name.data, name.size)};
        column.type = *(const gs_type *)gs_image_read(image, sizeof column.type);
        column.rows = gs_image_read_size(image);
        column.null_count = gs_image_read_size(image);
        column.validity = read_bytes(image);
        column.offsets = read_bytes(image);
        column.values = read_bytes(image);
        column.children = read_columns(image);
        gs_columns_add(&columns, column);
    }
    return columns;
}

gs_batch gs_image_read_batch(gs_image *image)
{
    size_t rows = gs_image_read_size(image);
    return (gs_batch){rows, read_columns(image)};
}

static void drop_buffers(gs_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        gs_column *column = &columns->items[i];
        column->validity = column->offsets = column->values = (gs_buffer){0};
        drop_buffers(&column->children);
    }
}

void gs_image_batch_free(gs_batch *batch)
{
    drop_buffers(&batch->columns);
    gs_batch_free(batch);
}
