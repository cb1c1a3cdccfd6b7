/* Replaces damaged files of events: it copies the row groups that are whole, and reads the other
 * rows again from the source. */
#pragma once
#include "pipeline/table_context.h"
#include "sink/check/repair.h"

typedef struct gs_restorer gs_restorer;

/* Borrows both arguments. */
gs_status gs_restorer_open(gs_table_context *table_context, const gs_check_options *options,
                           gs_restorer **out, gs_error *err);
void gs_restorer_close(gs_restorer *restorer);

/* Restores, in one commit, those of the `damaged` files, all of one partition, that are live. */
gs_status gs_restore_partition(gs_restorer *restorer, const gs_data_files *damaged,
                               gs_repair_outcome *out, gs_error *err);
