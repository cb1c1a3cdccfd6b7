#include "catalog/search/cql_tree.h"

#include "catalog/search/words.h"
#include "core/text.h"
#include "core/timestamp.h"

#include <strings.h>

const char *gs_cql_bare_name(const char *name)
{
    static const char prefix[] = "properties.";
    return gs_text_starts_with(name, prefix) ? name + strlen(prefix) : name;
}

const char *gs_cql_property(const json_t *node)
{
    const char *name = gs_json_text_or_null(node, "property");
    return name ? gs_cql_bare_name(name) : NULL;
}

bool gs_cql_names_time(const char *name)
{
    static const char *const times[] = {"datetime", "start_datetime", "end_datetime", "created",
                                        "updated"};
    return name && gs_text_is_among(name, times);
}

bool gs_cql_is_op(const json_t *node, const char *op)
{
    return strcasecmp(gs_json_text(node, "op"), op) == 0;
}

const json_t *gs_cql_argument(const json_t *node, size_t index)
{
    return json_array_get(json_object_get(node, "args"), index);
}

static const char *time_text(const json_t *node)
{
    const char *text = gs_json_text_or_null(node, "timestamp");
    return text ? text : gs_json_text_or_null(node, "date");
}

static gs_cql_type type_of(const json_t *node)
{
    gs_cql_type type = time_text(node) || gs_cql_names_time(gs_cql_property(node)) ? GS_CQL_TIME
                       : json_is_string(node) || gs_cql_is_op(node, "casei")       ? GS_CQL_TEXT
                       : json_is_number(node) || json_is_boolean(node)             ? GS_CQL_NUMBER
                                                                                   : GS_CQL_ANY;
    for (size_t i = 0; i < json_array_size(node); i++) {
        gs_cql_type item = type_of(json_array_get(node, i));
        type = GS_MAX(type, item);
    }
    return type;
}

gs_cql_type gs_cql_type_compared(const json_t *comparison)
{
    return gs_cql_is_op(comparison, "like")     ? GS_CQL_TEXT
           : gs_cql_is_op(comparison, "isNull") ? GS_CQL_ANY
                                                : type_of(json_object_get(comparison, "args"));
}

bool gs_cql_read_time(const json_t *node, int64_t *time_us)
{
    const char *text = json_is_string(node) ? json_string_value(node) : time_text(node);
    return text && gs_timestamp_parse(gs_bytes_of(text), time_us);
}

/* NULL unless `node` is a constant of that type. */
static json_t *constant_of(const json_t *node, gs_cql_type type)
{
    int64_t time_us;
    if (type == GS_CQL_TIME)
        return gs_cql_read_time(node, &time_us) ? json_integer(time_us) : NULL;
    if (type_of(node) != type || json_is_array(node))
        return NULL;
    if (json_is_boolean(node))
        return json_integer(json_is_true(node));
    if (!gs_cql_is_op(node, "casei"))
        return json_is_object(node) ? NULL : json_incref((json_t *)node);
    if (!json_is_string(gs_cql_argument(node, 0)))
        return NULL;
    gs_buffer folded = {0};
    gs_words_fold(gs_json_bytes(gs_cql_argument(node, 0)), &folded);
    json_t *text = json_string(gs_buffer_text(&folded));
    gs_buffer_free(&folded);
    return text;
}

/* `node` is a constant or a list of them. */
static bool add_constants(gs_cql_comparison *out, const json_t *node)
{
    if (!json_is_array(node))
        return json_array_append_new(out->values, constant_of(node, out->type)) == 0;
    bool sound = json_array_size(node) > 0;
    for (size_t i = 0; sound && i < json_array_size(node); i++)
        sound = add_constants(out, json_array_get(node, i));
    return sound;
}

static const json_t *without_casei(const json_t *node)
{
    return gs_cql_is_op(node, "casei") ? gs_cql_argument(node, 0) : node;
}

bool gs_cql_read_comparison(const json_t *node, gs_cql_comparison *out)
{
    /* Each operator, and what it becomes when its arguments change places. */
    static const char *const ops[][2] = {
        {"=", "="},   {"<>", "<>"}, {"<", ">"}, {"<=", ">="}, {">", "<"},
        {">=", "<="}, {"in"},       {"like"},   {"isNull"},   {"between"},
    };
    size_t property_at = !gs_cql_property(without_casei(gs_cql_argument(node, 0)));
    const json_t *subject = gs_cql_argument(node, property_at);
    *out = (gs_cql_comparison){.property = gs_cql_property(without_casei(subject)),
                               .type = gs_cql_type_compared(node),
                               .ignores_case = gs_cql_is_op(subject, "casei"),
                               .values = json_array()};
    for (size_t i = 0; i < GS_COUNT(ops); i++)
        if (gs_cql_is_op(node, ops[i][0]))
            out->op = ops[i][property_at];
    bool sound = out->op && out->property;
    for (size_t i = 0; sound && gs_cql_argument(node, i); i++)
        sound = i == property_at || add_constants(out, gs_cql_argument(node, i));
    return sound;
}
