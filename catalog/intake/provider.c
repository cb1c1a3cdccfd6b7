#include "catalog/intake/provider.h"

#include "catalog/intake/batch.h"
#include "catalog/intake/checksum.h"
#include "catalog/json.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>

gs_status gs_provider_get(gs_catalog *catalog, const char *name, json_t **out, gs_error *err)
{
    gs_status status = gs_state_get(catalog, GS_PROVIDER, name, out, err);
    if (status == GS_OK && !*out)
        return gs_fail(err, GS_NOT_FOUND, "there is no provider \"%.80s\"", name);
    return status;
}

/* A token is "NAME.SECRET". The secret is random and long, so a quick hash guards it well. */
char *gs_provider_issue_token(json_t *provider)
{
    unsigned char secret[GS_SECRET_BYTES];
    if (RAND_bytes(secret, sizeof secret) != 1)
        abort();
    char *token =
        gs_format("%s.%s", gs_json_text(provider, "name"), gs_in_hex(secret, sizeof secret).hex);
    char *public_key = gs_public_key_of(secret);
    gs_json_set_text(provider, "public_key", public_key);
    free(public_key);
    gs_json_set_text(provider, "token_sha256", gs_sha256(gs_bytes_of(token)).hex);
    return token;
}

gs_status gs_provider_of_token(gs_catalog *catalog, const char *token, json_t **out, gs_error *err)
{
    char *name = gs_strndup(token, strcspn(token, "."));
    gs_status status = gs_state_get(catalog, GS_PROVIDER, name, out, err);
    free(name);
    gs_hex_digest given = gs_sha256(gs_bytes_of(token));
    const char *known = gs_json_text(*out, "token_sha256");
    if (status != GS_OK || strlen(known) != strlen(given.hex) ||
        CRYPTO_memcmp(known, given.hex, strlen(known)) != 0) {
        json_decref(*out);
        *out = NULL;
    }
    return status;
}

gs_status gs_provider_of_signature(gs_catalog *catalog, const char *name, const char *signature,
                                   gs_bytes text, json_t **out, gs_error *err)
{
    gs_status status = gs_state_get(catalog, GS_PROVIDER, name, out, err);
    if (status != GS_OK || !gs_signature_holds(gs_json_text(*out, "public_key"), signature, text)) {
        json_decref(*out);
        *out = NULL;
    }
    return status;
}

static gs_status check_url(const char *url, gs_error *err)
{
    char *origin = NULL;
    const char *host = strstr(url, "://");
    bool is_url = host && gs_http_origin(url, &origin, err) == GS_OK;
    free(origin);
    if (!is_url)
        return gs_fail(err, GS_BAD_USAGE, "a provider's address must be an http or https URL");
    if (memchr(host, '@', 3 + strcspn(host + 3, "/?#")))
        return gs_fail(err, GS_BAD_USAGE,
                       "a password in a URL would be stored in the open; use --auth-env");
    return GS_OK;
}

