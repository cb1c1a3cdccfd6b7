#include "io/s3/transfer.h"

#include "io/s3/runtime.h"

#include <aws/auth/credentials.h>
#include <aws/http/request_response.h>
#include <aws/io/stream.h>
#include <aws/io/uri.h>
#include <aws/s3/s3_client.h>
#include <pthread.h>

enum {
    CONNECT_LIMIT_MS = 10 * 1000,
    PART_BYTES = 8 << 20,
    LARGEST_WHOLE_UPLOAD_BYTES = 16 << 20,
    /* Each part in flight is a copy, so this bounds the memory of all uploads to a store. */
    PART_CONNECTIONS = 4,
    PART_RETRIES = 5,
    BACKOFF_MS = 25,
};

/* ---- Clients ---- */

/* The library tells endpoints apart by their host alone, so each origin has clients of its own. */
typedef struct pooled_client {
    struct pooled_client *next;
    char *origin;
    bool is_for_parts;
    atomic_bool was_answered;
    struct aws_s3_client *client;
} pooled_client;

static struct aws_signing_config_aws signing_for(const gs_s3_target *target)
{
    return (struct aws_signing_config_aws){
        .config_type = AWS_SIGNING_CONFIG_AWS,
        .algorithm = AWS_SIGNING_ALGORITHM_V4,
        .region = aws_byte_cursor_from_c_str(target->region),
        .service = aws_byte_cursor_from_c_str("s3"),
        .signed_body_header = AWS_SBHT_X_AMZ_CONTENT_SHA256,
        .signed_body_value = g_aws_signed_body_value_unsigned_payload,
        .credentials = target->credentials,
    };
}

/* Waiting is left to core/backoff.h, which shows it to operators, and one retry is the fewest that
 * the library allows. Parts get more, since it gives up on a slow one in order to send it again. */
static struct aws_retry_strategy *new_retries(const gs_aws_runtime *runtime, bool is_for_parts)
{
    struct aws_exponential_backoff_retry_options backoff = {
        .el_group = runtime->bootstrap->event_loop_group,
        .max_retries = is_for_parts ? PART_RETRIES : 1,
        .backoff_scale_factor_ms = BACKOFF_MS,
    };
    return gs_aws_made(aws_retry_strategy_new_exponential_backoff(runtime->allocator, &backoff));
}

static struct aws_s3_client *new_client(const gs_aws_runtime *runtime, const gs_s3_target *target,
                                        bool is_for_parts)
{
    struct aws_tls_connection_options tls;
    aws_tls_connection_options_init_from_ctx(&tls, runtime->tls);
    struct aws_signing_config_aws signing = signing_for(target);
    struct aws_s3_client_config config = {
        .client_bootstrap = runtime->bootstrap,
        .tls_connection_options = &tls,
        .region = signing.region,
        .signing_config = &signing,
        .retry_strategy = new_retries(runtime, is_for_parts),
        .connect_timeout_ms = CONNECT_LIMIT_MS,
        .max_active_connections_override = is_for_parts ? PART_CONNECTIONS : 0,
        .part_size = PART_BYTES,
        .multipart_upload_threshold = LARGEST_WHOLE_UPLOAD_BYTES,
        /* Object Lock demands a checksum, and this is the one that every store knows. */
        .compute_content_md5 = AWS_MR_CONTENT_MD5_ENABLED,
    };
    struct aws_s3_client *client = gs_aws_made(aws_s3_client_new(runtime->allocator, &config));
    aws_retry_strategy_release(config.retry_strategy);
    aws_tls_connection_options_clean_up(&tls);
    return client;
}

