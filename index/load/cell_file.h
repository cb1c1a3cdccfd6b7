/* Loading a list of radio cells from a file. */
#pragma once
#include "index/features.h"
#include "index/geometry/box.h"

/* As the azimuth's column, says that the list has none. */
#define GS_NO_AZIMUTH "none"

enum {
    GS_CELL_DEFAULT_BEAM_WIDTH_DEG = 120,
    GS_CELL_DEFAULT_DISTANCE_M = 10 * 1000,
    GS_CELL_MAX_DISTANCE_M = 500 * 1000,
    GS_MAX_CELL_KEY_PARTS = 8,
    GS_MAX_CELLS = 50 * 1000 * 1000,
};

/* A cell may serve an event only if these two columns are equal. */
typedef struct {
    const char *event_column, *cell_column;
} gs_cell_match;

/* Borrows its strings and arrays. Columns are found by their usual names, and a zero stands for the
 * default. With no `path`, the list starts empty. */
typedef struct {
    const char *path;
    const char *sublayer, *crs, *encoding; /* as for a feature file */
    const char *const *key;
    size_t key_count;
    const char *longitude, *latitude, *azimuth, *beam_width;
    double default_beam_width_deg; /* of a cell that has an azimuth and no beam width */
    double max_distance_m;
    bool serves_all_events; /* which name no cell, so cells on one site need their azimuths */
    const gs_cell_match *matches;
    size_t match_count;
    const char *const *attributes; /* to be copied into rows */
    size_t attribute_count;
} gs_cell_options;

/* Verifies the settings, and the file's columns from its first rows. Reads it all only if it
 * may need azimuths and has none. */
gs_status gs_cell_file_check(const gs_cell_options *options, gs_error *err);

/* The columns that play each role, or "". */
typedef struct {
    char key[GS_MAX_CELL_KEY_PARTS][64], longitude[64], latitude[64], azimuth[64], beam_width[64];
} gs_cell_role_columns;

gs_status gs_cell_file_roles(const gs_cell_options *options, gs_cell_role_columns *out,
                             gs_error *err);

/* A features batch with a row for each key and every column of the file as an attribute. The id is
 * a long or a string; a composite key is its parts joined with "-". The shape is the site or a
 * coverage polygon. The caller frees `features`, which is empty on failure. */
gs_status gs_cell_file_load(const gs_cell_options *options, gs_batch *features, gs_error *err);
