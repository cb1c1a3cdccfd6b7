#include "cli/generate/places.h"

#include "cli/generate/standard_layers.h"
#include "core/parallel.h"
#include "index/geometry/geos.h"
#include "index/geometry/shape.h"
#include "index/polygon/layer.h"

#include <math.h>

/* A position that misses the polygons this often stays outside, so that slivers cannot stall us. */
enum {
    MAX_DRAWS = 100
};

struct gs_places {
    gs_standard_country country; /* with a layer, only its hot spots count */
    gs_layer *layer;
    GS_LIST(gs_box) boxes; /* of the layer's features */
};

static bool is_inside(const gs_places *places, double lon_deg, double lat_deg)
{
    if (!places->layer)
        return gs_standard_country_holds(lon_deg, lat_deg);
    uint32_t version;
    gs_layer_locate(places->layer, &(gs_points){1, &lon_deg, &lat_deg, &(int64_t){0}}, &version);
    return version != GS_NO_VERSION;
}

static double to_six_decimals(double degrees)
{
    return rint(degrees * 1e6) / 1e6;
}

/* Every feature is as likely as any other: small ones tend to be where the people are. */
static gs_hot_spot draw_anywhere(const gs_places *places, gs_random *random)
{
    gs_hot_spot spot = {0};
    for (int draw = 0; draw < MAX_DRAWS; draw++) {
        gs_box area = places->boxes.items[gs_random_below(random, places->boxes.count)];
        spot.lon_deg = to_six_decimals(gs_random_between(random, area.west_deg, area.east_deg));
        spot.lat_deg = to_six_decimals(gs_random_between(random, area.south_deg, area.north_deg));
        spot.spread_deg = fmin(area.east_deg - area.west_deg, area.north_deg - area.south_deg) *
                          gs_random_between(random, 0.02, 0.3);
        if (is_inside(places, spot.lon_deg, spot.lat_deg))
            break;
    }
    return spot;
}

gs_position gs_places_draw_near(const gs_places *places, gs_random *random, gs_position centre,
                                double spread_deg)
{
    for (int draw = 0; draw < MAX_DRAWS; draw++) {
        double lon_deg = to_six_decimals(centre.lon_deg + spread_deg * gs_random_normal(random));
        double lat_deg = to_six_decimals(centre.lat_deg + spread_deg * gs_random_normal(random));
        if (fabs(lon_deg) <= 180 && is_inside(places, lon_deg, lat_deg))
            return (gs_position){lon_deg, lat_deg};
    }
    return centre;
}

static gs_position draw_near_hot_spot(const gs_places *places, gs_random *random)
{
    /* Squaring makes the first hot spots the busiest. */
    double rank = pow(gs_random_between(random, 0, 1), 2) * GS_STANDARD_HOT_SPOTS;
    gs_hot_spot spot = places->country.hot_spots[(size_t)rank];
    return gs_places_draw_near(places, random, (gs_position){spot.lon_deg, spot.lat_deg},
                               spot.spread_deg);
}

/* Drops the features that are no polygons. */
static void measure_polygons(gs_places *places, gs_batch *features)
{
    const gs_column *shapes = gs_batch_find(features, GS_FEATURE_SHAPE);
    uint32_t *polygons = gs_alloc(features->rows, sizeof *polygons);
    for (uint32_t row = 0; row < features->rows; row++) {
        if (gs_column_is_null(shapes, row) || !gs_shape_is_polygonal(gs_column_bytes(shapes, row)))
            continue;
        GEOSGeometry *shape = gs_geos_read(gs_column_bytes(shapes, row));
        polygons[places->boxes.count] = row;
        *gs_list_add(&places->boxes) = gs_geos_bounds(shape);
        gs_geos_free(shape);
    }
    gs_batch_keep(features, polygons, places->boxes.count);
    free(polygons);
}

static gs_status move_inside(gs_places *places, const gs_feature_file *file, gs_error *err)
{
    gs_batch features;
    gs_status status = gs_feature_file_read(file, &features, err);
    if (status != GS_OK)
        return status;
    measure_polygons(places, &features);
    status = features.rows > 0
                 ? gs_layer_build(&features, gs_processor_count(), &places->layer, err)
                 : gs_fail(err, GS_BAD_INPUT, "%s has no polygons to put events in", file->path);
    gs_batch_free(&features);
    gs_random random = {places->country.seed};
    for (size_t i = 0; i < GS_STANDARD_HOT_SPOTS && status == GS_OK; i++)
        places->country.hot_spots[i] = draw_anywhere(places, &random);
    return status;
}

gs_status gs_places_new(uint64_t seed, const gs_feature_file *inside, gs_places **out,
                        gs_error *err)
{
    gs_places *places = gs_alloc(1, sizeof *places);
    places->country = gs_standard_country_of(seed);
    gs_status status = inside ? move_inside(places, inside, err) : GS_OK;
    return gs_hand_over(status, places, gs_places_free, out);
}

void gs_places_free(gs_places *places)
{
    if (!places)
        return;
    if (places->layer)
        gs_layer_release(places->layer);
    free(places->boxes.items);
    free(places);
}

gs_position gs_places_draw(const gs_places *places, gs_random *random)
{
    gs_hot_spot at;
    if (!places->layer)
        gs_standard_position(&places->country, random, &at.lon_deg, &at.lat_deg);
    else if (gs_random_below(random, 5) > 0)
        return draw_near_hot_spot(places, random);
    else
        at = draw_anywhere(places, random);
    return (gs_position){to_six_decimals(at.lon_deg), to_six_decimals(at.lat_deg)};
}
