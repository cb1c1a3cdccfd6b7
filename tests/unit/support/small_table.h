/* Local tables of two columns, event_time and n, sorted by n. These calls assert success. */
#pragma once
#include "table/commit.h"
#include "table/scan.h"

#include <jansson.h>

gs_fs *local_fs(void);
gs_table_layout small_layout(void);

/* At scratch_path(name). */
gs_table *create_small_table(const char *name);
gs_table *open_table(const char *location);

/* A file whose rows have this time, and the numbers from `first` on. */
gs_data_file *write_numbers(const gs_table *table, int64_t time_us, int32_t first, size_t count);
gs_data_file *write_rows(const gs_table *table, const gs_batch *rows);

typedef struct {
    gs_data_file *added;
    const gs_data_file *removed;
    const char *key, *value; /* a property */
    const gs_schema *schema;
} small_change;

/* A gs_table_change_builder whose context is a small_change. */
gs_status plan_small_change(void *context, const gs_table *table, gs_table_change *change,
                            gs_error *err);

/* Frees `change.added`, and gives the commit's status. */
gs_status commit_small_change(gs_table *table, small_change change, gs_error *err);

/* Commits a file of one row. */
void append_number(gs_table *table, int64_t time_us, int32_t number);
void set_property(gs_table *table, const char *key, const char *value);

gs_scan *scan_table(const gs_table *table, gs_period period);
gs_batch read_all_rows(const gs_table *table);

/* Asserts that n takes each value below `count` once, and no other. */
void assert_numbers_below(const gs_table *table, size_t count);

/* A path in the table's folder, which lasts until the next call. */
const char *path_in(const gs_table *table, const char *format, ...) GS_PRINTF(2);
bool file_exists(const char *path);
size_t count_files(const char *folder);

/* The JSON of the version that the handle is at. */
json_t *copy_metadata(const gs_table *table);

/* Takes `metadata`, and stores it as the next version, as another engine would. */
void store_metadata(const gs_table *table, json_t *metadata);
