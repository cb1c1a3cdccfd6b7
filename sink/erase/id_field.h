/* The field in which an erasure looks for its ids. One that leads nowhere would erase nothing, and
 * the search that follows would confirm that, so it is checked against the stored events. */
#pragma once
#include "ingest/privacy/erasure_list.h"
#include "ingest/privacy/privacy.h"

/* Replaces `*field` by its spelling in `privacy`, which may be NULL, if it is hashed. GS_BAD_USAGE
 * if no id could be found in it. `erased` has the fields of earlier erasures. */
gs_status gs_id_field_resolve(const gs_table *events, const gs_privacy_options *privacy,
                              const gs_erasure_list *erased, const char **field, gs_error *err);
