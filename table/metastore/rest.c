/* The catalog writes the versions. It is sent the difference between two, and applies that to
 * whichever is current if the requirements hold. None can name a property, so the current snapshot
 * stands for all that we store: see needs_snapshot in table/commit.c. */
#include "table/metastore/rest.h"

#include "core/backoff.h"
#include "table/metadata_json.h"

static const char *table_of(const gs_metadata_versions *versions)
{
    return strrchr(versions->name.text, '.') + 1;
}

/* namespaces/<database><below><table> */
static char *path_to(const gs_metadata_versions *versions, const char *below, const char *table)
{
    gs_buffer path = {0};
    gs_buffer_printf(&path, "namespaces/");
    for (const char *at = versions->name.text; at + 1 < table_of(versions); at++)
        gs_buffer_append(&path, *at == '.' ? "%1F" : at, *at == '.' ? 3 : 1);
    gs_buffer_printf(&path, "%s%s", below, table);
    return gs_buffer_text(&path);
}

/* Takes `path` and `request`. */
static gs_status call(const gs_metadata_versions *versions, char *path, json_t *request,
                      gs_buffer *out, gs_error *err)
{
    gs_buffer unwanted = {0};
    gs_status status = gs_retry(
        gs_rest_call(versions->name.metastore->rest, path, request, out ? out : &unwanted, err),
        err);
    gs_buffer_free(&unwanted);
    json_decref(request);
    free(path);
    return status;
}

const char *gs_rest_location(const json_t *answer)
{
    return gs_json_text(json_object_get(answer, "metadata"), "location");
}

/* Sets `*out` on success. */
static gs_status parse_answer(gs_table_name name, gs_buffer *text, json_t **out, gs_error *err)
{
    json_t *answer = json_loadb(gs_buffer_text(text), text->size, JSON_ALLOW_NUL, NULL);
    if (!*gs_rest_location(answer)) {
        json_decref(answer);
        return gs_fail(err, GS_FAILED, "the REST catalog's answer about %s holds no table",
                       name.text);
    }
    *out = answer;
    return GS_OK;
}

static gs_status unwrap(const gs_metadata_versions *versions, gs_metadata_version *version,
                        gs_error *err)
{
    json_t *answer;
    gs_status status = parse_answer(versions->name, &version->json, &answer, err);
    if (status != GS_OK)
        return status;
    gs_rest_note_location(versions->name, answer);
    version->metadata = json_incref(json_object_get(answer, "metadata"));
    version->path = gs_strdup(gs_json_text(answer, "metadata-location"));
    json_decref(answer);
    return GS_OK;
}

static gs_status read_current(const gs_metadata_versions *versions,
                              const gs_metadata_version *known, gs_metadata_version *out,
                              gs_error *err)
{
    *out = (gs_metadata_version){0};
    gs_status status =
        call(versions, path_to(versions, "/tables/", table_of(versions)), NULL, &out->json, err);
    if (status == GS_OK && known->metadata &&
        gs_bytes_equal(gs_buffer_bytes(&out->json), gs_buffer_bytes(&known->json)))
        gs_metadata_version_free(out);
    else if (status == GS_OK)
        status = unwrap(versions, out, err);
    return status;
}

static gs_status find_current(const gs_metadata_versions *versions, char **out, gs_error *err)
{
    gs_metadata_version current;
    gs_status status = read_current(versions, &(gs_metadata_version){0}, &current, err);
    *out = gs_strdup(current.path);
    gs_metadata_version_free(&current);
    return status;
}

static gs_status find_database(const gs_metadata_versions *versions, gs_error *err)
{
    return call(versions, path_to(versions, "", ""), NULL, NULL, err);
}

static gs_status register_table(const gs_metadata_versions *versions,
                                const gs_metadata_version *version, gs_error *err)
{
    json_t *request =
        json_pack("{s:s, s:s}", "name", table_of(versions), "metadata-location", version->path);
    return call(versions, path_to(versions, "/register", ""), request, NULL, err);
}

/* ---- Locations and their keys ---- */

/* One attempt. Takes `path`. */
static gs_status ask_for_keys(gs_table_name name, char *path, const json_t *request, json_t **out,
                              gs_error *err)
{
    *out = NULL;
    gs_buffer text = {0};
    gs_status status = gs_rest_call_for_keys(name.metastore->rest, path, request, &text, err);
    if (status == GS_OK)
        status = parse_answer(name, &text, out, err);
    gs_buffer_free(&text);
    free(path);
    return status;
}

gs_status gs_rest_load_with_keys(gs_table_name name, json_t **out, gs_error *err)
{
    gs_metadata_versions versions = {.name = name};
    return ask_for_keys(name, path_to(&versions, "/tables/", table_of(&versions)), NULL, out, err);
}

static gs_status locate(const gs_metadata_versions *versions, char **out, gs_error *err)
{
    gs_metadata_version current;
    gs_status status = read_current(versions, &(gs_metadata_version){0}, &current, err);
    if (status == GS_OK)
        *out = gs_strdup(gs_json_text(current.metadata, "location"));
    gs_metadata_version_free(&current);
    return status;
}

static const char *asked_location(const gs_metadata_versions *versions)
{
    return versions->name.placement == GS_PLACED_BY_METASTORE ? NULL : versions->location;
}

/* A refusal to make a table is a conflict if, and only if, the table is there. Lakekeeper also
 * answers 409 if another table has the folder, and 400 if the folder holds this one's files. */
