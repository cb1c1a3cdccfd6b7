#include "catalog/intake/intake.h"

#include "catalog/json.h"
#include "core/clock.h"
#include "core/text.h"
#include "core/timestamp.h"

#include <stdio.h>

gs_state_kind gs_state_kind_of(const char *prefix, const char *provider)
{
    gs_state_kind kind;
    snprintf(kind.text, sizeof kind.text, "%s%s", prefix, provider);
    return kind;
}

gs_status gs_state_get(gs_catalog *catalog, const char *kind, const char *id, json_t **out,
                       gs_error *err)
{
    *out = NULL;
    gs_status status = gs_catalog_get(catalog, (gs_catalog_key){kind, NULL, id}, out, NULL, err);
    if (gs_json_int(*out, "version") <= GS_INTAKE_VERSION)
        return status == GS_NOT_FOUND ? GS_OK : status;
    json_decref(*out);
    *out = NULL;
    return gs_fail(err, GS_FAILED, "a newer geosluice wrote the catalog's \"%s\" state; upgrade",
                   kind);
}

int64_t gs_state_time(const json_t *state, const char *key)
{
    int64_t time_us;
    return gs_timestamp_parse(gs_bytes_of(gs_json_text(state, key)), &time_us) ? time_us : 0;
}

void gs_state_set_time(json_t *state, const char *key, int64_t time_us)
{
    if (time_us > 0 && time_us != GS_END_OF_TIME)
        gs_json_set_text(state, key, gs_timestamp_format(time_us).text);
    else
        json_object_del(state, key);
}

json_t *gs_state_text(const char *text)
{
    gs_buffer printable = {0};
    gs_text_append_printable(&printable, gs_bytes_of(text));
    json_t *value = json_string(gs_buffer_text(&printable));
    gs_buffer_free(&printable);
    return value;
}

int64_t gs_retry_due_us(gs_retry_policy policy, int64_t failures)
{
    int64_t wait_ms = policy.first_wait_ms;
    for (int64_t i = 1; i < failures && wait_ms < policy.longest_wait_ms; i++)
        wait_ms *= 2;
    return gs_now_us() + 1000 * GS_MIN(wait_ms, policy.longest_wait_ms);
}
