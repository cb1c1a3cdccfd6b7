#include "core/column.h"

#include <assert.h>
#include <strings.h>

gs_column gs_column_new(const char *name, gs_type type)
{
    gs_column column = {.name = gs_strdup(name), .type = type};
    gs_buffer_reserve(&column.values, 0);
    if (gs_type_has_offsets(type))
        gs_buffer_append(&column.offsets, &(int32_t){0}, sizeof(int32_t));
    return column;
}

gs_column gs_column_like(const gs_column *model)
{
    gs_column column = gs_column_new(model->name, model->type);
    column.field_id = model->field_id;
    column.required = model->required;
    column.guessed = model->guessed;
    column.surveyed = model->surveyed;
    column.is_json_key = model->is_json_key;
    column.is_numbered = model->is_numbered;
    column.is_union = model->is_union;
    for (size_t i = 0; i < model->children.count; i++)
        gs_columns_add(&column.children, gs_column_like(&model->children.items[i]));
    return column;
}

void gs_column_free(gs_column *column)
{
    free(column->name);
    gs_buffer_free(&column->validity);
    gs_buffer_free(&column->offsets);
    gs_buffer_free(&column->values);
    gs_columns_free(&column->children);
    *column = (gs_column){0};
}

void gs_column_rename(gs_column *column, const char *name)
{
    char *copy = gs_strdup(name);
    free(column->name);
    column->name = copy;
}

bool gs_column_same_type(const gs_column *a, const gs_column *b)
{
    return gs_type_equal(a->type, b->type) && gs_columns_same(&a->children, &b->children);
}

bool gs_columns_same(const gs_columns *a, const gs_columns *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(a->items[i].name, b->items[i].name) == 0 &&
               gs_column_same_type(&a->items[i], &b->items[i]);
    return same;
}

gs_column *gs_columns_add(gs_columns *columns, gs_column column)
{
    gs_column *slot = gs_list_add(columns);
    *slot = column;
    return slot;
}

gs_column *gs_columns_find(const gs_columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->count; i++)
        if (strcasecmp(columns->items[i].name, name) == 0)
            return &columns->items[i];
    return NULL;
}

gs_column *gs_columns_find_next(const gs_columns *columns, const char *name, size_t *next)
{
    gs_column *column = *next < columns->count && strcmp(columns->items[*next].name, name) == 0
                            ? &columns->items[*next]
                            : gs_columns_find(columns, name);
    if (column)
        *next = (size_t)(column - columns->items) + 1;
    return column;
}

gs_column *gs_columns_find_id(const gs_columns *columns, int32_t field_id)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].field_id == field_id)
            return &columns->items[i];
    return NULL;
}

gs_column gs_columns_remove(gs_columns *columns, gs_column *column)
{
    gs_column removed = *column;
    size_t after = --columns->count - (size_t)(column - columns->items);
    memmove(column, column + 1, after * sizeof *column);
    return removed;
}

void gs_columns_free(gs_columns *columns)
{
    gs_list_free(columns, gs_column_free);
}

size_t gs_column_size(const gs_column *column)
{
    size_t size = column->validity.size + column->offsets.size + column->values.size;
    for (size_t i = 0; i < column->children.count; i++)
        size += gs_column_size(&column->children.items[i]);
    return size;
}

void *gs_column_extend(gs_column *column, size_t count)
{
    column->rows += count;
    return gs_buffer_extend(&column->values, count * gs_type_width(column->type));
}

void gs_column_repeat_bytes(gs_column *column, gs_bytes value, size_t count)
{
    size_t start = column->values.size, total = count * value.size;
    assert(start + total <= INT32_MAX);
    int32_t *ends = gs_buffer_extend(&column->offsets, count * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[i] = (int32_t)(start + (i + 1) * value.size);
    column->rows += count;
    if (total == 0)
        return;
    char *copies = memcpy(gs_buffer_extend(&column->values, total), value.data, value.size);
    for (size_t filled = value.size; filled < total; filled *= 2)
        memcpy(copies + filled, copies, GS_MIN(filled, total - filled));
}

bool gs_column_repeats_bytes(const gs_column *column)
{
    if (!gs_type_is_bytes(column->type) || column->rows == 0)
        return false;
    gs_bytes first = gs_column_bytes(column, 0);
    size_t rest = (column->rows - 1) * first.size;
    if (column->values.size != first.size + rest ||
        (rest > 0 && memcmp(first.data, first.data + first.size, rest) != 0))
        return false;
    const int32_t *offsets = gs_column_offsets(column);
    for (size_t row = 1; row < column->rows; row++)
        if ((size_t)offsets[row] != row * first.size)
            return false;
    return true;
}

static uint8_t *validity_byte(gs_column *column, size_t row)
{
    if (row / 8 >= column->validity.size) {
        size_t missing = row / 8 + 1 - column->validity.size;
        memset(gs_buffer_extend(&column->validity, missing), 0xff, missing);
    }
    return (uint8_t *)&column->validity.data[row / 8];
}

void gs_column_set_null(gs_column *column, size_t row)
{
    column->null_count += !gs_column_is_null(column, row);
    *validity_byte(column, row) &= (uint8_t)~(1U << row % 8);
}

void gs_column_set_valid(gs_column *column, size_t row)
{
    if (gs_column_is_null(column, row)) {
        column->null_count--;
        *validity_byte(column, row) |= (uint8_t)(1U << row % 8);
    }
}

void gs_column_add_nulls(gs_column *column, size_t count)
{
    size_t first = column->rows;
    if (gs_type_has_offsets(column->type)) {
        int32_t end = gs_column_contents_end(column);
        int32_t *ends = gs_buffer_extend(&column->offsets, count * sizeof *ends);
        for (size_t i = 0; i < count; i++)
            ends[i] = end;
        column->rows += count;
    } else {
        memset(gs_column_extend(column, count), 0, count * gs_type_width(column->type));
        for (size_t i = 0; i < column->children.count; i++)
            gs_column_add_nulls(&column->children.items[i], count);
    }
    size_t row = first, end = first + count;
    for (; row < end && row % 8 != 0; row++)
        gs_column_set_null(column, row);
    size_t whole_bytes = (end - row) / 8;
    if (whole_bytes > 0) {
        validity_byte(column, row + 8 * whole_bytes - 1);
        memset(validity_byte(column, row), 0, whole_bytes);
        column->null_count += 8 * whole_bytes;
    }
    for (row += 8 * whole_bytes; row < end; row++)
        gs_column_set_null(column, row);
}

void gs_column_truncate(gs_column *column, size_t rows)
{
    assert(rows <= column->rows);
    if (rows == 0)
        column->null_count = 0;
    for (size_t row = rows; row < column->rows && column->null_count > 0; row++)
        gs_column_set_valid(column, row);
    column->validity.size = GS_MIN(column->validity.size, (rows + 7) / 8);
    column->rows = rows;

    size_t end = rows;
    if (gs_type_has_offsets(column->type)) {
        end = (size_t)gs_column_offsets(column)[rows];
        column->offsets.size = (rows + 1) * sizeof(int32_t);
    }
    column->values.size = gs_type_is_bytes(column->type) ? end : end * gs_type_width(column->type);
    for (size_t i = 0; i < column->children.count; i++)
        gs_column_truncate(&column->children.items[i], end);
}
