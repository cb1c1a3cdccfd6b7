#include "core/timestamp.h"

#include "core/byte_mask.h"
#include "core/text.h"

#include <stdio.h>
#include <time.h>

bool gs_days_from_date(int year, int month, int day, int64_t *days)
{
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1)
        return false;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day > days_before[month] - days_before[month - 1] + (leap && month == 2))
        return false;
    const int days_until_1970 = 719162, past = year - 1;
    *days = 365 * past + past / 4 - past / 100 + past / 400 - days_until_1970 +
            days_before[month - 1] + (leap && month > 2) + day - 1;
    return true;
}

static bool at_digit(const gs_bytes *text)
{
    return text->size > 0 && gs_is_digit(*text->data);
}

static char take(gs_bytes *text)
{
    text->size--;
    return *text->data++;
}

static bool skip(gs_bytes *text, char wanted)
{
    return text->size > 0 && *text->data == wanted && take(text);
}

static bool take_digits(gs_bytes *text, int count, int highest, int *out)
{
    for (*out = 0; count > 0 && at_digit(text); count--)
        *out = *out * 10 + take(text) - '0';
    return count == 0 && *out <= highest;
}

int64_t gs_take_fraction_us(gs_bytes *text)
{
    static const int worth_us[] = {100000, 10000, 1000, 100, 10, 1};
    gs_bytes rest = *text;
    int fraction_us = 0;
    for (size_t place = 0; place < GS_COUNT(worth_us) && at_digit(&rest); place++)
        fraction_us += (take(&rest) - '0') * worth_us[place];
    while (at_digit(&rest))
        take(&rest);
    *text = rest;
    return fraction_us;
}

static bool take_date(gs_bytes *text, int64_t *days)
{
    int year, month, day;
    if (!take_digits(text, 4, 9999, &year))
        return false;
    bool dashes = skip(text, '-');
    return take_digits(text, 2, 12, &month) && skip(text, '-') == dashes &&
           take_digits(text, 2, 31, &day) && gs_days_from_date(year, month, day, days);
}

/* Reads ":MM" or "MM", if either is there. */
static bool take_sixtieths(gs_bytes *text, int highest, int *out)
{
    *out = 0;
    return !(skip(text, ':') || at_digit(text)) || take_digits(text, 2, highest, out);
}

static bool take_time(gs_bytes *text, int64_t *time_us)
{
    int hour, minute, second;
    const char *start = text->data;
    if (!take_digits(text, 2, 24, &hour) || !take_sixtieths(text, 59, &minute) ||
        !take_sixtieths(text, 60, &second))
        return false;
    *time_us = (hour * 3600 + minute * 60 + second) * GS_SECOND_US;
    bool has_seconds = text->data - start >= 6;
    if (has_seconds && (skip(text, '.') || skip(text, ','))) {
        if (!at_digit(text))
            return false;
        *time_us += gs_take_fraction_us(text);
    }
    return hour < 24 || *time_us == GS_DAY_US;
}

static bool take_zone(gs_bytes *text, int64_t *offset_us)
{
    skip(text, ' ');
    if (skip(text, 'Z') || skip(text, 'z'))
        return true;
    if (skip(text, 'U'))
        return skip(text, 'T') && skip(text, 'C');
    int hour, minute, sign = skip(text, '-') ? -1 : skip(text, '+');
    if (sign == 0 || !take_digits(text, 2, 23, &hour) || !take_sixtieths(text, 59, &minute))
        return false;
    *offset_us = (hour * 3600 + minute * 60) * GS_SECOND_US * sign;
    return true;
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + text[1] - '0';
}

/* The quick way for 2024-02-01T12:00:00, perhaps with a space for the T, a fraction and a zone. */
__attribute__((flatten)) static bool scan_usual(gs_bytes text, gs_written_time *out)
{
    enum {
        SIZE = sizeof "2024-02-01T12:00:00" - 1,
        DIGITS = 0xdb6f, /* among the first 16 bytes */
    };
    const char *at = text.data;
    if (text.size < SIZE || gs_mask_between(at, '0', '9') != DIGITS || at[4] != '-' ||
        at[7] != '-' || (at[10] != 'T' && at[10] != ' ') || at[13] != ':' || at[16] != ':' ||
        !gs_is_digit(at[17]) || !gs_is_digit(at[18]))
        return false;
    int hour = two_digits(at + 11), minute = two_digits(at + 14), second = two_digits(at + 17);
    int64_t days, fraction_us = 0, offset_us = 0;
    text = (gs_bytes){at + SIZE, text.size - SIZE};
    if (text.size > 1 && gs_is_digit(text.data[1]) && skip(&text, '.'))
        fraction_us = gs_take_fraction_us(&text);
    bool has_zone = text.size > 0;
    if ((has_zone && !take_zone(&text, &offset_us)) || text.size > 0 || hour > 23 || minute > 59 ||
        second > 59 ||
        !gs_days_from_date(two_digits(at) * 100 + two_digits(at + 2), two_digits(at + 5),
                           two_digits(at + 8), &days))
        return false;
    int64_t time_us = (hour * 3600 + minute * 60 + second) * GS_SECOND_US + fraction_us;
    *out = (gs_written_time){days * GS_DAY_US + time_us, offset_us, has_zone};
    return true;
}

