/* The section "privacy". docs/guides/privacy.md describes its keys. */
#pragma once
#include "pipeline/config/settings.h"

/* gs_settings has none if the section is absent. */
typedef struct gs_privacy_settings {
    gs_strings fields;   /* to hash, each a name or names joined by dots */
    size_t needed_count; /* the first so many must be in the input */
    const char *key;     /* NULL if the user lacks it, which only a command that hashes minds */
    const char *unset_variable; /* the one that would have held the key, or NULL */
} gs_privacy_settings;

/* GS_BAD_CONFIG if the config hashes ids and the key is not at hand. */
gs_status gs_settings_require_hash_key(const gs_settings *settings, gs_error *err);
