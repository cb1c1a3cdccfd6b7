/* The times that are believable for one record, and what they say about a number's unit. */
#pragma once
#include "ingest/mapping/time_format.h"
#include "ingest/mapping/time_zone.h"

/* The years 1900 to 2199, which no range can widen. */
#define GS_EARLIEST_TIME_US (-25567 * GS_DAY_US)
#define GS_LATEST_TIME_US (84006 * GS_DAY_US - 1)

/* 1981. A clock that was never set starts in 1970 or, in a GPS receiver, in 1980. */
#define GS_FIRST_LIKELY_TIME_US (4018 * GS_DAY_US)

typedef struct {
    int64_t from_us, until_us; /* both included */
    gs_time_zone *zone;        /* of times that name none */
} gs_time_window;

/* Gives the time in UTC, and says whether it lies in the window. */
bool gs_time_window_holds(gs_time_window window, gs_written_time written, int64_t *out_us);

/* Counts of the values that speak for each unit. Empty when zeroed. */
typedef struct {
    size_t of[GS_TIME_UNITS], total;
} gs_unit_votes;

/* A number has no vote if it is a time in no unit, or in two. */
void gs_unit_votes_add(gs_unit_votes *votes, const gs_number *number, gs_time_window window);

/* GS_TIME_UNITS if there was no vote. */
gs_time_unit gs_unit_votes_winner(const gs_unit_votes *votes);

/* Appends each format that would put `number` in the window, with its time, and says how many. */
size_t gs_time_window_append_readings(gs_time_window window, const gs_number *number,
                                      gs_buffer *out);
