/* The key "opensearch" of the section "catalog". */
#include "pipeline/config/catalog.h"
#include "pipeline/config/sections.h"

#include "core/text.h"
#include "io/http.h"

#include <unistd.h>

enum {
    MAX_PREFIX_BYTES = 100,
    MAX_SHARDS = 1024,
    MAX_REPLICAS = 16,
};

/* A complaint never quotes a URL, which may hold a password. */
static gs_strings read_urls(gs_node *node, const gs_opensearch_options *login)
{
    gs_strings urls = gs_node_texts(node);
    if (node && urls.count == 0)
        gs_node_complain(node, "expected the URL of at least one node");
    for (size_t i = 0; i < urls.count; i++) {
        const char *url = urls.items[i];
        char *origin;
        gs_error err;
        if (gs_http_origin(url, &origin, &err) != GS_OK)
            gs_node_complain(node, "%s", err.message);
        else if (strpbrk(url, "?#"))
            gs_node_complain(node, "a URL holds \"?\" or \"#\"; give a password as \"password\"");
        else if (strchr(url, '@') && (login->user || login->api_key))
            gs_node_complain(node, "give credentials in the URL or beside it, not both");
        else if (login->certificate_path && !gs_text_starts_with(origin, "https:"))
            gs_node_complain(node, "a certificate needs URLs that start with https://");
        free(origin);
    }
    return urls;
}

static const char *read_pem_path(gs_node *node)
{
    const char *path = gs_node_path(node);
    if (path && access(path, R_OK) != 0)
        gs_node_complain(node, "cannot read %s", path);
    return path;
}

static gs_opensearch_options read_login(gs_node *section)
{
    gs_node *tls = gs_node_get(section, "tls"), *api_key = gs_node_get(section, "api_key");
    gs_opensearch_options login = {
        .user = gs_node_text(gs_node_get(section, "user"), NULL),
        .password = gs_node_text(gs_node_get(section, "password"), NULL),
        .api_key = gs_node_text(api_key, NULL),
        .certificate_path = read_pem_path(gs_node_require(tls, "certificate")),
        .key_path = read_pem_path(gs_node_require(tls, "key")),
    };
    if (!login.user != !login.password)
        gs_node_complain(section, "give a user and a password together");
    if (login.user && login.api_key)
        gs_node_complain(section, "give a user or an api_key, not both");
    if (login.api_key && strpbrk(login.api_key, " \r\n"))
        gs_node_complain(api_key, "expected the encoded key, which has no spaces or line breaks");
    return login;
}

static const char *read_prefix(gs_node *node)
{
    const char *prefix = gs_node_text(node, "geosluice");
    if (*prefix < 'a' || *prefix > 'z' || strlen(prefix) > MAX_PREFIX_BYTES ||
        prefix[strspn(prefix, "abcdefghijklmnopqrstuvwxyz0123456789_-")])
        gs_node_complain(node,
                         "expected at most %d small letters, digits, _ and -, with a letter first",
                         MAX_PREFIX_BYTES);
    return prefix;
}

const gs_catalog_opensearch *gs_read_opensearch_settings(gs_node *node, gs_settings *settings)
{
    if (!node)
        return NULL;
    gs_node *section = gs_node_is_map(node) ? node : NULL;
    gs_catalog_opensearch *options = gs_settings_array(settings, 1, sizeof *options);
    options->client = read_login(section);
    options->client.urls =
        read_urls(section ? gs_node_require(section, "url") : node, &options->client);
    options->index_prefix = read_prefix(gs_node_get(section, "index_prefix"));
    options->shards = gs_node_integer(gs_node_get(section, "shards"), 1, MAX_SHARDS, 1);
    options->replicas = gs_node_integer(gs_node_get(section, "replicas"), 0, MAX_REPLICAS, -1);
    return options;
}
