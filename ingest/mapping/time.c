#include "ingest/mapping/time.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/text.h"
#include "core/type_inference.h"
#include "core/value_text.h"

struct gs_time_reader {
    GS_LIST(gs_time_format) formats;
    gs_time_range range;
    gs_time_zone *zone;
    const char *date; /* of all times of day, or NULL */
    gs_time_units units;
    gs_date_order order;
    gs_date_evidence *evidence;
    uint64_t batches;
    bool has_read_text, has_warned_of_midnight;
    gs_buffer scratch, joined;
};

/* The reading of one column. */
typedef struct {
    gs_time_reader *reader;
    const gs_column *column;
    gs_time_context context;
    int64_t now_us;
    gs_field_unit *unit; /* of the last number's field */
} reading;

typedef enum {
    IS_TIME,
    IS_OUT_OF_RANGE,
    IS_AMBIGUOUS,
    LACKS_UNIT,
    IS_UNREADABLE,
} outcome;

/* ---- Set-up ---- */

const char *gs_time_date_field(const gs_time_options *options)
{
    return !options->date ? "date" : gs_is_digit(*options->date) ? NULL : options->date;
}

static gs_status read_options(gs_time_reader *reader, const gs_time_options *options, gs_error *err)
{
    reader->range = options->range ? *options->range : GS_DEFAULT_TIME_RANGE;
    reader->date = gs_time_date_field(options) ? NULL : options->date;
    if (reader->date && (strlen(reader->date) != strlen("2024-03-13") ||
                         !gs_timestamp_parse(gs_bytes_of(reader->date), &(int64_t){0})))
        return gs_fail(err, GS_BAD_CONFIG, "date \"%s\" is not written as 2024-03-13 is",
                       reader->date);
    for (size_t i = 0; i < options->formats.count; i++) {
        gs_time_format *format = gs_list_add(&reader->formats);
        gs_status status = gs_time_format_parse(options->formats.items[i], format, err);
        if (status != GS_OK)
            return status;
        if (format->lacks_date && !options->date)
            return gs_fail(err, GS_BAD_CONFIG,
                           "time format \"%s\" is a time of day, so set date too", format->name);
    }
    return gs_time_zone_open(options->zone ? options->zone : "UTC", &reader->zone, err);
}

gs_status gs_time_reader_new(const gs_time_options *options, gs_time_reader **out, gs_error *err)
{
    gs_time_reader *reader = gs_alloc(1, sizeof *reader);
    gs_status status = read_options(reader, options, err);
    if (status == GS_OK)
        *out = reader;
    else
        gs_time_reader_free(reader);
    return status;
}

void gs_time_reader_free(gs_time_reader *reader)
{
    if (!reader)
        return;
    free(reader->formats.items);
    gs_time_zone_close(reader->zone);
    gs_time_units_free(&reader->units);
    gs_buffer_free(&reader->scratch);
    gs_buffer_free(&reader->joined);
    free(reader);
}

gs_time_units *gs_time_reader_units(gs_time_reader *reader)
{
    return &reader->units;
}

const char *gs_time_reader_sole_unit(const gs_time_reader *reader)
{
    const gs_time_units *units = &reader->units;
    bool is_sole =
        !reader->has_read_text && units->count == 1 && units->items->unit < GS_TIME_UNITS;
    return is_sole ? gs_unit_formats[units->items->unit].name : NULL;
}

void gs_time_reader_set_order(gs_time_reader *reader, gs_date_order order,
                              gs_date_evidence *evidence)
{
    reader->order = order;
    reader->evidence = evidence;
}

/* ---- One value ---- */

/* A producer whose own clock is stuck gives its messages a timestamp that says nothing. */
static inline gs_time_window window_at(const reading *in, size_t row)
{
    gs_time_range range = in->reader->range;
    int64_t base_us;
    if (!in->context.messages || !gs_message_time_us(in->context.messages[row], &base_us) ||
        base_us < GS_FIRST_LIKELY_TIME_US || base_us > GS_LATEST_TIME_US)
        base_us = in->now_us;
    return (gs_time_window){range.from_us, GS_MIN(base_us + range.ahead_us, GS_LATEST_TIME_US),
                            in->reader->zone};
}

static outcome place(const reading *in, size_t row, gs_written_time written, int64_t *out_us)
{
    return gs_time_window_holds(window_at(in, row), written, out_us) ? IS_TIME : IS_OUT_OF_RANGE;
}

