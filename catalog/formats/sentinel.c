/* Sentinel-1's manifest.safe and Sentinel-2's MTD_MSIL*.xml. Both list latitude first. */
#include "catalog/formats/format.h"
#include "core/timestamp.h"

#define SAFE "metadataSection/metadataObject/metadataWrap/xmlData/"
#define S1_PRODUCT SAFE "*[productType]/"
#define S1_MODE SAFE "platform/instrument/extension/instrumentMode/"
#define S1_STAMP(end) "translate(substring(" SAFE "acquisitionPeriod/" end ", 1, 19), '-:', '')"
#define S1_POLARISATION S1_PRODUCT "transmitterReceiverPolarisation"
#define S1_FILES(condition, its_role)                        \
    {"dataObjectSection/dataObject" condition "/byteStream", \
     "fileLocation/@href",                                   \
     its_role,                                               \
     .size = "@size",                                        \
     .checksum = "checksum",                                 \
     .algorithm = "checksum/@checksumName"}

/* A manifest does not hold its product's name, so that is put together as ESA does it, less the
 * closing checksum. Nor does it hold a GRD's resolution, which is taken as the mode's usual one. */
static void name_product(gs_record_builder *builder)
{
    static const char start[] =
        "concat('S1', " SAFE "platform/number, '_', substring(" S1_MODE "swath, 1, 2), '_')";
    static const char middle[] =
        "concat(" S1_PRODUCT "productClass, substring('SD', count(" S1_POLARISATION "), 1), "
        "substring(" S1_POLARISATION ", 1, 1), '_', " S1_STAMP("startTime") ", '_', " S1_STAMP(
            "stopTime") ", '_', substring(1000000 + " SAFE "orbitReference/orbitNumber, 2))";
    char *prefix = gs_dom_text(builder->dom, builder->record, start);
    char *rest = gs_dom_text(builder->dom, builder->record, middle);
    const char *type = gs_json_text(builder->fields, "sar:product_type");
    bool is_wide = strcmp(gs_json_text(builder->fields, "sar:instrument_mode"), "EW") == 0;
    const char *resolution = strcmp(type, "GRD") != 0 ? "_" : is_wide ? "M" : "H";
    int level = strcmp(type, "OCN") == 0 ? 2 : 1;
    json_int_t take = gs_json_int(builder->fields, "s1:datatake_id");
    if (prefix && rest && *type)
        gs_record_builder_set(builder, "id",
                              gs_format("%s%s%s_%d%s_%06llX", prefix, type, resolution, level, rest,
                                        (unsigned long long)take));
    gs_record_builder_set(builder, "processing:level", gs_format("L%d", level));
    free(prefix);
    free(rest);
}

static void finish_sentinel1(gs_record_builder *builder)
{
    int64_t start_us, end_us;
    if (gs_timestamp_parse(gs_bytes_of(gs_json_text(builder->fields, "start_datetime")),
                           &start_us) &&
        gs_timestamp_parse(gs_bytes_of(gs_json_text(builder->fields, "end_datetime")), &end_us))
        gs_record_builder_set(
            builder, "datetime",
            gs_strdup(gs_timestamp_format(start_us + (end_us - start_us) / 2).text));
    name_product(builder);
}

const gs_metadata_format gs_sentinel1_format = {
    .name = "sentinel-1",
    .records = "/XFDU[" SAFE "platform/familyName = 'SENTINEL-1']",
    .fields =
        (const gs_property_rule[]){
            {"collection",
             "concat('sentinel-1-', translate(" S1_PRODUCT "productType, 'CDGLNORS', 'cdglnors'))"},
            {"start_datetime", SAFE "acquisitionPeriod/startTime"},
            {"end_datetime", SAFE "acquisitionPeriod/stopTime"},
            {"updated", SAFE "processing/@stop"},
            {"platform", "concat('sentinel-1', " SAFE "platform/number)"},
            {"constellation", "'sentinel-1'"},
            {"instruments", "'c-sar'"},
            {"sar:frequency_band", "'C'"},
            {"sar:instrument_mode", S1_MODE "mode"},
            {"sar:product_type", S1_PRODUCT "productType"},
            {"sar:polarizations", S1_POLARISATION},
            {"sat:absolute_orbit", SAFE "orbitReference/orbitNumber"},
            {"sat:relative_orbit", SAFE "orbitReference/relativeOrbitNumber"},
            {"sat:orbit_state", SAFE "orbitReference/extension/orbitProperties/pass"},
            {"s1:datatake_id", "number(" S1_PRODUCT "missionDataTakeID)"},
            {"derived_from", SAFE "processing/resource[contains(@role, 'Product')]/@name"},
            {0},
        },
    .footprints =
        (const gs_footprint_rule[]){
            {GS_RING, SAFE "frameSet/frame/footPrint", .lat_lon = "coordinates"},
            {0},
        },
    .assets =
        (const gs_asset_rule[]){
            S1_FILES("[contains(@repID, 'Measurement')]", "'data'"),
            S1_FILES("[contains(@repID, 'QuickLook')]", "'thumbnail'"),
            S1_FILES("", "'metadata'"),
            {0},
        },
    .finish = finish_sentinel1,
};

