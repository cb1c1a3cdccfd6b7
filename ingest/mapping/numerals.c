#include "ingest/mapping/numerals.h"

#include "core/number.h"
#include "core/text.h"
#include "core/type_inference.h"

#include <ctype.h>

#define MINUS_SIGN "\u2212" /* the narrow spaces start with the same byte */
#define NO_BREAK_SPACE "\u00a0"

enum {
    LONGEST = 64
};

size_t gs_numerals_to_ascii(gs_bytes text, char *out)
{
    static const struct {
        const char *sign;
        char plain;
    } signs[] = {{MINUS_SIGN, '-'}, {NO_BREAK_SPACE, ' '}, {"\u202f", ' '}, {"\u2009", ' '}};
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++, size++) {
        out[size] = text.data[at];
        for (size_t i = 0; (uint8_t)out[size] > INT8_MAX && i < GS_COUNT(signs); i++) {
            size_t length = strlen(signs[i].sign);
            if (length <= text.size - at && memcmp(text.data + at, signs[i].sign, length) == 0) {
                out[size] = signs[i].plain;
                at += length - 1;
            }
        }
    }
    return size;
}

/* The size of the start of `text` that is digits in groups of three, as in -1.234.567; or 0. */
static size_t grouped_size(gs_bytes text, char mark)
{
    size_t first = text.size > 0 && text.data[0] == '-', at = first, end = 0;
    while (at < text.size && gs_is_digit(text.data[at]))
        at++;
    if (at == first || at - first > 3 || text.data[first] == '0')
        return 0;
    while (text.size - at >= 4 && text.data[at] == mark && gs_is_digit(text.data[at + 1]) &&
           gs_is_digit(text.data[at + 2]) && gs_is_digit(text.data[at + 3]))
        end = at += 4;
    return at == text.size || (text.data[at] != mark && strchr(".,", text.data[at])) ? end : 0;
}

/* Writes `text`, read with that decimal mark, to `out`. Returns its size, or 0 if it is no number.
 */
static size_t to_plain(gs_bytes text, char decimal_mark, char out[LONGEST])
{
    if (text.size > LONGEST)
        return 0;
    char ascii[LONGEST], other = decimal_mark == ',' ? '.' : ',';
    text = (gs_bytes){ascii, gs_numerals_to_ascii(text, ascii)};
    size_t grouped = GS_MAX(grouped_size(text, other), grouped_size(text, ' ')), size = 0;
    for (size_t i = 0; i < text.size; i++) {
        char next = text.data[i];
        if (i >= grouped && next == other)
            return 0;
        if (i >= grouped || gs_is_digit(next) || next == '-')
            out[size++] = (char)(next == decimal_mark ? '.' : next);
    }
    return gs_number_scan((gs_bytes){out, size}, &(gs_number){0}) ? size : 0;
}

char gs_decimal_mark_of(gs_bytes text)
{
    char plain[LONGEST];
    bool with_point = to_plain(text, '.', plain), with_comma = to_plain(text, ',', plain);
    if (with_point && !with_comma && memchr(text.data, '.', text.size))
        return '.';
    return with_comma && !with_point && memchr(text.data, ',', text.size) ? ',' : 0;
}

bool gs_numeral_is_ambiguous(gs_bytes text)
{
    return text.size > 0 && grouped_size(text, ',') == text.size;
}

/* Every value, or none. */
static bool rewrite(gs_column *column, char decimal_mark)
{
    gs_column numbers = gs_column_like(column);
    for (size_t row = 0; row < column->rows; row++) {
        char plain[LONGEST];
        gs_bytes text = gs_column_bytes(column, row);
        size_t size = to_plain(text, decimal_mark, plain);
        if (size == 0 && !gs_text_means_no_number(text)) {
            gs_column_free(&numbers);
            return false;
        }
        gs_column_add_bytes(&numbers, size > 0 ? (gs_bytes){plain, size} : text);
    }
    gs_column_free(column);
    *column = numbers;
    return true;
}

static bool contains(const gs_column *column, char byte)
{
    return column->values.size > 0 && memchr(column->values.data, byte, column->values.size);
}

/* Among decimal commas, 1.234 could be a thousand, a fraction or a label, and stays as it is
 * written, unless a value such as 1.234.567 shows what the column's points are. */
static void settle_points(gs_column *column)
{
    bool has_thousands = false, has_millions = false;
    for (size_t row = 0; row < column->rows; row++) {
        gs_bytes text = gs_column_bytes(column, row);
        size_t size = grouped_size(text, '.'),
               groups = size ? (size - 1 - (*text.data == '-')) / 4 : 0;
        has_thousands |= groups > 0;
        has_millions |= groups == 2; /* more may be an IP address */
    }
    if (has_thousands && !(has_millions && rewrite(column, ',')))
        column->surveyed |= GS_INFERRED_STRING;
}

void gs_numerals_normalise(gs_column *column, char decimal_mark)
{
    if (contains(column, ',')) {
        if (decimal_mark)
            rewrite(column, decimal_mark);
        return;
    }
    if (contains(column, MINUS_SIGN[0]) || contains(column, NO_BREAK_SPACE[0]))
        rewrite(column, '.');
    if (decimal_mark == ',')
        settle_points(column);
}

/* With either decimal mark, or negative as accountants write it. */
static bool looks_like_number(gs_bytes text)
{
    char plain[LONGEST];
    if (text.size > 2 && text.data[0] == '(' && text.data[text.size - 1] == ')')
        text = (gs_bytes){text.data + 1, text.size - 2};
    else if (text.size > 1 && text.data[text.size - 1] == '-')
        text.size--;
    return to_plain(text, '.', plain) || to_plain(text, ',', plain);
}

/* Identifiers in hexadecimal are often mostly digits. */
static bool is_hexadecimal(gs_bytes text)
{
    size_t digits = 0;
    while (digits < text.size && isxdigit((uint8_t)text.data[digits]))
        digits++;
    return digits == text.size;
}

size_t gs_numerals_find_doubtful(const gs_column *column)
{
    size_t first = column->rows, numbers = 0, words = 0;
    for (size_t row = 0; row < column->rows; row++) {
        gs_bytes text = gs_column_bytes(column, row);
        if (gs_column_is_null(column, row) || gs_text_means_no_number(text))
            continue;
        bool is_plain = gs_number_scan(text, &(gs_number){0}) &&
                        !(column->surveyed & GS_INFERRED_STRING && grouped_size(text, '.') > 0);
        if (is_plain || looks_like_number(text))
            numbers++;
        else
            words++;
        if (!is_plain && !is_hexadecimal(text))
            first = GS_MIN(first, row);
    }
    return words < numbers ? first : column->rows;
}
