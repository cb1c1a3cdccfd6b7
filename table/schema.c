#include "table/schema.h"

#include "core/text.h"

/* A list or a map describes its children in members that are named after them. */
typedef struct {
    const char *name, *id, *required;
} slot;

static const slot *slot_of(gs_kind kind, size_t child)
{
    static const slot element = {"element", "element-id", "element-required"};
    static const slot pair[] = {{"key", "key-id", NULL}, {"value", "value-id", "value-required"}};
    return kind == GS_ARRAY ? &element : &pair[child > 0];
}

bool gs_type_promotes(gs_type from, gs_type to)
{
    if (from.kind == GS_DECIMAL && to.kind == GS_DECIMAL)
        return from.scale == to.scale && from.length <= to.length;
    return gs_type_equal(from, to) || (from.kind == GS_INT32 && to.kind == GS_INT64) ||
           (from.kind == GS_FLOAT32 && to.kind == GS_FLOAT64);
}

json_t *gs_schema_current(const json_t *metadata)
{
    return gs_json_find(json_object_get(metadata, "schemas"), "schema-id",
                        gs_json_int(metadata, "current-schema-id"));
}

/* ---- From JSON ---- */

static gs_status load_fields(const json_t *type, gs_columns *out, gs_error *err);

static bool parse_type(const json_t *type, gs_type *out)
{
    if (json_is_string(type))
        return gs_type_parse(json_string_value(type), out);
    for (gs_kind kind = GS_STRUCT; kind <= GS_MAP; kind++) {
        *out = gs_type_of(kind);
        if (strcmp(gs_json_text(type, "type"), gs_type_format(*out).text) == 0)
            return true;
    }
    return false;
}

static gs_status load_column(const char *name, int64_t id, bool required, const json_t *json,
                             gs_columns *out, gs_error *err)
{
    gs_type type;
    if (!parse_type(json, &type))
        return gs_fail(err, GS_BAD_INPUT, "column \"%s\" has a type that Iceberg v2 lacks", name);
    gs_column *column = gs_columns_add(out, gs_column_new(name, type));
    column->field_id = (int32_t)id;
    column->required = required;
    if (type.kind == GS_STRUCT)
        return load_fields(json, &column->children, err);

    size_t children = type.kind == GS_MAP ? 2 : type.kind == GS_ARRAY;
    gs_status status = GS_OK;
    for (size_t i = 0; i < children && status == GS_OK; i++) {
        const slot *child = slot_of(type.kind, i);
        status =
            load_column(child->name, gs_json_int(json, child->id),
                        !child->required || json_is_true(json_object_get(json, child->required)),
                        json_object_get(json, child->name), &column->children, err);
    }
    return status;
}

static gs_status load_fields(const json_t *type, gs_columns *out, gs_error *err)
{
    const json_t *fields = json_object_get(type, "fields");
    gs_status status = GS_OK;
    for (size_t i = 0; i < json_array_size(fields) && status == GS_OK; i++) {
        const json_t *field = json_array_get(fields, i);
        status = load_column(gs_json_text(field, "name"), gs_json_int(field, "id"),
                             json_is_true(json_object_get(field, "required")),
                             json_object_get(field, "type"), out, err);
    }
    return status;
}

gs_status gs_schema_load(const json_t *metadata, gs_schema *out, gs_error *err)
{
    *out = (gs_schema){0};
    const json_t *schema = gs_schema_current(metadata);
    if (!schema)
        return gs_fail(err, GS_BAD_INPUT, "the current schema is missing");
    gs_status status = load_fields(schema, &out->columns, err);
    if (status != GS_OK)
        gs_batch_free(out);
    return status;
}

/* ---- Evolution ---- */

static gs_status check_change(const gs_column *column, const gs_column *old, gs_error *err)
{
    if (!old)
        return gs_fail(err, GS_BAD_INPUT,
                       "column \"%s\" has the id %d, which the table lacks there", column->name,
                       column->field_id);
    if (!gs_type_promotes(old->type, column->type))
        return gs_fail(err, GS_BAD_INPUT, "column \"%s\" cannot change from %s to %s", column->name,
                       gs_type_format(old->type).text, gs_type_format(column->type).text);
    return GS_OK;
}

