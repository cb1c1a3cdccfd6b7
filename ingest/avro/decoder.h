/* Avro records to columns. The decoder collects rows until they are taken. */
#pragma once
#include "core/batch.h"

typedef struct gs_avro_decoder gs_avro_decoder;

/* `schema` is the writer's, in JSON. `references`, which may be NULL, are schemas that define names
 * it uses, each after those that it needs. GS_BAD_INPUT if its records cannot be stored. */
gs_status gs_avro_decoder_new(gs_bytes schema, const gs_strings *references, gs_avro_decoder **out,
                              gs_error *err);
void gs_avro_decoder_free(gs_avro_decoder *decoder);

/* The rows collected so far; with none, it still has the columns. */
const gs_batch *gs_avro_decoder_rows(const gs_avro_decoder *decoder);

/* Adds the row that `record` holds. On GS_BAD_INPUT nothing is added and `err` has the reason. */
gs_status gs_avro_decode(gs_avro_decoder *decoder, gs_bytes record, gs_error *err);

/* The same for the first record of `block`, which is moved past it even on GS_BAD_INPUT. GS_FAILED
 * means that the record's end cannot be found, so the rest of the block cannot be read. */
gs_status gs_avro_decode_next(gs_avro_decoder *decoder, gs_bytes *block, gs_error *err);

/* Whether the rows are so large that they must be taken before another is added. */
bool gs_avro_decoder_is_full(const gs_avro_decoder *decoder);

/* Hands the collected rows to the caller. */
gs_batch gs_avro_decoder_take(gs_avro_decoder *decoder);
