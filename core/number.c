#include "core/number.h"

#include "core/digits.h"
#include "core/number_chars.h"
#include "core/text.h"

#include <endian.h>
#include <float.h>
#include <math.h>

enum {
    MAX_DIGITS = 38,
    MAX_EXPONENT = 100000,
    MAX_EXACT_POWER = 22, /* of ten, in a double */
    PHONE_NUMBER_DIGITS = 7,
};

#define TEN_TO_THE_18 INT64_C(1000000000000000000)

static const double powers_of_ten[MAX_EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Adds eight digits to `value`, in twos and then in fours, if they are all digits. */
static bool add_eight_digits(const char *text, int64_t *value)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word = le64toh(word) ^ 0x3030303030303030U;
    if (((word + 0x7676767676767676U) | word) & 0x8080808080808080U)
        return false;
    word = (word * (1 + (10U << 8U)) >> 8U) & 0x00ff00ff00ff00ffU;
    word = (word * (1 + (100U << 16U)) >> 16U) & 0x0000ffff0000ffffU;
    *value = *value * 100000000 + (int64_t)(word * (1 + (UINT64_C(10000) << 32U)) >> 32U);
    return true;
}

/* Reads the digits and the point. Returns NULL if there is no digit. */
static const char *scan_mantissa(const char *at, const char *end, gs_number *out)
{
    /* Nearly every number fits one word, where arithmetic is cheaper. */
    const char *start = at, *point = NULL, *word_end = end - at > 18 ? at + 18 : end;
    int64_t word = 0;
    for (; at < word_end; at++) {
        if (gs_is_digit(*at)) {
            word = word * 10 + (*at - '0');
        } else if (*at == '.' && !point) {
            point = at;
            while (word_end - at > 8 && add_eight_digits(at + 1, &word))
                at += 8;
        } else {
            break;
        }
    }
    out->digits = word;
    for (; at < end && (gs_is_digit(*at) || (*at == '.' && !point)); at++) {
        if (*at == '.') {
            point = at;
        } else if (out->digits < (gs_int128)TEN_TO_THE_18 * TEN_TO_THE_18 * 10) {
            out->digits = out->digits * 10 + (*at - '0');
        } else {
            out->exponent++;
            out->is_cut |= *at != '0';
        }
    }
    out->is_integer = !point;
    if (point)
        out->exponent -= (int)(at - point - 1);
    return at - start > (point != NULL) ? at : NULL;
}

/* Reads what follows an "e". */
static bool scan_exponent(const char *at, const char *end, gs_number *out)
{
    bool is_signed = at < end && (*at == '-' || *at == '+');
    int sign = is_signed && *at == '-' ? -1 : 1, exponent = 0;
    const char *first = at += is_signed;
    for (; at < end && gs_is_digit(*at); at++)
        exponent = GS_MIN(exponent * 10 + (*at - '0'), MAX_EXPONENT);
    out->exponent += sign * exponent;
    out->is_code_like |= out->is_integer && !is_signed;
    out->is_integer = false;
    return at == end && at > first;
}

bool gs_number_scan(gs_bytes text, gs_number *out)
{
    *out = (gs_number){.text = text};
    if (text.size == 0)
        return false;
    char sign = text.data[0];
    const char *first = text.data + (sign == '-' || sign == '+'), *end = text.data + text.size;
    const char *at = scan_mantissa(first, end, out);
    if (!at)
        return false;
    out->is_code_like = (at - first > 1 && first[0] == '0' && first[1] != '.') ||
                        (sign == '+' && out->is_integer && at - first >= PHONE_NUMBER_DIGITS);
    if (sign == '-')
        out->digits = -out->digits;
    return at == end || ((*at == 'e' || *at == 'E') && scan_exponent(at + 1, end, out));
}

static gs_int128 magnitude(const gs_number *number)
{
    return number->digits < 0 ? -number->digits : number->digits;
}