static gs_bytes field_at(const reading *in, size_t row)
{
    return in->context.fields ? gs_column_bytes(in->context.fields, row)
                              : gs_bytes_of(in->column->name);
}

static gs_time_unit hold_vote(const reading *in, gs_bytes field)
{
    gs_unit_votes votes = {0};
    gs_buffer scratch = {0};
    gs_number number;
    for (size_t row = 0; row < in->column->rows; row++)
        if (!gs_column_is_null(in->column, row) && gs_bytes_equal(field_at(in, row), field) &&
            gs_number_scan(gs_text_trim(gs_value_text(in->column, row, &scratch)), &number))
            gs_unit_votes_add(&votes, &number, window_at(in, row));
    gs_buffer_free(&scratch);
    return gs_unit_votes_winner(&votes);
}

/* The format of the numbers in the row's field, or NULL while no batch has settled it. */
static const gs_time_format *unit_at(reading *in, size_t row)
{
    if (!in->unit || in->context.fields)
        in->unit = gs_time_units_find(&in->reader->units, field_at(in, row));
    if (in->unit->unit == GS_TIME_UNITS && in->unit->voted_in != in->reader->batches) {
        in->unit->voted_in = in->reader->batches;
        in->unit->unit = hold_vote(in, field_at(in, row));
    }
    return in->unit->unit == GS_TIME_UNITS ? NULL : &gs_unit_formats[in->unit->unit];
}

static int scan_text(const gs_time_reader *reader, gs_bytes text, gs_written_time *out)
{
    return gs_time_scan_any(text, reader->order, reader->evidence, out);
}

static outcome read_by_looking(reading *in, size_t row, gs_bytes text, int64_t *out_us)
{
    gs_number number;
    gs_written_time written;
    if (in->column->type.kind == GS_DATE || !gs_number_scan(text, &number)) {
        int readings = scan_text(in->reader, text, &written);
        in->reader->has_read_text |= readings > 0;
        if (readings == 1)
            return place(in, row, written, out_us);
        return readings == 0 ? IS_UNREADABLE : IS_AMBIGUOUS;
    }
    const gs_time_format *unit = unit_at(in, row);
    if (!unit)
        return LACKS_UNIT;
    return gs_time_format_read_number(unit, &number, &written) ? place(in, row, written, out_us)
                                                               : IS_UNREADABLE;
}

bool gs_is_time_of_day(gs_bytes text)
{
    return text.size >= 4 && (text.data[1] == ':' || text.data[2] == ':');
}

/* Leaves the row's date in `joined`, if it has one. */
static bool fetch_date(const reading *in, size_t row)
{
    gs_buffer *date = &in->reader->joined;
    date->size = 0;
    if (in->reader->date)
        gs_buffer_append(date, in->reader->date, strlen(in->reader->date));
    else if (in->context.dates && !gs_column_is_null(in->context.dates, row))
        gs_value_append_text(date, in->context.dates, row);
    return date->size > 0;
}

static gs_bytes with_date(const reading *in, size_t row, gs_bytes text)
{
    if (!gs_is_time_of_day(text) || !fetch_date(in, row))
        return text;
    gs_buffer_append(&in->reader->joined, " ", 1);
    gs_buffer_append(&in->reader->joined, text.data, text.size);
    return gs_buffer_bytes(&in->reader->joined);
}

static bool scan_as(const reading *in, size_t row, const gs_time_format *format, gs_bytes text,
                    gs_written_time *out)
{
    if (!format->lacks_date)
        return gs_time_format_read(format, with_date(in, row, text), out);
    gs_written_time day;
    if (!gs_time_format_read(format, text, out) || !fetch_date(in, row) ||
        scan_text(in->reader, gs_buffer_bytes(&in->reader->joined), &day) != 1)
        return false;
    out->clock_us += day.clock_us;
    return true;
}

/* If no format gives a time in range, `*out_us` is the first that any gave. */
static outcome read_by_formats(const reading *in, size_t row, gs_bytes text, int64_t *out_us)
{
    outcome first = IS_UNREADABLE;
    for (size_t i = 0; i < in->reader->formats.count; i++) {
        gs_written_time written;
        int64_t time_us;
        if (!scan_as(in, row, &in->reader->formats.items[i], text, &written))
            continue;
        outcome placed = place(in, row, written, &time_us);
        if (placed == IS_TIME || first == IS_UNREADABLE) {
            first = placed;
            *out_us = time_us;
        }
        if (placed == IS_TIME)
            break;
    }
    return first;
}

