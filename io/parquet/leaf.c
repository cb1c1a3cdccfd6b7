#include "io/parquet/leaf.h"

#include <assert.h>
#include <math.h>

/* The slots at one depth of the tree. Those defined that far down point at a row of its column. */
typedef struct {
    size_t count;
    uint32_t *rows;
    int16_t *definitions, *repetitions;
    int16_t defined, repeated; /* the highest that each level can be here */
} slot_list;

typedef struct {
    gs_parquet_leaf_visitor *visit;
    void *context;
    gs_error *err;
} visitor;

gs_type gs_parquet_stored_type(gs_type type)
{
    if (type.kind == GS_NULL)
        return gs_type_of(GS_INT32);
    if (type.kind != GS_DECIMAL)
        return type;
    if (type.length <= 18)
        return gs_type_of(type.length <= 9 ? GS_INT32 : GS_INT64);
    return (gs_type){.kind = GS_FIXED, .length = (int32_t)ceil((type.length * log2(10) + 1) / 8)};
}

static slot_list slots_new(size_t count)
{
    return (slot_list){.count = count,
                       .rows = gs_resize(NULL, count, sizeof(uint32_t)),
                       .definitions = gs_alloc(count, sizeof(int16_t)),
                       .repetitions = gs_alloc(count, sizeof(int16_t))};
}

static slot_list slots_copy(const slot_list *from)
{
    slot_list slots = slots_new(from->count);
    memcpy(slots.rows, from->rows, from->count * sizeof *slots.rows);
    memcpy(slots.definitions, from->definitions, from->count * sizeof *slots.definitions);
    memcpy(slots.repetitions, from->repetitions, from->count * sizeof *slots.repetitions);
    slots.defined = from->defined;
    slots.repeated = from->repeated;
    return slots;
}

static void slots_free(slot_list *slots)
{
    free(slots->rows);
    free(slots->definitions);
    free(slots->repetitions);
}

static gs_status step_past_nulls(slot_list *slots, const gs_column *column, bool required,
                                 gs_error *err)
{
    for (size_t i = 0; i < slots->count; i++) {
        if (slots->definitions[i] < slots->defined)
            continue;
        bool null = column->type.kind == GS_NULL || gs_column_is_null(column, slots->rows[i]);
        if (null && required)
            return gs_fail(err, GS_BAD_INPUT, "\"%s\" is required but holds a null", column->name);
        slots->definitions[i] = (int16_t)(slots->defined + (!null && !required));
    }
    slots->defined = (int16_t)(slots->defined + !required);
    return GS_OK;
}

/* A slot for each item of each list, and one for a list that has none. */
static slot_list step_into_lists(const slot_list *lists, const gs_column *column)
{
    const int32_t *offsets = gs_column_offsets(column);
    slot_list items = slots_new(lists->count + (size_t)offsets[column->rows]);
    items.defined = (int16_t)(lists->defined + 1);
    items.repeated = (int16_t)(lists->repeated + 1);
    items.count = 0;
    for (size_t i = 0; i < lists->count; i++) {
        bool present = lists->definitions[i] == lists->defined;
        int32_t first = present ? offsets[lists->rows[i]] : 0;
        int32_t end = present ? offsets[lists->rows[i] + 1] : 0;
        size_t first_slot = items.count;
        int32_t item = first;
        do {
            items.rows[items.count] = (uint32_t)item;
            items.definitions[items.count] = (int16_t)(lists->definitions[i] + (end > first));
            items.repetitions[items.count++] = items.repeated;
        } while (++item < end);
        items.repetitions[first_slot] = lists->repetitions[i];
    }
    return items;
}

static void store_decimals(gs_column *out, const gs_column *from, const uint32_t *rows,
                           size_t count)
{
    size_t width = gs_type_width(out->type);
    bool big_endian = out->type.kind == GS_FIXED;
    char *stored = gs_column_extend(out, count);
    for (size_t i = 0; i < count; i++) {
        const char *value = from->values.data + rows[i] * gs_type_width(from->type);
        for (size_t byte = 0; byte < width; byte++)
            *stored++ = value[big_endian ? width - 1 - byte : byte];
    }
}

static gs_status visit_leaf(slot_list *slots, const gs_column *column, const visitor *to)
{
    size_t count = 0;
    for (size_t i = 0; i < slots->count; i++) {
        slots->rows[count] = slots->rows[i];
        count += slots->definitions[i] == slots->defined;
    }
    gs_column values = gs_column_new(column->name, gs_parquet_stored_type(column->type));
    if (column->type.kind == GS_DECIMAL) {
        store_decimals(&values, column, slots->rows, count);
    } else if (count > 0) {
        gs_column without_nulls = *column;
        without_nulls.null_count = 0;
        gs_column_gather(&values, &without_nulls, slots->rows, count);
    }
    gs_parquet_leaf leaf = {.values = &values,
                            .slots = slots->count,
                            .definitions = count < slots->count ? slots->definitions : NULL,
                            .repetitions = slots->repeated ? slots->repetitions : NULL};
    gs_status status = to->visit(to->context, &leaf, to->err);
    gs_column_free(&values);
    return status;
}

/* Frees `slots`. */
static gs_status descend(slot_list slots, const gs_column *column, const gs_column *model,
                         bool is_key, const visitor *to)
{
    assert(gs_type_equal(column->type, model->type) &&
           column->children.count == model->children.count);
    gs_status status = step_past_nulls(&slots, column, model->required || is_key, to->err);
    if (column->type.kind == GS_ARRAY || column->type.kind == GS_MAP) {
        slot_list items = step_into_lists(&slots, column);
        slots_free(&slots);
        slots = items;
    }
    if (status == GS_OK && !gs_type_is_nested(column->type))
        status = visit_leaf(&slots, column, to);
    for (size_t i = 0; i < column->children.count && status == GS_OK; i++)
        status = descend(slots_copy(&slots), &column->children.items[i], &model->children.items[i],
                         column->type.kind == GS_MAP && i == 0, to);
    slots_free(&slots);
    return status;
}

gs_status gs_parquet_visit_leaves(const gs_column *column, const gs_column *model,
                                  gs_parquet_leaf_visitor *visit, void *context, gs_error *err)
{
    if (!gs_type_is_nested(column->type) && column->null_count == 0 &&
        gs_type_equal(column->type, gs_parquet_stored_type(column->type)))
        return visit(context, &(gs_parquet_leaf){.values = column, .slots = column->rows}, err);

    slot_list slots = slots_new(column->rows);
    for (size_t i = 0; i < slots.count; i++)
        slots.rows[i] = (uint32_t)i;
    return descend(slots, column, model, false, &(visitor){visit, context, err});
}
