/* A search, parsed and checked once for both back ends.
 *
 * A match has the terms that `facets` and `ranks` ask for, and meets the SQL condition `where`.
 * That condition is the one definition of what a period, a shape or a filter means: SQLite runs it
 * within the index, and it is run in memory on the candidates that OpenSearch returns. The other
 * members let a back end narrow those candidates. */
#pragma once
#include "catalog/search/entry.h"
#include "catalog/search/functions.h"
#include "catalog/search/index.h"
#include "catalog/search/search.h"
#include "catalog/search/terms.h"

enum {
    GS_SEARCH_LIMIT_MS = 60 * 1000
};

typedef struct gs_search_plan {
    gs_catalog *catalog;
    const gs_search *search;
    gs_index_reader *reader;
    json_t *hidden;

    gs_strings facets; /* each is a list of terms, of which a match has one */
    json_t *ranks;     /* as gs_free_text_ranks gives them; NULL without "q" */
    gs_buffer where;   /* over `entries e` and `documents`: each condition after " AND " */

    gs_shapes shapes;               /* that `where` names */
    json_t *filter;                 /* CQL2 JSON, or NULL */
    int64_t from_us, until_us;      /* what a record's span must overlap */
    int64_t earliest_us, latest_us; /* where its own time must lie */
} gs_search_plan;

/* Begins a read of the index. Without `ranked`, there is at most one rank. Call gs_search_plan_end
 * whatever the result. */
gs_status gs_search_plan_build(gs_catalog *catalog, const gs_search *search, bool ranked,
                               gs_search_plan *out, gs_error *err);

/* As gs_catalog_end_read. */
gs_status gs_search_plan_end(gs_search_plan *plan, gs_status status, gs_error *err);

static inline const char *gs_search_plan_kind(const gs_search_plan *plan)
{
    return plan->search->of_collections ? GS_COLLECTION : GS_ITEM;
}

/* Adds so many matches that have these values to a result of gs_catalog_count. */
void gs_counts_add(json_t *counts, const gs_search_plan *plan,
                   const char *const values[GS_TALLY_VALUES], int64_t count);

/* ---- For the parts of a search ---- */

/* NULL if it is absent or null. */
const json_t *gs_search_plan_parameter(const gs_search_plan *plan, const char *name);

/* A parameter's strings as a list, or NULL if it is absent. The caller releases `*out`. */
gs_status gs_search_plan_texts(const gs_search_plan *plan, const char *name, json_t **out,
                               gs_error *err);

/* Every match has one of an array of strings as its value of a facet. */
void gs_search_plan_require_facet(gs_search_plan *plan, const char *facet, const json_t *values);

/* Takes the shape's geometry, and appends the test for it to `where`. */
void gs_search_plan_touch(gs_search_plan *plan, gs_search_shape shape);

/* GeoJSON, {"bbox": [...]} or {"wkt": TEXT}, in normal form. */
gs_status gs_search_plan_read_shape(const json_t *geometry, GEOSGeometry **out, gs_error *err);

/* From "bbox", "intersects" and "regions". */
gs_status gs_search_plan_add_place(gs_search_plan *plan, gs_error *err);
