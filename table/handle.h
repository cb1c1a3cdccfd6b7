/* What a table handle holds. */
#pragma once
#include "table/metadata_json.h"
#include "table/table.h"
#include "table/versions.h"

struct gs_table {
    gs_metadata_versions versions;
    gs_metadata_version version;
    json_t *metadata; /* the version's, and never changed: a commit makes a new tree */
    gs_schema schema;
    gs_strings sorted_by;
};

/* As gs_table_refresh, leaving the hint alone. */
gs_status gs_table_reload(gs_table *table, gs_error *err);

/* Makes `metadata` the table's next version, and moves the handle on, unless another writer got
 * there first. After a failure the outcome is unknown. */
gs_status gs_table_swap(gs_table *table, json_t *metadata, bool *won, gs_error *err);
