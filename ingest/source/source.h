/* Where a run's records come from. The table says where to read: a source never trusts its own
 * memory of what was committed. */
#pragma once
#include "ingest/decoded_batch.h"
#include "ingest/source/options.h"
#include "table/checkpoint.h"

#include <stdatomic.h>

typedef enum {
    GS_SOURCE_READING,
    GS_SOURCE_NEEDS_SEEK, /* commit what was read, then seek */
    GS_SOURCE_CAUGHT_UP,  /* with what there was when the run began */
} gs_source_state;

/* One read. Empty when zeroed. */
typedef struct {
    gs_decoded_batch decoded;
    gs_progress progress;
    gs_source_state state;
    bool precedes_gap; /* so the source cannot go on until this is committed */
    int64_t backlog; /* records known to be waiting; -1 if some are, and their number is unknown */
    int64_t peer_count; /* about how many other workers share the source */

    /* Once enriched. */
    int64_t reference_version;
    gs_buffer partition_ids; /* a byte for each event */
    gs_buffer load;          /* this worker's, if it has just been measured */
} gs_source_batch;

static inline size_t gs_source_batch_events(const gs_source_batch *batch)
{
    size_t count = 0;
    for (size_t i = 0; i < batch->decoded.events.count; i++)
        count += batch->decoded.events.items[i].rows;
    return count;
}

static inline size_t gs_source_batch_bytes(const gs_source_batch *batch)
{
    size_t bytes = gs_batch_size(&batch->decoded.rejects);
    for (size_t i = 0; i < batch->decoded.events.count; i++)
        bytes += gs_batch_size(&batch->decoded.events.items[i]);
    return bytes;
}

enum {
    /* Pausing throws away what Kafka has sent ahead, so a short wait is better spent blocked. */
    GS_PAUSE_AFTER_MS = 3000
};

/* The ways on that an operator can choose when a source no longer matches the table. */
typedef struct {
    bool skip_gaps;
    bool keep_offsets; /* in a topic that has a new id */
    bool skip_changed_files;
    bool until_end;
    const atomic_bool *stop; /* may be NULL; once it is set, a long seek gives up */
} gs_source_choices;

typedef struct gs_source gs_source;

/* The calls that can fail try once: GS_UNAVAILABLE is the caller's to wait out. */
struct gs_source {
    gs_status (*seek)(gs_source *source, const gs_checkpoint *checkpoint, gs_error *err);
    gs_status (*read)(gs_source *source, gs_source_batch *out, gs_error *err);

    /* Whether the table holds all that there was when the run began. */
    bool (*is_finished)(gs_source *source, const gs_checkpoint *checkpoint);
    void (*close)(gs_source *source);

    /* The rest may be NULL. */

    /* Called about twice a second while the run cannot read. */
    void (*pause)(gs_source *source);

    /* Called on the sink's thread, around a commit. GS_CONFLICT if the records are not what
     * `progress` says they are. */
    gs_status (*verify_topic_id)(gs_source *source, const gs_progress *progress, gs_error *err);
    void (*committed)(gs_source *source, const gs_progress *progress);
};

/* Borrows its arguments. */
gs_source *gs_file_source_new(const gs_source_options *options, const gs_table *table,
                              gs_mapping *mapping, gs_source_choices choices);
