/* The section "upkeep". docs/reference/config.md describes its keys. */
#include "pipeline/config/sections.h"

enum {
    DEFAULT_INTERVAL_MS = 60 * 1000,
    DEFAULT_GRACE_MS = 3600 * 1000,
    DEFAULT_HISTORY_MS = 24 * 3600 * 1000,
    QUIET_INTERVALS = 10,
    DEFAULT_FILE_BYTES = 128 << 20,
    SMALLEST_FILE_BYTES = 16 << 10,
    LARGEST_FILE_BYTES = 1 << 30,
};

static int64_t read_positive_duration_ms(gs_node *node, int64_t fallback_ms)
{
    int64_t duration_ms = gs_node_duration_ms(node, fallback_ms);
    if (node && duration_ms == 0)
        gs_node_complain(node, "must be longer than 0");
    return duration_ms;
}

bool gs_lacks_unit(gs_node *duration)
{
    const char *text = gs_node_text(duration, NULL);
    return text && !text[strspn(text, "0123456789.")];
}

static int64_t read_retention_ms(gs_node *node)
{
    if (!gs_lacks_unit(node))
        return read_positive_duration_ms(node, 0);
    gs_node_complain(node, "needs a unit, as in 30d; leave it out to keep rows for ever");
    return 0;
}

void gs_read_upkeep_settings(gs_node *root, gs_settings *out)
{
    gs_node *section = gs_node_get(root, "upkeep");
    int64_t interval_ms =
        read_positive_duration_ms(gs_node_get(section, "interval"), DEFAULT_INTERVAL_MS);
    out->upkeep = (gs_upkeep_options){
        .is_enabled = gs_node_bool(gs_node_get(section, "enabled"), true),
        .interval_ms = interval_ms,
        .retention_ms = read_retention_ms(gs_node_get(section, "retention")),
        .history_ms = gs_node_duration_ms(gs_node_get(section, "history"), DEFAULT_HISTORY_MS),
        .grace_ms = gs_node_duration_ms(gs_node_get(section, "grace"), DEFAULT_GRACE_MS),
        .quiet_ms = QUIET_INTERVALS * interval_ms,
        .file_bytes =
            (size_t)gs_node_size_bytes(gs_node_get(section, "file_size"), SMALLEST_FILE_BYTES,
                                       LARGEST_FILE_BYTES, DEFAULT_FILE_BYTES),
        .rolled_up_to = INT64_MAX,
        .memory_bytes = out->table.batch_bytes,
        .threads = out->threads,
        .parquet = out->table.layout.parquet,
    };
}
