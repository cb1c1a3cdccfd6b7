/* The spatial conditions of a search. */
#pragma once
#include "catalog/search/plan.h"

/* Takes `shape`, and appends the test for it. If it is `required`, it also narrows the scan ranges.
 */
void gs_search_plan_touch(gs_search_plan *plan, GEOSGeometry *shape, bool required, gs_buffer *sql);

/* GeoJSON, {"bbox": [...]} or {"wkt": TEXT}, in normal form. */
gs_status gs_search_plan_read_shape(const json_t *geometry, GEOSGeometry **out, gs_error *err);

/* From "bbox", "intersects" and "regions". */
gs_status gs_search_plan_add_place(gs_search_plan *plan, gs_error *err);
