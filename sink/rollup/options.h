/* What each rollup groups by and computes. docs/guides/rollups.md describes the tables. */
#pragma once
#include "index/grid/grid.h"
#include "table/data_file.h"
#include "table/metastore/metastore.h"

#define GS_FLOOR "floor"
#define GS_ROLLUPS_FOLDER "_geosluice/rollups"

typedef struct {
    const char *column;
    bool by_power;
    bool has_threshold;
    double threshold;
    const int *percentiles;
    size_t percentile_count; /* with none, there is no histogram */
    double bin_width;
} gs_kpi_options;

typedef struct {
    const char *name;
    /* Both are on the events' file system. A new table is made at `location`, which is beside the
     * events for a REST catalog, unless that chooses another. One that began as a folder lies
     * inside them. */
    const char *location, *nested_location;
    gs_table_name table_name;
    int64_t every_us; /* a day, or a whole part of an hour */
    const char *time_zone;
    const char *section;         /* "rollups.NAME" */
    const char *where;           /* NULL for all events */
    gs_strings where_reads;      /* the columns in that */
    const gs_grid_options *grid; /* NULL if there is none */
    bool site_positions;
    gs_strings by;
    double floor_height_m; /* 0 unless `by` has a floor that is worked out from the height */
    const gs_kpi_options *kpis;
    size_t kpi_count;
    gs_strings declared;  /* columns that the config types or sets, which need not exist yet */
    int64_t retention_ms; /* 0 for ever */
    int64_t interval_ms, max_lag_ms;
} gs_rollup_options;

typedef struct {
    const gs_rollup_options *items;
    size_t count;

    int geoid_level;            /* the events' */
    int64_t commit_interval_ms; /* the events' */
    gs_parquet_encoding encoding;
    size_t threads;
    size_t memory_bytes; /* as in sink/rollup/merge.h */
} gs_rollups_options;
