/* Warnings for settings that are legal and almost surely wrong. Each is given once a process. */
#pragma once
#include "enrich/enricher.h"

/* For a layer that has missed most positions so far; `versions` is what it gave `points`. */
void gs_warn_of_swapped_axes(const gs_layer *layer, const char *name, const gs_points *points,
                             const uint32_t *versions);

/* For when no event's cell has been in the list so far. */
void gs_warn_of_wrong_cell_key(const gs_enrich_counts *counts);
