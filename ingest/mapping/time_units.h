/* The unit of each field that holds times as numbers. It is settled once, from the first values,
 * and kept with the table: a guess for each value would take a millisecond clock that is stuck in
 * January 1970 for the seconds of today. */
#pragma once
#include "ingest/mapping/time_format.h"
#include "table/table.h"

typedef struct {
    char *field;       /* in lower case, without punctuation */
    gs_time_unit unit; /* GS_TIME_UNITS until it is settled */
    bool is_in_table;
    uint64_t voted_in; /* the last batch whose values were counted, from 1 */
} gs_field_unit;

/* Empty when zeroed. */
typedef GS_LIST(gs_field_unit) gs_time_units;

void gs_time_units_free(gs_time_units *units);

/* The field's entry, which is made if there is none. Its address lasts until the next is made. */
gs_field_unit *gs_time_units_find(gs_time_units *units, gs_bytes field);

/* Takes over the units that the table has. */
gs_status gs_time_units_load(gs_time_units *units, const gs_table *table, gs_error *err);

/* Puts the units that were settled since the last call on record. If another worker was first, and
 * chose otherwise, takes over its choice and gives GS_UNAVAILABLE: the batch must be read again. */
gs_status gs_time_units_commit(gs_time_units *units, gs_table *table, gs_error *err);
