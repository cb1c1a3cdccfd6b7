#include "index/load/feature_file.h"

#include "core/value_text.h"
#include "io/gdal/dataset.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <ogr_srs_api.h>

static OGRLayerH create_layer(GDALDatasetH dataset, const char *path, const gs_batch *features)
{
    /* A spatial index would reorder the features. */
    static char *options[] = {"SPATIAL_INDEX=NO", "GEOMETRY=AS_WKT", "ENCODING=UTF-8", NULL};
    OGRSpatialReferenceH wgs84 = OSRNewSpatialReference(SRS_WKT_WGS84_LAT_LONG);
    OSRSetAxisMappingStrategy(wgs84, OAMS_TRADITIONAL_GIS_ORDER);
    char *name = gs_strdup(CPLGetBasename(path));
    OGRLayerH layer = GDALDatasetCreateLayer(dataset, name, wgs84, wkbUnknown, options);
    free(name);
    OSRRelease(wgs84);
    for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; i < features->columns.count && layer; i++) {
        const gs_column *column = &features->columns.items[i];
        OGRFieldDefnH field =
            OGR_Fld_Create(column->name, column->type.kind == GS_INT32     ? OFTInteger
                                         : column->type.kind == GS_INT64   ? OFTInteger64
                                         : column->type.kind == GS_FLOAT64 ? OFTReal
                                                                           : OFTString);
        if (OGR_L_CreateField(layer, field, true) != OGRERR_NONE)
            layer = NULL;
        OGR_Fld_Destroy(field);
    }
    return layer;
}

static bool write_feature(OGRLayerH layer, const gs_batch *features, size_t row)
{
    OGRFeatureH feature = OGR_F_Create(OGR_L_GetLayerDefn(layer));
    const gs_column *columns = features->columns.items;
    OGRGeometryH geometry = NULL;
    if (!gs_column_is_null(&columns[GS_SHAPE_COLUMN], row)) {
        gs_bytes wkb = gs_column_bytes(&columns[GS_SHAPE_COLUMN], row);
        OGR_G_CreateFromWkbEx(wkb.data, NULL, &geometry, wkb.size);
    }
    OGR_F_SetGeometryDirectly(feature, geometry);

    gs_buffer text = {0};
    for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; i < features->columns.count; i++) {
        if (gs_column_is_null(&columns[i], row))
            continue;
        text.size = 0;
        gs_value_append_text(&text, &columns[i], row);
        OGR_F_SetFieldString(feature, (int)(i - GS_FIRST_ATTRIBUTE_COLUMN), gs_buffer_text(&text));
    }
    gs_buffer_free(&text);
    bool written = OGR_L_CreateFeature(layer, feature) == OGRERR_NONE;
    OGR_F_Destroy(feature);
    return written;
}

static bool write_features(GDALDatasetH dataset, const char *path, const gs_batch *features)
{
    OGRLayerH layer = create_layer(dataset, path, features);
    bool written = layer && OGR_L_StartTransaction(layer) == OGRERR_NONE;
    for (size_t row = 0; row < features->rows && written; row++)
        written = write_feature(layer, features, row);
    return written && OGR_L_CommitTransaction(layer) == OGRERR_NONE;
}

gs_status gs_feature_file_write(const char *path, const gs_batch *features, gs_error *err)
{
    gs_gdal_start();
    char **formats = GDALGetOutputDriversForDatasetName(path, GDAL_OF_VECTOR, true, false);
    GDALDriverH driver = formats && *formats ? GDALGetDriverByName(*formats) : NULL;
    CSLDestroy(formats);
    if (!driver)
        return gs_fail(err, GS_BAD_USAGE,
                       "%s: the extension names no vector format; use .fgb, .gpkg or .geojson",
                       path);
    GDALDatasetH dataset = GDALCreate(driver, path, 0, 0, 0, GDT_Unknown, NULL);
    bool written = dataset && write_features(dataset, path, features);
    if (GDALClose(dataset) != CE_None || !written)
        return gs_fail(err, GS_FAILED, "cannot write %s: %s", path, CPLGetLastErrorMsg());
    return GS_OK;
}
