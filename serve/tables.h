/* What the services that read a config's tables share. It is gs_tables_service's context. */
#pragma once
#include "serve/coverage/answer_cache.h"
#include "serve/layers/layer_cache.h"
#include "serve/table_watcher.h"

typedef struct {
    /* Its table is never open. It has a file system only if the config has a table. */
    gs_table_context table_context;
    gs_sql_pool *sql;
    gs_answer_cache *answers;
    gs_layer_cache *layers;
    gs_table_watcher *watcher; /* NULL if the config has no table */
    atomic_int waiting; /* the requests that wait for a commit, of which each open page has one */
} gs_tables;

/* GS_UNAVAILABLE while the events cannot be read, so that a request need not wait to learn it. */
gs_status gs_tables_check(const gs_tables *tables, gs_error *err);

/* The same, but a caller that has a grant is not told the cause, which names hosts and paths. */
gs_status gs_tables_check_for(const gs_tables *tables, const gs_strings *grant, gs_error *err);

/* Whether a column of the events is a KPI: numeric, and from the input. */
bool gs_tables_is_kpi(const gs_settings *settings, const gs_column *column);
