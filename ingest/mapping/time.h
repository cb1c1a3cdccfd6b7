/* Reads a column of any type as event times. */
#pragma once
#include "core/column.h"
#include "ingest/mapping/faults.h"
#include "ingest/mapping/time_text.h"

typedef struct gs_time_reader gs_time_reader;

/* `format` and `zone` are as in gs_mapping_options, and borrowed. */
gs_status gs_time_reader_new(const char *format, const char *zone, gs_time_reader **out,
                             gs_error *err);
void gs_time_reader_free(gs_time_reader *reader);

/* Reads a time that a user typed, whatever the reader's format. */
gs_status gs_time_read_constant(gs_time_reader *reader, const char *text, int64_t *out_us,
                                gs_error *err);

/* Turns `column` into timestamps in UTC, in place where it can. `dates`, which may be NULL, gives
 * the day of a value that is only a time of day. */
void gs_time_read_column(gs_time_reader *reader, gs_column *column, const gs_column *dates,
                         gs_faults *faults);

/* What a file's dates say about the order of day and month. Empty when zeroed. */
typedef struct {
    unsigned proven;    /* each gs_date_order that some date can only be read in */
    char undecided[96]; /* the first that can be read in both, or "" */
} gs_date_evidence;

/* Fails if the evidence leaves a date in doubt. */
gs_status gs_time_resolve_order(const gs_date_evidence *evidence, gs_date_order *out,
                                gs_error *err);

/* With no order, a date that can be read both ways is a fault; unless there is `evidence`, which is
 * borrowed, to note it in. */
void gs_time_reader_set_order(gs_time_reader *reader, gs_date_order order,
                              gs_date_evidence *evidence);

/* Whether `text` begins as 10:16 does. */
bool gs_is_time_of_day(gs_bytes text);
