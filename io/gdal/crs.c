#include "io/gdal/crs.h"

#include "io/gdal/dataset.h"

#include <math.h>
#include <ogr_srs_api.h>

static OGRSpatialReferenceH new_reference(void)
{
    OGRSpatialReferenceH reference = OSRNewSpatialReference(NULL);
    OSRSetAxisMappingStrategy(reference, OAMS_TRADITIONAL_GIS_ORDER);
    return reference;
}

gs_status gs_crs_of(OGRSpatialReferenceH reference, gs_crs *out, gs_error *err)
{
    *out = NULL;
    if (!reference || OSRIsLocal(reference))
        return GS_OK;
    OGRSpatialReferenceH wgs84 = new_reference();
    OSRSetWellKnownGeogCS(wgs84, "WGS84");
    *out = OCTNewCoordinateTransformation(reference, wgs84);
    OSRRelease(wgs84);
    return *out ? GS_OK
                : gs_fail(err, GS_BAD_CONFIG, "cannot convert from its CRS to WGS 84: %s",
                          CPLGetLastErrorMsg());
}

gs_status gs_crs_open(const char *definition, gs_crs *out, gs_error *err)
{
    *out = NULL;
    if (!definition)
        return GS_OK;
    gs_gdal_start();
    OGRSpatialReferenceH reference = new_reference();
    gs_status status =
        OSRSetFromUserInput(reference, definition) == OGRERR_NONE
            ? gs_crs_of(reference, out, err)
            : gs_fail(err, GS_BAD_CONFIG,
                      "unknown CRS \"%.200s\"; give a code such as EPSG:2157, WKT or a PROJ string",
                      definition);
    OSRRelease(reference);
    return status;
}

void gs_crs_close(gs_crs crs)
{
    if (crs)
        OCTDestroyCoordinateTransformation(crs);
}

void gs_crs_convert_points(gs_crs crs, size_t count, double *x, double *y)
{
    /* GDAL would make NaN infinite, so it is given the runs between them. */
    for (size_t first = 0, end = 0; crs && first < count; first = ++end) {
        while (end < count && !isnan(x[end]) && !isnan(y[end]))
            end++;
        if (end > first)
            OCTTransform(crs, (int)(end - first), x + first, y + first, NULL);
    }
}

gs_status gs_crs_convert_geometry(gs_crs crs, OGRGeometryH geometry, gs_error *err)
{
    if (!crs || !geometry || OGR_G_IsEmpty(geometry) ||
        OGR_G_Transform(geometry, crs) == OGRERR_NONE)
        return GS_OK;
    return gs_fail(err, GS_BAD_INPUT, "its coordinates do not fit the CRS; give the right one");
}
