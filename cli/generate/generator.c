#include "cli/generate/generator.h"

#include "cli/generate/places.h"

#include <math.h>

enum {
    CELLS = 1 << 14,
    SUBSCRIBERS = 10 * 1000 * 1000,
};

enum {
    TIME,
    SUBSCRIBER,
    LON,
    LAT,
    CELL,
    FIRST_KPI,
};

/* IMSIs of 999-99, a network code that no operator has. */
#define FIRST_SUBSCRIBER INT64_C(999990000000000)

typedef struct {
    const char *name;
    double mean, deviation;
    bool logarithmic;
} kpi;

static const kpi standard_kpis[GS_STANDARD_KPIS] = {
    {"rsrp", -95, 12, false},
    {"sinr", 12, 8, false},
    {"throughput", 3, 1, true},
};
static const kpi further_kpi = {NULL, 50, 15, false};

typedef struct {
    double degrees[2]; /* longitude, latitude */
} site;

struct gs_generator {
    gs_random random;
    gs_places *places;
    gs_schema schema;
    /* Sites are drawn as events are, so cells are small where events are dense. A k-d tree, whose
     * node n has the children 2n and 2n + 1, gives each site a box, and that box is its cell. */
    site sites[CELLS];
    double splits_deg[CELLS];
};

static int compare_sites(const void *a, const void *b, void *axis)
{
    const double *left = ((const site *)a)->degrees, *right = ((const site *)b)->degrees;
    size_t first = *(size_t *)axis, deciding = left[first] != right[first] ? first : !first;
    return GS_COMPARE(left[deciding], right[deciding]);
}

static void split_sites(gs_generator *generator, size_t node, site *sites, size_t count,
                        size_t axis)
{
    if (count == 1)
        return;
    qsort_r(sites, count, sizeof *sites, compare_sites, &axis);
    size_t half = count / 2;
    generator->splits_deg[node] = (sites[half - 1].degrees[axis] + sites[half].degrees[axis]) / 2;
    split_sites(generator, 2 * node, sites, half, !axis);
    split_sites(generator, 2 * node + 1, sites + half, half, !axis);
}

static int64_t cell_at(const gs_generator *generator, site place)
{
    size_t node = 1;
    for (size_t axis = 0; node < CELLS; axis = !axis)
        node = 2 * node + (place.degrees[axis] > generator->splits_deg[node]);
    return (int64_t)(node - CELLS + 1);
}

static gs_schema schema_with(size_t kpis)
{
    gs_schema schema = {0};
    gs_batch_add(&schema, "ts", GS_TIMESTAMP_UTC);
    gs_batch_add(&schema, "subscriber", GS_INT64);
    gs_batch_add(&schema, "lon", GS_FLOAT64);
    gs_batch_add(&schema, "lat", GS_FLOAT64);
    gs_batch_add(&schema, "cell", GS_INT64);
    for (size_t i = 0; i < kpis; i++) {
        char *numbered = gs_format("kpi_%zu", i + 1);
        gs_batch_add(&schema, i < GS_STANDARD_KPIS ? standard_kpis[i].name : numbered, GS_FLOAT64);
        free(numbered);
    }
    for (size_t i = 0; i < schema.columns.count; i++)
        schema.columns.items[i].required = true;
    return schema;
}

gs_status gs_generator_new(const gs_generator_options *options, gs_generator **out, gs_error *err)
{
    *out = NULL;
    gs_places *places;
    gs_status status = gs_places_new(options->seed, options->inside, &places, err);
    if (status != GS_OK)
        return status;
    gs_generator *generator = *out = gs_alloc(1, sizeof *generator);
    generator->random = (gs_random){~options->seed};
    generator->places = places;
    generator->schema = schema_with(options->kpis);
    for (site *at = generator->sites; at < generator->sites + CELLS; at++)
        gs_places_draw(places, &generator->random, 1, &at->degrees[0], &at->degrees[1]);
    split_sites(generator, 1, generator->sites, CELLS, 0);
    return GS_OK;
}

void gs_generator_free(gs_generator *generator)
{
    if (!generator)
        return;
    gs_places_free(generator->places);
    gs_batch_free(&generator->schema);
    free(generator);
}

const gs_schema *gs_generator_schema(const gs_generator *generator)
{
    return &generator->schema;
}

static void add_readings(gs_random *random, kpi model, gs_column *column, size_t rows)
{
    for (size_t i = 0; i < rows; i++) {
        double reading = model.mean + model.deviation * gs_random_normal(random);
        gs_column_add_double(column,
                             rint(1e3 * (model.logarithmic ? exp(reading) : reading)) / 1e3);
    }
}

gs_batch gs_generator_next(gs_generator *generator, size_t rows, gs_generator_period period)
{
    gs_random *random = &generator->random;
    gs_batch events = gs_batch_like(&generator->schema);
    events.rows = rows;
    gs_column *columns = events.columns.items;
    double *lon_deg = gs_column_extend(&columns[LON], rows);
    double *lat_deg = gs_column_extend(&columns[LAT], rows);
    gs_places_draw(generator->places, random, rows, lon_deg, lat_deg);
    for (size_t i = 0; i < rows; i++) {
        int64_t due_us = period.from_us + period.duration_us * (int64_t)i / (int64_t)rows;
        gs_column_add_int64(&columns[TIME], due_us + (int64_t)gs_random_below(
                                                         random, (uint64_t)period.jitter_us + 1));
        gs_column_add_int64(&columns[SUBSCRIBER],
                            FIRST_SUBSCRIBER + (int64_t)gs_random_below(random, SUBSCRIBERS));
        gs_column_add_int64(&columns[CELL], cell_at(generator, (site){{lon_deg[i], lat_deg[i]}}));
    }
    for (size_t i = 0; FIRST_KPI + i < events.columns.count; i++)
        add_readings(random, i < GS_STANDARD_KPIS ? standard_kpis[i] : further_kpi,
                     &columns[FIRST_KPI + i], rows);
    return events;
}

gs_batch gs_generator_cells(const gs_generator *generator)
{
    gs_batch cells = {.rows = CELLS};
    gs_batch_add(&cells, "cell", GS_INT64);
    gs_batch_add(&cells, GS_LONGITUDE, GS_FLOAT64);
    gs_batch_add(&cells, GS_LATITUDE, GS_FLOAT64);
    for (size_t i = 0; i < CELLS; i++) {
        gs_column_add_int64(&cells.columns.items[0], (int64_t)i + 1);
        gs_column_add_double(&cells.columns.items[1], generator->sites[i].degrees[0]);
        gs_column_add_double(&cells.columns.items[2], generator->sites[i].degrees[1]);
    }
    return cells;
}
