/* What run_setup.c assembles and run.c drives. */
#pragma once
#include "ingest/source/kafka/table_group.h"
#include "ingest/source/kafka/topic_patterns.h"
#include "pipeline/flow.h"
#include "pipeline/maintain.h"
#include "pipeline/run.h"
#include "sink/rollup/rollups.h"

struct gs_run {
    const gs_settings *settings;
    gs_run_options options;
    gs_table_context events;
    gs_table_group group; /* empty if the source is files */
    gs_strings topics;    /* those that are being read */
    gs_topic_watch topic_watch;
    atomic_bool has_other_topics; /* so the flows must end, and start again with those */
    bool has_recorded_config;
    gs_commit_requirements requirements;

    gs_stages stages; /* the run owns what it points to */
    size_t stage_threads;
    gs_privacy *privacy;
    gs_mapping *mapping; /* the source's, unless that is Kafka */
    gs_first_records first_records;
    gs_reject_watch reject_watch;
    gs_strings declared_columns;
    gs_feed *feed;
    gs_conformer *feed_conformer; /* NULL unless the feed comes before the exchange */
    gs_sink *sink;

    gs_rollups *rollups;
    gs_upkeep_thread *upkeep_thread;
    gs_source_lag lag;
    atomic_bool has_failed; /* one flow has, so the other must end */
};

static inline bool gs_run_reads_kafka(const gs_run *run)
{
    return run->settings->source.topics.count > 0;
}
