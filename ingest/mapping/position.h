/* The events' longitude and latitude, from two fields or from one that holds whole points. */
#pragma once
#include "ingest/mapping/mapping.h"
#include "ingest/mapping/point_column.h"
#include "ingest/mapping/values.h"

/* Takes the position out of `rows`, in degrees, from `crs`. In each row both are null, or both are
 * possible, or there is a fault. The columns have the names of the fields that they came from. */
gs_coordinates gs_position_take(const gs_mapping_options *options, gs_crs crs,
                                const gs_missing_markers *markers, gs_batch *rows,
                                gs_faults *faults);
