#include "ingest/mapping/time_zone.h"

#include "core/text.h"
#include "ingest/mapping/time_text.h"

#include <unicode/ucal.h>
#include <unicode/ustring.h>

enum {
    MAX_NAME = 64,
    REMEMBERED = 1024,
};

#define MINUTE_US (60 * GS_SECOND_US)

struct gs_time_zone {
    UCalendar *calendar; /* NULL for a fixed offset */
    int64_t offset_us;
    /* Asking ICU costs more than the rest of a row, and offsets change on a whole minute. */
    struct {
        int64_t minute, offset_us;
        bool known;
    } recent[REMEMBERED];
};

/* ICU takes these, but reads BST as Bangladesh and IST as India. */
static bool is_ambiguous_abbreviation(gs_bytes name)
{
    return name.size == 3 && !gs_text_is_word(name, "CET") && !gs_text_is_word(name, "EET") &&
           !gs_text_is_word(name, "WET");
}

static UCalendar *open_calendar(const char *name)
{
    if (strlen(name) >= MAX_NAME || is_ambiguous_abbreviation(gs_bytes_of(name)))
        return NULL;
    UChar id[MAX_NAME], canonical[MAX_NAME];
    UErrorCode code = U_ZERO_ERROR;
    UBool in_database = false;
    u_strFromUTF8(id, MAX_NAME, NULL, name, -1, &code);
    ucal_getCanonicalTimeZoneID(id, -1, canonical, MAX_NAME, &in_database, &code);
    return U_SUCCESS(code) && in_database ? ucal_open(id, -1, "", UCAL_GREGORIAN, &code) : NULL;
}

gs_status gs_time_zone_open(const char *name, gs_time_zone **out, gs_error *err)
{
    int64_t offset_us = 0;
    UCalendar *calendar = NULL;
    if (!gs_time_scan_offset(gs_bytes_of(name), &offset_us)) {
        calendar = open_calendar(name);
        if (!calendar)
            return gs_fail(err, GS_BAD_CONFIG,
                           "unknown time zone \"%s\"; give a name from the tz database, such as "
                           "Europe/Dublin, or an offset, such as +05:30",
                           name);
    }
    *out = gs_alloc(1, sizeof **out);
    (*out)->calendar = calendar;
    (*out)->offset_us = offset_us;
    return GS_OK;
}

void gs_time_zone_close(gs_time_zone *zone)
{
    if (zone && zone->calendar)
        ucal_close(zone->calendar);
    free(zone);
}

static int64_t ask_offset_us(UCalendar *calendar, int64_t minute)
{
    UErrorCode code = U_ZERO_ERROR;
    int32_t standard_ms = 0, summer_ms = 0;
    ucal_setMillis(calendar, (double)minute * 60000, &code);
    ucal_getTimeZoneOffsetFromLocal(calendar, UCAL_TZ_LOCAL_FORMER, UCAL_TZ_LOCAL_FORMER,
                                    &standard_ms, &summer_ms, &code);
    return (int64_t)(standard_ms + summer_ms) * 1000;
}

int64_t gs_time_zone_to_utc(gs_time_zone *zone, int64_t clock_us)
{
    if (!zone->calendar)
        return clock_us - zone->offset_us;
    int64_t minute = gs_floor_divide(clock_us, MINUTE_US);
    size_t slot = (uint64_t)minute % REMEMBERED;
    if (!zone->recent[slot].known || zone->recent[slot].minute != minute) {
        zone->recent[slot].minute = minute;
        zone->recent[slot].offset_us = ask_offset_us(zone->calendar, minute);
        zone->recent[slot].known = true;
    }
    return clock_us - zone->recent[slot].offset_us;
}
