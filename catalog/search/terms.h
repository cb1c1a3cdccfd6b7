/* What a record is indexed under, and what a search asks the index for.
 *
 * FTS5 keeps each term's records in order of row id, and a record's row id is its position: its
 * time, counted backwards. So matches come newest first, a period is a range of positions, and a
 * page is found without looking at the matches that follow it.
 *
 * Places are terms for GeoSOT cells. A record that lasts long, and so may overlap a period that its
 * position lies outside of, also has terms for buckets of time. Both only narrow the candidates. */
#pragma once
#include "catalog/cover.h"
#include "catalog/search/words.h"
#include "core/batch.h"
#include "core/timestamp.h"

/* No record has it. */
#define GS_NO_TERM "n"

/* Prefixes of words. Each word of a title is indexed under both. */
#define GS_ANY_WORD "w"
#define GS_TITLE_WORD "t"

/* An Item's words are indexed again for each area, of 16 degrees, that it lies in, with the area's
 * name before their prefix. A search of a small place thus never meets the uses of its words in the
 * rest of the world. Items that lie in many areas have one of their own instead. */
enum {
    GS_MAX_AREAS = 4
};

typedef struct {
    size_t count;
    char names[GS_MAX_AREAS + 1][4];
} gs_areas;

/* The positions from that of a time on, which are free for the records of that time. */
enum {
    GS_POSITIONS_PER_US = 16
};

/* A position lies no further than this from either end of a record that has no time buckets. */
#define GS_SLACK_US (120 * GS_SECOND_US)

int64_t gs_position_of(int64_t time_us);

/* Which sizes of cell and bucket any record uses, so that a search need not ask for the others. */
typedef uint64_t gs_scales;

/* Appends the terms of a record in the journal's `rows`, and adds to `*scales`. */
void gs_terms_of_row(const gs_batch *rows, size_t row, gs_words *words, gs_scales *scales,
                     gs_buffer *out);

/* ---- For a search. Each appends an FTS5 expression. ---- */

/* The facets are "kind", "id", "collection", "source", "platform" and "theme". */
void gs_terms_facet(const char *facet, gs_bytes value, gs_buffer *out);

/* These may append nothing, where terms would not narrow the search. `areas` is set, if the shape
 * is small, to those that an Item which touches it has one of. */
void gs_terms_touching(const GEOSGeometry *shape, gs_scales scales, gs_areas *areas,
                       gs_buffer *out);
void gs_terms_revised(int64_t after, int64_t last, gs_buffer *out);

/* For the long records that last through an instant, and whose own time is well before it or,
 * with `timed_later`, well after. False if there are none. */
bool gs_terms_lasting(int64_t time_us, bool timed_later, gs_scales scales, gs_buffer *out);

/* ---- The free-text parameter "q", as FTS5 expressions ---- */

/* Adds an FTS5 expression for each rank of match, the best first; the last takes in all the others.
 * Records that a query of exclusions alone starts from have the term `everything`. */
gs_status gs_free_text_ranks(const char *query, const char *everything, const gs_areas *areas,
                             gs_strings *out, gs_error *err);
