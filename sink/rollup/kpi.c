#include "sink/rollup/kpi.h"

#include "core/column_number.h"
#include "sink/rollup/histogram.h"

#include <math.h>

typedef struct {
    int64_t count, above;
    double sum, min, max, power_sum;
} statistics;

struct gs_kpi {
    const char *name;
    const gs_kpi_options *options;
    GS_LIST(statistics) by_group;
    gs_histograms *histograms; /* NULL without percentiles */
};

gs_kpi *gs_kpi_new(const gs_bound_kpi *bound)
{
    const gs_kpi_options *options = bound->options;
    gs_kpi *kpi = gs_alloc(1, sizeof *kpi);
    kpi->name = bound->name;
    kpi->options = options;
    if (options->percentile_count > 0)
        kpi->histograms = gs_histograms_new(options->bin_width);
    return kpi;
}

void gs_kpi_free(gs_kpi *kpi)
{
    if (!kpi)
        return;
    gs_histograms_free(kpi->histograms);
    free(kpi->by_group.items);
    free(kpi);
}

static inline void merge(gs_kpi *kpi, uint32_t group, statistics more)
{
    if (group == kpi->by_group.count)
        *gs_list_add(&kpi->by_group) = (statistics){.min = INFINITY, .max = -INFINITY};
    statistics *total = &kpi->by_group.items[group];
    if (more.count == 0)
        return;
    total->count += more.count;
    total->above += more.above;
    total->sum += more.sum;
    total->min = GS_MIN(total->min, more.min);
    total->max = GS_MAX(total->max, more.max);
    total->power_sum += more.power_sum;
}

static double number_at(const gs_column *column, size_t row)
{
    return column ? gs_column_number(column, row) : NAN;
}

void gs_kpi_add_values(gs_kpi *kpi, const double *values, const uint32_t *groups, size_t count)
{
    const gs_kpi_options *options = kpi->options;
    for (size_t row = 0; row < count; row++) {
        double value = values[row];
        merge(kpi, groups[row],
              (statistics){.count = !isnan(value),
                           .above = value > options->threshold,
                           .sum = value,
                           .min = value,
                           .max = value,
                           .power_sum = options->by_power ? exp(value * (M_LN10 / 10)) : 0});
    }
    if (kpi->histograms)
        gs_histograms_add_values(kpi->histograms, values, groups, count);
}

static const gs_column *find_column(const gs_kpi *kpi, const gs_batch *rows, const char *suffix)
{
    char *name = gs_format("%s_%s", kpi->name, suffix);
    const gs_column *column = gs_batch_find(rows, name);
    free(name);
    return column;
}

void gs_kpi_add_statistics(gs_kpi *kpi, const gs_batch *rows, const uint32_t *groups)
{
    const gs_column *count = find_column(kpi, rows, "count"), *sum = find_column(kpi, rows, "sum"),
                    *min = find_column(kpi, rows, "min"), *max = find_column(kpi, rows, "max"),
                    *above = kpi->options->has_threshold ? find_column(kpi, rows, "above") : NULL,
                    *power_sum = find_column(kpi, rows, "power_sum");
    for (size_t row = 0; row < rows->rows; row++)
        merge(kpi, groups[row],
              (statistics){.count = gs_column_values(count, int64_t)[row],
                           .above = above ? gs_column_values(above, int64_t)[row] : 0,
                           .sum = number_at(sum, row),
                           .min = number_at(min, row),
                           .max = number_at(max, row),
                           .power_sum = number_at(power_sum, row)});
    if (kpi->histograms)
        gs_histograms_add_maps(kpi->histograms, find_column(kpi, rows, "histogram"), groups);
}

static gs_column *add_column(const gs_kpi *kpi, gs_batch *out, const char *suffix, gs_kind kind)
{
    char *name = gs_format("%s_%s", kpi->name, suffix);
    gs_column *column = gs_batch_add(out, name, kind);
    free(name);
    return column;
}

/* Both add a column of `expression`, in which `t` has the statistics of the group `row`. */
#define ADD_COUNTS(suffix, expression)                                                         \
    do {                                                                                       \
        int64_t *values = gs_column_extend(add_column(kpi, out, suffix, GS_INT64), out->rows); \
        for (size_t row = 0; row < out->rows; row++) {                                         \
            const statistics *t = &kpi->by_group.items[row];                                   \
            values[row] = (expression);                                                        \
        }                                                                                      \
    } while (0)

#define ADD_REALS(suffix, expression)                                 \
    do {                                                              \
        gs_column *column = add_column(kpi, out, suffix, GS_FLOAT64); \
        double *values = gs_column_extend(column, out->rows);         \
        for (size_t row = 0; row < out->rows; row++) {                \
            const statistics *t = &kpi->by_group.items[row];          \
            values[row] = t->count > 0 ? (expression) : 0;            \
            if (t->count == 0)                                        \
                gs_column_set_null(column, row);                      \
        }                                                             \
    } while (0)

static void add_histogram(gs_kpi *kpi, bool with_percentiles, gs_batch *out)
{
    char *name = gs_format("%s_histogram", kpi->name);
    gs_column maps = gs_histograms_as_maps(kpi->histograms, name, out->rows);
    free(name);
    for (size_t i = 0; with_percentiles && i < kpi->options->percentile_count; i++) {
        int percentile = kpi->options->percentiles[i];
        char *suffix = gs_format("p%d", percentile);
        ADD_REALS(suffix, gs_histogram_percentile(&maps, row, percentile));
        free(suffix);
    }
    gs_columns_add(&out->columns, maps);
}

void gs_kpi_add_columns(gs_kpi *kpi, bool with_derived, gs_batch *out)
{
    const gs_kpi_options *options = kpi->options;
    ADD_COUNTS("count", t->count);
    ADD_REALS("sum", t->sum);
    ADD_REALS("min", t->min);
    ADD_REALS("max", t->max);
    if (with_derived)
        ADD_REALS("mean", t->sum / (double)t->count);
    if (options->by_power)
        ADD_REALS("power_sum", t->power_sum);
    if (options->by_power && with_derived)
        ADD_REALS("power_mean", log(t->power_sum / (double)t->count) * (10 / M_LN10));
    if (options->has_threshold)
        ADD_COUNTS("above", t->above);
    if (options->has_threshold && with_derived)
        ADD_REALS("share_above", (double)t->above / (double)t->count);
    if (kpi->histograms)
        add_histogram(kpi, with_derived, out);
}
