/* Where a run's records come from. The table says where to read: a source never trusts its own
 * memory of what was committed. */
#pragma once
#include "ingest/decoded_batch.h"
#include "ingest/source/options.h"
#include "io/kafka/reader.h"
#include "table/checkpoint.h"

#include <stdatomic.h>

typedef enum {
    GS_SOURCE_READING,
    GS_SOURCE_NEEDS_SEEK, /* rebalanced or paused: flush, then seek to the committed offsets */
    GS_SOURCE_CAUGHT_UP,  /* with what the source held when the run began */
} gs_source_state;

/* What one read of a source gives. Empty when zeroed. */
typedef struct {
    /* Kafka's records come as messages, for any thread to decode. A file's come decoded, since
     * only decoding shows where each ends. */
    GS_LIST(gs_message) messages;
    gs_kafka_messages polled; /* owns their bytes */
    gs_decoded_batch decoded;
    gs_source_progress progress;

    gs_source_state state;
    bool precedes_gap;  /* so the source cannot go on until this is committed */
    int64_t backlog;    /* records known to be waiting; -1 if their number is unknown */
    bool is_behind;     /* so many are that catching up comes before freshness and upkeep */
    int64_t peer_count; /* about how many other workers share the source */
} gs_source_batch;

/* Gives the messages back to Kafka's client, once they are decoded. */
void gs_source_batch_release_messages(gs_source_batch *batch);
void gs_source_batch_free(gs_source_batch *batch);

/* Of its messages and its rows. */
size_t gs_source_batch_bytes(const gs_source_batch *batch);

enum {
    /* Pausing throws away what Kafka has sent ahead, so a short wait is better spent blocked. */
    GS_PAUSE_AFTER_MS = 3000
};

/* From the command line of a run. The first three let it go on past a mismatch with the table. */
typedef struct {
    bool skip_gaps;
    bool keep_offsets; /* in a topic that has a new id */
    bool skip_changed_files;
    bool until_end;
    const atomic_bool *stop; /* may be NULL; once it is set, a long seek gives up */
} gs_source_flags;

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

    /* These two are called on the committing thread, before and after a commit. The first gives
     * GS_CONFLICT if a topic is no longer the one that the records came from. */
    gs_status (*verify_topic_id)(gs_source *source, const gs_source_progress *progress,
                                 gs_error *err);
    void (*committed)(gs_source *source, const gs_source_progress *progress);
};

/* Calls the source's own, if it has one, and waits out an outage. */
gs_status gs_source_verify_topic_id(gs_source *source, const gs_source_progress *progress,
                                    gs_error *err);
