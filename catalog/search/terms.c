#include "catalog/search/terms.h"

#include "catalog/catalog.h"
#include "catalog/formats/stac.h"
#include "catalog/store/journal.h"

#include <xxhash.h>

/* The years 0 and 10000. */
#define FIRST_TIME_US (-62167219200 * GS_SECOND_US)
#define LAST_TIME_US (253402300800 * GS_SECOND_US)

/* The first letter of each kind of term. */
#define FACET 'f'
#define OWN_CELL 'c'   /* of the record's own cover */
#define ABOVE_CELL 'a' /* one that holds those */
#define BUCKET 'b'
#define REVISIONS 'r'
#define AREA 'l'
#define WIDE_AREA "lzz"
#define FIELD_BREAK " x" /* keeps a phrase from running on into the next field */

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
    return (age_us(time_us) + 1) * GS_POSITIONS_PER_US;
}

static const char digits[] = "0123456789abcdefghijklmnopqrstuv";

static void append_term(gs_buffer *out, char kind, uint64_t number)
{
    gs_buffer_append(out, (char[]){' ', kind}, 2);
    for (; number > 0; number /= 32)
        gs_buffer_append(out, &digits[number % 32], 1);
}

static uint64_t scaled(uint64_t number, int scale)
{
    return number << 4U | (unsigned)scale;
}

static uint64_t bucket_of(int64_t time_us, int scale)
{
    return scaled((uint64_t)age_us(time_us) >> (BUCKET_BITS + BUCKET_STEP_BITS * scale), scale);
}

static gs_scales flag(int number)
{
    return (gs_scales)1 << number;
}

void gs_terms_facet(const char *facet, gs_bytes value, gs_buffer *out)
{
    append_term(out, FACET,
                XXH3_64bits_withSeed(value.data, value.size, XXH3_64bits(facet, strlen(facet))));
}

/* None if there would be too many. */
static gs_areas areas_of(gs_cover cover)
{
    while (cover.level > AREA_LEVEL)
        cover = gs_cover_parents(&cover);
    gs_areas areas = {
        .count = cover.level == AREA_LEVEL && cover.count <= GS_MAX_AREAS ? cover.count : 0};
    for (size_t i = 0; i < areas.count; i++)
        memcpy(areas.names[i],
               (char[]){AREA, digits[cover.cells[i] / 32 % 32], digits[cover.cells[i] % 32]}, 3);
    return areas;
}

static void add_wide_area(gs_areas *areas)
{
    memcpy(areas->names[areas->count++], WIDE_AREA, sizeof WIDE_AREA);
}

/* ---- Of a record ---- */

static void repeat_in_area(gs_bytes words, const char *area, gs_buffer *out)
{
    for (size_t i = 0; i < words.size; i++) {
        gs_buffer_append(out, &words.data[i], 1);
        if (words.data[i] == ' ')
            gs_buffer_append(out, area, strlen(area));
    }
}

static void add_place(const gs_batch *rows, size_t row, gs_bytes words, gs_scales *scales,
                      gs_buffer *out)
{
    gs_journal_list ids = gs_journal_items(rows, GS_JOURNAL_GEOIDS, row);
    gs_cover cover = {.level = (int)gs_journal_long(rows, GS_JOURNAL_GEOID_LEVEL, row)};
    for (size_t i = ids.first; i < ids.end && cover.count < GS_COVER_MAX_CELLS; i++)
        cover.cells[cover.count++] = gs_column_values(ids.items, uint64_t)[i];
    if (cover.count == 0)
        return;
    gs_areas areas = areas_of(cover);
    *scales |= flag(cover.level) | (areas.count == 0 ? flag(WIDE_FLAG) : 0);
    if (areas.count == 0)
        add_wide_area(&areas);
    for (size_t i = 0; i < areas.count; i++)
        repeat_in_area(words, areas.names[i], out);

    /* No search is as coarse as level 1. */
    for (char kind = OWN_CELL; kind == OWN_CELL || cover.level > 1; kind = ABOVE_CELL) {
        for (size_t i = 0; i < cover.count; i++)
            append_term(out, kind, scaled(cover.cells[i], cover.level));
        cover = gs_cover_parents(&cover);
    }
}

static void add_buckets(const gs_batch *rows, size_t row, gs_scales *scales, gs_buffer *out)
{
    int64_t start_us = gs_journal_long(rows, GS_JOURNAL_START, row),
            end_us = gs_journal_long(rows, GS_JOURNAL_END, row);
    /* The other half of the slack is for records of one time, which push each other's positions. */
    if (end_us - start_us <= GS_SLACK_US / 2)
        return;
    int scale = 0;
    while ((end_us - start_us) >> (BUCKET_BITS + BUCKET_STEP_BITS * scale) > 0)
        scale++;
    append_term(out, BUCKET, bucket_of(start_us, scale));
    append_term(out, BUCKET, bucket_of(end_us, scale));
    *scales |= flag(FIRST_BUCKET_FLAG + scale);
    if (gs_journal_long(rows, GS_JOURNAL_DATETIME, row) - start_us > GS_SLACK_US / 2)
        *scales |= flag(TIMED_LATER_FLAG);
}

