#include "catalog/store/implied_collection.h"

#include "catalog/geometry.h"
#include "catalog/record.h"
#include "core/timestamp.h"

#include <math.h>

json_t *gs_implied_collection(const char *id)
{
    return json_pack("{s:s, s:s, s:s, s:s+, s:s, s:[], s:b}", "type", "Collection", "stac_version",
                     GS_STAC_VERSION, "id", id, "description", "The records of ", id, "license",
                     "proprietary", "links", GS_IMPLIED, true);
}

bool gs_collection_is_implied(const json_t *collection)
{
    return json_is_true(json_object_get(collection, GS_IMPLIED));
}

typedef struct {
    double bounds_deg[4]; /* west, south, east, north */
    int64_t start_us, end_us;
} collection_extent;

static void add(collection_extent *extent, const json_t *record, const json_t *bbox)
{
    gs_span span;
    gs_record_span(record, &span);
    extent->start_us = GS_MIN(extent->start_us, span.start_us);
    extent->end_us = GS_MAX(extent->end_us, span.end_us);

    /* A record with no footprint may be anywhere. */
    gs_box box;
    if (!gs_box_read(bbox, &box))
        box = (gs_box){-180, -90, 180, 90};
    bool crosses = box.west_deg > box.east_deg;
    double *bounds = extent->bounds_deg;
    bounds[0] = fmin(bounds[0], crosses ? -180 : floor(box.west_deg));
    bounds[1] = fmin(bounds[1], floor(box.south_deg));
    bounds[2] = fmax(bounds[2], crosses ? 180 : ceil(box.east_deg));
    bounds[3] = fmax(bounds[3], ceil(box.north_deg));
}

/* `offset_us` into the day of an instant; null for an open end. */
static json_t *within_day(int64_t time_us, int64_t offset_us)
{
    if (time_us == GS_START_OF_TIME || time_us == GS_END_OF_TIME)
        return json_null();
    int64_t day_us = gs_floor_divide(time_us, GS_DAY_US) * GS_DAY_US;
    return json_string(gs_timestamp_format(day_us + offset_us).text);
}

void gs_implied_collection_extend(json_t *collection, const json_t *items)
{
    collection_extent extent = {{180, 90, -180, -90}, GS_END_OF_TIME, GS_START_OF_TIME};
    const json_t *known = json_object_get(collection, "extent");
    if (known)
        add(&extent, collection,
            json_array_get(json_object_get(json_object_get(known, "spatial"), "bbox"), 0));
    for (size_t i = 0; i < json_array_size(items); i++)
        add(&extent, json_array_get(items, i), json_object_get(json_array_get(items, i), "bbox"));
    const double *bounds = extent.bounds_deg;
    json_object_set_new(collection, "extent",
                        json_pack("{s:{s:[[ffff]]}, s:{s:[[oo]]}}", "spatial", "bbox", bounds[0],
                                  bounds[1], bounds[2], bounds[3], "temporal", "interval",
                                  within_day(extent.start_us, 0),
                                  within_day(extent.end_us, GS_DAY_US - 1)));
}
