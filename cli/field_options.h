/* The options with which `enrich` and `init` say what a config's fields, layers and cells would. */
#pragma once
#include "cli/arguments.h"
#include "index/load/cell_file.h"
#include "index/load/layer_file.h"
#include "ingest/file_options.h"
#include "ingest/mapping/mapping.h"

/* clang-format off */
#define GS_FIELD_OPTIONS                                                                     \
    {"layer", "NAME=FILE:ID_FIELD", "polygons that give the column NAME_id; repeatable", 0}, \
    {"sheet", "NAME", "the input's sheet or sub-layer, if it has several", 0},               \
    {"encoding", "NAME", "of the input's text (UTF-8)", 0},                                  \
    {"crs", "CRS", "of the input's coordinates (its own, or WGS 84)", 0},                    \
    {"longitude", "COLUMN", "if it has no usual name", 0},                                   \
    {"latitude", "COLUMN", "if it has no usual name", 0},                                    \
    {"position", "COLUMN", "whole points, as WKB, WKT, GeoJSON or GeoArrow", 0},             \
    {"scale", "FACTOR", "what turns the coordinates into degrees (1)", 0},                   \
    {"time", "COLUMN", "if it has no usual name", 0},                                        \
    {"time-format", "FORMAT", "such as ms, iso or a strptime pattern; repeatable", 0},       \
    {"time-zone", "ZONE", "of times that name none (UTC)", 0},                               \
    {"date", "DATE", "of times of day, or the column that has it", 0},                       \
    {"cell", "COLUMN", "the radio cell's id; repeat for a composite key", 0}

#define GS_CELL_OPTIONS                                                                     \
    {"cells", "FILE", "a list of radio cells, which gives cell_id", 0},                     \
    {"cells-key", "COLUMN", "the cell id in that list; repeat for a composite key", 0},     \
    {"cells-azimuth", "COLUMN", "in that list, if it has no usual name; or none", 0}
/* clang-format on */

/* `out` borrows from `arguments`. */
gs_status gs_read_field_options(const gs_arguments *arguments, gs_mapping_options *out,
                                gs_error *err);

/* The same. `out->path` is NULL without --cells. */
gs_status gs_read_cell_options(const gs_arguments *arguments, gs_cell_options *out, gs_error *err);

/* The result borrows from `arguments`. */
gs_file_options gs_read_file_options(const gs_arguments *arguments);

/* Cuts ",sheet=NAME", ",sublayer=NAME", ",encoding=NAME" and ",crs=CRS" off the end of an option's
 * value, which the result borrows. */
gs_file_options gs_split_file_options(char *spec);

/* Cuts a value of --layer into the strings that `out` borrows. The last colon counts, since a path
 * may hold one. */
gs_status gs_split_layer_option(char *spec, gs_layer_options *out, gs_error *err);
