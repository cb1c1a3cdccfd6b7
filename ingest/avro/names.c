#include "ingest/avro/names.h"

#include "core/json.h"

static char *full_name(const char *name, const char *within)
{
    const char *dot = strrchr(within, '.');
    if (strchr(name, '.') || !dot)
        return gs_strdup(name + (*name == '.'));
    return gs_format("%.*s.%s", (int)(dot - within), within, name);
}

const json_t *gs_avro_names_find(const json_t *names, const char *name, const char *within)
{
    char *full = full_name(name, within);
    const json_t *found = json_object_get(names, full);
    free(full);
    return found ? found : json_object_get(names, name);
}

static gs_status declare(json_t *names, json_t *schema, const char *within, gs_error *err);

static gs_status declare_named(json_t *names, json_t *schema, const char *within, gs_error *err)
{
    const char *name = gs_json_text(schema, "name");
    const char *space = gs_json_text_or_null(schema, "namespace");
    if (!*name)
        return gs_fail(err, GS_BAD_INPUT, "a type of kind \"%s\" has no name",
                       gs_json_text(schema, "type"));
    char *full = !space || strchr(name, '.') ? full_name(name, within)
                                             : gs_format("%s%s%s", space, *space ? "." : "", name);
    gs_json_set_text(schema, "name", full);
    json_object_del(schema, "namespace");
    free(full);
    name = gs_json_text(schema, "name");
    if (strlen(name) > GS_AVRO_MAX_NAME_BYTES)
        return gs_fail(err, GS_BAD_INPUT, "the name \"%.40s...\" is over %d bytes", name,
                       GS_AVRO_MAX_NAME_BYTES);

    gs_status status = GS_OK;
    json_t *fields = json_object_get(schema, "fields");
    for (size_t i = 0; status == GS_OK && i < json_array_size(fields); i++)
        status = declare(names, json_object_get(json_array_get(fields, i), "type"), name, err);
    const json_t *earlier = json_object_get(names, name);
    if (status == GS_OK && earlier && !json_equal(earlier, schema))
        return gs_fail(err, GS_BAD_INPUT, "the type \"%s\" has two different definitions", name);
    if (!earlier)
        json_object_set(names, name, schema);
    return status;
}

static gs_status declare(json_t *names, json_t *schema, const char *within, gs_error *err)
{
    const char *type = gs_json_text(schema, "type");
    if (strcmp(type, "record") == 0 || strcmp(type, "error") == 0 || strcmp(type, "enum") == 0 ||
        strcmp(type, "fixed") == 0)
        return declare_named(names, schema, within, err);
    if (strcmp(type, "array") == 0)
        return declare(names, json_object_get(schema, "items"), within, err);
    if (strcmp(type, "map") == 0)
        return declare(names, json_object_get(schema, "values"), within, err);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < json_array_size(schema); i++)
        status = declare(names, json_array_get(schema, i), within, err);
    return status;
}

gs_status gs_avro_names_parse(json_t *names, gs_bytes text, json_t **out, gs_error *err)
{
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = (gs_bytes){text.data + 3, text.size - 3};
    /* Defaults, which decoding never needs, may hold NULs and integers of any size. */
    json_error_t problem;
    *out = json_loadb(text.size ? text.data : "", text.size,
                      JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &problem);
    if (!*out)
        return gs_fail(err, GS_BAD_INPUT, "the Avro schema is not JSON: line %d: %s", problem.line,
                       problem.text);
    return declare(names, *out, "", err);
}
