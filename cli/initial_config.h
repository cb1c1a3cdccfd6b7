/* The config that `init` writes. */
#pragma once
#include "pipeline/config/settings.h"

/* Borrows what it points to. */
typedef struct {
    gs_source_options source;
    gs_mapping_options fields;
    GS_LIST(gs_layer_options) layers;
    gs_cell_options cells; /* with no path if there are none */
    const char *keytab, *principal;
    const char *time_unit;   /* of the sample, where `fields` has no format; or NULL */
    const char *description; /* lines that say how the input was understood */
    gs_strings kpis;
    bool keeps_paths; /* the config will lie in the working folder */
} gs_initial_config;

void gs_initial_config_write(const gs_initial_config *config, gs_buffer *out);
