/* A view, which is what a request for coverage asks to see: a statistic of a KPI, over a time and a
 * place. */
#pragma once
#include "serve/coverage/filters.h"
#include "serve/tables.h"

typedef enum {
    GS_SAMPLE_COUNT,
    GS_MEAN,
    GS_POWER_MEAN,
    GS_MINIMUM,
    GS_MAXIMUM,
    GS_SHARE_ABOVE,
} gs_view_statistic;

/* Borrows its strings from the request. */
typedef struct {
    const gs_settings *settings;
    gs_table_state table;

    const char *kpi; /* NULL to count samples */
    gs_view_statistic statistic;
    double threshold;
    gs_period period;
    gs_view_filters filters;

    const char *by; /* "grid", "cell" or a layer */
    bool by_floor;
    int level;        /* of the grid's squares */
    gs_box box;       /* widened to whole squares */
    char *area;       /* a condition in SQL, which takes the box's place; may be NULL */
    bool is_anywhere; /* the series and the summary take no notice of positions */

    const char *column;      /* whose values are asked for; may be NULL */
    const char *search;      /* a part of those values; may be NULL */
    json_t *problems;        /* what makes a problem area; may be NULL */
    bool has_unlisted_cells; /* a first answer has shown that the cell list lacks some */
} gs_coverage_view;

/* GS_NOT_FOUND if nothing has been committed yet. Free `out` whatever the result. */
gs_status gs_coverage_view_read(const gs_tables *tables, gs_request *request, gs_coverage_view *out,
                                gs_error *err);
void gs_coverage_view_free(gs_coverage_view *view);

/* The side of a GeoSOT cell. */
double gs_coverage_level_size_deg(int level);
