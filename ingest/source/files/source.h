/* A source that reads the input files that a table's ledger does not have yet. */
#pragma once
#include "ingest/source/source.h"

/* Borrows its arguments. */
gs_source *gs_file_source_new(const gs_source_options *options, const gs_table *table,
                              gs_mapping *mapping, gs_source_flags flags);
