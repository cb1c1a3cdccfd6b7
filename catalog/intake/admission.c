#include "catalog/intake/admission.h"

#include "catalog/formats/stac.h"
#include "catalog/store/implied_collection.h"

gs_status gs_admit_record(const gs_converted *record, const char *source, gs_catalog_edit *out,
                          gs_error *err)
{
    if (!record->stac)
        return gs_fail(err, GS_BAD_INPUT, "%s", record->fault);
    gs_status status =
        json_object_get(gs_stac_fields(record->stac), GS_RESTRICTED)
            ? gs_fail(err, GS_BAD_INPUT,
                      "it has \"" GS_RESTRICTED "\", so it is a copy from which the links have "
                      "been taken; read it again with a token that has a grant")
            : gs_catalog_check_record(record->stac, err);
    if (status != GS_OK)
        return gs_fail_in(err, status, "%.200s", gs_json_text(record->stac, "id"));

    /* A Collection that someone sends has been described, even if it began as an implied one. */
    json_object_del(record->stac, GS_IMPLIED);
    *out = (gs_catalog_edit){.key = gs_record_key(record->stac),
                             .document = record->stac,
                             .original = gs_buffer_bytes(&record->original),
                             .format = record->format,
                             .provider = source,
                             .revised_us = record->revised_us};
    return GS_OK;
}
