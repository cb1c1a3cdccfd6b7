#include "enrich/inference.h"

#include "index/cell/key.h"
#include "index/load/cell_columns.h"

#include <math.h>

static gs_column all_null(const char *name, size_t rows)
{
    gs_column column = gs_column_new(name, gs_type_of(GS_NULL));
    gs_column_add_nulls(&column, rows);
    return column;
}

static void fill_positions(const gs_cells *cells, gs_batch *events, const uint32_t *versions)
{
    gs_column *longitude = gs_batch_find(events, GS_LONGITUDE);
    gs_column *latitude = gs_batch_find(events, GS_LATITUDE);
    for (size_t row = 0; row < events->rows && longitude->null_count > 0; row++) {
        if (versions[row] == GS_NO_VERSION || !gs_column_is_null(longitude, row))
            continue;
        gs_position site = gs_cells_site(cells, versions[row]);
        gs_column_values(longitude, double)[row] = site.lon_deg;
        gs_column_values(latitude, double)[row] = site.lat_deg;
        gs_column_set_valid(longitude, row);
        gs_column_set_valid(latitude, row);
    }
}

/* The serving cell of each event that names none, and GS_NO_VERSION for the others. */
static uint32_t *serve(const gs_cells *cells, const gs_cell_options *options,
                       const gs_batch *events, const gs_points *points, const gs_column *given)
{
    gs_column absent = all_null("absent", events->rows);
    const gs_column **matched = gs_alloc(options->match_count, sizeof(const gs_column *));
    for (size_t i = 0; i < options->match_count; i++) {
        const gs_column *column = gs_batch_find(events, options->matches[i].event_column);
        matched[i] = column ? column : &absent;
    }
    double *lon_deg = gs_resize(NULL, points->rows, sizeof *lon_deg);
    double *lat_deg = gs_resize(NULL, points->rows, sizeof *lat_deg);
    for (size_t row = 0; row < points->rows; row++) {
        bool wanted = gs_column_is_null(given, row);
        lon_deg[row] = wanted ? points->lon_deg[row] : NAN;
        lat_deg[row] = wanted ? points->lat_deg[row] : NAN;
    }
    uint32_t *serving = gs_resize(NULL, points->rows, sizeof *serving);
    gs_cells_serve(cells, &(gs_points){points->rows, lon_deg, lat_deg, points->time_us}, matched,
                   serving);
    free(lat_deg);
    free(lon_deg);
    free(matched);
    gs_column_free(&absent);
    return serving;
}

static bool holds_longs(const gs_column *column)
{
    int64_t number;
    if (column->type.kind != GS_FLOAT64)
        return column->type.kind == GS_NULL || column->type.kind == GS_INT32 ||
               column->type.kind == GS_INT64;
    for (size_t row = 0; row < column->rows; row++)
        if (!gs_column_is_null(column, row) && !gs_key_as_long(column, row, &number))
            return false;
    return true;
}

/* Takes both columns. Each row is that of `found`, or of `given` where that is null. */
static gs_column merge_ids(gs_column *given, gs_column *found)
{
    gs_kind kind = holds_longs(given) && holds_longs(found) ? GS_INT64 : GS_STRING;
    gs_column ids = gs_column_new(GS_CELL_ID, gs_type_of(kind));
    if (given->type.kind == kind && found->null_count == found->rows)
        gs_column_append(&ids, given, 0, given->rows);
    else if (found->type.kind == kind && found->rows > 0 &&
             (found->null_count == 0 || given->null_count == given->rows))
        gs_column_append(&ids, found, 0, found->rows);
    for (size_t row = ids.rows; row < given->rows; row++) {
        const gs_column *from = found->rows > 0 && !gs_column_is_null(found, row) ? found : given;
        int64_t number;
        if (gs_column_is_null(from, row)) {
            gs_column_add_nulls(&ids, 1);
        } else if (kind == GS_INT64 && gs_key_as_long(from, row, &number)) {
            gs_column_add_int64(&ids, number);
        } else {
            gs_key_append_text(&ids.values, from, row);
            gs_column_end_row(&ids);
        }
    }
    gs_column_free(given);
    gs_column_free(found);
    return ids;
}

/* Where no file gives the cells' ids a type, they follow the events'. Takes both columns. */
static gs_column merge_pushed_ids(gs_column *given, gs_column *found)
{
    if (found->null_count == found->rows) {
        gs_column_free(found);
        return *given;
    }
    gs_cell_ids_narrow(found);
    return merge_ids(given, found);
}

