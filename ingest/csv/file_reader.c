/* Delimited text. Every column is a guessed string, to be typed by whoever stores it. */
#include "core/log.h"
#include "core/text.h"
#include "core/type_inference.h"
#include "ingest/csv/layout.h"
#include "ingest/file_format.h"
#include "ingest/mapping/numerals.h"
#include "io/csv/grid.h"
#include "io/csv/split.h"

#include <inttypes.h>

enum {
    SAMPLE_BYTES = 128 << 10,
    SHORT_BYTES = 16,
    MAX_PAUSE_RECORDS = 256,
};

typedef struct {
    gs_csv_layout layout;
    gs_buffer header;
    gs_csv_record record;
    gs_csv_grid grid;
    size_t records_to_wait; /* before looking for regular lines again */
    size_t pause_records;   /* the last such wait */
    int64_t foreign_line;   /* the first that is not UTF-8, or 0 */
    bool has_warned, has_padded;
    bool has_quoted_line_break;
} csv_file;

/* A slow pipe is not waited for once it has given a header that suits. */
static gs_status find_layout(csv_file *file, gs_input *input, gs_error *err)
{
    gs_file_stream *stream = &input->stream;
    const gs_mapping *mapping = input->options->mapping;
    for (gs_status status = GS_OK;; status = gs_input_extend_record(input, 1, err)) {
        bool has_sample = stream->at_end || stream->unread.size >= SAMPLE_BYTES;
        if (status != GS_OK)
            return status;
        if (!has_sample && !gs_file_stream_would_wait(stream))
            continue;
        gs_batch_free(&input->schema);
        status = gs_csv_find_layout(stream->unread, stream->at_end, input->options, &file->layout,
                                    &input->schema, err);
        if (status != GS_OK || stream->at_end)
            return status;
        if (file->layout.separator &&
            (has_sample || (mapping && gs_mapping_check(mapping, &input->schema, err) == GS_OK)))
            return GS_OK;
    }
}

/* A header that ends the file may lack columns still. */
static gs_status judge_header(csv_file *file, gs_input *input, gs_error *err)
{
    gs_bytes text = input->stream.unread, header = file->layout.header;
    if (!file->layout.separator || header.data + header.size < text.data + text.size)
        return GS_OK;
    gs_status status = gs_input_judge_tail(input, false, err);
    if (input->tail == GS_TAIL_LEFT) {
        file->layout.separator = '\0';
        gs_batch_free(&input->schema);
    }
    return status;
}

static gs_status open_csv(void *state, gs_input *input, gs_error *err)
{
    csv_file *file = state;
    gs_file_stream *stream = &input->stream;
    gs_status status = gs_input_begin_text(input, err);
    if (status == GS_OK)
        status = find_layout(file, input, err);
    if (status == GS_OK)
        status = judge_header(file, input, err);
    if (status != GS_OK)
        return status;
    if (!file->layout.separator) {
        /* What is here is empty rows, or is left for read_csv to reject. */
        file->layout.separator = ',';
        input->line = 1;
        return GS_OK;
    }
    /* The header stays unread, to be passed over like any repetition of it. */
    if (!file->layout.is_headerless)
        gs_buffer_append(&file->header, file->layout.header.data, file->layout.header.size);
    gs_file_stream_consume(stream, (size_t)(file->layout.header.data - stream->unread.data));
    input->line = file->layout.header_line;
    return GS_OK;
}

