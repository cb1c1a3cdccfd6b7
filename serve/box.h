/* The part of the world that a map shows. */
#pragma once
#include "core/status.h"
#include "index/geometry/box.h"

#include <jansson.h>

/* From [west, south, east, north]; the world if `json` is NULL. */
gs_status gs_box_from_json(json_t *json, gs_box *out, gs_error *err);
json_t *gs_box_to_json(gs_box box);

/* In degrees, of its longer side. */
double gs_box_size(gs_box box);
