#include "catalog/intake/rejects.h"

#include "catalog/intake/batch.h"
#include "catalog/json.h"
#include "catalog/store/provenance.h"
#include "core/text.h"

typedef GS_LIST(json_t *) reject_list;

json_t *gs_intake_reject_describe(json_t *stored, const char *sender)
{
    json_t *reject = json_copy(stored);
    json_object_del(reject, "version");
    json_object_set_new(reject, "provider", *sender ? json_string(sender) : json_null());
    return reject;
}

/* The kinds of state that hold the sender's rejects. */
static gs_status find_kinds(gs_catalog *catalog, const char *sender, gs_strings *out, gs_error *err)
{
    if (sender) {
        gs_strings_add(out, gs_state_kind_of(GS_REJECT, sender).text);
        return GS_OK;
    }
    json_t *kinds = NULL;
    gs_status status = gs_catalog_kinds(catalog, &kinds, err);
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        const char *kind = json_string_value(json_array_get(kinds, i));
        if (gs_text_starts_with(kind, GS_REJECT))
            gs_strings_add(out, kind);
    }
    json_decref(kinds);
    return status;
}

static gs_status read_kind(gs_catalog *catalog, const char *kind, reject_list *out, gs_error *err)
{
    json_t *all = NULL, *stored;
    const char *id;
    gs_status status = gs_catalog_list(catalog, kind, &all, err);
    json_object_foreach(all, id, stored)
    {
        *gs_list_add(out) = gs_intake_reject_describe(stored, kind + strlen(GS_REJECT));
    }
    json_decref(all);
    return status;
}

static int by_time(const void *a, const void *b)
{
    int64_t first_us = gs_state_time(*(json_t *const *)a, "time");
    int64_t second_us = gs_state_time(*(json_t *const *)b, "time");
    return GS_COMPARE(first_us, second_us);
}

gs_status gs_intake_rejects(gs_catalog *catalog, const char *sender, json_t **out, gs_error *err)
{
    gs_strings kinds = {0};
    reject_list found = {0};
    gs_status status = find_kinds(catalog, sender, &kinds, err);
    for (size_t i = 0; status == GS_OK && i < kinds.count; i++)
        status = read_kind(catalog, kinds.items[i], &found, err);
    if (found.count > 1)
        qsort(found.items, found.count, sizeof(json_t *), by_time);
    json_t *rejects = json_array();
    for (size_t i = 0; i < found.count; i++)
        json_array_append_new(rejects, found.items[i]);
    free(found.items);
    gs_strings_free(&kinds);
    return gs_hand_over(status, rejects, json_decref, out);
}

gs_status gs_intake_reject_bytes(gs_catalog *catalog, const char *sender, const char *id,
                                 gs_buffer *out, gs_error *err)
{
    gs_strings kinds = {0};
    gs_status status = find_kinds(catalog, sender, &kinds, err);
    if (status == GS_OK)
        status = GS_NOT_FOUND;
    for (size_t i = 0; status == GS_NOT_FOUND && i < kinds.count; i++)
        status = gs_catalog_original(catalog, (gs_catalog_key){kinds.items[i], NULL, id}, out, err);
    gs_strings_free(&kinds);
    return status == GS_NOT_FOUND ? gs_fail(err, status, "no reject \"%s\" has any bytes", id)
                                  : status;
}

gs_status gs_intake_rejects_clear(gs_catalog *catalog, const char *sender, gs_error *err)
{
    gs_strings kinds = {0};
    gs_intake_batch batch = {.intake = &(gs_catalog_intake){.catalog = catalog}};
    gs_status status = find_kinds(catalog, sender, &kinds, err);
    for (size_t i = 0; status == GS_OK && i < kinds.count; i++)
        status = gs_intake_batch_clear(&batch, kinds.items[i], err);
    if (status == GS_OK)
        status = gs_intake_batch_commit(&batch, err);
    gs_intake_batch_free(&batch);
    gs_strings_free(&kinds);
    return status;
}
