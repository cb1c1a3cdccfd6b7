/* Columns from Arrow's C data interface, in the layouts that Parquet's own types are read as. */
#pragma once
#include "core/column.h"

#include <arrow/c/abi.h>

#define GS_NANOSECONDS_REFUSAL                                                                     \
    "a time has digits past the microsecond, which a table cannot hold; round it to microseconds " \
    "or save it as a whole number"

/* An empty column of the narrowest type that holds every value. Free `out` whatever the result. */
gs_status gs_arrow_import_field(const struct ArrowSchema *field, gs_column *out, gs_error *err);

/* Changes, at any depth of an empty column made from `field`, the type of times in nanoseconds: to
 * GS_INT64 for their count, to GS_STRING for ISO 8601, or back with GS_TIMESTAMP. False if there
 * are none. */
bool gs_arrow_retype_nanoseconds(const struct ArrowSchema *field, gs_kind kind, gs_column *column);

/* Whether such counts have digits past the microsecond. */
bool gs_arrow_has_finer_times(const struct ArrowSchema *field, const gs_column *column);

/* Appends a valid array to a column made from `field`. A value that would change is refused. */
gs_status gs_arrow_import_array(const struct ArrowSchema *field, const struct ArrowArray *array,
                                gs_column *out, gs_error *err);
