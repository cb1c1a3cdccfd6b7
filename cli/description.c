#include "cli/description.h"

#include "cli/quoting.h"
#include "core/cast.h"
#include "core/column_number.h"
#include "core/text.h"

#include <strings.h>

/* Leaves the line open. */
static void append_entry(gs_buffer *out, const char *label, const char *name)
{
    gs_buffer_printf(out, "  %-12s ", label);
    gs_append_quoted(out, name);
}

/* Nothing for a role that no column plays. */
static void append_role(gs_buffer *out, const char *role, const char *name, const char *remark)
{
    if (!name || !*name)
        return;
    append_entry(out, role, name);
    gs_buffer_printf(out, "%s%s\n", remark ? ", as " : "", remark ? remark : "");
}

/* ---- Events ---- */

/* What devices report for "unavailable": the ends of their integer types, and rows of nines. */
static const int64_t usual_markers[] = {
    INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN, 268435455, UINT16_MAX, INT16_MAX,
    INT16_MIN, -999,      -9999,      -99999,    9999,      99999,     999999,
};

static bool is_usual_marker(double value)
{
    for (size_t i = 0; i < GS_COUNT(usual_markers); i++)
        if (value == (double)usual_markers[i])
            return true;
    return false;
}

/* Such a number is an ordinary value in a column that has others of its size. */
static void append_markers(gs_buffer *out, const gs_column *field)
{
    gs_column numbers = gs_column_new("", gs_type_of(GS_FLOAT64));
    if (gs_type_is_number(field->type))
        for (size_t row = 0; row < field->rows; row++)
            gs_column_add_double(&numbers, gs_column_number(field, row));
    else
        gs_cast_append(&numbers, field, NULL);
    double largest = 0;
    for (size_t row = 0; row < numbers.rows; row++)
        if (!is_usual_marker(gs_column_number(&numbers, row)))
            largest = fmax(largest, fabs(gs_column_number(&numbers, row)));
    for (size_t i = 0; i < GS_COUNT(usual_markers); i++) {
        double marker = (double)usual_markers[i];
        size_t count = 0;
        for (size_t row = 0; row < numbers.rows && fabs(marker) > 2 * largest; row++)
            count += gs_column_number(&numbers, row) == marker;
        if (count > 0)
            gs_buffer_printf(out, "; if %lld means no value, add it to fields.missing",
                             (long long)usual_markers[i]);
    }
    gs_column_free(&numbers);
}

static void append_field(gs_buffer *out, const gs_column *field, const gs_privacy_options *privacy)
{
    bool is_hashed = gs_privacy_hashes(privacy, field->name);
    gs_type type = is_hashed ? gs_type_of(GS_STRING) : gs_cast_storage_type(field);
    append_entry(out, type.kind == GS_NULL ? "empty" : gs_type_format(type).text, field->name);
    if (is_hashed)
        gs_buffer_printf(out, ", hashed");
    else if (gs_type_is_number(type))
        append_markers(out, field);
    gs_buffer_printf(out, "\n");
}

static void append_example(gs_buffer *out, const gs_batch *events)
{
    const gs_column *times = gs_batch_find(events, GS_EVENT_TIME),
                    *longitudes = gs_batch_find(events, GS_LONGITUDE),
                    *latitudes = gs_batch_find(events, GS_LATITUDE);
    size_t row = GS_MIN(gs_column_next_value(longitudes, 0), events->rows - 1);
    gs_buffer_printf(out, "One was read as %s",
                     gs_timestamp_format(gs_column_values(times, int64_t)[row]).text);
    if (!gs_column_is_null(longitudes, row))
        gs_buffer_printf(out, " at longitude %.10g, latitude %.10g",
                         gs_column_values(longitudes, double)[row],
                         gs_column_values(latitudes, double)[row]);
    gs_buffer_printf(out, ".\n");
}

