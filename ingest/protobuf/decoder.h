/* Protobuf messages to columns. The decoder collects rows until they are taken. */
#pragma once
#include "core/batch.h"
#include "ingest/protobuf/compiler.h"

typedef struct gs_protobuf_decoder gs_protobuf_decoder;

/* Which of a schema's messages the records are. Zeroed, the schema must have only one. */
typedef struct {
    const char *name; /* with or without its package */
    gs_bytes indexes; /* or these, as in Confluent's framing */
} gs_message_choice;

/* Takes the message indexes of Confluent's framing from the start of `in`: a count and then that
 * many numbers, which lead from the file to a message. A lone 0 stands for the first message. */
bool gs_message_indexes_read(gs_bytes *in, gs_bytes *out);

/* GS_BAD_INPUT if the schema is wrong, lacks the message, or cannot be stored. */
gs_status gs_protobuf_decoder_new(const gs_proto_schema *schema, gs_message_choice choice,
                                  gs_protobuf_decoder **out, gs_error *err);
void gs_protobuf_decoder_free(gs_protobuf_decoder *decoder);

/* The rows collected so far; with none, it still has the columns. */
const gs_batch *gs_protobuf_decoder_rows(const gs_protobuf_decoder *decoder);

/* Adds the row that `record` holds. On GS_BAD_INPUT nothing is added and `err` has the reason. */
gs_status gs_protobuf_decode(gs_protobuf_decoder *decoder, gs_bytes record, gs_error *err);

/* Whether the rows are so large that they must be taken before another is added. */
bool gs_protobuf_decoder_is_full(const gs_protobuf_decoder *decoder);

/* Hands the collected rows to the caller. */
gs_batch gs_protobuf_decoder_take(gs_protobuf_decoder *decoder);
