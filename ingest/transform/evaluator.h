/* A DuckDB of the transform's own, which runs queries over a batch on the calling thread. */
#pragma once
#include "core/batch.h"

/* What a query calls the batch. */
#define GS_EVALUATOR_INPUT "gs_input()"

typedef struct gs_evaluator gs_evaluator;

/* `time_zone`, which may be NULL for UTC, is that of times that name none. */
gs_status gs_evaluator_new(const char *time_zone, gs_evaluator **out, gs_error *err);
void gs_evaluator_free(gs_evaluator *evaluator);

/* Fills `out`, which is empty on failure. GS_BAD_CONFIG if the query does not suit the columns of
 * `input`, and GS_BAD_INPUT if it fails on their values. A query is prepared only once. */
gs_status gs_evaluator_run(gs_evaluator *evaluator, const char *sql, const gs_batch *input,
                           gs_batch *out, gs_error *err);
