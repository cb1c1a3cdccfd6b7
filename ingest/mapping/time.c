#include "ingest/mapping/time.h"

#include "core/number.h"
#include "core/text.h"
#include "core/type_inference.h"
#include "core/value_text.h"
#include "ingest/mapping/time_zone.h"

#include <stdio.h>

/* The years 1900 to 2199. A time outside them is a fault of a clock or of a unit. */
#define EARLIEST_US (-25567 * GS_DAY_US)
#define LATEST_US (84006 * GS_DAY_US)

#define AMBIGUITY                                                                              \
    "could have the day or the month first; set time_format, to a pattern such as \"%d/%m/%Y " \
    "%H:%M:%S\" or \"%m/%d/%Y %H:%M:%S\""

/* An epoch time's unit, as the power of ten that turns it into microseconds. */
enum {
    SECONDS = 6,
    MILLISECONDS = 3,
    MICROSECONDS = 0,
    NANOSECONDS = -3,
};

typedef enum {
    BY_LOOKING,
    BY_ISO,
    BY_EPOCH,
    BY_PATTERN,
} method;

struct gs_time_reader {
    method method;
    const char *format;
    int unit;
    gs_date_order order;
    gs_date_evidence *evidence;
    gs_time_zone *zone;
    gs_buffer scratch, joined;
};

/* Functions that return a string give the cause of a failure, or NULL. */

static const char out_of_range[] =
    "is not between the years 1900 and 2199; if it is a count since 1970, set time_format to its "
    "unit: s, ms, us or ns";

static bool is_sane(int64_t time_us)
{
    return time_us >= EARLIEST_US && time_us < LATEST_US;
}

static gs_status choose_method(gs_time_reader *reader, const char *format, gs_error *err)
{
    static const struct {
        const char *name;
        int unit;
    } units[] = {{"s", SECONDS},
                 {"%s", SECONDS},
                 {"ms", MILLISECONDS},
                 {"us", MICROSECONDS},
                 {"ns", NANOSECONDS}};
    static const char *const years[] = {"%Y", "%y", "%F", "%D", "%c"};
    reader->format = format;
    reader->method = format ? BY_ISO : BY_LOOKING;
    if (!format || gs_text_is_word(gs_bytes_of(format), "iso") ||
        gs_text_is_word(gs_bytes_of(format), "iso8601"))
        return GS_OK;
    size_t prefix = gs_text_starts_with(format, "epoch_") ? strlen("epoch_") : 0;
    reader->method = BY_EPOCH;
    for (size_t i = 0; i < GS_COUNT(units); i++) {
        reader->unit = units[i].unit;
        if (strcmp(format + prefix, units[i].name) == 0)
            return GS_OK;
    }
    reader->method = BY_PATTERN;
    if (strstr(format, "%Z"))
        return gs_fail(err, GS_BAD_CONFIG,
                       "time format \"%s\": a zone's abbreviation (%%Z) is ambiguous; use %%z for "
                       "an offset, or write the letters out and set the time zone",
                       format);
    for (size_t i = 0; i < GS_COUNT(years); i++)
        if (strstr(format, years[i]))
            return GS_OK;
    return gs_fail(err, GS_BAD_CONFIG,
                   "time format \"%s\" is not iso, s, ms, us, ns or a strptime pattern with a "
                   "year, such as \"%%d/%%m/%%Y %%H:%%M:%%S\"",
                   format);
}

gs_status gs_time_reader_new(const char *format, const char *zone, gs_time_reader **out,
                             gs_error *err)
{
    gs_time_reader reader = {0};
    gs_status status = choose_method(&reader, format, err);
    if (status == GS_OK)
        status = gs_time_zone_open(zone ? zone : "UTC", &reader.zone, err);
    if (status == GS_OK) {
        *out = gs_alloc(1, sizeof **out);
        **out = reader;
    }
    return status;
}

void gs_time_reader_free(gs_time_reader *reader)
{
    if (!reader)
        return;
    gs_time_zone_close(reader->zone);
    gs_buffer_free(&reader->scratch);
    gs_buffer_free(&reader->joined);
    free(reader);
}

/* From March 1973 to the end of the sane years, no count is a time in two units. */
static inline bool guess_unit(int64_t count, int *unit)
{
    *unit = count < INT64_C(100000000000)         ? SECONDS
            : count < INT64_C(100000000000000)    ? MILLISECONDS
            : count < INT64_C(100000000000000000) ? MICROSECONDS
                                                  : NANOSECONDS;
    return count >= INT64_C(100000000);
}

