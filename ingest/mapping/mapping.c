#include "ingest/mapping/mapping.h"

#include "core/log.h"
#include "core/value_text.h"
#include "ingest/mapping/cell.h"
#include "ingest/mapping/names.h"
#include "ingest/mapping/position.h"
#include "ingest/mapping/roles.h"
#include "ingest/mapping/rules.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>

struct gs_mapping {
    const gs_mapping_options *options; /* `given`, or `for_file` */
    const gs_mapping_options *given;
    gs_mapping_options for_file; /* owns only its position */
    char *crs_definition;
    gs_crs crs;
    gs_envelope envelope;
    bool awaits_first_records; /* to detect the envelope */
    gs_transform *transform;
    gs_time_reader *times;
    int64_t constant_time_us;
    gs_missing_markers markers;
    gs_strings reserved;
    bool is_rehearsing;
    gs_rules *rules;
    gs_role_fields roles;
};

gs_status gs_mapping_new(const gs_mapping_options *options, gs_mapping **out, gs_error *err)
{
    /* Spark refuses to read a column that has the name of one of Iceberg's metadata columns. */
    static const char *const ours[] = {
        GS_GEOID,   GS_CELL_ID, GS_HEIGHT,    "_file",   "_pos",
        "_deleted", "_spec_id", "_partition", "_row_id", "_last_updated_sequence_number"};
    if ((options->time || options->times.date) && options->constant_time)
        return gs_fail(err, GS_BAD_CONFIG,
                       "give a time column or a constant time, not both; for a column of times of "
                       "day, set date in place of constant_time");
    if (options->position && (options->longitude || options->latitude))
        return gs_fail(err, GS_BAD_CONFIG, "give position, or longitude and latitude, not both");
    if (!isfinite(options->scale) || options->scale < 0)
        return gs_fail(err, GS_BAD_CONFIG, "scale must be a positive number, such as 0.000001");

    gs_mapping *mapping = gs_alloc(1, sizeof *mapping);
    mapping->options = mapping->given = options;
    mapping->envelope = options->envelope;
    mapping->awaits_first_records = options->detects_envelope;
    mapping->markers = gs_missing_markers_of(&options->missing);
    mapping->rules = gs_rules_new(options, &mapping->markers);
    for (size_t i = 0; i < GS_COUNT(ours); i++)
        gs_strings_add(&mapping->reserved, ours[i]);
    for (size_t i = 0; i < options->reserved.count; i++)
        gs_strings_add(&mapping->reserved, options->reserved.items[i]);

    gs_status status = gs_time_reader_new(&options->times, &mapping->times, err);
    if (status == GS_OK && options->constant_time)
        status = gs_time_read_constant(mapping->times, options->constant_time,
                                       &mapping->constant_time_us, err);
    if (status == GS_OK)
        status =
            gs_transform_new(&options->transform, options->times.zone, &mapping->transform, err);
    if (status == GS_OK)
        *out = mapping;
    else
        gs_mapping_free(mapping);
    return status;
}

void gs_mapping_free(gs_mapping *mapping)
{
    if (!mapping)
        return;
    gs_transform_free(mapping->transform);
    free(mapping->for_file.position);
    free(mapping->crs_definition);
    gs_crs_close(mapping->crs);
    gs_time_reader_free(mapping->times);
    free(mapping->markers.numbers.items);
    gs_strings_free(&mapping->reserved);
    gs_rules_free(mapping->rules);
    free(mapping);
}

gs_time_units *gs_mapping_time_units(gs_mapping *mapping)
{
    return gs_time_reader_units(mapping->times);
}

gs_role_fields gs_mapping_role_fields(const gs_mapping *mapping)
{
    gs_role_fields roles = mapping->roles;
    roles.time_unit = gs_time_reader_sole_unit(mapping->times);
    return roles;
}

uint64_t gs_mapping_out_of_range(const gs_mapping *mapping, size_t rule)
{
    return gs_rules_out_of_range(mapping->rules, rule);
}

