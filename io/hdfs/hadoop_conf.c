#include "io/hdfs/hadoop_conf.h"

#include "core/json.h"
#include "core/text.h"
#include "io/xml.h"

#include <libxml/parser.h>
#include <libxml/xinclude.h>
#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#define RPC_ADDRESS "dfs.namenode.rpc-address"

enum {
    MAX_SUBSTITUTIONS = 20, /* as in Hadoop */
    XML_OPTIONS = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_NOXINCNODE,
};

/* ---- The files ---- */

/* An included file is a configuration inside the configuration. */
static void add_properties(xmlNode *parent, json_t *properties)
{
    for (xmlNode *node = xmlFirstElementChild(parent); node; node = xmlNextElementSibling(node)) {
        if (!gs_xml_is_named(node, "property")) {
            add_properties(node, properties);
            continue;
        }
        char *name = gs_xml_child_text(node, "name"), *value = gs_xml_child_text(node, "value");
        if (*value)
            gs_json_set_text(properties, name, value);
        free(name);
        free(value);
    }
}

static gs_status read_site(const char *folder, const char *name, json_t *properties, gs_error *err)
{
    gs_status status = GS_OK;
    char *path = gs_format("%s/%s", folder, name);
    if (access(path, F_OK) == 0) {
        xmlDoc *document = xmlReadFile(path, NULL, XML_OPTIONS);
        if (document && xmlXIncludeProcessFlags(document, XML_OPTIONS) >= 0) {
            add_properties(xmlDocGetRootElement(document), properties);
        } else {
            const xmlError *cause = xmlGetLastError();
            const char *words = cause && cause->message ? cause->message : "it is not XML";
            status = gs_fail(err, GS_BAD_CONFIG, "cannot read %s: %.*s", path,
                             (int)strcspn(words, "\n"), words);
        }
        xmlFreeDoc(document);
    }
    free(path);
    return status;
}

static const char *conf_folder(void)
{
    const char *folder = getenv("HADOOP_CONF_DIR");
    return folder && *folder ? folder : NULL;
}

static gs_status read_sites(json_t *properties, gs_error *err)
{
    gs_status status = read_site(conf_folder(), "core-site.xml", properties, err);
    return status == GS_OK ? read_site(conf_folder(), "hdfs-site.xml", properties, err) : status;
}

/* The property `name` + `suffix`, with ${other} and ${env.NAME} filled in. The caller frees it. */
static char *value_of(const json_t *properties, const char *name, const char *suffix,
                      const char *fallback)
{
    char *key = gs_format("%s%s", name, suffix);
    const char *stored = gs_json_text_or_null(properties, key);
    char *value = gs_strdup(stored ? stored : fallback);
    free(key);
    for (int i = 0; i < MAX_SUBSTITUTIONS; i++) {
        const char *start = strstr(value, "${"), *end = start ? strchr(start, '}') : NULL;
        if (!end)
            break;
        key = gs_strndup(start + 2, (size_t)(end - start - 2));
        const char *filling = gs_text_starts_with(key, "env.")
                                  ? getenv(key + 4)
                                  : gs_json_text_or_null(properties, key);
        free(key);
        if (!filling)
            break;
        char *filled = gs_format("%.*s%s%s", (int)(start - value), value, filling, end + 1);
        free(value);
        value = filled;
    }
    return value;
}

gs_status gs_hadoop_property(const char *name, char **out, gs_error *err)
{
    json_t *properties = json_object();
    gs_status status = conf_folder() ? read_sites(properties, err) : GS_OK;
    *out = value_of(properties, name, "", "");
    json_decref(properties);
    return status;
}

char *gs_hadoop_served_property(gs_bytes page, const char *name)
{
    json_t *properties = json_object();
    xmlDoc *document = xmlReadMemory(page.data, (int)page.size, NULL, NULL, XML_OPTIONS);
    if (document)
        add_properties(xmlDocGetRootElement(document), properties);
    char *value = value_of(properties, name, "", "");
    xmlFreeDoc(document);
    json_decref(properties);
    return value;
}

/* ---- NameNodes. The keys about one end alike: in nothing, .NAMESERVICE or .NAMESERVICE.ID ---- */

static int host_size(const char *address)
{
    const char *colon = strrchr(address, ':');
    return (int)(colon ? (size_t)(colon - address) : strlen(address));
}

static const char *rpc_port(const char *address)
{
    return strchr(address, ':') ? address + host_size(address) : ":8020";
}

static bool is_same_address(const char *a, const char *b)
{
    return host_size(a) == host_size(b) && strncasecmp(a, b, (size_t)host_size(a)) == 0 &&
           strcmp(rpc_port(a), rpc_port(b)) == 0;
}

/* Empty unless the default file system is HDFS. */
static char *default_cluster(const json_t *properties)
{
    char *uri = value_of(properties, "fs.defaultFS", "", "");
    const char *cluster = strncasecmp(uri, "hdfs://", 7) == 0 ? uri + 7 : "";
    char *copy = gs_strndup(cluster, strcspn(cluster, "/"));
    free(uri);
    return copy;
}

