/* A rollup's watermark: its definition and the events' snapshot that it has reached, which are
 * stored in its table's properties. */
#pragma once
#include "sink/rollup/options.h"
#include "table/commit.h"

#include <jansson.h>

#define GS_WATERMARK_KEY "geosluice.rollup"

/* The property that sink/rollup/sharing.c uses. Storing a watermark removes it. */
#define GS_ANNOUNCEMENT_KEY "geosluice.rollup-publication"

enum {
    GS_WATERMARK_OF_NAMES = 1, /* the format whose checksums are of the files' names */
    GS_WATERMARK_VERSION,
};

typedef struct {
    int64_t version;
    json_t *definition; /* all the options that decide the rows */

    /* The events' snapshot that the rows equal. All are 0 until the rollup has been built. */
    int64_t snapshot_id, sequence_number, snapshot_time_us;
    json_t *checksums;    /* of that snapshot's files, by partition: see backlog.h */
    int64_t kept_from_us; /* retention has dropped the periods before this */
} gs_watermark;

/* The definition that goes with these options. The caller releases it. */
json_t *gs_rollup_describe(const gs_rollup_options *options);
bool gs_watermark_has_definition(const gs_watermark *watermark, const gs_rollup_options *options);

/* Of a rollup that is yet to be built. */
gs_watermark gs_watermark_new(const gs_rollup_options *options);

/* A copy of `from` that names a later snapshot. Its checksums are still to be brought up to date.
 */
gs_watermark gs_watermark_at(const gs_watermark *from, const gs_snapshot *snapshot,
                             int64_t kept_from_us);

/* The caller frees `out`, after a failure too. */
gs_status gs_watermark_read(const gs_table *table, gs_watermark *out, gs_error *err);
void gs_watermark_free(gs_watermark *watermark);

/* GS_CONFLICT unless the table still has `expected`. */
gs_status gs_watermark_require(const gs_table *table, const gs_watermark *expected, gs_error *err);

/* For a table that exists, and for the properties of a new one. */
void gs_watermark_store(const gs_watermark *watermark, gs_table_change *change);
void gs_watermark_add_property(const gs_watermark *watermark, gs_strings *properties);
