/* ISO 19115-2. NASA's MENDS flavour is one MI_Metadata; its SMAP flavour wraps them in a DS_Series.
 * Each "*" steps over an element that only names its parent's type. */
#include "catalog/formats/format.h"

#define ABOUT "identificationInfo/*/"
#define EXTENT ABOUT "extent/*/"
#define CITED ABOUT "citation/*/identifier/*"
#define PARENT ABOUT "aggregationInfo/*/aggregateDataSetIdentifier/*"
#define UMM_CODE(space) "[normalize-space(codeSpace) = 'gov.nasa.esdis.umm." space "']/code"
#define ECS_CODE(name) CITED "[normalize-space(description) = '" name "']/code"
#define SMAP_FACT(name) "identificationInfo/*[normalize-space(citation/*/title) = '" name "']/"
#define JOINED(name, version)                                                             \
    "substring(concat(normalize-space(" name "), '_', normalize-space(" version ")), 1, " \
    "999 * boolean(" name " and " version "))"
#define ECS_NAME JOINED(ECS_CODE("The ECS Short Name"), ECS_CODE("The ECS Version ID"))
#define ONLINE "distributionInfo/descendant::CI_OnlineResource[parent::onLine]"

/* MENDS calls collections datasets and granules series, so only a parent tells them apart. */
#define MENDS_ROOT "(/MI_Metadata | /MD_Metadata)"
#define IS_GRANULE                                                 \
    PARENT UMM_CODE("collectionshortname") " or " PARENT UMM_CODE( \
        "entrytitle") " or "                                       \
                      "parentIdentifier/* and not(hierarchyLevel/*/@codeListValue = 'series')"

/* Outside NASA, an identifier is often plain text in place of an MD_Identifier with a code. */
#define ACQUIRED_BY(path)                                                                    \
    "acquisitionInformation/*/" path "/*/identifier/*/code | acquisitionInformation/*/" path \
    "/*/identifier[not(*/code)]"

#define SHARED_FIELDS                                                                            \
    {"title", ABOUT "citation/*/title"}, {"description", ABOUT "abstract"},                      \
        {"datetime", EXTENT "temporalElement/*/extent/TimeInstant/timePosition"},                \
        {"start_datetime", EXTENT "temporalElement/*/extent/TimePeriod/beginPosition"},          \
        {"end_datetime", EXTENT "temporalElement/*/extent/TimePeriod/endPosition"},              \
        {"updated", SMAP_FACT("UpdateTime") "citation/*/date/*/date"}, {"updated", "dateStamp"}, \
        {"platform", ACQUIRED_BY("platform")}, {"instruments", ACQUIRED_BY("instrument")},       \
        {"instruments", ACQUIRED_BY("platform/*/instrument")},                                   \
        {"processing:level", ABOUT "processingLevel/*/code"},                                    \
        {"processing:level", "contentInfo/*/processingLevelCode/*/code"},                        \
        {"keywords", ABOUT "descriptiveKeywords/*/keyword"}, {"keywords", ABOUT "topicCategory"}

#define SHAPES EXTENT "geographicElement/"

static const gs_footprint_rule footprints[] = {
    {GS_GEODESIC_RING, SHAPES "*/polygon/Polygon/exterior", .lat_lon = "*/posList | */pos",
     .holes = "../interior"},
    {GS_LINE, SHAPES "*/polygon/LineString", .lat_lon = "posList | pos"},
    {GS_POINTS, SHAPES "*/polygon/Point", .lat_lon = "pos"},
    {GS_BOX, SHAPES "EX_GeographicBoundingBox",
     "concat(westBoundLongitude, ' ', eastBoundLongitude)",
     .latitudes = "concat(southBoundLatitude, ' ', northBoundLatitude)"},
    {0},
};

static const gs_asset_rule assets[] = {
    {ABOUT "graphicOverview/*", "fileName/*/@src | fileName[not(*/@src)]", .role = "'thumbnail'"},
    {ONLINE "[normalize-space(name) = 'BROWSE']", "linkage", "'thumbnail'",
     .type = "applicationProfile"},
    {ONLINE "[normalize-space(name) = 'METADATA' or function/*/@codeListValue = 'information']",
     "linkage", "'metadata'", .type = "applicationProfile", .title = "name"},
    {ONLINE, "linkage", .type = "applicationProfile", .title = "name"},
    {0},
};

const gs_metadata_format gs_iso_granule_format = {
    .name = "iso19115",
    .records =
        "(/DS_Series/composedOf/DS_DataSet/has/MI_Metadata)[1] | " MENDS_ROOT "[" IS_GRANULE "]",
    .fields =
        (const gs_property_rule[]){
            {"id", "identificationInfo/*[normalize-space(purpose) = 'GranuleUR']/citation/*/title"},
            {"id", "fileIdentifier"},
            {"collection", ECS_NAME},
            {"collection",
             JOINED(PARENT UMM_CODE("collectionshortname"), PARENT UMM_CODE("collectionversion"))},
            {"collection", PARENT UMM_CODE("entrytitle")},
            {"collection",
             SMAP_FACT("DataSetId") "aggregationInfo/*/aggregateDataSetIdentifier/*/code"},
            {"collection", "parentIdentifier"},
            SHARED_FIELDS,
            {"eo:cloud_cover", "contentInfo/*/cloudCoverPercentage"},
            {"derived_from", "dataQualityInfo/*/lineage/*/source/*/sourceCitation/*/title"},
            {0},
        },
    .footprints = footprints,
    .assets = assets,
    .slugged = "collection",
};

const gs_metadata_format gs_iso_collection_format = {
    .name = "iso19115",
    .records = "/DS_Series/seriesMetadata/MI_Metadata | " MENDS_ROOT,
    .is_collection = true,
    .fields =
        (const gs_property_rule[]){
            {"id", ECS_NAME},
            {"id", JOINED(CITED UMM_CODE("shortname"), ABOUT "citation/*/edition")},
            {"id", "fileIdentifier"},
            SHARED_FIELDS,
            {0},
        },
    .footprints = footprints,
    .assets = assets,
    .slugged = "id",
};
