/* The granules of NASA's archives: UMM-G, ECHO 10, and the ECS files beside MODIS and ASTER data.
 * A collection is named "SHORTNAME_VERSION", so the three agree. */
#include "catalog/formats/format.h"
#include "catalog/formats/stac.h"

#define NAME_AND_VERSION(name, version) \
    "substring(concat(" name ", '_', " version "), 1, 999 * boolean(" name "))"
#define ATTRIBUTE(name) "[Name = '" name "']/Values"
#define WEST_EAST "concat(WestBoundingCoordinate, ' ', EastBoundingCoordinate)"
#define SOUTH_NORTH "concat(SouthBoundingCoordinate, ' ', NorthBoundingCoordinate)"

static json_t *draw_tile(gs_record_builder *builder)
{
    return gs_modis_tile(gs_record_builder_number(
        builder, "AdditionalAttributes" ATTRIBUTE("TileID") " | AdditionalAttributes/*" ATTRIBUTE(
                     "TileID") " | PSAs/PSA[PSAName = 'TileID']/PSAValue"));
}

#define UMM_SHAPES "SpatialExtent/HorizontalSpatialDomain/Geometry/"
#define UMM_FILE "../DataGranule/ArchiveAndDistributionInformation[Name = $name]/"
#define UMM_URLS(condition, its_role)       \
    {"RelatedUrls" condition,               \
     "URL",                                 \
     .role = (its_role),                    \
     .type = "MimeType",                    \
     .title = "Description",                \
     .size = UMM_FILE "SizeInBytes",        \
     .checksum = UMM_FILE "Checksum/Value", \
     .algorithm = UMM_FILE "Checksum/Algorithm"}

const gs_metadata_format gs_umm_g_format = {
    .name = "umm-g",
    .records = "self::*[GranuleUR and CollectionReference] | umm[GranuleUR]",
    .fields =
        (const gs_property_rule[]){
            {"id", "GranuleUR"},
            {"collection",
             NAME_AND_VERSION("CollectionReference/ShortName", "CollectionReference/Version")},
            {"collection", "CollectionReference/EntryTitle"},
            {"title", "DataGranule/Identifiers[IdentifierType = 'ProducerGranuleId']/Identifier"},
            {"description", "CollectionReference/EntryTitle"},
            {"datetime", "TemporalExtent/SingleDateTime"},
            {"start_datetime", "TemporalExtent/RangeDateTime/BeginningDateTime"},
            {"end_datetime", "TemporalExtent/RangeDateTime/EndingDateTime"},
            {"created", "DataGranule/ProductionDateTime"},
            {"updated", "../meta/revision-date"},
            {"updated", "ProviderDates[Type = 'Update']/Date"},
            {"updated", "ProviderDates[Type = 'Insert']/Date"},
            {"platform", "Platforms/ShortName"},
            {"instruments", "Platforms/Instruments/ShortName"},
            {"processing:level", "AdditionalAttributes" ATTRIBUTE("PROCESSING_LEVEL")},
            {"eo:cloud_cover", "CloudCover"},
            {"sat:absolute_orbit", "OrbitCalculatedSpatialDomains/OrbitNumber[. > 0]"},
            {"keywords", "MeasuredParameters/ParameterName"},
            {"keywords", "Projects/Campaigns"},
            {"derived_from", "InputGranules"},
            {GS_RESTRICTED, "AdditionalAttributes" ATTRIBUTE(GS_RESTRICTED)},
            {0},
        },
    .footprints =
        (const gs_footprint_rule[]){
            {GS_GEODESIC_RING, UMM_SHAPES "GPolygons/Boundary", "Points/Longitude",
             "Points/Latitude", .holes = "../ExclusiveZone/Boundaries"},
            {GS_LINE, UMM_SHAPES "Lines", "Points/Longitude", .latitudes = "Points/Latitude"},
            {GS_POINTS, UMM_SHAPES "Points", "Longitude", .latitudes = "Latitude"},
            {GS_BOX, UMM_SHAPES "BoundingRectangles", WEST_EAST, .latitudes = SOUTH_NORTH},
            {0},
        },
    .assets =
        (const gs_asset_rule[]){
            UMM_URLS("[starts-with(Type, 'GET DATA')]", "'data'"),
            UMM_URLS("[Type = 'GET RELATED VISUALIZATION']", "'thumbnail'"),
            UMM_URLS("[Type = 'USE SERVICE API']", "'data'"),
            UMM_URLS("", "'metadata'"),
            {0},
        },
    .slugged = "collection",
    .draw = draw_tile,
};

#define ECHO_SHAPES "Spatial/HorizontalSpatialDomain/Geometry/"
#define ECHO_FILE "../../DataGranule[ProducerGranuleId = $name]/"

