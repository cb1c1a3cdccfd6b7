/* The section "upkeep". docs/guides/upkeep.md describes its keys. */
#pragma once
#include "sink/upkeep/upkeep.h"

/* gs_settings always has one. */
typedef struct gs_upkeep_settings {
    bool is_enabled;
    int64_t interval_ms;
    gs_upkeep_options options; /* the caller adds `stop` */
} gs_upkeep_settings;
