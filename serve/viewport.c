#include "serve/viewport.h"

#include <math.h>

gs_status gs_viewport_from_json(json_t *json, gs_box *out, gs_error *err)
{
    *out = GS_WORLD;
    if (json && (json_unpack(json, "[FFFF!]", &out->west_deg, &out->south_deg, &out->east_deg,
                             &out->north_deg) != 0 ||
                 fabs(out->west_deg) > 180 || fabs(out->east_deg) > 180 || out->south_deg < -90 ||
                 out->north_deg > 90 || out->south_deg > out->north_deg))
        return gs_fail(err, GS_BAD_INPUT, "bbox is [west, south, east, north], in degrees");
    return GS_OK;
}

double gs_viewport_size_deg(gs_box box)
{
    double width = box.east_deg - box.west_deg;
    return fmax(width < 0 ? width + 360 : width, box.north_deg - box.south_deg);
}
