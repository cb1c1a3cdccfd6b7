/* Which column of a GeoParquet file holds the geometry, and in which CRS and encoding. */
#pragma once
#include "ingest/source/files/input.h"
#include "io/parquet/parquet.h"

/* From the "geo" metadata, or else from Parquet's own GEOMETRY and GEOGRAPHY types. Zeroed if the
 * file has neither. The caller frees the strings. */
gs_input_geometry gs_geoparquet_geometry(const gs_parquet_reader *reader);
