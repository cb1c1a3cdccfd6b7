#include "ingest/mapping/time_window.h"

/* Dates as digits that are never assumed, since their year could also be their day. Each has its
 * length, which strptime would not insist on. */
static const struct {
    gs_time_format format;
    size_t digits;
} unassumed[] = {
    {{"%y%m%d%H%M%S", .method = GS_BY_PATTERN}, 12},
    {{"%d%m%y%H%M%S", .method = GS_BY_PATTERN}, 12},
    {{"%d%m%Y%H%M%S", .method = GS_BY_PATTERN}, 14},
};

bool gs_time_window_holds(gs_time_window window, gs_written_time written, int64_t *out_us)
{
    *out_us = written.clock_us;
    if (written.clock_us < GS_EARLIEST_TIME_US || written.clock_us > GS_LATEST_TIME_US)
        return false;
    *out_us = written.has_zone ? written.clock_us - written.offset_us
                               : gs_time_zone_to_utc(window.zone, written.clock_us);
    return *out_us >= window.from_us && *out_us <= window.until_us;
}

static bool fits(const gs_time_format *format, const gs_number *number, gs_time_window window,
                 int64_t *out_us)
{
    gs_written_time written;
    return gs_time_format_read_number(format, number, &written) &&
           gs_time_window_holds(window, written, out_us);
}

static bool fits_unassumed(size_t index, const gs_number *number, gs_time_window window,
                           int64_t *out_us)
{
    return number->text.size == unassumed[index].digits &&
           fits(&unassumed[index].format, number, window, out_us);
}

void gs_unit_votes_add(gs_unit_votes *votes, const gs_number *number, gs_time_window window)
{
    /* However wide the user's range, a count that gives the 1970s may as well be a stuck clock, or
     * a date as digits. */
    gs_time_window likely = window;
    likely.from_us = GS_MAX(window.from_us, GS_FIRST_LIKELY_TIME_US);
    gs_time_unit unit = gs_time_unit_by_size(number);
    int64_t unused;
    bool is_count = fits(&gs_unit_formats[unit], number, likely, &unused),
         is_compact = fits(&gs_unit_formats[GS_COMPACT], number, window, &unused);
    if (is_count == is_compact || (is_count && fits_unassumed(0, number, window, &unused)))
        return;
    votes->of[is_count ? unit : GS_COMPACT]++;
    votes->total++;
}

/* A clock that is stuck looks like a coarser unit and never like a finer one. So the finest wins,
 * unless it is so rare that it must be a stray. */
gs_time_unit gs_unit_votes_winner(const gs_unit_votes *votes)
{
    if (2 * votes->of[GS_COMPACT] > votes->total)
        return GS_COMPACT;
    for (gs_time_unit unit = 0; unit < GS_COMPACT; unit++)
        if (votes->of[unit] > 0 && 10 * votes->of[unit] >= votes->total)
            return unit;
    return GS_TIME_UNITS;
}

static size_t append_reading(gs_buffer *out, size_t count, const char *format, int64_t time_us)
{
    gs_buffer_printf(out, "%s\"%s\" with time_format %s", count > 0 ? ", or " : "",
                     gs_timestamp_format(time_us).text, format);
    return count + 1;
}

size_t gs_time_window_append_readings(gs_time_window window, const gs_number *number,
                                      gs_buffer *out)
{
    static const gs_time_format spreadsheet = {"spreadsheet", .method = GS_BY_SPREADSHEET};
    const gs_time_format *usual[] = {&gs_unit_formats[gs_time_unit_by_size(number)],
                                     &gs_unit_formats[GS_COMPACT], &spreadsheet};
    size_t count = 0;
    int64_t time_us;
    for (size_t i = 0; i < GS_COUNT(usual); i++)
        if (fits(usual[i], number, window, &time_us))
            count = append_reading(out, count, usual[i]->name, time_us);
    for (size_t i = 0; i < GS_COUNT(unassumed); i++)
        if (fits_unassumed(i, number, window, &time_us))
            count = append_reading(out, count, unassumed[i].format.name, time_us);
    return count;
}