/* Opening a CRS takes milliseconds, and the files of a source mostly share one. */
static gs_status set_crs(gs_mapping *mapping, const char *definition, gs_error *err)
{
    const char *known = mapping->crs_definition;
    if (known && definition && strcmp(known, definition) == 0)
        return GS_OK;
    gs_crs_close(mapping->crs);
    free(mapping->crs_definition);
    gs_status status = gs_crs_open(definition, &mapping->crs, err);
    mapping->crs_definition = status == GS_OK ? gs_strdup(definition) : NULL;
    return status;
}

gs_status gs_mapping_set_geometry(gs_mapping *mapping, const gs_schema *schema,
                                  const char *geometry, const char *geometry_crs, const char *crs,
                                  gs_error *err)
{
    const gs_mapping_options *given = mapping->given;
    gs_columns columns = geometry ? schema->columns : (gs_columns){0};
    bool is_position = geometry && (given->position ? strcasecmp(given->position, geometry) == 0
                                                    : !gs_roles_have_axes(given, &columns));
    free(mapping->for_file.position);
    mapping->for_file = *given;
    mapping->for_file.position = gs_strdup(geometry);
    mapping->options = is_position ? &mapping->for_file : given;
    return set_crs(mapping, !crs && is_position ? geometry_crs : crs, err);
}

void gs_mapping_expose(const gs_mapping *mapping, gs_batch *rows)
{
    gs_roles_expose(mapping->options, rows);
}

gs_envelope gs_mapping_envelope(const gs_mapping *mapping)
{
    return mapping->envelope;
}

static gs_envelope envelope_for(gs_mapping *mapping, const gs_batch *rows, const gs_message *first)
{
    if (mapping->awaits_first_records)
        mapping->envelope = gs_envelope_recognise(rows, first);
    mapping->awaits_first_records &= rows->rows == 0;
    return mapping->envelope;
}

void gs_mapping_open_envelopes(gs_mapping *mapping, gs_records *records, gs_decoded_batch *out,
                               gs_payload_visitor *visit, void *context)
{
    const gs_message *first = records->messages && records->rows.rows ? *records->messages : NULL;
    gs_envelope_open(envelope_for(mapping, &records->rows, first), records, out, visit, context);
}

gs_status gs_mapping_payload_schema(gs_mapping *mapping, const gs_schema *records, gs_schema *out,
                                    gs_error *err)
{
    return gs_envelope_payload_schema(envelope_for(mapping, records, NULL), records, out, err);
}

gs_status gs_mapping_check_records(gs_mapping *mapping, const gs_schema *records, gs_error *err)
{
    gs_schema payloads;
    gs_status status = gs_mapping_payload_schema(mapping, records, &payloads, err);
    if (status == GS_OK)
        status = gs_mapping_check(mapping, &payloads, err);
    gs_batch_free(&payloads);
    return status;
}

gs_status gs_mapping_check(const gs_mapping *mapping, const gs_schema *schema, gs_error *err)
{
    gs_schema transformed;
    gs_status status = gs_transform_schema(mapping->transform, schema, &transformed, err);
    if (status == GS_OK)
        status = gs_roles_check(mapping->options, &transformed, err);
    gs_batch_free(&transformed);
    gs_envelope likely = status == GS_OK ? GS_ENVELOPE_NONE : gs_envelope_recognise(schema, NULL);
    if (likely != GS_ENVELOPE_NONE)
        gs_error_set(err,
                     "%.800s. The records seem to be in an envelope, which \"envelope: %s\" "
                     "under \"source\" opens",
                     err->message, gs_envelope_names[likely]);
    return status;
}

gs_status gs_mapping_check_rules(const gs_mapping *mapping, const gs_schema *schema, gs_error *err)
{
    /* The types may be those of several files together, which need not suit an expression. */
    gs_schema transformed;
    gs_transform_schema(mapping->transform, schema, &transformed, &(gs_error){0});
    gs_status status = gs_transform_check_names(mapping->transform, schema, err);
    if (status == GS_OK)
        status = gs_rules_check(mapping->options, &transformed, err);
    gs_batch_free(&transformed);
    return status;
}

