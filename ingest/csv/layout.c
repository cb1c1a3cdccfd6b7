#include "ingest/csv/layout.h"

#include "core/text.h"
#include "core/type_inference.h"
#include "ingest/mapping/numerals.h"
#include "io/csv/split.h"

#include <inttypes.h>

enum {
    MAX_TITLE_LINES = 100,
    TRIAL_ROWS = 20,
};

static gs_bytes after(gs_bytes text, size_t size)
{
    return (gs_bytes){text.data + size, text.size - size};
}

static gs_schema schema_of(const gs_csv_record *header, size_t width)
{
    gs_schema schema = {0};
    gs_buffer name = {0};
    for (size_t i = 0; i < GS_MIN(width, header->fields.count); i++) {
        name.size = 0;
        gs_csv_field field = header->fields.items[i];
        field.text = gs_text_trim(field.text);
        gs_csv_append_field(&name, field);
        gs_batch_add(&schema, gs_buffer_text(&name), GS_STRING)->guessed = true;
    }
    gs_buffer_free(&name);
    return schema;
}

/* A row that may be the header, and the text after it. */
typedef struct {
    const gs_csv_record *record;
    gs_bytes rest;
    char separator;
    unsigned flags;
    bool is_first;
} candidate;

typedef bool header_test(const gs_input_reader_options *options, const candidate *row);

static size_t count_fields(const gs_csv_record *record, unsigned types)
{
    size_t count = 0;
    for (size_t i = 0; i < record->fields.count; i++)
        count += (gs_infer_type(record->fields.items[i].text) & types) != 0;
    return count;
}

static size_t count_words(const gs_csv_record *record)
{
    return count_fields(record, GS_INFERRED_STRING);
}

/* OpenCelliD publishes its cell lists without their header. */
static const char *const opencellid_columns[] = {
    "radio", "mcc",   "net",     "area",       "cell",    "unit",    "lon",
    "lat",   "range", "samples", "changeable", "created", "updated", "averageSignal",
};

static bool is_opencellid_row(const gs_input_reader_options *options, const gs_csv_record *record)
{
    static const char *const radios[] = {"GSM", "UMTS", "LTE", "NR", "CDMA", "NBIOT"};
    bool has_radio = false;
    for (size_t i = 0; i < GS_COUNT(radios); i++)
        has_radio |= gs_text_is_word(record->fields.items[0].text, radios[i]);
    return has_radio && !options->mapping && record->fields.count >= GS_COUNT(opencellid_columns);
}

static bool has_wanted_columns(const gs_input_reader_options *options, const candidate *row)
{
    const gs_reference_hints *hints = &options->reference;
    gs_schema schema = schema_of(row->record, row->record->filled);
    /* One name is enough for reference data, and a row of values could hold it too. */
    bool suitable =
        options->mapping
            ? gs_mapping_check(options->mapping, &schema, &(gs_error){0}) == GS_OK
            : hints->is_header && hints->is_header(&schema, hints->context) &&
                  count_fields(row->record, GS_INFERRED_INTEGER | GS_INFERRED_DOUBLE) == 0;
    gs_batch_free(&schema);
    return suitable || (row->is_first && is_opencellid_row(options, row->record));
}

/* It has several fields, not all numbers, and most of the rows after it have as many. A spreadsheet
 * pads a title to the table's width, and then a fuller row of words follows. */
static bool fits_rows(const gs_input_reader_options *options, const candidate *row)
{
    (void)options;
    size_t width = row->record->filled, rows = 0, fitting = 0;
    bool is_title = width < 2 || count_words(row->record) == 0;
    gs_csv_record next = {0};
    for (gs_bytes rest = row->rest;
         !is_title && rows < TRIAL_ROWS && rest.size > 0 &&
         gs_csv_split(rest, row->separator, row->flags, &next) == GS_CSV_WHOLE;
         rest = after(rest, next.size)) {
        rows += next.filled > 0;
        fitting += next.filled > 0 && next.filled <= width && next.fields.count >= width;
        is_title = next.fields.count == row->record->fields.count && count_words(&next) > width;
    }
    free(next.fields.items);
    return !is_title && fitting > 0 && 2 * fitting >= rows;
}

static bool is_any_row(const gs_input_reader_options *options, const candidate *row)
{
    (void)options;
    return row->record->filled > 0;
}

/* Excel's "sep=;", which it may have saved again with quotes or spare separators. */
static bool declares_separator(gs_bytes line, char *separator)
{
    if (line.size > 0 && line.data[0] == '"')
        line = after(line, 1);
    if (line.size < 5 || !gs_text_is_word((gs_bytes){line.data, 4}, "sep=") ||
        strchr("\r\n\"", line.data[4]))
        return false;
    *separator = line.data[4];
    return true;
}

