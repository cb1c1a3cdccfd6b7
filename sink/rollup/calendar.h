/* Cuts time into the days of a time zone, or into equal parts of them. */
#pragma once
#include "core/period.h"
#include "ingest/mapping/time_zone.h"

typedef struct {
    gs_time_zone *zone;
    int64_t every_us;
} gs_calendar;

typedef struct {
    gs_period period;
    int32_t date; /* local, in days since 1970 */
} gs_calendar_slot;

/* The slot that holds an instant. Slots neither overlap nor leave gaps. */
gs_calendar_slot gs_calendar_slot_at(gs_calendar calendar, int64_t time_us);

/* The nearest start of a slot, at or before and at or after an instant. Instants beyond any that a
 * table can hold stay as they are. */
int64_t gs_calendar_round_down(gs_calendar calendar, int64_t time_us);
int64_t gs_calendar_round_up(gs_calendar calendar, int64_t time_us);

/* gs_calendar_round_down for many instants, which is quick while they lie within a few days. */
void gs_calendar_round_all_down(gs_calendar calendar, const int64_t *times_us, size_t count,
                                int64_t *starts_us);
