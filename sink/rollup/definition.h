/* Opens or creates a rollup's table, and empties it for a rebuild when its options have changed. */
#pragma once
#include "sink/rollup/watermark.h"

/* Changes nothing. GS_NOT_FOUND if the rollup has no table yet. */
gs_status gs_rollup_table_open(gs_fs *fs, const gs_rollup_options *options, gs_table **out,
                               gs_error *err);

typedef struct {
    const gs_rollup_options *options;
    const gs_schema *columns;
    gs_table_layout layout;
    int64_t retained_from_us; /* retention has dropped events before this */
} gs_rollup_definition;

/* Opens a table that has this definition. Refuses to empty one whose rows have outlived events. */
gs_status gs_rollup_definition_open(const gs_rollup_definition *definition, gs_fs *fs,
                                    gs_table **out, gs_error *err);
