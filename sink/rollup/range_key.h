/* A group's range key is a 63-bit number by which a period's rows are divided into files, and its
 * work among threads and workers. It is a hash of the group's keys, which in a grid rollup follows
 * the GeoSOT id of the cell's centre, so that a range is a compact area.
 *
 * A file's name says which range it holds, so the way that keys are computed is a stored format. */
#pragma once
#include "core/batch.h"
#include "index/geometry/box.h"

#define GS_KEY_RANGE_TAG "keys1_"

typedef struct {
    int64_t first, last;
} gs_key_range;

#define GS_ALL_KEYS ((gs_key_range){0, INT64_MAX})

static inline bool gs_key_range_holds(gs_key_range range, int64_t key)
{
    return range.first <= key && key <= range.last;
}

static inline bool gs_key_ranges_overlap(gs_key_range a, gs_key_range b)
{
    return a.first <= b.last && b.first <= a.last;
}

/* For each of `rows`. A key stays the same when a column is widened, when the columns change their
 * order, and when one that is null is added. */
void gs_range_keys_hash(const gs_column *keys, size_t key_count, size_t rows, int64_t *out);

/* A cell's place is the GeoSOT id of its centre, which has 36 bits. Overwrites the centres. */
void gs_places_of_centres(double *lon_deg, double *lat_deg, size_t rows, uint64_t *places);

/* Puts the places of a grid's cells before those hashes. */
void gs_range_keys_place(const uint64_t *places, size_t rows, int64_t *keys);

/* The keys that cells can have whose centres are in `box`. */
gs_key_range gs_key_range_of_box(gs_box box);

typedef struct {
    char text[48];
} gs_key_range_tag;

gs_key_range_tag gs_key_range_format(gs_key_range range);

/* GS_ALL_KEYS for a file whose name has no such tag. */
gs_key_range gs_key_range_of_file(const char *path);

/* Whether two values are one key. As in SQL, nulls are, NaNs are, and -0 is 0. */
bool gs_keys_equal(const gs_column *a, size_t a_row, const gs_column *b, size_t b_row);
