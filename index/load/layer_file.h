/* Loading a layer of polygons from a file. */
#pragma once
#include "index/load/feature_file.h"

/* Borrows its strings. */
typedef struct {
    const char *name;
    const char *path;
    const char *id_field;
    const char *name_field;        /* optional */
    const char *const *attributes; /* further fields that must exist, to be copied into rows */
    size_t attribute_count;
    const char *sublayer; /* needed where the file holds several */
    const char *encoding; /* optional */
    const char *crs;      /* optional; overrules the file's */
} gs_layer_options;

/* Opens the file and verifies the sub-layer, the CRS and the fields without loading the shapes.
 * `schema`, unless NULL, gets the columns that loading would give, for which a text file is loaded
 * after all. The caller frees it. */
gs_status gs_layer_file_check(const gs_layer_options *options, gs_schema *schema, gs_error *err);

/* A features batch with a row for each id and every field of the file, the id's included, as an
 * attribute. Shapes are valid polygons; those that needed repair are logged as a warning. The
 * caller frees `features`, which is empty on failure. */
gs_status gs_layer_file_load(const gs_layer_options *options, gs_batch *features, gs_error *err);
