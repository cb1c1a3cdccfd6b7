/* The hash table of a GROUP BY. It numbers the distinct keys in order of first appearance. */
#pragma once
#include "core/batch.h"

typedef struct gs_groups gs_groups;

/* None of the columns is nested. With no columns, all rows are one group. */
gs_groups *gs_groups_new(const gs_schema *keys);
void gs_groups_free(gs_groups *groups);

/* Gives each row its group's number. `keys` is an array of the columns, in their order, and
 * `range_keys` serve as their hashes (sink/rollup/range_key.h). */
void gs_groups_find(gs_groups *groups, const gs_column *keys, const int64_t *range_keys,
                    size_t rows, uint32_t *numbers);

/* Both have a row for each group. */
const gs_batch *gs_groups_keys(const gs_groups *groups);
const int64_t *gs_groups_range_keys(const gs_groups *groups);
