/* The section "table". */
#include "core/parallel.h"
#include "core/text.h"
#include "io/fs/find.h"
#include "pipeline/config/sections.h"

#include <strings.h>

enum {
    DEFAULT_COMMIT_INTERVAL_MS = 5000,
    DEFAULT_BATCH_BYTES = 128 << 20,
    /* A run holds two batches, their files, upkeep's rows and Kafka's queue. */
    BATCHES_IN_MEMORY_LIMIT = 12,
    SMALLEST_BATCH_BYTES = 64 << 10,
    LARGEST_BATCH_BYTES = 1 << 30, /* a column's offsets have 31 bits */
};

const char *gs_read_location(gs_node *node, const gs_fs_options *options)
{
    char *location = gs_node_text(node, NULL);
    if (!location)
        return NULL;
    if (!gs_fs_is_remote(location) && !gs_text_starts_with(location, "file:/"))
        location = gs_node_path(node);
    for (size_t size = strlen(location); size > 1 && location[size - 1] == '/'; size--)
        location[size - 1] = '\0';

    gs_error err;
    gs_fs *trial = NULL;
    if (gs_fs_open(location, options, &trial, &err) != GS_OK)
        gs_node_complain(node, "%s", err.message);
    gs_fs_close(trial);
    return location;
}

static gs_partitioning read_partitioning(gs_node *node)
{
    static const char *const names[] = {[GS_BY_HOUR] = "hour", [GS_BY_DAY] = "day", NULL};
    return (gs_partitioning)gs_node_choice(node, names);
}

static void read_sort_order(gs_node *list, gs_settings *out)
{
    gs_strings *columns = &out->table.sorted_by, chosen = gs_node_texts(list);
    gs_strings_add(columns, GS_GEOID);
    for (size_t i = 0; i < chosen.count; i++)
        if (strcasecmp(chosen.items[i], GS_GEOID) != 0)
            gs_strings_add(columns, chosen.items[i]);
    if (list)
        return;
    for (size_t i = 0; i < out->enrich.layer_count; i++)
        *gs_list_add(columns) = gs_format("%s_id", out->enrich.layers[i].name);
    if (out->mapping.cell.count > 0 || out->enrich.cells)
        gs_strings_add(columns, GS_CELL_ID);
    gs_strings_add(columns, GS_EVENT_TIME);
}

void gs_read_table_settings(gs_node *root, gs_settings *out)
{
    static const char *const encodings[] = {
        [GS_PARQUET_PORTABLE] = "portable", [GS_PARQUET_COMPACT] = "compact", NULL};
    gs_node *section = out->is_for_catalog_alone ? NULL : gs_node_require(root, "table");
    gs_table_settings *table = &out->table;
    table->fs.webhdfs = gs_node_texts(gs_node_get(section, "webhdfs"));
    table->fs.user = gs_node_text(gs_node_get(section, "user"), NULL);
    table->fs.s3 = gs_read_s3(gs_node_get(section, "s3"));
    table->has_own_location =
        gs_node_get(section, "location") || !gs_node_get(section, "metastore");
    table->location = table->has_own_location
                          ? gs_read_location(gs_node_require(section, "location"), &table->fs)
                          : "";
    table->commit_interval_ms =
        gs_node_duration_ms(gs_node_get(section, "commit_interval"), DEFAULT_COMMIT_INTERVAL_MS);
    int64_t fitting_bytes = (int64_t)gs_memory_limit_bytes() / BATCHES_IN_MEMORY_LIMIT;
    table->batch_bytes =
        (size_t)gs_node_size_bytes(gs_node_get(section, "batch_size"), SMALLEST_BATCH_BYTES,
                                   LARGEST_BATCH_BYTES, GS_MIN(fitting_bytes, DEFAULT_BATCH_BYTES));
    read_sort_order(gs_node_get(section, "sort"), out);
    table->layout = (gs_table_layout){
        .time_column = GS_EVENT_TIME,
        .partitioning = read_partitioning(gs_node_get(section, "partition")),
        .parquet = {(gs_parquet_encoding)gs_node_choice(gs_node_get(section, "encoding"),
                                                        encodings),
                    &table->sorted_by},
    };
    gs_read_table_name(section, out);
}