static gs_status weigh_creation(const gs_metadata_versions *versions, gs_status status)
{
    if (status != GS_CONFLICT && status != GS_FAILED)
        return status;
    gs_status loading = call(versions, path_to(versions, "/tables/", table_of(versions)), NULL,
                             NULL, &(gs_error){0});
    return loading == GS_OK ? GS_CONFLICT : loading == GS_NOT_FOUND ? GS_FAILED : status;
}

/* Staging also brings the keys with which the folder can be inspected. */
static gs_status locate_new(const gs_metadata_versions *versions, char **out, gs_error *err)
{
    const char *location = asked_location(versions);
    if (location && !gs_fs_is_object_store(location)) {
        *out = gs_strdup(location);
        return GS_OK;
    }
    json_t *request = gs_rest_staging(table_of(versions), location), *answer;
    gs_status status = gs_retry(
        ask_for_keys(versions->name, path_to(versions, "/tables", ""), request, &answer, err), err);
    if (status == GS_OK) {
        gs_rest_note_grant(versions->name, answer);
        *out = gs_strdup(gs_rest_location(answer));
    }
    json_decref(answer);
    json_decref(request);
    return weigh_creation(versions, status);
}

/* ---- The swap ---- */

/* The catalog chooses the UUID. If a reply is lost, our own table passes for another's. */
static gs_status create(const gs_metadata_versions *versions, gs_metadata_version *first,
                        gs_swap_outcome *outcome, gs_error *err)
{
    json_t *request =
        gs_rest_creation(table_of(versions), asked_location(versions), first->metadata);
    gs_metadata_version_free(first);
    gs_status status = call(versions, path_to(versions, "/tables", ""), request, &first->json, err);
    status = weigh_creation(versions, status);
    *outcome = status == GS_OK ? GS_SWAP_WON : GS_SWAP_LOST;
    if (status == GS_OK)
        return unwrap(versions, first, err);
    return status == GS_CONFLICT ? GS_OK : status;
}

typedef struct {
    const gs_metadata_versions *versions;
    const json_t *base, *request;
    const json_t *snapshot_id; /* NULL if it adds none, and so may be repeated or dropped */
    bool was_unanswered;
} commit;

/* A refusal may be of a repeat, by us or by a gateway, of a request that was granted. And a request
 * that went unanswered may yet be granted, for as long as its requirements hold. */
static gs_status weigh_refusal(const commit *job, gs_status refusal, gs_swap_outcome *outcome,
                               gs_error *err)
{
    gs_error cause;
    gs_metadata_version now;
    gs_status status = read_current(job->versions, &(gs_metadata_version){0}, &now, &cause);
    json_t *holding = gs_rest_requirements(now.metadata);
    bool has_grown = gs_json_int(now.metadata, "last-sequence-number") >
                     gs_json_int(job->base, "last-sequence-number");
    bool is_overtaken =
        has_grown || !json_equal(holding, json_object_get(job->request, "requirements"));
    if (status != GS_OK)
        *err = cause;
    else if (gs_metadata_snapshot(now.metadata, job->snapshot_id))
        *outcome = GS_SWAP_WON;
    else if (has_grown && job->was_unanswered && job->snapshot_id)
        *outcome = GS_SWAP_UNCERTAIN;
    else if (!is_overtaken && refusal != GS_CONFLICT)
        status = refusal;
    else if (!is_overtaken && job->was_unanswered)
        status = GS_UNAVAILABLE;
    json_decref(holding);
    gs_metadata_version_free(&now);
    return status;
}

static gs_status send_commit(commit *job, gs_swap_outcome *outcome, gs_error *err)
{
    char *path = path_to(job->versions, "/tables/", table_of(job->versions));
    gs_buffer answer = {0};
    gs_status status =
        gs_rest_call(job->versions->name.metastore->rest, path, job->request, &answer, err);
    gs_buffer_free(&answer);
    free(path);
    job->was_unanswered |= status == GS_UNAVAILABLE;
    *outcome = status == GS_OK ? GS_SWAP_WON : GS_SWAP_LOST;
    /* Java's server answers 400 to a sequence number that has been used. */
    return status == GS_CONFLICT || status == GS_FAILED ? weigh_refusal(job, status, outcome, err)
                                                        : status;
}

/* The answer is not read, since it may hold a later version than ours. */
static gs_status swap(const gs_metadata_versions *versions, const gs_metadata_version *base,
                      gs_metadata_version *next, gs_swap_outcome *outcome, gs_error *err)
{
    if (!base->metadata)
        return create(versions, next, outcome, err);
    json_t *request = json_pack("{s:o, s:o}", "requirements", gs_rest_requirements(base->metadata),
                                "updates", gs_rest_updates(base->metadata, next->metadata));
    const json_t *id = json_object_get(gs_metadata_current_snapshot(next->metadata), "snapshot-id");
    commit job = {versions, base->metadata, request,
                  .snapshot_id = gs_metadata_snapshot(base->metadata, id) ? NULL : id};
    gs_status status = gs_retry(send_commit(&job, outcome, err), err);
    json_decref(request);
    return status == GS_NOT_FOUND ? GS_FAILED : status;
}

const gs_metadata_driver gs_rest_driver = {
    .read = read_current,
    .swap = swap,
    .is_blind_to_properties = true,
    .find_current = find_current,
    .locate = locate,
    .locate_new = locate_new,
    .creates_tables = true,
    .find_database = find_database,
    .register_table = register_table,
};
