/* The checks of type and completeness that every record passes, whatever format it came in. */
#include "catalog/formats/stac.h"

#include "catalog/formats/footprint.h"
#include "core/text.h"
#include "core/timestamp.h"

#include <ctype.h>

static bool is_absent(const json_t *value)
{
    return !value || json_is_null(value);
}

static gs_status check_name(const json_t *stac, const char *key, gs_error *err)
{
    const char *name = gs_json_text(stac, key);
    if (!*name)
        return gs_fail(err, GS_BAD_INPUT, "it has no %s, or one that is not text", key);
    if (strlen(name) > GS_MAX_ID_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "its %s is longer than %d bytes", key, GS_MAX_ID_BYTES);
    for (const char *c = name; *c; c++)
        if (iscntrl((unsigned char)*c))
            return gs_fail(err, GS_BAD_INPUT, "its %s holds a control character", key);
    return GS_OK;
}

static bool is_list_of_text(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_string(json_array_get(list, i)))
            return false;
    return json_is_array(list);
}

/* STAC gives each of these names one type, in whichever object. A null is as good as absent. */
static gs_status check_types(json_t *object, gs_error *err)
{
    static const char *const texts[] = {"title",   "description", "platform", "constellation",
                                        "mission", "license",     "type"};
    static const char *const lists[] = {"keywords", "instruments", "roles", "stac_extensions"};
    for (size_t i = 0; i < GS_COUNT(texts); i++)
        if (is_absent(json_object_get(object, texts[i])))
            json_object_del(object, texts[i]);
        else if (!json_is_string(json_object_get(object, texts[i])))
            return gs_fail(err, GS_BAD_INPUT, "its %s must be text", texts[i]);
    for (size_t i = 0; i < GS_COUNT(lists); i++)
        if (is_absent(json_object_get(object, lists[i])))
            json_object_del(object, lists[i]);
        else if (!is_list_of_text(json_object_get(object, lists[i])))
            return gs_fail(err, GS_BAD_INPUT, "its %s must be a list of text", lists[i]);
    return GS_OK;
}

static gs_status check_common_fields(json_t *fields, gs_error *err)
{
    const json_t *cover = json_object_get(fields, "eo:cloud_cover");
    double percent = gs_json_number(cover);
    /* Publishers write -1 for a cover that was not assessed. */
    if (is_absent(cover) || percent < 0)
        json_object_del(fields, "eo:cloud_cover");
    else if (!(percent <= 100))
        return gs_fail(err, GS_BAD_INPUT, "its eo:cloud_cover must be a number from 0 to 100");
    return check_types(fields, err);
}

static gs_status check_links_and_assets(json_t *stac, gs_error *err)
{
    json_t *links = gs_json_ensure(stac, "links", json_array);
    json_t *assets = json_object_get(stac, "assets"), *asset;
    if (!json_is_array(links) || (assets && !json_is_object(assets)))
        return gs_fail(err, GS_BAD_INPUT, "its links must be a list, and its assets an object");
    for (size_t i = 0; i < json_array_size(links); i++) {
        json_t *link = json_array_get(links, i);
        if (!*gs_json_text(link, "href") || !*gs_json_text(link, "rel"))
            return gs_fail(err, GS_BAD_INPUT, "link %zu needs a rel and an href", i + 1);
        if (check_types(link, err) != GS_OK)
            return gs_fail_in(err, GS_BAD_INPUT, "link %zu", i + 1);
    }
    const char *key;
    json_object_foreach(assets, key, asset)
    {
        if (!*gs_json_text(asset, "href"))
            return gs_fail(err, GS_BAD_INPUT, "the asset \"%.60s\" has no href", key);
        if (check_types(asset, err) != GS_OK)
            return gs_fail_in(err, GS_BAD_INPUT, "the asset \"%.60s\"", key);
    }
    return GS_OK;
}

/* ---- Times ---- */

typedef struct {
    bool is_given, is_whole_day;
    int64_t first_us, last_us;
} moment;

