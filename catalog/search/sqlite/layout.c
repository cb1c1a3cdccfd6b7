#include "catalog/search/sqlite/layout.h"

#include "catalog/catalog.h"

/* The years 0 and 10000. */
#define FIRST_TIME_US (-62167219200 * GS_SECOND_US)
#define LAST_TIME_US (253402300800 * GS_SECOND_US - 1)

enum {
    /* Buckets are 2.4 hours long at the first scale, and 8 times longer at each of the next. */
    BUCKET_BITS = 33,
    BUCKET_STEP_BITS = 3,
    BUCKET_SCALES = 10,

    /* Bits of gs_scales, after one for each level of cell. */
    FIRST_BUCKET_FLAG = 16,
    TIMED_LATER_FLAG = FIRST_BUCKET_FLAG + BUCKET_SCALES,
    WIDE_FLAG,

    AREA_LEVEL = 5,
    REVISION_BITS = 10,
    MAX_REVISION_TERMS = 256,
};

static int64_t age_us(int64_t time_us)
{
    return LAST_TIME_US - GS_MAX(FIRST_TIME_US, GS_MIN(time_us, LAST_TIME_US));
}

int64_t gs_position_of(int64_t time_us)
{
    return (age_us(time_us) / GS_SECOND_US + 1) * GS_POSITIONS_PER_SECOND;
}

static gs_scales flag(int number)
{
    return (gs_scales)1 << number;
}

/* ---- Areas ---- */

/* Every name has three characters, so that it cannot run into the word after it. */
static void add_area(gs_areas *areas, char high, char low)
{
    memcpy(areas->names[areas->count++], (char[]){GS_AREA_TERM, high, low}, 3);
}

static void add_wide_area(gs_areas *areas)
{
    add_area(areas, 'z', 'z');
}

/* None if there would be too many. */
static gs_areas areas_of(gs_cover cover)
{
    while (cover.level > AREA_LEVEL)
        cover = gs_cover_parents(&cover);
    gs_areas areas = {0};
    if (cover.level == AREA_LEVEL && cover.count <= GS_MAX_AREAS)
        for (size_t i = 0; i < cover.count; i++)
            add_area(&areas, GS_TERM_DIGITS[cover.cells[i] / 32 % 32],
                     GS_TERM_DIGITS[cover.cells[i] % 32]);
    return areas;
}

gs_areas gs_areas_touching(gs_cover cover, gs_scales scales)
{
    gs_areas areas = areas_of(cover);
    if (areas.count > 0 && scales & flag(WIDE_FLAG))
        add_wide_area(&areas);
    return areas;
}

void gs_terms_in_area(gs_bytes words, const char *area, gs_buffer *out)
{
    while (words.size > 0) {
        gs_bytes word = gs_terms_take(&words);
        gs_buffer_append(out, " ", 1);
        gs_buffer_append(out, area, strlen(area));
        gs_buffer_append(out, word.data, word.size);
    }
}

static void add_areas(const gs_record_terms *terms, gs_scales *scales, gs_buffer *out)
{
    gs_areas areas = areas_of(terms->cover);
    *scales |= flag(terms->cover.level) | (areas.count == 0 ? flag(WIDE_FLAG) : 0);
    if (areas.count == 0)
        add_wide_area(&areas);
    for (size_t i = 0; i < areas.count; i++)
        gs_terms_in_area(gs_buffer_bytes(&terms->words), areas.names[i], out);
}

/* ---- Buckets of time ---- */

static void append_bucket(int64_t time_us, int scale, gs_buffer *out)
{
    uint64_t bucket = (uint64_t)age_us(time_us) >> (BUCKET_BITS + BUCKET_STEP_BITS * scale);
    gs_terms_append(out, GS_BUCKET_TERM, gs_terms_scaled(bucket, scale));
}

static void add_buckets(const gs_entry *item, gs_scales *scales, gs_buffer *out)
{
    /* The other half of the slack is for the records that a full second passes on to the next. */
    int64_t length_us = item->end_us - item->start_us;
    if (length_us <= GS_SLACK_US / 2)
        return;
    int scale = 0;
    while (length_us >> (BUCKET_BITS + BUCKET_STEP_BITS * scale) > 0)
        scale++;
    append_bucket(item->start_us, scale, out);
    append_bucket(item->end_us, scale, out);
    *scales |= flag(FIRST_BUCKET_FLAG + scale);
    if (item->time_us - item->start_us > GS_SLACK_US / 2)
        *scales |= flag(TIMED_LATER_FLAG);
}

void gs_terms_lasting(int64_t time_us, bool timed_later, gs_scales scales, gs_buffer *out)
{
    for (int scale = 0; scale < BUCKET_SCALES; scale++)
        if (scales & flag(FIRST_BUCKET_FLAG + scale) &&
            (!timed_later || scales & flag(TIMED_LATER_FLAG)))
            append_bucket(time_us, scale, out);
}

/* ---- Revisions, and the whole ---- */

void gs_terms_revised(int64_t after, int64_t last, gs_buffer *out)
{
    uint64_t first = (uint64_t)(after + 1) >> REVISION_BITS, end = (uint64_t)last >> REVISION_BITS;
    for (; first <= end && end - first < MAX_REVISION_TERMS; first++)
        gs_terms_append(out, GS_REVISIONS_TERM, first);
}

void gs_layout_terms(const gs_entry *entry, const gs_record_terms *terms, gs_scales *scales,
                     gs_buffer *out)
{
    gs_buffer_append(out, terms->words.data, terms->words.size);
    gs_buffer_append(out, terms->others.data, terms->others.size);
    gs_terms_revised(entry->revision - 1, entry->revision, out);
    if (terms->cover.count > 0)
        add_areas(terms, scales, out);
    if (gs_bytes_equal(entry->kind, gs_bytes_of(GS_ITEM)))
        add_buckets(entry, scales, out);
}
