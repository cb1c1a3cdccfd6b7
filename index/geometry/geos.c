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

void gs_geos_free(GEOSGeometry *geometry)
{
    GEOSGeom_destroy_r(gs_geos(), geometry);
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
