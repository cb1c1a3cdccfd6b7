#include "cli/initial_rollups.h"

#include "cli/quoting.h"
#include "core/cast.h"
#include "core/column_number.h"
#include "core/text.h"

#include <ctype.h>
#include <strings.h>

enum {
    MOST_KPIS = 6
};

/* Parts of names, the likeliest first. */
static const char *const in_decibels[] = {"rsrp", "rsrq", "sinr", "snr", "rssi", "rscp", "rxlev"};
static const char *const in_other_units[] = {"throughput", "bitrate", "cqi",  "latency",
                                             "ping",       "rtt",     "level"};

static bool has_part(const char *name, const char *part)
{
    return strcasestr(name, part) != NULL;
}

/* A rollup would name a column KPI_power_sum for each of the two. */
static bool is_power_of(const char *name, const char *kpi)
{
    return gs_text_starts_with_any_case(name, kpi) && strcasecmp(name + strlen(kpi), "_power") == 0;
}

static bool can_add(const gs_strings *kpis, const gs_column *field)
{
    for (size_t i = 0; i < kpis->count; i++)
        if (is_power_of(field->name, kpis->items[i]) || is_power_of(kpis->items[i], field->name))
            return false;
    /* A config's keys have no escape for "${". */
    return !strpbrk(field->name, ".$") && !gs_strings_contain(kpis, field->name) &&
           gs_type_is_number(gs_cast_storage_type(field));
}

static void add_named(const gs_batch *events, const char *const *parts, size_t count,
                      gs_strings *out)
{
    const gs_column *first = gs_batch_find(events, GS_SOURCE_OFFSET) + 1,
                    *end = events->columns.items + events->columns.count;
    for (size_t i = 0; i < count; i++)
        for (const gs_column *field = first; field < end && out->count < MOST_KPIS; field++)
            if (has_part(field->name, parts[i]) && can_add(out, field))
                gs_strings_add(out, field->name);
}

void gs_propose_kpis(const gs_batch *events, gs_strings *out)
{
    add_named(events, in_decibels, GS_COUNT(in_decibels), out);
    add_named(events, in_other_units, GS_COUNT(in_other_units), out);
}

static void append_kpis(gs_buffer *out, const gs_strings *kpis)
{
    gs_buffer_printf(out, "    kpis: &kpis\n");
    for (size_t i = 0; i < kpis->count; i++) {
        gs_buffer_printf(out, "      ");
        gs_append_quoted(out, kpis->items[i]);
        gs_buffer_printf(out, ": {%s}\n",
                         gs_text_any(kpis->items[i], has_part, in_decibels, GS_COUNT(in_decibels))
                             ? "mean: power"
                             : "");
    }
}

/* Starts a rollup's entry, under a name like `wish` that SQL has no table of yet. */
static void append_name(gs_buffer *out, const char *wish, gs_strings *taken)
{
    char *plain = gs_strdup(wish);
    for (char *at = plain; *at; at++)
        *at = isalnum((uint8_t)*at) ? (char)tolower((uint8_t)*at) : '_';
    char *name = gs_strdup(plain);
    for (int serial = 2; gs_strings_contain_any_case(taken, name); serial++) {
        free(name);
        name = gs_format("%s_%d", plain, serial);
    }
    gs_buffer_printf(out, "  %s:", name);
    *gs_list_add(taken) = name;
    free(plain);
}

static void append_grouped(gs_buffer *out, const char *group, const char *id_suffix,
                           const char *kpis, gs_strings *taken)
{
    char *name = gs_format("by_%s", group), *column = gs_format("%s%s", group, id_suffix);
    append_name(out, name, taken);
    gs_buffer_printf(out, " {by: [");
    gs_append_quoted(out, column);
    gs_buffer_printf(out, "]%s}\n", kpis);
    free(column);
    free(name);
}

void gs_initial_rollups_write(const gs_initial_config *config, gs_buffer *out)
{
    static const char *const grids[][2] = {
        {"map_minutes", "grid: \"geosot:10\", every: 1m"},
        {"map_middle", "grid: \"geosot:13\""},
        {"map_near", "grid: \"geosot:16\", every: day"},
    };
    const char *kpis = config->kpis.count > 0 ? ", kpis: *kpis" : "";
    bool has_cells = config->cells.path || config->fields.cell.count > 0;
    gs_strings taken = {0};
    for (size_t i = 0; i < config->layers.count; i++)
        gs_strings_add(&taken, config->layers.items[i].name);

    gs_buffer_printf(out, "\n# These keep the dashboard quick however many events there are. Add "
                          "to \"by\" the columns\n"
                          "# that you will filter by. dashboard.md in the manual has the rules.\n"
                          "rollups:\n");
    append_name(out, "map_far", &taken);
    gs_buffer_printf(out, "\n    grid: geosot:10\n");
    if (config->kpis.count > 0)
        append_kpis(out, &config->kpis);
    for (size_t i = 0; i < GS_COUNT(grids); i++) {
        append_name(out, grids[i][0], &taken);
        gs_buffer_printf(out, " {%s%s}\n", grids[i][1], kpis);
    }
    for (size_t i = 0; i < config->layers.count; i++)
        append_grouped(out, config->layers.items[i].name, "_id", kpis, &taken);
    if (config->cells.path)
        append_grouped(out, GS_CELL_ID, "", kpis, &taken);
    if (config->kpis.count > 0)
        gs_buffer_printf(out,
                         "  # For problem areas street by street. It can have nearly as many rows "
                         "as the events.\n"
                         "  # coverage: {grid: \"square:50\", every: day%s%s}\n",
                         has_cells ? ", by: [" GS_CELL_ID "]" : "", kpis);
    gs_strings_free(&taken);
}