/* Rounds down to a whole number, and saturates. */
static int64_t shifted(const gs_number *number, int places)
{
    gs_int128 value = number->digits;
    for (places += number->exponent; places < 0 && value != 0 && value != -1; places++)
        value = value / 10 - (value % 10 < 0);
    for (; places > 0 && value != 0 && value == (int64_t)value; places--)
        value *= 10;
    return value == (int64_t)value ? (int64_t)value : INT64_MAX;
}

static const char *read_written(gs_time_reader *reader, gs_written_time written, int64_t *out_us)
{
    if (!is_sane(written.clock_us))
        return "is not between the years 1900 and 2199";
    *out_us = written.has_zone ? written.clock_us - written.offset_us
                               : gs_time_zone_to_utc(reader->zone, written.clock_us);
    return NULL;
}

/* The orders of day and month in which `text` is a time, each with its reading. */
static unsigned scan_both_ways(gs_bytes text, gs_written_time *day_first,
                               gs_written_time *month_first)
{
    return (gs_time_scan(text, GS_DAY_FIRST, day_first) ? GS_DAY_FIRST : 0U) |
           (gs_time_scan(text, GS_MONTH_FIRST, month_first) ? GS_MONTH_FIRST : 0U);
}

static bool starts_with_year(gs_bytes text)
{
    size_t digits = 0;
    while (digits < 4 && digits < text.size && gs_is_digit(text.data[digits]))
        digits++;
    return digits == 4;
}

static const char *read_formatted(gs_time_reader *reader, gs_bytes text, int64_t *out_us)
{
    static const char unknown[] =
        "is not a date and time in a known spelling; if it is one, set time_format to its pattern";
    gs_written_time written, other;
    if (gs_timestamp_scan(text, &written))
        return read_written(reader, written, out_us);
    if (reader->order || starts_with_year(text))
        return gs_time_scan(text, reader->order, &written) ? read_written(reader, written, out_us)
                                                           : unknown;
    unsigned orders = scan_both_ways(text, &written, &other);
    if (orders == 0)
        return unknown;
    gs_date_evidence *evidence = reader->evidence;
    if (orders != GS_DAY_FIRST + GS_MONTH_FIRST) {
        if (evidence)
            evidence->proven |= orders;
    } else if (written.clock_us != other.clock_us) {
        if (!evidence)
            return AMBIGUITY;
        if (!*evidence->undecided)
            snprintf(evidence->undecided, sizeof evidence->undecided, "%.*s", (int)text.size,
                     text.data);
    }
    return read_written(reader, orders & GS_DAY_FIRST ? written : other, out_us);
}

static const char *read_by_looking(gs_time_reader *reader, gs_bytes text, int64_t *out_us)
{
    gs_number number;
    if (!gs_number_scan(text, &number))
        return read_formatted(reader, text, out_us);
    /* 20191214, 201912141016, 20191214101630: as counts these lie in the 1970s or the far future.
     */
    bool is_compact = number.is_integer && (text.size == 8 || text.size == 12 || text.size == 14);
    if (is_compact && !read_formatted(reader, text, out_us))
        return NULL;
    int unit;
    if (!guess_unit(shifted(&number, 0), &unit))
        return "is too small to tell its unit; if it is a count since 1970, set time_format to s, "
               "ms, us or ns";
    *out_us = shifted(&number, unit);
    return is_sane(*out_us) ? NULL : out_of_range;
}

static const char *read_text(gs_time_reader *reader, gs_bytes text, int64_t *out_us)
{
    gs_written_time written;
    gs_number number;
    switch (reader->method) {
    case BY_LOOKING:
        return read_by_looking(reader, text, out_us);
    case BY_EPOCH:
        if (!gs_number_scan(text, &number))
            return "is not a number, as time_format says it is";
        *out_us = shifted(&number, reader->unit);
        return is_sane(*out_us) ? NULL : out_of_range;
    case BY_ISO:
        if (!gs_timestamp_scan(text, &written))
            return "is not in ISO 8601, as time_format says it is";
        break;
    case BY_PATTERN:
        if (!gs_timestamp_scan_pattern(text, reader->format, &written))
            return "does not match time_format";
        break;
    }
    return read_written(reader, written, out_us);
}

gs_status gs_time_read_constant(gs_time_reader *reader, const char *text, int64_t *out_us,
                                gs_error *err)
{
    if (read_by_looking(reader, gs_bytes_of(text), out_us))
        return gs_fail(err, GS_BAD_CONFIG,
                       "constant time \"%s\" is not a time such as 2024-02-01T12:00:00Z, between "
                       "the years 1900 and 2199",
                       text);
    return GS_OK;
}

