/* Lists of stretches of event time. */
#pragma once
#include "table/data_file.h"

typedef GS_LIST(gs_period) gs_periods;

/* Puts them in order, and joins those that overlap, meet or are less than `gap_us` apart. */
void gs_periods_join(gs_periods *periods, int64_t gap_us);