static outcome read_value(reading *in, size_t row, int64_t *out_us)
{
    gs_kind kind = in->column->type.kind;
    if (kind == GS_TIMESTAMP || kind == GS_TIMESTAMP_UTC) {
        gs_written_time written = {.clock_us = gs_column_values(in->column, int64_t)[row],
                                   .has_zone = kind == GS_TIMESTAMP_UTC};
        return place(in, row, written, out_us);
    }
    gs_bytes text = gs_text_trim(gs_value_text(in->column, row, &in->reader->scratch));
    return in->reader->formats.count > 0 && kind != GS_DATE
               ? read_by_formats(in, row, text, out_us)
               : read_by_looking(in, row, with_date(in, row, text), out_us);
}

gs_status gs_time_read_constant(gs_time_reader *reader, const char *text, int64_t *out_us,
                                gs_error *err)
{
    gs_time_reader *plain =
        &(gs_time_reader){.range = reader->range, .zone = reader->zone, .batches = 1};
    gs_column column = gs_column_new("", gs_type_of(GS_STRING));
    gs_column_add_bytes(&column, gs_bytes_of(text));
    outcome read = read_by_looking(&(reading){plain, &column, .now_us = gs_now_us()}, 0,
                                   gs_bytes_of(text), out_us);
    gs_time_units_free(&plain->units);
    gs_column_free(&column);
    if (read == IS_TIME)
        return GS_OK;
    return gs_fail(err, GS_BAD_CONFIG,
                   "constant time \"%s\" is not a time such as 2024-02-01T12:00:00Z, within "
                   "time_range",
                   text);
}

/* ---- Reasons ---- */

static void append_range(gs_buffer *out, gs_time_window window, int64_t time_us)
{
    if (time_us < GS_EARLIEST_TIME_US || time_us > GS_LATEST_TIME_US)
        gs_buffer_printf(out, "is not between the years 1900 and 2199");
    else if (time_us < window.from_us)
        gs_buffer_printf(out, "is before %s, where time_range begins",
                         gs_timestamp_format(window.from_us).text);
    else
        gs_buffer_printf(out, "is after %s, further ahead than time_range allows",
                         gs_timestamp_format(window.until_us).text);
}

static void append_cause(gs_buffer *out, const reading *in, size_t row, outcome read,
                         int64_t time_us)
{
    if (read == IS_OUT_OF_RANGE)
        append_range(out, window_at(in, row), time_us);
    else if (read == IS_AMBIGUOUS)
        gs_buffer_printf(out, "%s", GS_DATE_AMBIGUITY);
    else if (read == LACKS_UNIT)
        gs_buffer_printf(out, "does not show its unit, and time_format is not set");
    else if (in->reader->formats.count > 0)
        gs_buffer_printf(out, "does not match time_format");
    else
        gs_buffer_printf(out, "is not a date and time in a known spelling; if it is one, set "
                              "time_format to its pattern");
}

/* Returns whether a setting would make the number a time. */
static bool append_number_cause(gs_buffer *out, reading *in, size_t row, const gs_number *number,
                                outcome read, int64_t time_us)
{
    const gs_time_format *unit = in->reader->formats.count == 0 ? unit_at(in, row) : NULL;
    if (unit)
        gs_buffer_printf(out, "in this field's unit, %s, ", unit->name);
    if (unit && read == IS_UNREADABLE)
        gs_buffer_printf(out, "is no date");
    else
        append_cause(out, in, row, read, time_us);
    size_t size = out->size;
    gs_buffer_printf(out, "; it would be ");
    if (gs_time_window_append_readings(window_at(in, row), number, out) > 0)
        return true;
    out->size = size;
    if (read == LACKS_UNIT)
        gs_buffer_printf(out, "; no usual unit puts it within time_range");
    return false;
}

static void blame(reading *in, size_t row, outcome read, int64_t time_us, gs_faults *faults)
{
    gs_time_reader *reader = in->reader;
    gs_bytes text = gs_text_trim(gs_value_text(in->column, row, &reader->scratch)),
             field = field_at(in, row);
    gs_buffer reason = {0};
    gs_buffer_printf(&reason, "%.*s: %s ", (int)field.size, field.data,
                     gs_value_excerpt(in->column, row).text);
    gs_number number;
    bool is_question = false;
    if (gs_text_means_no_number(text)) {
        gs_buffer_printf(&reason, "stands for no value, and an event needs a time");
    } else if (gs_number_scan(text, &number)) {
        is_question = append_number_cause(&reason, in, row, &number, read, time_us);
    } else if (read == IS_UNREADABLE && gs_is_time_of_day(text) && !fetch_date(in, row)) {
        gs_buffer_printf(&reason, "is only a time of day; set date to its day, or to the field "
                                  "that has it");
        is_question = true;
    } else {
        append_cause(&reason, in, row, read, time_us);
    }
    gs_faults_add(faults, row, "%s", gs_buffer_text(&reason));
    if (is_question && reader->formats.count == 0 && reader->evidence &&
        !*reader->evidence->question.message)
        gs_error_set(&reader->evidence->question, "%s", reason.data);
    gs_buffer_free(&reason);
}

