/* What a record is indexed under in both back ends, and what a search asks them for. A term is a
 * run of letters and digits, whose first letter gives its kind. Each is written after a space. */
#pragma once
#include "catalog/cover.h"
#include "catalog/search/words.h"
#include "core/batch.h"
#include "core/json.h"

/* No record has it. */
#define GS_NO_TERM "n"

/* The first letters of words. Each word of a title is indexed under both. */
#define GS_ANY_WORD "w"
#define GS_TITLE_WORD "t"

/* Those of the other kinds. */
enum {
    GS_FACET_TERM = 'f',
    GS_ID_START_TERM = 'i',
    GS_OWN_CELL_TERM = 'c',   /* of the record's own cover */
    GS_ABOVE_CELL_TERM = 'a', /* a cell that holds those */

    /* Only SQLite has these. */
    GS_BUCKET_TERM = 'b',
    GS_REVISIONS_TERM = 'r',
    GS_AREA_TERM = 'l',
};

#define GS_TERM_DIGITS "0123456789abcdefghijklmnopqrstuv"

/* Appends the term of that kind for a number, in base 32. */
void gs_terms_append(gs_buffer *out, char kind, uint64_t number);

/* One number for a cell or a bucket of time together with its size, which is below 16. */
static inline uint64_t gs_terms_scaled(uint64_t number, int scale)
{
    return number << 4U | (unsigned)scale;
}

typedef struct {
    gs_buffer words; /* in order, so that phrases can be found */
    gs_buffer others;
    gs_cover cover; /* empty for a Collection */
} gs_record_terms;

/* Of a record in the journal's `rows`. Reuses the buffers of `out`. */
void gs_terms_of_row(const gs_batch *rows, size_t row, gs_words *words, gs_record_terms *out);
void gs_record_terms_free(gs_record_terms *terms);

/* ---- For a search ---- */

/* The facets are "kind", "id", "collection", "source", "platform" and "theme". */
void gs_terms_facet(const char *facet, gs_bytes value, gs_buffer *out);

/* The terms of which an Item that touches `cover` has one, or none if that is the whole globe.
 * `levels` has a bit for each level of cell that Items may have. They only narrow the search. */
void gs_terms_touching(gs_cover cover, uint16_t levels, gs_buffer *out);

/* The start of a term of each record whose id begins with `text` and goes on in mid-word. Nothing
 * if `text` is not to be taken for the start of an id. */
void gs_terms_id_start(gs_words *words, gs_bytes text, gs_buffer *out);

/* Moves `terms` past its first term, which it gives without the space. Empty if there is none. */
gs_bytes gs_terms_take(gs_bytes *terms);

/* ---- The free-text parameter "q" ---- */

/* An array with an expression for each rank of match, the best first; the last takes in all the
 * others. The caller releases it. An expression is one of these:
 *
 *     {"phrase": " TERM TERM"}    the terms, next to each other
 *     {"prefix": "TERM"}          any term that starts so
 *     {"any": [...]}              any of the expressions
 *     {"all": [...], "none": [...]}    one of the two lists may be empty
 */
gs_status gs_free_text_ranks(const char *query, json_t **out, gs_error *err);