static gs_status read_moment(const json_t *value, const char *name, moment *out, gs_error *err)
{
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    *out = (moment){!is_absent(value), strlen(text) == strlen("2000-01-01"), 0, 0};
    if (out->is_given && !gs_timestamp_parse(gs_bytes_of(text), &out->first_us))
        return gs_fail(err, GS_BAD_INPUT,
                       "its %s, \"%.40s\", is not a time such as \"2025-07-18T09:30:00Z\"", name,
                       text);
    out->last_us = out->first_us + (out->is_whole_day ? GS_DAY_US - 1 : 0);
    return GS_OK;
}

static json_t *time_json(bool is_given, int64_t time_us)
{
    return is_given ? json_string(gs_timestamp_format(time_us).text) : json_null();
}

static gs_status read_range(const json_t *first, const json_t *last, moment *start, moment *end,
                            gs_error *err)
{
    gs_status status = read_moment(first, "start", start, err);
    if (status == GS_OK)
        status = read_moment(last, "end", end, err);
    if (status == GS_OK && start->is_given && end->is_given && start->first_us > end->last_us)
        return gs_fail(err, GS_BAD_INPUT, "it ends, at %s, before it starts, at %s",
                       json_string_value(last), json_string_value(first));
    return status;
}

static gs_status normalise_stamp(json_t *fields, const char *name, gs_error *err)
{
    moment stamp;
    gs_status status = read_moment(json_object_get(fields, name), name, &stamp, err);
    if (stamp.is_given)
        json_object_set_new(fields, name, time_json(true, stamp.first_us));
    else
        json_object_del(fields, name);
    return status;
}

static gs_status normalise_item_times(json_t *properties, gs_error *err)
{
    moment at, start, end;
    gs_status status = read_moment(json_object_get(properties, "datetime"), "datetime", &at, err);
    if (status == GS_OK)
        status = read_range(json_object_get(properties, "start_datetime"),
                            json_object_get(properties, "end_datetime"), &start, &end, err);
    if (status != GS_OK)
        return status;

    bool has_range = start.is_given && end.is_given;
    if (!at.is_given && (!has_range || start.first_us == end.last_us))
        at = start.is_given ? start : end;
    if (!at.is_given && !has_range)
        return gs_fail(err, GS_BAD_INPUT, "it has no time: neither a datetime nor a start and end");
    if (!has_range)
        start = end = at;
    json_object_set_new(properties, "datetime", time_json(at.is_given, at.first_us));
    if (has_range || at.is_whole_day) {
        json_object_set_new(properties, "start_datetime", time_json(true, start.first_us));
        json_object_set_new(properties, "end_datetime", time_json(true, end.last_us));
    } else {
        json_object_del(properties, "start_datetime");
        json_object_del(properties, "end_datetime");
    }
    return GS_OK;
}

/* ---- Items and Collections ---- */

static bool is_box(const json_t *box)
{
    for (size_t i = 0; i < json_array_size(box); i++)
        if (!json_is_number(json_array_get(box, i)))
            return false;
    return json_array_size(box) == 4 || json_array_size(box) == 6;
}

static gs_status normalise_footprint(json_t *item, gs_error *err)
{
    json_t *geometry = json_incref(json_object_get(item, "geometry")), *normal, *box;
    const json_t *given = json_object_get(item, "bbox");
    gs_status status = GS_OK;
    if (is_absent(geometry) && is_box(given)) {
        size_t half = json_array_size(given) / 2;
        status =
            gs_footprint_of_box(json_number_value(json_array_get(given, 0)),
                                json_number_value(json_array_get(given, 1)),
                                json_number_value(json_array_get(given, half)),
                                json_number_value(json_array_get(given, half + 1)), &geometry, err);
    }
    if (status == GS_OK)
        status = gs_footprint_normalise(geometry, &normal, &box, err);
    if (status == GS_OK) {
        json_object_set_new(item, "geometry", normal);
        if (box)
            json_object_set_new(item, "bbox", box);
        else
            json_object_del(item, "bbox");
    }
    json_decref(geometry);
    return status;
}