/* Whether the number has so few digits that the nearest double is sure to give them back. */
static bool is_short(const gs_number *number)
{
    return magnitude(number) < INT64_C(1000000000000000) &&
           abs(number->exponent) <= MAX_EXACT_POWER;
}

/* A double printed in full has 16 or 17 digits. The next two are the quick ways for it. */
static bool is_long_fraction(const gs_number *number)
{
    return magnitude(number) < TEN_TO_THE_18 && number->exponent < 0 &&
           number->exponent >= -MAX_EXACT_POWER;
}

/* x86's long double holds both operands exactly. Rounding its quotient again is wrong only if that
 * lies halfway between two doubles. */
static bool divide_extended(int64_t digits, double power, double *out)
{
    long double quotient = (long double)digits / power;
    uint64_t significand;
    memcpy(&significand, &quotient, sizeof significand);
    *out = (double)quotient;
    return LDBL_MANT_DIG == 64 && (significand & 0x7ffU) != 0x400;
}

/* Whether `value` is less than half of the last digit's unit from `number`, by exact arithmetic. */
static bool is_within_last_digit(const gs_number *number, double value)
{
    int exponent;
    gs_uint128 scaled = (uint64_t)(frexp(fabs(value), &exponent) * GS_EXACT_IN_DOUBLE);
    scaled *= (uint64_t)(powers_of_ten[-number->exponent] / (1 << -number->exponent));
    int shift = DBL_MANT_DIG - exponent + number->exponent;
    if (shift < 1 || shift > 120)
        return false;
    gs_uint128 half = (gs_uint128)1 << (shift - 1), wanted = (gs_uint128)magnitude(number);
    return (scaled + half) >> shift == wanted && (scaled + half - 1) >> shift == wanted;
}

double gs_number_nearest(const gs_number *number)
{
    double nearest;
    if (!is_short(number))
        return is_long_fraction(number) &&
                       divide_extended((int64_t)number->digits, powers_of_ten[-number->exponent],
                                       &nearest)
                   ? nearest
                   : gs_chars_to_double(number->text.data, number->text.size);
    /* Both operands are exact, so the one rounding is the right one. */
    double digits = (double)(int64_t)number->digits, power = powers_of_ten[abs(number->exponent)];
    return number->exponent < 0 ? digits / power : digits * power;
}

