/* A rollup's watermark: its definition and the events' snapshot that it has reached, which are
 * stored in its table's properties. */
#pragma once
#include "sink/rollup/options.h"
#include "table/commit.h"

#include <jansson.h>

typedef struct {
    json_t *definition; /* all the options that decide the rows */

    /* The events' snapshot that the rows equal. Both are 0 until the rollup has been built. */
    int64_t snapshot_id, sequence_number;
    json_t *checksums;    /* of that snapshot's files, by partition: see changes.h */
    int64_t kept_from_us; /* retention has dropped the periods before this */
} gs_watermark;

/* Of a rollup that is yet to be built. */
gs_watermark gs_watermark_new(const gs_rollup_options *options);

/* The caller frees `out`, after a failure too. */
gs_status gs_watermark_read(const gs_table *table, gs_watermark *out, gs_error *err);
void gs_watermark_free(gs_watermark *watermark);

bool gs_watermark_equal(const gs_watermark *a, const gs_watermark *b);

/* For a table that exists, and for the properties of a new one. */
void gs_watermark_store(const gs_watermark *watermark, gs_table_change *change);
void gs_watermark_add_property(const gs_watermark *watermark, gs_strings *properties);
