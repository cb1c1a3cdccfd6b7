#include "index/cell/key.h"

#include "core/number.h"
#include "core/text.h"
#include "core/value_text.h"

#include <math.h>

/* An encoded key's parts: a number is a tag that grows with its length and then its digits, and
 * text lies between two delimiters. All are ASCII, so the result is as valid UTF-8 as its key. */
enum {
    END_OF_COLUMN = 0,
    END_OF_TEXT = 1,
    NUMBER = 2,
    TEXT = 127,
};

bool gs_key_as_long(const gs_column *column, size_t row, int64_t *out)
{
    double number;
    switch (column->type.kind) {
    case GS_INT32:
        *out = gs_column_values(column, int32_t)[row];
        return true;
    case GS_INT64:
        *out = gs_column_values(column, int64_t)[row];
        return true;
    case GS_FLOAT64:
        number = gs_column_values(column, double)[row];
        *out = fabs(number) < 0x1p63 ? (int64_t)number : 0;
        return (double)*out == number;
    default:
        return false;
    }
}

void gs_key_append_text(gs_buffer *out, const gs_column *column, size_t row)
{
    int64_t number;
    if (gs_key_as_long(column, row, &number))
        gs_number_append_int64(out, number);
    else
        gs_value_append_text(out, column, row);
}

/* Takes at most two bytes more than the part, and returns its end. */
static char *encode_part(char *out, const char *part, const char *end)
{
    const char *first = part;
    while (first < end && *first == '0')
        first++;
    const char *last = first;
    while (last < end && gs_is_digit(*last))
        last++;
    const char *rest = last;
    if (rest < end && *rest == '.')
        do
            rest++;
        while (rest < end && *rest == '0');

    if (last > part && rest == end && last - first < TEXT - NUMBER) {
        *out++ = (char)(NUMBER + (last - first));
        return mempcpy(out, first, (size_t)(last - first));
    }
    *out++ = TEXT;
    out = mempcpy(out, part, (size_t)(end - part));
    *out++ = END_OF_TEXT;
    return out;
}

static void append_encoded(gs_key_encoder *encoder, const gs_column *column, size_t row)
{
    gs_bytes text;
    if (column->type.kind == GS_STRING) {
        text = gs_column_bytes(column, row);
    } else {
        encoder->text.size = 0;
        gs_key_append_text(&encoder->text, column, row);
        text = gs_buffer_bytes(&encoder->text);
    }
    const char *part = text.size > 0 ? text.data : "", *end = part + text.size;
    char *out = gs_buffer_extend(&encoder->key, 2 * text.size + 2);
    for (const char *at = part; at < end; at++) {
        if (*at == '-') {
            out = encode_part(out, part, at);
            part = at + 1;
        }
    }
    encoder->key.size = (size_t)(encode_part(out, part, end) - encoder->key.data);
}

gs_bytes gs_key_encode(gs_key_encoder *encoder, const gs_column *column, size_t row)
{
    encoder->key.size = 0;
    append_encoded(encoder, column, row);
    return gs_buffer_bytes(&encoder->key);
}

void gs_key_encoder_free(gs_key_encoder *encoder)
{
    gs_buffer_free(&encoder->text);
    gs_buffer_free(&encoder->key);
}

static gs_digest digest_row(gs_key_encoder *encoder, const gs_column *const *columns,
                            size_t column_count, size_t row)
{
    encoder->key.size = 0;
    for (size_t i = 0; i < column_count; i++) {
        if (columns[i]->type.kind == GS_NULL || gs_column_is_null(columns[i], row))
            return (gs_digest){{0}};
        if (i > 0)
            *(char *)gs_buffer_extend(&encoder->key, 1) = END_OF_COLUMN;
        append_encoded(encoder, columns[i], row);
    }
    return gs_digest_of(gs_buffer_bytes(&encoder->key));
}

gs_digest *gs_digest_rows(const gs_column *const *columns, size_t column_count, size_t rows)
{
    gs_digest *digests = gs_resize(NULL, rows, sizeof *digests);
    gs_key_encoder encoder = {0};
    for (size_t row = 0; row < rows; row++)
        digests[row] = column_count == 0 && row > 0
                           ? digests[0]
                           : digest_row(&encoder, columns, column_count, row);
    gs_key_encoder_free(&encoder);
    return digests;
}
