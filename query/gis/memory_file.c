#include "query/gis/memory_file.h"

#include "core/random.h"

#include <cpl_vsi.h>
#include <ogr_srs_api.h>

gs_status gs_gis_file_open(gs_gis_destination to, const char *extension, gs_gis_file *out,
                           gs_error *err)
{
    gs_gdal_start();
    *out = (gs_gis_file){.copy = to.buffer,
                         .memory_path = gs_format("/vsimem/%s.%s", gs_uuid_new().text, extension)};
    return out->copy ? GS_OK : gs_output_file_open(to.path, &out->output, err);
}

gs_status gs_gis_file_finish(gs_gis_file *file, gs_error *err)
{
    CPLErr result = GDALClose(file->dataset);
    file->dataset = NULL;
    vsi_l_offset size = 0;
    char *bytes = (char *)VSIGetMemFileBuffer(file->memory_path, &size, false);
    if (result != CE_None || !bytes)
        return gs_gis_fail(err);
    if (file->copy) {
        gs_buffer_append(file->copy, bytes, size);
        return GS_OK;
    }
    gs_status status = gs_output_file_drain(file->output, &(gs_buffer){bytes, size, size}, err);
    return status == GS_OK ? gs_output_file_finish(file->output, err) : status;
}

void gs_gis_file_close(gs_gis_file *file)
{
    if (file->dataset)
        GDALClose(file->dataset);
    VSIUnlink(file->memory_path);
    free(file->memory_path);
    gs_output_file_close(file->output);
}

gs_status gs_gis_fail(gs_error *err)
{
    return gs_fail(err, GS_FAILED, "GDAL cannot write the result: %s", CPLGetLastErrorMsg());
}

OGRSpatialReferenceH gs_gis_crs(const char *name)
{
    OGRSpatialReferenceH crs = OSRNewSpatialReference(NULL);
    OSRSetAxisMappingStrategy(crs, OAMS_TRADITIONAL_GIS_ORDER);
    if (OSRSetFromUserInput(crs, name) == OGRERR_NONE)
        return crs;
    OSRRelease(crs);
    return NULL;
}