bool gs_is_time_of_day(gs_bytes text)
{
    return text.size >= 4 && (text.data[1] == ':' || text.data[2] == ':');
}

static const char *read_value(gs_time_reader *reader, const gs_column *column,
                              const gs_column *dates, size_t row, int64_t *out_us)
{
    gs_kind kind = column->type.kind;
    if (kind == GS_TIMESTAMP || kind == GS_TIMESTAMP_UTC) {
        gs_written_time written = {.clock_us = gs_column_values(column, int64_t)[row],
                                   .has_zone = kind == GS_TIMESTAMP_UTC};
        return read_written(reader, written, out_us);
    }
    gs_bytes text = gs_text_trim(gs_value_text(column, row, &reader->scratch));
    if (kind == GS_DATE)
        return read_formatted(reader, text, out_us);
    if (dates && gs_is_time_of_day(text) && !gs_column_is_null(dates, row)) {
        reader->joined.size = 0;
        gs_value_append_text(&reader->joined, dates, row);
        gs_buffer_append(&reader->joined, " ", 1);
        gs_buffer_append(&reader->joined, text.data, text.size);
        text = gs_buffer_bytes(&reader->joined);
    }
    const char *cause = read_text(reader, text, out_us);
    return cause && gs_text_means_no_number(text) ? "stands for no value, and an event needs a time"
                                                  : cause;
}

/* The short cut for an ordinary epoch count. False leaves the value to read_value. */
static inline bool read_count(int64_t count, bool guesses, int unit, int64_t *out_us)
{
    if (guesses && !guess_unit(count, &unit))
        return false;
    int64_t time_us = count;
    if (unit == NANOSECONDS)
        time_us = gs_floor_divide(count, 1000);
    else if (unit > 0 && __builtin_mul_overflow(count, unit == SECONDS ? 1000000 : 1000, &time_us))
        return false;
    bool may_be_compact = guesses && unit == MILLISECONDS && count < INT64_C(220000000000);
    if (!is_sane(time_us) || may_be_compact)
        return false;
    *out_us = time_us;
    return true;
}

void gs_time_read_column(gs_time_reader *reader, gs_column *column, const gs_column *dates,
                         gs_faults *faults)
{
    gs_kind kind = column->type.kind;
    bool is_utc = kind == GS_TIMESTAMP_UTC, guesses = !is_utc && reader->method == BY_LOOKING;
    bool is_count = is_utc || (kind == GS_INT64 && (guesses || reader->method == BY_EPOCH));
    int unit = is_utc ? MICROSECONDS : reader->unit;

    gs_column times = gs_column_new(column->name, gs_type_of(GS_TIMESTAMP_UTC));
    int64_t *out =
        is_count ? gs_column_values(column, int64_t) : gs_column_extend(&times, column->rows);
    for (size_t row = 0, rows = column->rows; row < rows; row++) {
        if (kind == GS_NULL || gs_column_is_null(column, row)) {
            gs_faults_add(faults, row, "%s: no value, and an event needs a time", column->name);
        } else if (!is_count || !read_count(out[row], guesses, unit, &out[row])) {
            int64_t time_us = 0;
            const char *cause = read_value(reader, column, dates, row, &time_us);
            if (cause)
                gs_faults_add(faults, row, "%s: %s %s", column->name,
                              gs_value_excerpt(column, row).text, cause);
            out[row] = time_us;
        }
    }
    if (is_count) {
        gs_buffer spare = times.values;
        times.values = column->values;
        times.rows = column->rows;
        column->values = spare;
    }
    gs_column_free(column);
    *column = times;
}

gs_status gs_time_resolve_order(const gs_date_evidence *evidence, gs_date_order *out, gs_error *err)
{
    bool is_proven = evidence->proven == GS_DAY_FIRST || evidence->proven == GS_MONTH_FIRST;
    *out = is_proven ? evidence->proven : GS_ORDER_UNKNOWN;
    if (!is_proven && *evidence->undecided)
        return gs_fail(err, GS_BAD_CONFIG, "the date \"%s\" %s", evidence->undecided, AMBIGUITY);
    return GS_OK;
}

void gs_time_reader_set_order(gs_time_reader *reader, gs_date_order order,
                              gs_date_evidence *evidence)
{
    reader->order = order;
    reader->evidence = evidence;
}
