#include "sink/evolve.h"

#include "core/cast.h"
#include "table/schema.h"

#include <jansson.h>

/* Iceberg v2 has no type for "unknown", so a placeholder is a string column that is named in this
 * JSON object. It holds no value, so dropping it for a column of another type costs nothing. */
#define PLACEHOLDERS_KEY "geosluice.untyped-columns"

typedef struct {
    gs_schema schema;
    json_t *placeholders;
    bool changed;
} draft;

static draft draft_of(const gs_table *table)
{
    const char *names = gs_table_property(table, PLACEHOLDERS_KEY);
    json_t *placeholders = names ? json_loads(names, 0, NULL) : NULL;
    return (draft){gs_batch_like(gs_table_schema(table)),
                   placeholders ? placeholders : json_object(), false};
}

static void draft_free(draft *next)
{
    gs_batch_free(&next->schema);
    json_decref(next->placeholders);
}

static bool is_placeholder(const draft *next, const gs_column *column)
{
    return column->type.kind == GS_STRING && json_object_get(next->placeholders, column->name);
}

static bool has_type(const gs_column *input)
{
    return input->type.kind != GS_NULL && !(input->guessed && input->null_count == input->rows);
}

/* Optional whatever the input says, since a later writer may leave the field out. */
static gs_column column_for(const gs_column *input)
{
    gs_column column = gs_column_new(input->name, has_type(input) ? gs_cast_storage_type(input)
                                                                  : gs_type_of(GS_STRING));
    for (size_t i = 0; i < input->children.count; i++)
        gs_columns_add(&column.children, column_for(&input->children.items[i]));
    if (column.type.kind == GS_MAP)
        column.children.items[0].required = true;
    return column;
}

static void widen(draft *next, gs_column *column, const gs_column *input)
{
    if (!input->guessed && !gs_type_equal(column->type, input->type) &&
        gs_type_promotes(column->type, input->type)) {
        column->type = input->type;
        next->changed = true;
    }
    for (size_t i = 0; i < input->children.count && column->type.kind == input->type.kind; i++) {
        const gs_column *member = &input->children.items[i];
        gs_column *known = input->type.kind == GS_STRUCT
                               ? gs_columns_find(&column->children, member->name)
                               : &column->children.items[i];
        if (known) {
            widen(next, known, member);
        } else {
            gs_columns_add(&column->children, column_for(member));
            next->changed = true;
        }
    }
}

static void meet(draft *next, const gs_batch *rows)
{
    for (size_t i = 0; i < rows->columns.count; i++) {
        const gs_column *input = &rows->columns.items[i];
        gs_column *column = gs_batch_find(&next->schema, input->name);
        if (!column) {
            gs_columns_add(&next->schema.columns, column_for(input));
            if (!has_type(input))
                json_object_set_new(next->placeholders, input->name, json_true());
            next->changed = true;
        } else if (is_placeholder(next, column) && has_type(input)) {
            json_object_del(next->placeholders, column->name);
            gs_column typed = column_for(input);
            gs_column_rename(&typed, column->name);
            gs_column_free(column);
            *column = typed;
            next->changed = true;
        } else {
            widen(next, column, input);
        }
    }
}

gs_status gs_evolve_create(gs_fs *fs, const char *location, gs_table_name name,
                           const gs_schema *model, gs_table_layout *layout, gs_table **out,
                           gs_error *err)
{
    draft first = {.placeholders = json_object()};
    meet(&first, model);
    for (size_t i = 0; i < model->columns.count; i++)
        first.schema.columns.items[i].required = model->columns.items[i].required;
    gs_strings_add(&layout->properties, PLACEHOLDERS_KEY);
    *gs_list_add(&layout->properties) = json_dumps(first.placeholders, JSON_COMPACT);
    gs_status status = gs_table_create_named(fs, location, name, &first.schema, layout, out, err);
    draft_free(&first);
    return status;
}

static gs_status plan_evolution(void *context, const gs_table *table, gs_change *change,
                                gs_error *err)
{
    (void)err;
    draft next = draft_of(table);
    meet(&next, context);
    if (next.changed) {
        char *placeholders = json_dumps(next.placeholders, JSON_COMPACT);
        gs_change_set_schema(change, &next.schema);
        gs_change_set_property(change, PLACEHOLDERS_KEY, placeholders);
        free(placeholders);
    }
    draft_free(&next);
    return GS_OK;
}

gs_status gs_evolve(gs_table *table, const gs_batch *rows, gs_error *err)
{
    draft next = draft_of(table);
    meet(&next, rows);
    bool changed = next.changed;
    draft_free(&next);
    return changed ? gs_table_commit(table, plan_evolution, (void *)rows, err) : GS_OK;
}

gs_schema gs_evolve_stored_columns(const gs_table *table)
{
    draft current = draft_of(table);
    gs_schema stored = {0};
    for (size_t i = 0; i < current.schema.columns.count; i++)
        if (!is_placeholder(&current, &current.schema.columns.items[i]))
            gs_columns_add(&stored.columns, gs_column_like(&current.schema.columns.items[i]));
    draft_free(&current);
    return stored;
}
