#include "ingest/mapping/time_text.h"

#include "core/text.h"

#include <strings.h>

/* The take_ functions step past what they read. Those that fail may have stepped anyway. */

static void advance(gs_bytes *text, size_t count)
{
    *text = (gs_bytes){text->data + count, text->size - count};
}

/* Returns the character taken, or 0. */
static char take_any(gs_bytes *text, const char *characters)
{
    for (; text->size > 0 && *characters; characters++) {
        if (*text->data == *characters) {
            advance(text, 1);
            return *characters;
        }
    }
    return 0;
}

static void skip_all(gs_bytes *text, const char *characters)
{
    while (take_any(text, characters))
        continue;
}

static bool take_word(gs_bytes *text, const char *word)
{
    size_t size = strlen(word);
    if (text->size < size || strncasecmp(text->data, word, size) != 0)
        return false;
    advance(text, size);
    return true;
}

static size_t digits_ahead(gs_bytes text)
{
    size_t count = 0;
    while (count < text.size && gs_is_digit(text.data[count]))
        count++;
    return count;
}

static bool take_number(gs_bytes *text, size_t fewest, size_t most, int *out)
{
    size_t count = 0;
    for (*out = 0; count < most && count < text->size && gs_is_digit(text->data[count]); count++)
        *out = *out * 10 + text->data[count] - '0';
    advance(text, count);
    return count >= fewest;
}

/* Takes a name, whole or cut to three letters, and returns its place from 1; or else returns 0. */
static int take_name(gs_bytes *text, const char *const *names)
{
    for (int i = 0; names[i] && text->size >= 3 && !gs_is_digit(*text->data); i++) {
        char cut[] = {names[i][0], names[i][1], names[i][2], '\0'};
        if (take_word(text, names[i]) || take_word(text, cut))
            return i + 1;
    }
    return 0;
}

static int take_month_name(gs_bytes *text)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    int month = take_name(text, months);
    if (month == 9)
        take_any(text, "tT");
    return month;
}

static void skip_weekday(gs_bytes *text)
{
    static const char *const days[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday",    NULL};
    if (take_name(text, days))
        skip_all(text, "., ");
}

static bool take_day(gs_bytes *text, int *day)
{
    static const char *const ordinals[] = {"st", "nd", "rd", "th"};
    if (!take_number(text, 1, 2, day) || digits_ahead(*text) > 0)
        return false;
    for (size_t i = 0; i < GS_COUNT(ordinals) && !take_word(text, ordinals[i]); i++)
        continue;
    return true;
}

typedef struct {
    int year, month, day;
} date;

#define DATE_MARKS "-/._, "

static bool take_year_first(gs_bytes *text, date *out)
{
    take_number(text, 4, 4, &out->year);
    if (digits_ahead(*text) > 0)
        return take_number(text, 2, 2, &out->month) && take_number(text, 2, 2, &out->day);
    take_any(text, DATE_MARKS ":");
    out->month = take_month_name(text);
    return (out->month || take_number(text, 1, 2, &out->month)) && take_any(text, DATE_MARKS ":") &&
           take_number(text, 1, 2, &out->day);
}

/* Leaves the year at 0 if it does not follow. */
static bool take_year_last(gs_bytes *text, gs_date_order order, date *out)
{
    out->month = take_month_name(text);
    if (out->month)
        skip_all(text, DATE_MARKS);
    if (!take_day(text, &out->day))
        return false;
    if (!out->month) {
        char mark = take_any(text, DATE_MARKS);
        skip_all(text, " ");
        out->month = take_month_name(text);
        if (!out->month) {
            if (!take_number(text, 1, 2, &out->month))
                return false;
            /* Nobody who writes 01.02.2024, with points, puts the month first. */
            if (order == GS_MONTH_FIRST && mark != '.')
                *out = (date){.month = out->day, .day = out->month};
        }
    }
    skip_all(text, DATE_MARKS);
    return digits_ahead(*text) != 4 || take_number(text, 4, 4, &out->year);
}

static bool take_clock(gs_bytes *text, int64_t *clock_us)
{
    int hour, minute, second = 0;
    size_t run = digits_ahead(*text);
    if ((run > 2 && run != 4 && run != 6) || !take_number(text, 1, 2, &hour))
        return false;
    char mark[] = {take_any(text, ":.-_"), '\0'};
    if (!take_number(text, 2, 2, &minute))
        return false;
    int64_t fraction_us = 0;
    if (run == 6 || take_any(text, mark)) {
        if (!take_number(text, 2, 2, &second))
            return false;
        if (take_any(text, ".,"))
            fraction_us = gs_take_fraction_us(text);
    }
    skip_all(text, " ");
    take_word(text, "\u202f");
    bool morning = take_word(text, "am") || take_word(text, "a.m.");
    if (morning || take_word(text, "pm") || take_word(text, "p.m.")) {
        if (hour > 12)
            return false;
        hour = hour % 12 + (morning ? 0 : 12);
    }
    *clock_us = (hour * 3600 + minute * 60 + second) * GS_SECOND_US + fraction_us;
    return hour < 24 && minute < 60 && second <= 60;
}

/* Takes nothing unless it succeeds. */
static bool take_offset(gs_bytes *text, int64_t *offset_us)
{
    gs_bytes rest = *text;
    bool named = take_word(&rest, "utc") || take_word(&rest, "gmt") || take_word(&rest, "z");
    char sign = take_any(&rest, "+-");
    int hours = 0, minutes = 0;
    if (sign) {
        if (!take_number(&rest, 1, digits_ahead(rest) == 3 ? 1 : 2, &hours))
            return false;
        if ((take_any(&rest, ":") || digits_ahead(rest) > 0) && !take_number(&rest, 2, 2, &minutes))
            return false;
    }
    if (!(named || sign) || hours > 18 || minutes > 59)
        return false;
    *offset_us = (hours * 60 + minutes) * 60 * GS_SECOND_US * (sign == '-' ? -1 : 1);
    *text = rest;
    return true;
}

bool gs_time_scan_offset(gs_bytes text, int64_t *offset_us)
{
    return take_offset(&text, offset_us) && text.size == 0;
}

/* Java, JavaScript and Go follow an offset with the zone's name, which adds nothing. */
static bool is_zone_name(gs_bytes text)
{
    char last = text.data[text.size - 1];
    return (text.data[0] == '[' && last == ']') || (text.data[0] == '(' && last == ')') ||
           gs_text_is_word(text, "UTC");
}

bool gs_time_scan(gs_bytes text, gs_date_order order, gs_written_time *out)
{
    date day = {0};
    int64_t days, clock_us = 0;
    *out = (gs_written_time){0};
    skip_weekday(&text);
    if (!(digits_ahead(text) >= 4 ? take_year_first(&text, &day)
                                  : take_year_last(&text, order, &day)))
        return false;
    if (text.size > 0) {
        skip_all(&text, "Tt_-:, ");
        if (!take_clock(&text, &clock_us))
            return false;
        skip_all(&text, " ");
        out->has_zone = text.size > 0 && take_offset(&text, &out->offset_us);
        skip_all(&text, " ");
    }
    if (day.year == 0 && !take_number(&text, 4, 4, &day.year))
        return false;
    if (text.size > 0 && !(out->has_zone && is_zone_name(text)))
        return false;
    if (!gs_days_from_date(day.year, day.month, day.day, &days))
        return false;
    out->clock_us = days * GS_DAY_US + clock_us;
    return true;
}
