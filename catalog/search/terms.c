#include "catalog/search/terms.h"

#include "catalog/catalog.h"
#include "catalog/formats/stac.h"
#include "catalog/store/journal.h"
#include "core/text.h"

#include <xxhash.h>

#define FIELD_BREAK " x" /* keeps a phrase from running on into the next field */

enum {
    MAX_MODEL_DIGITS = 2, /* of the number in a name such as "Landsat 10" */
    MAX_PLATFORMS = 1000, /* of one record: OpenSearch would refuse the terms of millions */
};

void gs_terms_append(gs_buffer *out, char kind, uint64_t number)
{
    gs_buffer_append(out, (char[]){' ', kind}, 2);
    for (; number > 0; number /= 32)
        gs_buffer_append(out, &GS_TERM_DIGITS[number % 32], 1);
}

gs_bytes gs_terms_take(gs_bytes *terms)
{
    if (terms->size == 0)
        return *terms;
    const char *start = terms->data + 1, *space = memchr(start, ' ', terms->size - 1);
    size_t size = space ? (size_t)(space - start) : terms->size - 1;
    *terms = (gs_bytes){start + size, terms->size - size - 1};
    return (gs_bytes){start, size};
}

void gs_terms_facet(const char *facet, gs_bytes value, gs_buffer *out)
{
    gs_terms_append(
        out, GS_FACET_TERM,
        XXH3_64bits_withSeed(value.data, value.size, XXH3_64bits(facet, strlen(facet))));
}

/* ---- The start of an id ----
 *
 * A start that ends between two words is a phrase like any other. For those that end within a word,
 * each word of an id has a term: a hash of the words before it, and then the word without its last
 * character. A prefix query on that reads no term of a record that does not match. */

/* `word` lies in `all`, and so does the space before it. */
static void append_id_start(const gs_buffer *all, gs_bytes word, gs_buffer *out)
{
    gs_terms_append(out, GS_ID_START_TERM, XXH3_64bits(all->data, (size_t)(word.data - all->data)));
    gs_buffer_append(out, word.data, word.size);
}

static void add_id_starts(gs_words *words, gs_bytes id, gs_buffer *out)
{
    gs_buffer all = {0};
    gs_words_append_unstemmed(words, id, &all);
    gs_bytes rest = gs_buffer_bytes(&all);
    gs_terms_take(&rest);
    while (rest.size > 0) {
        gs_bytes word = gs_terms_take(&rest);
        word = gs_utf8_start(word, word.size - 1);
        if (word.size > 0)
            append_id_start(&all, word, out);
    }
    gs_buffer_free(&all);
}

/* One word alone is only a word, and "Landsat-1" is a whole name: it must not find "Landsat-10". */
void gs_terms_id_start(gs_words *words, gs_bytes text, gs_buffer *out)
{
    gs_buffer all = {0};
    gs_words_append_unstemmed(words, text, &all);
    gs_bytes last = {0};
    size_t count = 0;
    for (gs_bytes rest = gs_buffer_bytes(&all); rest.size > 0; count++)
        last = gs_terms_take(&rest);
    if (count > 2 || (count == 2 && (!gs_is_digit(*last.data) || last.size > MAX_MODEL_DIGITS)))
        append_id_start(&all, last, out);
    gs_buffer_free(&all);
}

/* ---- Cells ---- */

static void add_cells(const gs_cover *cover, char kind, gs_buffer *out)
{
    for (size_t i = 0; i < cover->count; i++)
        gs_terms_append(out, kind, gs_terms_scaled(cover->cells[i], cover->level));
}

static gs_cover cover_of_row(const gs_batch *rows, size_t row)
{
    gs_journal_list ids = gs_journal_items(rows, GS_JOURNAL_GEOIDS, row);
    gs_cover cover = {.level = (int)gs_journal_long(rows, GS_JOURNAL_GEOID_LEVEL, row)};
    for (size_t i = ids.first; i < ids.end && cover.count < GS_COVER_MAX_CELLS; i++)
        cover.cells[cover.count++] = gs_column_values(ids.items, uint64_t)[i];
    return cover;
}

