/* The versions of a layer's features: their attributes, shapes and periods of validity. */
#pragma once
#include "core/period.h"
#include "index/feature_order.h"
#include "index/geometry/polygon.h"
#include "index/store/image.h"

typedef struct {
    const gs_polygon *polygon; /* NULL if the version retires its feature */
    gs_period period;          /* empty if it was replaced */
} gs_polygon_version;

typedef GS_LIST(uint32_t) gs_version_list;

/* The versions of one load or push. Snapshots share them. */
typedef struct gs_version_batch gs_version_batch;

/* Empty when zeroed. */
typedef struct {
    gs_version_batch *newest;
    const gs_batch *baseline; /* a row for each of the first versions */
    gs_batch pushed;          /* a row of nulls, then the later versions without their shapes */
    gs_polygon_version *items;
    size_t count;
    uint32_t *history; /* those not replaced, by id and start */
    size_t history_count;
    size_t shape_bytes;
} gs_polygon_versions;

/* Takes `features`, which has the baseline's columns unless `versions` is empty. Adds to `changed`
 * the new versions and those whose period has changed. `out` is empty on failure. */
gs_status gs_polygon_versions_extend(const gs_polygon_versions *versions, gs_batch *features,
                                     gs_polygon_versions *out, gs_version_list *changed,
                                     gs_error *err);

/* The versions of a baseline that was read from `image`, as were the edge trees of `polygons`, one
 * for each row. Takes all three. */
gs_polygon_versions gs_polygon_versions_in_image(gs_image image, gs_batch baseline,
                                                 gs_polygon *polygons);

/* Casts `pushes` to the baseline's columns and leaves out those that would change nothing. */
gs_status gs_polygon_versions_admit(const gs_polygon_versions *versions, const gs_batch *pushes,
                                    gs_batch *out, gs_error *err);

/* The batch that holds a version's id and attributes; a row of nulls for GS_NO_VERSION. */
static inline const gs_batch *gs_polygon_versions_row(const gs_polygon_versions *versions,
                                                      uint32_t version, size_t *row)
{
    bool in_baseline = version < versions->baseline->rows;
    *row = in_baseline                ? version
           : version == GS_NO_VERSION ? 0
                                      : version - versions->baseline->rows + 1;
    return in_baseline ? versions->baseline : &versions->pushed;
}

int gs_polygon_versions_compare_ids(const gs_polygon_versions *versions, uint32_t a, uint32_t b);

/* The place in the history of the first version that comes after a row of `features`. */
size_t gs_polygon_versions_seek(const gs_polygon_versions *versions, const gs_batch *features,
                                size_t row);

void gs_polygon_versions_gather(const gs_polygon_versions *versions, size_t column,
                                const uint32_t *wanted, size_t count, gs_column *out);

size_t gs_polygon_versions_size(const gs_polygon_versions *versions);
void gs_polygon_versions_free(gs_polygon_versions *versions);
