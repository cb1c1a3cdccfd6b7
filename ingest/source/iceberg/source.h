/* A source that reads another Iceberg table: all its rows at first, and later those that are new.
 */
#pragma once
#include "ingest/source/source.h"

/* Borrows its arguments. `table` is the one that is written. */
gs_source *gs_iceberg_source_new(const gs_source_options *options, const gs_table *table,
                                 gs_mapping *mapping, gs_source_flags flags);

/* Opens the source's table, and checks its columns against `mapping`. */
gs_status gs_iceberg_source_check(const gs_source_options *options, gs_mapping *mapping,
                                  gs_error *err);
