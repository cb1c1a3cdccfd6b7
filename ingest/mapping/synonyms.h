/* Merging synonymous fields. JSON records that share a batch need not agree on a field's name: one
 * says "lon", and the next "longitude". What a record becomes must not depend on its neighbours. */
#pragma once
#include "core/batch.h"
#include "ingest/mapping/faults.h"

/* If several guessed columns have one of `names` and the likeliest lacks a value in some row, moves
 * each row's value under its own likeliest name to `out`, as text, and returns true. `fields`, a
 * string column or NULL, gets that name for each row. */
bool gs_synonyms_take(gs_batch *rows, const char *const *names, const char *setting, gs_column *out,
                      gs_column *fields, gs_faults *faults);
