/* What the catalog reads out of a STAC Item or Collection. */
#pragma once
#include "catalog/catalog.h"
#include "catalog/formats/stac.h"
#include "index/geometry/geos.h"

/* Both ends are included. `time_us`, by which records are ordered, lies between them. */
typedef struct {
    int64_t start_us, time_us, end_us;
} gs_span;

bool gs_kind_is_record(const char *kind);

/* False for an Item that has no time. A Collection's ends may be open. */
bool gs_record_span(const json_t *record, gs_span *out);

/* `*out` is the caller's, and NULL if the record has no footprint. */
gs_status gs_record_footprint(const json_t *record, GEOSGeometry **out, gs_error *err);

/* One spelling for "LANDSAT_5" and "Landsat 5", which the caller frees. NULL gives NULL. */
char *gs_platform_name(const char *written);
