#include "ingest/avro/logical.h"

#include "io/avro/binary.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    /* A byte holds over 2.4 digits and under 2.5. */
    MAX_DECIMAL_BYTES = GS_AVRO_MAX_DECIMAL_DIGITS * 10 / 24 + 1,
    DIGITS_A_ROUND = 16,
};

static const char too_many_digits[] = "the decimal has more digits than its precision allows";

static bool is_negative(gs_bytes number)
{
    return number.size > 0 && (uint8_t)number.data[0] >= 0x80;
}

static gs_bytes without_sign_padding(gs_bytes number)
{
    bool negative = is_negative(number);
    while (number.size > 1 && (uint8_t)number.data[0] == (negative ? 0xff : 0) &&
           ((uint8_t)number.data[1] >= 0x80) == negative)
        number = (gs_bytes){number.data + 1, number.size - 1};
    return number;
}

static const char *add_unscaled(gs_column *column, gs_bytes number)
{
    unsigned __int128 value = is_negative(number) ? ~(unsigned __int128)0 : 0, bound = 1;
    for (size_t i = 0; i < number.size; i++)
        value = value << 8U | (uint8_t)number.data[i];
    for (int32_t i = 0; i < column->type.length; i++)
        bound *= 10;
    if (number.size > sizeof value || (is_negative(number) ? -value : value) >= bound)
        return too_many_digits;
    gs_column_add_value(column, &value, sizeof value);
    return NULL;
}

/* Writes the digits of the absolute value so that they stop at `end`, and returns the first. */
static char *write_digits(gs_bytes number, char *end)
{
    uint8_t magnitude[MAX_DECIMAL_BYTES];
    unsigned carry = is_negative(number), flip = carry ? 0xff : 0;
    for (size_t i = number.size; i-- > 0; carry >>= 8U) {
        carry += (uint8_t)number.data[i] ^ flip;
        magnitude[i] = (uint8_t)carry;
    }
    char *first = end;
    size_t top = 0;
    do {
        const uint64_t divisor = 10000000000000000;
        uint64_t remainder = 0;
        for (size_t i = top; i < number.size; i++, remainder %= divisor) {
            remainder = remainder << 8U | magnitude[i];
            magnitude[i] = (uint8_t)(remainder / divisor);
        }
        for (int i = 0; i < DIGITS_A_ROUND; i++, remainder /= 10)
            *--first = (char)('0' + remainder % 10);
        while (top < number.size && magnitude[top] == 0)
            top++;
    } while (top < number.size);
    while (first + 1 < end && *first == '0')
        first++;
    return first;
}

static const char *add_decimal_text(gs_column *column, gs_bytes number, int64_t scale)
{
    if (number.size > MAX_DECIMAL_BYTES)
        return too_many_digits;
    char digits[MAX_DECIMAL_BYTES * 25 / 10 + DIGITS_A_ROUND], *end = digits + sizeof digits;
    char *first = write_digits(number, end);
    gs_buffer *out = &column->values;
    gs_buffer_append(out, "-", is_negative(number));
    if (scale > 0 && scale <= GS_AVRO_MAX_DECIMAL_DIGITS) {
        while (end - first <= scale)
            *--first = '0';
        gs_buffer_printf(out, "%.*s.%.*s", (int)(end - first - scale), first, (int)scale,
                         end - scale);
    } else {
        gs_buffer_append(out, first, (size_t)(end - first));
        if (scale != 0)
            gs_buffer_printf(out, "E%+" PRId64, -scale);
    }
    gs_column_end_row(column);
    return NULL;
}

const char *gs_avro_add_decimal(gs_column *column, gs_bytes unscaled, int32_t scale)
{
    unscaled = without_sign_padding(unscaled);
    return column->type.kind == GS_DECIMAL ? add_unscaled(column, unscaled)
                                           : add_decimal_text(column, unscaled, scale);
}

const char *gs_avro_add_big_decimal(gs_column *column, gs_bytes value)
{
    gs_bytes unscaled;
    int64_t scale;
    if (!gs_avro_read_bytes(&value, &unscaled) || !gs_avro_read_long(&value, &scale) ||
        value.size > 0 || scale != (int32_t)scale)
        return "the big-decimal is malformed";
    return gs_avro_add_decimal(column, unscaled, (int32_t)scale);
}

const char *gs_avro_add_uuid(gs_column *column, gs_bytes text)
{
    uint8_t uuid[16] = {0};
    size_t digits = 0;
    for (size_t i = 0; i < text.size; i++) {
        int letter = tolower((uint8_t)text.data[i]);
        if (letter == '-')
            continue;
        if (!isxdigit(letter) || ++digits > 2 * sizeof uuid)
            return "the text is not a UUID";
        uint8_t *byte = &uuid[(digits - 1) / 2];
        *byte = (uint8_t)(*byte * 16 + (isdigit(letter) ? letter - '0' : letter - 'a' + 10));
    }
    gs_column_add_value(column, uuid, sizeof uuid);
    return digits == 2 * sizeof uuid ? NULL : "the text is not a UUID";
}

void gs_avro_add_duration(gs_column *column, gs_bytes value)
{
    for (size_t i = 0; i < column->children.count; i++) {
        uint32_t part;
        memcpy(&part, value.data + i * sizeof part, sizeof part);
        gs_column_add_int64(&column->children.items[i], part);
    }
    gs_column_end_row(column);
}
