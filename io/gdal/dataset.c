#include "io/gdal/dataset.h"

#include "core/text.h"

#include <cpl_conv.h>
#include <cpl_http.h>
#include <cpl_string.h>
#include <errno.h>
#include <ogr_srs_api.h>
#include <pthread.h>
#include <strings.h>
#include <unistd.h>

static CPLHTTPResult *refuse_fetch(const char *url, char **options, GDALProgressFunc progress,
                                   void *progress_context, CPLHTTPFetchWriteFunc write,
                                   void *write_context, void *context)
{
    (void)url, (void)options, (void)progress, (void)progress_context;
    (void)write, (void)write_context, (void)context;
    CPLHTTPResult *result = CPLCalloc(1, sizeof *result);
    result->nStatus = 1;
    result->pszErrBuf = CPLStrdup("only local files are read");
    return result;
}

/* A local file can name a remote one: a VRT its source, a GML its schema, a GeoJSON its CRS. */
static void close_network(void)
{
    static char *local[] = {"/vsizip/", "/vsigzip/", "/vsitar/", "/vsimem/", "/vsisubfile/", NULL};
    char **prefixes = CSLAddString(VSIGetFileSystemsPrefixes(), "/vsicurl?");
    for (char **prefix = prefixes; *prefix; prefix++)
        if (CSLFindString(local, *prefix) < 0)
            VSIRemovePluginHandler(*prefix);
    CSLDestroy(prefixes);
    CPLHTTPSetFetchCallback(refuse_fetch, NULL);
    OSRSetPROJEnableNetwork(false);
}

static void set_up(void)
{
    CPLSetErrorHandler(CPLQuietErrorHandler);
    /* Megabytes of parsed JSON in one feature: enough for GS_MAX_SHAPE_VERTICES. */
    CPLSetConfigOption("OGR_GEOJSON_MAX_OBJ_SIZE", "8000");
    CPLSetConfigOption("CPL_VSIL_GZIP_WRITE_PROPERTIES", "NO");
    /* A sheet's header and types are found as those of CSV are. */
    CPLSetConfigOption("OGR_ODS_HEADERS", "DISABLE");
    CPLSetConfigOption("OGR_ODS_FIELD_TYPES", "STRING");
    GDALAllRegister();
    close_network();
}

void gs_gdal_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    CPLErrorReset();
}

void gs_gdal_list_name(gs_buffer *names, const char *name)
{
    if (names->size > 0)
        gs_buffer_printf(names, ", ");
    gs_text_append_printable(names, gs_bytes_of(name));
}

static gs_status refuse_sublayer(const char *sublayer, gs_buffer *names, gs_error *err)
{
    if (sublayer)
        return gs_fail(err, GS_BAD_CONFIG, "it has no sub-layer \"%s\"; it has: %s", sublayer,
                       gs_buffer_text(names));
    return gs_fail(err, GS_BAD_CONFIG, "it holds several layers; name one as the \"sublayer\": %s",
                   gs_buffer_text(names));
}

bool gs_gdal_recognises(const char *name, gs_bytes start)
{
    gs_gdal_start();
    char *path = gs_format("/vsimem/%p/%s", (const void *)&start, CPLGetFilename(name));
    VSILFILE *file = VSIFileFromMemBuffer(path, (GByte *)start.data, start.size, false);
    GDALDriverH driver = GDALIdentifyDriverEx(path, GDAL_OF_VECTOR, NULL, NULL);
    if (file)
        VSIFCloseL(file);
    VSIUnlink(path);
    free(path);
    return driver && strcmp(GDALGetDriverShortName(driver), "CSV") != 0;
}

bool gs_gdal_is_format(GDALDatasetH dataset, const char *driver)
{
    return strcmp(GDALGetDriverShortName(GDALGetDatasetDriver(dataset)), driver) == 0;
}

bool gs_gdal_failed_to_recode(void)
{
    return strstr(CPLGetLastErrorMsg(), "couldn't be converted");
}