static void find_by_nameservice(const json_t *properties, const char *name, gs_strings *suffixes)
{
    char *ids = value_of(properties, "dfs.ha.namenodes.", name, ""), *rest;
    for (char *id = strtok_r(ids, ", \t\r\n", &rest); id; id = strtok_r(NULL, ", \t\r\n", &rest))
        *gs_list_add(suffixes) = gs_format(".%s.%s", name, id);
    char *lone = value_of(properties, RPC_ADDRESS ".", name, "");
    if (suffixes->count == 0 && *lone)
        *gs_list_add(suffixes) = gs_format(".%s", name);
    free(lone);
    free(ids);
}

static void find_by_address(json_t *properties, const char *address, gs_strings *suffixes)
{
    const char *key;
    json_t *value;
    json_object_foreach(properties, key, value)
    {
        char *found = value_of(properties, key, "", "");
        if (gs_text_starts_with(key, RPC_ADDRESS) && is_same_address(found, address))
            gs_strings_add(suffixes, key + strlen(RPC_ADDRESS));
        free(found);
    }
}

static bool is_set_to(const json_t *properties, const char *name, const char *word)
{
    char *value = value_of(properties, name, "", "");
    bool is_set = strcasecmp(value, word) == 0;
    free(value);
    return is_set;
}

/* With Kerberos, URLs carry tokens, so encryption is taken wherever it is offered. */
static bool calls_for_https(const json_t *properties)
{
    return is_set_to(properties, "dfs.http.policy", "HTTPS_ONLY") ||
           (is_set_to(properties, "dfs.http.policy", "HTTP_AND_HTTPS") &&
            is_set_to(properties, "hadoop.security.authentication", "kerberos"));
}

static char *web_url(const json_t *properties, const char *suffix, const char *rpc, bool is_secure)
{
    const char *key = is_secure ? "dfs.namenode.https-address" : "dfs.namenode.http-address";
    char *common = value_of(properties, key, "", is_secure ? "0.0.0.0:9871" : "0.0.0.0:9870");
    char *web = value_of(properties, key, suffix, common);
    /* Only the port of an address is sure to be this NameNode's, unless it has one of its own. */
    bool names_host =
        !gs_text_starts_with(web, "0.0.0.0:") && (!*suffix || strcmp(web, common) != 0);
    const char *host = names_host ? web : rpc;
    char *url = gs_format("%s://%.*s%s", is_secure ? "https" : "http", host_size(host), host,
                          web + host_size(web));
    free(web);
    free(common);
    return url;
}

static void add_urls(json_t *properties, gs_bytes wanted, bool is_secure, gs_strings *urls,
                     gs_strings *names)
{
    char *usual = default_cluster(properties);
    char *cluster = wanted.size > 0 ? gs_strndup(wanted.data, wanted.size) : gs_strdup(usual);
    gs_strings suffixes = {0};
    find_by_nameservice(properties, cluster, &suffixes);
    if (suffixes.count == 0)
        find_by_address(properties, cluster, &suffixes);
    if (suffixes.count == 0 && *usual && is_same_address(usual, cluster))
        gs_strings_add(&suffixes, "");
    gs_strings_add(names, cluster);
    for (size_t i = 0; i < suffixes.count; i++) {
        char *rpc = value_of(properties, RPC_ADDRESS, suffixes.items[i], cluster);
        *gs_list_add(urls) = web_url(properties, suffixes.items[i], rpc, is_secure);
        *gs_list_add(names) = gs_format("%.*s%s", host_size(rpc), rpc, rpc_port(rpc));
        free(rpc);
    }
    gs_strings_free(&suffixes);
    free(cluster);
    free(usual);
}

gs_status gs_hadoop_find_namenodes(gs_bytes cluster, gs_hadoop_protocol protocol, gs_strings *urls,
                                   gs_strings *names, gs_error *err)
{
    const char *folder = conf_folder();
    if (!folder)
        return gs_fail(err, GS_BAD_CONFIG,
                       "HDFS is reached through WebHDFS; set HADOOP_CONF_DIR, or give "
                       "http://NAMENODE:9870 as `webhdfs`");
    json_t *properties = json_object();
    gs_status status = read_sites(properties, err);
    bool is_secure =
        protocol == GS_HADOOP_BY_POLICY ? calls_for_https(properties) : protocol == GS_HADOOP_HTTPS;
    if (status == GS_OK)
        add_urls(properties, cluster, is_secure, urls, names);
    json_decref(properties);
    if (status == GS_OK && urls->count == 0)
        return gs_fail(err, GS_BAD_CONFIG,
                       "core-site.xml and hdfs-site.xml in %s (HADOOP_CONF_DIR) name no NameNode "
                       "of hdfs://%.*s/; give http://NAMENODE:9870 as `webhdfs`",
                       folder, (int)cluster.size, cluster.data);
    return status;
}

char *gs_hadoop_user(const char *configured)
{
    const char *user = configured ? configured : getenv("HADOOP_USER_NAME");
    if (user && *user)
        return gs_strdup(user);
    struct passwd entry, *found = NULL;
    char strings[4096];
    getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found);
    return gs_strdup(found ? found->pw_name : "geosluice");
}
