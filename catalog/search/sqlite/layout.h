/* How records lie in FTS5, and the terms that only this back end has.
 *
 * FTS5 keeps each term's records in order of row id, and a record's row id is its position. Each
 * second has a block of positions, and later seconds come first. So matches come newest first, but
 * for those of one second, a period is a range of positions, and a page is found without looking at
 * the matches that follow it.
 *
 * A record that lasts long, and so may overlap a period that its position lies outside of, also has
 * terms for buckets of time. They only narrow the candidates. */
#pragma once
#include "catalog/search/entry.h"
#include "catalog/search/terms.h"

/* As many as ten thousand years leave room for. */
#define GS_POSITIONS_PER_SECOND INT64_C(25000000)

/* The first position of the second in which a time lies. */
int64_t gs_position_of(int64_t time_us);

/* A position lies no further than this from either end of a record that has no time buckets. */
#define GS_SLACK_US (120 * GS_SECOND_US)

/* An Item's words are indexed again for each area, of 16 degrees, that it lies in, with the area's
 * name before them. A search of a small place thus never meets the uses of its words in the rest of
 * the world. Items that lie in many areas have one of their own instead. */
enum {
    GS_MAX_AREAS = 4
};

typedef struct {
    size_t count;
    char names[GS_MAX_AREAS + 1][4];
} gs_areas;

/* Which sizes of cell and bucket any record uses, so that a search need not ask for the others. The
 * low 16 bits are the levels of cells. */
typedef uint64_t gs_scales;

/* Appends all that a record is indexed under, and adds to `*scales`. */
void gs_layout_terms(const gs_entry *entry, const gs_record_terms *terms, gs_scales *scales,
                     gs_buffer *out);

/* ---- For a search ---- */

/* Those of which an Item that touches `cover` has one. None unless the cover is small. */
gs_areas gs_areas_touching(gs_cover cover, gs_scales scales);

void gs_terms_in_area(gs_bytes words, const char *area, gs_buffer *out);

/* Each of these appends terms, of which a match has one. */

/* Nothing if terms would not narrow the search. */
void gs_terms_revised(int64_t after, int64_t last, gs_buffer *out);

/* For the long records that last through an instant, and whose own time is well before it or, with
 * `timed_later`, well after. Nothing if there are none. */
void gs_terms_lasting(int64_t time_us, bool timed_later, gs_scales scales, gs_buffer *out);
