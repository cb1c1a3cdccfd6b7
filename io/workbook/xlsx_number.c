#include "io/workbook/xlsx_number.h"

#include "core/number.h"
#include "core/timestamp.h"

#include <math.h>

/* Days from each system's day 0 to 1970. The first holds from March 1900, after its false leap day.
 */
enum {
    DAYS_FROM_1900 = 25569,
    DAYS_FROM_1904 = 24107,
    LAST_DAY = 2958465, /* of the year 9999 */
};

unsigned gs_xlsx_builtin_format(long id)
{
    if ((id >= 18 && id <= 21) || (id >= 32 && id <= 35) || (id >= 45 && id <= 47))
        return GS_SHOWS_TIME;
    if ((id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58))
        return GS_SHOWS_DATE;
    return id == 22 ? GS_SHOWS_DATE | GS_SHOWS_TIME : 0;
}

unsigned gs_xlsx_custom_format(const char *code)
{
    unsigned shows = 0;
    for (const char *at = code; *at; at += *at != '\0') {
        /* Literal text, a colour or a locale may have any letters. */
        if (*at == '"' || *at == '[')
            at = strchrnul(at + 1, *at == '"' ? '"' : ']');
        else if (strchr("\\_*", *at))
            at++;
        else if (strchr("yYdD", *at))
            shows |= GS_SHOWS_DATE;
        else if (strchr("hHsS", *at))
            shows |= GS_SHOWS_TIME;
    }
    return shows;
}

void gs_xlsx_append_number(gs_buffer *csv, double value, unsigned shows, bool counts_from_1904)
{
    if (!shows || !(value >= 0 && value < LAST_DAY + 1)) {
        if (value == trunc(value) && fabs(value) <= (double)GS_EXACT_IN_DOUBLE)
            gs_number_append_int64(csv, (int64_t)value);
        else
            gs_number_append_double(csv, value);
        return;
    }
    int64_t time_us = llround(value * (double)GS_DAY_US / 1000) * 1000;
    gs_timestamp_text written = gs_timestamp_format(
        time_us - (counts_from_1904 ? DAYS_FROM_1904 : DAYS_FROM_1900) * GS_DAY_US);
    char *clock = strchr(written.text, 'T');
    *strchr(clock, 'Z') = '\0';
    *clock = shows == GS_SHOWS_DATE && time_us % GS_DAY_US == 0 ? '\0' : ' ';
    gs_buffer_printf(csv, "%s", shows == GS_SHOWS_TIME && value < 1 ? clock + 1 : written.text);
}
