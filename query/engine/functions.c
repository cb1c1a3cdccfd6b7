/* SQL functions of geoids and of shapes. A shape in SQL is its WKT. */
#include "core/number.h"
#include "core/text.h"
#include "index/grid/z_order.h"
#include "io/duckdb/vectors.h"
#include "query/engine/scalar.h"
#include "query/shape/wkt.h"

#include <inttypes.h>
#include <math.h>

enum {
    RANGE_LIST_CELLS = 1 << 20
};

/* CarbonData's own also take the origin and the size of its grid, which GeoSOT does not have; with
 * those, a position in whole numbers is in millionths of a degree. */
const char gs_engine_macros[] =
    "CREATE MACRO LatLngToGeoId(lat, lon) AS gs_geoid(lon, lat), (lat, lon, origin, size) AS"
    "  CASE WHEN typeof(lat) LIKE '%INT%' THEN gs_geoid(lon / 1e6, lat / 1e6)"
    "  ELSE gs_geoid(lon, lat) END;"
    "CREATE MACRO GeoIdToLatLng(id) AS gs_middle(id), (id, origin, size) AS gs_middle(id);"
    "CREATE MACRO ToUpperLayerGeoId(id) AS id::BIGINT >> 2;"
    "CREATE MACRO ToRangeList(shape) AS gs_ranges(shape), (shape, origin, size) AS "
    "gs_ranges(shape);"
    "CREATE MACRO hash_id(id) AS gs_hash_id(id::VARCHAR);"
    "CREATE MACRO gs_or_null(list) AS CASE WHEN len(list) > 0 THEN list ELSE [NULL] END;"
    "CREATE MACRO to_floor(height) AS floor(height / 3)::INTEGER,"
    "  (height, storey) AS floor(height / storey)::INTEGER;";

static int level_of(const gs_scalar_call *call)
{
    return call->execution->options->geoid_level;
}

/* ---- Ids ---- */

static gs_status geoid_of(gs_scalar_call *call, size_t row, gs_error *err)
{
    double lon_deg = gs_scalar_argument(call, double, 0, row),
           lat_deg = gs_scalar_argument(call, double, 1, row);
    if (!(fabs(lon_deg) <= 180 && fabs(lat_deg) <= 90))
        return gs_fail(err, GS_BAD_INPUT,
                       "LatLngToGeoId takes a latitude and then a longitude, in degrees, not %.10g "
                       "and %.10g",
                       lat_deg, lon_deg);
    gs_scalar_result(call, int64_t, row) = (int64_t)gs_geosot_id(lon_deg, lat_deg, level_of(call));
    return GS_OK;
}

static gs_status box_of(const gs_scalar_call *call, size_t row, gs_box *out, gs_error *err)
{
    int64_t id = gs_scalar_argument(call, int64_t, 0, row);
    return gs_geosot_bounds((uint64_t)id, level_of(call), out)
               ? GS_OK
               : gs_fail(err, GS_BAD_INPUT, "%" PRId64 " is no geoid of level %d", id,
                         level_of(call));
}

static void *return_pair(gs_scalar_call *call, size_t row)
{
    size_t first = gs_scalar_return_list(call, row, 2);
    return (int64_t *)duckdb_vector_get_data(duckdb_list_vector_get_child(call->out)) + first;
}

static gs_status middle_of(gs_scalar_call *call, size_t row, gs_error *err)
{
    gs_box box;
    gs_status status = box_of(call, row, &box, err);
    if (status == GS_OK) {
        double *pair = return_pair(call, row);
        pair[0] = (box.south_deg + box.north_deg) / 2;
        pair[1] = (box.west_deg + box.east_deg) / 2;
    }
    return status;
}

static gs_status grid_xy_of(gs_scalar_call *call, size_t row, gs_error *err)
{
    (void)err;
    uint64_t id = (uint64_t)gs_scalar_argument(call, int64_t, 0, row);
    int64_t *pair = return_pair(call, row);
    pair[0] = gs_even_bits(id);
    pair[1] = gs_even_bits(id >> 1U);
    return GS_OK;
}

static gs_status cover_of(const gs_scalar_call *call, size_t row, gs_cell_cover *out, gs_error *err)
{
    gs_shape_set *set = gs_shape_set_new((gs_set_rules){0}, level_of(call));
    gs_status status = gs_shape_set_add_one(set, gs_scalar_argument_text(call, 0, row), 0, err);
    if (status == GS_OK)
        gs_shape_set_finish(set, RANGE_LIST_CELLS, 1);
    *out = gs_shape_set_ranges(set, SIZE_MAX);
    gs_shape_set_free(set);
    return status;
}

