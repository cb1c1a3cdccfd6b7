/* One thread's chunk, on its way from the input's records to the output's rows. */
#pragma once
#include "pipeline/batch/run.h"

enum {
    GS_BAD_ROWS_REPORTED = 10
};

struct gs_enrich_worker {
    gs_enrich_run *run;
    gs_enricher *enricher; /* NULL until the worker's first chunk */

    gs_file_chunk chunk;
    gs_faults faults; /* of the transform */
    gs_batch events, rejects;

    gs_batch out;       /* with the columns of the run's `layout` */
    gs_buffer text;     /* what the output's `format` made of `out` */
    size_t bad_rows;    /* among them */
    gs_strings reports; /* of the first bad rows */
};

void gs_enrich_add_workers(gs_enrich_run *run, size_t count);
void gs_enrich_free_workers(gs_enrich_run *run);

/* Takes the chunk's rows, makes events of them, and gives `out` the input's columns as the
 * transform leaves them. It must get the chunks in order, since the first ones settle the units of
 * times. */
void gs_enrich_map_rows(gs_enrich_worker *worker);

/* Gives `out` the ids, and drops the rows that were filtered. Any number of workers may at once. */
gs_status gs_enrich_finish_rows(gs_enrich_worker *worker, gs_error *err);

/* Fails for a record that is not even a row: it cannot be written, and must not be left out. */
gs_status gs_enrich_check_records(const gs_file_chunk *chunk, gs_error *err);
