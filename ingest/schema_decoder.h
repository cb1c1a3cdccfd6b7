/* The decoder for one writer's schema, be that Avro's or Protobuf's. Its calls are theirs. */
#pragma once
#include "ingest/avro/decoder.h"
#include "ingest/protobuf/decoder.h"

typedef enum {
    GS_MESSAGES_AVRO,
    GS_MESSAGES_JSON,
    GS_MESSAGES_PROTOBUF,
} gs_message_format;

/* As in a config. Ends with NULL. */
extern const char *const gs_message_format_names[];

/* One of the two, or none when zeroed. */
typedef struct {
    gs_avro_decoder *avro;
    gs_protobuf_decoder *protobuf;
} gs_schema_decoder;

/* The format that a schema file's name implies. */
gs_message_format gs_schema_file_format(const char *path);

/* `message` may be NULL. A .proto file's imports are sought from its folder, and then from each
 * folder above it. */
gs_status gs_schema_decoder_load(gs_message_format format, const char *path, const char *message,
                                 gs_schema_decoder *out, gs_error *err);
void gs_schema_decoder_free(gs_schema_decoder *decoder);

static inline bool gs_schema_decoder_equal(gs_schema_decoder one, gs_schema_decoder other)
{
    return one.avro == other.avro && one.protobuf == other.protobuf;
}

static inline const gs_batch *gs_schema_decoder_rows(gs_schema_decoder decoder)
{
    return decoder.avro ? gs_avro_decoder_rows(decoder.avro)
                        : gs_protobuf_decoder_rows(decoder.protobuf);
}

static inline gs_status gs_schema_decode(gs_schema_decoder decoder, gs_bytes record, gs_error *err)
{
    return decoder.avro ? gs_avro_decode(decoder.avro, record, err)
                        : gs_protobuf_decode(decoder.protobuf, record, err);
}

static inline bool gs_schema_decoder_is_full(gs_schema_decoder decoder)
{
    return decoder.avro ? gs_avro_decoder_is_full(decoder.avro)
                        : gs_protobuf_decoder_is_full(decoder.protobuf);
}

static inline gs_batch gs_schema_decoder_take(gs_schema_decoder decoder)
{
    return decoder.avro ? gs_avro_decoder_take(decoder.avro)
                        : gs_protobuf_decoder_take(decoder.protobuf);
}
