/* What enriching into a file and into a folder share, in the order of its use. */
#pragma once
#include "ingest/source/files/reader.h"
#include "pipeline/batch/job.h"

typedef struct gs_enrich_worker gs_enrich_worker;

/* Where the rows of a file go, a chunk at a time. */
typedef struct {
    /* Optional. Appends the rows as text, on any number of threads at once. */
    void (*format)(void *context, const gs_batch *rows, gs_buffer *text);
    /* Gets the chunks that have rows, in order, and empties `text`. */
    gs_status (*write)(void *context, const gs_batch *rows, gs_buffer *text, gs_error *err);
    void *context;
} gs_enrich_output;

typedef struct {
    const gs_enrich_job *job;
    char *input; /* the job's, in the spelling that `files` start with */
    gs_listing files;
    gs_table_files *table; /* NULL unless the input is an Iceberg table */

    gs_timestamp_text now;
    gs_mapping_options fields;
    gs_mapping *mapping;             /* of the rows */
    gs_input_reader_options reading; /* with another mapping, for the thread that is reading */
    gs_reference_snapshot *reference_snapshot;
    gs_enrich_worker *workers; /* one a thread */
    size_t worker_count;

    const char *input_name;
    gs_input_reader *reader;
    gs_origin next_record;
    gs_enrich_output output;

    gs_schema fields_read; /* of all files so far, before the transform */
    gs_schema inputs, ids; /* the two halves of a row of output */
    gs_schema layout;      /* both, under the names that they are written with */
    uint64_t rows, bad_rows, filtered_rows;
} gs_enrich_run;

/* Close `run` whatever the result. */
gs_status gs_enrich_open(const gs_enrich_job *job, gs_enrich_run *run, gs_error *err);
void gs_enrich_close(gs_enrich_run *run);

/* Fills `files` afresh, unless they are a snapshot's. */
gs_status gs_enrich_list_files(gs_enrich_run *run, gs_error *err);

/* Turns to the start of a file. Borrows `path`. */
gs_status gs_enrich_start_file(gs_enrich_run *run, const char *path, gs_error *err);

/* Checks the columns of the file just started, and adds those that `inputs` lacks. */
gs_status gs_enrich_learn_columns(gs_enrich_run *run, gs_error *err);

gs_status gs_enrich_load_references(gs_enrich_run *run, gs_error *err);

/* Whether enrichment gives rows a column of this name. */
bool gs_enrich_adds(const gs_enrich_run *run, const char *name);

/* Gives `layout` its columns. */
void gs_enrich_lay_out(gs_enrich_run *run, bool is_csv);

/* Passes all the rows of the file just started to `output`, with their ids. */
gs_status gs_enrich_file(gs_enrich_run *run, gs_enrich_output output, gs_error *err);

void gs_enrich_log_totals(const gs_enrich_run *run);

/* Puts the name of the current file before a failure's message. */
gs_status gs_enrich_blame_file(const gs_enrich_run *run, gs_status status, gs_error *err);

/* Fails with the reason of one of `rejects`. */
gs_status gs_enrich_fail_on_reject(const gs_batch *rejects, size_t row, gs_error *err);
