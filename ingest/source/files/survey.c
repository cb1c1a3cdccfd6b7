#include "ingest/source/files/survey.h"

#include "core/batch.h"
#include "core/type_inference.h"

/* Batches of one file have their columns in one order, which spares a search. */
static gs_column *counterpart(const gs_columns *known, size_t index, const char *name)
{
    if (index < known->count && strcmp(known->items[index].name, name) == 0)
        return &known->items[index];
    return gs_columns_find(known, name);
}

static bool is_number(gs_type type)
{
    return type.kind == GS_INT64 || type.kind == GS_FLOAT64;
}

static void widen(gs_column *known, gs_type type)
{
    if (is_number(known->type) && is_number(type)) {
        if (type.kind == GS_FLOAT64)
            known->type = type;
        if (known->type.kind != GS_FLOAT64 || !(known->surveyed & GS_INFERRED_LONG))
            return;
    } else if (type.kind == GS_NULL || gs_type_equal(known->type, type)) {
        return;
    }
    gs_column wider =
        gs_column_new(known->name, known->type.kind == GS_NULL ? type : gs_type_of(GS_STRING));
    wider.guessed = known->guessed;
    wider.surveyed = known->surveyed;
    gs_column_free(known);
    *known = wider;
}

void gs_survey_add(gs_columns *known, const gs_columns *columns, bool with_spellings)
{
    for (size_t i = 0; i < columns->count; i++) {
        const gs_column *column = &columns->items[i];
        gs_column *entry = counterpart(known, i, column->name);
        /* A producer may make up keys without end. One more than the limit shows that it did. */
        if (!entry && column->is_json_key && known->count > GS_MAX_COLUMNS)
            continue;
        if (!entry)
            entry = gs_columns_add(known, gs_column_new(column->name, gs_type_of(GS_NULL)));
        entry->guessed |= column->guessed;
        if (with_spellings && column->guessed && !gs_type_is_nested(column->type) &&
            !(entry->surveyed & GS_INFERRED_STRING))
            entry->surveyed |= gs_infer_column_types(column);
        widen(entry, column->type);
        entry->is_json_key = column->is_json_key;
        if (entry->type.kind == column->type.kind)
            gs_survey_add(&entry->children, &column->children, with_spellings);
    }
}

void gs_survey_annotate(const gs_columns *known, gs_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        gs_column *column = &columns->items[i];
        const gs_column *entry = counterpart(known, i, column->name);
        if (entry) {
            column->surveyed |= entry->surveyed;
            gs_survey_annotate(&entry->children, &column->children);
        }
    }
}
