/* Decoded records on their way to becoming events. */
#pragma once
#include "ingest/mapping/faults.h"
#include "ingest/message.h"

/* Owns `rows`, and borrows the rest. */
typedef struct {
    gs_batch rows;
    const gs_origin *origins; /* one a row */
    /* Appends the record that a row came from, for its reject. */
    void (*recall)(const void *context, size_t row, gs_buffer *out);
    const void *context;
    const gs_message *const *messages; /* one a row; NULL for a file's records */
} gs_records;

/* Adds to `rejects` each record that has a fault. */
void gs_records_reject(const gs_records *records, const gs_faults *faults, gs_batch *rejects);

/* Some of a set of records. It must not move once it is filled. Empty when zeroed. */
typedef struct {
    gs_records records;
    const gs_records *whole;
    uint32_t *places; /* of each row, in `whole` */
    gs_origin *origins;
    const gs_message **messages;
} gs_record_subset;

/* Takes the listed rows of `whole`, frees the others, and borrows the rest of it. */
void gs_record_subset_take(gs_record_subset *subset, gs_records *whole, const uint32_t *rows,
                           size_t count);
void gs_record_subset_free(gs_record_subset *subset);
