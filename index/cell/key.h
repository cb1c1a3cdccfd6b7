/* Cell keys of any type: 7, 7.0, "7" and "007" are one key, as are "262-01" and "262-1". */
#pragma once
#include "index/cell/digest.h"

/* Scratch space, empty when zeroed. */
typedef struct {
    gs_buffer text, key;
} gs_key_encoder;

/* Appends a value as people write it, a whole number without a fraction. */
void gs_key_append_text(gs_buffer *out, const gs_column *column, size_t row);

/* False unless the value is a whole number in a numeric column. */
bool gs_key_as_long(const gs_column *column, size_t row, int64_t *out);

/* The canonical encoding of a key that is not null, valid until `encoder` is next used. Encodings
 * sort bytewise as keys do: part by part, numbers by value and before text. */
gs_bytes gs_key_encode(gs_key_encoder *encoder, const gs_column *column, size_t row);
void gs_key_encoder_free(gs_key_encoder *encoder);

/* A digest for each of `rows` rows, over all the columns together. The caller frees them. */
gs_digest *gs_digest_rows(const gs_column *const *columns, size_t column_count, size_t rows);
