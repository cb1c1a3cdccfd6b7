#include "catalog/intake/topic.h"

#include "catalog/intake/provider.h"
#include "core/text.h"

#include <inttypes.h>

/* NULL if it is absent. The caller frees it. */
static char *header_of(const rd_kafka_message_t *message, const char *name)
{
    rd_kafka_headers_t *headers;
    const void *value;
    size_t size;
    if (rd_kafka_message_headers(message, &headers) ||
        rd_kafka_header_get_last(headers, name, &value, &size))
        return NULL;
    return value ? gs_strndup(value, size) : NULL;
}

typedef struct {
    bool is_deletion;
    char *label;      /* a document's file name, or a deletion's collection; may be NULL */
    gs_bytes subject; /* the document, or the id to delete */
} request;

/* `*out` is NULL unless a provider has signed all that decides what the message does. */
static gs_status find_signer(gs_catalog *catalog, const char *topic,
                             const rd_kafka_message_t *message, request asked, json_t **out,
                             gs_error *err)
{
    *out = NULL;
    char *name = header_of(message, "provider"), *signature = header_of(message, "signature");
    const char *fields[] = {asked.is_deletion ? "delete" : "put", topic,
                            asked.label ? asked.label : ""};
    gs_buffer text = {0};
    for (size_t i = 0; i < GS_COUNT(fields); i++)
        gs_buffer_append(&text, fields[i], strlen(fields[i]) + 1);
    gs_buffer_append(&text, asked.subject.data, asked.subject.size);
    gs_status status =
        name && signature
            ? gs_provider_of_signature(catalog, name, signature, gs_buffer_bytes(&text), out, err)
            : GS_OK;
    gs_buffer_free(&text);
    free(name);
    free(signature);
    return status;
}

static void add_deletion(gs_intake_batch *batch, gs_submitter sender, request asked)
{
    char *id = asked.subject.data ? gs_strndup(asked.subject.data, asked.subject.size) : NULL;
    gs_error err;
    gs_status status =
        asked.label && id && gs_text_is_utf8(gs_bytes_of(asked.label)) &&
                gs_text_is_utf8(asked.subject)
            ? gs_intake_batch_delete(batch, sender.provider,
                                     (gs_catalog_key){GS_ITEM, asked.label, id}, &err)
            : gs_fail(&err, GS_BAD_INPUT,
                      "a deletion needs the Item's id as its key, and the header \"collection\"");
    if (status != GS_OK)
        gs_intake_batch_reject(batch, sender, (gs_bytes){0}, err.message);
    free(id);
}

gs_status gs_intake_batch_add_message(gs_intake_batch *batch, const char *topic,
                                      const rd_kafka_message_t *message, gs_error *err)
{
    gs_bytes document = {message->payload, message->len}, key = {message->key, message->key_len};
    request asked = message->payload ? (request){false, header_of(message, "name"), document}
                                     : (request){true, header_of(message, "collection"), key};
    char *checksum = header_of(message, "checksum");
    char *address = gs_format("%s, partition %" PRId32 ", offset %" PRId64, topic,
                              message->partition, message->offset);
    json_t *provider;
    gs_status status = find_signer(batch->intake->catalog, topic, message, asked, &provider, err);
    gs_submitter sender = {provider, address};
    if (provider && asked.is_deletion)
        add_deletion(batch, sender, asked);
    else if (provider)
        gs_intake_batch_push(batch, sender, document, asked.label, checksum);
    else if (status == GS_OK)
        gs_intake_batch_reject(
            batch, sender, document,
            "its headers \"provider\" and \"signature\" are missing or not valid");
    json_decref(provider);
    free(asked.label);
    free(checksum);
    free(address);
    return status;
}