static void add_place(gs_cover cover, gs_buffer *out)
{
    add_cells(&cover, GS_OWN_CELL_TERM, out);
    /* No search is as coarse as level 1. */
    for (cover = gs_cover_parents(&cover); cover.level > 1; cover = gs_cover_parents(&cover))
        add_cells(&cover, GS_ABOVE_CELL_TERM, out);
}

/* Every term costs a look-up, and every record that is near and does not touch costs a test. */
void gs_terms_touching(gs_cover cover, uint16_t levels, gs_buffer *out)
{
    if (cover.level == 3 && cover.count == GS_COVER_MAX_CELLS)
        return;
    size_t start = out->size;
    if (levels >> (cover.level + 1))
        add_cells(&cover, GS_ABOVE_CELL_TERM, out);
    for (; cover.level > 0; cover = gs_cover_parents(&cover))
        if (levels >> cover.level & 1)
            add_cells(&cover, GS_OWN_CELL_TERM, out);
    if (out->size == start)
        gs_buffer_printf(out, " " GS_NO_TERM);
}

/* ---- Of a record ---- */

static void add_platforms(gs_bytes value, gs_buffer *out)
{
    char *text = gs_strndup(value.data, value.size);
    json_t *names = gs_holds_link(value) ? NULL : gs_stac_platforms(text);
    for (size_t i = 0; i < GS_MIN(json_array_size(names), MAX_PLATFORMS); i++)
        gs_terms_facet("platform", gs_bytes_of(json_string_value(json_array_get(names, i))), out);
    json_decref(names);
    free(text);
}

static void add_value(gs_bytes value, const char *facet, gs_words *words, gs_record_terms *out)
{
    if (value.size == 0)
        return;
    if (facet && strcmp(facet, "platform") == 0)
        add_platforms(value, &out->others);
    else if (facet)
        gs_terms_facet(facet, value, &out->others);
    gs_words_append(words, value, GS_ANY_WORD, &out->words);
    gs_buffer_append(&out->words, FIELD_BREAK, strlen(FIELD_BREAK));
}

void gs_terms_of_row(const gs_batch *rows, size_t row, gs_words *words, gs_record_terms *out)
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
    out->words.size = out->others.size = 0;
    for (size_t i = 0; i < GS_COUNT(fields); i++) {
        gs_journal_column column = fields[i].column;
        if (rows->columns.items[column].type.kind != GS_ARRAY) {
            add_value(gs_journal_bytes(rows, column, row), fields[i].facet, words, out);
            continue;
        }
        gs_journal_list list = gs_journal_items(rows, column, row);
        for (size_t at = list.first; at < list.end; at++)
            add_value(gs_column_bytes(list.items, at), fields[i].facet, words, out);
    }
    gs_words_append(words, gs_journal_bytes(rows, GS_JOURNAL_TITLE, row), GS_TITLE_WORD,
                    &out->words);
    add_id_starts(words, gs_journal_bytes(rows, GS_JOURNAL_ID, row), &out->others);

    gs_bytes kind = gs_journal_bytes(rows, GS_JOURNAL_KIND, row),
             source = gs_journal_bytes(rows, GS_JOURNAL_PROVIDER, row);
    gs_terms_facet("kind", kind, &out->others);
    if (source.data)
        gs_terms_facet("source", source, &out->others);
    /* Collections are few, and their vast extents would add levels to every search for Items. */
    out->cover =
        gs_bytes_equal(kind, gs_bytes_of(GS_ITEM)) ? cover_of_row(rows, row) : (gs_cover){0};
    if (out->cover.count > 0)
        add_place(out->cover, &out->others);
}

void gs_record_terms_free(gs_record_terms *terms)
{
    gs_buffer_free(&terms->words);
    gs_buffer_free(&terms->others);
}
