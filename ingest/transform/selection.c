#include "ingest/transform/selection.h"

#include "core/json.h"
#include "core/text.h"
#include "ingest/mapping/names.h"

#include <strings.h>

/* What is left of the listed paths at some depth. */
typedef struct {
    GS_LIST(const char *) paths;
    bool keeps;
} selection;

typedef enum {
    FIELD_STAYS,
    FIELD_GOES,
    FIELD_IS_ENTERED,
} field_fate;

/* The rest of `path` if it begins with `name` and a dot, "" if it is `name`, or else NULL. */
static const char *path_after(const char *path, gs_bytes name)
{
    if (strlen(path) < name.size || strncasecmp(path, name.data, name.size) != 0)
        return NULL;
    return !path[name.size] ? "" : path[name.size] == '.' ? path + name.size + 1 : NULL;
}

/* Fills `inner`, whose paths the caller frees. */
static field_fate judge(const selection *outer, gs_bytes name, selection *inner)
{
    *inner = (selection){.keeps = outer->keeps};
    for (size_t i = 0; i < outer->paths.count; i++) {
        const char *path = outer->paths.items[i], *rest = path_after(path, name);
        /* A field such as "device.imei" counts as a member of "device". */
        size_t size = strlen(path);
        bool is_member =
            name.size > size && name.data[size] == '.' && strncasecmp(path, name.data, size) == 0;
        if (is_member || (rest && !*rest))
            return outer->keeps ? FIELD_STAYS : FIELD_GOES;
        if (rest)
            *gs_list_add(&inner->paths) = rest;
    }
    return inner->paths.count > 0 ? FIELD_IS_ENTERED : outer->keeps ? FIELD_GOES : FIELD_STAYS;
}

/* ---- JSON text ---- */

static void select_in_json(const selection *wanted, json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        select_in_json(wanted, json_array_get(value, i));
    const char *key;
    json_t *member;
    void *next;
    json_object_foreach_safe(value, next, key, member)
    {
        selection inner;
        field_fate fate = judge(wanted, gs_bytes_of(key), &inner);
        if (fate == FIELD_GOES)
            json_object_del(value, key);
        else if (fate == FIELD_IS_ENTERED)
            select_in_json(&inner, member);
        free(inner.paths.items);
    }
}

/* JSON that cannot be parsed may hold a dropped member, and becomes null. */
static void add_selected_text(const selection *wanted, gs_bytes text, gs_column *out)
{
    if (!gs_json_starts_object_or_array(gs_text_trim(text))) {
        gs_column_add_bytes(out, text);
        return;
    }
    json_t *value = gs_json_parse_any_integers(text);
    if (value) {
        select_in_json(wanted, value);
        gs_json_append(&out->values, value);
        gs_column_end_row(out);
    } else {
        gs_column_add_nulls(out, 1);
    }
    json_decref(value);
}

static void select_in_texts(const selection *wanted, gs_column *texts)
{
    gs_column selected = gs_column_like(texts);
    selected.required = false;
    for (size_t row = 0; row < texts->rows; row++) {
        if (gs_column_is_null(texts, row))
            gs_column_add_nulls(&selected, 1);
        else
            add_selected_text(wanted, gs_column_bytes(texts, row), &selected);
    }
    gs_column_free(texts);
    *texts = selected;
}

/* ---- Columns ---- */

static bool is_map_by_name(const gs_column *column)
{
    return column->type.kind == GS_MAP && column->children.items[0].type.kind == GS_STRING;
}

/* All values have one type, so a path into one of them takes that entry away whole. */
static void select_in_map(const selection *wanted, gs_column *map)
{
    gs_column selected = gs_column_like(map);
    const int32_t *offsets = gs_column_offsets(map);
    for (size_t row = 0; row < map->rows; row++) {
        for (size_t entry = (size_t)offsets[row]; entry < (size_t)offsets[row + 1]; entry++) {
            selection inner;
            bool stays =
                judge(wanted, gs_column_bytes(map->children.items, entry), &inner) == FIELD_STAYS;
            for (size_t i = 0; stays && i < map->children.count; i++)
                gs_column_append(&selected.children.items[i], &map->children.items[i], entry, 1);
            free(inner.paths.items);
        }
        gs_column_end_row(&selected);
        if (gs_column_is_null(map, row))
            gs_column_set_null(&selected, row);
    }
    gs_column_free(map);
    *map = selected;
}

static void select_columns(const selection *wanted, gs_columns *columns);

/* False if nothing is left of it. */
static bool select_inside(const selection *wanted, gs_column *column)
{
    if (column->type.kind == GS_ARRAY)
        return select_inside(wanted, column->children.items);
    if (column->type.kind == GS_STRUCT) {
        select_columns(wanted, &column->children);
        return column->children.count > 0;
    }
    if (is_map_by_name(column))
        select_in_map(wanted, column);
    else if (column->type.kind == GS_STRING)
        select_in_texts(wanted, column);
    return true;
}

static void select_columns(const selection *wanted, gs_columns *columns)
{
    size_t count = 0;
    for (size_t i = 0; i < columns->count; i++) {
        gs_column *column = &columns->items[i];
        selection inner;
        field_fate fate = judge(wanted, gs_bytes_of(column->name), &inner);
        if (fate == FIELD_STAYS || (fate == FIELD_IS_ENTERED && select_inside(&inner, column)))
            columns->items[count++] = *column;
        else
            gs_column_free(column);
        free(inner.paths.items);
    }
    columns->count = count;
}

static const gs_strings *listed(const gs_transform_options *options)
{
    return options->keep.count > 0 ? &options->keep : &options->drop;
}

void gs_selection_apply(const gs_transform_options *options, gs_batch *rows)
{
    const gs_strings *paths = listed(options);
    selection wanted = {{(const char **)paths->items, paths->count, 0}, options->keep.count > 0};
    if (paths->count > 0)
        select_columns(&wanted, &rows->columns);
}

/* ---- Checking ---- */

static bool has_field(const gs_columns *columns, const char *path);

static bool has_member(const gs_column *column, const char *path)
{
    gs_kind kind = column->type.kind;
    if (kind == GS_ARRAY)
        return has_member(column->children.items, path);
    return kind == GS_STRUCT ? has_field(&column->children, path)
                             : kind == GS_STRING || kind == GS_NULL || is_map_by_name(column);
}

static bool has_field(const gs_columns *columns, const char *path)
{
    for (size_t i = 0; i < columns->count; i++) {
        const char *name = columns->items[i].name, *rest = path_after(path, gs_bytes_of(name));
        if (path_after(name, gs_bytes_of(path)) || (rest && has_member(&columns->items[i], rest)))
            return true;
    }
    return false;
}

gs_status gs_selection_check(const gs_transform_options *options, const gs_schema *schema,
                             gs_error *err)
{
    const gs_strings *paths = listed(options);
    for (size_t i = 0; i < paths->count; i++)
        if (!has_field(&schema->columns, paths->items[i]))
            return gs_field_fail_unknown(&schema->columns,
                                         options->keep.count ? "transform.keep" : "transform.drop",
                                         paths->items[i], err);
    return GS_OK;
}
