#include "ingest/decoder.h"

#include "ingest/json/decoder.h"
#include "ingest/registry/cache.h"

typedef struct {
    gs_schema_decoder decoder;
    bool is_decoded;
    const char *problem;
    bool lacks_schema; /* the problem is the registry's answer, not the message */
    size_t framing_size;
} sorted_message;

struct gs_decoder {
    gs_mapping *mapping;
    gs_message_format format;
    /* One of these three. */
    gs_json_decoder *json;
    gs_schema_decoder bare;
    gs_registry_cache *registry;

    bool retrying; /* the last call failed */
    size_t capacity;
    sorted_message *sorted; /* for each message of a call, with a registry */
    gs_origin *origins;     /* for each row that is not yet mapped */
    const gs_message **messages;
    size_t rows;
};

/* ---- Reasons ---- */

static bool starts_with(gs_bytes bytes, const char *start, size_t size)
{
    return bytes.size >= size && memcmp(bytes.data, start, size) == 0;
}

/* Registries count their ids from 1 or from 100001, so an id's first byte is zero too. */
static bool looks_framed(gs_bytes value)
{
    return value.size > 5 && starts_with(value, "\0\0", 2);
}

/* For a message that is not the Avro or Protobuf that was expected. */
static const char *advise(const gs_decoder *decoder, gs_bytes value)
{
    if (starts_with(value, "{", 1) && value.data[value.size - 1] == '}')
        return "; it looks like JSON, which needs \"format: json\"";
    if (starts_with(value, "Obj\1", 4))
        return "; it is an Avro container file, but a message must hold one record and no header";
    if (starts_with(value, "\xc3\1", 2))
        return "; it looks like Avro's single-object encoding, which is not supported";
    if (decoder->registry)
        return "; for messages with no framing, set \"schema\" instead of \"registry\"";
    if (looks_framed(value))
        return "; it looks like Confluent's framing, which needs \"registry\" instead of "
               "\"schema\"";
    return "";
}

static const char *problem_of(const gs_message *message)
{
    if (!message->value.data)
        return "the message is a tombstone: it has no value";
    return message->value.size > GS_MAX_RECORD_BYTES ? "the message is over the limit of 16 MiB"
                                                     : NULL;
}

static void reject(const gs_message *message, const char *reason, const char *advice,
                   gs_decoded_batch *out)
{
    gs_error full;
    gs_error_set(&full, "%s%s", reason, advice);
    gs_rejects_add_as(&out->rejects,
                      message->value.data ? GS_REJECT_MALFORMED : GS_REJECT_TOMBSTONE,
                      message->origin, message->value, full.message);
}

/* ---- Rows ---- */

static void recall(const void *context, size_t row, gs_buffer *out)
{
    gs_bytes value = ((const gs_decoder *)context)->messages[row]->value;
    gs_buffer_append(out, value.data, value.size);
}

static void remember(gs_decoder *decoder, const gs_message *message)
{
    decoder->origins[decoder->rows] = message->origin;
    decoder->messages[decoder->rows++] = message;
}

static void map_rows(gs_decoder *decoder, gs_batch rows, gs_decoded_batch *out)
{
    gs_records records = {rows, decoder->origins, recall, decoder, decoder->messages};
    if (rows.rows > 0)
        gs_mapping_apply(decoder->mapping, &records, out);
    else
        gs_batch_free(&records.rows);
    decoder->rows = 0;
}

/* ---- JSON ---- */

static void decode_json(gs_decoder *decoder, const gs_message *messages, size_t count,
                        gs_decoded_batch *out)
{
    gs_error why;
    for (const gs_message *message = messages; message < messages + count; message++) {
        const char *problem = problem_of(message);
        gs_bytes text = message->value;
        gs_schema_id unused;
        /* No JSON text begins with the byte 0 or 1. */
        bool framed =
            text.size > 0 && (uint8_t)text.data[0] <= 1 && gs_schema_id_read(&text, &unused);
        if (problem)
            reject(message, problem, "", out);
        else if (gs_json_decode(decoder->json, text, &why) == GS_OK)
            remember(decoder, message);
        else
            reject(message, why.message,
                   framed && !starts_with(text, "{", 1)
                       ? "; if it is Avro or Protobuf, set \"format: avro\" or \"format: "
                         "protobuf\", and "
                         "\"registry\" or \"schema\""
                       : "",
                   out);
        if (gs_json_decoder_is_full(decoder->json))
            map_rows(decoder, gs_json_decoder_take(decoder->json), out);
    }
    map_rows(decoder, gs_json_decoder_take(decoder->json), out);
}

