/* The config that `init` writes. */
#pragma once
#include "pipeline/config/settings.h"

/* Borrows what it points to. */
typedef struct {
    gs_source_options source;
    gs_mapping_options fields;
    GS_LIST(gs_layer_options) layers;
    const char *keytab, *principal;
    const gs_batch *sample; /* events, at least one */
    bool keeps_paths;       /* the config will lie in the working folder */
} gs_initial_config;

void gs_initial_config_write(const gs_initial_config *config, gs_buffer *out);
