#include "serve/table_bounds.h"

#include "core/clock.h"
#include "table/scan.h"

#define CLOCK_SLACK_US (60 * GS_SECOND_US)

enum {
    /* Strays are a fiftieth of the rows at most, or one row of ten, and make the span this many
     * times as long. */
    STRAY_SHARE = 50,
    FEWEST_ROWS_WITH_STRAY = 10,
    STRAY_STRETCH = 10,
};

typedef struct {
    gs_period span;
    int64_t rows;
} file_times;

typedef GS_LIST(file_times) file_times_list;

static int32_t field_id(const gs_scan *scan, const char *name)
{
    const gs_column *column = gs_batch_find(gs_scan_schema(scan), name);
    return column ? column->field_id : 0;
}

/* In whole hours, or days if it is long, so that a rollup can answer for it. */
static gs_period rounded(gs_period span)
{
    int64_t unit_us = span.until_us - span.from_us > 7 * GS_DAY_US ? GS_DAY_US : GS_HOUR_US;
    return (gs_period){gs_floor_divide(span.from_us, unit_us) * unit_us,
                       (gs_floor_divide(span.until_us - 1, unit_us) + 1) * unit_us};
}

/* `files` are in order of their partitions. */
static gs_period find_bulk(const file_times_list *files, gs_period span)
{
    int64_t rows = 0, passed = 0;
    for (size_t i = 0; i < files->count; i++)
        rows += files->items[i].rows;
    int64_t strays = GS_MAX(rows / STRAY_SHARE, rows >= FEWEST_ROWS_WITH_STRAY);
    gs_period bulk = GS_NO_TIME;
    for (size_t i = 0; i < files->count; passed += files->items[i++].rows)
        if (passed + files->items[i].rows > strays && rows - passed > strays)
            bulk = gs_periods_span(bulk, files->items[i].span);
    if (gs_period_is_empty(bulk))
        return span;
    /* What lies near the bulk is no stray. */
    int64_t reach_us = STRAY_STRETCH * GS_MAX(bulk.until_us - bulk.from_us, GS_HOUR_US);
    gs_period near = {bulk.from_us - reach_us, bulk.until_us + reach_us};
    for (size_t i = 0; i < files->count; i++)
        if (gs_periods_overlap(files->items[i].span, near))
            bulk = gs_periods_span(bulk, files->items[i].span);
    return rounded(bulk);
}

static void add_times(gs_table_bounds *bounds, gs_period file, int64_t now_us)
{
    bounds->span = gs_periods_span(bounds->span, file);
    int64_t newest_us = file.until_us <= now_us + CLOCK_SLACK_US ? file.until_us - 1 : file.from_us;
    if (newest_us <= now_us + CLOCK_SLACK_US)
        bounds->newest_us = GS_MAX(bounds->newest_us, newest_us);
}

gs_status gs_table_bounds_read(const gs_table *table, gs_table_bounds *out, gs_error *err)
{
    gs_scan *scan;
    gs_status status = gs_scan_open(table, GS_ALL_TIME, &scan, err);
    if (status != GS_OK)
        return status;
    int32_t time_id = field_id(scan, GS_EVENT_TIME), lon_id = field_id(scan, GS_LONGITUDE),
            lat_id = field_id(scan, GS_LATITUDE);
    *out = (gs_table_bounds){.span = GS_NO_TIME};
    gs_box box = {180, 90, -180, -90};
    file_times_list times = {0};
    int64_t now_us = gs_now_us();
    const gs_data_files *files = gs_scan_files(scan);
    for (size_t i = 0; i < files->count; i++) {
        int64_t time[2];
        double lon[2], lat[2];
        if (gs_data_file_integer_bounds(files->items[i], time_id, time)) {
            gs_period span = {time[0], time[1] + 1};
            *gs_list_add(&times) = (file_times){span, gs_data_file_rows(files->items[i])};
            add_times(out, span, now_us);
        }
        if (gs_data_file_real_bounds(files->items[i], lon_id, lon) &&
            gs_data_file_real_bounds(files->items[i], lat_id, lat))
            box = (gs_box){GS_MIN(box.west_deg, lon[0]), GS_MIN(box.south_deg, lat[0]),
                           GS_MAX(box.east_deg, lon[1]), GS_MAX(box.north_deg, lat[1])};
    }
    out->bulk = find_bulk(&times, out->span);
    out->extent = box;
    out->has_extent = box.west_deg <= box.east_deg;
    free(times.items);
    gs_scan_close(scan);
    return GS_OK;
}
