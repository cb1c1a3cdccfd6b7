/* The topics that a source's names and patterns stand for. A pattern begins with "^" and is a
 * regular expression, which need not match up to the end of a name. */
#pragma once
#include "ingest/source/options.h"

static inline bool gs_topic_is_pattern(const char *text)
{
    return *text == '^';
}

gs_status gs_topic_pattern_check(const char *pattern, gs_error *err);

/* Whether `source` reads `topic`, should it exist. */
bool gs_source_takes_topic(const gs_source_options *source, const char *topic);

/* Replaces `out` by the topics that are named, and then those that match now. Asks the brokers only
 * if there is a pattern. GS_NOT_FOUND if that leaves none. */
gs_status gs_topics_find(const gs_source_options *source, rd_kafka_t *client, gs_strings *out,
                         gs_error *err);

/* The same, with a client of its own. */
gs_status gs_topics_connect_and_find(const gs_source_options *source, gs_strings *out,
                                     gs_error *err);

/* Notices when other topics match. Set `source` and zero the rest. */
typedef struct {
    const gs_source_options *source;
    rd_kafka_t *client;
    int64_t next_look_ms;
} gs_topic_watch;

/* Whether gs_topics_find no longer gives `topics`. To be called often: it looks only as often as
 * the property topic.metadata.refresh.interval.ms says. */
bool gs_topic_watch_sees_change(gs_topic_watch *watch, const gs_strings *topics);
void gs_topic_watch_close(gs_topic_watch *watch);
