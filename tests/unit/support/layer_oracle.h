/* The answers that a layer must give, worked out by GEOS alone: an STRtree of prepared geometries.
 * The benchmark times it too, which is why it is all in this header. */
#pragma once
#include "core/timestamp.h"
#include "index/feature_order.h"
#include "index/geometry/geos.h"

#include <math.h>

typedef struct {
    GEOSGeometry *shape;
    const GEOSPreparedGeometry *prepared;
    double area;
    int64_t from_us, until_us;
    uint32_t row, id_rank;
} oracle_version;

typedef struct {
    oracle_version *versions;
    size_t count;
    GEOSSTRtree *tree;
} layer_oracle;

typedef struct {
    GEOSContextHandle_t geos;
    double lon_deg, lat_deg;
    int64_t time_us;
    const oracle_version *best;
} oracle_query;

/* Of rows with the same id and start, the last counts. */
static inline layer_oracle oracle_new(const gs_batch *features)
{
    GEOSContextHandle_t geos = gs_geos();
    layer_oracle oracle = {gs_alloc(features->rows, sizeof(oracle_version)), features->rows,
                           GEOSSTRtree_create_r(geos, 10)};
    const gs_column *shapes = gs_batch_find(features, GS_FEATURE_SHAPE);
    const int64_t *starts =
        gs_column_values(gs_batch_find(features, GS_FEATURE_VALID_FROM), int64_t);
    uint32_t *rows = gs_features_sort(features);
    for (uint32_t i = 0; i < oracle.count; i++) {
        bool followed = i + 1 < oracle.count &&
                        gs_features_compare_ids(features, rows[i], features, rows[i + 1]) == 0;
        oracle_version *version = &oracle.versions[rows[i]];
        *version = (oracle_version){.from_us = starts[rows[i]],
                                    .until_us = followed ? starts[rows[i + 1]] : GS_END_OF_TIME,
                                    .row = rows[i],
                                    .id_rank = i};
        if (gs_column_is_null(shapes, rows[i]))
            continue;
        version->shape = gs_geos_read(gs_column_bytes(shapes, rows[i]));
        version->prepared = GEOSPrepare_r(geos, version->shape);
        GEOSArea_r(geos, version->shape, &version->area);
        GEOSSTRtree_insert_r(geos, oracle.tree, version->shape, version);
    }
    free(rows);
    return oracle;
}

static inline void oracle_consider(void *item, void *context)
{
    const oracle_version *version = item;
    oracle_query *query = context;
    const oracle_version *best = query->best;
    if (version->from_us <= query->time_us && query->time_us < version->until_us &&
        (!best || version->area < best->area ||
         (version->area == best->area && version->id_rank < best->id_rank)) &&
        GEOSPreparedIntersectsXY_r(query->geos, version->prepared, query->lon_deg, query->lat_deg))
        query->best = version;
}

/* The winning row, or GS_NO_VERSION. */
static inline uint32_t oracle_locate(const layer_oracle *oracle, double lon_deg, double lat_deg,
                                     int64_t time_us)
{
    oracle_query query = {gs_geos(), lon_deg, lat_deg, time_us, NULL};
    for (int side = 0; side < (fabs(lon_deg) == 180 ? 2 : 1); side++) {
        GEOSGeometry *point = GEOSGeom_createPointFromXY_r(query.geos, query.lon_deg, lat_deg);
        GEOSSTRtree_query_r(query.geos, oracle->tree, point, oracle_consider, &query);
        gs_geos_free(point);
        query.lon_deg = -query.lon_deg;
    }
    return query.best ? query.best->row : GS_NO_VERSION;
}

static inline void oracle_free(layer_oracle *oracle)
{
    GEOSSTRtree_destroy_r(gs_geos(), oracle->tree);
    for (size_t i = 0; i < oracle->count; i++) {
        GEOSPreparedGeom_destroy_r(gs_geos(), oracle->versions[i].prepared);
        gs_geos_free(oracle->versions[i].shape);
    }
    free(oracle->versions);
}