/* False if no row passes the test, and then `out` has the first of the fullest. */
static bool find_header(gs_bytes sample, unsigned flags, const gs_input_reader_options *options,
                        header_test *suits, gs_csv_record *record, gs_csv_layout *out)
{
    char separators[] = ",\t;|";
    bool declared = declares_separator(sample, &separators[0]);
    if (declared)
        separators[1] = '\0';
    size_t fullest = 0;
    for (int64_t line = 1, titles = 0; titles <= MAX_TITLE_LINES && sample.size > 0; line++) {
        for (const char *separator = separators; *separator && line > declared; separator++) {
            if (gs_csv_split(sample, *separator, flags, record) != GS_CSV_WHOLE || !record->filled)
                continue;
            bool suitable = suits(options, &(candidate){record, after(sample, record->size),
                                                        *separator, flags, titles == 0});
            if (suitable || record->filled > fullest) {
                fullest = record->filled;
                *out = (gs_csv_layout){
                    .separator = *separator, .header = record->text, .header_line = line};
            }
            if (suitable)
                return true;
        }
        if (gs_csv_split(sample, ',', flags | GS_CSV_PLAIN_QUOTES, record) != GS_CSV_WHOLE)
            break;
        titles += record->filled > 0;
        sample = after(sample, record->size);
    }
    return false;
}

/* Sets `decimal_mark`, and returns the width of the fullest row up to `widest`. */
static size_t study_rows(gs_bytes rows, unsigned flags, size_t widest, gs_csv_record *record,
                         gs_csv_layout *layout)
{
    size_t width = 0, comma_column = SIZE_MAX;
    bool has_points = false, has_commas = false;
    while (rows.size > 0 && gs_csv_split(rows, layout->separator, flags, record) == GS_CSV_WHOLE) {
        rows = after(rows, record->size);
        if (record->filled > widest)
            continue;
        width = GS_MAX(width, record->filled);
        for (size_t i = 0; i < record->filled && !has_points; i++) {
            char mark = gs_decimal_mark_of(record->fields.items[i].text);
            has_points = mark == '.';
            if (mark != ',')
                continue;
            /* One column of "3,4" may be lists, unless the separator was chosen to free the comma.
             */
            has_commas |=
                layout->separator == ';' || (comma_column != SIZE_MAX && comma_column != i);
            comma_column = i;
        }
    }
    layout->decimal_mark = (char)(has_points ? '.' : has_commas ? ',' : 0);
    return width;
}

static gs_status read_header(gs_bytes sample, unsigned flags,
                             const gs_input_reader_options *options, gs_csv_record *header,
                             gs_csv_layout *layout, gs_schema *schema, gs_error *err)
{
    sample = after(sample, (size_t)(layout->header.data - sample.data));
    gs_csv_split(sample, layout->separator, flags, header);
    if (!gs_text_is_utf8(header->text) || memchr(header->text.data, '\0', header->text.size))
        return gs_input_fail_encoding(layout->header_line, err);
    if (header->filled > GS_MAX_COLUMNS)
        return gs_fail(err, GS_BAD_INPUT, "line %" PRId64 ": %zu columns; the limit is %d",
                       layout->header_line, header->filled, GS_MAX_COLUMNS);

    /* Columns at the end with neither name nor values are only spare separators. */
    gs_csv_record row = {0};
    size_t widest = GS_MIN(header->fields.count, (size_t)GS_MAX_COLUMNS);
    size_t width = study_rows(after(sample, header->size), flags, widest, &row, layout);
    free(row.fields.items);
    layout->is_headerless = is_opencellid_row(options, header);
    if (!layout->is_headerless)
        *schema = schema_of(header, GS_MAX(width, header->filled));
    for (size_t i = 0; layout->is_headerless && i < GS_COUNT(opencellid_columns); i++)
        gs_batch_add(schema, opencellid_columns[i], GS_STRING)->guessed = true;
    return GS_OK;
}

bool gs_csv_has_header(gs_bytes text, const gs_input_reader_options *options)
{
    gs_csv_record record = {0};
    bool found =
        find_header(text, GS_CSV_AT_END, options, has_wanted_columns, &record, &(gs_csv_layout){0});
    free(record.fields.items);
    return found;
}

gs_status gs_csv_find_layout(gs_bytes sample, bool at_end, const gs_input_reader_options *options,
                             gs_csv_layout *out, gs_schema *schema, gs_error *err)
{
    unsigned flags = at_end ? GS_CSV_AT_END : 0;
    gs_csv_record record = {0};
    *out = (gs_csv_layout){0};
    if (!find_header(sample, flags, options, has_wanted_columns, &record, out) &&
        !options->mapping && !find_header(sample, flags, options, fits_rows, &record, out))
        find_header(sample, flags, options, is_any_row, &record, out);
    gs_status status =
        out->separator ? read_header(sample, flags, options, &record, out, schema, err) : GS_OK;
    free(record.fields.items);
    return status;
}