#define S2_PRODUCT "General_Info/*[self::Product_Info or self::L2A_Product_Info]/"
#define S2_IMAGES S2_PRODUCT "*/Granule_List/*/*[starts-with(name(), 'IMAGE_FILE')]"

/* Images are listed without their extension, as "TILE_TIME_B04" or "TILE_TIME_B04_10m". */
#define S2_HREF "concat(., substring('.jp2.tif', 1 + 4 * (../@imageFormat = 'GeoTIFF'), 4))"
#define S2_KEY "substring-before(substring-after(substring-after($name, '_'), '_'), '.')"

static void finish_sentinel2(gs_record_builder *builder)
{
    static const char *const bands[] = {
        "B01",     "coastal", "B02",     "blue",   "B03",     "green",  "B04", "red",    "B05",
        "rededge", "B06",     "rededge", "B07",    "rededge", "B08",    "nir", "B8A",    "nir08",
        "B09",     "nir09",   "B10",     "cirrus", "B11",     "swir16", "B12", "swir22", NULL};
    gs_record_builder_name_bands(builder, bands);
}

const gs_metadata_format gs_sentinel2_format = {
    .name = "sentinel-2",
    .records = "/Level-1C_User_Product | /Level-2A_User_Product",
    .fields =
        (const gs_property_rule[]){
            {"id", "substring-before(" S2_PRODUCT "PRODUCT_URI, '.SAFE')"},
            {"id", "substring-before(" S2_PRODUCT "PRODUCT_URI_2A, '.SAFE')"},
            {"id", S2_PRODUCT "PRODUCT_URI"},
            {"collection",
             "concat('sentinel-2-l', translate(substring(name(), 7, 2), 'AC', 'ac'))"},
            {"datetime", S2_PRODUCT "PRODUCT_START_TIME"},
            {"updated", S2_PRODUCT "GENERATION_TIME"},
            {"platform", S2_PRODUCT "Datatake/SPACECRAFT_NAME"},
            {"constellation", "'sentinel-2'"},
            {"instruments", "'msi'"},
            {"gsd", "10"},
            {"processing:level", "concat('L', substring(name(), 7, 2))"},
            {"eo:cloud_cover", "*/Cloud_Coverage_Assessment"},
            {"eo:snow_cover", "*/Image_Content_QI/SNOW_ICE_PERCENTAGE"},
            {"sat:relative_orbit", S2_PRODUCT "Datatake/SENSING_ORBIT_NUMBER"},
            {"sat:orbit_state", S2_PRODUCT "Datatake/SENSING_ORBIT_DIRECTION"},
            {"s2:processing_baseline", S2_PRODUCT "PROCESSING_BASELINE"},
            {"s2:datatake_id", S2_PRODUCT "Datatake/@datatakeIdentifier"},
            {"derived_from", S2_PRODUCT "PRODUCT_URI_1C"},
            {"derived_from", S2_PRODUCT "*/Granule_List/*/@datastripIdentifier"},
            {0},
        },
    .footprints =
        (const gs_footprint_rule[]){
            {GS_RING, "Geometric_Info/Product_Footprint/*/Global_Footprint",
             .lat_lon = "EXT_POS_LIST"},
            {0},
        },
    .assets =
        (const gs_asset_rule[]){
            {S2_PRODUCT "PREVIEW_IMAGE_URL[contains(., '://')]", ".", .role = "'thumbnail'"},
            {S2_IMAGES "[contains(., '_B')]", S2_HREF, .key = S2_KEY,
             .band = "substring(" S2_KEY ", 1, 3)"},
            {S2_IMAGES, S2_HREF, .key = S2_KEY},
            {0},
        },
    .finish = finish_sentinel2,
};
