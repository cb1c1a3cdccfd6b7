#include "index/geometry/geos.h"

#include <assert.h>
#include <pthread.h>

static pthread_key_t context_key;
static _Thread_local GEOSContextHandle_t context;
static _Thread_local gs_error last_error;

static void finish_context(void *finished)
{
    GEOS_finish_r(finished);
    context = NULL;
}

static void create_key(void)
{
    pthread_key_create(&context_key, finish_context);
}

static void keep_error(const char *message, void *err)
{
    gs_error_set(err, "%s", message);
}

GEOSContextHandle_t gs_geos(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!context) {
        pthread_once(&once, create_key);
        context = GEOS_init_r();
        GEOSContext_setErrorMessageHandler_r(context, keep_error, &last_error);
        pthread_setspecific(context_key, context);
    }
    return context;
}

const char *gs_geos_error(void)
{
    return last_error.message;
}

GEOSGeometry *gs_geos_read(gs_bytes wkb)
{
    GEOSWKBReader *reader = GEOSWKBReader_create_r(gs_geos());
    GEOSGeometry *geometry =
        GEOSWKBReader_read_r(gs_geos(), reader, (const unsigned char *)wkb.data, wkb.size);
    GEOSWKBReader_destroy_r(gs_geos(), reader);
    return geometry;
}

void gs_geos_write(const GEOSGeometry *geometry, gs_buffer *out)
{
    GEOSContextHandle_t geos = gs_geos();
    GEOSWKBWriter *writer = GEOSWKBWriter_create_r(geos);
    GEOSWKBWriter_setOutputDimension_r(geos, writer, 2);
    GEOSWKBWriter_setByteOrder_r(geos, writer, GEOS_WKB_NDR);
    size_t size = 0;
    unsigned char *wkb = GEOSWKBWriter_write_r(geos, writer, geometry, &size);
    assert(wkb);
    gs_buffer_append(out, wkb, size);
    GEOSFree_r(geos, wkb);
    GEOSWKBWriter_destroy_r(geos, writer);
}

/* Takes `text`, which is NULL if GEOS failed to write it. */
static bool append_text(gs_buffer *out, char *text)
{
    if (!text)
        return false;
    gs_buffer_append(out, text, strlen(text));
    GEOSFree_r(gs_geos(), text);
    return true;
}

bool gs_geos_write_wkt(const GEOSGeometry *geometry, gs_buffer *out)
{
    GEOSWKTWriter *writer = GEOSWKTWriter_create_r(gs_geos());
    GEOSWKTWriter_setRoundingPrecision_r(gs_geos(), writer, 24);
    char *text = GEOSWKTWriter_write_r(gs_geos(), writer, geometry);
    GEOSWKTWriter_destroy_r(gs_geos(), writer);
    return append_text(out, text);
}

bool gs_geos_write_geojson(const GEOSGeometry *geometry, gs_buffer *out)
{
    GEOSGeoJSONWriter *writer = GEOSGeoJSONWriter_create_r(gs_geos());
    char *text = GEOSGeoJSONWriter_writeGeometry_r(gs_geos(), writer, geometry, -1);
    GEOSGeoJSONWriter_destroy_r(gs_geos(), writer);
    return append_text(out, text);
}

void gs_geos_free(GEOSGeometry *geometry)
{
    GEOSGeom_destroy_r(gs_geos(), geometry);
}

gs_box gs_geos_bounds(const GEOSGeometry *geometry)
{
    gs_box box = {0};
    GEOSGeom_getExtent_r(gs_geos(), geometry, &box.west_deg, &box.south_deg, &box.east_deg,
                         &box.north_deg);
    return box;
}

GEOSCoordSequence *gs_path_sequence(const gs_path *path)
{
    return GEOSCoordSeq_copyFromBuffer_r(gs_geos(), &path->items->lon_deg, (unsigned)path->count,
                                         false, false);
}

GEOSGeometry *gs_geos_repair(GEOSGeometry *area)
{
    GEOSContextHandle_t geos = gs_geos();
    GEOSMakeValidParams *method = GEOSMakeValidParams_create_r(geos);
    GEOSMakeValidParams_setMethod_r(geos, method, GEOS_MAKE_VALID_STRUCTURE);
    GEOSMakeValidParams_setKeepCollapsed_r(geos, method, false);
    GEOSGeometry *repaired = GEOSMakeValidWithParams_r(geos, area, method);
    GEOSMakeValidParams_destroy_r(geos, method);
    gs_geos_free(area);
    return repaired;
}

void gs_geometries_free(gs_geometries *shapes)
{
    gs_list_free_pointers(shapes, gs_geos_free);
}

GEOSGeometry *gs_geos_collect(gs_geometries *parts, int type)
{
    GEOSGeometry *collection =
        GEOSGeom_createCollection_r(gs_geos(), type, parts->items, (unsigned)parts->count);
    free(parts->items);
    *parts = (gs_geometries){0};
    return collection;
}

void gs_geos_take_parts(GEOSGeometry *geometry, int type, gs_geometries *parts)
{
    int found = GEOSGeomTypeId_r(gs_geos(), geometry);
    if (found == type && !GEOSisEmpty_r(gs_geos(), geometry)) {
        *gs_list_add(parts) = geometry;
        return;
    }
    if (found >= GEOS_MULTIPOINT && found <= GEOS_GEOMETRYCOLLECTION) {
        unsigned count = 0;
        GEOSGeometry **members = GEOSGeom_releaseCollection_r(gs_geos(), geometry, &count);
        for (unsigned i = 0; i < count; i++)
            gs_geos_take_parts(members[i], type, parts);
        GEOSFree_r(gs_geos(), members);
    }
    gs_geos_free(geometry);
}
