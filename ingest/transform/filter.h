/* A `where` over events that have the table's types, as a rollup and the feed have. */
#pragma once
#include "core/batch.h"

/* Belongs to one thread at a time. */
typedef struct gs_filter gs_filter;

/* Borrows its arguments. `section` is the part of the config that messages name. `time_zone`, which
 * may be NULL for UTC, is that of times that name none. GS_BAD_CONFIG as for gs_expression_parse.
 */
gs_status gs_filter_open(const char *section, const char *sql, const char *time_zone,
                         gs_filter **out, gs_error *err);
void gs_filter_close(gs_filter *filter);

/* The names of the columns that it reads. */
const gs_strings *gs_filter_reads(const gs_filter *filter);

/* GS_BAD_CONFIG if it could work on no row with these columns. One that they lack is null. */
gs_status gs_filter_check(gs_filter *filter, const gs_schema *schema, gs_error *err);

/* Keeps the rows for which it is true, and so none on which it fails. */
void gs_filter_apply(gs_filter *filter, gs_batch *rows);

/* Lists those rows in `kept`, which has room for all, and says how many there are. */
size_t gs_filter_select(gs_filter *filter, const gs_batch *rows, uint32_t *kept);
