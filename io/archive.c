#include "io/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <stdio.h>

enum {
    BLOCK_BYTES = 256 << 10
};

struct gs_archive {
    struct archive *reader;
    gs_archive_source source;
    gs_buffer start, block;
    int64_t offset;
    gs_status source_status; /* an outage must not be taken for damage */
    gs_error source_error;

    const gs_strings *members;
    const char *member; /* the one being read; NULL between members and at the end */
    char *first_member;
    gs_buffer first_line;
    bool ends_line;
};

static bool has_magic(gs_bytes start, const char *magic)
{
    return start.size >= strlen(magic) && memcmp(start.data, magic, strlen(magic)) == 0;
}

bool gs_is_compressed(gs_bytes start)
{
    /* pzstd starts with a skippable frame. */
    return has_magic(start, "\x28\xb5\x2f\xfd") || has_magic(start, "\x50\x2a\x4d\x18") ||
           has_magic(start, "BZh") || has_magic(start, "\3757zXZ");
}

bool gs_is_zip(gs_bytes start)
{
    return has_magic(start, "PK\3\4");
}

static la_ssize_t supply(struct archive *reader, void *context, const void **out)
{
    (void)reader;
    gs_archive *archive = context;
    size_t size = 0;
    if (archive->offset < (int64_t)archive->start.size) {
        *out = archive->start.data + archive->offset;
        size = archive->start.size - (size_t)archive->offset;
    } else {
        *out = archive->block.data;
        archive->source_status =
            archive->source.read_at(archive->source.context, archive->offset, archive->block.data,
                                    BLOCK_BYTES, &size, &archive->source_error);
    }
    archive->offset += (int64_t)size;
    return archive->source_status == GS_OK ? (la_ssize_t)size : ARCHIVE_FATAL;
}

static la_int64_t seek(struct archive *reader, void *context, la_int64_t offset, int whence)
{
    (void)reader;
    gs_archive *archive = context;
    offset += whence == SEEK_CUR ? archive->offset : whence == SEEK_END ? archive->source.size : 0;
    archive->offset = GS_MAX(0, GS_MIN(offset, archive->source.size));
    return archive->offset;
}

static gs_status fail(const gs_archive *archive, gs_error *err)
{
    if (archive->source_status != GS_OK) {
        *err = archive->source_error;
        return archive->source_status;
    }
    const char *cause = archive_error_string(archive->reader);
    return gs_fail(err, GS_BAD_INPUT, "it cannot be unpacked, and may be damaged or cut short: %s",
                   cause ? cause : "no cause is known");
}

gs_status gs_archive_open(gs_archive_source source, const gs_strings *members, gs_archive **out,
                          gs_error *err)
{
    gs_archive *archive = *out = gs_alloc(1, sizeof *archive);
    struct archive *reader = archive_read_new();
    *archive = (gs_archive){.reader = reader, .source = source, .ends_line = true};
    gs_buffer_append(&archive->start, source.start.data, source.start.size);
    gs_buffer_reserve(&archive->block, BLOCK_BYTES);
    if (gs_is_zip(source.start)) {
        archive->members = members;
        archive_read_support_format_zip_seekable(reader);
        archive_read_set_seek_callback(reader, seek);
    } else {
        archive_read_support_filter_zstd(reader);
        archive_read_support_filter_bzip2(reader);
        archive_read_support_filter_xz(reader);
        archive_read_support_format_empty(reader);
        archive_read_support_format_raw(reader);
    }
    return archive_read_open(reader, archive, NULL, supply, NULL) == ARCHIVE_OK
               ? GS_OK
               : fail(archive, err);
}

void gs_archive_close(gs_archive *archive)
{
    if (!archive)
        return;
    archive_read_free(archive->reader);
    gs_buffer_free(&archive->start);
    gs_buffer_free(&archive->block);
    gs_buffer_free(&archive->first_line);
    free(archive->first_member);
    free(archive);
}

static bool is_wanted(const gs_archive *archive, struct archive_entry *entry, const char *name)
{
    return archive_entry_filetype(entry) == AE_IFREG &&
           (!archive->members || gs_strings_contain(archive->members, name));
}

static gs_status next_member(gs_archive *archive, gs_error *err)
{
    /* libarchive converts a name to the thread's locale, and loses one that does not fit it. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
    struct archive_entry *entry;
    int result;
    while ((result = archive_read_next_header(archive->reader, &entry)) == ARCHIVE_OK &&
           !is_wanted(archive, entry, archive_entry_pathname(entry)))
        continue;
    archive->member = result == ARCHIVE_OK ? archive_entry_pathname(entry) : NULL;
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return result == ARCHIVE_OK || result == ARCHIVE_EOF ? GS_OK : fail(archive, err);
}

gs_status gs_zip_list(gs_archive_source source, gs_strings *names, gs_error *err)
{
    gs_archive *archive;
    gs_status status = gs_archive_open(source, NULL, &archive, err);
    while (status == GS_OK && (status = next_member(archive, err)) == GS_OK && archive->member)
        gs_strings_add(names, archive->member);
    gs_archive_close(archive);
    return status;
}

/* What members must share to be joined: a header, or the brace of JSON. Empty unless it is text. */
static gs_bytes first_line(gs_bytes text)
{
    size_t size = 0;
    while (size < text.size && ((uint8_t)text.data[size] >= ' ' || text.data[size] == '\t'))
        size++;
    bool is_text = size == text.size || text.data[size] == '\n' || text.data[size] == '\r';
    return (gs_bytes){text.data, !is_text ? 0 : text.data[0] == '{' ? 1 : size};
}

static gs_status check_joinable(gs_archive *archive, gs_bytes start, gs_error *err)
{
    gs_bytes line = first_line(start);
    if (!archive->first_member) {
        archive->first_member = gs_strdup(archive->member);
        gs_buffer_append(&archive->first_line, line.data, line.size);
    } else if (line.size == 0 || !gs_bytes_equal(line, gs_buffer_bytes(&archive->first_line))) {
        return gs_fail(err, GS_BAD_CONFIG,
                       "its files %s and %s do not start with the same header, so they cannot be "
                       "read as one; unpack the archive",
                       archive->first_member, archive->member);
    }
    return GS_OK;
}

gs_status gs_archive_read(gs_archive *archive, size_t room, gs_buffer *out, gs_error *err)
{
    gs_buffer_reserve(out, room + 1);
    while (archive->reader) {
        bool begins = !archive->member;
        gs_status status = begins ? next_member(archive, err) : GS_OK;
        if (status != GS_OK)
            return status;
        if (!archive->member)
            break;
        if (begins && !archive->ends_line)
            gs_buffer_append(out, "\n", 1);
        archive->ends_line |= begins;
        char *data = out->data + out->size;
        la_ssize_t size = archive_read_data(archive->reader, data, room);
        if (size < 0)
            return fail(archive, err);
        if (size > 0) {
            out->size += (size_t)size;
            archive->ends_line = data[size - 1] == '\n';
            return begins ? check_joinable(archive, (gs_bytes){data, (size_t)size}, err) : GS_OK;
        }
        archive->member = NULL;
    }
    archive_read_free(archive->reader);
    archive->reader = NULL;
    return GS_OK;
}
