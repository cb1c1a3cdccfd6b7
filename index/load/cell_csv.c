#include "index/load/cell_csv.h"

#include "core/text.h"
#include "index/load/cell_columns.h"

#include <cpl_csv.h>
#include <cpl_string.h>
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

enum {
    MAX_TITLE_ROWS = 20,
    MAX_LONG_DIGITS = 18,
    MAX_DOUBLE_WHOLE_DIGITS = 15,
    MAX_COLUMN_BYTES = INT32_MAX - GS_MAX_RECORD_BYTES,
};

static const char *const opencellid_columns[] = {
    "radio", "mcc",   "net",     "area",       "cell",    "unit",    "lon",
    "lat",   "range", "samples", "changeable", "created", "updated", "averageSignal",
};

typedef struct {
    VSILFILE *file;
    char separator[2];
    size_t row;    /* counted from 1, as a spreadsheet shows it */
    char **fields; /* of that row; NULL at the end */
} reader;

static bool has_extension(const char *path, const char *extension)
{
    char *pattern = gs_format("*.%s?(.gz)", extension);
    bool matches = fnmatch(pattern, path, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    free(pattern);
    return matches;
}

bool gs_cell_csv_recognise(const char *path)
{
    return has_extension(path, "@(csv|tsv|txt)");
}

static bool next_row(reader *in)
{
    CSLDestroy(in->fields);
    in->fields = CSVReadParseLine3L(in->file, GS_MAX_RECORD_BYTES, in->separator, true, false,
                                    false, in->row == 0);
    in->row++;
    return in->fields;
}

static gs_bytes trimmed(const char *field)
{
    while (isspace((unsigned char)*field))
        field++;
    gs_bytes text = gs_bytes_of(field);
    while (text.size > 0 && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool is_opencellid_row(char **fields)
{
    static const char *const radios[] = {"GSM", "UMTS", "LTE", "NR", "CDMA", "NBIOT", NULL};
    return CSLCount(fields) >= (int)GS_COUNT(opencellid_columns) &&
           CSLFindString((char **)radios, fields[0]) >= 0;
}

static bool take_header(char **fields, const gs_cell_options *options, gs_batch *list)
{
    for (size_t i = 0; fields[i] && i < GS_MAX_COLUMNS; i++) {
        gs_buffer name = {0};
        gs_text_append_printable(&name, trimmed(fields[i]));
        if (name.size == 0)
            gs_buffer_printf(&name, "column_%zu", i + 1);
        gs_batch_add(list, gs_buffer_text(&name), GS_STRING);
        gs_buffer_free(&name);
    }
    gs_cell_columns columns = gs_cell_columns_find(options, list);
    gs_cell_columns usual = gs_cell_columns_find(&(gs_cell_options){0}, list);
    if (((columns.longitude || usual.longitude) && (columns.latitude || usual.latitude)) ||
        (gs_cell_wkt_column(list) && list->columns.count > 1))
        return true;
    gs_batch_free(list);
    return false;
}

/* Finds the separator and the columns, and leaves `in` at the first row of cells. */
static gs_status find_layout(reader *in, const gs_cell_options *options, gs_batch *list,
                             gs_error *err)
{
    for (const char *separator = ",;\t|"; *separator; separator++) {
        in->separator[0] = *separator;
        in->row = 0;
        VSIRewindL(in->file);
        CPLErrorReset();
        while (in->row <= MAX_TITLE_ROWS && next_row(in)) {
            if (is_opencellid_row(in->fields)) {
                for (size_t i = 0; i < GS_COUNT(opencellid_columns); i++)
                    gs_batch_add(list, opencellid_columns[i], GS_STRING);
                return GS_OK;
            }
            if (take_header(in->fields, options, list)) {
                next_row(in);
                return GS_OK;
            }
        }
    }
    return gs_fail(
        err, GS_BAD_CONFIG,
        "found no header with the columns \"%s\" and \"%s\", or WKT, in the first %d rows "
        "of UTF-8 text; name the columns in cells.longitude and cells.latitude",
        options->longitude ? options->longitude : "longitude",
        options->latitude ? options->latitude : "latitude", MAX_TITLE_ROWS);
}

static gs_status add_row(gs_batch *list, char **fields, gs_error *err)
{
    size_t count = (size_t)CSLCount(fields);
    while (count > 0 && trimmed(fields[count - 1]).size == 0)
        count--;
    if (count == 0)
        return GS_OK;
    if (count > list->columns.count)
        return gs_fail(err, GS_BAD_INPUT,
                       "%zu fields, but %zu columns; quote any value that holds the separator",
                       count, list->columns.count);
    for (size_t i = 0; i < list->columns.count; i++) {
        gs_column *column = &list->columns.items[i];
        gs_bytes text = trimmed(i < count ? fields[i] : "");
        if (!gs_text_is_utf8(text))
            return gs_fail(err, GS_BAD_INPUT, "%s is not UTF-8; save the file as UTF-8",
                           column->name);
        if (list->rows == GS_MAX_CELLS || column->values.size > MAX_COLUMN_BYTES)
            return gs_fail(err, GS_BAD_INPUT, "a list may hold %d cells, and 2 GB in a column",
                           GS_MAX_CELLS);
        if (text.size > 0)
            gs_column_add_bytes(column, text);
        else
            gs_column_add_nulls(column, 1);
    }
    list->rows++;
    return GS_OK;
}

static gs_status read_rows(reader *in, gs_batch *list, gs_error *err)
{
    for (; in->fields; next_row(in)) {
        gs_status status = add_row(list, in->fields, err);
        if (status != GS_OK)
            return gs_fail_in(err, status, "row %zu", in->row);
    }
    if (CPLGetLastErrorType() >= CE_Failure)
        return gs_fail(err, GS_BAD_INPUT, "row %zu: %s", in->row, CPLGetLastErrorMsg());
    return GS_OK;
}

/* GDAL would take one for the end of its row. */
static bool has_zero_byte(VSILFILE *file)
{
    char block[1 << 16];
    for (size_t size; (size = VSIFReadL(block, 1, sizeof block, file)) > 0;)
        if (memchr(block, 0, size))
            return true;
    return false;
}

gs_status gs_cell_csv_read(const gs_cell_options *options, bool header_only, gs_batch *list,
                           gs_error *err)
{
    *list = (gs_batch){0};
    /* Asked of the system, so that GDAL's names for remote files do not count. */
    if (access(options->path, R_OK) != 0)
        return gs_fail(err, GS_NOT_FOUND, "%s", strerror(errno));
    char *path =
        gs_format("%s%s", has_extension(options->path, "gz") ? "/vsigzip/" : "", options->path);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    reader in = {.file = VSIFOpenL(path, "rb")};
    gs_status status = in.file ? GS_OK : gs_fail(err, GS_BAD_INPUT, "cannot open the file");
    if (status == GS_OK && !header_only && has_zero_byte(in.file))
        status = gs_fail(err, GS_BAD_INPUT, "it holds a zero byte; save it as plain UTF-8 text");
    if (status == GS_OK)
        status = find_layout(&in, options, list, err);
    if (status == GS_OK && !header_only)
        status = read_rows(&in, list, err);
    CSLDestroy(in.fields);
    if (in.file)
        VSIFCloseL(in.file);
    CPLPopErrorHandler();
    free(path);
    return status;
}

/* Whether the text is a number, as a program would have written it, that `kind` holds. */
static bool is_plain_number(gs_bytes text, gs_kind kind)
{
    const char *first = text.data + (text.data[0] == '-'), *at = first,
               *end = text.data + text.size;
    while (at < end && isdigit((unsigned char)*at))
        at++;
    if (at == first || (*first == '0' && at - first > 1))
        return false;
    if (kind == GS_INT64)
        return at == end && at - first <= MAX_LONG_DIGITS;
    if (at - first > MAX_DOUBLE_WHOLE_DIGITS)
        return false;
    if (at < end && *at == '.')
        do
            at++;
        while (at < end && isdigit((unsigned char)*at));
    return at == end;
}

static bool narrow_to(gs_column *column, gs_kind kind)
{
    for (size_t row = 0; row < column->rows; row++)
        if (!gs_column_is_null(column, row) && !is_plain_number(gs_column_bytes(column, row), kind))
            return false;

    gs_column numbers = gs_column_new(column->name, gs_type_of(kind));
    gs_buffer text = {0};
    for (size_t row = 0; row < column->rows; row++) {
        gs_bytes value = gs_column_bytes(column, row);
        text.size = 0;
        gs_buffer_append(&text, value.data, value.size);
        if (gs_column_is_null(column, row))
            gs_column_add_nulls(&numbers, 1);
        else if (kind == GS_INT64)
            gs_column_add_int64(&numbers, strtoll(gs_buffer_text(&text), NULL, 10));
        else
            gs_column_add_double(&numbers, CPLAtof(gs_buffer_text(&text)));
    }
    gs_buffer_free(&text);
    gs_column_free(column);
    *column = numbers;
    return true;
}

void gs_cell_csv_narrow(gs_column *column, bool fractions)
{
    if (column->null_count < column->rows && !narrow_to(column, GS_INT64) && fractions)
        narrow_to(column, GS_FLOAT64);
}
