#include "ingest/mapping/names.h"

#include "core/text.h"

#include <ctype.h>
#include <strings.h>

static gs_column *find_preferring_exact(const gs_columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->count; i++)
        if (strcmp(columns->items[i].name, name) == 0)
            return &columns->items[i];
    return gs_columns_find(columns, name);
}

static bool can_enter(const gs_field *field, const gs_column *column)
{
    return column->type.kind == GS_STRUCT && field->depth < GS_MAX_NESTING;
}

static void enter(gs_field *field, gs_column *parent)
{
    field->parents[field->depth++] = parent;
    field->siblings = &parent->children;
}

static gs_field find(gs_columns *columns, const char *path, bool enters_items)
{
    gs_field field = {.siblings = columns};
    for (;;) {
        field.column = find_preferring_exact(field.siblings, path);
        const char *dot = strchr(path, '.');
        if (field.column || !dot)
            return field;
        char *name = gs_strndup(path, (size_t)(dot - path));
        gs_column *parent = find_preferring_exact(field.siblings, name);
        free(name);
        while (enters_items && parent && gs_type_is_nested(parent->type) &&
               parent->type.kind != GS_STRUCT)
            parent = &parent->children.items[parent->children.count - 1];
        if (!parent || !can_enter(&field, parent))
            return field;
        enter(&field, parent);
        path = dot + 1;
    }
}

gs_field gs_field_find(gs_columns *columns, const char *path)
{
    return find(columns, path, false);
}

gs_field gs_field_find_in_items(gs_columns *columns, const char *path)
{
    return find(columns, path, true);
}

const char *gs_name_shown(const gs_column *column)
{
    const char *mark = strchr(column->name, GS_FOUND_AT);
    return mark ? mark + 1 : column->name;
}

char *gs_field_path_of(const gs_field *field)
{
    gs_buffer path = {0};
    for (size_t i = 0; i < field->depth; i++)
        gs_buffer_printf(&path, "%s.", field->parents[i]->name);
    gs_buffer_printf(&path, "%s", gs_name_shown(field->column));
    return gs_buffer_text(&path);
}

/* `usual` is in lower case, with nothing but letters and digits. */
static bool resembles(const char *name, const char *usual)
{
    for (; *name && *name != GS_FOUND_AT; name++)
        if (!strchr(" _-.@#()[]", *name) && tolower((uint8_t)*name) != *usual++)
            return false;
    return *usual == '\0';
}

size_t gs_name_rank(const char *name, const char *const *names)
{
    for (size_t i = 0; names[i]; i++)
        if (resembles(name, names[i]))
            return i;
    return SIZE_MAX;
}

/* Looks at the fields that lie exactly `depth` structs down. Says whether there are any. */
static bool search(gs_field *at, size_t depth, const char *usual, gs_field *found, gs_field *tie)
{
    bool any = at->depth == depth;
    gs_columns *siblings = at->siblings;
    for (size_t i = 0; i < siblings->count; i++) {
        gs_column *column = &siblings->items[i];
        if (at->depth < depth && can_enter(at, column)) {
            enter(at, column);
            any |= search(at, depth, usual, found, tie);
            at->depth--;
            at->siblings = siblings;
        } else if (at->depth == depth && !gs_type_is_nested(column->type) &&
                   resembles(column->name, usual)) {
            gs_field *match = found->column ? tie : found;
            *match = *at;
            match->column = column;
        }
    }
    return any;
}

gs_field gs_field_find_usual(gs_columns *columns, const char *const *names, gs_field *tie)
{
    gs_field top = {.siblings = columns}, found = {0};
    tie->column = NULL;
    for (size_t depth = 0, any = true; any && !found.column; depth++)
        for (const char *const *name = names; *name && any && !found.column; name++)
            any = search(&top, depth, *name, &found, tie);
    return found;
}

static gs_column copy_of(const gs_field *field)
{
    gs_column copy = gs_column_like(field->column);
    gs_column_append(&copy, field->column, 0, field->column->rows);
    for (size_t i = 0; i < field->depth; i++)
        for (size_t row = 0; row < copy.rows && field->parents[i]->null_count > 0; row++)
            if (gs_column_is_null(field->parents[i], row))
                gs_column_set_null(&copy, row);
    return copy;
}

gs_column gs_field_copy(const gs_field *field, const char *name, size_t rows)
{
    if (field->column)
        return copy_of(field);
    gs_column column = gs_column_new(name, gs_type_of(GS_NULL));
    column.guessed = true;
    gs_column_add_nulls(&column, rows);
    return column;
}

gs_column gs_field_take(const gs_field *field, const char *name, size_t rows)
{
    return field->column && field->depth == 0 ? gs_columns_remove(field->siblings, field->column)
                                              : gs_field_copy(field, name, rows);
}

gs_column gs_field_take_as(gs_batch *rows, const char *path, const char *new_name)
{
    gs_field field = gs_field_find(&rows->columns, path);
    gs_column column = gs_field_take(&field, path, rows->rows);
    gs_column_rename(&column, new_name);
    column.required = false;
    return column;
}

void gs_names_append(gs_buffer *out, const gs_columns *columns)
{
    enum {
        ENOUGH = 400
    };
    size_t start = out->size, shown = 0;
    for (; shown < columns->count && out->size - start < ENOUGH; shown++)
        gs_buffer_printf(out, "%s%.60s", shown ? ", " : "", columns->items[shown].name);
    if (shown < columns->count)
        gs_buffer_printf(out, " and %zu more", columns->count - shown);
}

gs_status gs_field_fail_unknown(const gs_columns *columns, const char *setting, const char *path,
                                gs_error *err)
{
    const char **names = gs_alloc(columns->count, sizeof *names);
    for (size_t i = 0; i < columns->count; i++)
        names[i] = columns->items[i].name;
    const char *nearest = gs_text_nearest(path, names, columns->count);
    gs_buffer message = {0};
    gs_buffer_printf(&message, "%s: there is no column \"%s\"", setting, path);
    if (nearest)
        gs_buffer_printf(&message, " (did you mean \"%s\"?)", nearest);
    gs_buffer_printf(&message, "; the columns are ");
    gs_names_append(&message, columns);
    gs_error_set(err, "%s", gs_buffer_text(&message));
    gs_buffer_free(&message);
    free(names);
    return GS_BAD_CONFIG;
}

static bool is_taken(const char *name, const gs_columns *columns, const gs_strings *reserved)
{
    return !*name || gs_columns_find(columns, name) ||
           (reserved && gs_strings_contain_any_case(reserved, name));
}

static void separate_members(gs_column *column)
{
    if (column->type.kind == GS_STRUCT)
        gs_names_separate(&column->children, 0, NULL);
    else if (column->children.count > 0)
        separate_members(&column->children.items[column->children.count - 1]);
}

void gs_names_separate(gs_columns *columns, size_t ours, const gs_strings *reserved)
{
    for (size_t i = ours; i < columns->count; i++) {
        gs_column *column = &columns->items[i];
        separate_members(column);
        if (!is_taken(column->name, &(gs_columns){.items = columns->items, .count = i}, reserved))
            continue;
        char *name = gs_format("%s_input", column->name);
        for (size_t number = 2; is_taken(name, columns, reserved); number = GS_MAX(number, i) + 1) {
            free(name);
            name = gs_format("%s_input_%zu", column->name, number);
        }
        free(column->name);
        column->name = name;
    }
}
