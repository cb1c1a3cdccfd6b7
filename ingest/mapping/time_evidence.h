/* What the survey of a file learns about how to read its times. */
#pragma once
#include "ingest/mapping/time_text.h"

#define GS_DATE_AMBIGUITY                                                                    \
    "could have the day or the month first; set time_format, to a pattern such as %d/%m/%Y " \
    "%H:%M:%S or %m/%d/%Y %H:%M:%S"

/* Empty when zeroed. */
typedef struct {
    unsigned proven;    /* each gs_date_order that some date can only be read in */
    char undecided[96]; /* the first that can be read in both, or "" */
    bool has_time;      /* some value was read */
    gs_error question;  /* about the first value that only a setting would make a time, or "" */
} gs_date_evidence;

/* Reads any common spelling, and returns the number of times that it could be: 0, 1 or 2. With no
 * `order`, 01/02/2024 could be two; unless there is `evidence` to note the doubt in. */
int gs_time_scan_any(gs_bytes text, gs_date_order order, gs_date_evidence *evidence,
                     gs_written_time *out);

/* Fails if the evidence leaves a date in doubt, or if no time was read and a setting would help. */
gs_status gs_time_resolve_order(const gs_date_evidence *evidence, gs_date_order *out,
                                gs_error *err);
