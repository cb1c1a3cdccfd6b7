/* The part of the world that a map shows. */
#pragma once
#include "core/status.h"
#include "index/grid/geosot.h"

#include <jansson.h>

/* Its west is greater than its east if it crosses the antimeridian. */
typedef gs_geosot_box gs_viewport;

#define GS_WORLD ((gs_viewport){-180, -90, 180, 90})

/* From [west, south, east, north]; the world if `json` is NULL. */
gs_status gs_box_from_json(json_t *json, gs_viewport *out, gs_error *err);
json_t *gs_box_to_json(gs_viewport box);

/* In degrees, of its longer side. */
double gs_box_size(gs_viewport box);

/* `plain` does not cross the antimeridian. */
bool gs_box_touches(gs_viewport box, gs_viewport plain);