static gs_status ranges_of(gs_scalar_call *call, size_t row, gs_error *err)
{
    gs_cell_cover ranges;
    gs_status status = cover_of(call, row, &ranges, err);
    size_t first = gs_scalar_return_list(call, row, ranges.count);
    gs_scalar_call pairs = {.out = duckdb_list_vector_get_child(call->out)};
    pairs.results = duckdb_vector_get_data(pairs.out);
    for (size_t i = 0; i < ranges.count; i++) {
        int64_t *pair = return_pair(&pairs, first + i);
        pair[0] = ranges.items[i].first;
        pair[1] = ranges.items[i].last;
    }
    free(ranges.items);
    return status;
}

static gs_status range_text_of(gs_scalar_call *call, size_t row, gs_error *err)
{
    gs_cell_cover ranges;
    gs_status status = cover_of(call, row, &ranges, err);
    gs_buffer_printf(&call->text, "RANGELIST (");
    for (size_t i = 0; i < ranges.count; i++)
        gs_buffer_printf(&call->text, "%s%" PRId64 " %" PRId64, i > 0 ? ", " : "",
                         ranges.items[i].first, ranges.items[i].last);
    gs_buffer_printf(&call->text, ")");
    gs_scalar_return_text(call, row);
    free(ranges.items);
    return status;
}

/* ---- Shapes ---- */

/* Leaves in `call->read` the first `count` arguments, of which one is often the same throughout. */
static gs_status read_shapes(gs_scalar_call *call, size_t count, size_t row, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; i < count && status == GS_OK; i++) {
        gs_bytes text = gs_scalar_argument_text(call, i, row);
        if (call->read[i].shape && gs_bytes_equal(text, call->read[i].text))
            continue;
        gs_geos_free(call->read[i].shape);
        call->read[i].text = text;
        status = gs_wkt_read(text, &call->read[i].shape, err);
    }
    return status;
}

static void append_position(gs_buffer *out, gs_position position)
{
    gs_number_append_double(out, position.lon_deg);
    gs_buffer_append(out, " ", 1);
    gs_number_append_double(out, position.lat_deg);
}

static gs_status point_of(gs_scalar_call *call, size_t row, gs_error *err)
{
    (void)err;
    gs_buffer_printf(&call->text, "POINT (");
    append_position(&call->text, (gs_position){gs_scalar_argument(call, double, 0, row),
                                               gs_scalar_argument(call, double, 1, row)});
    gs_buffer_append(&call->text, ")", 1);
    gs_scalar_return_text(call, row);
    return GS_OK;
}

/* The SRID is an optional last argument. */
static gs_status check_srid(const gs_scalar_call *call, size_t number, size_t row, gs_error *err)
{
    if (call->argument_count > number && gs_scalar_argument(call, int64_t, number, row) != 4326)
        return gs_fail(err, GS_BAD_INPUT, "shapes are in degrees of WGS 84, whose SRID is 4326");
    return GS_OK;
}

/* The box may be wider than the 180 degrees that an edge can span, so its long sides are split. */
static gs_status envelope_of(gs_scalar_call *call, size_t row, gs_error *err)
{
    double west = gs_scalar_argument(call, double, 0, row),
           south = gs_scalar_argument(call, double, 1, row),
           east = gs_scalar_argument(call, double, 2, row),
           north = gs_scalar_argument(call, double, 3, row), middle = (west + east) / 2;
    if (!(west < east && south < north))
        return gs_fail(err, GS_BAD_INPUT,
                       "ST_MakeEnvelope takes west, south, east and north, in that order; across "
                       "the antimeridian, write 190 for an east of -170");
    const gs_position ring[] = {{west, south},   {middle, south}, {east, south}, {east, north},
                                {middle, north}, {west, north},   {west, south}};
    gs_buffer_printf(&call->text, "POLYGON ((");
    for (size_t i = 0; i < GS_COUNT(ring); i++) {
        if (ring[i].lon_deg == middle && east - west <= 180)
            continue;
        gs_buffer_printf(&call->text, "%s", i > 0 ? ", " : "");
        append_position(&call->text, ring[i]);
    }
    gs_buffer_printf(&call->text, "))");
    gs_scalar_return_text(call, row);
    return check_srid(call, 4, row, err);
}

static gs_status wkt_of_text(gs_scalar_call *call, size_t row, gs_error *err)
{
    gs_status status = check_srid(call, 1, row, err);
    if (status == GS_OK)
        status = read_shapes(call, 1, row, err);
    if (status == GS_OK)
        gs_geos_write_wkt(call->read[0].shape, &call->text);
    gs_scalar_return_text(call, row);
    return status;
}

static gs_status wkt_of_bytes(gs_scalar_call *call, size_t row, gs_error *err)
{
    GEOSGeometry *shape = gs_geos_read(gs_scalar_argument_text(call, 0, row));
    if (!shape)
        return gs_fail(err, GS_BAD_INPUT, "malformed WKB: %s", gs_geos_error());
    gs_geos_write_wkt(shape, &call->text);
    gs_scalar_return_text(call, row);
    gs_geos_free(shape);
    return GS_OK;
}

static gs_status geojson_of(gs_scalar_call *call, size_t row, gs_error *err)
{
    gs_status status = read_shapes(call, 1, row, err);
    if (status == GS_OK)
        gs_geojson_append(&call->text, call->read[0].shape);
    gs_scalar_return_text(call, row);
    return status;
}