/* ---- Avro and Protobuf ---- */

static void decode_record(gs_decoder *decoder, gs_schema_decoder schema, const gs_message *message,
                          size_t framing_size, gs_decoded_batch *out)
{
    gs_error why;
    gs_bytes record = {message->value.data + framing_size, message->value.size - framing_size};
    if (gs_schema_decode(schema, record, &why) == GS_OK)
        remember(decoder, message);
    else
        reject(message, why.message, decoder->registry ? "" : advise(decoder, message->value), out);
    if (gs_schema_decoder_is_full(schema))
        map_rows(decoder, gs_schema_decoder_take(schema), out);
}

static void decode_bare(gs_decoder *decoder, const gs_message *messages, size_t count,
                        gs_decoded_batch *out)
{
    for (const gs_message *message = messages; message < messages + count; message++) {
        const char *problem = problem_of(message);
        if (problem)
            reject(message, problem, "", out);
        else
            decode_record(decoder, decoder->bare, message, 0, out);
    }
    map_rows(decoder, gs_schema_decoder_take(decoder->bare), out);
}

static const char not_framed[] = "the message is not in Confluent's framing";

/* Says what is wrong, or NULL. A GUID counts only in the header, where producers put it: stray
 * bytes must not send an older registry a request that it would take for a wrong URL. */
static const char *read_framing(gs_message_format format, const gs_message *message,
                                gs_schema_key *key, size_t *framing_size)
{
    gs_bytes header = message->schema_id, rest = message->value;
    if (header.size > 0) {
        bool is_sound = gs_schema_id_read(&header, &key->id) &&
                        (header.size == 0 || gs_message_indexes_read(&header, &key->indexes));
        return is_sound && header.size == 0 ? NULL : "the header __value_schema_id is malformed";
    }
    if (!starts_with(rest, "\0", 1) || !gs_schema_id_read(&rest, &key->id) ||
        key->id.bytes[1] > INT8_MAX)
        return not_framed;
    if (format == GS_MESSAGES_PROTOBUF && !gs_message_indexes_read(&rest, &key->indexes))
        return "no message indexes follow the schema's id; Avro needs \"format: avro\"";
    *framing_size = message->value.size - rest.size;
    return NULL;
}

/* Does all that can fail before anything is added to the output. */
static gs_status sort_by_schema(gs_decoder *decoder, const gs_message *messages, size_t count,
                                gs_error *err)
{
    for (size_t i = 0; i < count; i++) {
        sorted_message *sorted = &decoder->sorted[i];
        *sorted = (sorted_message){.problem = problem_of(&messages[i])};
        gs_schema_key key = {.topic = messages[i].origin.source};
        if (!sorted->problem)
            sorted->problem =
                read_framing(decoder->format, &messages[i], &key, &sorted->framing_size);
        if (sorted->problem)
            continue;
        gs_writer_schema schema;
        gs_status status = gs_registry_cache_find(decoder->registry, &key, &schema, err);
        if (status != GS_OK)
            return status;
        sorted->decoder = schema.decoder;
        sorted->problem = schema.problem;
        sorted->lacks_schema = schema.problem;
    }
    return GS_OK;
}

static void decode_framed(gs_decoder *decoder, const gs_message *messages, size_t count,
                          gs_decoded_batch *out)
{
    sorted_message *sorted = decoder->sorted;
    for (size_t first = 0; first < count; first++) {
        const char *problem = sorted[first].problem;
        gs_schema_decoder schema = sorted[first].decoder;
        if (sorted[first].lacks_schema)
            gs_rejects_add_as(&out->rejects, GS_REJECT_SCHEMA, messages[first].origin,
                              messages[first].value, problem);
        else if (problem)
            reject(&messages[first], problem,
                   problem == not_framed ? advise(decoder, messages[first].value) : "", out);
        if (problem || sorted[first].is_decoded)
            continue;
        for (size_t i = first; i < count; i++) {
            if (gs_schema_decoder_equal(sorted[i].decoder, schema)) {
                decode_record(decoder, schema, &messages[i], sorted[i].framing_size, out);
                sorted[i].is_decoded = true;
            }
        }
        map_rows(decoder, gs_schema_decoder_take(schema), out);
    }
}

