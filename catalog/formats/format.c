#include "catalog/formats/format.h"

#include "catalog/formats/footprint.h"
#include "catalog/formats/stac.h"
#include "core/number.h"
#include "core/timestamp.h"
#include "core/type_inference.h"

#include <ctype.h>
#include <math.h>

enum {
    TEXT = 1 << 0,
    LOWER_CASE = 1 << 1,
    LIST = 1 << 2,
    TIME = 1 << 3,
    NUMBER = 1 << 4,
    PERCENT = 1 << 5,
    JOINED = 1 << 6, /* one text, with commas between all that a rule finds */
};

/* Any other field keeps the type that it is found with. */
static const struct {
    const char *name;
    unsigned traits;
} known_fields[] = {
    {"id", TEXT},
    {"collection", TEXT},
    {"title", TEXT},
    {"description", TEXT},
    {"datetime", TIME},
    {"start_datetime", TIME},
    {"end_datetime", TIME},
    {"created", TIME},
    {"updated", TIME},
    {"platform", TEXT | LOWER_CASE | JOINED},
    {"constellation", TEXT | LOWER_CASE},
    {"instruments", TEXT | LOWER_CASE | LIST},
    {"keywords", TEXT | LIST},
    {"derived_from", TEXT | LIST},
    {"processing:level", TEXT},
    {"gsd", NUMBER},
    {"eo:cloud_cover", NUMBER | PERCENT},
    {"eo:snow_cover", NUMBER | PERCENT},
    {"view:sun_azimuth", NUMBER},
    {"view:sun_elevation", NUMBER},
    {"sat:absolute_orbit", NUMBER},
    {"sat:relative_orbit", NUMBER},
    {"sat:orbit_state", TEXT | LOWER_CASE},
    {"sar:polarizations", TEXT | LIST},
};

static unsigned traits_of(const char *field)
{
    for (size_t i = 0; i < GS_COUNT(known_fields); i++)
        if (strcmp(known_fields[i].name, field) == 0)
            return known_fields[i].traits;
    return 0;
}

/* Each of these leaves `*out` NULL for a value that stands for "unknown". */

static gs_status read_number(const char *text, bool is_percent, json_t **out, gs_error *err)
{
    gs_number number;
    int64_t whole;
    if (gs_text_means_no_number(gs_bytes_of(text)))
        return GS_OK;
    double value = gs_number_scan(gs_bytes_of(text), &number) ? gs_number_nearest(&number) : NAN;
    if (isnan(value))
        return gs_fail(err, GS_BAD_INPUT, "\"%.40s\" is not a number", text);
    if (!is_percent || (value >= 0 && value <= 100))
        *out = number.is_integer && gs_number_to_int64(&number, &whole) ? json_integer(whole)
                                                                        : json_real(value);
    return GS_OK;
}

static gs_status read_time(const char *text, const char *format, json_t **out, gs_error *err)
{
    gs_written_time time;
    if (!gs_timestamp_scan_pattern(gs_bytes_of(text), format, &time))
        return gs_fail(err, GS_BAD_INPUT, "\"%.40s\" does not fit the time_format %s", text,
                       format);
    *out = json_string(gs_timestamp_format(time.clock_us - time.offset_us).text);
    return GS_OK;
}

static gs_status read_value(const gs_metadata_format *format, unsigned traits, json_t *found,
                            json_t **out, gs_error *err)
{
    char *text = gs_scalar_text(found);
    gs_status status = GS_OK;
    if (traits & LOWER_CASE && !format->keeps_case)
        gs_stac_lower_name(text);
    if (traits & NUMBER)
        status = read_number(text, traits & PERCENT, out, err);
    else if (traits & TIME && format->time_format)
        status = read_time(text, format->time_format, out, err);
    else
        *out = traits ? json_string(text) : json_incref(found);
    free(text);
    return status;
}

/* Takes `values`, and gives a list of one. */
static json_t *joined(json_t *values)
{
    gs_buffer text = {0};
    for (size_t i = 0; i < json_array_size(values); i++) {
        char *value = gs_scalar_text(json_array_get(values, i));
        gs_buffer_printf(&text, "%s,", value);
        free(value);
    }
    char *name = gs_stac_platform(gs_buffer_text(&text));
    json_t *list = *name ? json_pack("[s]", name) : NULL;
    free(name);
    gs_buffer_free(&text);
    json_decref(values);
    return list;
}

/* A list is gathered as an object's keys, which drops repeats. */
static gs_status read_field(const gs_metadata_format *format, const gs_property_rule *rule,
                            gs_record_builder *builder, json_t *lists, gs_error *err)
{
    unsigned traits = traits_of(rule->target);
    json_t *found = gs_dom_values(builder->dom, builder->record, rule->path);
    if (traits & JOINED)
        found = joined(found);
    gs_status status = GS_OK;
    for (size_t i = 0; i < json_array_size(found) && status == GS_OK &&
                       !json_object_get(builder->fields, rule->target);
         i++) {
        json_t *value = NULL;
        status = read_value(format, traits, json_array_get(found, i), &value, err);
        if (value && traits & LIST)
            json_object_set_new(gs_json_ensure(lists, rule->target, json_object),
                                json_string_value(value), value);
        else if (value)
            json_object_set_new(builder->fields, rule->target, value);
    }
    json_decref(found);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "%s", rule->target);
}

