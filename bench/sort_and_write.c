/* What it costs to sort a micro-batch of tagged standard events and to encode it as Parquet. */
#include "bench/support/measure.h"
#include "cli/generate/generator.h"
#include "cli/generate/standard_layers.h"
#include "index/grid/geosot.h"
#include "index/polygon/layer.h"
#include "io/parquet/parquet.h"
#include "sink/sort.h"

#include <math.h>

enum {
    SEED = 1,
    ROWS = 1 << 20,
    GROUP_ROWS = 1 << 17,
    PARTITIONS = 4,
    REPEATS = 5,
};

static gs_error err;

static double cpu_ns_per_row(void)
{
    return cpu_seconds() * 1e9 / ROWS;
}

static void add_layer_ids(gs_batch *rows, const char *name, gs_batch *features,
                          const gs_points *points)
{
    gs_layer *layer;
    or_exit(gs_layer_build(features, 1, &layer, &err), &err);
    uint32_t *versions = gs_alloc(ROWS, sizeof *versions);
    gs_layer_locate(layer, points, versions);
    gs_kind kind = gs_layer_schema(layer)->columns.items[0].type.kind;
    gs_layer_gather(layer, 0, versions, ROWS, gs_batch_add(rows, name, kind));
    free(versions);
    gs_layer_release(layer);
}

static void add_origin(gs_batch *rows)
{
    gs_batch_add(rows, GS_SOURCE, GS_STRING);
    gs_batch_add(rows, GS_SOURCE_PARTITION, GS_INT32);
    gs_column *last = gs_batch_add(rows, GS_SOURCE_OFFSET, GS_INT64);
    for (int32_t row = 0; row < ROWS; row++) {
        gs_column_add_bytes(last - 2, gs_bytes_of("events"));
        gs_column_add_int32(last - 1, row % PARTITIONS);
        gs_column_add_int64(last, row / PARTITIONS);
    }
}

static gs_batch standard_rows(size_t district_count)
{
    gs_generator *generator;
    or_exit(gs_generator_new(&(gs_generator_options){.seed = SEED, .kpis = GS_STANDARD_KPIS},
                             &generator, &err),
            &err);
    gs_generator_period period = {INT64_C(1735689600000000), 10 * ROWS, 1000000};
    gs_batch rows = gs_generator_next(generator, ROWS, period), districts, regions;
    gs_generator_free(generator);
    gs_points points = {ROWS, gs_column_values(gs_batch_find(&rows, "lon"), double),
                        gs_column_values(gs_batch_find(&rows, "lat"), double),
                        gs_column_values(gs_batch_find(&rows, "ts"), int64_t)};
    gs_geosot_locate(points.lon_deg, points.lat_deg, ROWS, GS_GEOSOT_DEFAULT_LEVEL,
                     gs_column_extend(gs_batch_add(&rows, GS_GEOID, GS_INT64), ROWS));
    gs_standard_country country = gs_standard_country_of(SEED);
    or_exit(gs_standard_layers(&country, district_count, &districts, &regions, &err), &err);
    add_layer_ids(&rows, "region_id", &regions, &points);
    add_layer_ids(&rows, "district_id", &districts, &points);
    add_origin(&rows);
    for (size_t i = 0; i < rows.columns.count; i++)
        rows.columns.items[i].required = false;
    return rows;
}

static void measure_sort(const char *what, const gs_batch *rows, const gs_strings *columns,
                         uint32_t *order)
{
    double best_ns = INFINITY;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        for (uint32_t row = 0; row < ROWS; row++)
            order[row] = row;
        double start_ns = cpu_ns_per_row();
        gs_sort_rows(rows, columns, order, ROWS);
        best_ns = fmin(best_ns, cpu_ns_per_row() - start_ns);
    }
    printf("{\"measure\": \"Sort %s, ns a row\", \"value\": %.1f}\n", what, best_ns);
}

static void measure_write(const char *what, const gs_batch *rows, const uint32_t *order,
                          gs_parquet_encoding encoding)
{
    gs_buffer file = {0};
    gs_batch group = gs_batch_like(rows);
    double best_ns = INFINITY;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        gs_parquet_writer *writer;
        file.size = 0;
        or_exit(gs_parquet_writer_new(rows, &(gs_parquet_options){.encoding = encoding}, &file,
                                      &writer, &err),
                &err);
        double spent_ns = 0;
        for (size_t first = 0; first < ROWS; first += GROUP_ROWS) {
            gs_batch_truncate(&group, 0);
            gs_batch_gather(&group, rows, order + first, GROUP_ROWS);
            double start_ns = cpu_ns_per_row();
            or_exit(gs_parquet_write(writer, &group, &err), &err);
            spent_ns += cpu_ns_per_row() - start_ns;
        }
        or_exit(gs_parquet_finish(writer, &err), &err);
        gs_parquet_writer_free(writer);
        best_ns = fmin(best_ns, spent_ns);
    }
    printf("{\"measure\": \"Encode %s Parquet, ns a row\", \"value\": %.1f, "
           "\"detail\": \"%.1f bytes a row in %zu columns\"}\n",
           what, best_ns, (double)file.size / ROWS, rows->columns.count);
    gs_batch_free(&group);
    gs_buffer_free(&file);
}

int main(int count, char **words)
{
    bool quick = count > 1 && strcmp(words[1], "--quick") == 0;
    gs_batch rows = standard_rows(GS_STANDARD_DISTRICTS / (quick ? 10 : 1));
    uint32_t *order = gs_alloc(ROWS, sizeof *order);
    char *names[] = {GS_GEOID, "region_id", "district_id", "cell", "ts"};
    gs_strings columns = {names, GS_COUNT(names), 0};
    measure_sort("standard events", &rows, &columns, order);
    measure_write("portable", &rows, order, GS_PARQUET_PORTABLE);
    measure_write("compact", &rows, order, GS_PARQUET_COMPACT);

    /* Events that take their cell's site tie on everything but the time. */
    static uint32_t first_row_of_cell[ROWS];
    const int64_t *cells = gs_column_values(gs_batch_find(&rows, "cell"), int64_t);
    for (uint32_t row = ROWS; row-- > 0;)
        first_row_of_cell[cells[row]] = row;
    for (size_t row = 0; row < ROWS; row++)
        order[row] = first_row_of_cell[cells[row]];
    gs_column times = gs_columns_remove(&rows.columns, gs_batch_find(&rows, "ts"));
    gs_batch_keep(&rows, order, ROWS);
    gs_columns_add(&rows.columns, times);
    measure_sort("events that share sites", &rows, &columns, order);
    free(order);
    gs_batch_free(&rows);
    return EXIT_SUCCESS;
}
