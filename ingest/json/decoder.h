/* JSON objects to columns. The decoder collects rows until they are taken.
 *
 * Each key is a column, marked `guessed`, of the narrowest type that holds every value of the batch
 * exactly: null, boolean, long, double, or else string, with each value's own text. */
#pragma once
#include "core/batch.h"

typedef struct gs_json_decoder gs_json_decoder;

gs_json_decoder *gs_json_decoder_new(void);
void gs_json_decoder_free(gs_json_decoder *decoder);

/* Makes room for a batch of about so many records, and bytes of them. */
void gs_json_decoder_expect(gs_json_decoder *decoder, size_t rows, size_t bytes);

/* Adds the row that `record` holds. On GS_BAD_INPUT nothing is added and `err` has the reason. */
gs_status gs_json_decode(gs_json_decoder *decoder, gs_bytes record, gs_error *err);

/* Whether the rows are so large or so wide that they must be taken before another is added. */
bool gs_json_decoder_is_full(const gs_json_decoder *decoder);

/* Hands the collected rows to the caller. The next batch finds its columns afresh. */
gs_batch gs_json_decoder_take(gs_json_decoder *decoder);
