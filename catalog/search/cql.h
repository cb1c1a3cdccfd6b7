/* CQL2 as the SQL condition of a search. */
#pragma once
#include "catalog/search/cql_tree.h"
#include "catalog/search/plan.h"

/* `filter` is CQL2 JSON, or a string of CQL2 text. */
gs_status gs_cql_add_filter(gs_search_plan *plan, const json_t *filter, gs_error *err);

/* Both take a bare name. The second appends the value that records are sorted by. For a record that
 * is hidden from the viewer, a value that holds a link is null. */
gs_status gs_cql_check_sort_key(const char *name, gs_error *err);
void gs_cql_append_sort_key(const gs_search_plan *plan, const char *name, gs_buffer *sql);

/* ---- The parser of CQL2's text encoding ---- */
enum {
    GS_CQL_MAX_DEPTH = 64
};

/* CQL2 text as CQL2 JSON, in which a geometry is {"wkt": TEXT}. The caller releases `*out`. */
gs_status gs_cql_from_text(const char *text, json_t **out, gs_error *err);
