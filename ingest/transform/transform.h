/* The transform: sets fields, filters records and drops fields, before any field is given a role.
 */
#pragma once
#include "ingest/records.h"
#include "ingest/transform/options.h"

/* Belongs to one thread at a time. */
typedef struct gs_transform gs_transform;

/* Borrows `options`. GS_BAD_CONFIG for an expression that could work on no record. `time_zone`,
 * which may be NULL for UTC, is that of times that name none. */
gs_status gs_transform_new(const gs_transform_options *options, const char *time_zone,
                           gs_transform **out, gs_error *err);
void gs_transform_free(gs_transform *transform);

/* Whether an expression needs more of a message than its value. */
bool gs_transform_reads_kafka(const gs_transform *transform);

/* The columns that records with those of `schema` will have. A field that they lack is null.
 * GS_BAD_CONFIG if they lack all that are read, or their types do not suit. Free `out` either way.
 */
gs_status gs_transform_schema(gs_transform *transform, const gs_schema *schema, gs_schema *out,
                              gs_error *err);

/* No warning will then say that the first messages lack a field that it names. */
void gs_transform_skip_first_check(gs_transform *transform);

/* GS_BAD_CONFIG if the transform names any field that `schema` lacks. */
gs_status gs_transform_check_names(const gs_transform *transform, const gs_schema *schema,
                                   gs_error *err);

/* Changes the columns of `records->rows`, and gives a fault to each row on which an expression
 * fails. Lists the rows that pass `where` and have no fault in `passed`, and says how many. */
size_t gs_transform_compute(gs_transform *transform, gs_records *records, gs_faults *faults,
                            uint32_t *passed);

/* Consumes `records->rows`. Those that pass go to `passed`, and the others to `out`, as rejects or
 * as a count. */
void gs_transform_apply(gs_transform *transform, gs_records *records, gs_record_subset *passed,
                        gs_decoded_batch *out);