/* What was found out about a row. */
typedef enum {
    NOTHING,
    UNKNOWN_CELL,
    KNOWN_CELL,
    INFERRED_POSITION,
    INFERRED_CELL
} finding;

static inline finding finding_at(const gs_column *given, const gs_points *points,
                                 const uint32_t *versions, size_t row)
{
    bool is_known = versions[row] != GS_NO_VERSION;
    if (gs_column_is_null(given, row))
        return is_known ? INFERRED_CELL : NOTHING;
    return !is_known ? UNKNOWN_CELL : isnan(points->lon_deg[row]) ? INFERRED_POSITION : KNOWN_CELL;
}

/* A run of rows at a time, since a feed's events mostly lack the same thing. */
static gs_column label_rows(const gs_column *given, const gs_points *points,
                            const uint32_t *versions, gs_enrich_counts *counts)
{
    gs_column inferred = gs_column_new(GS_INFERRED, gs_type_of(GS_STRING));
    size_t totals[INFERRED_CELL + 1] = {0};
    for (size_t first = 0, end; first < points->rows; first = end) {
        finding run = finding_at(given, points, versions, first);
        for (end = first + 1;
             end < points->rows && finding_at(given, points, versions, end) == run;)
            end++;
        totals[run] += end - first;
        if (run != INFERRED_POSITION && run != INFERRED_CELL)
            continue;
        gs_column_add_nulls(&inferred, first - inferred.rows);
        const char *label = run == INFERRED_CELL ? GS_INFERRED_CELL : GS_INFERRED_POSITION;
        gs_column_repeat_bytes(&inferred, gs_bytes_of(label), end - first);
    }
    gs_column_add_nulls(&inferred, points->rows - inferred.rows);
    counts->known_cells += totals[KNOWN_CELL] + totals[INFERRED_POSITION];
    counts->unknown_cells += totals[UNKNOWN_CELL];
    counts->inferred_positions += totals[INFERRED_POSITION];
    counts->inferred_cells += totals[INFERRED_CELL];
    return inferred;
}

gs_inference gs_infer(const gs_cells *cells, const gs_cell_options *options, gs_batch *events,
                      const gs_points *points, uint32_t *versions, gs_enrich_counts *counts)
{
    gs_column *named = gs_batch_find(events, GS_CELL_ID);
    gs_column given =
        named ? gs_columns_remove(&events->columns, named) : all_null(GS_CELL_ID, events->rows);
    gs_column found = gs_column_like(&gs_cells_schema(cells)->columns.items[0]);
    gs_cells_find(cells, &given, points->time_us, versions);
    /* Text can spell one key in several ways, and rows must join to the list, so its spelling wins.
     */
    bool respells = given.type.kind == GS_STRING || (options->path && found.type.kind == GS_STRING);
    if (given.null_count > 0) {
        uint32_t *serving = serve(cells, options, events, points, &given);
        if (!respells)
            gs_cells_gather(cells, 0, serving, events->rows, &found);
        for (size_t row = 0; row < events->rows; row++)
            versions[row] = GS_MIN(versions[row], serving[row]);
        free(serving);
    }
    if (respells)
        gs_cells_gather(cells, 0, versions, events->rows, &found);
    gs_column inferred = label_rows(&given, points, versions, counts);
    fill_positions(cells, events, versions);
    return (gs_inference){(options->path ? merge_ids : merge_pushed_ids)(&given, &found), inferred};
}

static void forget(gs_batch *rows, const char *label, const char *name)
{
    const gs_column *inferred = gs_batch_find(rows, GS_INFERRED);
    gs_column *column = gs_batch_find(rows, name);
    if (!column || !inferred || inferred->type.kind != GS_STRING)
        return;
    for (size_t row = 0; row < rows->rows; row++)
        if (!gs_column_is_null(inferred, row) &&
            gs_bytes_equal(gs_column_bytes(inferred, row), gs_bytes_of(label)))
            gs_column_set_null(column, row);
}

void gs_forget_inferred(gs_batch *rows)
{
    forget(rows, GS_INFERRED_POSITION, GS_LONGITUDE);
    forget(rows, GS_INFERRED_POSITION, GS_LATITUDE);
    forget(rows, GS_INFERRED_CELL, GS_CELL_ID);
}