const gs_metadata_format gs_echo10_format = {
    .name = "echo10",
    .records = "/Granule | /results/result/Granule | /GranuleMetaDataFile/Granules/Granule",
    .fields =
        (const gs_property_rule[]){
            {"id", "GranuleUR"},
            {"collection", NAME_AND_VERSION("Collection/ShortName", "Collection/VersionId")},
            {"collection", "Collection/DataSetId"},
            {"title", "DataGranule/ProducerGranuleId"},
            {"description", "Collection/DataSetId"},
            {"datetime", "Temporal/SingleDateTime"},
            {"start_datetime", "Temporal/RangeDateTime/BeginningDateTime"},
            {"end_datetime", "Temporal/RangeDateTime/EndingDateTime"},
            {"created", "DataGranule/ProductionDateTime"},
            {"updated", "LastUpdate"},
            {"platform", "Platforms/Platform/ShortName"},
            {"instruments", "Platforms/Platform/Instruments/Instrument/ShortName"},
            {"processing:level", "AdditionalAttributes/*" ATTRIBUTE("PROCESSING_LEVEL")},
            {"eo:cloud_cover", "CloudCover"},
            {"eo:cloud_cover", "AdditionalAttributes/*" ATTRIBUTE("CLOUD_COVERAGE") "[. >= 0]"},
            {"sat:absolute_orbit", "OrbitCalculatedSpatialDomains/*/OrbitNumber[. > 0]"},
            {"keywords", "MeasuredParameters/MeasuredParameter/ParameterName"},
            {"keywords", "Campaigns/Campaign/ShortName"},
            {"derived_from", "InputGranules/InputGranule"},
            {0},
        },
    .footprints =
        (const gs_footprint_rule[]){
            {GS_GEODESIC_RING, ECHO_SHAPES "GPolygon/Boundary", "Point/PointLongitude",
             "Point/PointLatitude", .holes = "../ExclusiveZone/Boundary"},
            {GS_LINE, ECHO_SHAPES "Line", "Point/PointLongitude",
             .latitudes = "Point/PointLatitude"},
            {GS_POINTS, ECHO_SHAPES "Point", "PointLongitude", .latitudes = "PointLatitude"},
            {GS_BOX, ECHO_SHAPES "BoundingRectangle", WEST_EAST, .latitudes = SOUTH_NORTH},
            {0},
        },
    .assets =
        (const gs_asset_rule[]){
            {"OnlineAccessURLs/OnlineAccessURL", "URL", .type = "MimeType",
             .title = "URLDescription", .size = ECHO_FILE "DataGranuleSizeInBytes",
             .checksum = ECHO_FILE "Checksum/Value", .algorithm = ECHO_FILE "Checksum/Algorithm"},
            {"AssociatedBrowseImageUrls/ProviderBrowseUrl", "URL", "'thumbnail'",
             .type = "MimeType", .title = "Description"},
            {"OnlineResources/OnlineResource[Type = 'BROWSE']", "URL", "'thumbnail'",
             .type = "MimeType", .title = "Description"},
            {"OnlineResources/OnlineResource[contains(Type, 'DATA') and Type != 'METADATA' and "
             "Type != 'EXTENDED METADATA']",
             "URL", .type = "MimeType", .title = "Description"},
            {"OnlineResources/OnlineResource", "URL", "'metadata'", .type = "MimeType",
             .title = "Description"},
            {0},
        },
    .slugged = "collection",
    .draw = draw_tile,
};

/* A MODIS file's name ends in the time it was made. Without that, a granule that is made again
 * replaces the earlier one. */
static void finish_ecs(gs_record_builder *builder)
{
    static const size_t stamp_digits = sizeof "YYYYDDDHHMMSS" - 1;
    char *id = gs_strdup(gs_json_text(builder->fields, "id")), *dot = strrchr(id, '.');
    if (dot && strcmp(dot, ".hdf") == 0)
        *dot = '\0';
    dot = strrchr(id, '.');
    if (dot && strspn(dot + 1, "0123456789") == stamp_digits && !dot[1 + stamp_digits])
        *dot = '\0';
    gs_record_builder_set(builder, "id", id);
}

#define ECS_SHAPES "SpatialDomainContainer/HorizontalSpatialDomainContainer/"
#define ECS_VERSION "CollectionMetaData/VersionID"

const gs_metadata_format gs_ecs_format = {
    .name = "hdf-xml",
    .records = "/GranuleMetaDataFile/GranuleURMetaData",
    .fields =
        (const gs_property_rule[]){
            {"id", "ECSDataGranule/LocalGranuleID"},
            {"id", "DataFiles/DataFileContainer/DistributedFileName"},
            {"id", "GranuleUR"},
            {"collection", NAME_AND_VERSION("CollectionMetaData/ShortName",
                                            "substring('000', string-length(" ECS_VERSION
                                            ") + 1), " ECS_VERSION)},
            {"title", "ECSDataGranule/LocalGranuleID"},
            {"datetime", "concat(SingleDateTime/CalendarDate, ' ', SingleDateTime/TimeofDay)"},
            {"start_datetime",
             "concat(RangeDateTime/RangeBeginningDate, ' ', RangeDateTime/RangeBeginningTime)"},
            {"end_datetime",
             "concat(RangeDateTime/RangeEndingDate, ' ', RangeDateTime/RangeEndingTime)"},
            {"created", "ECSDataGranule/ProductionDateTime"},
            {"updated", "LastUpdate"},
            {"platform", "Platform/PlatformShortName"},
            {"instruments", "Platform/Instrument/InstrumentShortName"},
            {"eo:cloud_cover", "PSAs/PSA[PSAName = 'SceneCloudCoverage']/PSAValue"},
            {"eo:cloud_cover", "MeasuredParameter/*/QAStats/QAPercentCloudCover"},
            {"keywords", "MeasuredParameter/*/ParameterName"},
            {"derived_from", "InputGranule/InputPointer"},
            {0},
        },
    .footprints =
        (const gs_footprint_rule[]){
            {GS_GEODESIC_RING, ECS_SHAPES "GPolygon/Boundary", "Point/PointLongitude",
             .latitudes = "Point/PointLatitude"},
            {GS_POINTS, ECS_SHAPES "Point", "PointLongitude", .latitudes = "PointLatitude"},
            {GS_BOX, ECS_SHAPES "BoundingRectangle", WEST_EAST, .latitudes = SOUTH_NORTH},
            {0},
        },
    .assets =
        (const gs_asset_rule[]){
            {"DataFiles/DataFileContainer", "DistributedFileName", .size = "FileSize",
             .checksum = "Checksum", .algorithm = "ChecksumType"},
            {0},
        },
    .slugged = "collection",
    .finish = finish_ecs,
    .draw = draw_tile,
};
