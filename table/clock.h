/* A table keeps time by its file system's clock, which is the one that all its workers share. */
#pragma once
#include "table/table.h"

/* Measures how far this machine's clock is from the file system's, at most once a minute. It takes
 * the right to write to the table's folder. */
gs_status gs_table_measure_clock(const gs_table *table, gs_error *err);

/* Whether the two were within five minutes of each other when last measured. */
bool gs_table_clocks_agree(const gs_table *table);

/* The time by which to delete things. Fails unless the clocks agree, since either may be wrong. */
gs_status gs_table_checked_now(const gs_table *table, int64_t *now_us, gs_error *err);
