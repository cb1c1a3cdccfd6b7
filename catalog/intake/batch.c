#include "catalog/intake/batch.h"

#include "catalog/intake/admission.h"
#include "catalog/intake/checksum.h"
#include "catalog/intake/quicklook.h"
#include "catalog/intake/rejects.h"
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
static json_t *keep(gs_intake_batch *batch, json_t *value)
{
    batch->kept = batch->kept ? batch->kept : json_array();
    json_array_append_new(batch->kept, value);
    return value;
}

static gs_bytes keep_bytes(gs_intake_batch *batch, gs_bytes bytes)
{
    batch->bytes += bytes.size;
    json_t *copy = keep(batch, json_stringn_nocheck(bytes.size ? bytes.data : "", bytes.size));
    return (gs_bytes){json_string_value(copy), bytes.size};
}

static const char *keep_text(gs_intake_batch *batch, const char *text)
{
    return text ? keep_bytes(batch, gs_bytes_of(text)).data : NULL;
}

/* Takes `document`. */
static gs_catalog_edit *add_edit(gs_intake_batch *batch, gs_catalog_key key, json_t *document)
{
    gs_catalog_edit *edit = gs_list_add(&batch->edits);
    *edit = (gs_catalog_edit){
        .key = {keep_text(batch, key.kind), keep_text(batch, key.collection),
                keep_text(batch, key.id)},
        .document = keep(batch, document),
    };
    return edit;
}

void gs_intake_batch_set(gs_intake_batch *batch, const char *kind, const char *id, json_t *state)
{
    gs_json_set_int(state, "version", GS_INTAKE_VERSION);
    add_edit(batch, (gs_catalog_key){kind, NULL, id}, state);
}

gs_status gs_intake_batch_clear(gs_intake_batch *batch, const char *kind, gs_error *err)
{
    json_t *all = NULL, *state;
    const char *id;
    gs_status status = gs_catalog_list(batch->intake->catalog, kind, &all, err);
    json_object_foreach(all, id, state) gs_intake_batch_set(batch, kind, id, NULL);
    json_decref(all);
    return status;
}

void gs_intake_batch_reject(gs_intake_batch *batch, gs_submitter sender, gs_bytes original,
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
    batch->rejects = batch->rejects ? batch->rejects : json_array();
    const char *name = gs_json_text(sender.provider, "name");
    json_array_append_new(batch->rejects, gs_intake_reject_describe(reject, name));
    gs_intake_batch_set(batch, gs_state_kind_of(GS_REJECT, name).text, id.hex, reject);
    original.size = GS_MIN(original.size, GS_MAX_RECORD_BYTES);
    batch->edits.items[batch->edits.count - 1].original = keep_bytes(batch, original);
    batch->counts.rejected++;
    free(identity);
    free(from);
}

static void add_record(gs_intake_batch *batch, gs_submitter sender, const gs_converted *record)
{
    gs_error err;
    gs_catalog_edit admitted;
    gs_status status =
        gs_admit_record(record, gs_json_text(sender.provider, "name"), &admitted, &err);
    if (status == GS_OK &&
        gs_provider_check_record(sender.provider, record->stac, record->format, &err) != GS_OK)
        status = gs_fail_in(&err, GS_BAD_INPUT, "%.200s", admitted.key.id);
    if (status != GS_OK) {
        gs_intake_batch_reject(batch, sender, gs_buffer_bytes(&record->original), err.message);
        return;
    }
    gs_catalog_edit *edit = add_edit(batch, admitted.key, json_incref(record->stac));
    edit->original = keep_bytes(batch, admitted.original);
    edit->format = admitted.format;
    edit->provider = keep_text(batch, admitted.provider);
    edit->revised_us = admitted.revised_us;
}

void gs_intake_batch_add(gs_intake_batch *batch, gs_submitter sender,
                         const gs_converted_list *records)
{
    for (size_t i = 0; i < records->count; i++)
        add_record(batch, sender, &records->items[i]);
}

void gs_intake_batch_push(gs_intake_batch *batch, gs_submitter sender, gs_bytes document,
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
        gs_convert(batch->intake->conversion, document, &records);
    else
        gs_intake_batch_reject(batch, sender, document, err.message);
    gs_intake_batch_add(batch, sender, &records);
    gs_converted_list_free(&records);
}

gs_status gs_intake_batch_delete(gs_intake_batch *batch, const json_t *provider, gs_catalog_key key,
                                 gs_error *err)
{
    gs_status status = gs_provider_check_key(provider, key, err);
    if (status == GS_OK)
        add_edit(batch, key, NULL)->provider = keep_text(batch, gs_json_text(provider, "name"));
    return status;
}

bool gs_intake_batch_is_full(const gs_intake_batch *batch)
{
    return batch->edits.count >= FULL_EDITS || batch->bytes >= FULL_BYTES;
}

gs_status gs_intake_batch_commit(gs_intake_batch *batch, gs_error *err)
{
    gs_catalog_edit *edits = batch->edits.items;
    size_t count = batch->edits.count;
    gs_status status = count ? gs_catalog_write(batch->intake->catalog, edits, count, err) : GS_OK;
    for (size_t i = 0; i < count && status == GS_OK; i++) {
        batch->counts.outcomes[edits[i].outcome] += gs_kind_is_record(edits[i].key.kind);
        if (edits[i].outcome == GS_OUTDATED)
            gs_quicklook_discard(batch->intake, edits[i].document);
    }
    gs_intake_batch_free(batch);
    return status;
}

void gs_intake_batch_free(gs_intake_batch *batch)
{
    free(batch->edits.items);
    json_decref(batch->kept);
    json_decref(batch->rejects);
    *batch = (gs_intake_batch){.intake = batch->intake, .counts = batch->counts};
}

json_t *gs_intake_counts_json(gs_intake_counts counts)
{
    static const char *const names[] = {
        [GS_ADDED] = "added",         [GS_REPLACED] = "replaced", [GS_DELETED] = "deleted",
        [GS_UNCHANGED] = "unchanged", [GS_OUTDATED] = "outdated",
    };
    json_t *json = json_object();
    for (size_t i = 0; i < GS_COUNT(names); i++)
        gs_json_set_int(json, names[i], (int64_t)counts.outcomes[i]);
    gs_json_set_int(json, "rejected", (int64_t)counts.rejected);
    return json;
}