bool gs_gdal_is_dataset(const char *member)
{
    static char *extensions[] = {".shp", ".gpkg", ".geojson", ".json", ".topojson", ".fgb", ".kml",
                                 ".gml", ".tab",  ".mif",     ".gdb/", ".gpx",      NULL};
    const char *extension = strrchr(member, '.');
    return extension && CSLFindString(extensions, extension) >= 0 && !strstr(member, "__MACOSX/");
}

/* Archives hold their dataset in any folder, beside notes and licences. */
static gs_status find_in_archive(const char *path, const char *sublayer, char **out, gs_error *err)
{
    char *root = gs_format("/vsizip/{%s}", path), **members = VSIReadDirRecursive(root);
    const char *last = "", *named = NULL;
    size_t count = 0;
    gs_buffer names = {0};
    for (char **member = members; member && *member; member++) {
        if (!gs_gdal_is_dataset(*member))
            continue;
        count++;
        last = *member;
        gs_gdal_list_name(&names, CPLGetBasename(last));
        if (sublayer && strcasecmp(CPLGetBasename(last), sublayer) == 0)
            named = last;
    }
    gs_status status = count > 1 && !named ? refuse_sublayer(sublayer, &names, err) : GS_OK;
    if (status == GS_OK)
        *out = count ? gs_format("%s/%s", root, named ? named : last) : gs_strdup(root);
    gs_buffer_free(&names);
    CSLDestroy(members);
    free(root);
    return status;
}

static gs_status name_for_gdal(const char *path, const char *sublayer, char **out, gs_error *err)
{
    if (access(path, R_OK) != 0)
        return gs_fail(err, errno == ENOENT ? GS_NOT_FOUND : GS_FAILED, "cannot read it: %s",
                       strerror(errno));
    if (gs_text_ends_in(path, ".zip"))
        return find_in_archive(path, sublayer, out, err);
    /* Without a folder in front, a name such as "CSV:x" would be read as an instruction. */
    *out = gs_format("%s%s", path[0] == '/' ? "" : "./", path);
    return GS_OK;
}

gs_status gs_gdal_open(const char *path, const char *sublayer, const char *option,
                       GDALDatasetH *out, gs_error *err)
{
    /* With "@", a driver that does not know an option ignores it. */
    const char *const options[] = {"@DATE_AS_STRING=YES", "@WRITE_GFS=NO", option, NULL};
    gs_gdal_start();
    char *name = NULL;
    gs_status status = name_for_gdal(path, sublayer, &name, err);
    *out = status == GS_OK ? GDALOpenEx(name, GDAL_OF_VECTOR, NULL, options, NULL) : NULL;
    free(name);
    CPLClearRecodeWarningFlags(); /* or that warning is given only once in a process */
    if (status == GS_OK && !*out)
        return gs_fail(err, GS_BAD_INPUT, "cannot read it as a vector file: %s",
                       CPLGetLastErrorType() == CE_Failure
                           ? CPLGetLastErrorMsg()
                           : "use GeoJSON, TopoJSON, a Shapefile, a GeoPackage, CSV with a WKT "
                             "column or another format that GDAL reads");
    return status;
}

gs_status gs_gdal_pick_layer(GDALDatasetH dataset, const char *sublayer, OGRLayerH *out,
                             gs_error *err)
{
    int count = GDALDatasetGetLayerCount(dataset), matches = 0;
    gs_buffer names = {0};
    for (int i = 0; i < count; i++) {
        OGRLayerH layer = GDALDatasetGetLayer(dataset, i);
        gs_gdal_list_name(&names, OGR_L_GetName(layer));
        if (sublayer ? strcasecmp(OGR_L_GetName(layer), sublayer) == 0
                     : count == 1 || OGR_L_GetGeomType(layer) != wkbNone) {
            *out = layer;
            matches++;
        }
    }
    gs_status status = matches == 1 ? GS_OK
                       : count == 0 ? gs_fail(err, GS_BAD_INPUT, "it holds no features")
                                    : refuse_sublayer(sublayer, &names, err);
    gs_buffer_free(&names);
    return status;
}
