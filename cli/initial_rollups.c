#include "cli/initial_rollups.h"

#include "cli/quoting.h"
#include "core/cast.h"
#include "core/column_number.h"
#include "core/text.h"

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

static void add_named(const gs_batch *events, const char *const *parts, size_t count,
                      gs_strings *out)
{
    const gs_column *first = gs_batch_find(events, GS_SOURCE_OFFSET) + 1,
                    *end = events->columns.items + events->columns.count;
    for (size_t i = 0; i < count; i++)
        for (const gs_column *field = first; field < end && out->count < MOST_KPIS; field++)
            if (has_part(field->name, parts[i]) && !strchr(field->name, '.') &&
                !gs_strings_contain(out, field->name) &&
                gs_type_is_number(gs_cast_storage_type(field)))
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

void gs_initial_rollups_write(const gs_initial_config *config, gs_buffer *out)
{
    const char *kpis = config->kpis.count > 0 ? ", kpis: *kpis" : "";
    bool has_cells = config->cells.path || config->fields.cell.count > 0;
    gs_buffer_printf(out, "\n# These keep the dashboard quick however many events there are. Add "
                          "to \"by\" the columns\n"
                          "# that you will filter by. dashboard.md in the manual has the rules.\n"
                          "rollups:\n  map_far:\n    grid: geosot:10\n");
    if (config->kpis.count > 0)
        append_kpis(out, &config->kpis);
    gs_buffer_printf(out, "  map_minutes: {grid: \"geosot:10\", every: 1m%s}\n", kpis);
    gs_buffer_printf(out, "  map_middle: {grid: \"geosot:13\"%s}\n", kpis);
    gs_buffer_printf(out, "  map_near: {grid: \"geosot:16\", every: day%s}\n", kpis);
    for (size_t i = 0; i < config->layers.count; i++)
        gs_buffer_printf(out, "  by_%s: {by: [%s_id]%s}\n", config->layers.items[i].name,
                         config->layers.items[i].name, kpis);
    if (config->cells.path)
        gs_buffer_printf(out, "  by_cell_id: {by: [" GS_CELL_ID "]%s}\n", kpis);
    if (config->kpis.count > 0)
        gs_buffer_printf(out,
                         "  # For problem areas street by street. It can have nearly as many rows "
                         "as the events.\n"
                         "  # coverage: {grid: \"square:50\", every: day%s%s}\n",
                         has_cells ? ", by: [" GS_CELL_ID "]" : "", kpis);
}
