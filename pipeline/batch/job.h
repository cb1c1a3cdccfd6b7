/* Enrichment without a table: files in, the same rows out with their ids after them. */
#pragma once
#include "enrich/enricher.h"
#include "ingest/file_options.h"
#include "ingest/mapping/mapping.h"
#include "io/fs/fs.h"
#include "table/metastore/metastore.h"

/* Borrows what it points to. */
typedef struct {
    const char *input;             /* a file, a folder, a table, or "-" for standard input */
    const gs_metastore *metastore; /* if set, `input` is a table's name there */
    gs_file_options file;
    const char *output; /* NULL for CSV on standard output */
    gs_fs_options fs;
    gs_mapping_options fields; /* with no setting about time, none is read */
    gs_enrich_options enrich;
    void (*on_progress)(uint64_t rows);

    /* For a folder of output. */
    size_t shard, shards; /* this process takes every `shards`th file, from number `shard` - 1 */
    size_t sort_bytes;    /* of rows in one file */
} gs_enrich_job;

/* In both, a row that could not become an event stays, with empty ids. Those and the totals are
 * logged. */

/* Writes the rows in their order. */
gs_status gs_enrich_to_file(const gs_enrich_job *job, gs_error *err);

/* Writes the sorted Parquet files that a mirror of the input still lacks. */
gs_status gs_enrich_to_folder(const gs_enrich_job *job, gs_error *err);
