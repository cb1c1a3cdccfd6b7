/* Cell keys, whatever their type: 7, 7.0, "7" and "007" are one key, as are "262-01" and "262-1".
 */
#pragma once
#include "index/cell/digest.h"

/* Scratch space, empty when zeroed. */
typedef struct {
    gs_buffer text, key;
} gs_key_speller;

/* Appends a value as people write it, a whole number without a fraction. */
void gs_key_append_text(gs_buffer *out, const gs_column *column, size_t row);

/* False unless the value is a whole number in a numeric column. */
bool gs_key_as_long(const gs_column *column, size_t row, int64_t *out);

/* The one spelling of a key that is not null, valid until `speller` is next used. Spellings sort
 * bytewise as keys do: part by part, numbers by value and before text. */
gs_bytes gs_key_spell(gs_key_speller *speller, const gs_column *column, size_t row);
void gs_key_speller_free(gs_key_speller *speller);

/* A digest for each of `rows` rows, over all the columns together. The caller frees them. */
gs_digest *gs_digest_rows(const gs_column *const *columns, size_t column_count, size_t rows);
