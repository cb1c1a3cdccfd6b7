/* Cells that share a site, among which only an azimuth can choose the serving cell. */
#pragma once
#include "index/load/cell_file.h"

/* Whether the list must choose serving cells, and has no azimuth and no word that it needs none.
 * `list` has the file's columns. */
bool gs_cell_list_lacks_azimuth(const gs_cell_options *options, const gs_schema *list);

/* GS_BAD_CONFIG, with the list's columns, if that is so and two cells could never be told apart. */
gs_status gs_cell_sites_check(const gs_cell_options *options, const gs_batch *features,
                              gs_error *err);