/* ---- Columns ---- */

/* The format of a column whose values can be scaled in place, or NULL. */
static const gs_time_format *format_of_counts(reading *in)
{
    gs_kind kind = in->column->type.kind;
    if (kind == GS_TIMESTAMP_UTC)
        return &gs_unit_formats[GS_MICROSECONDS];
    if (kind != GS_INT64)
        return NULL;
    const gs_time_format *format =
        in->reader->formats.count > 0 ? in->reader->formats.items : unit_at(in, 0);
    return format && format->method == GS_BY_EPOCH ? format : NULL;
}

/* The short cut for an ordinary count. False leaves the value to read_value. */
static inline bool scale_count(int64_t *count, int exponent, gs_time_window window)
{
    int64_t time_us = *count;
    if (exponent < 0)
        time_us = gs_floor_divide(*count, 1000);
    else if (exponent > 0 &&
             __builtin_mul_overflow(*count, exponent == 6 ? 1000000 : 1000, &time_us))
        return false;
    if (time_us < window.from_us || time_us > window.until_us)
        return false;
    *count = time_us;
    return true;
}

/* The same for text in ISO 8601, which unlike its compact form cannot be taken for a number. */
static inline bool scan_iso(const reading *in, size_t row, int64_t *out_us)
{
    gs_bytes text = gs_column_bytes(in->column, row);
    gs_written_time written;
    if (text.size <= 4 || text.data[4] != '-' || !gs_timestamp_scan(text, &written))
        return false;
    in->reader->has_read_text = true;
    return place(in, row, written, out_us) == IS_TIME;
}

static void warn_of_midnight(gs_time_reader *reader, const int64_t *times_us, size_t rows,
                             const gs_faults *faults)
{
    for (size_t row = 1; row < rows && !reader->has_warned_of_midnight; row++) {
        if (times_us[row - 1] - times_us[row] < 20 * GS_HOUR_US ||
            (faults->reasons && (faults->reasons[row - 1] || faults->reasons[row])))
            continue;
        gs_log(GS_LOG_WARNING,
               "the times of day seem to pass midnight, but all get the date %s; split the input "
               "there, or give it a field for the date",
               reader->date);
        reader->has_warned_of_midnight = true;
    }
}

void gs_time_read_column(gs_time_reader *reader, gs_column *column, gs_time_context context,
                         gs_faults *faults)
{
    reading in = {reader, column, context, .now_us = gs_now_us()};
    reader->batches++;
    const gs_time_format *counts = format_of_counts(&in);
    gs_column times = gs_column_new(column->name, gs_type_of(GS_TIMESTAMP_UTC));
    int64_t *out =
        counts ? gs_column_values(column, int64_t) : gs_column_extend(&times, column->rows);
    bool may_be_iso = column->type.kind == GS_STRING && reader->formats.count == 0;
    size_t unread = 0;
    for (size_t row = 0, rows = column->rows; row < rows; row++) {
        if (column->type.kind == GS_NULL || gs_column_is_null(column, row)) {
            gs_faults_add(faults, row, "%s: no value, and an event needs a time", column->name);
            unread++;
        } else if (counts ? !scale_count(&out[row], counts->exponent, window_at(&in, row))
                          : !(may_be_iso && scan_iso(&in, row, &out[row]))) {
            int64_t time_us = 0;
            outcome read = read_value(&in, row, &time_us);
            if (read != IS_TIME)
                blame(&in, row, read, time_us, faults);
            unread += read != IS_TIME;
            out[row] = time_us;
        }
    }
    if (reader->evidence)
        reader->evidence->has_time |= unread < column->rows;
    if (reader->date)
        warn_of_midnight(reader, out, column->rows, faults);
    if (counts) {
        gs_buffer spare = times.values;
        times.values = column->values;
        times.rows = column->rows;
        column->values = spare;
    }
    gs_column_free(column);
    *column = times;
}
