#include "io/hdfs/client.h"

#include "core/json.h"
#include "core/text.h"

enum {
    QUOTED_BYTES = 400
};

typedef struct {
    const char *exception;
    const char *words; /* that the message must hold too, or NULL */
    gs_status status;
    const char *advice;
} meaning;

static const char ACCESS_ADVICE[] =
    "; grant access, or choose the user with table.user or HADOOP_USER_NAME";
static const char LOGIN_ADVICE[] =
    "; check the password or the delegation token, in the `webhdfs` URL or in "
    "HADOOP_TOKEN_FILE_LOCATION, or log in with a keytab";

/* The first match counts. Hadoop throws a bare IOException, and much else, for passing troubles
 * such as a lack of DataNodes, so an exception that is not listed is an outage. */
static const meaning MEANINGS[] = {
    {"FileNotFoundException", "(inode ", GS_UNAVAILABLE, ""}, /* an upload lost its lease */
    {"FileNotFoundException", "is not a file", GS_FAILED, ""},
    {"FileNotFoundException", NULL, GS_NOT_FOUND, ""},
    {"FileAlreadyExistsException", NULL, GS_CONFLICT, ""},
    {"AlreadyBeingCreatedException", NULL, GS_CONFLICT, ""},
    {"PathIsNotEmptyDirectoryException", NULL, GS_CONFLICT, ""},
    {"IOException", "must both be", GS_FAILED, ""}, /* a rename of a file onto a folder */
    {"IOException", "Unauthorized", GS_FAILED, LOGIN_ADVICE},
    {"ParentNotDirectoryException", NULL, GS_FAILED, ""},
    {"AccessControlException", "is not a directory", GS_FAILED, ""},
    {"AccessControlException", NULL, GS_FAILED, ACCESS_ADVICE},
    {"AuthorizationException", NULL, GS_FAILED, ACCESS_ADVICE},
    {"SecurityException", "StandbyException", GS_UNAVAILABLE, ""}, /* it cannot check a token */
    {"SecurityException", NULL, GS_FAILED, LOGIN_ADVICE},
    {"InvalidToken", NULL, GS_FAILED, LOGIN_ADVICE},
    {"InvalidPathException", NULL, GS_FAILED, ""},
    {"PathComponentTooLongException", NULL, GS_FAILED, ""},
    {"IllegalArgumentException", "UnknownHostException", GS_UNAVAILABLE, ""},
    {"IllegalArgumentException", "LISTSTATUS_BATCH", GS_BAD_USAGE, ""},
    {"IllegalArgumentException", NULL, GS_FAILED, ""},
    {"QueryParamException", "LISTSTATUS_BATCH", GS_BAD_USAGE, ""},
    {"UnsupportedOperationException", "LISTSTATUS_BATCH", GS_BAD_USAGE, ""},
    {"UnsupportedOperationException", NULL, GS_FAILED, ""},
};

static meaning look_up(const char *exception, const char *message)
{
    for (size_t i = 0; i < GS_COUNT(MEANINGS); i++) {
        const meaning *known = &MEANINGS[i];
        bool named = strcmp(exception, known->exception) == 0;
        if (named && (!known->words || strstr(message, known->words)))
            return *known;
    }
    return (meaning){.status = GS_UNAVAILABLE, .advice = ""};
}

/* A DataNode passes the NameNode's exception on inside one of its own, so messages count too. */
static gs_outage outage_of(const char *exception, const char *message)
{
    if (strstr(exception, "SafeMode") || strstr(message, "in safe mode"))
        return GS_OUTAGE_SAFE_MODE;
    if (strstr(exception, "Quota") || strstr(message, "QuotaExceededException"))
        return GS_OUTAGE_NO_SPACE;
    return GS_OUTAGE_STORAGE;
}

static gs_status explain_exception(const char *exception, const char *message,
                                   const gs_strings *secrets, gs_error *err)
{
    meaning found = look_up(exception, message);
    gs_buffer text = {0};
    gs_text_append_printable(&text, gs_bytes_of(exception));
    if (*message && !gs_text_any(message, gs_text_contains, (const char *const *)secrets->items,
                                 secrets->count)) {
        /* A stack trace follows the first line. */
        size_t size = GS_MIN(strcspn(message, "\n"), (size_t)QUOTED_BYTES);
        gs_buffer_printf(&text, ": ");
        gs_text_append_printable(&text, (gs_bytes){message, size});
    }
    gs_error_set(err, "%s%s", gs_buffer_text(&text), found.advice);
    gs_buffer_free(&text);
    return gs_name_outage(err, found.status, outage_of(exception, message));
}

/* The reply of a proxy or a web server. Its page may repeat the URL, so none of it is shown. */
static gs_status explain_code(long code, gs_error *err)
{
    if (code == 401 || code == 403)
        return gs_fail(err, GS_FAILED, "HTTP %ld%s", code, LOGIN_ADVICE);
    if (code >= 500 || code == 408 || code == 429)
        return gs_fail(err, GS_UNAVAILABLE, "HTTP %ld", code);
    /* A NameNode that is starting answers 404 too, so this must never mean "no such file". */
    return gs_fail(err, code == 404 ? GS_UNAVAILABLE : GS_FAILED,
                   "HTTP %ld, and not from WebHDFS; check that the `webhdfs` URL is a NameNode's "
                   "HTTP address (port 9870 by default) or a gateway's",
                   code);
}

gs_status gs_webhdfs_explain(const gs_http_reply *reply, const gs_strings *secrets, gs_error *err)
{
    json_t *json = gs_json_parse(gs_buffer_bytes(&reply->body));
    const json_t *remote = json_object_get(json, "RemoteException");
    const char *exception = gs_json_text_or_null(remote, "exception");
    const char *message = gs_json_text_or_null(remote, "message");
    gs_status status = exception
                           ? explain_exception(exception, message ? message : "", secrets, err)
                           : explain_code(reply->code, err);
    json_decref(json);
    return status;
}
