/* The `cell_id` column, from one field or from the parts of a composite key. */
#pragma once
#include "core/batch.h"

/* Makes `cell_id`. One field is taken out of `rows`; several are joined by "-", and stay. */
gs_column gs_mapping_take_cell(gs_batch *rows, const gs_strings *paths);
