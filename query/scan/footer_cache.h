/* A cache of data files' parsed Parquet footers, kept from query to query. A table never changes a
 * file, so none goes stale. Safe on any thread. */
#pragma once
#include "io/parquet/file.h"
#include "table/data_file.h"

typedef struct gs_footer_cache gs_footer_cache;
typedef struct gs_footer gs_footer;

/* Borrows `fs`. */
gs_footer_cache *gs_footer_cache_new(gs_fs *fs);
void gs_footer_cache_free(gs_footer_cache *footers);

/* The caller releases `*out` whatever the result. */
gs_status gs_footer_cache_get(gs_footer_cache *footers, const gs_data_file *file, gs_footer **out,
                              uint64_t *fetched, gs_error *err);
void gs_footer_release(gs_footer *footer);

gs_parquet_file *gs_footer_file(const gs_footer *footer);
