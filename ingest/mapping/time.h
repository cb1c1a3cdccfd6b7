/* Reads a column of any type as event times. */
#pragma once
#include "ingest/mapping/time_evidence.h"
#include "ingest/mapping/time_units.h"
#include "ingest/mapping/time_window.h"
#include "ingest/records.h"

/* The times that a sound clock can show. `ahead` counts from a message's timestamp, or else from
 * now. */
typedef struct {
    int64_t from_us, ahead_us;
} gs_time_range;

#define GS_DEFAULT_TIME_RANGE ((gs_time_range){GS_FIRST_LIKELY_TIME_US, GS_DAY_US})

/* Zeroed, it tells formats by looking, in UTC and the default range. */
typedef struct {
    gs_strings formats; /* as gs_time_format_parse takes them; the first that fits a value wins */
    char *zone;         /* of times that name none */
    char *date;         /* of times of day: a date, or the field that holds one */
    const gs_time_range *range;
} gs_time_options;

/* The field that holds the dates; NULL if `date` is a date itself. */
const char *gs_time_date_field(const gs_time_options *options);

typedef struct gs_time_reader gs_time_reader;

/* Borrows what `options` points to. */
gs_status gs_time_reader_new(const gs_time_options *options, gs_time_reader **out, gs_error *err);
void gs_time_reader_free(gs_time_reader *reader);

gs_time_units *gs_time_reader_units(gs_time_reader *reader);

/* The unit of all the times read so far; NULL unless they were all numbers, of one unit. */
const char *gs_time_reader_sole_unit(const gs_time_reader *reader);

/* Reads a time that a user typed, whatever the reader's formats. */
gs_status gs_time_read_constant(gs_time_reader *reader, const char *text, int64_t *out_us,
                                gs_error *err);

/* What else is known of a column's rows. Each may be NULL. */
typedef struct {
    const gs_column *dates;  /* for a value that is only a time of day */
    const gs_column *fields; /* the field that each value came from, if they differ */
    const gs_message *const *messages;
} gs_time_context;

/* Turns `column` into timestamps in UTC, in place where it can. */
void gs_time_read_column(gs_time_reader *reader, gs_column *column, gs_time_context context,
                         gs_faults *faults);

/* With no order, a date that can be read both ways is a fault; unless there is `evidence`, which is
 * borrowed, to note it in. */
void gs_time_reader_set_order(gs_time_reader *reader, gs_date_order order,
                              gs_date_evidence *evidence);

/* Whether `text` begins as 10:16 does. */
bool gs_is_time_of_day(gs_bytes text);
