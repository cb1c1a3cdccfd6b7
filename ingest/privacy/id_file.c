#include "ingest/privacy/id_file.h"

#include "ingest/mapping/names.h"
#include "ingest/privacy/pseudonyms.h"
#include "ingest/source/files/reader.h"

#include <arpa/inet.h>

#define DIGITS "0123456789"
#define SEPARATORS ",.' \u00A0\u202F"

static const gs_column *find_named(const gs_schema *schema, const char *field)
{
    for (size_t i = 0; i < schema->columns.count; i++)
        if (gs_pseudonyms_reach(&schema->columns.items[i], field) &&
            !gs_type_is_nested(schema->columns.items[i].type))
            return &schema->columns.items[i];
    return NULL;
}

static bool is_header(const gs_schema *row, const void *field)
{
    return find_named(row, field) != NULL;
}

/* A spreadsheet that takes a long id for a number saves it as 2.72011E+14. */
static bool is_rounded(gs_bytes id)
{
    size_t digits = 0;
    while (digits < id.size && strchr(DIGITS ".,", id.data[digits]))
        digits++;
    return digits > 0 && id.size > digits + 2 && strchr("Ee", id.data[digits]) &&
           id.data[digits + 1] == '+';
}

/* A spreadsheet may also show a number as 272,011,234,567,890. Its digits alone could be another
 * person's id, and as it stands it would erase nobody. Only an IPv4 address is meant that way. */
static bool is_grouped(const char *id)
{
    size_t first = strspn(id, DIGITS), groups = 0;
    const char *at = id + first;
    while (*at && strchr(SEPARATORS, *at) && strspn(at + strspn(at, SEPARATORS), DIGITS) == 3) {
        at += strspn(at, SEPARATORS) + 3;
        groups++;
    }
    return first >= 1 && first <= 3 && groups >= 2 && !*at &&
           inet_pton(AF_INET, id, &(struct in_addr){0}) != 1;
}

static bool starts_with_fullwidth_digit(const char *id)
{
    return strncmp(id, "０", 3) >= 0 && strncmp(id, "９", 3) <= 0;
}

static gs_status add_id(gs_bytes id, gs_strings *out, gs_error *err)
{
    if (is_rounded(id))
        return gs_fail(err, GS_BAD_INPUT,
                       "%.*s has lost digits; format the column as text, and save the file again",
                       (int)id.size, id.data);
    if (id.size == 0)
        return GS_OK;
    char *text = gs_strndup(id.data, id.size);
    *gs_list_add(out) = text;
    if (is_grouped(text) || starts_with_fullwidth_digit(text))
        return gs_fail(err, GS_BAD_INPUT,
                       "an id has thousands separators or full-width digits; save the file with "
                       "plain digits, or use --id if the events have it in that form");
    return GS_OK;
}

static gs_status fail_no_column(const gs_schema *schema, const char *field, gs_error *err)
{
    gs_buffer names = {0};
    gs_names_append(&names, &schema->columns);
    gs_error_set(err, "it has no column \"%s\", but %s", field, gs_buffer_text(&names));
    gs_buffer_free(&names);
    return GS_BAD_INPUT;
}

static gs_status add_chunk(const gs_file_chunk *chunk, const char *field, bool is_bare_list,
                           gs_strings *out, gs_error *err)
{
    const gs_batch *rows = &chunk->rows;
    if (chunk->rejects.rows > 0) {
        gs_bytes reason = gs_column_bytes(gs_batch_find(&chunk->rejects, "reason"), 0);
        return gs_fail(err, GS_BAD_INPUT, "%.*s", (int)reason.size, reason.data);
    }
    const gs_column *column =
        is_bare_list && rows->columns.count == 1 ? rows->columns.items : find_named(rows, field);
    if (!column)
        return fail_no_column(rows, field, err);
    gs_buffer scratch = {0};
    gs_status status = GS_OK;
    for (size_t row = 0; status == GS_OK && row < rows->rows; row++)
        if (!gs_column_is_null(column, row))
            status = add_id(gs_id_at(column, row, &scratch), out, err);
    gs_buffer_free(&scratch);
    return status;
}

/* The reader takes the first line of a bare list for the name of its column. NULL for a table. */
static const char *first_line_of_bare_list(const gs_input_reader *reader, const char *field)
{
    const gs_schema *schema = gs_input_reader_schema(reader);
    bool is_bare = gs_input_reader_is_text(reader) && schema && schema->columns.count == 1 &&
                   !find_named(schema, field);
    return is_bare ? schema->columns.items[0].name : NULL;
}

/* Without a digit it may be an id, or the heading of another field's ids. */
static gs_status add_first_line(const char *line, const char *field, gs_strings *out, gs_error *err)
{
    if (!strpbrk(line, DIGITS))
        return gs_fail(err, GS_BAD_INPUT,
                       "its first line may be a heading or an id; head the list with \"%s\"",
                       field);
    return add_id(gs_id_plain(gs_bytes_of(line)), out, err);
}

gs_status gs_id_file_read(const char *path, const char *field, gs_strings *out, gs_error *err)
{
    gs_input_reader_options options = {.reference = {.is_header = is_header, .context = field},
                                       .as_written = true};
    gs_input_reader *reader = NULL;
    gs_file_chunk chunk = {.next.source = ""};
    size_t before = out->count;
    gs_status status = gs_input_reader_open(path, &options, &reader, err);
    const char *first_line = status == GS_OK ? first_line_of_bare_list(reader, field) : NULL;
    if (first_line)
        status = add_first_line(first_line, field, out, err);
    while (status == GS_OK && (status = gs_input_reader_read(reader, &chunk, err)) == GS_OK &&
           chunk.records > 0)
        status = add_chunk(&chunk, field, first_line != NULL, out, err);
    if (status == GS_OK && out->count == before)
        status = gs_fail(err, GS_BAD_INPUT, "it has no ids");
    gs_file_chunk_free(&chunk);
    gs_input_reader_close(reader);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "%s", gs_input_name(path));
}
