/* Workbooks. The chosen sheet is read as CSV, so it may have titles and empty rows as CSV may. */
#include "io/workbook/workbook.h"
#include "core/text.h"
#include "ingest/csv/layout.h"
#include "ingest/file_format.h"
#include "io/gdal/dataset.h"

#include <strings.h>

#define XLS_MAGIC "\xd0\xcf\x11\xe0"

typedef bool sheet_test(const gs_sheet *sheet, const gs_input_reader_options *options);

static bool is_named(const gs_sheet *sheet, const gs_input_reader_options *options)
{
    const char *name = gs_input_sublayer(options);
    return name && strcasecmp(sheet->name, name) == 0;
}

static bool has_header(const gs_sheet *sheet, const gs_input_reader_options *options)
{
    return gs_csv_has_header(gs_buffer_bytes(&sheet->csv), options);
}

static bool has_values(const gs_sheet *sheet, const gs_input_reader_options *options)
{
    (void)options;
    for (size_t i = 0; i < sheet->csv.size; i++)
        if (sheet->csv.data[i] != ',' && sheet->csv.data[i] != '\n')
            return true;
    return false;
}

static gs_status refuse(const gs_sheets *sheets, const char *wanted, gs_error *err)
{
    gs_buffer names = {0};
    for (size_t i = 0; i < sheets->count; i++)
        gs_gdal_list_name(&names, sheets->items[i].name);
    if (wanted)
        gs_error_set(err, "it has no sheet \"%s\"; it has: %s", wanted, gs_buffer_text(&names));
    else
        gs_error_set(err, "it has several sheets; name one as the \"sheet\": %s",
                     gs_buffer_text(&names));
    gs_buffer_free(&names);
    return GS_BAD_CONFIG;
}

/* The first test that any sheet passes decides, and only one may pass it. */
static gs_status choose_sheet(const gs_sheets *sheets, const gs_input_reader_options *options,
                              gs_sheet **out, gs_error *err)
{
    sheet_test *const tests[] = {is_named, has_header, has_values};
    const char *wanted = options->file.sublayer;
    size_t passed = 0;
    for (size_t test = 0; passed == 0 && test < (wanted ? 1 : GS_COUNT(tests)); test++)
        for (size_t i = 0; i < sheets->count; i++)
            if (tests[test](&sheets->items[i], options) && passed++ == 0)
                *out = &sheets->items[i];
    if (passed == 0 && !wanted)
        return gs_fail(err, GS_BAD_INPUT, "the workbook is empty");
    return passed == 1 ? GS_OK : refuse(sheets, wanted, err);
}

/* By the contents, since an export is often misnamed. */
static const char *extension_of(const gs_input *input)
{
    if (gs_input_starts_with(input->stream.unread, XLS_MAGIC))
        return ".xls";
    bool is_ods = input->stream.zip == GS_ZIP_ODS || gs_text_ends_in(input->name, ".ods");
    return is_ods ? ".ods" : ".xlsx";
}

static gs_status convert_workbook(gs_input *input, const gs_file_format **format, gs_error *err)
{
    const char *path;
    gs_sheets sheets = {0};
    gs_sheet *sheet = NULL;
    gs_status status = gs_input_as_file(input, extension_of(input), &path, err);
    if (status == GS_OK)
        status = gs_workbook_read(path, &sheets, err);
    if (status == GS_OK)
        status = choose_sheet(&sheets, input->options, &sheet, err);
    if (status == GS_OK)
        gs_file_stream_replace(&input->stream, &sheet->csv);
    gs_sheets_free(&sheets);
    *format = &gs_csv_format;
    return status;
}

static bool is_workbook(gs_bytes start)
{
    return gs_input_starts_with(start, XLS_MAGIC) || gs_is_zip(start);
}

const gs_file_format gs_workbook_format = {
    .names = (const char *const[]){"xlsx", "xlsm", "xls", "ods", NULL},
    .detect = is_workbook,
    .has_sublayers = true,
    .convert = convert_workbook,
};
