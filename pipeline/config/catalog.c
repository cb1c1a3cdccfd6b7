#include "pipeline/config/catalog.h"

#include "core/text.h"
#include "pipeline/config/intake.h"
#include "pipeline/config/sections.h"
#include "table/location.h"

static const char *read_index_path(gs_node *node, const char *location, gs_config *config)
{
    if (node || !location)
        return gs_node_path(node);
    return gs_config_keep(config,
                          *location == '/' || gs_text_starts_with(location, "file:")
                              ? gs_format("%s/_geosluice/index.sqlite", gs_fs_plain_path(location))
                              : gs_format("%s/catalog-index.sqlite", gs_config_folder(config)));
}

static void close_fs(void *fs)
{
    gs_fs_close(fs);
}

static void read_place(gs_node *section, gs_settings *settings, gs_catalog_settings *catalog)
{
    gs_node *webhdfs = gs_node_get(section, "webhdfs"),
            *location = gs_node_require(section, "location");
    catalog->fs.webhdfs = webhdfs ? gs_node_texts(webhdfs) : settings->table.fs.webhdfs;
    catalog->fs.user = gs_node_text(gs_node_get(section, "user"), settings->table.fs.user);
    catalog->location = gs_read_location(location, &catalog->fs);
    if (catalog->location && settings->table.location && *settings->table.location &&
        gs_location_same(catalog->location, settings->table.location))
        gs_node_complain(location, "must not be the location of the table of events");
    if (catalog->location &&
        gs_fs_open(catalog->location, &catalog->fs, &catalog->opened_fs, &(gs_error){0}) == GS_OK)
        gs_config_on_free(settings->config, close_fs, catalog->opened_fs);
}

static void read_index(gs_node *section, gs_settings *settings, gs_catalog_settings *catalog)
{
    gs_node *index = gs_node_get(section, "index");
    catalog->index_path = read_index_path(index, catalog->location, settings->config);
    catalog->opensearch = gs_read_opensearch_settings(gs_node_get(section, "opensearch"), settings);
    if (index && catalog->opensearch)
        gs_node_complain(index, "is the SQLite file, which a catalog with \"opensearch\" lacks");
}

static void free_conversion(void *conversion)
{
    gs_conversion_free(conversion);
}

void gs_read_catalog_settings(gs_node *root, gs_settings *out)
{
    gs_node *section = gs_node_get(root, "catalog");
    if (!section)
        return;
    gs_catalog_settings *catalog = gs_settings_array(out, 1, sizeof *catalog);
    out->catalog = catalog;
    read_place(section, out, catalog);
    read_index(section, out, catalog);
    catalog->conversion = gs_conversion_read(section);
    gs_config_on_free(out->config, free_conversion, catalog->conversion);

    gs_node *kafka = gs_node_get(section, "kafka"),
            *matches = gs_node_get(section, "matches_topic");
    catalog->kafka = kafka ? gs_read_side_kafka(kafka, out) : out->source.kafka;
    catalog->matches_topic = gs_node_text(matches, NULL);
    if (matches && !catalog->kafka.brokers)
        gs_node_complain(matches,
                         "needs brokers; add \"kafka: {brokers: HOST:PORT}\" to the catalog");

    gs_read_intake_settings(section, out, catalog);

    gs_node *backup = gs_node_get(section, "backup");
    catalog->backup_location = gs_read_location(gs_node_require(backup, "location"), &catalog->fs);
    catalog->backup_interval_ms = gs_node_duration_ms(gs_node_get(backup, "every"), 0);
    catalog->check_interval_ms =
        gs_node_duration_ms(gs_node_get(gs_node_get(section, "check"), "every"), 0);
}
