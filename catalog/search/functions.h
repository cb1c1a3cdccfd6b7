/* Our own SQL functions:
 *
 *     touches(shapes, n, wkb)   whether a footprint touches the nth of a gs_shapes
 *     as_number(v), as_text(v)  the value if it has that type, or else null
 *     as_time(v)                ISO 8601 text as microseconds, or else null
 *     casei(v)                  text with its letter case folded
 *     sort_key(v)               a number as a double, and the first GS_SORTED_BYTES of text
 */
#pragma once
#include "index/geometry/geos.h"

#include <jansson.h>
#include <sqlite3.h>

enum {
    GS_SORTED_BYTES = 256
};

typedef struct {
    GEOSGeometry *geometry;
    const json_t *condition; /* the node of the filter that names it; NULL for a parameter */
    bool is_required;        /* every match touches it */
    const GEOSPreparedGeometry *prepared;
} gs_search_shape;

typedef GS_LIST(gs_search_shape) gs_shapes;

/* Takes its geometry and prepares it, and returns its number. */
size_t gs_shapes_add(gs_shapes *shapes, gs_search_shape shape);
void gs_shapes_free(gs_shapes *shapes);

/* Binds the parameter ":shapes", if the statement has it. */
void gs_shapes_bind(const gs_shapes *shapes, sqlite3_stmt *statement);

void gs_search_functions_register(sqlite3 *sqlite);
