/* The section "source" of a config: Kafka topics, files, or an Iceberg table. */
#pragma once
#include "ingest/decoder.h"
#include "ingest/file_options.h"
#include "io/fs/fs.h"
#include "io/kafka/kafka.h"
#include "table/address.h"

#define GS_START_LATEST INT64_MAX

/* Where a table begins a topic that is new to it. Zeroed, at the earliest offset. */
typedef struct {
    bool by_time;
    int64_t value;     /* an offset, or milliseconds since 1970 */
    const char *group; /* unless NULL, at this consumer group's offsets instead */
} gs_kafka_start_point;

/* Borrows what it points to. */
typedef struct {
    gs_strings topics; /* names and patterns (kafka/topic_patterns.h); empty for other sources */
    gs_strings never_matched; /* the same, of what only a name may take */
    gs_kafka_options kafka;
    const char *group; /* NULL for one named after the table */
    gs_kafka_start_point start;
    gs_decoder_options decoder;

    gs_strings files; /* paths and URIs, not patterns; "-" is standard input */
    gs_file_options file;
    const char *folder;  /* the ledger names the files below it by their relative paths */
    const char *cluster; /* as in hdfs://nn, on which the URIs lie; NULL if there are none */
    gs_fs_options fs;    /* how to reach that cluster */

    gs_table_address iceberg; /* also reached with `fs` */
} gs_source_options;

/* `out` is NULL if the files are all local. */
static inline gs_status gs_source_open_cluster(const gs_source_options *source, gs_fs **out,
                                               gs_error *err)
{
    *out = NULL;
    return source->cluster ? gs_fs_open(source->cluster, &source->fs, out, err) : GS_OK;
}
