#include "catalog/formats/built_in.h"

#include <string.h>

const gs_layout *const gs_built_in_formats[] = {
    &gs_umm_g_layout,       &gs_echo10_layout,         &gs_ecs_layout,
    &gs_landsat_layout,     &gs_sentinel1_layout,      &gs_sentinel2_layout,
    &gs_iso_granule_layout, &gs_iso_collection_layout, NULL};

bool gs_is_built_in_format(const char *name)
{
    for (const gs_layout *const *format = gs_built_in_formats; *format; format++)
        if (strcmp((*format)->name, name) == 0)
            return true;
    return strcmp(name, "stac") == 0;
}
