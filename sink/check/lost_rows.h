/* Which of a source's events are the rows that a partition's damaged files have lost.
 *
 * A lost row is "identified" if its origin columns can still be read. Otherwise it is only
 * "bounded": such rows are the committed events within the bounds that the manifest gives for their
 * file, less those that the partition holds elsewhere. That would include an event that someone has
 * deleted, so the events found must be exactly as many as the rows lost. */
#pragma once
#include "ingest/source/source_reader.h"
#include "sink/check/repair.h"

typedef struct {
    gs_bytes sources[2]; /* with no data if unknown */
    int64_t partitions[2], offsets[2], times_us[2];
    bool lacks_first_offset; /* the whole file is lost, and no event yet has its lowest offset */
} gs_origin_bounds;

/* Empty when zeroed. */
typedef struct {
    gs_committed_offsets committed;
    gs_origin_set held; /* by rows that can be read */

    gs_origin_bitmap identified_offsets;
    gs_origin_set identified, identified_or_deleted;
    int64_t identified_lost, identified_found;

    GS_LIST(gs_origin_bounds) bounds;
    int64_t bounded_lost, bounded_found;
} gs_lost_rows;

void gs_lost_rows_free(gs_lost_rows *lost);

void gs_lost_rows_add_identified(gs_lost_rows *lost, const gs_batch *origins);

/* Borrows `file`. */
void gs_lost_rows_add_bounded(gs_lost_rows *lost, const gs_data_file *file, const gs_schema *schema,
                              int64_t rows);

/* For a gs_source_request. The second goes by the origin alone. */
gs_offset_span gs_lost_rows_span(const gs_lost_rows *lost, gs_bytes source, int32_t partition);
bool gs_lost_rows_may_include(const gs_lost_rows *lost, gs_row_origin origin);

/* A visitor for the partition's other files, once all lost rows have been added. */
gs_origin_visitor gs_lost_rows_note_held;

/* Drops the events that are not lost rows, and counts the others as found. */
void gs_lost_rows_pick(gs_lost_rows *lost, gs_batch *events);

typedef enum {
    GS_FOUND_ALL,
    GS_FOUND_SOME,   /* the source no longer has the others */
    GS_FOUND_OTHERS, /* some of the events cannot be lost rows, and there is no telling which */
} gs_lost_rows_verdict;

gs_lost_rows_verdict gs_lost_rows_judge(const gs_lost_rows *lost);
