/* Lets equal queries share one answer until the table's next commit, including those that come
 * while the first is still running. */
#pragma once
#include "serve/sql/pool.h"

typedef struct gs_answer_cache gs_answer_cache;

/* Borrows `pool`. */
gs_answer_cache *gs_answer_cache_new(gs_sql_pool *pool);
void gs_answer_cache_free(gs_answer_cache *cache);

/* As gs_sql_pool_run. `version` is the table watcher's, from before the call. */
gs_status gs_answer_cache_run(gs_answer_cache *cache, const gs_request *request, const char *sql,
                              int64_t version, gs_batch *out, gs_error *err);

void gs_answer_cache_append_metrics(gs_answer_cache *cache, gs_buffer *out);
