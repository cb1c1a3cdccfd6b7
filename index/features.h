/* Reference data as it is loaded, stored and pushed: a batch with a row for each version of a
 * feature. It starts with these three columns, and the feature's attributes follow. */
#pragma once
#include "core/batch.h"

#define GS_FEATURE_ID "_id"                 /* in the type that the file gives it */
#define GS_FEATURE_VALID_FROM "_valid_from" /* GS_START_OF_TIME in a baseline */
#define GS_FEATURE_SHAPE "_shape"           /* normalised WKB; null retires the feature */

/* The places of the columns that every features batch starts with. */
enum {
    GS_ID_COLUMN,
    GS_VALID_FROM_COLUMN,
    GS_SHAPE_COLUMN,
    GS_FIRST_ATTRIBUTE_COLUMN,
};

/* A features batch with no rows and no attributes yet. */
gs_batch gs_features_new(gs_type id_type);

typedef struct {
    char text[128];
} gs_feature_label;

/* For messages: `the feature with id "IE-04"`. */
gs_feature_label gs_features_label(const gs_batch *features, size_t row);

/* GS_BAD_INPUT if an id or a start is null. */
gs_status gs_features_check_keys(const gs_batch *features, gs_error *err);

/* Compares two rows from `first_column` on. The batches have the same columns. */
bool gs_features_rows_equal(const gs_batch *a, size_t row_a, const gs_batch *b, size_t row_b,
                            size_t first_column);

/* What a look-up gives for a point that no version covers. */
#define GS_NO_VERSION UINT32_MAX

typedef struct {
    size_t rows;
    const double *lon_deg, *lat_deg; /* NaN where there is no position */
    const int64_t *time_us;
} gs_points;

enum {
    GS_MAX_LAYER_VERSIONS = 50 * 1000 * 1000,
    GS_MAX_LAYER_SHAPE_BYTES = 16 * 100 * 1000 * 1000, /* 16 a vertex */
};
