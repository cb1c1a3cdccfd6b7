/* Checks one Iceberg table, and has its damaged data files repaired in the way of its kind. */
#pragma once
#include "sink/check/repair.h"

void gs_checker_count_file(const gs_checker *checker, int64_t size, gs_status status,
                           bool has_checksums);
void gs_checker_report_damage(const gs_checker *checker, const gs_damaged_files *damaged);

/* Reports the repair of some `files` in `place`, which ended with `status` and `err`. It yields a
 * failure only for an outage or a stop, so that one repair does not hold up the others. */
gs_status gs_checker_report_repair(const gs_checker *checker, const char *place, size_t files,
                                   gs_repair_outcome *outcome, gs_status status,
                                   const gs_error *err);

/* Reports that there is no way to repair the files in `place`. */
void gs_checker_refuse_repair(const gs_checker *checker, const char *place, const char *reason);

/* Repairs and reports all of a table's damaged data files, which come in order of partition. */
typedef gs_status gs_files_repair(const void *context, gs_table *table,
                                  const gs_data_files *damaged, gs_error *err);

gs_status gs_check_table(const gs_checker *checker, gs_table *table, gs_files_repair *repair,
                         const void *context, gs_error *err);
