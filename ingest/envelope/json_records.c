/* Envelopes around JSON. Each record is read again from its text, because the columns of a batch do
 * not say which of its records lacked a key. */
#include "ingest/envelope/connect_decoder.h"
#include "ingest/envelope/json_object.h"
#include "ingest/envelope/opening.h"
#include "ingest/registry/client.h"
#include "io/base64.h"

typedef struct {
    gs_opening *opening;
    size_t record;
    gs_buffer text, data;
    gs_json_object outer, change, source;

    gs_connect_decoder *decoder;
    gs_buffer schema; /* the decoder's */
} json_opening;

typedef struct {
    gs_bytes text, schema;
    gs_envelope_facts facts;
} payload;

/* The functions below are false once the record has been counted or given a fault. */

static bool refuse(json_opening *at, const char *reason)
{
    gs_faults_add(&at->opening->faults, at->record, "%s", reason);
    return false;
}

static bool take_member(json_opening *at, const gs_json_object *object, const char *key,
                        payload *out)
{
    out->text = gs_json_object_text(object, key);
    if (!out->text.data)
        gs_faults_add(&at->opening->faults, at->record, "the envelope has no \"%s\"", key);
    return out->text.data;
}

static bool open_connect(json_opening *at, payload *out)
{
    const gs_json_member *member = gs_json_object_find(&at->outer, "payload");
    if (member && member->kind == GS_JSON_NULL) {
        at->opening->out->skipped.of_kind[GS_SKIP_TOMBSTONE]++;
        return false;
    }
    out->schema = gs_json_object_text(&at->outer, "schema");
    return take_member(at, &at->outer, "payload", out);
}

/* The database's time of the change, or else the connector's. */
static int64_t change_time_ms(json_opening *at, const gs_json_object *change)
{
    gs_bytes source = gs_json_object_text(change, "source");
    int64_t time_ms =
        source.data && gs_json_object_parse(&at->source, source, &(gs_error){0}) == GS_OK
            ? gs_json_object_integer(&at->source, "ts_ms")
            : 0;
    return time_ms ? time_ms : gs_json_object_integer(change, "ts_ms");
}

/* Whether a change is inside Connect's envelope too depends on the converter's schemas.enable. */
static bool open_debezium(json_opening *at, payload *out)
{
    const gs_json_object *change = &at->outer;
    if (gs_json_object_find(change, "payload")) {
        if (!open_connect(at, out))
            return false;
        gs_json_object_parse(&at->change, out->text, &(gs_error){0});
        change = &at->change;
    }
    out->facts.operation = gs_json_object_text(change, "op");
    out->facts.changed_ms = change_time_ms(at, change);
    return gs_opening_has_row(at->opening, at->record, out->facts.operation) &&
           take_member(at, change, "after", out);
}

static bool open_cloudevent(json_opening *at, payload *out)
{
    if (!gs_json_object_find(&at->outer, "specversion"))
        return gs_opening_read_headers(at->opening, at->record, &out->facts);
    for (size_t i = 0; i < GS_CLOUDEVENT_ATTRIBUTES; i++)
        out->facts.attributes[i] = gs_json_object_text(&at->outer, gs_cloudevent_attributes[i]);
    gs_bytes encoded = gs_json_object_text(&at->outer, "data_base64");
    if (!encoded.data)
        return take_member(at, &at->outer, "data", out);
    at->data.size = 0;
    bool is_decoded = gs_base64_decode(&at->data, encoded);
    out->text = gs_buffer_bytes(&at->data);
    return is_decoded || refuse(at, "the envelope's \"data_base64\" is not Base64");
}

static bool find_payload(json_opening *at, payload *out)
{
    const gs_records *records = at->opening->records;
    at->text.size = 0;
    records->recall(records->context, at->record, &at->text);
    *out = (payload){.text = gs_buffer_bytes(&at->text)};
    gs_schema_id_read(&out->text, &(gs_schema_id){0});
    gs_error why;
    if (gs_json_object_parse(&at->outer, out->text, &why) != GS_OK)
        return refuse(at, why.message);
    switch (at->opening->envelope) {
    case GS_ENVELOPE_DEBEZIUM:
        return open_debezium(at, out);
    case GS_ENVELOPE_CONNECT:
        return open_connect(at, out);
    default:
        return open_cloudevent(at, out);
    }
}

static void deliver(json_opening *at)
{
    if (at->decoder)
        gs_opening_deliver(at->opening, gs_connect_decoder_finish(at->decoder));
    at->decoder = NULL;
}

static void add_payload(json_opening *at, const payload *found)
{
    if (at->decoder && (gs_connect_decoder_is_full(at->decoder) ||
                        !gs_bytes_equal(found->schema, gs_buffer_bytes(&at->schema))))
        deliver(at);
    if (!at->decoder) {
        bool is_change = at->opening->envelope == GS_ENVELOPE_DEBEZIUM;
        at->decoder = gs_connect_decoder_new(found->schema, is_change ? "after" : NULL);
        at->schema.size = 0;
        gs_buffer_append(&at->schema, found->schema.data, found->schema.size);
    }
    gs_error why;
    if (gs_connect_decode(at->decoder, found->text, &why) == GS_OK)
        gs_opening_accept(at->opening, at->record, &found->facts);
    else
        gs_faults_add(&at->opening->faults, at->record, "the payload: %s", why.message);
}

void gs_open_json_records(gs_opening *opening)
{
    json_opening at = {.opening = opening};
    for (; at.record < opening->records->rows.rows; at.record++) {
        payload found;
        if (find_payload(&at, &found))
            add_payload(&at, &found);
    }
    deliver(&at);
    gs_json_object_free(&at.outer);
    gs_json_object_free(&at.change);
    gs_json_object_free(&at.source);
    gs_buffer_free(&at.text);
    gs_buffer_free(&at.data);
    gs_buffer_free(&at.schema);
}
