/* A JSON key that the config relies on must get a column, however rare it is (sink/rare_keys.h). */
#pragma once
#include "pipeline/config/settings.h"

/* Marks as declared the columns of `events` that the sort order or a rollup names. */
void gs_declare_named_columns(const gs_settings *settings, gs_batch *events);
