/* The shuffle of a rollup's GROUP BY. Mapped events are collected in a buffer, and sorted by period
 * and range key when that is full. The run is then cut into blocks and spilled to $TMPDIR, so that
 * any range can be read back without the rest. Events that share few groups, as those of one area
 * do, are aggregated as they come instead, and only their groups are sorted. */
#pragma once
#include "sink/rollup/aggregates.h"
#include "sink/rollup/key_sample.h"
#include "sink/rollup/stored_files.h"

/* Borrows what it points to. */
typedef struct {
    const gs_bound_spec *spec;
    const gs_stored_files *stored;
    size_t buffer_bytes;
    uint64_t sample_every;
} gs_shuffle_options;

/* One range of one period that has events: what a stored file owns, or else all keys. */
typedef struct {
    int64_t period_us;
    const gs_stored_file *stored; /* NULL if the period has no files */
} gs_touched_range;

typedef GS_LIST(gs_touched_range) gs_touched_ranges;

/* One thread writes it. Once it is finished, any number can read it at once. */
typedef struct gs_shuffle gs_shuffle;

gs_shuffle *gs_shuffle_new(const gs_shuffle_options *options);
void gs_shuffle_free(gs_shuffle *shuffle);

gs_status gs_shuffle_add(gs_shuffle *shuffle, const gs_batch *mapped, gs_error *err);

/* Keeps the last run in memory. */
void gs_shuffle_finish(gs_shuffle *shuffle);

/* Moves what it found to the ends of these. A range may come more than once. */
void gs_shuffle_report(gs_shuffle *shuffle, gs_key_sample *sample, gs_touched_ranges *touched);

gs_status gs_shuffle_read(const gs_shuffle *shuffle, int64_t period_us, gs_key_range range,
                          gs_mapper *mapper, gs_aggregates *into, gs_error *err);
