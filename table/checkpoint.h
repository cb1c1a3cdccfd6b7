/* How far the table has read its sources. Every commit stores this in the table's properties and
 * in its snapshot's summary, together with the rows that it covers. */
#pragma once
#include "io/kafka/source_offset.h"
#include "table/commit.h"

#include <jansson.h>

#define GS_CHECKPOINT_KEY "geosluice.checkpoint"
#define GS_CONFIG_REVISION_KEY "geosluice.config-revision"
#define GS_LEDGER_FOLDER "_geosluice/ledger"

typedef struct {
    const char *source; /* a topic's name, which outlives the sink */
    int32_t partition;
    gs_source_offset from, to;
} gs_offset_range;

/* The source offsets that a batch of records spans. Empty when zeroed. */
typedef struct {
    GS_LIST(gs_offset_range) ranges; /* one for each partition */
    json_t *ledger; /* entries to set in the ledger of input files; a null removes one */
} gs_source_progress;

/* The range of one partition; NULL if `progress` has none. */
gs_offset_range *gs_source_progress_range(const gs_source_progress *progress, const char *source,
                                          int32_t partition);

/* Extends `progress` by `later`, which starts where it ends. */
void gs_source_progress_extend(gs_source_progress *progress, const gs_source_progress *later);
void gs_source_progress_free(gs_source_progress *progress);

typedef struct gs_checkpoint gs_checkpoint;

/* Fails if someone has rolled the table back, since the positions then cover rows that are gone. */
gs_status gs_checkpoint_read(const gs_table *table, gs_checkpoint **out, gs_error *err);
gs_checkpoint *gs_checkpoint_copy(const gs_checkpoint *checkpoint);
bool gs_checkpoint_equal(const gs_checkpoint *one, const gs_checkpoint *other);
void gs_checkpoint_free(gs_checkpoint *checkpoint);

/* Of the commit that last stored the checkpoint; 0 if there is none. */
int64_t gs_checkpoint_sequence_number(const gs_table *table);

/* The sources that have a position. The caller frees the list. */
gs_strings gs_checkpoint_sources(const gs_checkpoint *checkpoint);

gs_source_offset gs_checkpoint_position(const gs_checkpoint *checkpoint, const char *source,
                                        int32_t partition);

void gs_checkpoint_set_position(gs_checkpoint *checkpoint, const char *source, int32_t partition,
                                gs_source_offset position);
void gs_checkpoint_forget(gs_checkpoint *checkpoint, const char *source);

/* The parts of a checkpoint that other files give their meaning. A rollback leaves them. */
typedef enum {
    GS_CHECKPOINT_STARTS,   /* ingest/source/kafka/topic_start.h */
    GS_CHECKPOINT_RECOVERY, /* pipeline/exchange/overlap.h and saved_offsets.h */
} gs_checkpoint_part;

/* The first gives NULL for an absent part, and the second makes it. */
const json_t *gs_checkpoint_get_part(const gs_checkpoint *checkpoint, gs_checkpoint_part part);
json_t *gs_checkpoint_edit_part(gs_checkpoint *checkpoint, gs_checkpoint_part part);

/* Makes `change` store a checkpoint that covers the same rows as before, so with no snapshot. */
void gs_checkpoint_amend(const gs_checkpoint *checkpoint, gs_table_change *change);

/* Counts the changes of config that every worker must follow (pipeline/config/recorded.h). */
int64_t gs_config_revision(const gs_table *table);
gs_status gs_config_check_revision(const gs_table *table, int64_t revision, gs_error *err);

/* The table's mode: the record of the exchange that feeds it, or NULL if workers do so directly. */
const json_t *gs_checkpoint_exchange(const gs_checkpoint *checkpoint);

/* GS_CONFLICT unless that is `exchange`. */
gs_status gs_checkpoint_check_mode(const gs_checkpoint *checkpoint, const json_t *exchange,
                                   gs_error *err);

/* Makes `change` store the checkpoint, with that mode. */
void gs_checkpoint_change_mode(gs_checkpoint *checkpoint, json_t *exchange,
                               gs_table_change *change);

/* The caller owns `out`, an object with an entry for each input file. */
gs_status gs_checkpoint_ledger(const gs_checkpoint *checkpoint, const gs_table *table, json_t **out,
                               gs_error *err);

/* What a worker found in the table when it started, and must still find when it commits. */
typedef struct {
    const json_t *exchange; /* as gs_checkpoint_exchange gives it */
    int64_t config_revision;
} gs_commit_requirements;

/* Makes `change` move the checkpoint over `progress`. GS_CONFLICT unless that starts where the
 * table stands: this is the fence that keeps a stalled worker from adding rows twice. */
gs_status gs_checkpoint_advance(const gs_table *table, gs_commit_requirements requirements,
                                const gs_source_progress *progress, gs_table_change *change,
                                gs_error *err);

typedef enum {
    GS_ROLLBACK_STOP,
    GS_ROLLBACK_REINGEST, /* read again what the rollback removed */
    GS_ROLLBACK_SKIP,     /* leave it out */
} gs_rollback_policy;

/* If the table was rolled back, commits the checkpoint that `policy` chooses. */
gs_status gs_checkpoint_resolve_rollback(gs_table *table, gs_rollback_policy policy, gs_error *err);
