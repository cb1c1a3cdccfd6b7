/* Which new JSON keys are worth a column. A table takes any key until it is some hundreds of
 * columns wider than its records. After that a key must recur, and the more often the wider the
 * table gets, so that generated keys, such as ids, cannot use up the table's columns. */
#pragma once
#include "core/batch.h"

/* How often each key without a column has had a value, in a fixed amount of memory. */
typedef struct gs_key_counts gs_key_counts;

gs_key_counts *gs_key_counts_new(void);
void gs_key_counts_free(gs_key_counts *counts);

/* Moves to `rare` the JSON keys of `rows` that have no column in `table` and are too rare for one.
 * With NULL `counts`, only the values in `rows` count. */
void gs_rare_keys_take(const gs_schema *table, gs_key_counts *counts, gs_batch *rows,
                       gs_columns *rare);
