/* The reference log: the history of a table's layers and cells, in <location>/_geosluice/reference:
 *
 *     log/N.json            entry N, created once, so that racing workers agree on one order
 *     rows/NAME.parquet     a file's features, feature changes, or rejected pushes
 *
 * An entry lists every dataset, file and topic offset, so a reader needs only the last entry. Its
 * number is the table's reference version. */
#pragma once
#include "core/batch.h"
#include "core/random.h"
#include "enrich/reference/options.h"
#include "io/kafka/source_offset.h"

typedef struct {
    char text[17];
} gs_file_digest;

/* A layer or the cell list, as the log has it. Each of its files is named by the digest of its
 * features. The baseline is the file that holds from the start of time. */
typedef struct {
    char *name;
    gs_file_digest baseline;
    int64_t baseline_version;
    gs_file_digest file;  /* the one that workers must have: the baseline, or a later one */
    int64_t file_from_us; /* GS_START_OF_TIME if it is the baseline */
    gs_strings earlier_files;
} gs_reference_dataset;

/* A Parquet file of the changes, or the rejects, that consecutive entries added. */
typedef struct {
    gs_uuid name;
    int64_t last_version, size;
} gs_reference_segment;

typedef GS_LIST(gs_reference_segment) gs_reference_segments;

/* How far a metadata topic has been read. */
typedef struct {
    char *name;
    char id[32], former_id[32];
    GS_LIST(gs_source_offset) partitions; /* their own ids are empty */
} gs_topic_position;

/* Zeroed, it is the entry before the first. */
typedef struct {
    int64_t version;
    gs_uuid id, log_id;
    GS_LIST(gs_reference_dataset) datasets;
    GS_LIST(gs_topic_position) topics;
    gs_reference_segments changes, rejects;
} gs_reference_entry;

gs_reference_entry gs_reference_entry_copy(const gs_reference_entry *entry);

/* A copy with the next number and an id of its own. */
gs_reference_entry gs_reference_entry_after(const gs_reference_entry *entry);
void gs_reference_entry_free(gs_reference_entry *entry);

/* NULL if absent. Datasets' names are compared without case. */
gs_reference_dataset *gs_reference_entry_dataset(const gs_reference_entry *entry, const char *name);
gs_topic_position *gs_reference_entry_topic(const gs_reference_entry *entry, const char *name);

/* Borrows both. */
typedef struct {
    gs_fs *fs;
    const char *location;
} gs_reference_log;

/* The caller frees the path, which is of the log's own folder if `name` is "". */
char *gs_reference_log_path(gs_reference_log log, const char *name);

/* The caller frees `out` whatever the result. GS_NOT_FOUND if there is no such entry. */
gs_status gs_reference_log_entry(gs_reference_log log, int64_t version, gs_reference_entry *out,
                                 gs_error *err);

/* Replaces `entry` with the last one, unless it is the last. */
gs_status gs_reference_log_catch_up(gs_reference_log log, gs_reference_entry *entry, gs_error *err);

/* Adds `entry`, which comes after `parent`. GS_CONFLICT if another worker was first. */
gs_status gs_reference_log_append(gs_reference_log log, const gs_reference_entry *parent,
                                  const gs_reference_entry *entry, gs_error *err);

typedef gs_status gs_reference_entry_reader(gs_reference_log log, const gs_reference_entry *entry,
                                            void *context, gs_error *err);

/* Calls `read` with the last entry, looking on from `known`. If that fails while there is a newer
 * one, whose writer may have merged the segments away, it is called again with that. */
gs_status gs_reference_log_read_last(gs_reference_log log, const gs_reference_entry *known,
                                     gs_reference_entry_reader *read, void *context, gs_error *err);
