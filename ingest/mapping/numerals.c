#include "ingest/mapping/numerals.h"

#include "core/number.h"
#include "core/text.h"
#include "core/type_inference.h"

#define MINUS_SIGN "\u2212"

enum {
    LONGEST = 64
};

size_t gs_numerals_to_ascii(gs_bytes text, char *out)
{
    static const struct {
        const char *sign;
        char plain;
    } signs[] = {{MINUS_SIGN, '-'}, {"\u00a0", ' '}, {"\u202f", ' '}};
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
    return at == text.size || text.data[at] == ',' ? end : 0;
}

/* Writes `text`, read with a decimal comma, to `out`. Returns its size, or 0 if it is no number. */
static size_t with_point(gs_bytes text, char out[LONGEST])
{
    if (text.size > LONGEST)
        return 0;
    char plain[LONGEST];
    text = (gs_bytes){plain, gs_numerals_to_ascii(text, plain)};
    size_t grouped = GS_MAX(grouped_size(text, '.'), grouped_size(text, ' ')), size = 0;
    for (size_t i = 0; i < text.size; i++) {
        char next = text.data[i];
        if (i >= grouped && next == '.')
            return 0;
        if (i >= grouped || gs_is_digit(next) || next == '-')
            out[size++] = (char)(next == ',' ? '.' : next);
    }
    return gs_number_scan((gs_bytes){out, size}, &(gs_number){0}) ? size : 0;
}

char gs_decimal_mark_of(gs_bytes text)
{
    char converted[LONGEST];
    if (memchr(text.data, ',', text.size))
        return with_point(text, converted) && grouped_size(text, ',') != text.size ? ',' : 0;
    bool has_point = memchr(text.data, '.', text.size) && gs_number_scan(text, &(gs_number){0});
    return has_point && grouped_size(text, '.') != text.size ? '.' : 0;
}

static size_t with_hyphen(gs_bytes text, char out[LONGEST])
{
    size_t size = text.size > LONGEST ? 0 : gs_numerals_to_ascii(text, out);
    return gs_number_scan((gs_bytes){out, size}, &(gs_number){0}) ? size : 0;
}

/* Every value, or none. */
static void rewrite(gs_column *column, size_t (*convert)(gs_bytes, char[LONGEST]))
{
    gs_column numbers = gs_column_like(column);
    for (size_t row = 0; row < column->rows; row++) {
        char converted[LONGEST];
        gs_bytes text = gs_column_bytes(column, row);
        size_t size = convert(text, converted);
        if (size == 0 && !gs_text_means_no_number(text)) {
            gs_column_free(&numbers);
            return;
        }
        gs_column_add_bytes(&numbers, size > 0 ? (gs_bytes){converted, size} : text);
    }
    gs_column_free(column);
    *column = numbers;
}

void gs_decimal_commas_to_points(gs_column *column)
{
    if (!memchr(column->values.data, ',', column->values.size)) {
        /* Here 1.234 could be a thousand, a fraction or a label, so it stays as it is written. */
        for (size_t row = 0; row < column->rows; row++)
            if (grouped_size(gs_column_bytes(column, row), '.') > 0)
                column->surveyed |= GS_INFERRED_STRING;
        return;
    }
    rewrite(column, with_point);
}

void gs_minus_signs_to_hyphens(gs_column *column)
{
    if (column->values.size > 0 && memchr(column->values.data, MINUS_SIGN[0], column->values.size))
        rewrite(column, with_hyphen);
}
