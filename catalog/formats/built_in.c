#include "catalog/formats/format.h"

#include <string.h>

const gs_metadata_format *const gs_built_in_formats[] = {
    &gs_umm_g_format,       &gs_echo10_format,         &gs_ecs_format,
    &gs_landsat_format,     &gs_sentinel1_format,      &gs_sentinel2_format,
    &gs_iso_granule_format, &gs_iso_collection_format, NULL};

bool gs_is_built_in_format(const char *name)
{
    for (const gs_metadata_format *const *format = gs_built_in_formats; *format; format++)
        if (strcmp((*format)->name, name) == 0)
            return true;
    return strcmp(name, "stac") == 0;
}
