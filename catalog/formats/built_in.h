/* The metadata formats that are read without a mapping. A new one is added to this table. */
#pragma once
#include "catalog/formats/format.h"

extern const gs_metadata_format gs_umm_g_format, gs_echo10_format, gs_ecs_format,
    gs_iso_granule_format, gs_iso_collection_format, gs_landsat_format, gs_sentinel1_format,
    gs_sentinel2_format;

/* In the order in which they are tried, and then NULL. STAC itself is not among them. */
extern const gs_metadata_format *const gs_built_in_formats[];

/* Whether one of those, or STAC, has this name. */
bool gs_is_built_in_format(const char *name);
