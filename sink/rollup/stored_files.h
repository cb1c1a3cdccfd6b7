/* The files of a rollup's table. Each holds one range of keys of one period. */
#pragma once
#include "sink/rollup/backlog.h"
#include "sink/rollup/range_key.h"

typedef struct {
    const gs_data_file *file;
    int64_t period_us;
    gs_key_range held;  /* from its first key to its last */
    gs_key_range owned; /* widened, so that a period's files own every key between them */
} gs_stored_file;

typedef struct {
    GS_LIST(gs_stored_file) valid; /* by period and key */
    gs_data_files outdated;        /* borrowed: those that are redone, or past the retention */
    int64_t expired_rows;          /* of the latter */
} gs_stored_files;

/* Borrows `scan`, which is of the rollup. The caller frees `out`, after a failure too. */
gs_status gs_stored_files_list(const gs_scan *scan, const gs_backlog *backlog, gs_stored_files *out,
                               gs_error *err);
void gs_stored_files_free(gs_stored_files *files);

/* The valid file that owns a key; NULL if the period has none. */
const gs_stored_file *gs_stored_files_owner(const gs_stored_files *files, int64_t period_us,
                                            int64_t key);
