#include "core/text.h"
#include "io/hdfs/hadoop_conf.h"
#include "table/metastore/hive.h"
#include "table/metastore/server_errors.h"

#include <pthread.h>
#include <strings.h>

#define SCHEME "thrift://"

enum {
    DEFAULT_PORT = 9083
};

typedef struct {
    gs_thrift_connection *wire;
    size_t server;
} connection;

struct gs_hive {
    GS_LIST(gs_thrift_endpoint) servers;
    gs_strings hosts;
    char *user;
    atomic_size_t preferred;
    atomic_bool compares;
    gs_server_errors *errors;

    pthread_mutex_t lock;
    GS_LIST(connection) idle;
};

static gs_status add_server(gs_hive *hive, gs_bytes uri, const char *principal, gs_error *err)
{
    char *text = gs_strndup(uri.data, uri.size), *end = NULL;
    long port = DEFAULT_PORT;
    if (gs_text_starts_with_any_case(text, SCHEME)) {
        char *host = text + strlen(SCHEME);
        bool is_bracketed = *host == '[';
        size_t size = strcspn(host += is_bracketed, is_bracketed ? "]" : ":/@ ");
        *gs_list_add(&hive->hosts) = gs_strndup(host, size);
        end = size > 0 ? host + size + (host[size] == ']') : NULL;
    }
    if (end && *end == ':')
        port = strtol(end + 1, &end, 10);
    bool is_valid = end && end[*end == '/'] == '\0' && port > 0 && port <= UINT16_MAX;
    free(text);
    if (!is_valid)
        return gs_fail(err, GS_BAD_CONFIG, "a Hive Metastore's address is thrift://HOST:PORT");
    *gs_list_add(&hive->servers) =
        (gs_thrift_endpoint){hive->hosts.items[hive->hosts.count - 1], (int)port, principal};
    return GS_OK;
}

gs_status gs_hive_open(const gs_metastore_options *options, gs_hive **out, gs_error *err)
{
    gs_hive *hive = *out = gs_alloc(1, sizeof *hive);
    pthread_mutex_init(&hive->lock, NULL);
    hive->errors = gs_server_errors_new();
    hive->user = gs_hadoop_user(options->user);
    gs_status status = GS_OK;
    for (size_t i = 0; i < options->uris.count; i++) {
        /* hive.metastore.uris has commas between them. */
        for (const char *rest = options->uris.items[i]; *rest && status == GS_OK;) {
            size_t size = strcspn(rest, ", ");
            status = add_server(hive, (gs_bytes){rest, size}, options->principal, err);
            rest += size + strspn(rest + size, ", ");
        }
    }
    return status;
}

void gs_hive_close(gs_hive *hive)
{
    if (!hive)
        return;
    for (size_t i = 0; i < hive->idle.count; i++)
        gs_thrift_close(hive->idle.items[i].wire);
    free(hive->idle.items);
    pthread_mutex_destroy(&hive->lock);
    gs_server_errors_free(hive->errors);
    free(hive->user);
    gs_strings_free(&hive->hosts);
    free(hive->servers.items);
    free(hive);
}

const char *gs_hive_user(const gs_hive *hive)
{
    return hive->user;
}

atomic_bool *gs_hive_compares(gs_hive *hive)
{
    return &hive->compares;
}

/* Without Kerberos, the server acts on files as the user that a client names. */
static gs_status set_user(const gs_hive *hive, gs_thrift_connection *wire, gs_error *err)
{
    gs_thrift *arguments = gs_thrift_new(GS_THRIFT_STRUCT), *result;
    gs_thrift_put_text(arguments, 1, hive->user);
    gs_thrift_put(arguments, 2, gs_thrift_new_list(GS_THRIFT_STRING));
    gs_status status = gs_thrift_call(wire, "set_ugi", arguments, &result, err);
    gs_thrift_free(result);
    gs_thrift_free(arguments);
    if (status == GS_UNAVAILABLE)
        return gs_fail_in(err, status, "no greeting (if it uses Kerberos, set its principal)");
    return status;
}

static gs_status borrow(gs_hive *hive, connection *out, gs_error *err)
{
    pthread_mutex_lock(&hive->lock);
    *out = hive->idle.count > 0 ? hive->idle.items[--hive->idle.count]
                                : (connection){.server = hive->preferred};
    pthread_mutex_unlock(&hive->lock);
    if (out->wire)
        return GS_OK;
    const gs_thrift_endpoint *server = &hive->servers.items[out->server];
    gs_status status = gs_thrift_connect(server, &out->wire, err);
    return status == GS_OK && !server->principal ? set_user(hive, out->wire, err) : status;
}

