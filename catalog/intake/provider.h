/* A provider is a JSON object with these members:
 *
 * - name;
 * - collections, formats, ids, files, data_files: lists of shell patterns, or absent for any;
 * - quicklooks: origins, beside that of its pull;
 * - pull: {from, address, every_s, auth_env}, from "folder", "stac-api", "static" or "cmr";
 * - edition, which changes whenever any of the above does;
 * - token_sha256 and public_key.
 */
#pragma once
#include "catalog/intake/intake.h"

/* GS_NOT_FOUND if there is none. The caller owns `*out`. */
gs_status gs_provider_get(gs_catalog *catalog, const char *name, json_t **out, gs_error *err);

/* `*out` is the holder of a token, or NULL. The caller owns it. */
gs_status gs_provider_of_token(gs_catalog *catalog, const char *token, json_t **out, gs_error *err);

/* `*out` is that provider if it has signed `text`, or else NULL. The caller owns it. */
gs_status gs_provider_of_signature(gs_catalog *catalog, const char *name, const char *signature,
                                   gs_bytes text, json_t **out, gs_error *err);

/* Replaces the provider's token, and returns the new one for the caller to free. */
char *gs_provider_issue_token(json_t *provider);

/* Checks and stores it. GS_CONFLICT if `is_new` and the name is taken. */
gs_status gs_provider_save(const gs_catalog_intake *intake, json_t *provider, bool is_new,
                           gs_error *err);

/* Its records stay. */
gs_status gs_provider_remove(const gs_catalog_intake *intake, const char *name, gs_error *err);

/* Every provider, less its token's hash, with "status": that of its pull, and its counts of retries
 * and rejects. */
gs_status gs_providers_describe(gs_catalog *catalog, json_t **out, gs_error *err);
