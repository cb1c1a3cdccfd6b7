/* Which events the feed publishes, where its messages go, and how they are encoded. */
#pragma once
#include "ingest/decoder.h"
#include "io/fs/fs.h"
#include "io/kafka/kafka.h"

typedef struct {
    const char *topic; /* NULL if there is no feed */
    gs_kafka_options kafka;
    gs_message_format format;

    const char *key;        /* the column of the messages' keys; NULL for the events' origins */
    const char *where;      /* NULL for all events */
    gs_strings where_reads; /* the columns that it names */
    gs_strings columns;     /* of a message; with none, all */

    /* Avro schemas go to the registry or, if that is NULL, beside the table. */
    const char *registry_url;
    const char *table_location;
    const gs_fs_options *table_fs;
} gs_feed_options;