void gs_describe_events(gs_buffer *out, const gs_sample *sample, const gs_mapping_options *fields,
                        const gs_privacy_options *privacy)
{
    const gs_role_fields *roles = &sample->roles;
    bool has_points = strcmp(roles->longitude, roles->latitude) == 0;
    gs_buffer_printf(out, "The events:\n");
    append_role(out, "time", roles->time, roles->time_unit);
    append_role(out, has_points ? "position" : "longitude", roles->longitude, NULL);
    append_role(out, "latitude", has_points ? NULL : roles->latitude, NULL);
    append_role(out, "height", fields->height, NULL);
    for (size_t i = 0; i < fields->cell.count; i++)
        append_role(out, "cell", fields->cell.items[i], NULL);

    const gs_batch *events = sample->decoded.events.items;
    append_example(out, events);
    const gs_column *first = gs_batch_find(events, GS_SOURCE_OFFSET) + 1,
                    *end = events->columns.items + events->columns.count;
    if (first < end)
        gs_buffer_printf(out, "Their other fields, with the types that a new table would store:\n");
    for (const gs_column *field = first; field < end; field++)
        append_field(out, field, privacy);
}

/* ---- Layers and cells ---- */

/* Lower is likelier; 0 for a field that is no name. */
static int rank_as_name(const char *field)
{
    static const char *const words[] = {"name", "nom", "nombre", "nome", "naam", "label", "title"};
    for (size_t i = 0; i < GS_COUNT(words); i++)
        if (strcasecmp(field, words[i]) == 0)
            return 1;
    return gs_text_starts_with_any_case(field, "name") ? 2 : gs_text_ends_in(field, "name") ? 3 : 0;
}

const char *gs_propose_name_field(const gs_layer_options *layer, const gs_schema *features)
{
    const char *best = NULL;
    for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; i < features->columns.count; i++) {
        const gs_column *field = &features->columns.items[i];
        int rank = rank_as_name(field->name);
        if (rank > 0 && field->type.kind == GS_STRING &&
            strcasecmp(field->name, layer->id_field) != 0 && (!best || rank < rank_as_name(best)))
            best = field->name;
    }
    return best;
}

static void append_attribute(gs_buffer *out, const char *role, const char *name,
                             const gs_schema *features)
{
    const gs_column *field = name ? gs_batch_find(features, name) : NULL;
    if (field)
        append_role(out, role, field->name, gs_type_format(field->type).text);
}

static gs_status describe_layer(gs_buffer *out, const gs_layer_options *layer, gs_error *err)
{
    gs_schema features = {0};
    gs_status status = gs_layer_file_check(layer, &features, err);
    gs_buffer_printf(out, "The layer ");
    gs_append_quoted(out, layer->name);
    gs_buffer_printf(out, ":\n");
    append_attribute(out, "id", layer->id_field, &features);
    append_attribute(out, "name", layer->name_field, &features);
    for (size_t i = 0; i < layer->attribute_count; i++)
        append_attribute(out, "copy", layer->attributes[i], &features);
    gs_batch_free(&features);
    return status;
}

static gs_status describe_cells(gs_buffer *out, const gs_cell_options *cells, gs_error *err)
{
    gs_cell_role_columns roles;
    gs_status status = gs_cell_file_roles(cells, &roles, err);
    gs_buffer_printf(out, "The cells:\n");
    for (size_t i = 0; i < GS_COUNT(roles.key); i++)
        append_role(out, "key", roles.key[i], NULL);
    append_role(out, "longitude", roles.longitude, NULL);
    append_role(out, "latitude", roles.latitude, NULL);
    append_role(out, "azimuth", roles.azimuth, NULL);
    append_role(out, "beam_width", roles.beam_width, NULL);
    if (!*roles.azimuth)
        gs_buffer_printf(out, "They have no azimuth, so each faces every way.\n");
    return status;
}

gs_status gs_describe_reference_data(gs_buffer *out, const gs_enrich_options *enrich, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < enrich->layer_count; i++)
        status = describe_layer(out, &enrich->layers[i], err);
    if (status == GS_OK && enrich->cells && enrich->cells->path)
        status = describe_cells(out, enrich->cells, err);
    return status;
}
