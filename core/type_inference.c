#include "core/type_inference.h"

#include "core/number.h"
#include "core/number_short.h"
#include "core/text.h"

#include <math.h>

enum {
    LONGEST_NULL = 4
};

/* Letter case counts here, since "Null" is also a surname. */
bool gs_text_means_null(gs_bytes text)
{
    static const char *const markers[] = {"--", "null", "NULL", "\\N", "N/A", "n/a", "#N/A"};
    if (text.size <= 1)
        return text.size == 0 || text.data[0] == '-';
    char last = text.data[text.size - 1];
    if (text.size > LONGEST_NULL || gs_is_digit(last))
        return false;
    for (size_t i = 0; i < GS_COUNT(markers); i++)
        if (markers[i][0] == text.data[0] && gs_bytes_equal(text, gs_bytes_of(markers[i])))
            return true;
    return false;
}

GS_VECTORISED void gs_column_clear_null_texts(gs_column *column)
{
    /* Among numbers only "", "-" and "--" can mean null, and few numbers are so short. */
    uint8_t highest = 0;
    for (size_t i = 0; i < column->values.size; i++)
        highest = GS_MAX(highest, (uint8_t)column->values.data[i]);
    int32_t longest = highest <= '9' ? 2 : LONGEST_NULL;
    const int32_t *offsets = gs_column_offsets(column);
    for (size_t row = 0, rows = column->rows; row < rows; row++)
        if (offsets[row + 1] - offsets[row] <= longest && !gs_column_is_null(column, row) &&
            gs_text_means_null(gs_column_bytes(column, row)))
            gs_column_set_null(column, row);
}

static bool is_missing_word(gs_bytes text)
{
    static const char *const words[] = {"na",   "nan", "none", "null", "nil",    "n/a",   "n.a.",
                                        "<na>", "?",   ".",    "---",  "\u2013", "\u2014"};
    for (size_t i = 0; i < GS_COUNT(words) && text.size <= 4; i++)
        if (gs_text_is_word(text, words[i]))
            return true;
    return false;
}

bool gs_text_means_no_number(gs_bytes text)
{
    return gs_text_means_null(text) || is_missing_word(text);
}

bool gs_text_to_bool(gs_bytes text, bool *out)
{
    *out = gs_text_is_word(text, "true");
    return *out || gs_text_is_word(text, "false");
}

bool gs_text_to_infinity(gs_bytes text, double *out)
{
    bool negative = text.size > 0 && text.data[0] == '-';
    gs_bytes word = {text.data + negative, text.size - negative};
    *out = negative ? -INFINITY : INFINITY;
    return gs_text_is_word(word, "inf") || gs_text_is_word(word, "infinity");
}

static gs_inferred_type type_of_integer(int64_t value)
{
    bool small = value >= -GS_EXACT_IN_DOUBLE && value <= GS_EXACT_IN_DOUBLE;
    return small ? GS_INFERRED_INTEGER : GS_INFERRED_LONG;
}

static gs_inferred_type type_of_double(double value)
{
    bool whole = fabs(value) <= (double)GS_EXACT_IN_DOUBLE && value == (double)(int64_t)value;
    return whole ? GS_INFERRED_INTEGER : GS_INFERRED_DOUBLE;
}

gs_inferred_type gs_infer_type(gs_bytes text)
{
    gs_number number;
    int64_t integer;
    double real;
    bool truth;
    if (gs_number_scan(text, &number)) {
        if (number.is_code_like)
            return GS_INFERRED_STRING;
        if (number.is_integer)
            return gs_number_to_int64(&number, &integer) ? type_of_integer(integer)
                                                         : GS_INFERRED_STRING;
        return gs_number_to_double(&number, &real) ? type_of_double(real) : GS_INFERRED_STRING;
    }
    if (gs_text_means_null(text))
        return GS_INFERRED_NULL;
    if (is_missing_word(text))
        return GS_INFERRED_NO_NUMBER;
    if (gs_text_to_bool(text, &truth))
        return GS_INFERRED_BOOL;
    return gs_text_to_infinity(text, &real) ? GS_INFERRED_DOUBLE : GS_INFERRED_STRING;
}

GS_INLINED gs_inferred_type type_at(const gs_column *column, gs_kind kind, size_t row)
{
    gs_short_number number;
    switch (kind) {
    case GS_NULL:
        return GS_INFERRED_NULL;
    case GS_BOOL:
        return GS_INFERRED_BOOL;
    case GS_INT64:
        return type_of_integer(gs_column_values(column, int64_t)[row]);
    case GS_FLOAT64:
        return type_of_double(gs_column_values(column, double)[row]);
    case GS_STRING:
        if (!gs_short_number_scan(gs_column_bytes(column, row), &number))
            return gs_infer_type(gs_column_bytes(column, row));
        return gs_short_number_is_whole(&number) ? GS_INFERRED_INTEGER : GS_INFERRED_DOUBLE;
    default:
        return GS_INFERRED_STRING;
    }
}

/* Once `seen` has all the types of `enough`, further values can add nothing that matters. */
GS_INLINED unsigned infer_types(const gs_column *column, gs_kind kind, unsigned enough)
{
    unsigned seen = column->surveyed;
    for (size_t row = 0; row < column->rows && (seen & enough) != enough; row++)
        if (!gs_column_is_null(column, row))
            seen |= type_at(column, kind, row);
    return seen;
}

GS_VECTORISED unsigned gs_infer_column_types(const gs_column *column)
{
    if (column->surveyed & GS_INFERRED_STRING)
        return column->surveyed;
    switch (column->type.kind) {
    case GS_STRING:
        return infer_types(column, GS_STRING, GS_INFERRED_STRING);
    case GS_INT64:
        return infer_types(column, GS_INT64, GS_INFERRED_INTEGER | GS_INFERRED_LONG);
    case GS_FLOAT64:
        return infer_types(column, GS_FLOAT64, GS_INFERRED_INTEGER | GS_INFERRED_DOUBLE);
    default:
        return infer_types(column, column->type.kind, GS_INFERRED_STRING);
    }
}
