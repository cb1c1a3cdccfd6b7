/* Converting local times to UTC, by the tz database that ICU carries. */
#pragma once
#include "core/status.h"

#include <stdint.h>

typedef struct gs_time_zone gs_time_zone;

/* `name` is "Europe/Dublin", "UTC" or an offset such as "+05:30". */
gs_status gs_time_zone_open(const char *name, gs_time_zone **out, gs_error *err);
void gs_time_zone_close(gs_time_zone *zone);

/* A clock time that a change of offset repeats or skips gets the offset from before the change. */
int64_t gs_time_zone_to_utc(gs_time_zone *zone, int64_t clock_us);
