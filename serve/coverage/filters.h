/* A view's filters, each on one column: {"column", "values": [...]}, where null is a value like any
 * other, or {"column", "min", "max"}, where both ends count and either may be left out. */
#pragma once
#include "core/batch.h"

#include <jansson.h>

/* Empty when zeroed. */
typedef struct {
    gs_strings columns;
    gs_buffer sql; /* " AND ..." for each */
} gs_view_filters;

/* `list` may be NULL. */
gs_status gs_view_filters_add(gs_view_filters *filters, const json_t *list, const gs_schema *events,
                              gs_error *err);
void gs_view_filters_free(gs_view_filters *filters);

/* GS_BAD_INPUT unless the events have such a column, and it is not nested. */
gs_status gs_view_check_column(const gs_schema *events, const char *name, gs_error *err);
