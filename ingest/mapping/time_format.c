#include "ingest/mapping/time_format.h"

#include "core/text.h"
#include "ingest/mapping/time_text.h"

#include <math.h>
#include <strings.h>

const gs_time_format gs_unit_formats[GS_TIME_UNITS] = {
    [GS_NANOSECONDS] = {"ns", GS_BY_EPOCH, .exponent = -3},
    [GS_MICROSECONDS] = {"us", GS_BY_EPOCH, .exponent = 0},
    [GS_MILLISECONDS] = {"ms", GS_BY_EPOCH, .exponent = 3},
    [GS_SECONDS] = {"s", GS_BY_EPOCH, .exponent = 6},
    [GS_COMPACT] = {"compact", .method = GS_BY_COMPACT},
};

/* ---- Patterns ---- */

enum {
    YEAR = 1 << 0,
    MONTH = 1 << 1,
    DAY = 1 << 2,
    HOUR = 1 << 3,
    MINUTE = 1 << 4,
    SECOND = 1 << 5,
    HOUR_OF_12 = 1 << 6,
    AM_OR_PM = 1 << 7,
    DATE = YEAR | MONTH | DAY,
    CLOCK = HOUR | MINUTE | SECOND,
};

/* The parts of a time that a directive gives. */
static unsigned parts_of(char directive)
{
    static const struct {
        const char *directives;
        unsigned parts;
    } table[] = {
        {"Yy", YEAR},        {"mbBh", MONTH},     {"de", DAY},   {"j", MONTH | DAY},
        {"UW", MONTH | DAY}, {"FDx", DATE},       {"Hk", HOUR},  {"Il", HOUR | HOUR_OF_12},
        {"p", AM_OR_PM},     {"M", MINUTE},       {"S", SECOND}, {"R", HOUR | MINUTE},
        {"TXr", CLOCK},      {"c", DATE | CLOCK},
    };
    for (size_t i = 0; i < GS_COUNT(table); i++)
        if (strchr(table[i].directives, directive))
            return table[i].parts;
    return 0;
}

/* Functions that return a string give what is wrong with a pattern, or NULL. */

static const char *collect_parts(const char *pattern, unsigned *parts)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at++) {
        at += 1 + strspn(at + 1, "_-^#EO0123456789");
        if (!*at)
            return "it ends in the middle of a directive";
        if (*at == 'Z')
            return "a zone's abbreviation (%Z) is ambiguous; use %z for an offset, or write the "
                   "letters out and set the time zone";
        if (strchr("GgVs", *at))
            return "%G, %g, %V and %s would be ignored in a pattern";
        if (*parts & parts_of(*at))
            return "it reads one part of the time twice; %m is the month, and %M the minute";
        *parts |= parts_of(*at);
    }
    return NULL;
}

static const char *judge_parts(unsigned parts)
{
    if (!(parts & YEAR) && (parts & (DATE | HOUR)) != HOUR)
        return "it is not iso, s, ms, us, ns, compact, spreadsheet or a strptime pattern with a "
               "year, such as %d/%m/%Y %H:%M:%S";
    if (((parts & DAY) && !(parts & MONTH)) || ((parts & MINUTE) && !(parts & HOUR)) ||
        ((parts & SECOND) && !(parts & MINUTE)) ||
        ((parts & YEAR) && (parts & HOUR) && !(parts & DAY)))
        return "it skips a part of the time; %m is the month, and %M the minute";
    if ((parts & AM_OR_PM) && !(parts & HOUR_OF_12))
        return "AM and PM (%p) would be ignored; write %I for the hour";
    if ((parts & HOUR_OF_12) && !(parts & AM_OR_PM))
        return "%I is an hour from 1 to 12, and needs %p; write %H for one from 0 to 23";
    return NULL;
}

