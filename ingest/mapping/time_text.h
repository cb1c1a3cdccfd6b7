/* Parsing dates and times in the formats that people and loggers write. */
#pragma once
#include "core/timestamp.h"

/* The ways to read a date such as 01/02/2024. A set of them is their sum. */
typedef enum {
    GS_ORDER_UNKNOWN = 0,
    GS_DAY_FIRST = 1,
    GS_MONTH_FIRST = 2,
} gs_date_order;

/* Reads any common format. Returns false if `text` is none, or if it is a date like 01/02/2024 that
 * is impossible in `order`. */
bool gs_time_scan(gs_bytes text, gs_date_order order, gs_written_time *out);

/* Reads "Z", "UTC", "+01:00", "GMT-5" and the like. */
bool gs_time_scan_offset(gs_bytes text, int64_t *offset_us);
