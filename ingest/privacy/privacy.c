#include "ingest/privacy/privacy.h"

#include "ingest/mapping/names.h"
#include "ingest/privacy/field_paths.h"
#include "ingest/privacy/pseudonyms.h"
#include "table/evolve.h"
#include "table/metadata_json.h"
#include "table/rejects/redaction.h"

#include <stdatomic.h>
#include <strings.h>

/* GS_PRIVACY_PROPERTY has the hashed fields, and the hash of this text under their key. */
#define KEY_CHECK_TEXT "geosluice key check"

enum {
    FORMAT_VERSION = 1
};

struct gs_privacy {
    const gs_privacy_options *options;
    gs_pseudonyms *pseudonyms;
    bool *is_confirmed;           /* for each field, that the input has it */
    gs_privacy *original;         /* itself, unless it was made for another thread */
    atomic_bool is_all_confirmed; /* the original's speaks for all threads */
};

/* ---- Agreeing with the table ---- */

static bool has_column_for(const gs_schema *schema, const char *field)
{
    for (size_t i = 0; i < schema->columns.count; i++)
        if (gs_pseudonyms_reach(&schema->columns.items[i], field))
            return true;
    return false;
}

static bool lists(const json_t *record, const char *field)
{
    const json_t *fields = json_object_get(record, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const char *name = json_string_value(json_array_get(fields, i));
        if (name && strcasecmp(name, field) == 0)
            return true;
    }
    return false;
}

static gs_status check_field(const char *field, const json_t *stored, const json_t *wanted,
                             gs_error *err)
{
    if (!lists(stored, field))
        return gs_fail(err, GS_BAD_CONFIG,
                       "the table holds \"%s\" as it came; to hash it, use a new table", field);
    if (!lists(wanted, field))
        return gs_fail(err, GS_BAD_CONFIG,
                       "the table holds \"%s\" as hashes; name it in privacy.hash, or use a new "
                       "table",
                       field);
    if (strcmp(gs_json_text(stored, "key-check"), gs_json_text(wanted, "key-check")) != 0)
        return gs_fail(err, GS_BAD_CONFIG,
                       "privacy.key is not the key of the table's hashes, so each subscriber would "
                       "count twice; set that key, or use a new table");
    return GS_OK;
}

/* A field that has no values yet binds nobody. */
static gs_status check_fields(const gs_table *table, const json_t *stored, const json_t *wanted,
                              gs_error *err)
{
    gs_schema columns = gs_evolve_stored_columns(table);
    json_t *fields = json_array();
    json_array_extend(fields, json_object_get(stored, "fields"));
    json_array_extend(fields, json_object_get(wanted, "fields"));
    gs_status status = GS_OK;
    for (size_t i = 0; i < json_array_size(fields) && status == GS_OK; i++) {
        const char *field = json_string_value(json_array_get(fields, i));
        if (field && has_column_for(&columns, field))
            status = check_field(field, stored, wanted, err);
    }
    json_decref(fields);
    gs_batch_free(&columns);
    return status;
}

static gs_status plan_record(void *context, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    const json_t *wanted = context;
    json_t *stored = gs_table_json_property(table, GS_PRIVACY_PROPERTY);
    gs_status status = gs_json_int(stored, "version") > FORMAT_VERSION
                           ? gs_fail(err, GS_BAD_INPUT, "the table's hashes take a newer geosluice")
                           : check_fields(table, stored, wanted, err);
    if (wanted && !json_equal(stored, wanted))
        gs_table_change_set_json(change, GS_PRIVACY_PROPERTY, wanted);
    else if (stored && !wanted)
        gs_table_change_end_privacy(change);
    json_decref(stored);
    return status;
}

static gs_pseudonym key_check(gs_pseudonyms *pseudonyms)
{
    return gs_pseudonym_of(pseudonyms, gs_bytes_of(KEY_CHECK_TEXT));
}

static json_t *describe(gs_privacy *privacy)
{
    json_t *fields = json_array();
    for (size_t i = 0; i < privacy->options->fields.count; i++)
        json_array_append_new(fields, json_string(privacy->options->fields.items[i]));
    return json_pack("{s:i, s:o, s:s}", "version", FORMAT_VERSION, "fields", fields, "key-check",
                     key_check(privacy->pseudonyms).text);
}

const char *gs_privacy_find_field(const gs_privacy_options *options, const char *name,
                                  gs_field_match match)
{
    for (size_t i = 0; options && i < options->fields.count; i++)
        if (gs_field_path_match(options->fields.items[i], name) == match)
            return options->fields.items[i];
    return NULL;
}

bool gs_privacy_hashes(const gs_privacy_options *options, const char *name)
{
    return gs_privacy_find_field(options, name, GS_PATH_ENDS_THERE) != NULL;
}

