#include "catalog/formats/convert.h"
#include "catalog/formats/stac.h"

#include <ctype.h>
#include <math.h>

/* CMR joins vertices by great circles, which keep close to an edge of ours that is this short. */
#define MAX_EDGE_DEG 2.0

static double coordinate(const json_t *position, size_t axis)
{
    return json_number_value(json_array_get(position, axis));
}

static json_t *point(double lon_deg, double lat_deg)
{
    return json_pack("{sf sf}", "Longitude", lon_deg, "Latitude", lat_deg);
}

static json_t *points_of(const json_t *positions)
{
    json_t *points = json_array();
    for (size_t i = 0; i < json_array_size(positions); i++) {
        const json_t *to = json_array_get(positions, i),
                     *from = json_array_get(positions, i - (i > 0));
        double lon = coordinate(to, 0), span = lon - coordinate(from, 0);
        double lat = coordinate(to, 1), rise = lat - coordinate(from, 1);
        int steps = (int)fmax(1, ceil(fabs(span) / MAX_EDGE_DEG));
        for (int left = steps - 1; left >= 0; left--)
            json_array_append_new(points,
                                  point(lon - span * left / steps, lat - rise * left / steps));
    }
    return json_pack("{so}", "Points", points);
}

/* NULL unless the polygon fills its box. */
static json_t *rectangle_of(const json_t *rings)
{
    const json_t *ring = json_array_get(rings, 0);
    double west = 180, east = -180, south = 90, north = -90, area = 0;
    for (size_t i = 1; i < json_array_size(ring); i++) {
        const json_t *from = json_array_get(ring, i - 1), *to = json_array_get(ring, i);
        double lon = coordinate(to, 0), lat = coordinate(to, 1);
        west = fmin(west, lon), east = fmax(east, lon);
        south = fmin(south, lat), north = fmax(north, lat);
        area += (coordinate(from, 0) - lon) * (coordinate(from, 1) + lat) / 2;
    }
    if (json_array_size(rings) > 1 || area < (east - west) * (north - south) * (1 - 1e-9))
        return NULL;
    return json_pack("{sf sf sf sf}", "WestBoundingCoordinate", west, "NorthBoundingCoordinate",
                     north, "EastBoundingCoordinate", east, "SouthBoundingCoordinate", south);
}

static json_t *polygon_of(const json_t *rings)
{
    json_t *polygon = json_pack("{so}", "Boundary", points_of(json_array_get(rings, 0)));
    for (size_t i = 1; i < json_array_size(rings); i++) {
        /* CMR wants holes counter-clockwise too. */
        const json_t *hole = json_array_get(rings, i);
        json_t *reversed = json_array(),
               *zone = gs_json_ensure(polygon, "ExclusiveZone", json_object);
        for (size_t k = json_array_size(hole); k > 0; k--)
            json_array_append(reversed, json_array_get(hole, k - 1));
        json_array_append_new(gs_json_ensure(zone, "Boundaries", json_array), points_of(reversed));
        json_decref(reversed);
    }
    return polygon;
}

static json_t *shapes_of(const json_t *geometry)
{
    const char *type = gs_json_text(geometry, "type");
    json_t *parts =
        json_pack(strstr(type, "Multi") ? "O" : "[O]", json_object_get(geometry, "coordinates"));
    json_t *shapes = json_array(), *rectangles = json_array();
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        if (strstr(type, "Point")) {
            json_array_append_new(shapes, point(coordinate(part, 0), coordinate(part, 1)));
        } else if (strstr(type, "Line")) {
            json_array_append_new(shapes, points_of(part));
        } else {
            json_array_append_new(shapes, polygon_of(part));
            json_array_append_new(rectangles, rectangle_of(part));
        }
    }
    const char *key = strstr(type, "Point")  ? "Points"
                      : strstr(type, "Line") ? "Lines"
                                             : "GPolygons";
    json_t *result = json_array_size(rectangles) == json_array_size(parts)
                         ? json_pack("{sO}", "BoundingRectangles", rectangles)
                         : json_pack("{sO}", key, shapes);
    json_decref(parts);
    json_decref(shapes);
    json_decref(rectangles);
    return result;
}

/* "MOD10A1_061" is a short name and a version. Anything else goes as a title. */
static json_t *collection_reference(const char *collection)
{
    const char *version = strrchr(collection, '_');
    if (version && version > collection && isdigit((unsigned char)version[1]))
        return json_pack("{ss% ss}", "ShortName", collection, (size_t)(version - collection),
                         "Version", version + 1);
    return json_pack("{ss}", "EntryTitle", *collection ? collection : "Not provided");
}

/* A list of objects that hold one of `names` each, or NULL if there are none. */
static json_t *each_under(const char *key, const json_t *names)
{
    json_t *list = json_array_size(names) > 0 ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(names); i++)
        json_array_append_new(list, json_pack("{sO}", key, json_array_get(names, i)));
    return list;
}

