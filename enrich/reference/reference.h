/* A table's reference data: its layers and cells, with their history. The source of truth is the
 * reference log beside the table (enrich/reference/log.h); this keeps an indexed snapshot of it up
 * to date for any number of threads. */
#pragma once
#include "enrich/reference/options.h"

typedef struct gs_reference gs_reference;

/* For a worker: records the files that are new, checks the others against the log, loads the
 * snapshot and catches up with the topic. */
gs_status gs_reference_open(const gs_reference_options *options, gs_reference **out, gs_error *err);

/* Loads the snapshot as the log has it, writing nothing beside the table and needing neither Kafka
 * nor the files. Only a layer that no worker has recorded yet is read from its file. */
gs_status gs_reference_open_to_read(const gs_reference_options *options, gs_reference **out,
                                    gs_error *err);

/* Stops following. Snapshots that were taken stay valid. */
void gs_reference_close(gs_reference *reference);

/* Takes in what the log, and for a worker the topic, hold now. Not while following. */
gs_status gs_reference_catch_up(gs_reference *reference, gs_error *err);

/* From now on, a thread of its own keeps the snapshot current. */
void gs_reference_follow(gs_reference *reference);

/* These two are cheap, and safe on any thread. */

/* The caller releases the snapshot. `version` may be NULL. */
gs_reference_snapshot *gs_reference_current(gs_reference *reference, int64_t *version);

/* Fails if following has stopped for good, so that the snapshot may be stale. */
gs_status gs_reference_check(gs_reference *reference, gs_error *err);

/* Appends every rejected push, once, to a batch as gs_rejects_add makes it
 * (ingest/decoded_batch.h). */
gs_status gs_reference_rejects(gs_fs *fs, const char *location, gs_batch *rejects, gs_error *err);
