#include "enrich/config_warnings.h"

#include "core/log.h"

#include <math.h>
#include <stdatomic.h>

enum {
    SAMPLE_ROWS = 32,
    MIN_UNKNOWN_CELLS = 100,
};

void gs_warn_of_swapped_axes(const gs_layer *layer, const char *name, const gs_points *points,
                             const uint32_t *versions)
{
    static atomic_bool warned;
    double lon_deg[SAMPLE_ROWS], lat_deg[SAMPLE_ROWS];
    int64_t time_us[SAMPLE_ROWS];
    size_t count = 0, inside = 0;
    for (size_t row = 0; row < points->rows && !warned; row += 1 + points->rows / SAMPLE_ROWS) {
        if (versions[row] != GS_NO_VERSION || isnan(points->lon_deg[row]))
            continue;
        bool possible = fabs(points->lon_deg[row]) <= 90;
        lon_deg[count] = possible ? points->lat_deg[row] : NAN;
        lat_deg[count] = possible ? points->lon_deg[row] : NAN;
        time_us[count++] = points->time_us[row];
    }
    if (count == 0)
        return;
    uint32_t swapped[SAMPLE_ROWS];
    gs_layer_locate(layer, &(gs_points){count, lon_deg, lat_deg, time_us}, swapped);
    for (size_t i = 0; i < count; i++)
        inside += swapped[i] != GS_NO_VERSION;
    if (2 * inside > count && !atomic_exchange(&warned, true))
        gs_log(GS_LOG_WARNING,
               "LONGITUDE AND LATITUDE LOOK SWAPPED: most positions fall in no polygon of layer "
               "\"%s\", but %zu of %zu tried would with the axes swapped; check which input column "
               "is the longitude, and the axis order of the layer's file",
               name, inside, count);
}

void gs_warn_of_wrong_cell_key(const gs_enrich_counts *counts)
{
    static atomic_bool warned;
    if (counts->unknown_cells >= MIN_UNKNOWN_CELLS && !atomic_exchange(&warned, true))
        gs_log(GS_LOG_WARNING,
               "none of the first %llu events' cells is in the cell list; check that fields.cell "
               "and cells.key name the same parts in the same order",
               (unsigned long long)counts->unknown_cells);
}