typedef char geos_predicate(GEOSContextHandle_t, const GEOSGeometry *, const GEOSGeometry *);

static gs_status relate(gs_scalar_call *call, size_t row, geos_predicate *predicate, gs_error *err)
{
    gs_status status = read_shapes(call, 2, row, err);
    char answer =
        status == GS_OK ? predicate(gs_geos(), call->read[0].shape, call->read[1].shape) : 0;
    gs_scalar_result(call, bool, row) = answer == 1;
    return answer > 1 ? gs_fail(err, GS_BAD_INPUT, "cannot compare two shapes: %s", gs_geos_error())
                      : status;
}

#define DEFINE_PREDICATE(name, predicate)                                  \
    static gs_status name(gs_scalar_call *call, size_t row, gs_error *err) \
    {                                                                      \
        return relate(call, row, predicate, err);                          \
    }

DEFINE_PREDICATE(intersects, GEOSIntersects_r)
DEFINE_PREDICATE(contains, GEOSContains_r)
DEFINE_PREDICATE(is_within, GEOSWithin_r)
DEFINE_PREDICATE(covers, GEOSCovers_r)
DEFINE_PREDICATE(is_covered_by, GEOSCoveredBy_r)

static gs_status is_near(gs_scalar_call *call, size_t row, gs_error *err)
{
    double distance_m = gs_scalar_argument(call, double, 2, row);
    gs_status status = gs_shape_buffer_check(distance_m, err);
    if (status == GS_OK)
        status = read_shapes(call, 2, row, err);
    if (status == GS_OK)
        gs_scalar_result(call, bool, row) =
            gs_shapes_within(call->read[0].shape, call->read[1].shape, distance_m);
    return status;
}

static gs_status distance_of(gs_scalar_call *call, size_t row, gs_error *err)
{
    gs_position ends[2];
    gs_status status = read_shapes(call, 2, row, err);
    for (size_t i = 0; i < GS_COUNT(ends) && status == GS_OK; i++)
        if (GEOSGeomGetX_r(gs_geos(), call->read[i].shape, &ends[i].lon_deg) != 1 ||
            GEOSGeomGetY_r(gs_geos(), call->read[i].shape, &ends[i].lat_deg) != 1)
            status = gs_fail(err, GS_BAD_INPUT,
                             "ST_Distance takes two points; for other shapes "
                             "there is ST_DWithin");
    if (status == GS_OK)
        gs_scalar_result(call, double, row) = gs_geodesic_m(ends[0], ends[1]);
    return status;
}

static const gs_scalar_function functions[] = {
    {"gs_geoid", "dd>l", .compute = geoid_of},
    {"gs_middle", "l>[d", .compute = middle_of},
    {"gs_ranges", "t>[[l", .compute = ranges_of},
    {"ST_AsText", "t>t", .compute = wkt_of_text},
    {"ST_AsText", "x>t", .compute = wkt_of_bytes},
    {"GeoIdToGridXy", "l>[l", .compute = grid_xy_of},
    {"ToRangeListAsString", "t>t", .compute = range_text_of},
    {"ST_Point", "dd>t", .compute = point_of},
    {"ST_MakeEnvelope", "dddd>t", .compute = envelope_of},
    {"ST_MakeEnvelope", "ddddl>t", .compute = envelope_of},
    {"ST_GeomFromText", "t>t", .compute = wkt_of_text},
    {"ST_GeomFromText", "tl>t", .compute = wkt_of_text},
    {"ST_GeomFromWKT", "t>t", .compute = wkt_of_text},
    {"ST_GeomFromWKT", "tl>t", .compute = wkt_of_text},
    {"ST_AsGeoJSON", "t>t", .compute = geojson_of},
    {"ST_Intersects", "tt>b", .compute = intersects},
    {"ST_Contains", "tt>b", .compute = contains},
    {"ST_Within", "tt>b", .compute = is_within},
    {"ST_Covers", "tt>b", .compute = covers},
    {"ST_CoveredBy", "tt>b", .compute = is_covered_by},
    {"ST_DWithin", "ttd>b", .compute = is_near},
    {"ST_Distance", "tt>d", .compute = distance_of},
};

void gs_engine_add_functions(gs_engine *engine, duckdb_connection connection)
{
    gs_engine_add_scalars(engine, connection, functions, GS_COUNT(functions));
}

void gs_engine_list_shape_functions(gs_buffer *out)
{
    gs_strings names = {0};
    for (size_t i = 0; i < GS_COUNT(functions); i++)
        if (gs_text_starts_with(functions[i].name, "ST_"))
            gs_strings_add(&names, functions[i].name);
    gs_strings_sort_unique(&names);
    for (size_t i = 0; i < names.count; i++)
        gs_buffer_printf(out, "%s%s", i > 0 ? ", " : "", names.items[i]);
    gs_strings_free(&names);
}
