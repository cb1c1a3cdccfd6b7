/* The metadata formats that are read without a mapping. A new one is added to this table. */
#pragma once
#include "catalog/formats/layout.h"

extern const gs_layout gs_umm_g_layout, gs_echo10_layout, gs_ecs_layout, gs_iso_granule_layout,
    gs_iso_collection_layout, gs_landsat_layout, gs_sentinel1_layout, gs_sentinel2_layout;

/* In the order in which they are tried, and then NULL. STAC needs no conversion, and is not here.
 */
extern const gs_layout *const gs_built_in_formats[];

/* Whether one of those, or STAC, has this name. */
bool gs_is_built_in_format(const char *name);
