#include "cli/generate/generator.h"

#include "cli/generate/radio.h"
#include "cli/generate/subscribers.h"

#include <math.h>

enum {
    CELLS = 1 << 14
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
    size_t subscriber_count; /* if 0, the next two are unset */
    gs_subscribers subscribers;
    gs_radio radio;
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
    for (size_t i = 0; i < CELLS; i++) {
        gs_position place = gs_places_draw(places, &generator->random);
        generator->sites[i] = (site){{place.lon_deg, place.lat_deg}};
    }
    split_sites(generator, 1, generator->sites, CELLS, 0);
    generator->subscriber_count = options->subscribers;
    if (options->subscribers > 0) {
        generator->subscribers = gs_subscribers_of(places, options->seed);
        generator->radio = gs_radio_of(places, &generator->random);
    }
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

static void add_reading(gs_column *column, double reading)
{
    gs_column_add_double(column, rint(1e3 * reading) / 1e3);
}

static void add_random_readings(gs_random *random, kpi model, gs_column *column, size_t rows)
{
    while (column->rows < rows) {
        double reading = model.mean + model.deviation * gs_random_normal(random);
        add_reading(column, model.logarithmic ? exp(reading) : reading);
    }
}

static int64_t add_time(gs_random *random, gs_batch *events, gs_generator_period period, size_t row)
{
    int64_t time_us = period.from_us + period.duration_us * (int64_t)row / (int64_t)events->rows +
                      (int64_t)gs_random_below(random, (uint64_t)period.jitter_us + 1);
    gs_column_add_int64(&events->columns.items[TIME], time_us);
    return time_us;
}

static uint64_t add_subscriber(gs_random *random, gs_column *columns, size_t choices)
{
    uint64_t number = gs_random_below(random, choices);
    gs_column_add_int64(&columns[SUBSCRIBER], FIRST_SUBSCRIBER + (int64_t)number);
    return number;
}

/* Returns the position of the cell's mast. */
static gs_position add_place(const gs_generator *generator, gs_column *columns, gs_position place)
{
    int64_t cell = cell_at(generator, (site){{place.lon_deg, place.lat_deg}});
    gs_column_add_double(&columns[LON], place.lon_deg);
    gs_column_add_double(&columns[LAT], place.lat_deg);
    gs_column_add_int64(&columns[CELL], cell);
    const double *mast_deg = generator->sites[cell - 1].degrees;
    return (gs_position){mast_deg[0], mast_deg[1]};
}

/* The benchmarks' figures rest on these events, and so on the order in which numbers are drawn. */
static void add_independent_events(gs_generator *generator, gs_batch *events,
                                   gs_generator_period period)
{
    gs_random *random = &generator->random;
    for (size_t row = 0; row < events->rows; row++)
        add_place(generator, events->columns.items, gs_places_draw(generator->places, random));
    for (size_t row = 0; row < events->rows; row++) {
        add_time(random, events, period, row);
        add_subscriber(random, events->columns.items, GS_GENERATOR_MAX_SUBSCRIBERS);
    }
}

static void add_subscribers_events(gs_generator *generator, gs_batch *events,
                                   gs_generator_period period)
{
    gs_random *random = &generator->random;
    gs_column *columns = events->columns.items;
    for (size_t row = 0; row < events->rows; row++) {
        int64_t time_us = add_time(random, events, period, row);
        uint64_t number = add_subscriber(random, columns, generator->subscriber_count);
        gs_position phone =
            gs_subscriber_position(&generator->subscribers, number, time_us, random);
        gs_position mast = add_place(generator, columns, phone);
        gs_signal signal = gs_radio_measure(&generator->radio, phone, mast, random);
        double readings[GS_STANDARD_KPIS] = {signal.rsrp_dbm, signal.sinr_db,
                                             signal.throughput_mbps};
        for (size_t i = 0; i < GS_STANDARD_KPIS && FIRST_KPI + i < events->columns.count; i++)
            add_reading(&columns[FIRST_KPI + i], readings[i]);
    }
}

gs_batch gs_generator_next(gs_generator *generator, size_t rows, gs_generator_period period)
{
    gs_batch events = gs_batch_like(&generator->schema);
    events.rows = rows;
    if (generator->subscriber_count > 0)
        add_subscribers_events(generator, &events, period);
    else
        add_independent_events(generator, &events, period);
    for (size_t i = 0; FIRST_KPI + i < events.columns.count; i++)
        add_random_readings(&generator->random,
                            i < GS_STANDARD_KPIS ? standard_kpis[i] : further_kpi,
                            &events.columns.items[FIRST_KPI + i], rows);
    return events;
}

gs_batch gs_generator_weak_spots(const gs_generator *generator)
{
    return gs_radio_weak_spots(&generator->radio);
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
