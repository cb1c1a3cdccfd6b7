#include "table/evolve.h"

#include "core/cast.h"
#include "core/text.h"
#include "table/column_names.h"
#include "table/rejects/redaction.h"
#include "table/schema.h"

#include <jansson.h>
#include <strings.h>

/* Iceberg v2 has no type for "unknown", so a placeholder is a string column that is named in this
 * JSON object. It holds no value, so dropping it for a column of another type costs nothing. */
#define PLACEHOLDERS_KEY "geosluice.untyped-columns"

enum {
    /* The last few columns are kept for GS_OTHER_FIELDS and its siblings. */
    MAX_FIELD_COLUMNS = GS_MAX_TABLE_COLUMNS - 4
};

typedef struct {
    gs_schema schema;
    size_t width; /* of the table, of which `schema` may be a part */
    json_t *placeholders;
    bool changed;
} draft;

/* Has the columns that store the fields of `rows`, in the table's order, or all if that is NULL. */
static draft draft_of(const gs_table *table, const gs_batch *rows)
{
    const gs_columns *all = &gs_table_schema(table)->columns;
    bool *is_used = gs_alloc(all->count, sizeof *is_used);
    for (size_t i = 0, at = 0; rows && i < rows->columns.count; i++) {
        const gs_column *column =
            gs_column_of_field(all, &rows->columns, rows->columns.items[i].name, &at);
        if (column)
            is_used[column - all->items] = true;
    }
    json_t *placeholders = gs_table_json_property(table, PLACEHOLDERS_KEY);
    draft next = {.width = all->count, .placeholders = placeholders ? placeholders : json_object()};
    for (size_t i = 0; i < all->count; i++)
        if (!rows || is_used[i])
            gs_columns_add(&next.schema.columns, gs_column_like(&all->items[i]));
    free(is_used);
    return next;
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
    for (size_t i = 0, at = 0; i < input->children.count && column->type.kind == input->type.kind;
         i++) {
        const gs_column *member = &input->children.items[i];
        gs_column *known =
            input->type.kind == GS_STRUCT
                ? gs_column_of_field(&column->children, &input->children, member->name, &at)
                : &column->children.items[i];
        if (known) {
            widen(next, known, member);
        } else {
            gs_columns_add(&column->children, column_for(member));
            next->changed = true;
        }
    }
}

static bool has_room_for(const draft *next, const gs_column *input)
{
    bool is_ours = gs_text_starts_with(input->name, GS_OTHER_FIELDS);
    return next->width < (is_ours ? GS_MAX_TABLE_COLUMNS : MAX_FIELD_COLUMNS);
}

/* A new placeholder has the type GS_NULL until `finish`. */
static void meet(draft *next, const gs_batch *rows)
{
    for (size_t i = 0, at = 0; i < rows->columns.count; i++) {
        const gs_column *input = &rows->columns.items[i];
        gs_column *column =
            gs_column_of_field(&next->schema.columns, &rows->columns, input->name, &at);
        if (column && is_placeholder(next, column) && has_type(input)) {
            json_object_del(next->placeholders, column->name);
            gs_column typed = column_for(input);
            gs_column_rename(&typed, column->name);
            gs_column_free(column);
            *column = typed;
            next->changed = true;
        } else if (column) {
            widen(next, column, input);
        } else if (has_room_for(next, input)) {
            gs_columns_add(&next->schema.columns,
                           has_type(input) ? column_for(input)
                                           : gs_column_new(input->name, gs_type_of(GS_NULL)));
            next->width++;
            next->changed = true;
        }
    }
}

static void finish(draft *next)
{
    gs_column_names_make_legal(&next->schema);
    for (size_t i = 0; i < next->schema.columns.count; i++) {
        gs_column *column = &next->schema.columns.items[i];
        if (column->type.kind == GS_NULL) {
            column->type = gs_type_of(GS_STRING);
            json_object_set_new(next->placeholders, column->name, json_true());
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
    finish(&first);
    gs_strings_add(&layout->properties, PLACEHOLDERS_KEY);
    *gs_list_add(&layout->properties) = json_dumps(first.placeholders, JSON_COMPACT);
    gs_status status = gs_table_create_named(fs, location, name, &first.schema, layout, out, err);
    draft_free(&first);
    return status;
}

typedef struct {
    gs_batch *rows;
    char *privacy; /* the table's property when the rows were decoded */
} evolution;

/* A worker that does not hash an id must not give it a column, whose type would not fit a hash. */
static gs_status plan_evolution(void *context, const gs_table *table, gs_table_change *change,
                                gs_error *err)
{
    const evolution *wanted = context;
    gs_status status = gs_table_check_privacy(table, wanted->privacy, err);
    if (status != GS_OK)
        return status;
    draft next = draft_of(table, NULL);
    meet(&next, wanted->rows);
    if (next.changed) {
        finish(&next);
        gs_table_change_set_schema(change, &next.schema);
        gs_table_change_set_json(change, PLACEHOLDERS_KEY, next.placeholders);
    }
    draft_free(&next);
    return GS_OK;
}

static gs_status commit_evolution(gs_table *table, gs_batch *rows, gs_error *err)
{
    evolution wanted = {rows, gs_strdup(gs_table_property(table, GS_PRIVACY_PROPERTY))};
    gs_status status = gs_table_commit(table, plan_evolution, &wanted, err);
    free(wanted.privacy);
    return status;
}

static void use_aliases(const gs_columns *stored, gs_columns *fields, bool have_names)
{
    for (size_t i = 0, at = 0; i < fields->count; i++) {
        gs_column *field = &fields->items[i];
        const gs_column *column =
            have_names ? gs_column_of_field(stored, fields, field->name, &at) : &stored->items[i];
        if (column && strcasecmp(column->name, field->name) != 0)
            gs_column_rename(field, column->name);
        if (column && column->type.kind == field->type.kind)
            use_aliases(&column->children, &field->children, field->type.kind == GS_STRUCT);
    }
}

gs_status gs_evolve(gs_table *table, gs_batch *rows, gs_error *err)
{
    draft next = draft_of(table, rows);
    meet(&next, rows);
    bool changed = next.changed;
    draft_free(&next);
    gs_status status = changed ? commit_evolution(table, rows, err) : GS_OK;
    if (status == GS_OK)
        use_aliases(&gs_table_schema(table)->columns, &rows->columns, true);
    return status;
}

gs_schema gs_evolve_stored_columns_of(const gs_table *table, const gs_batch *rows)
{
    draft current = draft_of(table, rows);
    gs_schema stored = {0};
    for (size_t i = 0; i < current.schema.columns.count; i++)
        if (!is_placeholder(&current, &current.schema.columns.items[i]))
            gs_columns_add(&stored.columns, gs_column_like(&current.schema.columns.items[i]));
    draft_free(&current);
    return stored;
}

gs_schema gs_evolve_stored_columns(const gs_table *table)
{
    return gs_evolve_stored_columns_of(table, NULL);
}
