/* The names of the parameters of a search, and their spelling in a query string. */
#include "catalog/search/search.h"

#include "catalog/json.h"
#include "core/text.h"

const char *const gs_search_parameters[] = {
    "q",           "bbox",    "intersects", "regions", "datetime", "ids",
    "collections", "sources", "platforms",  "themes",  "filter",   "filter-lang",
    "filter-crs",  "sortby",  "fields",     "limit",   "token",    NULL};

/* Each gives NULL for text that it cannot read. */

static json_t *read_text(gs_bytes text)
{
    return json_stringn(text.data, text.size);
}

static json_t *read_filter(gs_bytes text)
{
    return *text.data == '{' ? gs_json_parse(text) : read_text(text);
}

/* A "+" that was not escaped arrives as a space, which is trimmed. */
static json_t *read_signed_name(gs_bytes text, const char *if_plus, const char *if_minus)
{
    size_t sign = *text.data == '+' || *text.data == '-';
    return json_pack("{s:s%, s:s}", "field", text.data + sign, text.size - sign, "direction",
                     *text.data == '-' ? if_minus : if_plus);
}

static json_t *read_sort_key(gs_bytes text)
{
    return read_signed_name(text, "asc", "desc");
}

static json_t *read_field(gs_bytes text)
{
    return read_signed_name(text, "include", "exclude");
}

typedef json_t *reader(gs_bytes text);

static json_t *read_list(const char *text, reader *read)
{
    json_t *list = json_array();
    for (size_t size; *text; text += size + (text[size] == ',')) {
        size = strcspn(text, ",");
        gs_bytes item = gs_text_trim((gs_bytes){text, size});
        if (item.size > 0 && json_array_append_new(list, read(item)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

/* Takes `list`. */
static json_t *group_fields(json_t *list)
{
    json_t *fields = json_object();
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const char *group = gs_json_text(entry, "direction");
        json_array_append(gs_json_ensure(fields, group, json_array),
                          json_object_get(entry, "field"));
    }
    json_decref(list);
    return fields;
}

gs_status gs_search_set(json_t *parameters, const char *name, const char *text, gs_error *err)
{
    static const struct {
        const char *name;
        reader *read;
        bool is_list;
    } known[] = {
        {"bbox", gs_json_parse_number, true},
        {"intersects", gs_json_parse, false},
        {"limit", gs_json_parse_number, false},
        {"filter", read_filter, false},
        {"sortby", read_sort_key, true},
        {"fields", read_field, true},
        {"ids", read_text, true},
        {"collections", read_text, true},
        {"sources", read_text, true},
        {"platforms", read_text, true},
        {"themes", read_text, true},
        {"regions", read_text, true},
    };
    size_t i = 0;
    while (i < GS_COUNT(known) && strcmp(known[i].name, name) != 0)
        i++;
    reader *read = i < GS_COUNT(known) ? known[i].read : read_text;
    gs_bytes trimmed = gs_text_trim(gs_bytes_of(text));
    /* A form sends its empty boxes too. */
    if (trimmed.size == 0 && read != read_field)
        return GS_OK;
    json_t *value = i < GS_COUNT(known) && known[i].is_list ? read_list(text, read) : read(trimmed);
    if (!value)
        return gs_fail(err, GS_BAD_INPUT, "%s must be %s", name,
                       read == gs_json_parse_number ? "made of numbers"
                       : read == read_text          ? "UTF-8"
                                                    : "well-formed JSON");
    json_t *earlier = json_object_get(parameters, name);
    if (json_is_array(earlier) && read == read_text) {
        json_array_extend(earlier, value);
        json_decref(value);
    } else {
        json_object_set_new(parameters, name, read == read_field ? group_fields(value) : value);
    }
    return GS_OK;
}

/* Ignoring an unknown parameter would return more records than were asked for. */
gs_status gs_search_check_parameters(const json_t *parameters, gs_error *err)
{
    const char *const *known = gs_search_parameters;
    size_t count = GS_COUNT(gs_search_parameters) - 1;
    const char *name;
    json_t *value = json_object_get(parameters, "fields");
    if (value && !json_is_object(value))
        return gs_fail(err, GS_BAD_INPUT,
                       "fields must be an object with \"include\" or \"exclude\"");
    json_object_foreach((json_t *)parameters, name, value)
    {
        if (json_is_null(value) || gs_text_index(name, known, count) < count)
            continue;
        const char *nearest = gs_text_nearest(name, known, count);
        return nearest ? gs_fail(err, GS_BAD_INPUT,
                                 "unknown parameter \"%s\"; did you mean \"%s\"?", name, nearest)
                       : gs_fail(err, GS_BAD_INPUT,
                                 "unknown parameter \"%s\"; to compare a property, use \"filter\"",
                                 name);
    }
    return GS_OK;
}
