#include "catalog/intake/delivery.h"

#include "catalog/intake/checksum.h"
#include "catalog/intake/rules.h"
#include "catalog/json.h"
#include "catalog/record.h"
#include "core/batch.h"
#include "core/clock.h"

enum {
    FULL_EDITS = 2000,
    FULL_BYTES = 32 << 20,
    REJECT_ID_DIGITS = 20,
};

/* Takes `value`, and keeps it until the commit. */
static json_t *keep(gs_delivery *delivery, json_t *value)
{
    delivery->kept = delivery->kept ? delivery->kept : json_array();
    json_array_append_new(delivery->kept, value);
    return value;
}

static gs_bytes keep_bytes(gs_delivery *delivery, gs_bytes bytes)
{
    delivery->bytes += bytes.size;
    json_t *copy = keep(delivery, json_stringn_nocheck(bytes.size ? bytes.data : "", bytes.size));
    return (gs_bytes){json_string_value(copy), bytes.size};
}

static const char *keep_text(gs_delivery *delivery, const char *text)
{
    return text ? keep_bytes(delivery, gs_bytes_of(text)).data : NULL;
}

/* Takes `document`. */
static gs_edit *add_edit(gs_delivery *delivery, gs_key key, json_t *document)
{
    gs_edit *edit = gs_list_add(&delivery->edits);
    *edit = (gs_edit){
        .key = {keep_text(delivery, key.kind), keep_text(delivery, key.collection),
                keep_text(delivery, key.id)},
        .document = keep(delivery, document),
    };
    return edit;
}

void gs_delivery_set(gs_delivery *delivery, const char *kind, const char *id, json_t *state)
{
    json_object_set_new(state, "version", json_integer(GS_INTAKE_VERSION));
    add_edit(delivery, (gs_key){kind, NULL, id}, state);
}

void gs_delivery_reject(gs_delivery *delivery, gs_submitter sender, gs_bytes original,
                        const char *reason)
{
    char *from = gs_strndup(sender.address, strcspn(sender.address, "?"));

    /* The same bytes from the same place are one reject, however often they come. */
    char *identity = gs_format("%s %s %s", gs_sha256(original).hex, from, reason);
    gs_hex_digest id = gs_sha256(gs_bytes_of(identity));
    id.hex[REJECT_ID_DIGITS] = '\0';

    json_t *reject = json_pack("{ss so so sI}", "id", id.hex, "from", gs_state_text(from), "reason",
                               gs_state_text(reason), "bytes", (json_int_t)original.size);
    gs_state_set_time(reject, "time", gs_now_us());
    delivery->rejects = delivery->rejects ? delivery->rejects : json_array();
    json_array_append_new(delivery->rejects, json_copy(reject));
    gs_delivery_set(delivery, gs_kind_for(GS_REJECT, gs_json_text(sender.provider, "name")).text,
                    id.hex, reject);
    original.size = GS_MIN(original.size, GS_MAX_RECORD_BYTES);
    delivery->edits.items[delivery->edits.count - 1].original = keep_bytes(delivery, original);
    delivery->tally.rejected++;
    free(identity);
    free(from);
}

static void add_record(gs_delivery *delivery, gs_submitter sender, const gs_converted *record)
{
    gs_error err;
    gs_bytes original = gs_buffer_bytes(&record->original);
    if (!record->stac) {
        gs_delivery_reject(delivery, sender, original, record->fault);
    } else if (gs_catalog_check_record(record->stac, &err) != GS_OK ||
               gs_provider_check_record(sender.provider, record->stac, record->format, &err) !=
                   GS_OK) {
        gs_error_prefix(&err, "%.200s", gs_json_text(record->stac, "id"));
        gs_delivery_reject(delivery, sender, original, err.message);
    } else {
        gs_edit *edit = add_edit(delivery, gs_key_of(record->stac), json_incref(record->stac));
        edit->original = keep_bytes(delivery, original);
        edit->format = record->format;
        edit->provider = keep_text(delivery, gs_json_text(sender.provider, "name"));
        edit->revised_us = record->revised_us;
    }
}

void gs_delivery_add(gs_delivery *delivery, gs_submitter sender, const gs_converted_list *records)
{
    for (size_t i = 0; i < records->count; i++)
        add_record(delivery, sender, &records->items[i]);
}

void gs_delivery_push(gs_delivery *delivery, gs_submitter sender, gs_bytes document,
                      const char *name, const char *checksum)
{
    gs_error err;
    gs_status status = checksum ? gs_checksum_verify(checksum, document, &err) : GS_OK;
    if (status == GS_OK && name)
        status = gs_provider_check(sender.provider, "files", name, &err);
    else if (status == GS_OK && !gs_provider_allows(sender.provider, "files", ""))
        status = gs_fail(&err, GS_BAD_INPUT, "it needs a file name, sent as \"name\"");
    gs_converted_list records = {0};
    if (status == GS_OK)
        gs_convert(delivery->intake->conversion, document, &records);
    else
        gs_delivery_reject(delivery, sender, document, err.message);
    gs_delivery_add(delivery, sender, &records);
    gs_converted_list_free(&records);
}

gs_status gs_delivery_delete(gs_delivery *delivery, const json_t *provider, gs_key key,
                             gs_error *err)
{
    gs_status status = gs_provider_check_key(provider, key, err);
    if (status == GS_OK)
        add_edit(delivery, key, NULL)->provider =
            keep_text(delivery, gs_json_text(provider, "name"));
    return status;
}

bool gs_delivery_is_full(const gs_delivery *delivery)
{
    return delivery->edits.count >= FULL_EDITS || delivery->bytes >= FULL_BYTES;
}

gs_status gs_delivery_commit(gs_delivery *delivery, gs_error *err)
{
    gs_edit *edits = delivery->edits.items;
    size_t count = delivery->edits.count;
    gs_status status =
        count ? gs_catalog_write(delivery->intake->catalog, edits, count, err) : GS_OK;
    for (size_t i = 0; i < count && status == GS_OK; i++)
        delivery->tally.outcomes[edits[i].outcome] += gs_kind_is_record(edits[i].key.kind);
    gs_delivery_free(delivery);
    return status;
}

void gs_delivery_free(gs_delivery *delivery)
{
    free(delivery->edits.items);
    json_decref(delivery->kept);
    json_decref(delivery->rejects);
    *delivery = (gs_delivery){.intake = delivery->intake, .tally = delivery->tally};
}

json_t *gs_tally_json(gs_tally tally)
{
    static const char *const names[] = {
        [GS_ADDED] = "added",         [GS_REPLACED] = "replaced", [GS_DELETED] = "deleted",
        [GS_UNCHANGED] = "unchanged", [GS_OUTDATED] = "outdated",
    };
    json_t *counts = json_object();
    for (size_t i = 0; i < GS_COUNT(names); i++)
        json_object_set_new(counts, names[i], json_integer((json_int_t)tally.outcomes[i]));
    json_object_set_new(counts, "rejected", json_integer((json_int_t)tally.rejected));
    return counts;
}
