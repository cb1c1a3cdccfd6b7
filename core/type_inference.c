#include "core/type_inference.h"

#include "core/number.h"
#include "core/text.h"

#include <math.h>

/* Letter case counts here, since "Null" is also a surname. */
bool gs_text_means_null(gs_bytes text)
{
    static const char *const markers[] = {"--", "null", "NULL", "\\N", "N/A", "n/a", "#N/A"};
    if (text.size <= 1)
        return text.size == 0 || text.data[0] == '-';
    char last = text.data[text.size - 1];
    if (text.size > 4 || gs_is_digit(last))
        return false;
    for (size_t i = 0; i < GS_COUNT(markers); i++)
        if (markers[i][0] == text.data[0] && gs_bytes_equal(text, gs_bytes_of(markers[i])))
            return true;
    return false;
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

static gs_inferred_type type_at(const gs_column *column, size_t row)
{
    switch (column->type.kind) {
    case GS_NULL:
        return GS_INFERRED_NULL;
    case GS_BOOL:
        return GS_INFERRED_BOOL;
    case GS_INT64:
        return type_of_integer(gs_column_values(column, int64_t)[row]);
    case GS_FLOAT64:
        return type_of_double(gs_column_values(column, double)[row]);
    case GS_STRING:
        return gs_infer_type(gs_column_bytes(column, row));
    default:
        return GS_INFERRED_STRING;
    }
}

unsigned gs_infer_column_types(const gs_column *column)
{
    unsigned seen = column->surveyed;
    for (size_t row = 0; row < column->rows && !(seen & GS_INFERRED_STRING); row++)
        if (!gs_column_is_null(column, row))
            seen |= type_at(column, row);
    return seen;
}