/* Files that were joined end to end repeat it, and perhaps their byte order mark. */
static bool is_header(const csv_file *file, gs_bytes text)
{
    if (text.size == file->header.size + 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = (gs_bytes){text.data + 3, file->header.size};
    return gs_bytes_equal(text, gs_buffer_bytes(&file->header));
}

static bool has_width(const gs_csv_record *record, size_t width)
{
    return record->fields.count >= width && record->filled <= width;
}

static void add_row(const gs_csv_record *record, gs_batch *rows)
{
    for (size_t i = 0; i < rows->columns.count; i++) {
        gs_column *column = &rows->columns.items[i];
        const gs_csv_field *field = &record->fields.items[i];
        size_t size = field->text.size;
        /* Both buffers have slack, so a short value moves as one block. */
        if (size <= SHORT_BYTES && !field->has_doubled_quotes)
            memcpy(gs_buffer_extend(&column->values, size), field->text.data, SHORT_BYTES);
        else
            gs_csv_append_field(&column->values, *field);
        gs_column_end_row(column);
    }
    rows->rows++;
}

/* Pads a short record; the last column takes all that a long one has left. */
static void force_to_width(gs_csv_record *record, size_t width)
{
    while (record->fields.count < width)
        *gs_list_add(&record->fields) = (gs_csv_field){.text = {record->text.data, 0}};
    if (record->filled > width) {
        gs_csv_field *last = &record->fields.items[width - 1];
        size_t rest = (size_t)(record->text.data + record->text.size - last->text.data);
        *last = (gs_csv_field){.text = {last->text.data, rest}};
    }
}

static void reject_line(csv_file *file, const gs_input *input, bool has_bad_quote,
                        gs_file_chunk *chunk)
{
    gs_csv_record *record = &file->record;
    size_t width = chunk->rows.columns.count;
    gs_error reason;
    if (has_bad_quote)
        gs_error_set(&reason, "a field starts with a quote and does not end with one; a quote "
                              "inside quotes is written twice");
    else
        gs_error_set(&reason, "%zu fields where the header has %zu%s",
                     record->filled > width ? record->filled : record->fields.count, width,
                     record->filled > width ? "; a value with a separator in it needs quotes" : "");
    gs_file_chunk_reject(chunk, record->text, input->line, reason.message);
    if (input->options->as_written && width > 0) {
        /* The same record once more, as a row. */
        chunk->next.offset--;
        chunk->records--;
        force_to_width(record, width);
        add_row(record, &chunk->rows);
        gs_file_chunk_accept(chunk, record->text, input->line);
    }
}

/* Two stray quotes make one valid record of all the rows between them. */
static void warn_if_rows_are_quoted(csv_file *file, const gs_input *input, size_t width)
{
    gs_csv_record line = {0};
    gs_bytes rest = file->record.text;
    do {
        gs_csv_split(rest, file->layout.separator, GS_CSV_AT_END | GS_CSV_PLAIN_QUOTES, &line);
        rest = (gs_bytes){rest.data + line.size, rest.size - line.size};
        file->has_warned = width > 1 && has_width(&line, width);
    } while (rest.size > 0 && file->has_warned);
    free(line.fields.items);
    if (file->has_warned)
        gs_log(GS_LOG_WARNING,
               "%s: line %" PRId64 ": quotes make one row of %" PRId64
               " lines that each look like a row; if they are rows, remove the stray quotes",
               gs_input_name(input->path), input->line, file->record.lines);
}

static void add_record(csv_file *file, const gs_input *input, gs_file_chunk *chunk)
{
    const gs_csv_record *record = &file->record;
    file->has_quoted_line_break |= record->lines > 1;
    if (record->lines > 1 && !file->has_warned)
        warn_if_rows_are_quoted(file, input, chunk->rows.columns.count);
    add_row(record, &chunk->rows);
    gs_file_chunk_accept(chunk, record->text, input->line);
}

/* In reference data, a row of "-" is an empty one, and a row may leave out its last fields. */
static void mend_reference_row(csv_file *file, const gs_input *input, size_t width)
{
    gs_csv_record *record = &file->record;
    size_t nulls = 0;
    while (nulls < record->fields.count && gs_text_means_null(record->fields.items[nulls].text))
        nulls++;
    if (nulls == record->fields.count)
        record->filled = 0;
    if (record->fields.count >= width || record->filled == 0 || record->lines > 1)
        return;
    if (!file->has_padded)
        gs_log(GS_LOG_WARNING,
               "%s: line %" PRId64 ": %zu fields where the header has %zu; the rest are empty",
               gs_input_name(input->path), input->line, record->fields.count, width);
    file->has_padded = true;
    force_to_width(record, width);
}

/* Returns false if the record does not end within the unread text. */
static bool read_record(csv_file *file, gs_input *input, unsigned flags, gs_file_chunk *chunk)
{
    gs_file_stream *stream = &input->stream;
    gs_csv_record *record = &file->record;
    char separator = file->layout.separator;
    gs_csv_outcome outcome = gs_csv_split(stream->unread, separator, flags, record);
    if (outcome == GS_CSV_UNFINISHED && stream->unread.size <= gs_input_max_record_bytes(input))
        return false;

    size_t width = chunk->rows.columns.count;
    bool whole = outcome == GS_CSV_WHOLE;
    if (whole && !input->options->mapping)
        mend_reference_row(file, input, width);
    bool is_record = !whole || (record->filled > 0 && !is_header(file, record->text));
    bool is_row = whole && has_width(record, width);
    /* A stray quote must cost its own line, and not the rows after it. */
    bool has_bad_quote = is_record && !is_row && (!whole || record->lines > 1);
    if (has_bad_quote && gs_csv_split(stream->unread, separator, flags | GS_CSV_PLAIN_QUOTES,
                                      record) != GS_CSV_WHOLE)
        return false;
    if (!record->is_ascii && !gs_text_is_utf8(record->text))
        file->foreign_line = input->line;
    else if (is_record && is_row)
        add_record(file, input, chunk);
    else if (is_record)
        reject_line(file, input, has_bad_quote, chunk);
    input->line += record->lines;
    gs_file_stream_consume(stream, record->size);
    return true;
}

/* The quick way for ordinary rows of events. Returns false if the next record is none. */
static bool read_regular_lines(csv_file *file, gs_input *input, gs_file_chunk *chunk)
{
    gs_file_stream *stream = &input->stream;
    gs_csv_grid *grid = &file->grid;
    if (file->records_to_wait > 0) {
        file->records_to_wait--;
        return false;
    }
    gs_csv_grid_split(stream->unread, file->layout.separator, chunk->rows.columns.count, grid);
    size_t rows = 0;
    for (; rows < grid->rows && !gs_file_chunk_is_full(chunk); rows++) {
        gs_bytes line = gs_csv_grid_line(grid, rows);
        if (is_header(file, line))
            break;
        gs_file_chunk_accept(chunk, line, input->line++);
    }
    grid->rows = rows;
    size_t size = gs_csv_grid_size(grid, rows);
    if (rows > 0)
        gs_csv_grid_append(grid, GS_MIN(stream->unread.size / size, GS_BATCH_ROWS / rows) + 2,
                           &chunk->rows);
    gs_file_stream_consume(stream, size);
    /* Where few lines are regular, looking for them costs more than it saves. */
    file->records_to_wait = file->pause_records =
        size < grid->scanned / 4 ? GS_MIN(2 * file->pause_records + 1, (size_t)MAX_PAUSE_RECORDS)
                                 : 0;
    return rows > 0;
}

/* Reads until the chunk is full or a line is not UTF-8, or else returns true for more text. */
static bool read_whole_records(csv_file *file, gs_input *input, gs_file_chunk *chunk)
{
    bool may_be_regular = input->options->mapping && chunk->rows.columns.count > 0;
    while (!file->foreign_line && !gs_file_chunk_is_full(chunk))
        if (!(may_be_regular && read_regular_lines(file, input, chunk)) &&
            !read_record(file, input, 0, chunk))
            return true;
    return false;
}

static void normalise_numerals(const csv_file *file, const gs_input *input, gs_batch *rows)
{
    for (size_t i = 0; !input->options->as_written && i < rows->columns.count; i++)
        gs_numerals_normalise(&rows->columns.items[i], file->layout.decimal_mark);
}

/* Whether a quote that never closes is a stray one, with rows after it. */
static bool has_row_below(csv_file *file, gs_bytes text, size_t width)
{
    gs_csv_record *line = &file->record;
    unsigned flags = GS_CSV_AT_END | GS_CSV_PLAIN_QUOTES;
    gs_csv_split(text, file->layout.separator, flags, line);
    text = (gs_bytes){text.data + line->size, text.size - line->size};
    gs_csv_split(text, file->layout.separator, flags, line);
    return line->filled > 0 && has_width(line, width);
}

/* For the record that the end of the file comes within. */
static gs_status read_last_record(csv_file *file, gs_input *input, gs_file_chunk *chunk,
                                  gs_error *err)
{
    gs_bytes text = input->stream.unread;
    gs_csv_record *record = &file->record;
    size_t width = chunk->rows.columns.count;
    bool ends_line = text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r';
    gs_status status = GS_OK;
    if (gs_csv_split(text, file->layout.separator, GS_CSV_AT_END, record) != GS_CSV_WHOLE)
        status = gs_input_judge_tail(input, !ends_line && !has_row_below(file, text, width), err);
    else if (!ends_line && record->filled > 0)
        status = gs_input_judge_tail(
            input, record->fields.count < width || !gs_text_is_utf8(record->text), err);
    if (status == GS_OK && input->stream.unread.size > 0)
        read_record(file, input, GS_CSV_AT_END, chunk);
    return status;
}

static gs_status read_csv(void *state, gs_input *input, gs_file_chunk *chunk, gs_error *err)
{
    csv_file *file = state;
    gs_file_stream *stream = &input->stream;
    gs_status status = GS_OK;
    chunk->rows = gs_batch_like(&input->schema);
    while (status == GS_OK && read_whole_records(file, input, chunk) &&
           (stream->unread.size > 0 || !stream->at_end)) {
        if (stream->at_end)
            status = read_last_record(file, input, chunk, err);
        else if (gs_input_should_deliver(input, chunk))
            break;
        else
            status = gs_input_extend_record(input, input->line, err);
    }
    if (file->foreign_line)
        return gs_input_fail_encoding(file->foreign_line, err);
    normalise_numerals(file, input, &chunk->rows);
    return status;
}

/* A line break in quotes may need a warning, which is for read_csv to give. */
static bool read_csv_lines(const void *state, gs_input *lines, gs_file_chunk *chunk)
{
    const csv_file *whole = state;
    csv_file file = {whole->layout, whole->header, .has_warned = true};
    chunk->rows = gs_batch_like(&lines->schema);
    read_whole_records(&file, lines, chunk);
    normalise_numerals(&file, lines, &chunk->rows);
    free(file.record.fields.items);
    free(file.grid.starts);
    return !file.foreign_line && !file.has_quoted_line_break;
}

static void close_csv(void *state)
{
    csv_file *file = state;
    gs_buffer_free(&file->header);
    free(file->record.fields.items);
    free(file->grid.starts);
}

const gs_file_format gs_csv_format = {
    .names = (const char *const[]){"csv", "tsv", NULL},
    .is_text = true,
    .state_size = sizeof(csv_file),
    .open = open_csv,
    .read = read_csv,
    .read_lines = read_csv_lines,
    .close = close_csv,
};
