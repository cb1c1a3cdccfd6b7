/* A folder of output, compared with its input. The names of its files are its only record:
 *
 *     dt=1/part-7.snappy.orc  ->  dt=1/part-7.HASH.1.parquet, ..., dt=1/part-7.HASH.parquet
 *
 * HASH covers the job's options and the input file's name, size and time. The file with no number
 * is written last, and so says that the input file is done. */
#pragma once
#include "pipeline/batch/run.h"

typedef struct {
    char *stem; /* the path of its files, up to and including the hash */
    bool is_done;
} gs_mirror_entry;

typedef struct {
    gs_fs *fs;
    char *folder;
    uint64_t job_hash;

    GS_LIST(gs_mirror_entry) entries; /* one for each of the run's files */
    size_t missing;
    gs_strings drafts; /* left by processes that were killed */
} gs_mirror;

/* `run` has its references. Close `out` whatever the result. */
gs_status gs_mirror_open(const gs_enrich_run *run, gs_mirror *out, gs_error *err);
void gs_mirror_close(gs_mirror *mirror);

/* Looks at the folder. Refuses one with a file that this job would not write, since readers would
 * take its rows too. */
gs_status gs_mirror_compare(gs_mirror *mirror, const gs_enrich_run *run, gs_error *err);

/* Adds a file of an entry: that of a `number` from 1, or with 0 its last. */
gs_status gs_mirror_add(gs_mirror *mirror, const char *stem, size_t number, gs_bytes contents,
                        gs_error *err);

/* Makes _SUCCESS say whether anything was missing at the last look. */
gs_status gs_mirror_declare(gs_mirror *mirror, gs_error *err);

/* Tells one `enrich` job from another, so that a folder never mixes the output of two. A hash of
 * all but the input that decides what is written: the options, and the contents of the layers and
 * cells, which are loaded. It is the same wherever their files lie. */
uint64_t gs_enrich_job_hash(const gs_enrich_run *run);
