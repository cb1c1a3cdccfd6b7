#include "core/type_inference.h"

#include "core/number.h"
#include "core/text.h"

#include <math.h>

/* Letter case counts here, since "Null" is also a surname. */
bool gs_spells_nothing(gs_bytes text)
{
    static const char *const markers[] = {"--", "null", "NULL", "\\N", "N/A", "n/a", "#N/A"};
    if (text.size <= 1)
        return text.size == 0 || text.data[0] == '-';
    char last = text.data[text.size - 1];
    if (text.size > 4 || (last >= '0' && last <= '9'))
        return false;
    for (size_t i = 0; i < GS_COUNT(markers); i++)
        if (markers[i][0] == text.data[0] && gs_bytes_equal(text, gs_bytes_of(markers[i])))
            return true;
    return false;
}

static bool spells_absence(gs_bytes text)
{
    static const char *const words[] = {"na",   "nan", "none", "null", "nil",    "n/a",   "n.a.",
                                        "<na>", "?",   ".",    "---",  "\u2013", "\u2014"};
    for (size_t i = 0; i < GS_COUNT(words) && text.size <= 4; i++)
        if (gs_text_is_word(text, words[i]))
            return true;
    return false;
}

bool gs_spells_no_number(gs_bytes text)
{
    return gs_spells_nothing(text) || spells_absence(text);
}

bool gs_spells_truth(gs_bytes text, bool *out)
{
    *out = gs_text_is_word(text, "true");
    return *out || gs_text_is_word(text, "false");
}

bool gs_spells_infinity(gs_bytes text, double *out)
{
    bool negative = text.size > 0 && text.data[0] == '-';
    gs_bytes word = {text.data + negative, text.size - negative};
    *out = negative ? -INFINITY : INFINITY;
    return gs_text_is_word(word, "inf") || gs_text_is_word(word, "infinity");
}

static gs_spelling spelling_of_integer(int64_t value)
{
    bool small = value >= -GS_EXACT_IN_DOUBLE && value <= GS_EXACT_IN_DOUBLE;
    return small ? GS_SPELLS_INTEGER : GS_SPELLS_LONG;
}

static gs_spelling spelling_of_double(double value)
{
    bool whole = fabs(value) <= (double)GS_EXACT_IN_DOUBLE && value == (double)(int64_t)value;
    return whole ? GS_SPELLS_INTEGER : GS_SPELLS_FRACTION;
}

gs_spelling gs_spelling_of(gs_bytes text)
{
    gs_number number;
    int64_t integer;
    double real;
    bool truth;
    if (gs_number_scan(text, &number)) {
        if (number.is_code_like)
            return GS_SPELLS_TEXT;
        if (number.is_integer)
            return gs_number_to_int64(&number, &integer) ? spelling_of_integer(integer)
                                                         : GS_SPELLS_TEXT;
        return gs_number_to_double(&number, &real) ? spelling_of_double(real) : GS_SPELLS_TEXT;
    }
    if (gs_spells_nothing(text))
        return GS_SPELLS_NOTHING;
    if (spells_absence(text))
        return GS_SPELLS_ABSENCE;
    if (gs_spells_truth(text, &truth))
        return GS_SPELLS_TRUTH;
    return gs_spells_infinity(text, &real) ? GS_SPELLS_FRACTION : GS_SPELLS_TEXT;
}

static gs_spelling spelling_at(const gs_column *column, size_t row)
{
    switch (column->type.kind) {
    case GS_NULL:
        return GS_SPELLS_NOTHING;
    case GS_BOOL:
        return GS_SPELLS_TRUTH;
    case GS_INT64:
        return spelling_of_integer(gs_column_values(column, int64_t)[row]);
    case GS_FLOAT64:
        return spelling_of_double(gs_column_values(column, double)[row]);
    case GS_STRING:
        return gs_spelling_of(gs_column_bytes(column, row));
    default:
        return GS_SPELLS_TEXT;
    }
}

unsigned gs_spellings_in(const gs_column *column)
{
    unsigned seen = column->surveyed;
    for (size_t row = 0; row < column->rows && !(seen & GS_SPELLS_TEXT); row++)
        if (!gs_column_is_null(column, row))
            seen |= spelling_at(column, row);
    return seen;
}