/* STAC wants a link beside an Item's "collection". */
static void link_collection(json_t *item)
{
    json_t *links = json_object_get(item, "links");
    for (size_t i = 0; i < json_array_size(links); i++)
        if (strcmp(gs_json_text(json_array_get(links, i), "rel"), "collection") == 0)
            return;
    json_array_append_new(links, json_pack("{ss ss ss}", "rel", "collection", "href",
                                           "collection.json", "type", "application/json"));
}

static gs_status normalise_item(json_t *item, gs_error *err)
{
    gs_status status = GS_OK;
    gs_json_ensure(item, "assets", json_object);
    if (is_absent(json_object_get(item, "collection")))
        json_object_del(item, "collection");
    else
        status = check_name(item, "collection", err);
    if (json_object_get(item, "collection"))
        link_collection(item);
    if (status == GS_OK)
        status = normalise_item_times(json_object_get(item, "properties"), err);
    return status == GS_OK ? normalise_footprint(item, err) : status;
}

static gs_status normalise_collection(json_t *collection, gs_error *err)
{
    json_t *boxes = NULL, *intervals = NULL;
    json_unpack(collection, "{s{s{so} s{so}}}", "extent", "spatial", "bbox", &boxes, "temporal",
                "interval", &intervals);
    if (json_array_size(boxes) == 0 || json_array_size(intervals) == 0)
        return gs_fail(err, GS_BAD_INPUT, "its extent needs spatial.bbox and temporal.interval");
    for (size_t i = 0; i < json_array_size(boxes); i++)
        if (!is_box(json_array_get(boxes, i)))
            return gs_fail(err, GS_BAD_INPUT, "each box of its extent needs 4 or 6 numbers");
    for (size_t i = 0; i < json_array_size(intervals); i++) {
        const json_t *ends = json_array_get(intervals, i);
        moment start, end;
        if (json_array_size(ends) != 2)
            return gs_fail(err, GS_BAD_INPUT, "each interval of its extent needs two ends");
        gs_status status =
            read_range(json_array_get(ends, 0), json_array_get(ends, 1), &start, &end, err);
        if (status != GS_OK)
            return status;
        json_array_set_new(intervals, i,
                           json_pack("[oo]", time_json(start.is_given, start.first_us),
                                     time_json(end.is_given, end.last_us)));
    }
    if (!*gs_json_text(collection, "description"))
        json_object_set(collection, "description", json_object_get(collection, "id"));
    if (!*gs_json_text(collection, "license"))
        gs_json_set_text(collection, "license", "proprietary");
    return GS_OK;
}

static gs_status check_kind(json_t *stac, gs_error *err)
{
    const char *version = gs_json_text(stac, "stac_version");
    if (!*version || *version == '0' || gs_text_starts_with(version, "1.0.0-"))
        gs_stac_upgrade(stac);
    else if (!gs_text_starts_with(version, "1."))
        return gs_fail(err, GS_BAD_INPUT, "STAC %.20s is newer than this program knows", version);

    const char *type = gs_json_text(stac, "type");
    if (strcmp(type, "Feature") != 0 && !gs_stac_is_collection(stac))
        return gs_fail(err, GS_BAD_INPUT, "its type is \"%.40s\", not Feature or Collection%s",
                       type,
                       strcmp(type, "Catalog") == 0 ? "; a catalog's records can be pulled" : "");
    if (!json_is_object(gs_stac_fields(stac)))
        return gs_fail(err, GS_BAD_INPUT, "it has no properties");
    return GS_OK;
}

gs_status gs_stac_normalise(json_t *stac, gs_error *err)
{
    gs_status status = check_kind(stac, err);
    if (status == GS_OK)
        status = check_name(stac, "id", err);
    if (status == GS_OK)
        status = check_types(stac, err);
    if (status == GS_OK)
        status = check_common_fields(gs_stac_fields(stac), err);
    if (status == GS_OK)
        status = check_links_and_assets(stac, err);
    if (status == GS_OK)
        status = normalise_stamp(gs_stac_fields(stac), "created", err);
    if (status == GS_OK)
        status = normalise_stamp(gs_stac_fields(stac), "updated", err);
    if (status != GS_OK)
        return status;
    return gs_stac_is_collection(stac) ? normalise_collection(stac, err)
                                       : normalise_item(stac, err);
}
