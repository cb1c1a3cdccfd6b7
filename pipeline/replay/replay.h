/* Enriches a range of the table's rows again, with all the reference versions that are known now,
 * and swaps them in beside live writers. */
#pragma once
#include "pipeline/table_context.h"

#include <stdatomic.h>

typedef struct {
    uint64_t rows_read, rows_to_read; /* of the files that the range touches */
    uint64_t replayed;                /* rows of the range that have been swapped in */
    uint64_t removed;                 /* and those that the config now leaves out */
    int64_t reached_us;               /* all before this has been */
} gs_replay_progress;

typedef struct {
    gs_period range;
    bool from_topic;      /* decode the rows' messages again, too */
    bool confirm_changes; /* to the config that the table has recorded */
    gs_file_change changed_layers;
    int64_t changed_from_us;

    const atomic_bool *stop;
    void (*on_progress)(void *context, const gs_replay_progress *progress);
    void *context;
} gs_replay_options;

/* `out` says how far it came, after a failure too. */
gs_status gs_replay(gs_table_context *table_context, const gs_replay_options *options,
                    gs_replay_progress *out, gs_error *err);