static void add_platforms(gs_bytes value, gs_buffer *out)
{
    char *text = gs_strndup(value.data, value.size);
    json_t *names = gs_holds_link(value) ? NULL : gs_stac_platforms(text);
    for (size_t i = 0; i < json_array_size(names); i++)
        gs_terms_facet("platform", gs_bytes_of(json_string_value(json_array_get(names, i))), out);
    json_decref(names);
    free(text);
}

static void add_value(gs_bytes value, const char *facet, gs_words *words, gs_buffer *text,
                      gs_buffer *out)
{
    if (value.size == 0)
        return;
    if (facet && strcmp(facet, "platform") == 0)
        add_platforms(value, out);
    else if (facet)
        gs_terms_facet(facet, value, out);
    gs_words_append(words, value, GS_ANY_WORD, text);
    gs_buffer_append(text, FIELD_BREAK, strlen(FIELD_BREAK));
}

void gs_terms_of_row(const gs_batch *rows, size_t row, gs_words *words, gs_scales *scales,
                     gs_buffer *out)
{
    static const struct {
        gs_journal_column column;
        const char *facet;
    } fields[] = {
        {GS_JOURNAL_ID, "id"},
        {GS_JOURNAL_COLLECTION, "collection"},
        {GS_JOURNAL_PLATFORM, "platform"},
        {GS_JOURNAL_TITLE, NULL},
        {GS_JOURNAL_DESCRIPTION, NULL},
        {GS_JOURNAL_KEYWORDS, NULL},
        {GS_JOURNAL_INSTRUMENTS, NULL},
        {GS_JOURNAL_THEMES, "theme"},
    };
    gs_buffer text = {0};
    for (size_t i = 0; i < GS_COUNT(fields); i++) {
        gs_journal_column column = fields[i].column;
        if (rows->columns.items[column].type.kind != GS_ARRAY) {
            add_value(gs_journal_bytes(rows, column, row), fields[i].facet, words, &text, out);
            continue;
        }
        gs_journal_list list = gs_journal_items(rows, column, row);
        for (size_t at = list.first; at < list.end; at++)
            add_value(gs_column_bytes(list.items, at), fields[i].facet, words, &text, out);
    }
    gs_words_append(words, gs_journal_bytes(rows, GS_JOURNAL_TITLE, row), GS_TITLE_WORD, &text);
    gs_buffer_append(out, text.data, text.size);

    gs_bytes kind = gs_journal_bytes(rows, GS_JOURNAL_KIND, row),
             source = gs_journal_bytes(rows, GS_JOURNAL_PROVIDER, row);
    gs_terms_facet("kind", kind, out);
    if (source.data)
        gs_terms_facet("source", source, out);
    append_term(out, REVISIONS,
                (uint64_t)gs_journal_long(rows, GS_JOURNAL_REVISION, row) >> REVISION_BITS);
    /* Collections are few, and their vast extents would add scales to every search for Items. */
    if (gs_bytes_equal(kind, gs_bytes_of(GS_ITEM))) {
        add_place(rows, row, gs_buffer_bytes(&text), scales, out);
        add_buckets(rows, row, scales, out);
    }
    gs_buffer_free(&text);
}

/* ---- For a search ---- */

static void add_alternative(gs_buffer *out, size_t start, char kind, uint64_t number)
{
    if (out->size > start)
        gs_buffer_printf(out, " OR");
    append_term(out, kind, number);
}

/* Every term costs a look-up, and every record that is near and does not touch costs a test. */
void gs_terms_touching(const GEOSGeometry *shape, gs_scales scales, gs_areas *areas, gs_buffer *out)
{
    gs_cover cover = gs_cover_of(shape, GS_COVER_MAX_CELLS);
    gs_areas own = areas_of(cover);
    if (own.count > 0 && scales & flag(WIDE_FLAG))
        add_wide_area(&own);
    if (own.count > 0)
        *areas = own;
    if (cover.level == 3 && cover.count == GS_COVER_MAX_CELLS)
        return;
    size_t start = out->size;
    if (scales >> (cover.level + 1) & (flag(FIRST_BUCKET_FLAG - cover.level - 1) - 1))
        for (size_t i = 0; i < cover.count; i++)
            add_alternative(out, start, ABOVE_CELL, scaled(cover.cells[i], cover.level));
    for (; cover.level > 0; cover = gs_cover_parents(&cover))
        for (size_t i = 0; i < cover.count && scales & flag(cover.level); i++)
            add_alternative(out, start, OWN_CELL, scaled(cover.cells[i], cover.level));
    if (out->size == start)
        gs_buffer_printf(out, GS_NO_TERM);
}

void gs_terms_revised(int64_t after, int64_t last, gs_buffer *out)
{
    uint64_t first = (uint64_t)(after + 1) >> REVISION_BITS, end = (uint64_t)last >> REVISION_BITS;
    for (size_t start = out->size; first <= end && end - first < MAX_REVISION_TERMS; first++)
        add_alternative(out, start, REVISIONS, first);
}

bool gs_terms_lasting(int64_t time_us, bool timed_later, gs_scales scales, gs_buffer *out)
{
    size_t start = out->size;
    for (int scale = 0; scale < BUCKET_SCALES; scale++)
        if (scales & flag(FIRST_BUCKET_FLAG + scale) &&
            (!timed_later || scales & flag(TIMED_LATER_FLAG)))
            add_alternative(out, start, BUCKET, bucket_of(time_us, scale));
    return out->size > start;
}
