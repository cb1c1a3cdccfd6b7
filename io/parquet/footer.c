#include "io/parquet/footer.h"

#include <libdeflate.h>

#define MAGIC "GSCRC\0\0\1"

enum {
    TAIL_BYTES = 16 << 10,
    TRAILER_BYTES = 8, /* the footer's size, and "PAR1" */
    VERIFIED_AT_ONCE_BYTES = 8 << 20,
};

_Static_assert(sizeof(gs_parquet_checksums) == 28, "the stored form has no padding");

static uint32_t crc_of(gs_bytes bytes)
{
    return libdeflate_crc32(0, bytes.data, bytes.size);
}

gs_parquet_checksums gs_parquet_checksums_of(uint32_t pages_crc, gs_bytes index, gs_bytes footer)
{
    return (gs_parquet_checksums){.magic = MAGIC,
                                  .footer_size = (uint32_t)footer.size,
                                  .pages_crc = pages_crc,
                                  .index_size = (uint32_t)index.size,
                                  .index_crc = crc_of(index),
                                  .footer_crc = crc_of(footer)};
}

static gs_status damaged(const char *path, const char *fault, gs_error *err)
{
    return gs_fail(err, GS_BAD_INPUT, "%s is damaged or is not Parquet: %s", path, fault);
}

/* Makes `tail` hold at least the file's last `wanted` bytes, or all of a shorter file. */
static gs_status extend_tail(gs_fs *fs, const char *path, int64_t size, int64_t wanted,
                             gs_buffer *tail, gs_error *err)
{
    wanted = GS_MIN(wanted, size);
    size_t held = tail->size;
    if (wanted <= (int64_t)held)
        return GS_OK;
    size_t missing = (size_t)wanted - held;
    gs_buffer_extend(tail, missing);
    memmove(tail->data + missing, tail->data, held);
    return gs_fs_read_range(fs, path, size - wanted, missing, tail->data, err);
}

static void find_checksums(gs_parquet_footer *footer, int64_t size)
{
    gs_parquet_checksums *found = &footer->checksums;
    if (footer->metadata.data - footer->tail.data < (ptrdiff_t)sizeof *found)
        return;
    memcpy(found, footer->metadata.data - sizeof *found, sizeof *found);
    /* Some tools add to a footer in place, and leave what lies before it. */
    footer->has_checksums = memcmp(found->magic, MAGIC, sizeof found->magic) == 0 &&
                            found->footer_size == footer->metadata.size;
    footer->index_offset =
        size - TRAILER_BYTES - found->footer_size - (int64_t)sizeof *found - found->index_size;
}

gs_status gs_parquet_footer_read(gs_fs *fs, const char *path, int64_t size, gs_parquet_footer *out,
                                 gs_error *err)
{
    *out = (gs_parquet_footer){0};
    gs_buffer *tail = &out->tail;
    if (size <= TRAILER_BYTES)
        return damaged(path, "it is too short", err);
    gs_status status = extend_tail(fs, path, size, TAIL_BYTES, tail, err);
    if (status != GS_OK)
        return status;
    const char *magic = tail->data + tail->size - 4;
    if (memcmp(magic, "PARE", 4) == 0)
        return gs_fail(err, GS_BAD_INPUT, "%s is encrypted, and cannot be read", path);
    uint32_t length;
    memcpy(&length, magic - sizeof length, sizeof length);
    if (memcmp(magic, "PAR1", 4) != 0 || length > size - TRAILER_BYTES)
        return damaged(path, "it does not end as one does", err);

    int64_t wanted = (int64_t)sizeof out->checksums + length + TRAILER_BYTES;
    status = extend_tail(fs, path, size, wanted, tail, err);
    if (status != GS_OK)
        return status;
    out->metadata = (gs_bytes){tail->data + tail->size - TRAILER_BYTES - length, length};
    find_checksums(out, size);
    if (out->has_checksums &&
        (out->index_offset < 0 || crc_of(out->metadata) != out->checksums.footer_crc))
        return damaged(path, "its footer fails its checksum", err);
    return GS_OK;
}

static gs_status verify_range(gs_fs *fs, const char *path, int64_t offset, int64_t end,
                              uint32_t expected_crc, const char *fault, gs_error *err)
{
    char *piece = gs_resize(NULL, (size_t)GS_MIN(end - offset + 1, VERIFIED_AT_ONCE_BYTES), 1);
    gs_status status = GS_OK;
    uint32_t crc = 0;
    for (; status == GS_OK && offset < end; offset += VERIFIED_AT_ONCE_BYTES) {
        size_t count = (size_t)GS_MIN(end - offset, VERIFIED_AT_ONCE_BYTES);
        status = gs_fs_read_range(fs, path, offset, count, piece, err);
        if (status == GS_OK)
            crc = libdeflate_crc32(crc, piece, count);
    }
    free(piece);
    return status == GS_OK && crc != expected_crc ? damaged(path, fault, err) : status;
}

gs_status gs_parquet_verify(gs_fs *fs, const char *path, int64_t size, bool *has_checksums,
                            gs_error *err)
{
    gs_parquet_footer footer;
    gs_status status = gs_parquet_footer_read(fs, path, size, &footer, err);
    gs_buffer_free(&footer.tail);
    *has_checksums = footer.has_checksums;
    if (status != GS_OK || !footer.has_checksums)
        return status;
    status = verify_range(fs, path, 0, footer.index_offset, footer.checksums.pages_crc,
                          "its pages fail their checksum", err);
    if (status != GS_OK)
        return status;
    return verify_range(fs, path, footer.index_offset,
                        footer.index_offset + footer.checksums.index_size,
                        footer.checksums.index_crc, "its page index fails its checksum", err);
}