/* A date alone puts every event at midnight, which is wrong if the hour stands beside it. */
static void check_date_has_time(const gs_column *dates, const gs_batch *rows)
{
    static atomic_bool has_looked;
    if (dates->rows == 0 || gs_column_is_null(dates, 0) || atomic_exchange(&has_looked, true) ||
        strchr(gs_value_excerpt(dates, 0).text, ':'))
        return;
    for (size_t i = 0; i < rows->columns.count; i++) {
        const gs_column *other = &rows->columns.items[i];
        if (other->type.kind == GS_TIME ||
            (other->type.kind == GS_STRING && gs_is_time_of_day(gs_column_bytes(other, 0))))
            gs_log(GS_LOG_WARNING,
                   "event_time comes from \"%s\" alone; if \"%s\" is its time of day, set time to "
                   "that",
                   dates->name, other->name);
    }
}

static gs_column take_time(gs_mapping *mapping, gs_batch *rows, const gs_message *const *messages,
                           gs_faults *faults)
{
    if (mapping->options->constant_time) {
        gs_column times = gs_column_new(GS_EVENT_TIME, gs_type_of(GS_TIMESTAMP_UTC));
        int64_t *values = gs_column_extend(&times, rows->rows);
        for (size_t row = 0; row < rows->rows; row++)
            values[row] = mapping->constant_time_us;
        return times;
    }
    const gs_mapping_options *options = mapping->options;
    gs_column fields = gs_column_new("", gs_type_of(GS_STRING));
    gs_column times = gs_role_take(rows, &gs_time_role, options->time, &fields, faults);
    if (!options->time && strcasecmp(times.name, "date") == 0)
        check_date_has_time(&times, rows);
    const char *date = gs_time_date_field(&options->times);
    gs_time_context context = {date ? gs_field_find(&rows->columns, date).column : NULL,
                               fields.rows > 0 ? &fields : NULL, messages};
    gs_time_read_column(mapping->times, &times, context, faults);
    gs_column_free(&fields);
    if (!*mapping->roles.time)
        snprintf(mapping->roles.time, sizeof mapping->roles.time, "%s", times.name);
    gs_column_rename(&times, GS_EVENT_TIME);
    return times;
}

static void take_position(gs_mapping *mapping, gs_batch *rows, gs_batch *events, gs_faults *faults)
{
    gs_coordinates position =
        gs_position_take(mapping->options, mapping->crs, &mapping->markers, rows, faults);
    gs_role_fields *roles = &mapping->roles;
    if (!*roles->longitude) {
        snprintf(roles->longitude, sizeof roles->longitude, "%s", position.x.name);
        snprintf(roles->latitude, sizeof roles->latitude, "%s", position.y.name);
    }
    gs_column_rename(gs_columns_add(&events->columns, position.x), GS_LONGITUDE);
    gs_column_rename(gs_columns_add(&events->columns, position.y), GS_LATITUDE);
}

static void add_origins(gs_batch *events, const gs_origin *origins)
{
    gs_column *sources = gs_batch_add(events, GS_SOURCE, GS_STRING);
    for (size_t first = 0, end = 0; first < events->rows; first = end) {
        while (end < events->rows && origins[end].source == origins[first].source)
            end++;
        gs_column_repeat_bytes(sources, gs_bytes_of(origins[first].source), end - first);
    }
    int32_t *partitions =
        gs_column_extend(gs_batch_add(events, GS_SOURCE_PARTITION, GS_INT32), events->rows);
    int64_t *offsets =
        gs_column_extend(gs_batch_add(events, GS_SOURCE_OFFSET, GS_INT64), events->rows);
    for (size_t row = 0, rows = events->rows; row < rows; row++) {
        partitions[row] = origins[row].partition;
        offsets[row] = origins[row].offset;
    }
}

