#include "index/load/attribute_types.h"

#include "core/cast.h"
#include "core/log.h"
#include "core/text.h"
#include "core/type_inference.h"
#include "core/value_text.h"
#include "ingest/mapping/degrees.h"
#include "ingest/mapping/numerals.h"

#include <math.h>

static bool contains(const gs_column *text, const char *part)
{
    return text->values.size > 0 &&
           memmem(text->values.data, text->values.size, part, strlen(part));
}

static gs_kind kind_of(const gs_column *text)
{
    unsigned seen = gs_infer_column_types(text) & ~(unsigned)GS_INFERRED_NO_NUMBER;
    if (seen == 0 || seen == GS_INFERRED_BOOL)
        return seen ? GS_BOOL : GS_STRING;
    bool fits_long = !(seen & ~(unsigned)(GS_INFERRED_INTEGER | GS_INFERRED_LONG));
    bool fits_double = !(seen & ~(unsigned)(GS_INFERRED_INTEGER | GS_INFERRED_DOUBLE));
    /* Where 25.0 stands today, 25.5 may be pushed tomorrow. */
    if (fits_long && !(fits_double && contains(text, ".")))
        return GS_INT64;
    return fits_double ? GS_FLOAT64 : GS_STRING;
}

/* Fills `out` if every value is an angle with a degree sign, or is missing. */
static bool read_angles(const gs_column *text, gs_column *out)
{
    if (!contains(text, "°"))
        return false;
    *out = gs_column_new(text->name, gs_type_of(GS_FLOAT64));
    for (size_t row = 0; row < text->rows; row++) {
        gs_bytes value = gs_column_bytes(text, row);
        double degrees = gs_degrees_parse(value, GS_EAST_WEST GS_NORTH_SOUTH);
        if (!isnan(degrees)) {
            gs_column_add_double(out, degrees);
        } else if (gs_text_means_no_number(value)) {
            gs_column_add_nulls(out, 1);
        } else {
            gs_column_free(out);
            return false;
        }
    }
    return true;
}

static void warn_if_nearly_numbers(const char *path, const gs_column *text)
{
    size_t row = gs_numerals_find_doubtful(text);
    if (row < text->rows)
        gs_log(GS_LOG_WARNING, "%s: \"%s\" is read as text, since %s is no plain number", path,
               text->name, gs_value_excerpt(text, row).text);
}

void gs_attribute_clear_missing(gs_column *column)
{
    if (column->type.kind != GS_STRING)
        return;
    column->guessed = true;
    for (size_t row = 0; row < column->rows; row++)
        if (gs_text_means_null(gs_column_bytes(column, row)))
            gs_column_set_null(column, row);
}

static void infer_type(const char *path, gs_column *text)
{
    gs_attribute_clear_missing(text);
    gs_column typed;
    if (!read_angles(text, &typed)) {
        typed = gs_column_new(text->name, gs_type_of(kind_of(text)));
        gs_cast_append(&typed, text, NULL);
    }
    if (typed.type.kind == GS_STRING)
        warn_if_nearly_numbers(path, text);
    gs_column_free(text);
    *text = typed;
}

static bool ends_in_total(const gs_column *text)
{
    static const char *const labels[] = {"total", "totals", "total:", "grand total", "sum"};
    bool found = false;
    for (size_t i = 0; text->rows > 1 && i < GS_COUNT(labels); i++)
        found |= gs_text_is_word(gs_column_bytes(text, text->rows - 1), labels[i]);
    return found;
}

void gs_features_infer_types(gs_batch *features, const char *path)
{
    for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; i < features->columns.count; i++) {
        gs_column *column = &features->columns.items[i];
        bool is_text = column->guessed && column->type.kind == GS_STRING;
        if (is_text && ends_in_total(column))
            gs_log(GS_LOG_WARNING,
                   "%s: the last row, %s, looks like totals and is read as data; if it is totals, "
                   "remove it",
                   path, gs_value_excerpt(column, column->rows - 1).text);
        if (is_text)
            infer_type(path, column);
        column->guessed = false;
    }
}
