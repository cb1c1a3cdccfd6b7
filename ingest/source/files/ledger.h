/* Which input files a table has read, and how far. A file is known by its contents, so that none is
 * read twice for having been moved or copied, and none is passed over though it has changed. */
#pragma once
#include "ingest/source/files/ledger_copies.h"

typedef struct {
    gs_fs *cluster; /* on which the paths that are URIs lie */
    const gs_strings *paths;
    const char *folder; /* the config's */
    bool skip_changed;
    const atomic_bool *stop; /* may be NULL; once it is set, planning ends as GS_UNAVAILABLE */
} gs_ledger_inputs;

/* Empty when zeroed. */
typedef struct {
    gs_planned_file *files; /* one for each path */
    size_t count;
    /* Those that the ledger does not have as done. They are in the order of reading. */
    GS_LIST(gs_input_file *) pending;
} gs_file_plan;

/* Finds what the table lacks of each file, and adds to `changes` what the ledger should learn. A
 * file that has only grown is read on; one that has changed otherwise is a failure, unless it is to
 * be skipped. So is one that goes on within a record that the table took as whole, though then only
 * that record is skipped. `out` borrows the paths and the cluster; free it whatever the result. A
 * file that the ledger lacks may be left for gs_input_file_complete_hash. */
gs_status gs_ledger_plan(json_t *ledger, const gs_ledger_inputs *inputs, gs_file_plan *out,
                         json_t *changes, gs_error *err);
void gs_file_plan_free(gs_file_plan *plan);
