/* The current snapshot of an Iceberg table as input files: its data files, each read in the table's
 * schema and without its deleted rows. */
#pragma once
#include "table/address.h"

typedef struct gs_table_files gs_table_files;

/* GS_NOT_FOUND if there is no table. */
gs_status gs_table_files_open(gs_table_address address, const gs_fs_options *options,
                              gs_table_files **out, gs_error *err);
void gs_table_files_close(gs_table_files *files);

const char *gs_table_files_location(const gs_table_files *files);

/* Adds the files, by their whole paths. A data file never changes, so in place of its time each has
 * a number that changes with the deletes that apply to it. */
void gs_table_files_list(const gs_table_files *files, gs_listing *out);
