/* Data files that one process has written for another to commit. They are listed in a manifest that
 * no snapshot names, so orphan cleanup deletes both it and them unless they are committed. */
#pragma once
#include "core/json.h"
#include "table/table.h"

/* `out` says where the list is. The caller releases it. */
gs_status gs_staged_files_write(const gs_table *table, const gs_data_files *files, json_t **out,
                                gs_error *err);

/* Appends them to `out`, ready to be added. None of them was written before `since_us`. */
gs_status gs_staged_files_read(const gs_table *table, const json_t *staged, int64_t since_us,
                               gs_data_files *out, gs_error *err);
