/* Instants, as microseconds since 1970 in UTC, and their calendar. */
#pragma once
#include "core/buffer.h"

#define GS_SECOND_US INT64_C(1000000)
#define GS_HOUR_US (3600 * GS_SECOND_US)
#define GS_DAY_US (24 * GS_HOUR_US)

/* When a layer's file is valid from, and when a version that nothing follows is valid until. */
#define GS_START_OF_TIME INT64_MIN
#define GS_END_OF_TIME INT64_MAX

/* Which whole `unit` an instant lies in; before 1970 too, where C's division rounds the wrong way.
 */
static inline int64_t gs_floor_divide(int64_t time_us, int64_t unit)
{
    return time_us / unit - (time_us % unit < 0);
}

/* Days since 1970. False if the calendar has no such date. */
bool gs_days_from_date(int year, int month, int day, int64_t *days);

typedef struct {
    int64_t clock_us;  /* the date and time as written, counted as if in UTC */
    int64_t offset_us; /* the zone as written, east of UTC */
    bool has_zone;
} gs_written_time;

/* Reads ISO 8601: a date, then optionally "T" or a space and a time, then optionally a zone. Digits
 * past the microsecond are dropped. */
bool gs_timestamp_scan(gs_bytes text, gs_written_time *out);

/* The same, taking a time with no zone as UTC. */
bool gs_timestamp_parse(gs_bytes text, int64_t *time_us);

/* Reads by a strptime pattern, in which one %f may stand for the fraction of a second. */
bool gs_timestamp_scan_pattern(gs_bytes text, const char *pattern, gs_written_time *out);

/* Reads the digits after a second's decimal point, and moves `text` past them. */
int64_t gs_take_fraction_us(gs_bytes *text);

typedef struct {
    char text[48];
} gs_timestamp_text;

/* RFC 3339 in UTC, with a fraction only where there is one. */
gs_timestamp_text gs_timestamp_format(int64_t time_us);
