/* The checks that a record passes before it is stored, whichever way it comes in: by a command, a
 * STAC transaction, a push, the topic or a pull. A provider's own rules are in
 * catalog/intake/rules.h. */
#pragma once
#include "catalog/catalog.h"
#include "catalog/formats/convert.h"

/* Makes the edit that stores `record`, as sent by `source`, and borrows from both. GS_BAD_INPUT,
 * with the reason, if the record could not be converted or must not be stored. */
gs_status gs_admit_record(const gs_converted *record, const char *source, gs_catalog_edit *out,
                          gs_error *err);
