/* The viewport: the box of the world that a map shows. */
#pragma once
#include "core/status.h"
#include "index/geometry/box.h"

#include <jansson.h>

/* From [west, south, east, north]; the world if `json` is NULL. */
gs_status gs_viewport_from_json(json_t *json, gs_box *out, gs_error *err);

/* In degrees, of its longer side. */
double gs_viewport_size_deg(gs_box box);
