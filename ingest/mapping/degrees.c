#include "ingest/mapping/degrees.h"

#include "core/number.h"
#include "core/text.h"

#include <ctype.h>
#include <math.h>

enum {
    DEGREES,
    MINUTES,
    SECONDS,
    PARTS,
    MAX_WHOLE_DIGITS = 3, /* NMEA's 00030.0 is half a degree, and must not be read as 30 */
    MAX_PART_BYTES = 24,
};

static bool take(gs_bytes *text, const char *start)
{
    size_t size = strlen(start);
    if (text->size < size || memcmp(text->data, start, size) != 0)
        return false;
    *text = gs_text_trim((gs_bytes){text->data + size, text->size - size});
    return true;
}

/* 1 or -1, or 0 if the text does not start with one of the letters. */
static int take_hemisphere(gs_bytes *text, const char *hemispheres)
{
    const char *found =
        text->size > 0 && *text->data ? strchr(hemispheres, toupper((uint8_t)*text->data)) : NULL;
    if (!found)
        return 0;
    take(text, (char[]){*text->data, '\0'});
    return (found - hemispheres) % 2 ? -1 : 1;
}

/* The part that the mark ends, or -1 if the text starts with none. */
static int take_mark(gs_bytes *text, int part)
{
    /* Two marks for minutes make one for seconds, so those come first. */
    static const struct {
        const char *mark;
        int part;
    } marks[] = {
        {"''", SECONDS}, {"’’", SECONDS}, {"′′", SECONDS}, {"\"", SECONDS}, {"″", SECONDS},
        {"”", SECONDS},  {"'", MINUTES},  {"′", MINUTES},  {"’", MINUTES},  {"°", DEGREES},
        {"º", DEGREES},  {"˚", DEGREES},  {"d", DEGREES},
    };
    for (size_t i = 0; i < GS_COUNT(marks); i++)
        if (take(text, marks[i].mark))
            return marks[i].part;
    return take(text, ":") ? part : -1;
}

static double take_number(gs_bytes *text, bool *is_whole)
{
    char copy[MAX_PART_BYTES + 1] = "";
    size_t size = 0;
    for (; size < GS_MIN(text->size, (size_t)MAX_PART_BYTES); size++) {
        char next = text->data[size];
        if (!gs_is_digit(next) && next != '.' && next != ',')
            break;
        copy[size] = (char)(next == ',' ? '.' : next);
    }
    *text = gs_text_trim((gs_bytes){text->data + size, text->size - size});
    gs_number number;
    if (strcspn(copy, ".") > MAX_WHOLE_DIGITS || !gs_number_scan((gs_bytes){copy, size}, &number))
        return NAN;
    *is_whole = number.is_integer;
    return gs_number_nearest(&number);
}

double gs_degrees_parse(gs_bytes text, const char *hemispheres)
{
    text = gs_text_trim(text);
    int sign = take(&text, "-") || take(&text, "\u2212") ? -1 : 0;
    int before = sign ? 0 : take_hemisphere(&text, hemispheres), count = 0;
    double parts[PARTS] = {0};
    bool is_whole = true, has_mark = false;
    for (; count < PARTS && is_whole && text.size > 0 && gs_is_digit(*text.data); count++) {
        parts[count] = take_number(&text, &is_whole);
        int marked = take_mark(&text, count);
        if (marked >= 0 && marked != count)
            return NAN;
        has_mark |= marked >= 0;
    }
    int after = sign || before ? 0 : take_hemisphere(&text, hemispheres);
    bool is_angle = count > 0 && (has_mark || before || after || count == PARTS);
    if (!is_angle || text.size > 0 || parts[MINUTES] >= 60 || parts[SECONDS] > 60)
        return NAN;
    double degrees = count == 1
                         ? parts[DEGREES]
                         : (parts[DEGREES] * 3600 + parts[MINUTES] * 60 + parts[SECONDS]) / 3600;
    return sign + before + after < 0 ? -degrees : degrees;
}
