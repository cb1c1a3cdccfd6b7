/* The parser of CQL2's text encoding. */
#pragma once
#include "core/status.h"

#include <jansson.h>

enum {
    GS_CQL_MAX_DEPTH = 64
};

/* CQL2 text as CQL2 JSON, in which a geometry is {"wkt": TEXT}. The caller releases `*out`. */
gs_status gs_cql_from_text(const char *text, json_t **out, gs_error *err);
