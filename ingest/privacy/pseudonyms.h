/* Replaces a field's values by their keyed hashes, wherever in a record it lies. */
#pragma once
#include "core/column.h"

typedef struct gs_pseudonyms gs_pseudonyms;

/* Belongs to one thread at a time. */
gs_pseudonyms *gs_pseudonyms_new(const char *key);
void gs_pseudonyms_free(gs_pseudonyms *pseudonyms);

/* An id in the form that is hashed, which is the same whether it comes as text or as any kind of
 * number. It is empty if there is none. The second is for a row that is not null. */
gs_bytes gs_id_plain(gs_bytes text);
gs_bytes gs_id_at(const gs_column *column, size_t row, gs_buffer *scratch);

typedef struct {
    char text[33];
} gs_pseudonym;

/* The first half of HMAC-SHA-256, in hexadecimal. */
gs_pseudonym gs_pseudonym_of(gs_pseudonyms *pseudonyms, gs_bytes id);

/* Each of `fields` is a name, or names joined by dots that lead through structs, unions, arrays and
 * JSON text. Sets `found[i]` if the field `i` leads to anything. A value that several lead to is
 * hashed once. */
gs_status gs_pseudonyms_replace(gs_pseudonyms *pseudonyms, gs_columns *columns,
                                const gs_strings *fields, bool *found, gs_error *err);

/* Whether it is a column of ours, which a private field such as "eventTime" only resembles. */
bool gs_pseudonyms_skip(const gs_column *column);

/* Whether `field` leads to or into a column that is not ours. */
bool gs_pseudonyms_reach(const gs_column *column, const char *field);
