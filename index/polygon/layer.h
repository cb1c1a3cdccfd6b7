/* A layer of polygons with its history, indexed for exact look-ups. A gs_layer is a snapshot: it
 * never changes, and any number of threads may read it.
 *
 * Versions are numbered from 0 in the order in which they arrived. A number keeps its meaning in
 * every snapshot derived from this one, and through saving and restoring. */
#pragma once
#include "core/period.h"
#include "index/features.h"

typedef struct gs_layer gs_layer;

/* Indexes `features`, whose shapes are normalised polygons (index/geometry/shape.h). Takes the
 * batch, leaving it empty even on failure. The caller holds one reference to `*out`. */
gs_status gs_layer_build(gs_batch *features, size_t threads, gs_layer **out, gs_error *err);

/* A snapshot with `versions` added, in any order; it shares all that they do not touch with
 * `layer`. A version lasts until the next of its id, replaces one with the same id and start, and
 * is ignored if it equals that one. Columns are matched by name and cast to the layer's: a missing
 * attribute is null and an unknown one is dropped. A null id, a value that does not fit or a shape
 * that is no polygon is GS_BAD_INPUT, and nothing is applied. */
gs_status gs_layer_apply(const gs_layer *layer, const gs_batch *versions, gs_layer **out,
                         gs_error *err);

gs_layer *gs_layer_retain(gs_layer *layer);
void gs_layer_release(gs_layer *layer);

/* For each point, the version valid at its time that covers it, border included: of several, the
 * smallest in area, then the lowest id. GS_NO_VERSION where there is none or no position. */
void gs_layer_locate(const gs_layer *layer, const gs_points *points, uint32_t *versions);

/* The features batch that the layer was built from. The layer's own. */
const gs_batch *gs_layer_baseline(const gs_layer *layer);

/* The columns of the features batch that the layer was built from, with no rows. */
const gs_schema *gs_layer_schema(const gs_layer *layer);

/* Appends each version's value in the schema's column number `column` (0 is the id) to `out`, which
 * has that column's type; a null for GS_NO_VERSION. */
void gs_layer_gather(const gs_layer *layer, size_t column, const uint32_t *versions, size_t count,
                     gs_column *out);

typedef struct {
    gs_period period; /* empty if another with the same id and start replaced it */
    gs_bytes shape;   /* the layer's own; empty if the version retires its feature */
} gs_layer_version;

size_t gs_layer_version_count(const gs_layer *layer);
gs_layer_version gs_layer_version_at(const gs_layer *layer, uint32_t version);

/* Every version that has not been replaced, ordered by id and then by start. The layer's own. */
const uint32_t *gs_layer_history(const gs_layer *layer, size_t *count);

/* Bytes of memory that the snapshot keeps alive. */
size_t gs_layer_size(const gs_layer *layer);

/* Writes the snapshot to an empty file, as an image (index/store/image.h) with that note. */
gs_status gs_layer_save(const gs_layer *layer, int file, const char *note, gs_error *err);

/* Maps the file, which may then be closed or removed but never changed. GS_BAD_INPUT if it is
 * damaged, in another format or saved with another note. */
gs_status gs_layer_restore(int file, const char *note, gs_layer **out, gs_error *err);
