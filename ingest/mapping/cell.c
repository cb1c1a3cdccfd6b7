#include "ingest/mapping/cell.h"

#include "core/cast.h"
#include "core/value_text.h"
#include "ingest/mapping/names.h"
#include "ingest/mapping/values.h"

/* Whole numbers in text become longs, so that "12" and "12.0" are one cell. */
static void normalise_key(gs_column *key)
{
    gs_column_rename(key, GS_CELL_ID);
    if (key->guessed && gs_cast_storage_type(key).kind == GS_INT64) {
        gs_columns no_misfits = {0};
        gs_values_declare(key, gs_type_of(GS_INT64), &no_misfits);
        gs_columns_free(&no_misfits);
        key->guessed = true;
    }
}

/* Null unless every part is there. */
static gs_column join_key(gs_batch *rows, const gs_strings *paths)
{
    gs_columns parts = {0};
    for (size_t i = 0; i < paths->count; i++) {
        gs_field field = gs_field_find(&rows->columns, paths->items[i]);
        gs_columns_add(&parts, gs_field_copy(&field, "", rows->rows));
        normalise_key(&parts.items[i]);
    }
    gs_column key = gs_column_new(GS_CELL_ID, gs_type_of(GS_STRING));
    for (size_t row = 0; row < rows->rows; row++) {
        size_t joined = 0;
        for (; joined < parts.count && !gs_column_is_null(&parts.items[joined], row); joined++) {
            gs_buffer_append(&key.values, "-", joined > 0);
            gs_value_append_text(&key.values, &parts.items[joined], row);
        }
        if (joined == parts.count) {
            gs_column_end_row(&key);
        } else {
            gs_column_truncate(&key, row);
            gs_column_add_nulls(&key, 1);
        }
    }
    gs_columns_free(&parts);
    return key;
}

gs_column gs_mapping_take_cell(gs_batch *rows, const gs_strings *paths)
{
    if (paths->count > 1)
        return join_key(rows, paths);
    gs_column key = gs_field_take_as(rows, paths->items[0], GS_CELL_ID);
    normalise_key(&key);
    return key;
}
