/* Reading the nodes of CQL2's JSON encoding. */
#pragma once
#include "core/json.h"

#define GS_CLOUD_COVER "eo:cloud_cover"

/* Values of different types are neither equal nor in order, so a property is read as the type of
 * what it is compared with. A later type overrules an earlier. */
typedef enum {
    GS_CQL_ANY,
    GS_CQL_NUMBER,
    GS_CQL_TEXT,
    GS_CQL_TIME,
} gs_cql_type;

/* Without "properties." before it. */
const char *gs_cql_bare_name(const char *name);

/* The bare name, or NULL if the node is no property. */
const char *gs_cql_property(const json_t *node);

/* Whether a property of that bare name is always read as a time. */
bool gs_cql_names_time(const char *name);

bool gs_cql_is_op(const json_t *node, const char *op);
const json_t *gs_cql_argument(const json_t *node, size_t index);

/* The type as which a comparison reads its arguments. */
gs_cql_type gs_cql_type_compared(const json_t *comparison);

bool gs_cql_read_time(const json_t *node, int64_t *time_us);

/* A comparison of a property with constants of one type, which is what an index can help with. */
typedef struct {
    const char *op; /* as CQL2 JSON spells it, with the property on its left */
    const char *property;
    gs_cql_type type;
    bool ignores_case; /* of the property */
    json_t *values;    /* an array: numbers, text with any CASEI applied, or microseconds */
} gs_cql_comparison;

/* False if `node` is of any other form. The caller releases `out->values` whatever the result. */
bool gs_cql_read_comparison(const json_t *node, gs_cql_comparison *out);
