/* Where a table begins to read a topic. `source.kafka.start` is turned into offsets once, when the
 * table first meets the topic, and these are committed at once. A partition that is added later is
 * read from its first record, whatever `start` says. */
#pragma once
#include "ingest/source/options.h"
#include "table/checkpoint.h"

#include <stdatomic.h>

/* Replaces `topics` by those that the source has now, and commits the start of each that has none.
 * Unless `must_exist`, it waits for a missing topic, or for a group to hand over, as for an outage.
 * Gives up with GS_UNAVAILABLE once `stop` is set. */
gs_status gs_topic_starts_commit(gs_table *table, const gs_source_options *source, bool must_exist,
                                 const atomic_bool *stop, gs_strings *topics, gs_error *err);

/* Where to read a partition: at the table's position, or else at its start. GS_NO_OFFSET stands for
 * the earliest record, and an empty id for whichever the topic has. */
gs_source_offset gs_topic_next_position(const gs_checkpoint *checkpoint, const char *topic,
                                        int32_t partition);
