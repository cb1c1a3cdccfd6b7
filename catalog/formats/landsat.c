/* Landsat's MTL files, as text, JSON or XML. The two collections name their groups differently and
 * most keys alike. */
#include "catalog/formats/format.h"

#define PRODUCT "*[self::PRODUCT_CONTENTS or self::PRODUCT_METADATA or self::METADATA_FILE_INFO]/"
#define CORNERS(axis)                                                           \
    "concat(CORNER_UL_" axis "_PRODUCT, ' ', CORNER_LL_" axis "_PRODUCT, ' ', " \
    "CORNER_LR_" axis "_PRODUCT, ' ', CORNER_UR_" axis "_PRODUCT)"
#define FILES(prefix) PRODUCT "*[starts-with(name(), '" prefix "')]"
#define BAND "concat('B', substring-after(name(), 'FILE_NAME_BAND_'))"

static const char *const oli_bands[] = {
    "B1", "coastal", "B2", "blue", "B3", "green",  "B4",  "red",    "B5",  "nir08",  "B6", "swir16",
    "B7", "swir22",  "B8", "pan",  "B9", "cirrus", "B10", "lwir11", "B11", "lwir12", NULL};
static const char *const tm_bands[] = {"B1", "blue",   "B2", "green",  "B3", "red",
                                       "B4", "nir08",  "B5", "swir16", "B6", "lwir",
                                       "B7", "swir22", "B8", "pan",    NULL};
static const char *const early_mss_bands[] = {"B4",    "green", "B5",    "red", "B6",
                                              "nir08", "B7",    "nir09", NULL};
static const char *const late_mss_bands[] = {"B1",    "green", "B2",    "red", "B3",
                                             "nir08", "B4",    "nir09", NULL};

static void finish(gs_record_builder *builder)
{
    const char *sensor =
        json_string_value(json_array_get(json_object_get(builder->fields, "instruments"), 0));
    if (!sensor)
        return;
    bool is_early = strcmp(gs_json_text(builder->fields, "platform"), "landsat-4") < 0;
    gs_record_builder_name_bands(builder, strstr(sensor, "tm")     ? tm_bands
                                          : !strstr(sensor, "mss") ? oli_bands
                                          : is_early               ? early_mss_bands
                                                                   : late_mss_bands);
    if (strcmp(sensor, "oli-tirs") == 0)
        json_object_set_new(builder->fields, "instruments", json_pack("[ss]", "oli", "tirs"));
}

const gs_metadata_format gs_landsat_format = {
    .name = "landsat-mtl",
    .records = "(. | *)[self::LANDSAT_METADATA_FILE or self::L1_METADATA_FILE]",
    .fields =
        (const gs_property_rule[]){
            {"id", PRODUCT "LANDSAT_PRODUCT_ID"},
            {"id", "*/LANDSAT_SCENE_ID"},
            {"collection",
             "concat('landsat-c', sum(" PRODUCT "COLLECTION_NUMBER), '-l', "
             "substring(" PRODUCT "*[self::PROCESSING_LEVEL or self::DATA_TYPE], 2, 1))"},
            {"datetime", "concat(*/DATE_ACQUIRED, ' ', */SCENE_CENTER_TIME)"},
            {"updated", "LEVEL2_PROCESSING_RECORD/DATE_PRODUCT_GENERATED"},
            {"updated", "*/DATE_PRODUCT_GENERATED | */FILE_DATE"},
            {"platform", "*/SPACECRAFT_ID"},
            {"constellation", "'landsat'"},
            {"instruments", "*/SENSOR_ID"},
            {"processing:level", PRODUCT "*[self::PROCESSING_LEVEL or self::DATA_TYPE]"},
            {"gsd", "*/GRID_CELL_SIZE_REFLECTIVE"},
            {"eo:cloud_cover", "*/CLOUD_COVER"},
            {"view:sun_azimuth", "*/SUN_AZIMUTH[. >= 0]"},
            {"view:sun_azimuth", "*/SUN_AZIMUTH + 360"},
            {"view:sun_elevation", "*/SUN_ELEVATION"},
            {"landsat:scene_id", "*/LANDSAT_SCENE_ID"},
            {"landsat:wrs_path", "substring(1000 + */WRS_PATH, 2, 3 * boolean(*/WRS_PATH))"},
            {"landsat:wrs_row", "substring(1000 + */WRS_ROW, 2, 3 * boolean(*/WRS_ROW))"},
            {"landsat:collection_category", "*/COLLECTION_CATEGORY"},
            {"derived_from",
             "self::*[LEVEL2_PROCESSING_RECORD]/LEVEL1_PROCESSING_RECORD/LANDSAT_PRODUCT_ID"},
            {0},
        },
    .footprints =
        (const gs_footprint_rule[]){
            {GS_RING, "*[CORNER_UL_LON_PRODUCT]", CORNERS("LON"), .latitudes = CORNERS("LAT")},
            {0},
        },
    .assets =
        (const gs_asset_rule[]){
            {FILES("FILE_NAME_BAND_QUALITY"), ".", .key = "'QUALITY'"},
            {FILES("FILE_NAME_BAND_ST_"), ".", .key = "substring-after(name(), 'BAND_')",
             .band = "substring-after(name(), 'ST_')"},
            {FILES("FILE_NAME_BAND_"), ".", .key = BAND, .band = BAND},
            {FILES("FILE_NAME_") "[contains(., '.TIF')]", ".",
             .key = "substring-after(name(), 'FILE_NAME_')"},
            {FILES("FILE_NAME_"), ".", "'metadata'",
             .key = "substring-after(name(), 'FILE_NAME_')"},
            {0},
        },
    .finish = finish,
    .draw = gs_landsat_scene,
};
