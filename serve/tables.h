/* What the services that read a config's tables share. It is gs_tables_service's context. */
#pragma once
#include "serve/layers/gazetteer.h"
#include "serve/sql/pool.h"
#include "serve/table_watcher.h"

typedef struct {
    gs_table_context table_context; /* never with a table; with no file system either, if the config
                                       has no table */
    gs_sql_pool *sql;
    gs_gazetteer *gazetteer;
    gs_table_watcher *watcher; /* NULL if the config has no table */
} gs_tables;

/* GS_UNAVAILABLE while the events cannot be read, so that a request need not wait to learn it. */
gs_status gs_tables_check(const gs_tables *tables, gs_error *err);
