/* CQL2 as SQL over the index. */
#pragma once
#include "catalog/search/plan.h"

/* `filter` is CQL2 JSON, or a string of CQL2 text. */
gs_status gs_cql_add_filter(gs_search_plan *plan, const json_t *filter, gs_error *err);

/* Appends a property's value, as records are sorted by it. For a record that is hidden from the
 * viewer, a value that holds a link is null. */
gs_status gs_cql_append_property(const gs_search_plan *plan, const char *name, gs_buffer *sql,
                                 gs_error *err);

/* Without "properties." before it. */
const char *gs_cql_bare_name(const char *name);

/* ---- The parser of CQL2's text encoding ---- */
enum {
    GS_CQL_MAX_DEPTH = 64
};

/* CQL2 text as CQL2 JSON, in which a geometry is {"wkt": TEXT}. The caller releases `*out`. */
gs_status gs_cql_from_text(const char *text, json_t **out, gs_error *err);
