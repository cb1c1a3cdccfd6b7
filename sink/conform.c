#include "sink/conform.h"

#include "core/cast.h"
#include "core/log.h"
#include "core/value_text.h"
#include "table/column_names.h"
#include "table/entry.h"
#include "table/evolve.h"

/* ---- Types ---- */

static void warn_of_misfit(const gs_column *column, const gs_column *misfits)
{
    size_t row = 0;
    while (gs_column_is_null(misfits, row))
        row++;
    gs_log(GS_LOG_WARNING,
           "column \"%s\" has the type %s, which cannot hold %s; such values are kept in \"%s\"",
           column->name, gs_type_format(column->type).text, gs_value_excerpt(misfits, row).text,
           misfits->name);
}

static void add_sibling(const gs_table *table, gs_batch *rows, size_t index, gs_column misfits)
{
    do {
        char *name = gs_format("%s_text", misfits.name);
        free(misfits.name);
        misfits.name = name;
    } while (gs_batch_find(rows, misfits.name));
    if (!gs_column_of_field(&gs_table_schema(table)->columns, &rows->columns, misfits.name,
                            &(size_t){0}))
        warn_of_misfit(&rows->columns.items[index], &misfits);
    gs_columns_add(&rows->columns, misfits);
}

/* Gives each column the type and the ids that `stored` has for its name, or else the id 0.
 * Returns whether that added <name>_text siblings, which need casting too. */
static bool cast_columns(const gs_table *table, const gs_schema *stored, gs_batch *rows)
{
    size_t count = rows->columns.count;
    for (size_t i = 0, at = 0; i < count; i++) {
        gs_column *column = &rows->columns.items[i];
        const gs_column *model = gs_columns_find_next(&stored->columns, column->name, &at);
        column->field_id = model ? model->field_id : 0;
        if (!model || (gs_type_equal(model->type, column->type) && !gs_type_is_nested(model->type)))
            continue;
        gs_column cast = gs_column_like(model),
                  misfits = gs_column_new(model->name, gs_type_of(GS_STRING));
        size_t misfit_count = gs_cast_append(&cast, column, &misfits);
        gs_column_free(column);
        *column = cast;
        if (misfit_count > 0)
            add_sibling(table, rows, i, misfits);
        else
            gs_column_free(&misfits);
    }
    return rows->columns.count > count;
}

gs_status gs_conform_to(gs_batch *rows, const gs_schema *wanted, gs_error *err)
{
    gs_batch before = gs_batch_move(rows);
    gs_status status = gs_projection_apply(&before, wanted, rows, err);
    gs_batch_free(&before);
    return status;
}

/* Conforms the fields that the table has room for, and moves the others to `surplus`. */
static gs_status fit(gs_table *table, gs_batch *rows, gs_columns *surplus, gs_error *err)
{
    gs_schema stored = {0};
    do {
        gs_batch_free(&stored);
        gs_status status = gs_evolve(table, rows, err);
        if (status != GS_OK)
            return status;
        stored = gs_evolve_stored_columns_of(table, rows);
    } while (cast_columns(table, &stored, rows));

    for (gs_column *field; (field = gs_columns_find_id(&rows->columns, 0));)
        gs_columns_add(surplus, gs_columns_remove(&rows->columns, field));
    gs_status status = gs_conform_to(rows, &stored, err);
    gs_batch_free(&stored);
    return status;
}

/* ---- Fields without a column ---- */

static const gs_column *first_with_a_value(const gs_columns *fields)
{
    for (size_t i = 0; i < fields->count; i++)
        if (gs_column_value_count(&fields->items[i]) > 0)
            return &fields->items[i];
    return NULL;
}

/* A JSON object for each row, of the fields that it has a value in. It goes field by field, so that
 * the time follows the number of values. */
static gs_column pack_as_json(const gs_columns *fields, size_t rows)
{
    gs_buffer *objects = gs_alloc(rows, sizeof *objects);
    for (size_t i = 0; i < fields->count; i++) {
        const gs_column *field = &fields->items[i];
        for (size_t row = gs_column_next_value(field, 0); row < rows;
             row = gs_column_next_value(field, row + 1)) {
            gs_buffer *object = &objects[row];
            gs_buffer_append(object, object->size ? "," : "{", 1);
            gs_value_append_json_string(object, gs_bytes_of(field->name));
            gs_buffer_append(object, ":", 1);
            gs_value_append_json(object, field, row);
        }
    }
    gs_column packed = gs_column_new(GS_OTHER_FIELDS, gs_type_of(GS_STRING));
    for (size_t row = 0; row < rows; row++) {
        gs_buffer_append(&packed.values, objects[row].data, objects[row].size);
        if (objects[row].size > 0)
            gs_column_add_bytes(&packed, gs_bytes_of("}"));
        else
            gs_column_add_nulls(&packed, 1);
        gs_buffer_free(&objects[row]);
    }
    free(objects);
    return packed;
}

static gs_status keep_surplus(gs_table *table, gs_batch *rows, gs_columns *surplus, gs_error *err)
{
    const gs_column *example = first_with_a_value(surplus);
    if (!example)
        return GS_OK;
    if (!gs_batch_find(gs_table_schema(table), GS_OTHER_FIELDS))
        gs_log(GS_LOG_WARNING,
               "the table has %zu columns; keys that are rare or find no room, such as \"%s\", are "
               "kept as JSON in \"" GS_OTHER_FIELDS "\"",
               gs_table_schema(table)->columns.count, example->name);
    gs_column *clash = gs_batch_find(rows, GS_OTHER_FIELDS);
    if (clash)
        gs_columns_add(surplus, gs_columns_remove(&rows->columns, clash));
    gs_columns_add(&rows->columns, pack_as_json(surplus, rows->rows));
    gs_columns_free(surplus);
    gs_status status = fit(table, rows, surplus, err);
    if (status == GS_OK && first_with_a_value(surplus))
        return gs_fail(err, GS_FAILED,
                       "the table has no room for the column \"" GS_OTHER_FIELDS
                       "\"; drop one of its %zu columns",
                       gs_table_schema(table)->columns.count);
    return status;
}

gs_status gs_conform_present(gs_table *table, gs_key_counts *counts, gs_batch *rows, gs_error *err)
{
    gs_columns surplus = {0};
    gs_rare_keys_take(gs_table_schema(table), counts, rows, &surplus);
    gs_status status = fit(table, rows, &surplus, err);
    if (status == GS_OK)
        status = keep_surplus(table, rows, &surplus, err);
    gs_columns_free(&surplus);
    return status;
}

gs_status gs_conform_pad(const gs_table *table, gs_batch *rows, gs_error *err)
{
    gs_schema stored = gs_evolve_stored_columns(table);
    gs_status status = gs_conform_to(rows, &stored, err);
    gs_batch_free(&stored);
    return status;
}

gs_status gs_conform(gs_table *table, gs_batch *rows, gs_error *err)
{
    gs_status status = gs_conform_present(table, NULL, rows, err);
    return status == GS_OK ? gs_conform_pad(table, rows, err) : status;
}
