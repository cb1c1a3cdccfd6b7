/* Finds the rows in a spatial filter's ranges of geoids without reading the geoids.
 *
 * The filter needs the positions anyway, and a position gives its geoid. So in a row group that is
 * sorted by geoid, a binary search of the fetched positions finds the rows. Fetching a page of each
 * coordinate takes less time than expanding one page of geoids. */
#pragma once
#include "query/scan/condition.h"
#include "query/scan/row_spans.h"

enum {
    GS_COORDINATES = 2 /* the longitude, and then the latitude */
};

/* One thread's search. Empty when zeroed. */
typedef struct {
    const gs_schema *wanted;
    const gs_condition *among; /* NULL until it has taken one */
    gs_parquet_file *file;
    size_t row_group;
    struct {
        size_t column; /* of `wanted` */
        int leaf;
        gs_buffer room;
    } coordinates[GS_COORDINATES];
} gs_position_search;

void gs_position_search_free(gs_position_search *search);

/* Call before each row group. Borrows `wanted`, the columns that the scan reads by page. If that is
 * NULL, the search takes no condition. */
void gs_position_search_reset(gs_position_search *search, const gs_schema *wanted);

/* Takes on a GS_CONDITION_IN that every row must pass, unless it has one already, or that or the
 * row group does not suit. Borrows `file` and `among`. */
bool gs_position_search_take(gs_position_search *search, gs_parquet_file *file, size_t row_group,
                             const gs_condition *among);

/* Narrows `spans` to the rows that may pass, and appends their positions to those two columns of
 * `rows`, which has the wanted columns. */
gs_status gs_position_search_run(gs_position_search *search, gs_row_spans *spans, gs_batch *rows,
                                 uint64_t *fetched, gs_error *err);