static __attribute__((noinline)) bool scan_any(gs_bytes text, gs_written_time *out)
{
    int64_t days, time_us = 0;
    *out = (gs_written_time){0};
    if (!take_date(&text, &days))
        return false;
    if (skip(&text, 'T') || skip(&text, 't') || skip(&text, ' ')) {
        if (!take_time(&text, &time_us))
            return false;
        out->has_zone = text.size > 0;
        if (out->has_zone && !take_zone(&text, &out->offset_us))
            return false;
    }
    out->clock_us = days * GS_DAY_US + time_us;
    return text.size == 0;
}

bool gs_timestamp_scan(gs_bytes text, gs_written_time *out)
{
    return scan_usual(text, out) || scan_any(text, out);
}

bool gs_timestamp_parse(gs_bytes text, int64_t *time_us)
{
    gs_written_time written;
    bool valid = gs_timestamp_scan(text, &written);
    *time_us = written.clock_us - written.offset_us;
    return valid;
}

bool gs_timestamp_scan_pattern(gs_bytes text, const char *pattern, gs_written_time *out)
{
    char value[128], head[128];
    const char *fraction = strstr(pattern, "%f");
    size_t head_size = fraction ? (size_t)(fraction - pattern) : strlen(pattern);
    if (text.size >= sizeof value || head_size >= sizeof head)
        return false;
    *(char *)mempcpy(value, text.data, text.size) = '\0';
    *(char *)mempcpy(head, pattern, head_size) = '\0';

    struct tm parts = {.tm_mday = 1};
    int64_t days, fraction_us = 0;
    const char *rest = strptime(value, head, &parts);
    if (rest && fraction) {
        gs_bytes digits = gs_bytes_of(rest);
        fraction_us = gs_take_fraction_us(&digits);
        /* A second call does not see the first one's %I, so a %p after %f is applied here. */
        bool has_am_pm = strstr(fraction, "%p");
        if (has_am_pm && parts.tm_hour < 12 && strcasestr(digits.data, "pm"))
            parts.tm_hour += 12;
        rest = strptime(digits.data, fraction + 2, &parts);
    }
    if (rest != value + text.size ||
        !gs_days_from_date(parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, &days))
        return false;
    int64_t seconds = parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec;
    *out = (gs_written_time){.clock_us = days * GS_DAY_US + seconds * GS_SECOND_US + fraction_us,
                             .offset_us = parts.tm_gmtoff * GS_SECOND_US,
                             .has_zone = strstr(pattern, "%z") != NULL};
    return true;
}

/* Writes `first` and then the last `count` digits of `value`, and returns the end. */
static char *put_field(char *out, char first, int value, int count)
{
    *out = first;
    for (int i = count; i > 0; i--, value /= 10)
        out[i] = (char)('0' + value % 10);
    return out + 1 + count;
}

typedef struct {
    int year, month, day;
} calendar_date;

/* Howard Hinnant's civil_from_days. It counts in eras of 400 years, and starts each year in March
 * so that the leap day comes last. */
static calendar_date date_from_days(int64_t days)
{
    const int days_in_era = 146097, days_until_1970 = 719468;
    int64_t era = gs_floor_divide(days + days_until_1970, days_in_era);
    int day = (int)(days + days_until_1970 - era * days_in_era);
    int year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
    day -= 365 * year + year / 4 - year / 100;
    int month = (5 * day + 2) / 153;
    return (calendar_date){(int)era * 400 + year + (month >= 10), (month + 2) % 12 + 1,
                           day - (153 * month + 2) / 5 + 1};
}

/* gmtime_r takes a lock that all threads share, and with snprintf and strftime it took a sixth of
 * the time of writing events as CSV. */
gs_timestamp_text gs_timestamp_format(int64_t time_us)
{
    calendar_date date = date_from_days(gs_floor_divide(time_us, GS_DAY_US));
    int64_t of_day_us = (time_us % GS_DAY_US + GS_DAY_US) % GS_DAY_US;
    int seconds = (int)(of_day_us / GS_SECOND_US), fraction_us = (int)(of_day_us % GS_SECOND_US);

    gs_timestamp_text out;
    char *end = date.year >= 0 && date.year <= 9999
                    ? put_field(out.text, (char)('0' + date.year / 1000), date.year, 3)
                    : out.text + snprintf(out.text, sizeof out.text, "%04d", date.year);
    end = put_field(end, '-', date.month, 2);
    end = put_field(end, '-', date.day, 2);
    end = put_field(end, 'T', seconds / 3600, 2);
    end = put_field(end, ':', seconds / 60 % 60, 2);
    end = put_field(end, ':', seconds % 60, 2);
    if (fraction_us % 1000 != 0)
        end = put_field(end, '.', fraction_us, 6);
    else if (fraction_us != 0)
        end = put_field(end, '.', fraction_us / 1000, 3);
    memcpy(end, "Z", sizeof "Z");
    return out;
}