gs_status gs_decoder_decode(gs_decoder *decoder, const gs_message *messages, size_t count,
                            gs_decoded_batch *out, gs_error *err)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += messages[i].value.size;
    /* All of them could be rejects, whose bytes go in one column. */
    if (bytes > INT32_MAX)
        return gs_fail(err, GS_BAD_CONFIG,
                       "over 2 GiB of messages came at once; lower the Kafka property "
                       "queued.max.messages.kbytes");
    if (count > decoder->capacity) {
        decoder->capacity = count;
        decoder->sorted = gs_resize(decoder->sorted, count, sizeof *decoder->sorted);
        decoder->origins = gs_resize(decoder->origins, count, sizeof *decoder->origins);
        decoder->messages = gs_resize(decoder->messages, count, sizeof(gs_message *));
    }
    if (decoder->json) {
        decode_json(decoder, messages, count, out);
    } else if (!decoder->registry) {
        decode_bare(decoder, messages, count, out);
    } else {
        if (!decoder->retrying)
            gs_registry_cache_evict(decoder->registry);
        gs_status status = sort_by_schema(decoder, messages, count, err);
        decoder->retrying = status != GS_OK;
        if (status != GS_OK)
            return status;
        decode_framed(decoder, messages, count, out);
    }
    gs_envelope_count_tombstones(gs_mapping_envelope(decoder->mapping), out);
    return GS_OK;
}

/* ---- Set-up ---- */

gs_message_format gs_decoder_implied_format(const gs_decoder_options *options)
{
    if (options->message)
        return GS_MESSAGES_PROTOBUF;
    if (options->schema_path)
        return gs_schema_file_format(options->schema_path);
    return options->registry_url ? GS_MESSAGES_AVRO : GS_MESSAGES_JSON;
}

static gs_status load_schema(gs_decoder *decoder, const gs_decoder_options *options, gs_error *err)
{
    gs_status status = gs_schema_decoder_load(options->format, options->schema_path,
                                              options->message, &decoder->bare, err);
    if (status == GS_OK)
        status =
            gs_mapping_check_records(decoder->mapping, gs_schema_decoder_rows(decoder->bare), err);
    if (status == GS_OK)
        status = gs_transform_check_names(gs_mapping_transform(decoder->mapping),
                                          gs_schema_decoder_rows(decoder->bare), err);
    return status == GS_OK ? GS_OK : gs_fail_in(err, GS_BAD_CONFIG, "%s", options->schema_path);
}

gs_status gs_decoder_new(const gs_decoder_options *options, gs_mapping *mapping, gs_decoder **out,
                         gs_error *err)
{
    gs_decoder *decoder = gs_alloc(1, sizeof *decoder);
    decoder->mapping = mapping;
    decoder->format = options->format;
    gs_status status = GS_OK;
    if (options->format == GS_MESSAGES_JSON)
        decoder->json = gs_json_decoder_new();
    else if (!options->schema_path == !options->registry_url)
        status = gs_fail(err, GS_BAD_CONFIG,
                         "the messages need either \"schema\", a file, if they are bare, or "
                         "\"registry\", a URL, if they are in Confluent's framing");
    else if (options->schema_path)
        status = load_schema(decoder, options, err);
    else
        status =
            gs_registry_cache_new(options->registry_url, options->format, &decoder->registry, err);
    if (status != GS_OK)
        gs_decoder_free(decoder);
    *out = status == GS_OK ? decoder : NULL;
    return status;
}

void gs_decoder_share_registry(gs_decoder *decoder, const gs_decoder *other)
{
    if (decoder->registry)
        gs_registry_cache_share(decoder->registry, other->registry);
}

void gs_decoder_free(gs_decoder *decoder)
{
    if (!decoder)
        return;
    gs_json_decoder_free(decoder->json);
    gs_schema_decoder_free(&decoder->bare);
    gs_registry_cache_free(decoder->registry);
    free(decoder->sorted);
    free(decoder->origins);
    free(decoder->messages);
    free(decoder);
}