static gs_status check_provider(const gs_catalog_intake *intake, const json_t *provider,
                                gs_error *err)
{
    const char *name = gs_json_text(provider, "name");
    if (!*name || strlen(name) > GS_MAX_PROVIDER_NAME ||
        name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")])
        return gs_fail(err, GS_BAD_USAGE,
                       "a provider's name has up to %d letters, digits, \"_\" and \"-\"",
                       GS_MAX_PROVIDER_NAME);
    if (json_array_size(json_object_get(provider, "collections")) == 0)
        return gs_fail(err, GS_BAD_USAGE,
                       "say with --collection what it may write; '*' allows every collection");
    size_t i;
    json_t *value;
    json_array_foreach(json_object_get(provider, "formats"), i, value)
    {
        if (!gs_conversion_has_format(intake->conversion, json_string_value(value)))
            return gs_fail(err, GS_BAD_USAGE,
                           "\"%s\" is not a format: stac, umm-g, echo10, iso19115, landsat-mtl, "
                           "sentinel-1, sentinel-2, hdf-xml, or one of catalog.mappings",
                           json_string_value(value));
    }
    json_array_foreach(json_object_get(provider, "quicklooks"), i, value)
    {
        if (check_url(json_string_value(value), err) != GS_OK)
            return GS_BAD_USAGE;
    }

    const json_t *pull = json_object_get(provider, "pull");
    if (pull && !*gs_json_text(pull, "from"))
        return gs_fail(err, GS_BAD_USAGE,
                       "say what to pull from, with --folder, --stac-api, --static or --cmr");
    if (pull && strcmp(gs_json_text(pull, "from"), "folder") != 0)
        return check_url(gs_json_text(pull, "address"), err);
    return GS_OK;
}

static void stamp_edition(json_t *provider)
{
    json_t *rules = json_copy(provider);
    json_object_del(rules, "token_sha256");
    json_object_del(rules, "public_key");
    json_object_del(rules, "edition");
    char *text = json_dumps(rules, JSON_SORT_KEYS);
    json_object_set_new(provider, "edition", json_stringn(gs_sha256(gs_bytes_of(text)).hex, 12));
    free(text);
    json_decref(rules);
}

gs_status gs_provider_save(const gs_catalog_intake *intake, json_t *provider, bool is_new,
                           gs_error *err)
{
    gs_status status = check_provider(intake, provider, err);
    if (status != GS_OK)
        return status;
    gs_json_set_int(provider, "version", GS_INTAKE_VERSION);
    stamp_edition(provider);
    gs_catalog_edit edit = {.key = {GS_PROVIDER, NULL, gs_json_text(provider, "name")},
                            .document = provider,
                            .if_revision = is_new ? GS_IF_ABSENT : 0};
    status = gs_catalog_write(intake->catalog, &edit, 1, err);
    if (status == GS_OK && edit.outcome == GS_UNMET)
        return gs_fail(err, GS_CONFLICT, "there is a provider \"%s\" already", edit.key.id);
    return status;
}

gs_status gs_provider_remove(const gs_catalog_intake *intake, const char *name, gs_error *err)
{
    static const char *const owned[] = {GS_PULLED, GS_RETRY, GS_REJECT};
    json_t *provider;
    gs_status status = gs_provider_get(intake->catalog, name, &provider, err);
    gs_intake_batch batch = {.intake = intake};
    gs_intake_batch_set(&batch, GS_PROVIDER, name, NULL);
    gs_intake_batch_set(&batch, GS_PULL, name, NULL);
    for (size_t i = 0; i < GS_COUNT(owned) && status == GS_OK; i++)
        status = gs_intake_batch_clear(&batch, gs_state_kind_of(owned[i], name).text, err);
    if (status == GS_OK)
        status = gs_intake_batch_commit(&batch, err);
    gs_intake_batch_free(&batch);
    json_decref(provider);
    return status;
}

static gs_status add_status(gs_catalog *catalog, const char *name, json_t *provider, gs_error *err)
{
    static const char *const counted[][2] = {{"retries", GS_RETRY}, {"rejects", GS_REJECT}};
    static const char *const shown[] = {"finished", "due", "error"};
    json_t *status_of = gs_json_ensure(provider, "status", json_object), *pull;
    gs_status status = gs_state_get(catalog, GS_PULL, name, &pull, err);
    for (size_t i = 0; i < GS_COUNT(shown); i++)
        json_object_set(status_of, shown[i], json_object_get(pull, shown[i]));
    json_decref(pull);
    for (size_t i = 0; i < GS_COUNT(counted) && status == GS_OK; i++) {
        json_t *all = NULL;
        status = gs_catalog_list(catalog, gs_state_kind_of(counted[i][1], name).text, &all, err);
        gs_json_set_int(status_of, counted[i][0], (int64_t)json_object_size(all));
        json_decref(all);
    }
    return status;
}

gs_status gs_providers_describe(gs_catalog *catalog, json_t **out, gs_error *err)
{
    static const char *const private_keys[] = {"token_sha256", "public_key", "edition", "version"};
    json_t *providers = NULL, *provider;
    const char *name;
    gs_status status = gs_catalog_list(catalog, GS_PROVIDER, &providers, err);
    json_object_foreach(providers, name, provider)
    {
        for (size_t i = 0; i < GS_COUNT(private_keys); i++)
            json_object_del(provider, private_keys[i]);
        if (status == GS_OK)
            status = add_status(catalog, name, provider, err);
    }
    *out = status == GS_OK ? gs_json_values(providers) : NULL;
    json_decref(providers);
    return status;
}
