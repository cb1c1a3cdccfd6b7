#include "table/column_names.h"

#include "core/case_fold.h"
#include "core/log.h"
#include "core/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <xxhash.h>

enum {
    LONGEST_NAME_BYTES = 767,
    LONGEST_STEM_BYTES = 100,
    ALIASES_SOUGHT = 2, /* an input may have a field that is named like another's alias */
};

/* The start of the name, without dots, and a hash of all of it. Tables store the result, so this
 * function must never change. */
static char *alias_of(const char *name)
{
    gs_bytes whole = gs_bytes_of(name);
    char *lowered = gs_strdup(name);
    for (char *at = lowered; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    uint32_t hash = XXH32(lowered, whole.size, 0);
    free(lowered);

    gs_bytes stem = {name, GS_MIN(whole.size, (size_t)LONGEST_STEM_BYTES)};
    while (!gs_text_is_utf8(stem))
        stem.size--;
    char *alias = gs_format("%.*s_%08" PRIx32, (int)stem.size, stem.data, hash);
    for (char *dot = alias; (dot = strchr(dot, '.'));)
        *dot = '_';
    return alias;
}

static void replace_by_alias(char **name)
{
    char *alias = alias_of(*name);
    free(*name);
    *name = alias;
}

gs_column *gs_column_of_field(const gs_columns *columns, const gs_columns *fields, const char *name,
                              size_t *next)
{
    gs_column *column = gs_columns_find_next(columns, name, next);
    if (column)
        return column;
    char *alias = gs_strdup(name);
    for (size_t i = 0; i < ALIASES_SOUGHT && !column; i++) {
        replace_by_alias(&alias);
        column = gs_columns_find(columns, alias);
        if (column && gs_columns_find(fields, alias))
            column = NULL;
    }
    free(alias);
    return column;
}

/* ---- Paths ---- */

/* Iceberg knows a member of a list's or a map's struct by two names: "cells.element.id" in full,
 * and "cells.id" for short. Both are folded, and NULL for the schema itself. */
typedef struct {
    char *full, *brief;
} path;

static void path_free(path *names)
{
    free(names->full);
    free(names->brief);
}

static gs_bytes trim_as_hive_does(gs_bytes name)
{
    while (name.size > 0 && (uint8_t)name.data[0] <= ' ')
        name = (gs_bytes){name.data + 1, name.size - 1};
    while (name.size > 0 && (uint8_t)name.data[name.size - 1] <= ' ')
        name.size--;
    return name;
}

static char *join(const char *parent, const char *name)
{
    gs_buffer joined = {0};
    if (parent)
        gs_buffer_printf(&joined, "%s.", parent);
    gs_append_folded(&joined, parent ? gs_bytes_of(name) : trim_as_hive_does(gs_bytes_of(name)));
    return gs_buffer_text(&joined);
}

/* `is_field` is false for a list's element and a map's key and value, whose names are fixed. */
static path path_of(path parent, const gs_column *column, bool is_field)
{
    bool is_left_out =
        !is_field && column->type.kind == GS_STRUCT && strcmp(column->name, "key") != 0;
    return (path){join(parent.full, column->name),
                  is_left_out ? gs_strdup(parent.brief) : join(parent.brief, column->name)};
}

/* Adds the paths that only a change of this field's name could change. */
static void list_paths(path parent, const gs_column *column, bool is_field, gs_strings *out)
{
    path own = path_of(parent, column, is_field);
    for (size_t i = 0; column->type.kind != GS_STRUCT && i < column->children.count; i++)
        list_paths(own, &column->children.items[i], false, out);
    *gs_list_add(out) = own.full;
    *gs_list_add(out) = own.brief;
}

/* Adds the field's paths to the set `taken`, unless the field is new and cannot have them. */
static bool take_paths(json_t *taken, path parent, const gs_column *field)
{
    gs_strings paths = {0};
    list_paths(parent, field, true, &paths);
    gs_bytes name = gs_bytes_of(field->name);
    bool is_legal = name.size <= LONGEST_NAME_BYTES && trim_as_hive_does(name).size > 0 &&
                    gs_text_is_utf8(name);
    for (size_t i = 0; i < paths.count; i++)
        is_legal &= !json_object_get(taken, paths.items[i]);
    bool keeps_name = is_legal || field->field_id != 0;
    for (size_t i = 0; keeps_name && i < paths.count; i++)
        json_object_set_new(taken, paths.items[i], json_true());
    gs_strings_free(&paths);
    return keeps_name;
}

static void name_field(json_t *taken, path parent, gs_column *field)
{
    while (!take_paths(taken, parent, field)) {
        replace_by_alias(&field->name);
        gs_log(GS_LOG_WARNING,
               "a field is stored as \"%s\", since Spark or Hive would refuse its name or take it "
               "for another's",
               field->name);
    }
}

/* Names the fields that are new, or else those that are not. */
static void name_fields(json_t *taken, path parent, gs_columns *columns, bool are_fields,
                        bool new_ones)
{
    for (size_t i = 0; i < columns->count; i++) {
        gs_column *column = &columns->items[i];
        if (are_fields && (column->field_id == 0) == new_ones)
            name_field(taken, parent, column);
        if (column->children.count == 0)
            continue;
        path own = path_of(parent, column, are_fields);
        name_fields(taken, own, &column->children, column->type.kind == GS_STRUCT, new_ones);
        path_free(&own);
    }
}

void gs_column_names_make_legal(gs_schema *schema)
{
    json_t *taken = json_object();
    name_fields(taken, (path){0}, &schema->columns, true, false);
    name_fields(taken, (path){0}, &schema->columns, true, true);
    json_decref(taken);
}