static gs_number without_trailing_zeros(gs_number number)
{
    for (; number.digits != 0 && number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    if (number.digits == 0)
        number.exponent = 0;
    return number;
}

static bool equals_text(const gs_number *number, const char *text, size_t size)
{
    gs_number other;
    gs_number_scan((gs_bytes){text, size}, &other);
    gs_number a = without_trailing_zeros(*number), b = without_trailing_zeros(other);
    return a.digits == b.digits && a.exponent == b.exponent;
}

/* Whether a program that printed `value` could have written `number`. */
static bool is_rounding_of(const gs_number *number, double value)
{
    gs_number trimmed = without_trailing_zeros(*number);
    int count = 1;
    for (gs_int128 rest = magnitude(&trimmed); rest >= 10; rest /= 10)
        count++;
    char text[GS_NUMBER_CHARS];
    return equals_text(number, text, gs_chars_rounded(text, value, count));
}

bool gs_number_to_double(const gs_number *number, double *out)
{
    *out = gs_number_nearest(number);
    if (is_short(number))
        return true;
    if (number->is_integer)
        return magnitude(number) <= GS_EXACT_IN_DOUBLE;
    if (is_long_fraction(number) && is_within_last_digit(number, *out))
        return true;
    char text[GS_NUMBER_CHARS];
    return !number->is_cut && isfinite(*out) &&
           (equals_text(number, text, gs_chars_from_double(text, *out)) ||
            is_rounding_of(number, *out));
}

bool gs_number_to_float(const gs_number *number, float *out)
{
    double nearest = gs_number_nearest(number);
    if (number->is_cut || !(fabs(nearest) <= FLT_MAX))
        return false;
    *out = (float)nearest;
    return is_rounding_of(number, *out);
}

bool gs_number_to_decimal(const gs_number *number, int precision, int scale, gs_int128 *out)
{
    gs_int128 limit = 1;
    while (precision-- > 0)
        limit *= 10;
    gs_number trimmed = without_trailing_zeros(*number);
    int shift = trimmed.exponent + scale;
    for (; shift > 0 && magnitude(&trimmed) < limit / 10; shift--)
        trimmed.digits *= 10;
    *out = trimmed.digits;
    return !number->is_cut && shift == 0 && magnitude(&trimmed) < limit;
}

bool gs_number_to_int64(const gs_number *number, int64_t *out)
{
    gs_int128 whole = number->digits;
    if (number->exponent != 0 && !gs_number_to_decimal(number, MAX_DIGITS, 0, &whole))
        return false;
    *out = (int64_t)whole;
    return *out == whole;
}

static char *put_natural(char *out, uint64_t value)
{
    if (value < GS_TEN_TO_THE_8)
        return gs_digits_put_number(out, (uint32_t)value);
    out = put_natural(out, value / GS_TEN_TO_THE_8);
    return gs_digits_put(out, gs_digits_of((uint32_t)(value % GS_TEN_TO_THE_8)), 8);
}

char *gs_number_put_int64(char *out, int64_t value)
{
    *out = '-';
    return put_natural(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void gs_number_append_int64(gs_buffer *out, int64_t value)
{
    char *end = gs_number_put_int64(gs_buffer_extend(out, GS_NUMBER_CHARS), value);
    out->size = (size_t)(end - out->data);
}

void gs_number_append_decimal(gs_buffer *out, gs_int128 unscaled, int scale)
{
    char text[GS_NUMBER_CHARS], *end = text + sizeof text, *at = end;
    gs_int128 rest = unscaled;
    for (int place = 0; rest != 0 || place <= scale; place++, rest /= 10) {
        if (place == scale && scale > 0)
            *--at = '.';
        *--at = (char)('0' + abs((int)(rest % 10)));
    }
    if (unscaled < 0)
        *--at = '-';
    gs_buffer_append(out, at, (size_t)(end - at));
}

/* Most measurements and coordinates have few decimals. No two decimals of up to 15 digits round to
 * the same double, so one that rounds to `value` is its shortest text, and needs no search. */
static bool append_short_decimal(gs_buffer *out, double value)
{
    enum {
        PLACES = 7,
        SCALE = 10000000,
    };
    double size = fabs(value);
    if (!(size > 0 && size < 1e8))
        return false;
    int64_t scaled = (int64_t)(size * SCALE + 0.5);
    if ((double)scaled / SCALE != size)
        return false;
    char *text = gs_buffer_extend(out, GS_NUMBER_CHARS);
    *text = '-';
    char *point = gs_digits_put_number(text + (value < 0), (uint32_t)(scaled / SCALE));
    uint64_t fraction = gs_digits_of((uint32_t)(scaled % SCALE));
    *point = '.';
    char *end = gs_digits_put(point + 1, fraction, PLACES);
    /* The word's highest bytes are the trailing zeros. */
    out->size = (size_t)((fraction ? end - __builtin_clzll(fraction) / 8 : point) - out->data);
    return true;
}

void gs_number_append_double(gs_buffer *out, double value)
{
    char text[GS_NUMBER_CHARS];
    if (append_short_decimal(out, value))
        return;
    if (isfinite(value))
        gs_buffer_append(out, text, gs_chars_from_double(text, value));
    else
        gs_buffer_printf(out, "%s", isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
}

void gs_number_append_float(gs_buffer *out, float value)
{
    char text[GS_NUMBER_CHARS];
    if (isfinite(value))
        gs_buffer_append(out, text, gs_chars_from_float(text, value));
    else
        gs_number_append_double(out, value);
}
