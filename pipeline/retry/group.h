/* The rejects of some files, which one commit of a retry replaces. */
#pragma once
#include "pipeline/retry/retry.h"
#include "table/rejects/counts.h"

/* Empty when zeroed. */
typedef struct {
    gs_reject_files files;
    gs_batch rejects;

    /* Once they are retried. */
    gs_decoded_batch outcome; /* with every reject that remains */
    gs_retry_totals totals;
    bool has_changed;
    bool is_unfinished; /* some had to wait, for lack of room */
} gs_reject_group;

/* Reads some of `paths`, from `*next` on, and moves that past them. */
gs_status gs_reject_group_read(gs_reject_group *group, const gs_table *table,
                               const gs_strings *paths, size_t *next, gs_error *err);

/* Takes no more records once their events hold `room_bytes`. */
gs_status gs_reject_group_retry(gs_reject_group *group, const gs_table *table,
                                gs_source_reader *reader, size_t room_bytes, gs_error *err);

void gs_reject_group_free(gs_reject_group *group);
