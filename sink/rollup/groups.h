/* The hash table of a GROUP BY. It numbers the distinct keys in order of first appearance. */
#pragma once
#include "core/batch.h"

typedef struct gs_groups gs_groups;

/* None of the columns is nested. With no columns, all rows are one group. */
gs_groups *gs_groups_new(const gs_schema *keys);
void gs_groups_free(gs_groups *groups);

/* Gives each row its group's number. `rows` has the keys among its columns, by name and type. */
void gs_groups_find(gs_groups *groups, const gs_batch *rows, uint32_t *numbers);

/* A row for each group. */
const gs_batch *gs_groups_keys(const gs_groups *groups);
