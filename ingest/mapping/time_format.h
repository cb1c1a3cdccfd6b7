/* The values of `time_format`: the ways in which a time can be written. */
#pragma once
#include "core/number.h"
#include "core/timestamp.h"

typedef enum {
    GS_BY_ISO,
    GS_BY_EPOCH,
    GS_BY_COMPACT,     /* 20240313101630, or that cut to the day, the hour or the minute */
    GS_BY_SPREADSHEET, /* days since 1899-12-30 */
    GS_BY_PATTERN,
} gs_time_method;

typedef struct {
    const char *name;
    gs_time_method method;
    int exponent;    /* of an epoch's unit: the power of ten that turns it into microseconds */
    bool lacks_date; /* a pattern for a time of day, which reads as microseconds since midnight */
} gs_time_format;

/* The formats that a number can have without a setting, with the units from the finest up. */
typedef enum {
    GS_NANOSECONDS,
    GS_MICROSECONDS,
    GS_MILLISECONDS,
    GS_SECONDS,
    GS_COMPACT,
    GS_TIME_UNITS,
} gs_time_unit;

extern const gs_time_format gs_unit_formats[GS_TIME_UNITS];

/* Borrows `name`. Refuses a pattern that would pass over a part of the time. */
gs_status gs_time_format_parse(const char *name, gs_time_format *out, gs_error *err);

/* False if `text` is not in the format. A time too large to hold saturates. */
bool gs_time_format_read(const gs_time_format *format, gs_bytes text, gs_written_time *out);
bool gs_time_format_read_number(const gs_time_format *format, const gs_number *number,
                                gs_written_time *out);

/* The only unit in which a count lies between March 1973 and the year 5000. */
gs_time_unit gs_time_unit_by_size(const gs_number *count);
