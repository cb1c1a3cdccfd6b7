#include "enrich/partition/load.h"

#include "core/radix.h"
#include "index/grid/geosot.h"

#include <math.h>

enum {
    SITES_AT_ONCE = 512
};

static void place_at_sites(const gs_cells *cells, const uint32_t *versions, size_t count, int level,
                           int64_t *places)
{
    double lon_deg[SITES_AT_ONCE] = {0}, lat_deg[SITES_AT_ONCE] = {0};
    uint64_t geoids[SITES_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        gs_position site = gs_cells_site(cells, versions[i]);
        lon_deg[i] = site.lon_deg;
        lat_deg[i] = site.lat_deg;
    }
    gs_geosot_locate(lon_deg, lat_deg, count, level, geoids);
    for (size_t i = 0; i < count; i++)
        if (!isnan(lon_deg[i]))
            places[i] = (int64_t)geoids[i];
}

void gs_place_events(const gs_batch *events, const gs_cells *cells, const uint32_t *versions,
                     int geoid_level, int64_t *places)
{
    const gs_column *geoids = gs_batch_find(events, GS_GEOID);
    memcpy(places, geoids->values.data, events->rows * sizeof *places);
    for (size_t row = 0; row < events->rows && geoids->null_count > 0; row++)
        if (gs_column_is_null(geoids, row))
            places[row] = GS_NO_PLACE;
    for (size_t row = 0; cells && row < events->rows; row += SITES_AT_ONCE)
        place_at_sites(cells, versions + row, GS_MIN(events->rows - row, SITES_AT_ONCE),
                       geoid_level, places + row);
}

void gs_load_order(gs_load *load)
{
    gs_radix_entry *order = gs_radix_entries(load->count), *spare = gs_radix_entries(load->count);
    for (size_t i = 0; i < load->count; i++)
        order[i] = (gs_radix_entry){(uint64_t)load->items[i].place, (uint32_t)i};
    gs_radix_sort(order, spare, load->count);

    gs_load ordered = {gs_resize(NULL, load->count, sizeof *ordered.items),
                       .capacity = load->count};
    for (size_t i = 0; i < load->count; i++) {
        gs_load_point point = load->items[order[i].row];
        if (i > 0 && order[i].word == order[i - 1].word)
            ordered.items[ordered.count - 1].weight += point.weight;
        else
            ordered.items[ordered.count++] = point;
    }
    free(order);
    free(spare);
    free(load->items);
    *load = ordered;
}

double gs_load_total(const gs_load *load)
{
    double total = 0;
    for (size_t i = 0; i < load->count; i++)
        total += load->items[i].weight;
    return total;
}

gs_load gs_load_thinned(const gs_load *load, size_t points)
{
    gs_load thinned = {0};
    double step = gs_load_total(load) / (double)points, owed = 0;
    for (size_t i = 0; i < load->count; i++) {
        owed += load->items[i].weight;
        double weight = step * round(owed / step);
        if (weight > 0) {
            *gs_list_add(&thinned) = (gs_load_point){load->items[i].place, weight};
            owed -= weight;
        }
    }
    return thinned;
}

static void halve(gs_load_meter *meter)
{
    gs_load_point *points = meter->sample.items;
    meter->sample.count /= 2;
    for (size_t i = 0; i < meter->sample.count; i++)
        points[i] = points[2 * i + gs_random_below(&meter->random, 2)];
    meter->halvings++;
}

void gs_load_meter_see(gs_load_meter *meter, const int64_t *places, size_t count)
{
    while (meter->next < meter->seen + count) {
        gs_list_add(&meter->sample)->place = places[meter->next - meter->seen];
        if (meter->sample.count == 2 * meter->size)
            halve(meter);
        /* A fixed stride would see only some of the cells that report in turn. */
        meter->next += 1 + gs_random_below(&meter->random, (UINT64_C(2) << meter->halvings) - 1);
    }
    meter->seen += count;
}

gs_load gs_load_meter_take(gs_load_meter *meter, double total)
{
    gs_load load = meter->sample;
    for (size_t i = 0; i < load.count; i++)
        load.items[i].weight = total / (double)load.count;
    gs_load_order(&load);
    *meter = (gs_load_meter){.size = meter->size, .random = meter->random};
    return load;
}