static gs_status check_column(const gs_column *column, const gs_columns *siblings, gs_error *err)
{
    if (!*column->name || !gs_text_is_utf8(gs_bytes_of(column->name)))
        return gs_fail(err, GS_BAD_INPUT, "a column's name is empty or not UTF-8");
    if (gs_columns_find(siblings, column->name) != column ||
        gs_columns_find_id(siblings, column->field_id) != column)
        return gs_fail(err, GS_BAD_INPUT, "column \"%s\" appears twice", column->name);
    if (column->type.kind == GS_NULL)
        return gs_fail(err, GS_BAD_INPUT, "column \"%s\" has no type yet", column->name);
    return GS_OK;
}

/* Numbers the new columns, a level at a time as Iceberg does. `old` is NULL where the parent is
 * new too: only there can a column be required, since elsewhere rows exist that lack it. */
static gs_status evolve(gs_columns *columns, const gs_columns *old, int64_t *last_id, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; i < columns->count && status == GS_OK; i++) {
        gs_column *column = &columns->items[i];
        if (old && column->field_id != 0) {
            const gs_column *before = gs_columns_find_id(old, column->field_id);
            status = check_change(column, before, err);
            column->required = column->required && before && before->required;
        } else {
            column->field_id = (int32_t)++*last_id;
            column->required = column->required && !old;
        }
    }
    for (size_t i = 0; i < columns->count && status == GS_OK; i++) {
        gs_column *column = &columns->items[i];
        const gs_column *before = old ? gs_columns_find_id(old, column->field_id) : NULL;
        status = check_column(column, columns, err);
        if (status == GS_OK)
            status = evolve(&column->children, before ? &before->children : NULL, last_id, err);
    }
    return status;
}

/* ---- To JSON. Each part starts as a copy of `old`, so that comments on columns survive. ---- */

static json_t *copy_or_new(json_t *old)
{
    return json_is_object(old) ? json_copy(old) : json_object();
}

static json_t *struct_json(const gs_columns *columns, json_t *old);

static json_t *type_json(const gs_column *column, json_t *old)
{
    if (column->type.kind == GS_STRUCT)
        return struct_json(&column->children, old);
    json_t *name = json_string(gs_type_format(column->type).text);
    if (!gs_type_is_nested(column->type))
        return name;
    json_t *type = copy_or_new(old);
    json_object_set_new(type, "type", name);
    for (size_t i = 0; i < column->children.count; i++) {
        const gs_column *child = &column->children.items[i];
        const slot *keys = slot_of(column->type.kind, i);
        gs_json_set_int(type, keys->id, child->field_id);
        json_object_set_new(type, keys->name, type_json(child, json_object_get(old, keys->name)));
        if (keys->required)
            json_object_set_new(type, keys->required, json_boolean(child->required));
    }
    return type;
}

static json_t *struct_json(const gs_columns *columns, json_t *old)
{
    json_t *type = copy_or_new(old), *fields = json_array();
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *column = &columns->items[i];
        json_t *before = gs_json_find(json_object_get(old, "fields"), "id", column->field_id);
        json_t *field = copy_or_new(before);
        gs_json_set_int(field, "id", column->field_id);
        gs_json_set_text(field, "name", column->name);
        json_object_set_new(field, "required", json_boolean(column->required));
        json_object_set_new(field, "type", type_json(column, json_object_get(before, "type")));
        json_array_append_new(fields, field);
    }
    gs_json_set_text(type, "type", "struct");
    json_object_set_new(type, "fields", fields);
    return type;
}

gs_status gs_schema_store(json_t *metadata, const gs_schema *current, const gs_schema *wanted,
                          gs_error *err)
{
    gs_schema schema = gs_batch_like(wanted);
    int64_t last_id = gs_json_int(metadata, "last-column-id");
    gs_status status = evolve(&schema.columns, current ? &current->columns : NULL, &last_id, err);
    json_t *old = gs_schema_current(metadata);
    json_t *json = status == GS_OK ? struct_json(&schema.columns, old) : NULL;
    if (json && !json_equal(json, old)) {
        json_t *schemas = gs_metadata_edit_array(metadata, "schemas");
        int64_t id = gs_metadata_next_id(schemas, "schema-id", 0);
        gs_json_set_int(json, "schema-id", id);
        json_array_append(schemas, json);
        gs_json_set_int(metadata, "current-schema-id", id);
        gs_json_set_int(metadata, "last-column-id", last_id);
    }
    json_decref(json);
    gs_batch_free(&schema);
    return status;
}
