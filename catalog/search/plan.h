/* A search plan: ranges of the index to scan, and an SQL condition for each record found there. */
#pragma once
#include "catalog/search/db.h"
#include "catalog/search/functions.h"
#include "catalog/search/search.h"
#include "catalog/search/terms.h"

enum {
    GS_SEARCH_LIMIT_MS = 60 * 1000
};

/* The records between two positions (catalog/search/terms.h) that match an FTS5 expression. */
typedef struct {
    size_t rank;
    char *terms;
    int64_t first, last;
    char *not_better; /* to follow `terms`, and leave out the records of better ranks */
} gs_scan_range;

typedef struct {
    gs_catalog *catalog;
    const gs_search *search;
    gs_db *db;
    json_t *hidden;
    gs_scales scales;

    gs_buffer terms;                /* FTS5: what every scan range needs */
    gs_buffer where;                /* SQL over `entries e`: each condition after " AND " */
    gs_areas areas;                 /* none unless the place is small */
    gs_shapes shapes;               /* that `where` names */
    int64_t from_us, until_us;      /* what a record's span must overlap */
    int64_t earliest_us, latest_us; /* where its own time must lie */

    GS_LIST(gs_scan_range) ranges; /* by rank and then by position */
    bool takes_all;                /* every Item, or every Collection, matches */
} gs_search_plan;

/* As gs_catalog_end_read. */
gs_status gs_search_plan_end(gs_search_plan *plan, gs_status status, gs_error *err);

/* SELECT `columns` of all matches, in no order, and then `rest`, which may begin with "AND". */
sqlite3_stmt *gs_search_plan_select(gs_search_plan *plan, const char *columns, const char *rest);

/* ---- For the parts of a search ---- */

/* NULL if it is absent or null. */
const json_t *gs_search_plan_parameter(const gs_search_plan *plan, const char *name);

/* A parameter's strings as a list, or NULL if it is absent. The caller releases `*out`. */
gs_status gs_search_plan_texts(const gs_search_plan *plan, const char *name, json_t **out,
                               gs_error *err);

/* Takes an FTS5 expression, which may be empty, that every match meets. */
void gs_search_plan_require(gs_search_plan *plan, gs_buffer *terms);

/* Every match has one of an array of strings as its value of a facet. */
void gs_search_plan_require_facet(gs_search_plan *plan, const char *facet, const json_t *values);

/* ---- The spatial conditions of a search ---- */

/* Takes `shape`, and appends the test for it. If it is `required`, it also narrows the scan ranges.
 */
void gs_search_plan_touch(gs_search_plan *plan, GEOSGeometry *shape, bool required, gs_buffer *sql);

/* GeoJSON, {"bbox": [...]} or {"wkt": TEXT}, in normal form. */
gs_status gs_search_plan_read_shape(const json_t *geometry, GEOSGeometry **out, gs_error *err);

/* From "bbox", "intersects" and "regions". */
gs_status gs_search_plan_add_place(gs_search_plan *plan, gs_error *err);

/* The ranges of the index that a search walks. From "q" and all that has been added before. */
gs_status gs_search_plan_add_ranges(gs_search_plan *plan, bool ranked, gs_error *err);

/* Turns a search's parameters into a plan. Without `ranked`, every scan range has rank 0. Call
 * gs_search_plan_end whatever the result. */
gs_status gs_search_plan_build(gs_catalog *catalog, const gs_search *search, bool ranked,
                               gs_search_plan *out, gs_error *err);
