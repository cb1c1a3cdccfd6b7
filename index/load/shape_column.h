/* Parses the shapes in a table's column: WKB, GeoArrow, and the text that PostGIS and QGIS export,
 * which is WKT, hexadecimal WKB or GeoJSON. PostGIS's forms may name an SRID. */
#pragma once
#include "core/batch.h"
#include "io/gdal/crs.h"

/* Closed when zeroed. */
typedef struct {
    const char *geoarrow_type;
    gs_crs crs;
    bool is_overruled; /* by the user, so that an SRID does not count */
    long srid;         /* the last that a value named, and its CRS */
    gs_crs srid_crs;
    gs_buffer scratch;
} gs_shape_parser;

/* The column with a usual name for shapes, or NULL. */
gs_column *gs_usual_shape_column(const gs_batch *table);

/* `out` is in WGS 84, or NULL if the value is missing. The caller destroys it, even on failure. */
gs_status gs_shape_parse(gs_shape_parser *parser, const gs_column *shapes, size_t row,
                         OGRGeometryH *out, gs_error *err);
void gs_shape_parser_close(gs_shape_parser *parser);
