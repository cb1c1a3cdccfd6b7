/* A worker's load, as it reports it to the others. Each reads every other's, so it is binary. */
#pragma once
#include "enrich/partition/load.h"

/* The load holds until `until_ms`, since 1970. */
gs_buffer gs_load_report_write(const gs_load *load, int64_t until_ms);

/* Appends the report's points to `load`, unless it is outdated or in another format. */
void gs_load_report_read(gs_bytes report, int64_t now_ms, gs_load *load);
