#include "catalog/intake/pull_source.h"

#include "catalog/json.h"

/* State that cannot be read seems absent, and fails the next commit: a document that was read again
 * for that reason would bring back the records that have been deleted since. */
static json_t *state_of(gs_pull *pull, const char *prefix, const char *address)
{
    json_t *state = NULL;
    if (pull->lookup_status == GS_OK)
        pull->lookup_status =
            gs_state_get(pull->intake->catalog, gs_state_kind_of(prefix, pull->name).text, address,
                         &state, &pull->lookup_fault);
    return state;
}

static void set_state(gs_pull *pull, const char *prefix, const char *id, json_t *state)
{
    gs_intake_batch_set(&pull->batch, gs_state_kind_of(prefix, pull->name).text, id, state);
}

json_t *gs_pull_document_stamp(gs_pull *pull, const char *address)
{
    json_t *pulled = pull->is_afresh ? NULL : state_of(pull, GS_PULLED, address);
    bool holds =
        json_equal(json_object_get(pulled, "edition"), json_object_get(pull->provider, "edition"));
    json_t *stamp = holds ? json_incref(json_object_get(pulled, "stamp")) : NULL;
    json_decref(pulled);
    return stamp;
}

bool gs_pull_document_is_queued(gs_pull *pull, const char *address)
{
    json_t *retry = state_of(pull, GS_RETRY, address);
    bool is_queued = retry || json_object_get(pull->tried, address);
    json_decref(retry);
    return is_queued;
}

size_t gs_pull_document_begin(gs_pull *pull, const char *address)
{
    json_t *pulled = state_of(pull, GS_PULLED, address), *id;
    size_t i;
    json_array_foreach(json_object_get(pulled, "rejects"), i, id)
        set_state(pull, GS_REJECT, json_string_value(id), NULL);
    json_decref(pulled);
    return json_array_size(pull->batch.rejects);
}

void gs_pull_document_done(gs_pull *pull, const char *address, size_t first_reject, json_t *stamp)
{
    json_t *ids = json_array(), *retry = state_of(pull, GS_RETRY, address);
    for (size_t i = first_reject; i < json_array_size(pull->batch.rejects); i++)
        json_array_append(ids, json_object_get(json_array_get(pull->batch.rejects, i), "id"));
    set_state(pull, GS_PULLED, address,
              json_pack("{sO so* so}", "edition", json_object_get(pull->provider, "edition"),
                        "stamp", stamp, "rejects", ids));
    if (retry)
        set_state(pull, GS_RETRY, address, NULL);
    json_decref(retry);
}

void gs_pull_document_failed(gs_pull *pull, const char *address, gs_status fault,
                             const gs_error *why, gs_bytes contents, json_t *stamp)
{
    json_t *earlier = state_of(pull, GS_RETRY, address);
    json_int_t attempts = gs_json_int(earlier, "attempts") + 1;
    json_decref(earlier);
    json_object_set_new(pull->tried, address, json_true());
    if (fault == GS_UNAVAILABLE && attempts < pull->intake->retry.attempts) {
        json_t *retry =
            json_pack("{sI so}", "attempts", attempts, "reason", gs_state_text(why->message));
        gs_state_set_time(retry, "due", gs_retry_due_us(pull->intake->retry, attempts));
        set_state(pull, GS_RETRY, address, retry);
        json_decref(stamp);
        return;
    }
    gs_error reason = *why;
    if (fault == GS_UNAVAILABLE)
        gs_error_prefix(&reason, "given up after %lld attempts", attempts);
    size_t first_reject = gs_pull_document_begin(pull, address);
    gs_intake_batch_reject(&pull->batch, (gs_submitter){pull->provider, address}, contents,
                           reason.message);
    gs_pull_document_done(pull, address, first_reject, stamp);
}
