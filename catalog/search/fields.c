/* STAC's fields extension. Of two paths that disagree the longer wins, and else the included. */
#include "catalog/search/search.h"

enum {
    MAX_DEPTH = 16,
    IDENTIFYING_FIELDS = 4, /* the first of the usual ones */
};

static size_t depth_of(const char *path)
{
    size_t depth = 1;
    for (; *path; path++)
        depth += *path == '.';
    return depth;
}

/* Copies what `from` has at `path` into `to`, or with no `from` removes it. */
static void transfer(const json_t *from, json_t *to, const char *path)
{
    size_t size = strcspn(path, ".");
    const json_t *value = json_object_getn(from, path, size);
    if (from && !value)
        return;
    if (!path[size]) {
        if (value)
            json_object_set_new(to, path, json_deep_copy(value));
        else
            json_object_del(to, path);
        return;
    }
    if (json_is_object(value) && !json_object_getn(to, path, size))
        json_object_setn_new(to, path, size, json_object());
    if (!from || json_is_object(value))
        transfer(value, json_object_getn(to, path, size), path + size + 1);
}

static void transfer_all(const json_t *from, json_t *to, const json_t *paths, size_t depth)
{
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        if (path && depth_of(path) == depth)
            transfer(from, to, path);
    }
}

json_t *gs_search_fields(const json_t *parameters, json_t *record)
{
    static const char *const usual[] = {"type",       "stac_version", "id",
                                        "collection", "bbox",         "geometry",
                                        "links",      "assets",       "properties.datetime"};
    const json_t *fields = json_object_get(parameters, "fields"),
                 *include = json_object_get(fields, "include"),
                 *exclude = json_object_get(fields, "exclude");
    if (!fields)
        return json_incref(record);
    bool starts_whole = !include && json_array_size(exclude) > 0;
    json_t *part = starts_whole ? json_deep_copy(record) : json_object();
    if (!starts_whole && json_array_size(include) == 0) {
        for (size_t i = 0; i < GS_COUNT(usual); i++)
            transfer(record, part, usual[i]);
        if (json_is_null(json_object_get(json_object_get(record, "properties"), "datetime"))) {
            transfer(record, part, "properties.start_datetime");
            transfer(record, part, "properties.end_datetime");
        }
    }
    /* stac-api-validator expects an Item that is shaped both ways still to say what it is. */
    if (json_array_size(include) > 0 && json_array_size(exclude) > 0)
        for (size_t i = 0; i < IDENTIFYING_FIELDS; i++)
            transfer(record, part, usual[i]);
    for (size_t depth = 1; depth <= MAX_DEPTH; depth++) {
        transfer_all(NULL, part, exclude, depth);
        transfer_all(record, part, include, depth);
    }
    return part;
}
