/* What both back ends keep of a row of the journal, to test, order and count its record. */
#pragma once
#include "catalog/store/journal.h"

/* A record is counted under one value of each of these, of which two may hold several names. */
typedef enum {
    GS_TALLY_SOURCE,
    GS_TALLY_COLLECTION,
    GS_TALLY_PLATFORM, /* names with commas between them */
    GS_TALLY_THEMES,   /* a JSON array */
    GS_TALLY_MONTH,
    GS_TALLY_VALUES,
} gs_tally_value;

/* Borrows from the batch. Text that the row lacks is empty, and an open end is the start or the end
 * of time. */
typedef struct {
    gs_bytes kind, collection, id;
    int64_t revision, revised_us;
    bool is_deleted, is_record;
    gs_bytes document;

    /* Of a record. */
    int64_t time_us, start_us, end_us;
    gs_bytes geometry;  /* WKB; it has no data if there is no footprint */
    double cloud_cover; /* NaN for none */
} gs_entry;

gs_entry gs_entry_of_row(const gs_batch *rows, size_t row);

/* Sets `values`, which borrow from the batch and from `scratch`. */
void gs_tally_of_row(const gs_batch *rows, size_t row, gs_buffer *scratch,
                     gs_bytes values[GS_TALLY_VALUES]);
