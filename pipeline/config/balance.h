/* The section "balance". */
#pragma once
#include "pipeline/config/settings.h"

typedef struct gs_balance_settings {
    size_t partitions;
    bool by_site;        /* and not by the event's own position */
    int64_t interval_ms; /* between cuts */

    bool exchange;
    const char *topic_prefix;
    int64_t keep_ms; /* how long rows stay in the exchange, if the table has them */
} gs_balance_settings;
