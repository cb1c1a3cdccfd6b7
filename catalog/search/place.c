#include "catalog/search/plan.h"

#include "catalog/formats/footprint.h"
#include "catalog/record.h"
#include "catalog/store/handle.h"
#include "index/geometry/shape.h"

#include <math.h>

void gs_search_plan_touch(gs_search_plan *plan, gs_search_shape shape)
{
    gs_buffer_printf(&plan->where, "touches(:shapes, %zu, e.geometry)",
                     gs_shapes_add(&plan->shapes, shape));
}

static gs_status read_box(const json_t *numbers, GEOSGeometry **out, gs_error *err)
{
    gs_box box;
    if (!gs_box_read(numbers, &box) || fabs(box.west_deg) > 180 || fabs(box.east_deg) > 180 ||
        box.south_deg < -90 || box.north_deg > 90)
        return gs_fail(err, GS_BAD_INPUT,
                       "a bbox is west, south, east and north, within 180 and 90 degrees of zero, "
                       "with its south no greater than its north");
    *out = gs_box_shape(box);
    return GS_OK;
}

gs_status gs_search_plan_read_shape(const json_t *geometry, GEOSGeometry **out, gs_error *err)
{
    if (!json_object_get(geometry, "type") && json_object_get(geometry, "bbox"))
        return read_box(json_object_get(geometry, "bbox"), out, err);
    const char *wkt = gs_json_text_or_null(geometry, "wkt");
    json_t *converted = wkt ? gs_geojson_from_wkt(wkt) : NULL;
    if (wkt && !converted)
        return gs_fail(err, GS_BAD_INPUT, "the shape is not WKT, or is nested too deeply");
    gs_buffer wkb = {0};
    char *json = json_dumps(wkt ? converted : geometry, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(converted);
    gs_status status =
        gs_shape_from_geojson_as(json, GS_EDGES_STRAIGHT, &wkb, &(gs_shape_report){0}, err);
    if (status == GS_OK && wkb.size == 0)
        status = gs_fail(err, GS_BAD_INPUT, "the geometry is empty");
    if (status == GS_OK)
        *out = gs_geos_read(gs_buffer_bytes(&wkb));
    gs_buffer_free(&wkb);
    free(json);
    return status;
}

static gs_status find_regions(gs_catalog *catalog, const json_t *names, GEOSGeometry **out,
                              gs_error *err)
{
    gs_geometries parts = {0};
    gs_regions *regions;
    pthread_mutex_lock(&catalog->regions_lock);
    gs_status status = gs_catalog_regions(catalog, &regions, err);
    for (size_t i = 0; status == GS_OK && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        GEOSGeometry *shape = regions ? gs_regions_shape(regions, name) : NULL;
        if (shape)
            *gs_list_add(&parts) = shape;
        else
            status =
                gs_fail(err, GS_BAD_INPUT, "no layer has the region \"%s\"; write LAYER:ID", name);
    }
    pthread_mutex_unlock(&catalog->regions_lock);
    *out = parts.count == 1 ? parts.items[0] : gs_geos_collect(&parts, GEOS_GEOMETRYCOLLECTION);
    free(parts.items);
    if (status != GS_OK)
        gs_geos_free(*out);
    return status;
}

static void require_touch(gs_search_plan *plan, GEOSGeometry *shape)
{
    gs_buffer_printf(&plan->where, " AND ");
    gs_search_plan_touch(plan, (gs_search_shape){shape, .is_required = true});
}

gs_status gs_search_plan_add_place(gs_search_plan *plan, gs_error *err)
{
    const json_t *box = gs_search_plan_parameter(plan, "bbox"),
                 *geometry = gs_search_plan_parameter(plan, "intersects");
    GEOSGeometry *shape = NULL;
    if (box && geometry)
        return gs_fail(err, GS_BAD_INPUT, "give bbox or intersects, not both");
    gs_status status = box        ? read_box(box, &shape, err)
                       : geometry ? gs_search_plan_read_shape(geometry, &shape, err)
                                  : GS_OK;
    if (status != GS_OK)
        return geometry ? gs_fail_in(err, status, "intersects") : status;
    if (shape)
        require_touch(plan, shape);
    json_t *regions;
    status = gs_search_plan_texts(plan, "regions", &regions, err);
    bool has_regions = json_array_size(regions) > 0;
    if (status == GS_OK && has_regions)
        status = find_regions(plan->catalog, regions, &shape, err);
    if (status == GS_OK && has_regions)
        require_touch(plan, shape);
    json_decref(regions);
    return status;
}
