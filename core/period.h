/* A period of time: from one instant up to, and not including, another. */
#pragma once
#include "core/timestamp.h"

typedef struct {
    int64_t from_us, until_us;
} gs_period;

#define GS_ALL_TIME ((gs_period){GS_START_OF_TIME, GS_END_OF_TIME})
#define GS_NO_TIME ((gs_period){GS_END_OF_TIME, GS_START_OF_TIME})

static inline bool gs_period_is_empty(gs_period period)
{
    return period.from_us >= period.until_us;
}

/* With & and not &&, so that look-ups do not branch. */
static inline bool gs_period_holds(gs_period period, int64_t time_us)
{
    return (period.from_us <= time_us) & (time_us < period.until_us);
}

static inline bool gs_period_covers(gs_period period, gs_period other)
{
    return period.from_us <= other.from_us && other.until_us <= period.until_us;
}

static inline gs_period gs_periods_common(gs_period a, gs_period b)
{
    return (gs_period){GS_MAX(a.from_us, b.from_us), GS_MIN(a.until_us, b.until_us)};
}

/* The shortest period that holds both. Either may be GS_NO_TIME. */
static inline gs_period gs_periods_span(gs_period a, gs_period b)
{
    return (gs_period){GS_MIN(a.from_us, b.from_us), GS_MAX(a.until_us, b.until_us)};
}

static inline bool gs_periods_overlap(gs_period a, gs_period b)
{
    return !gs_period_is_empty(gs_periods_common(a, b));
}
