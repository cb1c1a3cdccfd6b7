/* Features of any geometry type, from any table or vector file, and to GDAL's formats. */
#pragma once
#include "index/features.h"

/* Borrows its strings. */
typedef struct {
    const char *path;          /* a local file, zip archive or folder */
    const char *id_field;      /* NULL numbers the features from 1, as longs */
    const char *sublayer;      /* or sheet; needed where the file holds several */
    const char *name;          /* optional; stands in for `sublayer` if the file has such a layer */
    const char *crs;           /* optional; overrules the file's */
    const char *encoding;      /* optional; of text and of Shapefiles */
    const char *const *fields; /* which must exist, and hold no text in an unknown encoding */
    size_t field_count;
    bool needs_shapes; /* refuse a file that is a plain table */
    bool *has_shapes;  /* unless NULL, gets whether it is more than that */

    /* Optional, and as in gs_reference_hints. A column of shapes marks a header in any case. */
    bool (*is_header)(const gs_schema *row, const void *context);
    const void *context;
} gs_feature_file;

/* A features batch with a row for each feature, in the file's order, and every field as an
 * attribute. Shapes are normalised (index/geometry/shape.h) in WGS 84, and null where a feature has
 * none; repairs are logged as a warning. Ids may repeat or be null. Text whose type the file does
 * not give is left as guessed strings, for gs_features_infer_types. The caller frees `features`,
 * which is empty on failure. */
gs_status gs_feature_file_read(const gs_feature_file *file, gs_batch *features, gs_error *err);

/* The same columns with no rows, without reading the shapes. */
gs_status gs_feature_file_schema(const gs_feature_file *file, gs_schema *schema, gs_error *err);

/* Adds, always in the same order, the paths of the files on disk that make up the dataset. Adds
 * none for a pipe, or for a VRT, whose sources may be any datasets at all. */
gs_status gs_feature_file_parts(const char *path, gs_strings *paths, gs_error *err);

/* Writes the shapes and attributes in the format of the path's extension, replacing the file. */
gs_status gs_feature_file_write(const char *path, const gs_batch *features, gs_error *err);