static pooled_client *client_for(const gs_aws_runtime *runtime, const gs_s3_target *target,
                                 bool is_for_parts)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pooled_client *pool;
    pthread_mutex_lock(&lock);
    pooled_client *found = pool;
    while (found &&
           (found->is_for_parts != is_for_parts || strcmp(found->origin, target->origin) != 0))
        found = found->next;
    if (!found) {
        found = gs_alloc(1, sizeof *found);
        *found = (pooled_client){pool, gs_strdup(target->origin), is_for_parts,
                                 .client = new_client(runtime, target, is_for_parts)};
        pool = found;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

/* ---- The request ---- */

static bool is_method(const gs_s3_request *request, const char *method)
{
    return request->method && strcmp(request->method, method) == 0;
}

static const char *operation_of(const gs_s3_request *request)
{
    if (!request->method)
        return request->query ? "ListObjectsV2" : "GetObject";
    return is_method(request, "PUT")    ? "PutObject"
           : is_method(request, "HEAD") ? "HeadObject"
                                        : "DeleteObject";
}

static void add_header(struct aws_http_message *message, const char *name,
                       struct aws_byte_cursor value)
{
    aws_http_headers_add(aws_http_message_get_headers(message), aws_byte_cursor_from_c_str(name),
                         value);
}

static void set_body(struct aws_allocator *allocator, struct aws_http_message *message,
                     gs_bytes body)
{
    char *size = gs_format("%zu", body.size);
    add_header(message, "Content-Length", aws_byte_cursor_from_c_str(size));
    free(size);
    struct aws_byte_cursor bytes = aws_byte_cursor_from_array(body.data, body.size);
    struct aws_input_stream *stream =
        gs_aws_made(aws_input_stream_new_from_cursor(allocator, &bytes));
    aws_http_message_set_body_stream(message, stream);
    aws_input_stream_release(stream);
}

static struct aws_http_message *new_message(struct aws_allocator *allocator,
                                            const struct aws_uri *uri, const gs_s3_request *request)
{
    struct aws_http_message *message = gs_aws_made(aws_http_message_new_request(allocator));
    aws_http_message_set_request_method(
        message, aws_byte_cursor_from_c_str(request->method ? request->method : "GET"));
    aws_http_message_set_request_path(message, *aws_uri_path_and_query(uri));
    add_header(message, "Host", *aws_uri_authority(uri));
    add_header(message, "User-Agent", aws_byte_cursor_from_c_str("geosluice"));
    for (size_t i = 0; i < GS_COUNT(request->headers); i++)
        if (request->headers[i].name)
            add_header(message, request->headers[i].name,
                       aws_byte_cursor_from_c_str(request->headers[i].value));
    if (is_method(request, "PUT"))
        set_body(allocator, message, request->body);
    return message;
}

/* ---- The reply, which arrives on the library's threads ---- */

typedef struct {
    gs_http_reply *reply;
    int error;
    sem_t ended;
} transfer;

static int take_headers(struct aws_s3_meta_request *request, const struct aws_http_headers *headers,
                        int code, void *context)
{
    (void)request, (void)code;
    gs_strings *all = &((transfer *)context)->reply->headers;
    struct aws_http_header header;
    for (size_t i = 0; i < aws_http_headers_count(headers); i++) {
        aws_http_headers_get_index(headers, i, &header);
        *gs_list_add(all) = gs_strndup((const char *)header.name.ptr, header.name.len);
        *gs_list_add(all) = gs_strndup((const char *)header.value.ptr, header.value.len);
    }
    return AWS_OP_SUCCESS;
}

static int take_body(struct aws_s3_meta_request *request, const struct aws_byte_cursor *body,
                     uint64_t offset, void *context)
{
    (void)request, (void)offset;
    gs_buffer_append(&((transfer *)context)->reply->body, body->ptr, body->len);
    return AWS_OP_SUCCESS;
}

static void take_result(struct aws_s3_meta_request *request,
                        const struct aws_s3_meta_request_result *result, void *context)
{
    (void)request;
    transfer *job = context;
    const struct aws_byte_buf *refusal = result->error_response_body;
    job->error = result->error_code;
    job->reply->code = result->response_status;
    if (refusal)
        gs_buffer_append(&job->reply->body, refusal->buffer, refusal->len);
}

static void end(void *context)
{
    sem_post(&((transfer *)context)->ended);
}

/* Returns the library's error code, once it has let go of the body and the reply. */
static int perform(struct aws_s3_client *client, struct aws_s3_meta_request_options options,
                   gs_http_reply *reply)
{
    transfer job = {.reply = reply};
    sem_init(&job.ended, 0, 0);
    options.user_data = &job;
    options.headers_callback = take_headers;
    options.body_callback = take_body;
    options.finish_callback = take_result;
    options.shutdown_callback = end;
    struct aws_s3_meta_request *request = aws_s3_client_make_meta_request(client, &options);
    if (request) {
        aws_s3_meta_request_release(request);
        gs_aws_await(&job.ended);
    } else {
        job.error = aws_last_error();
    }
    sem_destroy(&job.ended);
    return job.error;
}

static gs_status status_of(pooled_client *pooled, int error, const gs_http_reply *reply,
                           gs_error *err)
{
    /* An upload in parts can fail after HTTP 200. */
    if (error == AWS_ERROR_SUCCESS || reply->code >= 300) {
        pooled->was_answered = true;
        return GS_OK;
    }
    /* The library has one code for a certificate that it distrusts and a handshake that broke. */
    if (error == AWS_IO_TLS_ERROR_NEGOTIATION_FAILURE && !pooled->was_answered &&
        !pooled->is_for_parts)
        return gs_fail(err, GS_BAD_CONFIG,
                       "TLS failed; if the endpoint speaks it, name the authorities to trust in "
                       "security.ca_file or SSL_CERT_FILE");
    return gs_fail(err, GS_UNAVAILABLE, "%s", aws_error_str(error));
}

gs_status gs_s3_transfer(const gs_s3_target *target, const gs_s3_request *request,
                         gs_http_reply *reply, gs_error *err)
{
    const gs_aws_runtime *runtime;
    gs_status status = gs_aws_runtime_get(&runtime, err);
    if (status != GS_OK)
        return status;
    struct aws_uri uri;
    struct aws_byte_cursor url = aws_byte_cursor_from_c_str(target->url);
    if (aws_uri_init_parse(&uri, runtime->allocator, &url) != AWS_OP_SUCCESS)
        return gs_fail(err, GS_BAD_CONFIG, "the endpoint of S3 is no URL");

    struct aws_signing_config_aws signing = signing_for(target);
    struct aws_s3_meta_request_options options = {
        .type = is_method(request, "PUT") ? AWS_S3_META_REQUEST_TYPE_PUT_OBJECT
                                          : AWS_S3_META_REQUEST_TYPE_DEFAULT,
        .operation_name = aws_byte_cursor_from_c_str(operation_of(request)),
        .signing_config = &signing,
        .message = new_message(runtime->allocator, &uri, request),
        .endpoint = &uri,
    };
    pooled_client *pooled =
        client_for(runtime, target, request->body.size > LARGEST_WHOLE_UPLOAD_BYTES);
    status = status_of(pooled, perform(pooled->client, options, reply), reply, err);
    aws_http_message_release(options.message);
    aws_uri_clean_up(&uri);
    return status;
}
