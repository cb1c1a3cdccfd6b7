/* Opened data files, kept from query to query. A table never changes a file, so none goes stale.
 * Safe on any thread. */
#pragma once
#include "io/parquet/file.h"
#include "table/data_file.h"

typedef struct gs_footers gs_footers;
typedef struct gs_footer gs_footer;

/* Borrows `fs`. */
gs_footers *gs_footers_new(gs_fs *fs);
void gs_footers_free(gs_footers *footers);

/* The caller releases `*out` whatever the result. */
gs_status gs_footers_get(gs_footers *footers, const gs_data_file *file, gs_footer **out,
                         uint64_t *fetched, gs_error *err);
void gs_footer_release(gs_footer *footer);

gs_parquet_file *gs_footer_file(const gs_footer *footer);