static void reject(gs_batch *events, const gs_records *records, const gs_faults *faults,
                   gs_batch *rejects)
{
    uint32_t *good = gs_alloc(events->rows, sizeof *good);
    size_t good_count = 0;
    for (uint32_t row = 0; row < events->rows; row++)
        if (!faults->reasons[row])
            good[good_count++] = row;
    gs_records_reject(records, faults, rejects);
    gs_batch_keep(events, good, good_count);
    free(good);
}

void gs_mapping_skip_first_checks(gs_mapping *mapping)
{
    gs_rules_skip_first_check(mapping->rules);
    gs_transform_skip_first_check(mapping->transform);
}

gs_transform *gs_mapping_transform(const gs_mapping *mapping)
{
    return mapping->transform;
}

void gs_mapping_make_events(gs_mapping *mapping, gs_records *records, gs_decoded_batch *out)
{
    const gs_mapping_options *options = mapping->options;
    gs_batch rows = gs_batch_move(&records->rows), events = {.rows = rows.rows};
    gs_faults faults = {.rows = rows.rows};

    gs_mapping_expose(mapping, &rows);
    gs_rules_clear_values(mapping->rules, &rows, !mapping->is_rehearsing);
    faults.kind = GS_REJECT_TIME;
    gs_columns_add(&events.columns, take_time(mapping, &rows, records->messages, &faults));
    faults.kind = GS_REJECT_POSITION;
    take_position(mapping, &rows, &events, &faults);
    for (size_t i = 0; i < rows.columns.count; i++)
        gs_values_clear_missing(&rows.columns.items[i], &mapping->markers);
    gs_rules_declare_types(mapping->rules, &rows);
    if (options->cell.count > 0)
        gs_columns_add(&events.columns, gs_mapping_take_cell(&rows, &options->cell));
    if (options->height) {
        gs_column height = gs_field_take_as(&rows, options->height, GS_HEIGHT);
        gs_values_declare(&height, gs_type_of(GS_FLOAT64), &rows.columns);
        gs_columns_add(&events.columns, height);
    }
    add_origins(&events, records->origins);

    size_t ours = events.columns.count;
    for (size_t i = 0; i < rows.columns.count; i++)
        gs_columns_add(&events.columns, rows.columns.items[i]);
    free(rows.columns.items);
    gs_names_separate(&events.columns, ours, &mapping->reserved);

    if (faults.reasons)
        reject(&events, records, &faults, &out->rejects);
    gs_faults_free(&faults);
    if (events.rows > 0)
        *gs_list_add(&out->events) = events;
    else
        gs_batch_free(&events);
}

static void map_payloads(gs_mapping *mapping, gs_records *records, gs_decoded_batch *out)
{
    gs_record_subset passed;
    gs_transform_apply(mapping->transform, records, &passed, out);
    if (passed.records.rows.rows > 0)
        gs_mapping_make_events(mapping, &passed.records, out);
    gs_record_subset_free(&passed);
}

typedef struct {
    gs_mapping *mapping;
    gs_decoded_batch *out;
} destination;

static void visit_payloads(void *context, gs_records *payloads)
{
    const destination *to = context;
    map_payloads(to->mapping, payloads, to->out);
}

void gs_mapping_apply(gs_mapping *mapping, gs_records *records, gs_decoded_batch *out)
{
    gs_mapping_open_envelopes(mapping, records, out, visit_payloads, &(destination){mapping, out});
}

void gs_mapping_survey(gs_mapping *mapping, gs_records *records, gs_date_evidence *dates,
                       gs_decoded_batch *out)
{
    gs_time_reader_set_order(mapping->times, GS_ORDER_UNKNOWN, dates);
    mapping->is_rehearsing = true;
    map_payloads(mapping, records, out);
    mapping->is_rehearsing = false;
    gs_mapping_set_date_order(mapping, GS_ORDER_UNKNOWN);
}

void gs_mapping_set_date_order(gs_mapping *mapping, gs_date_order order)
{
    gs_time_reader_set_order(mapping->times, order, NULL);
}