static void give_back(gs_hive *hive, connection used, bool is_sound)
{
    if (!is_sound) {
        gs_thrift_close(used.wire);
        hive->preferred = (used.server + 1) % hive->servers.count;
        return;
    }
    pthread_mutex_lock(&hive->lock);
    *gs_list_add(&hive->idle) = used;
    pthread_mutex_unlock(&hive->lock);
}

/* `*is_unexplained` says that the server has failed, and has not said that it is for an outage. */
static gs_status status_of(const gs_hive_method *method, const gs_thrift *result,
                           bool *is_unexplained, gs_error *err)
{
    for (int id = 1; id <= (int)GS_COUNT(method->raises); id++) {
        const gs_thrift *exception = gs_thrift_field(result, id);
        if (!exception)
            continue;
        const char *report = gs_thrift_text(exception, 1);
        gs_status status = method->raises[id - 1];
        gs_server_error_summarise(report, err);
        if (strstr(report, "The table has been modified"))
            return GS_CONFLICT;
        /* Hive 2 reports a database that is down as an object that does not exist. */
        if (gs_server_error_is_outage(report))
            return GS_UNAVAILABLE;
        bool is_denied =
            strstr(report, "AccessControlException") || strstr(report, "Permission denied");
        if (status == GS_OK || (status == GS_UNAVAILABLE && is_denied))
            return GS_FAILED;
        *is_unexplained = status == GS_UNAVAILABLE;
        return status;
    }
    return GS_OK;
}

static gs_status attempt(gs_hive *hive, const gs_hive_method *method, gs_thrift *arguments,
                         gs_thrift **out, bool *is_unexplained, gs_error *err)
{
    connection used;
    gs_thrift *result = NULL;
    gs_status status = borrow(hive, &used, err);
    if (status == GS_OK)
        status = gs_thrift_call(used.wire, method->name, arguments, &result, err);
    give_back(hive, used, status == GS_OK);
    /* Thrift says no more than this of a MetaException that a method, such as lock, does not
     * declare. */
    *is_unexplained = status == GS_UNAVAILABLE && strstr(err->message, "Internal error processing");
    if (status == GS_OK)
        status = status_of(method, result, is_unexplained, err);
    if (out)
        *out = gs_thrift_take(result, 0);
    gs_thrift_free(result);
    gs_thrift_free(arguments);
    const gs_thrift_endpoint *server = &hive->servers.items[used.server];
    return status == GS_OK ? GS_OK
                           : gs_fail_in(err, status, "the Metastore at %s:%d: %s", server->host,
                                        server->port, method->name);
}

gs_status gs_hive_find_database(const gs_metadata_versions *versions, gs_thrift **out,
                                gs_error *err)
{
    static const gs_hive_method GET_DATABASE = {"get_database", {GS_NOT_FOUND, GS_UNAVAILABLE}};
    gs_thrift *arguments = gs_thrift_new(GS_THRIFT_STRUCT);
    gs_hive_put_name(arguments, versions->name.text, 1, 0);
    gs_status status =
        attempt(versions->name.metastore->hive, &GET_DATABASE, arguments, out, &(bool){0}, err);
    return gs_name_outage(err, status, GS_OUTAGE_METASTORE);
}

static bool reads_its_database(const gs_metadata_versions *versions)
{
    gs_status status = gs_hive_find_database(versions, NULL, &(gs_error){0});
    return status != GS_UNAVAILABLE && status != GS_NOT_FOUND;
}

gs_status gs_hive_call(const gs_metadata_versions *versions, const gs_hive_method *method,
                       gs_thrift *arguments, gs_thrift **out, gs_error *err)
{
    gs_hive *hive = versions->name.metastore->hive;
    bool is_unexplained;
    gs_status status = attempt(hive, method, arguments, out, &is_unexplained, err);
    char *request = gs_format("%s %s", method->name, versions->name.text);
    if (is_unexplained && reads_its_database(versions))
        status = gs_server_errors_add(hive->errors, request, err);
    else if (status != GS_CONFLICT)
        gs_server_errors_clear(hive->errors, request);
    free(request);
    return gs_name_outage(err, status, GS_OUTAGE_METASTORE);
}

gs_thrift *gs_hive_request(gs_thrift *request)
{
    gs_thrift *arguments = gs_thrift_new(GS_THRIFT_STRUCT);
    gs_thrift_put(arguments, 1, request);
    return arguments;
}

void gs_hive_put_name(gs_thrift *record, const char *name, int database_id, int table_id)
{
    const char *dot = strrchr(name, '.');
    char *database = gs_strndup(name, (size_t)(dot - name));
    gs_thrift_put_text(record, database_id, database);
    if (table_id != 0)
        gs_thrift_put_text(record, table_id, dot + 1);
    free(database);
}