static gs_status read_fields(const gs_metadata_format *format, gs_record_builder *builder,
                             gs_error *err)
{
    json_t *lists = json_object(), *list;
    const char *name;
    gs_status status = GS_OK;
    for (const gs_property_rule *rule = format->fields; rule->target && status == GS_OK; rule++)
        status = read_field(format, rule, builder, lists, err);
    json_object_foreach(lists, name, list)
        json_object_set_new(builder->fields, name, gs_json_values(list));
    json_decref(lists);
    return status;
}

static json_t *take_lineage(json_t *fields)
{
    json_t *links = json_array(), *sources = json_object_get(fields, "derived_from");
    for (size_t i = 0; i < json_array_size(sources); i++) {
        json_t *source = json_array_get(sources, i);
        json_array_append_new(
            links, json_pack("{ss sO sO}", "rel", "derived_from", "href", source, "title", source));
    }
    json_object_del(fields, "derived_from");
    return links;
}

static json_t *as_item(gs_record_builder *builder, json_t *geometry)
{
    json_t *item = json_pack("{ss ss}", "type", "Feature", "stac_version", GS_STAC_VERSION);
    gs_json_move(builder->fields, "id", item, "id");
    gs_json_move(builder->fields, "collection", item, "collection");
    json_object_set(item, "geometry", geometry);
    json_object_set(item, "properties", builder->fields);
    return item;
}

static gs_status as_collection(gs_record_builder *builder, json_t *geometry, json_t **out,
                               gs_error *err)
{
    json_t *fields = builder->fields, *normal, *box;
    gs_status status = gs_footprint_normalise(geometry, &normal, &box, err);
    if (status != GS_OK)
        return status;
    json_decref(normal);
    *out = json_pack("{ss ss s{s{s[o]} s{s[[O?O?]]}}}", "type", "Collection", "stac_version",
                     GS_STAC_VERSION, "extent", "spatial", "bbox",
                     box ? box : json_pack("[iiii]", -180, -90, 180, 90), "temporal", "interval",
                     json_object_get(fields, "start_datetime"),
                     json_object_get(fields, "end_datetime"));
    static const char *const kept[] = {"id", "title", "description", "keywords", "updated"};
    for (size_t i = 0; i < GS_COUNT(kept); i++)
        gs_json_move(fields, kept[i], *out, kept[i]);

    if (json_object_get(fields, "platform"))
        json_object_set_new(fields, "platform",
                            gs_stac_platforms(gs_json_text(builder->fields, "platform")));
    static const char *const summarised[] = {"platform", "instruments", "processing:level"};
    for (size_t i = 0; i < GS_COUNT(summarised); i++) {
        json_t *value = json_object_get(fields, summarised[i]);
        if (value)
            json_object_set_new(gs_json_ensure(*out, "summaries", json_object), summarised[i],
                                json_pack(json_is_array(value) ? "O" : "[O]", value));
    }
    return GS_OK;
}

static void make_slug(gs_record_builder *builder, const char *field)
{
    char *text = gs_strdup(gs_json_text(builder->fields, field));
    for (unsigned char *c = (unsigned char *)text; *c; c++)
        if (*c < 0x80 && !isalnum(*c) && !strchr(".-:", *c))
            *c = '_';
    if (*text)
        gs_json_set_text(builder->fields, field, text);
    free(text);
}

gs_status gs_metadata_format_apply(const gs_metadata_format *format, gs_dom *dom, xmlNode *record,
                                   json_t **out, gs_error *err)
{
    gs_record_builder builder = {dom, record, json_object(), json_object()};
    json_t *geometry = NULL;
    *out = NULL;
    gs_dom_begin_record(dom);
    gs_record_builder_read_assets(format->assets, &builder);
    gs_status status = read_fields(format, &builder, err);
    if (status == GS_OK && format->finish)
        format->finish(&builder);
    if (status == GS_OK && format->slugged)
        make_slug(&builder, format->slugged);
    if (status == GS_OK && format->draw)
        geometry = format->draw(&builder);
    if (status == GS_OK && !geometry)
        status = gs_record_builder_read_footprint(format->footprints, &builder, &geometry, err);
    if (dom->failed_path)
        status =
            gs_fail(err, GS_BAD_INPUT, "cannot follow the path %.200s; the record may be too large",
                    dom->failed_path);

    if (status == GS_OK && format->is_collection)
        status = as_collection(&builder, geometry, out, err);
    else if (status == GS_OK)
        *out = as_item(&builder, geometry);
    if (status == GS_OK) {
        json_object_set_new(*out, "links", take_lineage(builder.fields));
        json_object_set(*out, "assets", builder.assets);
        gs_stac_declare_extensions(*out);
    }
    json_decref(geometry);
    json_decref(builder.fields);
    json_decref(builder.assets);
    return status;
}

double gs_record_builder_number(const gs_record_builder *builder, const char *path)
{
    json_t *values = gs_dom_values(builder->dom, builder->record, path);
    double value = gs_json_number(json_array_get(values, 0));
    json_decref(values);
    return value;
}

void gs_record_builder_set(gs_record_builder *builder, const char *field, char *text)
{
    gs_json_set_text(builder->fields, field, text);
    free(text);
}