static json_t *platforms_of(const json_t *properties)
{
    json_t *names = gs_stac_platforms(gs_json_text(properties, "platform")),
           *platforms = each_under("ShortName", names);
    for (size_t i = 0; i < json_array_size(platforms); i++)
        json_object_set_new(json_array_get(platforms, i), "Instruments",
                            each_under("ShortName", json_object_get(properties, "instruments")));
    json_decref(names);
    return platforms;
}

static void add_asset(json_t *granule, const json_t *asset)
{
    const char *href = gs_json_text(asset, "href"), *digest = NULL;
    bool is_picture = gs_asset_has_role(asset, "thumbnail") || gs_asset_has_role(asset, "overview");
    const char *type = is_picture                             ? "GET RELATED VISUALIZATION"
                       : gs_asset_has_role(asset, "metadata") ? "EXTENDED METADATA"
                                                              : "GET DATA";
    json_array_append_new(gs_json_ensure(granule, "RelatedUrls", json_array),
                          json_pack("{ss ss sO*}", "URL", href, "Type", type, "Description",
                                    json_object_get(asset, "title")));

    const char *algorithm = gs_multihash_split(gs_json_text(asset, "file:checksum"), &digest);
    json_t *size = json_object_get(asset, "file:size");
    char *name = gs_href_file_name(href);
    if (*name && (algorithm || size))
        json_array_append_new(
            gs_json_ensure(json_object_get(granule, "DataGranule"),
                           "ArchiveAndDistributionInformation", json_array),
            json_pack("{ss sO* so*}", "Name", name, "SizeInBytes", size, "Checksum",
                      json_pack("{ss ss}", "Value", digest, "Algorithm", algorithm)));
    free(name);
}

static json_t *first_of(const json_t *properties, const char *const *keys)
{
    while (keys[1] && !*gs_json_text(properties, *keys))
        keys++;
    return json_object_get(properties, *keys);
}

json_t *gs_item_to_umm_g(const json_t *item)
{
    json_t *properties = json_object_get(item, "properties");
    json_t *start = json_object_get(properties, "start_datetime");
    json_t *updated = first_of(
        properties, (const char *const[]){"updated", "created", "end_datetime", "datetime", NULL});
    json_t *created = json_object_get(properties, "created");
    json_t *granule = json_pack(
        "{sO s[{sO ss}] so s{ss sO} s{ss ss ss}}", "GranuleUR", json_object_get(item, "id"),
        "ProviderDates", "Date", updated, "Type", "Update", "CollectionReference",
        collection_reference(gs_json_text(item, "collection")), "DataGranule", "DayNightFlag",
        "Unspecified", "ProductionDateTime", created ? created : updated, "MetadataSpecification",
        "URL", "https://cdn.earthdata.nasa.gov/umm/granule/v1.6.6", "Name", "UMM-G", "Version",
        "1.6.6");

    /* A pack that lacks a value gives NULL, which sets nothing. */
    json_object_set_new(
        granule, "TemporalExtent",
        start ? json_pack("{s{sO sO}}", "RangeDateTime", "BeginningDateTime", start,
                          "EndingDateTime", json_object_get(properties, "end_datetime"))
              : json_pack("{sO}", "SingleDateTime", json_object_get(properties, "datetime")));
    if (json_is_object(json_object_get(item, "geometry")))
        json_object_set_new(granule, "SpatialExtent",
                            json_pack("{s{so}}", "HorizontalSpatialDomain", "Geometry",
                                      shapes_of(json_object_get(item, "geometry"))));
    json_object_set_new(granule, "Platforms", platforms_of(properties));
    json_object_set_new(granule, "MeasuredParameters",
                        each_under("ParameterName", json_object_get(properties, "keywords")));
    json_object_set_new(granule, "AdditionalAttributes",
                        json_pack("[{ss s[O]}]", "Name", "PROCESSING_LEVEL", "Values",
                                  json_object_get(properties, "processing:level")));
    if (json_object_get(properties, GS_RESTRICTED))
        json_array_append_new(gs_json_ensure(granule, "AdditionalAttributes", json_array),
                              json_pack("{ss s[s]}", "Name", GS_RESTRICTED, "Values", "true"));
    json_object_set_new(granule, "CloudCover",
                        json_real(gs_json_number(json_object_get(properties, "eo:cloud_cover"))));

    const char *key;
    size_t i;
    json_t *asset, *link;
    json_object_foreach(json_object_get(item, "assets"), key, asset) add_asset(granule, asset);
    json_array_foreach(json_object_get(item, "links"), i, link)
    {
        if (strcmp(gs_json_text(link, "rel"), "derived_from") == 0)
            json_array_append(gs_json_ensure(granule, "InputGranules", json_array),
                              json_object_get(link, "href"));
    }
    return granule;
}
