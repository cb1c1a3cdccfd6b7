/* Cuts time into the hours or the days of a time zone. */
#pragma once
#include "ingest/mapping/time_zone.h"
#include "table/data_file.h"

typedef struct {
    gs_time_zone *zone;
    gs_partitioning every;
} gs_calendar;

typedef struct {
    gs_period period;
    int32_t date; /* local, in days since 1970 */
} gs_calendar_slot;

/* The hour or the day that holds an instant. Slots neither overlap nor leave gaps. */
gs_calendar_slot gs_calendar_slot_at(gs_calendar calendar, int64_t time_us);

/* The nearest start of a slot, at or before and at or after an instant. Instants beyond any that a
 * table can hold stay as they are. */
int64_t gs_calendar_round_down(gs_calendar calendar, int64_t time_us);
int64_t gs_calendar_round_up(gs_calendar calendar, int64_t time_us);
