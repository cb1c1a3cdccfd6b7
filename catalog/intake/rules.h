/* What a provider (catalog/intake/provider.h) may send: its lists of shell patterns. */
#pragma once
#include "catalog/catalog.h"

/* Whether `text` fits one of the provider's lists of patterns. */
bool gs_provider_allows(const json_t *provider, const char *list, const char *text);

/* These fail with GS_BAD_INPUT and the rule that is broken. */
gs_status gs_provider_check(const json_t *provider, const char *list, const char *text,
                            gs_error *err);
gs_status gs_provider_check_key(const json_t *provider, gs_catalog_key key, gs_error *err);
gs_status gs_provider_check_record(const json_t *provider, const json_t *stac, const char *format,
                                   gs_error *err);