static bool find_named(const char *name, gs_time_format *out)
{
    static const gs_time_format others[] = {
        {"iso", .method = GS_BY_ISO},
        {"iso8601", .method = GS_BY_ISO},
        {"spreadsheet", .method = GS_BY_SPREADSHEET},
    };
    if (gs_text_starts_with(name, "epoch_") || strcmp(name, "%s") == 0)
        name = strpbrk(name, "_%") + 1;
    for (size_t i = 0; i < GS_TIME_UNITS + GS_COUNT(others); i++) {
        *out = i < GS_TIME_UNITS ? gs_unit_formats[i] : others[i - GS_TIME_UNITS];
        if (strcasecmp(name, out->name) == 0)
            return true;
    }
    return false;
}

gs_status gs_time_format_parse(const char *name, gs_time_format *out, gs_error *err)
{
    if (find_named(name, out))
        return GS_OK;
    unsigned parts = 0;
    const char *flaw = collect_parts(name, &parts);
    flaw = flaw ? flaw : judge_parts(parts);
    *out = (gs_time_format){name, GS_BY_PATTERN, .lacks_date = !(parts & YEAR)};
    return flaw ? gs_fail(err, GS_BAD_CONFIG, "time format \"%s\": %s", name, flaw) : GS_OK;
}

/* ---- Reading ---- */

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

gs_time_unit gs_time_unit_by_size(const gs_number *count)
{
    int64_t whole = shifted(count, 0);
    return whole < INT64_C(100000000000)         ? GS_SECONDS
           : whole < INT64_C(100000000000000)    ? GS_MILLISECONDS
           : whole < INT64_C(100000000000000000) ? GS_MICROSECONDS
                                                 : GS_NANOSECONDS;
}

static bool read_compact(const gs_number *number, gs_written_time *out)
{
    char whole[] = "00000000000000.000";
    size_t size = number->text.size;
    bool has_ms = size == 17;
    if (!number->is_integer || !(has_ms || (size >= 8 && size <= 14 && size % 2 == 0)))
        return false;
    memcpy(whole, number->text.data, has_ms ? 14 : size);
    if (has_ms)
        memcpy(whole + 15, number->text.data + 14, 3);
    return gs_time_scan(gs_bytes_of(whole), GS_ORDER_UNKNOWN, out);
}

/* Spreadsheets keep 15 digits, so what is finer than a millisecond is noise. */
static bool read_spreadsheet(const gs_number *number, gs_written_time *out)
{
    const double days_before_1970 = 25569;
    double days = gs_number_nearest(number) - days_before_1970;
    *out = (gs_written_time){.clock_us =
                                 fabs(days) < 1e6 ? llround(days * 86400e3) * 1000 : INT64_MAX};
    return true;
}

static bool read_pattern(const gs_time_format *format, gs_bytes text, gs_written_time *out)
{
    if (!gs_timestamp_scan_pattern(text, format->name, out))
        return false;
    if (format->lacks_date)
        out->clock_us -= gs_floor_divide(out->clock_us, GS_DAY_US) * GS_DAY_US;
    return true;
}

bool gs_time_format_read_number(const gs_time_format *format, const gs_number *number,
                                gs_written_time *out)
{
    switch (format->method) {
    case GS_BY_EPOCH:
        *out = (gs_written_time){shifted(number, format->exponent), .has_zone = true};
        return true;
    case GS_BY_COMPACT:
        return read_compact(number, out);
    case GS_BY_SPREADSHEET:
        return read_spreadsheet(number, out);
    default:
        return gs_time_format_read(format, number->text, out);
    }
}

bool gs_time_format_read(const gs_time_format *format, gs_bytes text, gs_written_time *out)
{
    gs_number number;
    switch (format->method) {
    case GS_BY_ISO:
        return gs_timestamp_scan(text, out);
    case GS_BY_PATTERN:
        return read_pattern(format, text, out);
    default:
        return gs_number_scan(text, &number) && gs_time_format_read_number(format, &number, out);
    }
}