gs_status gs_privacy_require_key(const gs_privacy_options *options, gs_error *err)
{
    if (!options || options->key)
        return GS_OK;
    if (options->unset_variable)
        gs_error_set(err, "the environment variable %s is not set", options->unset_variable);
    else
        gs_error_set(err, "it is missing or empty");
    return gs_fail_in(
        err, GS_BAD_CONFIG,
        "\"run\", \"erase\", \"rejects --retry\" and \"replay --source topic\" hash ids, and "
        "need privacy.key");
}

const char *gs_privacy_table_key(const gs_privacy_options *options, const gs_table *table)
{
    if (!options || !options->key)
        return NULL;
    gs_pseudonyms *pseudonyms = gs_pseudonyms_new(options->key);
    json_t *stored = gs_table_json_property(table, GS_PRIVACY_PROPERTY);
    bool fits = strcmp(gs_json_text(stored, "key-check"), key_check(pseudonyms).text) == 0;
    json_decref(stored);
    gs_pseudonyms_free(pseudonyms);
    return fits ? options->key : NULL;
}

gs_status gs_privacy_open(const gs_privacy_options *options, gs_table *table, gs_privacy **out,
                          gs_error *err)
{
    *out = NULL;
    if (!options)
        return gs_table_commit(table, plan_record, NULL, err);
    gs_status status = gs_privacy_require_key(options, err);
    if (status != GS_OK)
        return status;

    gs_privacy *privacy = gs_alloc(1, sizeof *privacy);
    privacy->options = options;
    privacy->original = privacy;
    privacy->is_confirmed = gs_alloc(options->fields.count, sizeof *privacy->is_confirmed);
    for (size_t i = 0; i < options->fields.count; i++)
        privacy->is_confirmed[i] = i >= options->needed_count ||
                                   has_column_for(gs_table_schema(table), options->fields.items[i]);
    privacy->pseudonyms = gs_pseudonyms_new(options->key);
    json_t *record = describe(privacy);
    status = gs_table_commit(table, plan_record, record, err);
    json_decref(record);
    if (status == GS_OK)
        status = gs_rejects_redact_files(table, err);
    if (status == GS_OK)
        *out = privacy;
    else
        gs_privacy_close(privacy);
    return status;
}

gs_privacy *gs_privacy_for_thread(gs_privacy *original)
{
    if (!original)
        return NULL;
    const gs_privacy_options *options = original->options;
    bool *is_confirmed = gs_alloc(options->fields.count, sizeof *is_confirmed);
    memcpy(is_confirmed, original->is_confirmed, options->fields.count * sizeof *is_confirmed);
    return gs_new(gs_privacy, options, gs_pseudonyms_new(options->key), is_confirmed,
                  .original = original);
}

void gs_privacy_close(gs_privacy *privacy)
{
    if (!privacy)
        return;
    gs_pseudonyms_free(privacy->pseudonyms);
    free(privacy->is_confirmed);
    free(privacy);
}

void gs_privacy_to_stored_form(gs_privacy *privacy, const char *field, gs_strings *ids)
{
    if (!privacy || !gs_privacy_hashes(privacy->options, field))
        return;
    for (size_t i = 0; i < ids->count; i++) {
        gs_pseudonym hash = gs_pseudonym_of(privacy->pseudonyms, gs_bytes_of(ids->items[i]));
        free(ids->items[i]);
        ids->items[i] = gs_strdup(hash.text);
    }
}

/* ---- Hashing a batch ---- */

/* With a misspelt name, the ids would be stored under the right one. */
static gs_status fail_unconfirmed(const gs_batch *events, const char *field, gs_error *err)
{
    gs_buffer names = {0};
    gs_names_append(&names, &events->columns);
    gs_error_set(err,
                 "privacy.hash: the first events have no \"%s\", so none was stored; they have %s. "
                 "If only some events have it, name it in privacy.hash_if_present",
                 field, gs_buffer_text(&names));
    gs_buffer_free(&names);
    return GS_BAD_CONFIG;
}

gs_status gs_privacy_apply(gs_privacy *privacy, gs_decoded_batch *decoded, gs_error *err)
{
    if (!privacy)
        return GS_OK;
    gs_rejects_redact(&decoded->rejects);
    const gs_strings *fields = &privacy->options->fields;
    gs_batches *events = &decoded->events;
    gs_status status = GS_OK;
    for (size_t i = 0; i < events->count && status == GS_OK; i++)
        status = gs_pseudonyms_replace(privacy->pseudonyms, &events->items[i].columns, fields,
                                       privacy->is_confirmed, err);
    if (status != GS_OK || events->count == 0 || privacy->original->is_all_confirmed)
        return status;
    for (size_t i = 0; i < fields->count; i++)
        if (!privacy->is_confirmed[i])
            return fail_unconfirmed(&events->items[0], fields->items[i], err);
    privacy->original->is_all_confirmed = true;
    return GS_OK;
}
